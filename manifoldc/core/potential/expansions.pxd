# cython: cdivision=True, cpow=True, infer_types=True
"""Taylor series of 1 / distance, for WIDTH offsets at once.

A series has a term for each derivative up to its order. As 1 / distance is harmonic, two
derivatives in z are minus those in x and y, so two layers of terms are enough: those with no
z and those with one. Points in a plane need only the first. A layer is a triangle whose row n
holds the terms x ** (n - b) * y ** b.
"""

from manifoldc.core.runtime.vector cimport Vector, add, multiply, splat, subtract


cdef struct Series:
    int order
    int layers
    Py_ssize_t layer  # from one layer to the next
    Py_ssize_t terms


cdef inline Py_ssize_t row(Py_ssize_t n) noexcept nogil:
    return n * (n + 1) >> 1


cdef inline Series make_series(int order, Py_ssize_t dims) noexcept nogil:
    if dims == 3:
        return Series(order, 2, row(order + 1), row(order + 1) + row(order))
    return Series(order, 1, row(order + 1), row(order + 1))


cdef inline Vector term(const Vector* layer, Py_ssize_t n, Py_ssize_t b) noexcept nogil:
    return layer[row(n) + b] if 0 <= b <= n else splat(0)


cdef inline Vector mix(Vector a, Vector x, Vector b, Vector y) noexcept nogil:
    return add(multiply(a, x), multiply(b, y))


cdef inline void fill_powers(
    const Series* series, const Vector* offset, Vector* out
) noexcept nogil:
    """Write what multiplies each derivative in a Taylor step by `offset`."""
    with_z = out + series.layer
    out[0] = splat(1)
    for n in range(1, series.order + 1):
        part = splat(1.0 / n)
        x, y, z = multiply(offset[0], part), multiply(offset[1], part), multiply(offset[2], part)
        for b in range(n + 1):
            out[row(n) + b] = mix(x, term(out, n - 1, b), y, term(out, n - 1, b - 1))
        for b in range(n if series.layers == 2 else 0):
            in_plane = mix(x, term(with_z, n - 2, b), y, term(with_z, n - 2, b - 1))
            with_z[row(n - 1) + b] = add(in_plane, multiply(z, out[row(n - 1) + b]))
        for b in range(n + 1 if series.layers == 2 else 0):
            folded = add(term(with_z, n - 2, b), term(with_z, n - 2, b - 2))
            out[row(n) + b] = subtract(out[row(n) + b], multiply(z, folded))


cdef inline void fill_derivatives(
    const Series* series, const Vector* unit, Vector* out
) noexcept nogil:
    """Write the derivatives of 1 / distance at a unit vector."""
    out[0] = splat(1)
    for c in range(series.layers):
        layer = out + c * series.layer
        for n in range(1 - c, series.order + 1 - c):  # Legendre's recurrence
            inverse = 1.0 / (n + c)
            for b in range(n + 1):
                a = n - b
                one_back = mix(
                    multiply(splat(a), unit[0]), term(layer, n - 1, b),
                    multiply(splat(b), unit[1]), term(layer, n - 1, b - 1),
                )
                if c:
                    one_back = add(one_back, multiply(unit[2], out[row(n) + b]))
                two_back = mix(
                    splat(a * (a - 1)), term(layer, n - 2, b),
                    splat(b * (b - 1)), term(layer, n - 2, b - 2),
                )
                layer[row(n) + b] = mix(splat(inverse - 2), one_back, splat(inverse - 1), two_back)


cdef inline void add_third_layer(const Series* series, Vector* derivatives) noexcept nogil:
    """Append the derivatives with two z, which arise where a term with one meets another."""
    for n in range(series.order - 1 if series.layers == 2 else 0):
        for b in range(n + 1):
            above = derivatives + row(n + 2) + b
            derivatives[2 * series.layer + row(n) + b] = subtract(splat(0), add(above[0], above[2]))


cdef inline void scale_by_degree(
    const Series* series, Vector first, Vector ratio, Vector* terms
) noexcept nogil:
    """Multiply the terms of each degree by first * ratio ** degree."""
    for degree in range(series.order + 1):
        for c in range(series.layers):
            for b in range(degree - c + 1):
                at = c * series.layer + row(degree - c) + b
                terms[at] = multiply(terms[at], first)
        first = multiply(first, ratio)


cdef inline void convert_run(
    const Vector* moments, const Vector* derivatives, Py_ssize_t n, Py_ssize_t rows,
    Vector* out, int count,
) noexcept nogil:
    """Add to `count` neighbouring terms of row n. A literal count keeps the sums in registers."""
    cdef Vector total[4]
    for i in range(count):
        total[i] = out[i]
    for k in range(rows):
        for b in range(k + 1):
            for i in range(count):
                total[i] = add(total[i], multiply(moments[b], derivatives[b + i]))
        moments += k + 1
        derivatives += n + k + 1
    for i in range(count):
        out[i] = total[i]


cdef inline void convert_layer(
    const Vector* moments, const Vector* derivatives, Py_ssize_t order, Vector* out
) noexcept nogil:
    for n in range(order + 1):
        rows, stop = order + 1 - n, row(n + 1)
        for at in range(row(n), stop, 4):
            if stop - at == 1:
                convert_run(moments, derivatives + at, n, rows, out + at, 1)
            elif stop - at == 2:
                convert_run(moments, derivatives + at, n, rows, out + at, 2)
            elif stop - at == 3:
                convert_run(moments, derivatives + at, n, rows, out + at, 3)
            else:
                convert_run(moments, derivatives + at, n, rows, out + at, 4)


cdef inline void convert(
    const Series* series, const Vector* moments, const Vector* derivatives, Vector* out
) noexcept nogil:
    """Write the derivatives of the potential that a distant cell's moments give rise to."""
    for at in range(series.terms):
        out[at] = splat(0)
    for c in range(series.layers):
        for other in range(series.layers):
            convert_layer(
                moments + other * series.layer, derivatives + (c + other) * series.layer,
                series.order - c - other, out + c * series.layer,
            )

# cython: cdivision=True, cpow=True, infer_types=True
"""Taylor series of 1 / distance, for WIDTH offsets at once.

A series has a term for each derivative up to its order. As 1 / distance is harmonic, two
derivatives in z are minus those in x and y. So it is enough to store two *triangles* of terms,
one after the other: those with no z, and those with one. Points in a plane need only the first.
In row n of a triangle, term b goes with x ** (n - b) * y ** b.
"""

from manifoldc.core.runtime.vector cimport Vector, add, multiply, splat, subtract

cdef enum:
    # multipole_to_local sums this many terms side by side, so that they stay in registers and
    # share each moment that is loaded. convert_triangle has a case for each count up to it.
    TERMS_PER_RUN = 4


cdef struct Series:  # the layout of a series' terms
    int order  # the highest degree
    int n_triangles  # 2 in three dimensions, and otherwise 1
    Py_ssize_t triangle_stride  # from the start of one triangle to that of the next
    Py_ssize_t n_terms


cdef inline Py_ssize_t row_start(Py_ssize_t n) noexcept nogil:
    """Return where row n of a triangle starts, which is also the size of n rows."""
    return (n * (n + 1)) >> 1


cdef inline Series make_series(int order, Py_ssize_t dims) noexcept nogil:
    cdef Series series
    series.order = order
    series.n_triangles = 1
    series.triangle_stride = row_start(order + 1)
    series.n_terms = row_start(order + 1)
    if dims == 3:
        series.n_triangles = 2
        series.n_terms += row_start(order)  # The z takes one degree, so there is one row less.
    return series


cdef inline Vector term(const Vector* triangle, Py_ssize_t n, Py_ssize_t b) noexcept nogil:
    """Return term b of row n, or 0 if that lies outside the triangle."""
    return triangle[row_start(n) + b] if 0 <= b <= n else splat(0)


cdef inline Vector sum_of_products(Vector a, Vector x, Vector b, Vector y) noexcept nogil:
    """Return a * x + b * y."""
    return add(multiply(a, x), multiply(b, y))


cdef inline void fill_powers(
    const Series* series, const Vector* offset, Vector* out
) noexcept nogil:
    """Write what multiplies each derivative in a Taylor step by `offset`, which has three axes.

    These are the monomials over their factorials. Each degree follows from the one before.
    """
    cdef Py_ssize_t n, b
    cdef Vector inverse, x, y, z, in_plane, two_z
    with_z = out + series.triangle_stride
    out[0] = splat(1)
    for n in range(1, series.order + 1):
        inverse = splat(1.0 / n)
        x = multiply(offset[0], inverse)
        y = multiply(offset[1], inverse)
        z = multiply(offset[2], inverse)
        for b in range(n + 1):
            out[row_start(n) + b] = sum_of_products(
                x, term(out, n - 1, b), y, term(out, n - 1, b - 1)
            )
        if series.n_triangles == 1:
            continue
        for b in range(n):
            in_plane = sum_of_products(x, term(with_z, n - 2, b), y, term(with_z, n - 2, b - 1))
            with_z[row_start(n - 1) + b] = add(in_plane, multiply(z, out[row_start(n - 1) + b]))
        # A term with two z is not stored, but taken from those with two more x and two more y.
        for b in range(n + 1):
            two_z = multiply(z, add(term(with_z, n - 2, b), term(with_z, n - 2, b - 2)))
            out[row_start(n) + b] = subtract(out[row_start(n) + b], two_z)


cdef inline void fill_derivatives(
    const Series* series, const Vector* unit, Vector* out
) noexcept nogil:
    """Write the derivatives of 1 / distance at a unit vector, by Legendre's recurrence.

    Each follows from those one and two degrees back. It has a derivatives in x, b in y and c in z.
    """
    cdef Py_ssize_t n, a, b, c
    cdef double inverse_degree
    cdef Vector one_back, two_back
    out[0] = splat(1)
    for c in range(series.n_triangles):
        triangle = out + c * series.triangle_stride
        for n in range(1 - c, series.order + 1 - c):
            inverse_degree = 1.0 / (n + c)
            for b in range(n + 1):
                a = n - b
                one_back = sum_of_products(
                    multiply(splat(a), unit[0]), term(triangle, n - 1, b),
                    multiply(splat(b), unit[1]), term(triangle, n - 1, b - 1),
                )
                if c > 0:
                    one_back = add(one_back, multiply(unit[2], out[row_start(n) + b]))
                two_back = sum_of_products(
                    splat(a * (a - 1)), term(triangle, n - 2, b),
                    splat(b * (b - 1)), term(triangle, n - 2, b - 2),
                )
                triangle[row_start(n) + b] = sum_of_products(
                    splat(inverse_degree - 2), one_back, splat(inverse_degree - 1), two_back
                )


cdef inline void add_third_triangle(const Series* series, Vector* derivatives) noexcept nogil:
    """Append the derivatives with two z, which arise where a term with one meets another."""
    cdef Py_ssize_t n, b
    if series.n_triangles == 1:
        return
    two_z = derivatives + 2 * series.triangle_stride
    for n in range(series.order - 1):
        for b in range(n + 1):
            no_z = derivatives + row_start(n + 2) + b
            two_z[row_start(n) + b] = subtract(splat(0), add(no_z[0], no_z[2]))


cdef inline void scale_by_degree(
    const Series* series, Vector factor, Vector ratio, Vector* terms
) noexcept nogil:
    """Multiply the terms of each degree by factor * ratio ** degree."""
    cdef Py_ssize_t degree, b, c, at
    for degree in range(series.order + 1):
        for c in range(series.n_triangles):
            for b in range(degree - c + 1):
                at = c * series.triangle_stride + row_start(degree - c) + b
                terms[at] = multiply(terms[at], factor)
        factor = multiply(factor, ratio)


cdef inline void convert_run(
    const Vector* moments, const Vector* derivatives, Py_ssize_t n, Py_ssize_t n_rows,
    Vector* out, int count,
) noexcept nogil:
    """Add the effect of `n_rows` rows of moments to `count` neighbouring terms of row n.

    `derivatives` and `out` both point at the place of the first of those terms.
    """
    cdef Vector total[TERMS_PER_RUN]
    cdef Py_ssize_t row, b
    cdef int i
    for i in range(count):
        total[i] = out[i]
    for row in range(n_rows):
        for b in range(row + 1):
            for i in range(count):
                total[i] = add(total[i], multiply(moments[b], derivatives[b + i]))
        moments += row + 1
        derivatives += n + row + 1
    for i in range(count):
        out[i] = total[i]


cdef inline void convert_triangle(
    const Vector* moments, const Vector* derivatives, Py_ssize_t order, Vector* out
) noexcept nogil:
    """Add the effect of one triangle of moments to one triangle of a local series."""
    cdef Py_ssize_t n, n_rows, at, stop
    for n in range(order + 1):
        n_rows = order + 1 - n
        at = row_start(n)
        stop = row_start(n + 1)
        while at < stop:
            # Only with a constant count does the compiler keep a run's sums in registers.
            if stop - at == 1:
                convert_run(moments, derivatives + at, n, n_rows, out + at, 1)
            elif stop - at == 2:
                convert_run(moments, derivatives + at, n, n_rows, out + at, 2)
            elif stop - at == 3:
                convert_run(moments, derivatives + at, n, n_rows, out + at, 3)
            else:
                convert_run(moments, derivatives + at, n, n_rows, out + at, TERMS_PER_RUN)
            at += TERMS_PER_RUN


cdef inline void multipole_to_local(
    const Series* series, const Vector* moments, const Vector* derivatives, Vector* out
) noexcept nogil:
    """Write the derivatives of the potential that a distant cell's moments give rise to.

    `derivatives` are those of 1 / distance between the two centres, with their third triangle.
    """
    cdef Py_ssize_t at, local_z, moment_z
    for at in range(series.n_terms):
        out[at] = splat(0)
    for local_z in range(series.n_triangles):
        for moment_z in range(series.n_triangles):
            convert_triangle(
                moments + moment_z * series.triangle_stride,
                derivatives + (local_z + moment_z) * series.triangle_stride,
                series.order - local_z - moment_z,
                out + local_z * series.triangle_stride,
            )

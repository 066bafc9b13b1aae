# cython: cdivision=True, cpow=True, infer_types=True
"""The processor's widest vector, as a type with a few operations.

Lanes never mix, and every operation on doubles is rounded as IEEE 754 says, so a result
does not depend on WIDTH.
"""

from libc.stdint cimport int32_t, int64_t


cdef extern from "runtime/vector.h" nogil:
    enum:
        WIDTH "V_WIDTH"

    ctypedef struct Vector "v_doubles":
        pass

    Vector load "v_load"(const double*)
    void store "v_store"(double*, Vector)
    Vector splat "v_splat"(double)
    Vector add "v_add"(Vector, Vector)
    Vector subtract "v_subtract"(Vector, Vector)
    Vector multiply "v_multiply"(Vector, Vector)
    Vector divide "v_divide"(Vector, Vector)
    Vector square_root "v_root"(Vector)
    Vector minimum "v_least"(Vector, Vector)
    Vector maximum "v_greatest"(Vector, Vector)
    Vector if_less "v_if_less"(Vector a, Vector b, Vector then, Vector otherwise)
    bint any_less "v_any_less"(Vector, Vector)
    bint any_at_most "v_any_at_most"(Vector, Vector)
    # The double whose bits are `bits` less half of the bits of a, both read as integers.
    Vector minus_half_bits "v_minus_half_bits"(int64_t bits, Vector a)

    # 2 * WIDTH floats.
    ctypedef struct Floats "v_floats":
        pass

    Floats load_floats "f_load"(const float*)
    Floats splat_float "f_splat"(float)
    Floats subtract_floats "f_subtract"(Floats, Floats)
    Floats multiply_floats "f_multiply"(Floats, Floats)
    bint any_float_at_most "f_any_at_most"(Floats, Floats)

    # As many pairs of 16-bit integers, and 32-bit sums of their products.
    ctypedef struct Pairs "v_pairs":
        pass

    ctypedef struct Sums "v_sums":
        pass

    Pairs load_pairs "p_load"(const int32_t*)
    Pairs splat_pair "p_splat"(const int32_t*)
    Sums no_sums "s_zero"()
    Sums add_products "s_add_products"(Sums, Pairs, Pairs)
    Floats to_floats "s_to_floats"(Sums)

# cython: cdivision=True, cpow=True, infer_types=True
"""The processor's widest vector, as a type with a few operations. vector.h defines them.

Lanes never mix, and every operation on doubles is rounded as IEEE 754 says, so a result
does not depend on WIDTH. No load or store needs an aligned address.
"""

from libc.stdint cimport int32_t, int64_t


cdef extern from "runtime/vector.h" nogil:
    enum:
        WIDTH "V_WIDTH"  # 2, 4 or 8

    # WIDTH doubles.
    ctypedef struct Vector "v_doubles":
        pass

    Vector load "v_load"(const double*)
    # WIDTH floats, as doubles.
    Vector load_widened "v_load_widened"(const float*)
    void store "v_store"(double*, Vector)
    # The same value in every lane.
    Vector splat "v_splat"(double)
    Vector add "v_add"(Vector, Vector)
    Vector subtract "v_subtract"(Vector, Vector)
    Vector multiply "v_multiply"(Vector, Vector)
    Vector divide "v_divide"(Vector, Vector)
    Vector square_root "v_square_root"(Vector)
    Vector minimum "v_minimum"(Vector, Vector)
    Vector maximum "v_maximum"(Vector, Vector)
    # In each lane, `then` if a < b and `otherwise` if not.
    Vector if_less "v_if_less"(Vector a, Vector b, Vector then, Vector otherwise)
    # Whether a < b, or a <= b, in some lane.
    bint any_less "v_any_less"(Vector a, Vector b)
    bint any_at_most "v_any_at_most"(Vector a, Vector b)
    # Bit i tells whether a <= b in lane i.
    unsigned lanes_at_most "v_lanes_at_most"(Vector a, Vector b)
    # Read each lane of a as an integer, subtract half of it from `bits`, and read that as a double.
    Vector minus_half_bits "v_minus_half_bits"(int64_t bits, Vector a)

    # 2 * WIDTH floats.
    ctypedef struct Floats "v_floats":
        pass

    Floats load_floats "f_load"(const float*)
    Floats splat_float "f_splat"(float)
    void store_floats "f_store"(float*, Floats)
    Floats add_floats "f_add"(Floats, Floats)
    Floats maximum_floats "f_maximum"(Floats, Floats)
    Floats subtract_floats "f_subtract"(Floats, Floats)
    Floats multiply_floats "f_multiply"(Floats, Floats)
    bint any_float_at_most "f_any_at_most"(Floats a, Floats b)
    unsigned float_lanes_at_most "f_lanes_at_most"(Floats a, Floats b)

    # 2 * WIDTH pairs of 16-bit integers. In memory, a pair is one int32_t.
    ctypedef struct Pairs "v_pairs":
        pass

    Pairs load_pairs "p_load"(const int32_t*)
    Pairs splat_pair "p_splat"(const int32_t*)

    # 2 * WIDTH 32-bit integers.
    ctypedef struct Integers "v_integers":
        pass

    Integers load_integers "i_load"(const int32_t*)
    void store_integers "i_store"(int32_t*, Integers)
    # The high 32 bits of each of 2 * WIDTH doubles.
    Integers load_leading_halves "i_leading_halves"(const double*)
    Integers splat_integer "i_splat"(int32_t)
    # These two wrap round.
    Integers add_integers "i_add"(Integers, Integers)
    Integers shift_left "i_shift_left"(Integers, int bits)
    Integers shift_right "i_shift_right"(Integers, int bits)
    Integers minimum_integers "i_minimum"(Integers, Integers)
    Integers maximum_integers "i_maximum"(Integers, Integers)
    # Bit i tells whether the two are equal in lane i.
    unsigned lanes_equal "i_lanes_equal"(Integers, Integers)
    Integers zero_sums "i_zero"()
    # In each lane, add the dot product of the two pairs to the sum.
    Integers add_products "i_add_products"(Integers, Pairs, Pairs)
    Floats to_floats "i_to_floats"(Integers)

    # Of 16 values, copy those whose marks are negative, in order, and count them. This may write
    # to all of the 16 places at `out`, which may be at or before `values`.
    int copy_marked(int32_t* out, const int32_t* values, const int32_t* marks)

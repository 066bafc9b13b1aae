# cython: cdivision=True, cpow=True, infer_types=True
"""A logarithm and an exponential of our own, good to about twelve digits.

The C library's differ between platforms in the last bit, and a call to them stops a loop from being
vectorised. These use only arithmetic that IEEE 754 fixes, and have no branches.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy


cdef extern from *:
    """
    #define LOG_OF_TWO 0.6931471805599453
    #define ROOT_HALF_BITS 0x3FE6A09E667F3BCDLL
    #define WHOLE_NUMBER_SHIFT 0x1.8p52
    #define LARGEST_EXPONENT 700.0
    """
    const double LOG_OF_TWO
    # The bits of the square root of one half.
    const int64_t ROOT_HALF_BITS
    # Adding this rounds a double to a whole number, and leaves that number in the lowest bits.
    const double WHOLE_NUMBER_SHIFT
    # Beyond this, an exponential would soon leave the range of a double.
    const double LARGEST_EXPONENT


cdef inline double log_of(double x) noexcept nogil:
    """Return the natural logarithm of a positive normal number."""
    cdef int64_t bits = 0
    cdef double mantissa = 0
    memcpy(&bits, &x, sizeof(double))
    # Split x into a power of two and a mantissa between the roots of 1/2 and 2.
    cdef int32_t exponent = <int32_t>(<uint64_t>(bits - ROOT_HALF_BITS) >> 32) >> 20
    bits -= <int64_t>(<uint64_t>exponent << 52)
    memcpy(&mantissa, &bits, sizeof(double))
    # The logarithm is twice the inverse hyperbolic tangent of s, whose series falls quickly.
    cdef double s = (mantissa - 1) / (mantissa + 1)
    cdef double s2 = s * s
    cdef double s4 = s2 * s2
    cdef double even = 2.0 + s4 * (2.0 / 5 + s4 * (2.0 / 9 + s4 * (2.0 / 13)))
    cdef double odd = 2.0 / 3 + s4 * (2.0 / 7 + s4 * (2.0 / 11))
    return exponent * LOG_OF_TWO + s * (even + s2 * odd)


cdef inline double exp_of(double x) noexcept nogil:
    """Return e to the power x. An x beyond ±700 counts as that."""
    cdef uint64_t bits = 0
    cdef double power = 0
    x = min(max(x, -LARGEST_EXPONENT), LARGEST_EXPONENT)
    # Split x into a whole multiple of log 2 and a remainder, whose Taylor series falls quickly.
    cdef double shifted = x * (1 / LOG_OF_TWO) + WHOLE_NUMBER_SHIFT
    cdef double r = x - (shifted - WHOLE_NUMBER_SHIFT) * LOG_OF_TWO
    memcpy(&bits, &shifted, sizeof(double))
    bits = (bits + 1023) << 52
    memcpy(&power, &bits, sizeof(double))
    cdef double r2 = r * r
    cdef double even = 1.0 / 720 + r2 * (1.0 / 40320 + r2 * (1.0 / 3628800))
    cdef double odd = 1.0 / 120 + r2 * (1.0 / 5040 + r2 * (1.0 / 362880))
    even = 1 + r2 * (1.0 / 2 + r2 * (1.0 / 24 + r2 * even))
    odd = 1 + r2 * (1.0 / 6 + r2 * odd)
    return power * (even + r * odd)


cdef inline double asinh_of(double x) noexcept nogil:
    cdef double size = log_of(fabs(x) + sqrt(x * x + 1))
    return size if x >= 0 else -size


cdef inline double logistic(double log_odds) noexcept nogil:
    return 1 / (1 + exp_of(-log_odds))


cdef inline uint64_t scrambled(uint64_t number) noexcept nogil:
    """Return bits that look random, and are different for every number. This is SplitMix64."""
    number += 0x9E3779B97F4A7C15ULL
    number = (number ^ (number >> 30)) * 0xBF58476D1CE4E5B9ULL
    number = (number ^ (number >> 27)) * 0x94D049BB133111EBULL
    return number ^ (number >> 31)

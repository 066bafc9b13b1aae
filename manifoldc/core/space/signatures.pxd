# cython: cdivision=True, cpow=True, infer_types=True
"""Signatures, by which points that have no coordinates are put in order.

A point's signature is a sum of hashes of its distances. Integers add up alike in any order, so the
signature does not depend on the order of the caller's rows.
"""

from libc.stdint cimport uint64_t

from manifoldc.core.runtime.sort cimport sort_key


cdef extern from *:
    """
    #define SIGNATURE_MULTIPLIER 0x9E3779B97F4A7C15ULL
    """
    # This is 2 ** 64 over the golden ratio: odd, and with no pattern in its bits.
    const uint64_t SIGNATURE_MULTIPLIER


cdef inline uint64_t hash_value(double value, uint64_t salt) noexcept nogil:
    """Return a hash of a number and of `salt`, which is zero or another hash."""
    cdef uint64_t bits = sort_key(value) + salt
    # A product carries low bits upward, and a shift brings the high bits back down.
    bits = (bits ^ (bits >> 32)) * SIGNATURE_MULTIPLIER
    bits = (bits ^ (bits >> 29)) * SIGNATURE_MULTIPLIER
    return bits ^ (bits >> 32)

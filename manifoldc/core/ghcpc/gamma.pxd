# cython: cdivision=True, cpow=True, infer_types=True
"""What it costs to merge two linked groups, and how high that merge stands."""

from libc.math cimport asinh, log, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.landscape cimport inverse_dimension
from manifoldc.core.ghcpc.links cimport Link
from manifoldc.core.ghcpc.wells cimport Group


cdef extern from *:
    """
    #define DEPTH_BLUR 0.25
    """
    # A depth is floored at zero only as sharply as the radii are known. This is the square of
    # the width of the bend.
    const double DEPTH_BLUR


cdef struct Merge:  # of a lighter group into a heavier one
    int32_t into  # the heavier group's well; -1 while the lighter lives
    bint counts  # whether both are at least min_cluster_size
    double height
    double mass  # of the lighter
    double valley  # the log of how many times denser the groups are than the link
    double inverse_dimension


cdef inline double volume(const Group* group, double saddle) noexcept nogil:
    """Return mass times depth below the saddle to the power 1.5. Noise is light and shallow."""
    cdef double below = saddle - group.level
    cdef double depth = (below + sqrt(below * below + DEPTH_BLUR)) / 2
    return group.mass * depth * sqrt(depth)


cdef inline double gamma_squared(
    const Group* groups, const Link* link, double least_flux
) noexcept nogil:
    cdef double a = volume(&groups[link.end[0]], link.saddle)
    cdef double b = volume(&groups[link.end[1]], link.saddle)
    return min(a, b) * a * b / (link.flux + least_flux)


cdef inline Merge describe_merge(
    const Group* heavy, const Group* light, const Link* link, double squared_gamma
) noexcept nogil:
    """Fill in all but `into` and `counts`."""
    cdef Merge merge
    memset(&merge, 0, sizeof(Merge))
    merge.mass = light.mass
    merge.inverse_dimension = inverse_dimension(
        (heavy.fill + light.fill) / (heavy.mass + light.mass)
    )
    # Sparse stretches have more than their share of crossing edges. Weighting by pull undoes that.
    cdef double floor_level = log(link.pull / link.pull_squared)
    # The denser group sets the rim, but at most e times as dense as the other, or the noise
    # around a cluster would pass for a second one.
    cdef double rim_level = max(
        min(heavy.level, light.level), max(heavy.level, light.level) - merge.inverse_dimension
    )
    merge.valley = (floor_level - rim_level) / merge.inverse_dimension
    merge.height = log(squared_gamma * light.mass) / 2 + asinh(merge.valley)
    return merge

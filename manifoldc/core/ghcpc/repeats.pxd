# cython: cdivision=True, cpow=True, infer_types=True
"""Near copies: rows that were repeated with rounding error or jitter.

A knot may be one row repeated, which should count as exact copies do, or a small cluster. Only the
other knots and points can tell, so the knots are folded into weighted points, and the clusters of
those are looked at.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.knots cimport PAIR_SHARE, TIGHT_KNOT, Clump, Knots, knot_of
from manifoldc.core.ghcpc.partition cimport Partition
from manifoldc.core.runtime.elementary cimport exp_of, log_of
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_flags, alloc_indices, alloc_range, alloc_zeros,
)
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points, make_subset

cdef enum:
    # A knot lies inside a cluster only if that has at least this many other things in it.
    LEAST_COMPANY = 4


cdef extern from *:
    """
    #define ROUNDING_KNOT 2e6
    #define CLOSE_KNOT_QUANTILE 0.1
    #define KEPT_APART_VOLUME 0.3
    #define EVEN_KNOTS 20.0
    #define SURE_STRUCTURE 0.6
    """
    # This ratio of a knot's gap to its width is that of float32's rounding error.
    const double ROUNDING_KNOT
    # Among random points, the closest tenth have under 0.15 of the median room around them.
    # Objects that cannot overlap have more than twice that.
    const double CLOSE_KNOT_QUANTILE
    const double KEPT_APART_VOLUME
    # Such objects are of a kind, and their weights are within this factor.
    const double EVEN_KNOTS
    # Clusters of knots are believed if they are this sure on average.
    const double SURE_STRUCTURE


cdef struct Folded:
    Points points
    int32_t* stand_in  # for each of the points that were folded


cdef enum Reading:  # of the knots, before their clusters are known
    GROUPS
    REPEATS
    REPEATS_IF_CLUSTERED


cdef inline bint look_like_objects(Workspace* ws, const Knots* knots) noexcept nogil:
    """Tell whether the knots are alike and keep apart, which rows of a sample do not."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i
    cdef double lightest = INFINITY
    cdef double heaviest = 0
    order = alloc_range(ws, knots.census.count)
    gap = alloc_doubles(ws, knots.census.count)
    if failed(ws):
        return False
    for i in range(knots.n_clumps):
        clump = &knots.clumps[i]
        if clump.knot == i:
            gap[count] = clump.gap_level
            lightest = min(lightest, clump.weight)
            heaviest = max(heaviest, clump.weight)
            count += 1
    sort_by(ws, order, count, gap)
    cdef double close = gap[order[<Py_ssize_t>(CLOSE_KNOT_QUANTILE * count)]]
    cdef double usual = gap[order[count // 2]]
    cdef double allowed = knots.wells.land.inverse_dimension * log_of(KEPT_APART_VOLUME)
    return close - usual > allowed and heaviest <= EVEN_KNOTS * lightest


cdef inline Reading read_knots(Workspace* ws, const Knots* knots) noexcept nogil:
    census = &knots.census
    cdef Py_ssize_t n_others = knots.wells.land.points.count - census.n_points
    cdef double usual_ratio = exp_of(census.log_ratio / census.count)
    if usual_ratio >= ROUNDING_KNOT or census.n_pairs >= PAIR_SHARE * (census.count + n_others):
        return REPEATS
    if n_others > census.count:
        return REPEATS if usual_ratio >= TIGHT_KNOT else GROUPS
    if look_like_objects(ws, knots):
        return GROUPS
    cdef bint are_few = census.n_points >= <double>census.count * census.count
    return REPEATS if usual_ratio >= TIGHT_KNOT and not are_few else REPEATS_IF_CLUSTERED


cdef inline void fold_knots(Workspace* ws, const Knots* knots, Folded* folded) noexcept nogil:
    """Let each knot's first point, in order of coordinates, stand for it with all its weight."""
    land = knots.wells.land
    points = land.points
    cdef Py_ssize_t rank, point
    cdef int32_t knot
    folded.stand_in = alloc_indices(ws, points.count)
    first = alloc_indices(ws, knots.n_clumps)
    is_kept = alloc_flags(ws, points.count)
    place = alloc_indices(ws, points.count)
    if failed(ws):
        return
    memset(first, -1, knots.n_clumps * sizeof(int32_t))
    for rank in range(points.count):
        point = points.by_rank[rank]
        knot = knot_of(knots, point)
        if knot >= 0 and first[knot] < 0:
            first[knot] = <int32_t>point
        folded.stand_in[point] = first[knot] if knot >= 0 else <int32_t>point
        is_kept[point] = folded.stand_in[point] == point
    make_subset(ws, &folded.points, points, is_kept)
    if failed(ws):
        return
    for point in range(folded.points.count):
        place[folded.points.origin[point]] = <int32_t>point
    for point in range(points.count):
        folded.stand_in[point] = place[folded.stand_in[point]]
        if not is_kept[point]:
            folded.points.weight[folded.stand_in[point]] += points.weight[point]


cdef inline bint shows_clusters(const Partition* trial) noexcept nogil:
    """Tell whether most of the folded points fall into several clusters that are sure."""
    cdef Py_ssize_t count = trial.points.count
    cdef Py_ssize_t point
    cdef double sureness = 0
    for point in range(count):
        if trial.scores.outlier_score[point] <= 1:
            sureness += trial.sureness[trial.label[point]]
    if not 1 < trial.n_clusters <= count // (LEAST_COMPANY + 1):
        return False
    return sureness >= SURE_STRUCTURE * count


cdef inline bint is_all_but_strays(
    const Clump* knot, Py_ssize_t company, Py_ssize_t n_folded
) noexcept nogil:
    """From far enough off, all the data is one knot, and its company is the far rows."""
    return knot.n_points > n_folded and 2 * company > n_folded


cdef inline bint release_lone_knots(
    Workspace* ws, Knots* knots, const Folded* folded, const Partition* trial
) noexcept nogil:
    """Give up on the large knots that lie in no cluster, since they may hold clusters of their own.

    Return whether there were any.
    """
    cdef Py_ssize_t n_before = knots.census.count
    cdef Py_ssize_t point, i, company
    n_members = <int32_t*>alloc_zeros(ws, trial.n_clusters, sizeof(int32_t))
    if failed(ws):
        return False
    for point in range(folded.points.count):
        n_members[trial.label[point]] += 1
    for i in range(knots.n_clumps):
        clump = &knots.clumps[i]
        if clump.knot == i and clump.n_points > knots.wells.land.k:
            company = n_members[trial.label[folded.stand_in[clump.point]]]
            if company <= LEAST_COMPANY or is_all_but_strays(clump, company, folded.points.count):
                clump.knot = -1
                knots.census.count -= 1
    return knots.census.count < n_before

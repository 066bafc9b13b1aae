# cython: cdivision=True, cpow=True, infer_types=True
"""Piles: single points that hold enough rows to be clusters by themselves.

Within a cluster a pile is just a row that was repeated. It is a cluster where it stands alone,
or where a few piles are all that there is.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from manifoldc.core.ghcpc.background cimport SURE_LOG_SCORE
from manifoldc.core.ghcpc.islands cimport LEAST_GROUP_ROWS
from manifoldc.core.ghcpc.joins cimport LOWEST_HEIGHT, add_join, make_room
from manifoldc.core.ghcpc.landscape cimport Landscape, edge_at, widened
from manifoldc.core.ghcpc.partition cimport Partition, declare_noise
from manifoldc.core.graph.edges cimport add_edge, sort_edges
from manifoldc.core.runtime.checks cimport largest_magnitude
from manifoldc.core.runtime.elementary cimport exp_of
from manifoldc.core.runtime.memory cimport alloc, alloc_flags, alloc_indices
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # More points than this are taken for a sample of some density, however heavy they are.
    MOST_PILES = 64
    # This many points at equal steps are a grid. Half as many are, if their weights are uneven.
    LEAST_GRID = 10


cdef extern from *:
    """
    #define LONE_PILE_WEIGHT 2.5
    #define USUAL_WEIGHT_QUANTILE 0.99
    #define LONE_PILE_SCORE 1.5
    #define PILE_REACH 0.1
    #define EQUAL_STEP 1.01
    #define GRID_SHARE 0.7
    #define UNEVEN_WEIGHTS 5.0
    """
    # A lone pile is this many times as heavy as nearly all the members of clusters. Where no
    # other row is repeated, that asks for three.
    const double LONE_PILE_WEIGHT
    const double USUAL_WEIGHT_QUANTILE
    # And it is not just on the edge of a cluster, where a pile can lie by chance.
    const double LONE_PILE_SCORE
    # A new row belongs to a pile within this share of the way to its neighbours.
    const double PILE_REACH
    # Steps that differ by less than this factor are equal, and a grid has this share of them.
    const double EQUAL_STEP
    const double GRID_SHARE
    # The counts of a rounded measurement fall by at least this from its peak to its tail.
    const double UNEVEN_WEIGHTS


cdef inline bint is_grid(const Landscape* land) noexcept nogil:
    """Tell whether the points look like the values of a rounded measurement."""
    cdef Py_ssize_t count = land.points.count
    cdef Py_ssize_t n_equal = 0
    cdef Py_ssize_t point
    cdef double step = INFINITY
    cdef double lightest = INFINITY
    for point in range(count):
        step = min(step, widened(land.span[edge_at(land, point, 0)]))
        lightest = min(lightest, land.points.weight[point])
    for point in range(count):
        n_equal += widened(land.span[edge_at(land, point, 0)]) <= EQUAL_STEP * step
    cdef bint uneven = largest_magnitude(land.points.weight, count) > UNEVEN_WEIGHTS * lightest
    return n_equal >= GRID_SHARE * count and count >= (LEAST_GRID // 2 if uneven else LEAST_GRID)


cdef inline bint is_a_few_piles(const Landscape* land) noexcept nogil:
    """Tell whether most of the weight is in points that each have more rows than there are points.

    Call it while the lists of neighbours last.
    """
    cdef Py_ssize_t count = land.points.count
    cdef Py_ssize_t n_heavy = 0
    cdef Py_ssize_t point
    if count > MOST_PILES:
        return False
    for point in range(count):
        n_heavy += land.points.weight[point] >= max(count, <Py_ssize_t>LEAST_GROUP_ROWS)
    return 2 * n_heavy >= count and not is_grid(land)


cdef inline uint8_t* flag_all_piles(Workspace* ws, Partition* partition) noexcept nogil:
    """Where a few piles are all that there is, what is not a pile is noise."""
    cdef Py_ssize_t point
    is_pile = alloc_flags(ws, partition.points.count)
    if failed(ws):
        return NULL
    for point in range(partition.points.count):
        is_pile[point] = partition.points.weight[point] >= LEAST_GROUP_ROWS
        if not is_pile[point]:
            declare_noise(partition, point, exp_of(SURE_LOG_SCORE))
    return is_pile


cdef inline uint8_t* flag_lone_piles(Workspace* ws, const Partition* partition) noexcept nogil:
    """Flag the noise that is much heavier than usual, or return NULL if there is none."""
    points = partition.points
    score = partition.scores.outlier_score
    cdef Py_ssize_t n_members = 0
    cdef Py_ssize_t point
    cdef double heaviest_noise = 0
    cdef double lightest = INFINITY
    for point in range(points.count):
        lightest = min(lightest, points.weight[point])
        if score[point] > LONE_PILE_SCORE:
            heaviest_noise = max(heaviest_noise, points.weight[point])
    if heaviest_noise < max(LONE_PILE_WEIGHT * lightest, <double>LEAST_GROUP_ROWS):
        return NULL

    is_pile = alloc_flags(ws, points.count)
    members = alloc_indices(ws, points.count)
    if failed(ws):
        return NULL
    for point in range(points.count):
        members[n_members] = <int32_t>point
        n_members += score[point] <= 1
    sort_by(ws, members, n_members, points.weight)
    cdef double usual = lightest
    if n_members > 0:
        usual = points.weight[members[<Py_ssize_t>(USUAL_WEIGHT_QUANTILE * (n_members - 1))]]
    cdef double needed = max(LONE_PILE_WEIGHT * usual, <double>LEAST_GROUP_ROWS)
    for point in range(points.count):
        is_pile[point] = score[point] > LONE_PILE_SCORE and points.weight[point] >= needed
    return is_pile


cdef inline bint lift_out(
    Partition* partition, const uint8_t* is_pile, int32_t* stand_in, int32_t* a, int32_t* b
) noexcept nogil:
    """Move the ends of a merge within a cluster off the piles that have been lifted out.

    If an end is a pile that is still in, make it a cluster, let the other end stand in for it in
    later merges, and return True.
    """
    a[0] = find_set(stand_in, a[0])
    b[0] = find_set(stand_in, b[0])
    if not (is_pile[a[0]] or is_pile[b[0]]):
        return False
    cdef int32_t pile = a[0] if is_pile[a[0]] else b[0]
    stand_in[pile] = a[0] + b[0] - pile
    partition.label[pile] = <int32_t>partition.n_clusters
    partition.n_clusters += 1
    return True


cdef inline void make_clusters_of_piles(
    Workspace* ws, Partition* partition, const uint8_t* is_pile
) noexcept nogil:
    cdef Py_ssize_t count = partition.points.count
    cdef Py_ssize_t n_joins = partition.joins.count
    cdef Py_ssize_t n_descents = partition.descents.count
    cdef Py_ssize_t n_piles = 0
    cdef Py_ssize_t point, i
    for point in range(count):
        n_piles += is_pile[point]
    sureness = <float*>alloc(ws, partition.n_clusters + n_piles, sizeof(float))
    stand_in = new_disjoint_sets(ws, count)
    make_room(ws, &partition.joins, n_piles)
    sort_edges(ws, &partition.descents, 0)
    if failed(ws):
        return
    memcpy(sureness, partition.sureness, partition.n_clusters * sizeof(float))
    partition.sureness = sureness

    partition.descents.count = 0
    for i in range(n_descents):
        edge = partition.descents.items[i]
        if lift_out(partition, is_pile, stand_in, &edge.a, &edge.b):
            add_join(&partition.joins, edge.a, edge.b, LOWEST_HEIGHT, True)
        else:
            add_edge(&partition.descents, edge.a, edge.b, edge.length)
    for i in range(n_joins):
        join = &partition.joins.items[i]
        if not join.between:
            join.between = lift_out(partition, is_pile, stand_in, &join.a, &join.b)

    scores = &partition.scores
    for point in range(count):
        if is_pile[point]:
            sureness[partition.label[point]] = 1
            # Its radius reaches across the gap around it, and only the nearer rows are its own.
            scores.reach[point] *= scores.outlier_score[point] * PILE_REACH
            scores.outlier_score[point] = exp_of(-SURE_LOG_SCORE)
            scores.probability[point] = 1

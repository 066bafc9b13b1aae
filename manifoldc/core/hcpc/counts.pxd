# cython: cdivision=True, cpow=True, infer_types=True
"""What the automatic counts share: the level of their tests, piles, and the choice of a cut.

A method tests its last merges against the hypothesis that the two groups are one cloud. The
*evidence* against that is minus the logarithm of its chance. The tests count distinct points, as
the copy of a row is no new sample.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.graph.edges cimport Edges
from manifoldc.core.runtime.memory cimport alloc_doubles, alloc_range, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.sort cimport sort_by
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points


cdef extern from *:
    """
    #define FALSE_SPLIT_CHANCE 0.01
    #define CAUTIOUS_EVIDENCE 0.7
    #define PILE_RATIO 10.0
    #define FEW_PILES_WEIGHT 3.0
    """
    # The level of a test: the chance that it splits a line of random points, its hardest case.
    const double FALSE_SPLIT_CHANCE
    # The least evidence that a cautious test needs. With it, all the tests together split about
    # 2 in 100 generated clouds, boxes, rods and rings.
    const double CAUTIOUS_EVIDENCE
    # A pile weighs this many median points. Rounding and resampling seldom repeat a stray so often.
    const double PILE_RATIO
    # The least median weight of a few piles. Two equal rows can be a coincidence.
    const double FEW_PILES_WEIGHT


cdef enum:
    # This many distinct points are too few to outline a shape, so their repeats are the structure.
    FEW_PILES = 12


cdef inline double evidence_needed(Py_ssize_t n_points, double group_size) noexcept nogil:
    """Return the evidence at which a group of this size stands apart.

    The level is shared among all the groups of that size which the points could form. A handful
    of points could never reach it, so it is at least the chance of picking one given pair.
    """
    cdef double level = max(FALSE_SPLIT_CHANCE, 2.0 / n_points / (n_points - 1))
    return log(n_points / group_size / level)


cdef inline double cautious_evidence_needed(Py_ssize_t n_points, double group_size) noexcept nogil:
    """Return the same for a test whose evidence is heavily discounted.

    In one cloud such a test seldom finds any evidence at all, so its nominal level is far too
    strict. Its trials also overlap, and count as only the square root of their number.
    """
    return CAUTIOUS_EVIDENCE + log(n_points / group_size) / 2


cdef inline double binomial_evidence(double hits, double trials, double chance) noexcept nogil:
    """Return Chernoff's bound on the evidence that a hit is likelier than `chance`."""
    cdef double misses = trials - hits
    cdef double evidence
    if hits <= chance * trials:
        return 0
    evidence = hits * log(hits / (chance * trials))
    if misses > 0:
        evidence += misses * log(misses / ((1 - chance) * trials))
    return evidence


cdef inline double weight_at_place(
    Workspace* ws, const Points* points, Py_ssize_t place
) noexcept nogil:
    """Return the weight of the point at this place in the order of rising weight."""
    cdef double weight
    mark = mark_scratch(ws)
    rising = alloc_range(ws, points.count)
    sort_by(ws, rising, points.count, points.weight)
    if failed(ws):
        return 1
    weight = points.weight[rising[place]]
    release_scratch(ws, mark)
    return weight


cdef inline double median_weight(Workspace* ws, const Points* points) noexcept nogil:
    """Return the weight of the middle distinct point, or of the lighter of two."""
    return weight_at_place(ws, points, (points.count - 1) // 2)


cdef inline bint are_few_piles(const Points* points, double usual_weight) noexcept nogil:
    """Tell whether every point is a cluster, given the median weight."""
    return points.count <= FEW_PILES and usual_weight >= FEW_PILES_WEIGHT


cdef inline bint is_pile(const Points* points, Py_ssize_t i, double usual_weight) noexcept nogil:
    return points.weight[i] >= PILE_RATIO * usual_weight


cdef inline Py_ssize_t count_at_best_cut(
    Workspace* ws, const Points* points, const Edges* merges, const int32_t* order,
    const uint8_t* is_real, double usual_weight,
) noexcept nogil:
    """Return the number of clusters whose cut agrees best with the tests.

    A cut undoes the last merges, so it may take false splits to reach a real one. Each real split
    gains the size of the group that it parts, and each false one loses that. A pile has the size
    of the median points that it weighs. The merges take place in the given `order`.
    """
    cdef Py_ssize_t n_clusters = 1
    cdef Py_ssize_t i
    cdef int32_t a, b
    cdef double score = 0
    cdef double best_score = 0
    mark = mark_scratch(ws)
    sets = new_disjoint_sets(ws, points.count)
    size = alloc_doubles(ws, points.count)  # of each set, at the point that stands for it
    parted = alloc_doubles(ws, merges.count)
    if failed(ws):
        return 1

    for i in range(points.count):
        size[i] = points.weight[i] / usual_weight if is_pile(points, i, usual_weight) else 1
    for i in range(merges.count):
        a = find_set(sets, merges.items[order[i]].a)
        b = find_set(sets, merges.items[order[i]].b)
        parted[i] = min(size[a], size[b])
        unite(sets, a, b)
        size[min(a, b)] = size[a] + size[b]

    for i in reversed(range(merges.count)):
        score += parted[i] if is_real[order[i]] else -parted[i]
        if score > best_score:
            best_score = score
            n_clusters = merges.count - i + 1
    release_scratch(ws, mark)
    return n_clusters

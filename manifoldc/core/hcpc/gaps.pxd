# cython: cdivision=True, cpow=True, infer_types=True
"""Which merges of a minimum-linkage tree count, and how many of them are real gaps.

A merge counts if neither of its groups is small. Its edge is then a *gap*, whose *strength* is
its length over the mean edge inside the two groups, times sqrt(2 * the smaller group's share).
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t

from manifoldc.core.graph.edges cimport Edges, sort_edges_by
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points


cdef extern from *:
    """
    #define STRONG_GAP_SHARE 0.4
    #define MIN_STRONG_GAP 1.0
    #define MAX_STRONG_GAP 12.0
    """
    # A strong gap has over this share of the greatest strength. Chance gaps in a ring are long
    # for their spacing, but weak beside real ones.
    const double STRONG_GAP_SHARE
    # That bar is never below the strength of an ordinary edge that halves the data.
    const double MIN_STRONG_GAP
    # Nor is it above this, so that one far cluster cannot hide the others.
    const double MAX_STRONG_GAP


cdef struct LinkageGroup:
    double weight
    double length  # the total of the edges inside it
    Py_ssize_t n_edges  # inside it, less those of length 0


cdef inline Py_ssize_t count_merges_to_undo(
    const double* strength, Py_ssize_t n_gaps
) noexcept nogil:
    """Count the last merges that must be undone to open every strong gap."""
    cdef double strongest = 0
    cdef double bar
    cdef Py_ssize_t i
    for i in range(n_gaps):
        strongest = max(strongest, strength[i])
    bar = min(max(STRONG_GAP_SHARE * strongest, MIN_STRONG_GAP), MAX_STRONG_GAP)
    for i in range(n_gaps):
        if strength[i] > bar:
            return n_gaps - i
    return 0


cdef inline double mean_edge_length(const Edges* edges) noexcept nogil:
    cdef double mean = 0
    cdef Py_ssize_t i
    for i in range(edges.count):
        mean += edges.items[i].length / edges.count
    return mean


cdef inline Py_ssize_t order_merges(
    Workspace* ws, const Points* points, Edges* edges, Py_ssize_t first, double min_fraction
) noexcept nogil:
    """Move ahead the merges of small groups, smallest first; return the number of clusters.

    The edges connect all the points. Those before `first` made the starting groups and stay where
    they are, and the rest come shortest first. A group is small if its share of the weight is
    under `min_fraction`.
    """
    cdef double total_weight = 0
    cdef double overall_spacing, spacing, length, smaller_weight
    cdef Py_ssize_t n_gaps = 0
    cdef Py_ssize_t i, n_clusters
    cdef int32_t a, b
    cdef LinkageGroup both
    mark = mark_scratch(ws)
    sets = new_disjoint_sets(ws, points.count)
    groups = <LinkageGroup*>alloc(ws, points.count, sizeof(LinkageGroup))
    turn = alloc_doubles(ws, edges.count)  # The merges will be sorted by this.
    strength = alloc_doubles(ws, edges.count)
    if failed(ws):
        return 1

    for i in range(points.count):
        groups[i] = LinkageGroup(weight=points.weight[i], length=0, n_edges=0)
        total_weight += points.weight[i]
    overall_spacing = mean_edge_length(edges)

    for i in range(edges.count):
        length = edges.items[i].length
        a = find_set(sets, edges.items[i].a)
        b = find_set(sets, edges.items[i].b)
        smaller_weight = min(groups[a].weight, groups[b].weight)
        both.weight = groups[a].weight + groups[b].weight
        both.length = groups[a].length + groups[b].length
        both.n_edges = groups[a].n_edges + groups[b].n_edges

        if i >= first and smaller_weight >= min_fraction * total_weight:
            spacing = both.length / both.n_edges if both.length > 0 else overall_spacing
            strength[n_gaps] = length / spacing * sqrt(2 * smaller_weight / total_weight)
            n_gaps += 1
            turn[i] = INFINITY  # The gaps come last, in the order that they have.
        else:
            turn[i] = smaller_weight

        both.length += length
        both.n_edges += length > 0
        groups[a] = both
        sets[b] = a  # Unlike `unite`, this always leaves a standing for the group.

    n_clusters = 1 + count_merges_to_undo(strength, n_gaps)
    sort_edges_by(ws, edges, first, turn + first)
    release_scratch(ws, mark)
    return n_clusters

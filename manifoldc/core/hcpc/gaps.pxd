# cython: cdivision=True, cpow=True, infer_types=True
"""Which merges of a minimum-linkage tree count, and how many of them are real gaps."""

from libc.math cimport INFINITY, sqrt

from manifoldc.core.graph.edges cimport Edges, sort_edges_by
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points


cdef struct LinkageGroup:
    double weight
    double length  # of the edges inside it
    double edges


cdef inline Py_ssize_t count_strong_gaps(const double* strength, Py_ssize_t count) noexcept nogil:
    """Count the last merges that must be undone to open every strong gap."""
    cdef double strongest = 0
    for i in range(count):
        strongest = max(strongest, strength[i])
    # Chance gaps in a ring are long for their spacing, but weak beside real ones. The cap
    # keeps one far cluster from hiding the others.
    needed = min(max(0.4 * strongest, 1.0), 12.0)
    for i in range(count):
        if strength[i] > needed:
            return count - i
    return 0


cdef inline Py_ssize_t order_merges(
    Workspace* ws, const Points* points, Edges* edges, Py_ssize_t first, double min_fraction
) noexcept nogil:
    """Move ahead the merges of small groups, smallest first; return the number of clusters.

    The edges span the points: those before `first` made the starting groups, and the rest
    come shortest first. A gap's strength is its length over the spacing inside its two
    groups, times the root of the smaller one's share: 1 for an ordinary edge that halves all.
    """
    cdef double total = 0, spacing = 0
    cdef Py_ssize_t counted = 0
    since = mark_scratch(ws)
    sets, groups = new_disjoint_sets(ws, points.count), <LinkageGroup*>alloc(ws, points.count, sizeof(LinkageGroup))
    turn, strength = alloc_doubles(ws, edges.count), alloc_doubles(ws, edges.count)
    if failed(ws):
        return 1
    for i in range(points.count):
        groups[i] = LinkageGroup(points.weight[i], 0, 0)
        total += points.weight[i]
    for i in range(edges.count):
        spacing += edges.items[i].length / edges.count
    for i in range(edges.count):
        length = edges.items[i].length
        a, b = find_set(sets, edges.items[i].a), find_set(sets, edges.items[i].b)
        turn[i] = smaller = min(groups[a].weight, groups[b].weight)
        inside, count = groups[a].length + groups[b].length, groups[a].edges + groups[b].edges
        if i >= first and smaller >= min_fraction * total:
            usual = inside / count if inside > 0 else spacing
            turn[i], strength[counted] = INFINITY, length / usual * sqrt(2 * smaller / total)
            counted += 1
        sets[b] = a
        groups[a] = LinkageGroup(
            groups[a].weight + groups[b].weight, inside + length, count + (length > 0)
        )
    n_clusters = 1 + count_strong_gaps(strength, counted)
    sort_edges_by(ws, edges, first, turn + first)
    release_scratch(ws, since)
    return n_clusters

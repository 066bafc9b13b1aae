# cython: cdivision=True, cpow=True, infer_types=True
"""A minimum-linkage tree, and what each of its merges looks like beside the edges before it.

Among random points, the chance of a longer edge falls exponentially along a line, and faster in
more dimensions. A *gap* is an edge too long for that law, as fitted to each of its two groups.
"""

from libc.math cimport INFINITY, log1p, sqrt
from libc.stdint cimport int32_t

from manifoldc.core.graph.boruvka cimport link_groups
from manifoldc.core.graph.edges cimport Edge, Edges, alloc_edges
from manifoldc.core.hcpc.counts cimport are_few_piles, evidence_needed, is_pile
from manifoldc.core.runtime.memory cimport alloc_zeros, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.metric cimport span_of
from manifoldc.core.space.points cimport Points


cdef extern from *:
    """
    #define MIN_EDGE_DEVIATION 0.1
    #define JOINING_DEVIATIONS 2.0
    """
    # Edges are taken to vary by at least this share of their mean. A lattice's do not vary at all,
    # and with this its gaps must be about twice its spacing.
    const double MIN_EDGE_DEVIATION
    # Random points in a plane join up at edges about this many deviations over the mean, and in
    # more dimensions sooner. So only the rest of an edge is empty space.
    const double JOINING_DEVIATIONS


cdef enum:
    # Fewer points than this are strays, however close they lie, unless one of them is a pile.
    MIN_ISLAND_POINTS = 5


cdef struct Linkage:
    const Points* sample  # all the points
    const Points* points  # those that are linked: the sample, or a subset of it
    Edges edges  # They connect `points`.
    Py_ssize_t first  # The edges before this made the starting groups. The rest are shortest first.
    double min_fraction  # A group is small if its share of the weight is under this.
    # If the starting edges have no lengths, each point's distance to its nearest. Otherwise NULL.
    const double* nearest
    # With a subset, the longest edge by which each point of the sample holds one that was left out.
    const double* fringe
    const int32_t* island  # of each point of the sample, or NULL if they were not sought
    double weight_ceiling  # No point adds more than this to the total that a share is taken of.


cdef struct LinkageGroup:
    double size  # in distinct points
    int32_t core  # a point where it is dense: the core of the larger of the two that made it
    bint has_pile
    # The edges inside it, less its gaps. Their spans are shares of the tree's longest.
    double n_edges
    double total
    double total_squares


cdef struct MergeShape:
    double size  # of the smaller group
    Edge between_cores  # from the smaller group's to the other's, in the sample; it has no length
    bint is_gap
    bint is_stray  # One of the groups is too slight for an island.
    double empty_share  # of the edge, beyond the length at which both groups would join by chance
    double stretch  # the edge over the mean one inside the groups
    double strength  # that, times sqrt(2 * the smaller group's share)


cdef inline Linkage new_linkage(
    const Points* sample, const Points* points, const Edges* edges, double min_fraction
) noexcept nogil:
    """Return a linkage that starts from single points. Change its fields to say more."""
    return Linkage(
        sample=sample,
        points=points,
        edges=edges[0],
        first=0,
        min_fraction=min_fraction,
        nearest=NULL,
        fringe=NULL,
        island=NULL,
        weight_ceiling=INFINITY,
    )


cdef inline Edges span_points(Workspace* ws, const Points* points) noexcept nogil:
    """Return the edges of the minimum spanning tree, shortest first."""
    edges = alloc_edges(ws, points.count)
    sets = new_disjoint_sets(ws, points.count)
    if not failed(ws):
        link_groups(ws, points, sets, &edges)
    return edges


cdef inline bint starts_from_layers(const Linkage* linkage) noexcept nogil:
    return linkage.first > 0 and linkage.nearest == NULL


cdef inline int32_t in_sample(const Linkage* linkage, int32_t point) noexcept nogil:
    """Return the sample's number for a linked point."""
    return point if linkage.points == linkage.sample else linkage.points.origin[point]


cdef inline bint joins_islands(const Linkage* linkage, const Edge* edge) noexcept nogil:
    island = linkage.island
    if island == NULL:
        return False
    return island[in_sample(linkage, edge.a)] != island[in_sample(linkage, edge.b)]


cdef inline bint is_stray(const LinkageGroup* group) noexcept nogil:
    return group.size < MIN_ISLAND_POINTS and not group.has_pile


cdef inline double mean_edge(const LinkageGroup* group) noexcept nogil:
    return group.total / max(group.n_edges, 1)


cdef inline double edge_deviation(const LinkageGroup* group) noexcept nogil:
    """Return the standard deviation of a group's edges.

    A few edges can be alike by chance. So one more is counted, which deviates by the mean, as
    those along a line do.
    """
    cdef double mean = mean_edge(group)
    cdef double squares = max(group.total_squares - mean * group.total, 0) + mean * mean
    return max(sqrt(squares / (group.n_edges + 1)), MIN_EDGE_DEVIATION * mean)


cdef inline double deviations_over(const LinkageGroup* group, double span) noexcept nogil:
    """Return by how many standard deviations a span exceeds a group's mean edge, or else 0."""
    cdef double deviation = edge_deviation(group)
    return max(span - mean_edge(group), 0) / deviation if deviation > 0 else INFINITY


cdef inline double joining_span(const LinkageGroup* group) noexcept nogil:
    return mean_edge(group) + JOINING_DEVIATIONS * edge_deviation(group)


cdef inline bint is_gap(
    const LinkageGroup* a, const LinkageGroup* b, double span, Py_ssize_t n_points
) noexcept nogil:
    """Tell whether an edge is too long for both of its groups."""
    cdef double excess = min(deviations_over(a, span), deviations_over(b, span))
    cdef double size = min(a.n_edges, b.n_edges) + 1
    cdef double n_edges = a.n_edges + b.n_edges
    cdef double needed
    if span <= 0 or not (a.n_edges > 0 or a.has_pile) or not (b.n_edges > 0 or b.has_pile):
        return False
    if n_edges == 0:  # There are only piles.
        return True
    if size > 1:
        # A large group says little about the spacing of its own tail, where a small one may lie.
        n_edges = min(n_edges, 2 * size - 1)
    # A large group is a trial for each of its edges, since any of them might have been long.
    needed = evidence_needed(n_points, min(size, n_points / size))
    # This is the tail of an exponential law whose scale was estimated from so many edges.
    return n_edges * log1p(excess / n_edges) > needed


cdef inline double fringe_span(const Linkage* linkage, int32_t end, double length) noexcept nogil:
    """Return how much of an edge the points that were left out may fill from one end."""
    cdef double fringe = linkage.fringe[in_sample(linkage, end)] if linkage.fringe != NULL else 0
    # A fringe that is longer than the edge leads elsewhere.
    return span_of(&linkage.points.space, fringe) if fringe < length else 0


cdef inline bint is_smaller(
    const Linkage* linkage, const LinkageGroup* a, const LinkageGroup* b
) noexcept nogil:
    """Compare two groups by size. Of equals, the sparser is smaller; then coordinates decide."""
    if a.size != b.size:
        return a.size < b.size
    if a.total != b.total:
        return a.total > b.total
    return linkage.sample.rank[a.core] > linkage.sample.rank[b.core]


cdef inline LinkageGroup join_groups(
    const LinkageGroup* smaller, const LinkageGroup* larger
) noexcept nogil:
    return LinkageGroup(
        size=smaller.size + larger.size,
        core=larger.core,
        has_pile=smaller.has_pile or larger.has_pile,
        n_edges=smaller.n_edges + larger.n_edges,
        total=smaller.total + larger.total,
        total_squares=smaller.total_squares + larger.total_squares,
    )


cdef inline MergeShape* describe_merges(
    Workspace* ws, const Linkage* linkage, double usual_weight
) noexcept nogil:
    """Return the shape of each merge. Those of the starting edges have only sizes and cores."""
    cdef Py_ssize_t n_points = linkage.points.count
    cdef bint all_are_piles = are_few_piles(linkage.sample, usual_weight)
    cdef double longest = 0
    cdef double span, open_span
    cdef Py_ssize_t i
    cdef int32_t a, b
    space = &linkage.points.space
    shapes = <MergeShape*>alloc_zeros(ws, linkage.edges.count, sizeof(MergeShape))
    mark = mark_scratch(ws)
    sets = new_disjoint_sets(ws, n_points)
    groups = <LinkageGroup*>alloc_zeros(ws, n_points, sizeof(LinkageGroup))
    if failed(ws):
        return NULL
    for i in range(n_points):
        groups[i].size = 1
        groups[i].core = in_sample(linkage, <int32_t>i)
        groups[i].has_pile = all_are_piles or is_pile(linkage.points, i, usual_weight)
    for i in range(linkage.edges.count):
        longest = max(longest, span_of(space, linkage.edges.items[i].length))

    for i in range(linkage.edges.count):
        edge = linkage.edges.items[i]
        if i < linkage.first and linkage.nearest != NULL:
            edge.length = linkage.nearest[edge.a]
        span = span_of(space, edge.length) / longest if longest > 0 else 0
        a = find_set(sets, edge.a)
        b = find_set(sets, edge.b)
        # Neither point of a pair is the denser until it gains a third.
        if groups[a].size == 2:
            groups[a].core = in_sample(linkage, edge.a)
        if groups[b].size == 2:
            groups[b].core = in_sample(linkage, edge.b)
        if is_smaller(linkage, &groups[b], &groups[a]):
            a, b = b, a
        smaller = &groups[a]
        larger = &groups[b]
        both = join_groups(smaller, larger)

        shape = &shapes[i]
        shape.size = smaller.size
        shape.between_cores = Edge(a=smaller.core, b=larger.core, length=0)
        if i >= linkage.first and span > 0:
            open_span = span - fringe_span(linkage, edge.a, edge.length) / longest
            open_span -= fringe_span(linkage, edge.b, edge.length) / longest
            shape.is_gap = is_gap(smaller, larger, open_span, n_points)
            shape.is_gap |= joins_islands(linkage, &edge)
            shape.is_stray = is_stray(smaller) or is_stray(larger)
            shape.empty_share = max(1 - max(joining_span(smaller), joining_span(larger)) / span, 0)
            if both.total > 0:
                shape.stretch = span / mean_edge(&both)
                shape.strength = shape.stretch * sqrt(2 * smaller.size / n_points)

        if not shape.is_gap:
            both.n_edges += 1
            both.total += span
            both.total_squares += span * span
        unite(sets, a, b)
        groups[min(a, b)] = both
    release_scratch(ws, mark)
    return shapes

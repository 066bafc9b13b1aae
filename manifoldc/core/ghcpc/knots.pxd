# cython: cdivision=True, cpow=True, infer_types=True
"""Knots: sets of points that are a mere dot beside the gap around them.

Chance can split a knot into several parts, such as a close pair and the rest. So the parts are
joined by minimum linkage into ever larger *clumps*, and the knots are picked from those.
"""

from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.contacts cimport TOUCHING, Contacts
from manifoldc.core.ghcpc.crossings cimport RADIUS_PER_NEAREST
from manifoldc.core.ghcpc.islands cimport Part, Parts
from manifoldc.core.ghcpc.landscape cimport Landscape, level_of, widened
from manifoldc.core.ghcpc.wells cimport Wells
from manifoldc.core.graph.edges cimport add_edge, alloc_edges, sort_edges
from manifoldc.core.runtime.elementary cimport log_of
from manifoldc.core.runtime.memory cimport alloc, alloc_zeros, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # Fewer loose knots than this are simply clusters.
    LEAST_LOOSE_KNOTS = 48


cdef extern from *:
    """
    #define LOOSE_KNOT 6.0
    #define TIGHT_KNOT 1e3
    #define LOOSE_KNOT_SHARE 0.25
    #define PAIR_SHARE 0.05
    #define WIDEST_LIKE_KNOT 5.0
    """
    # These are ratios of a knot's gap to its width. A loose knot could be a cluster in its
    # background, and a tight one is a dot in any picture.
    const double LOOSE_KNOT
    const double TIGHT_KNOT
    # Loose knots are of interest only if they hold this share of the points.
    const double LOOSE_KNOT_SHARE
    # Chance makes far fewer close pairs than this share of the points.
    const double PAIR_SHARE
    # The same jitter makes a knot of thousands of rows about this many times as wide as a pair.
    const double WIDEST_LIKE_KNOT


cdef struct Clump:  # a part, or two clumps that were joined
    int32_t point  # any of its points
    int32_t parent  # the clump that it was joined into; -1 for the last
    int32_t knot  # the knot that it is, or is in; -1 for none
    Py_ssize_t n_points
    Py_ssize_t n_parts
    double weight
    double step_level  # of its widest part, or of the widest gap between its parts
    double gap_level  # of the gap around it
    double log_ratio  # of that gap to its width


cdef struct KnotCensus:
    Py_ssize_t count
    Py_ssize_t n_pairs
    Py_ssize_t n_points  # in the knots
    double log_ratio  # the sum over the knots


cdef struct Knots:
    const Wells* wells
    const Parts* parts
    Clump* clumps  # first the parts, and each clump before its parent
    Py_ssize_t n_clumps
    KnotCensus census


cdef inline int32_t knot_of(const Knots* knots, Py_ssize_t point) noexcept nogil:
    """Return the knot that a point is in, or -1."""
    cdef int32_t knot = knots.clumps[knots.parts.of_well[knots.wells.land.sites[point].well]].knot
    return knots.clumps[knot].knot if knot >= 0 else -1


cdef inline Clump clump_of_part(const Landscape* land, const Part* part) noexcept nogil:
    cdef Clump clump
    memset(&clump, 0, sizeof(Clump))
    clump.point = part.point
    clump.parent = -1
    clump.n_points = part.n_points
    clump.n_parts = 1
    clump.weight = part.weight
    if part.n_points <= land.k:
        clump.step_level = level_of(widened(land.sites[part.point].farthest))
    else:  # A radius is about half of the span that holds k points.
        clump.step_level = level_of(2 * part.mass / part.pull)
        clump.step_level += land.inverse_dimension * log_of(<double>part.n_points / land.k)
    return clump


cdef inline void join_clumps(Knots* knots, int32_t a, int32_t b, double gap_level) noexcept nogil:
    cdef Py_ssize_t side
    joined = &knots.clumps[knots.n_clumps]
    memset(joined, 0, sizeof(Clump))
    joined.parent = -1
    joined.step_level = gap_level
    for side in range(2):
        clump = &knots.clumps[b if side else a]
        clump.parent = <int32_t>knots.n_clumps
        clump.gap_level = gap_level
        clump.log_ratio = gap_level - clump.step_level
        clump.log_ratio -= knots.wells.land.inverse_dimension * log_of(clump.n_parts)
        joined.point = clump.point
        joined.n_points += clump.n_points
        joined.n_parts += clump.n_parts
        joined.weight += clump.weight
        joined.step_level = max(joined.step_level, clump.step_level)
    knots.n_clumps += 1


cdef inline void grow_clumps(Workspace* ws, const Contacts* contacts, Knots* knots) noexcept nogil:
    parts = knots.parts
    cdef Py_ssize_t i
    cdef int32_t a, b
    knots.clumps = <Clump*>alloc(ws, 2 * parts.count, sizeof(Clump))
    since = mark_scratch(ws)
    gaps = alloc_edges(ws, contacts.count)
    top = new_disjoint_sets(ws, 2 * parts.count)
    if failed(ws):
        return
    for i in range(parts.count):
        knots.clumps[i] = clump_of_part(knots.wells.land, &parts.items[i])
    knots.n_clumps = parts.count
    for i in range(contacts.count):
        contact = &contacts.items[i]
        if not contact.nearness & TOUCHING:
            add_edge(&gaps, parts.of_well[contact.a], parts.of_well[contact.b], contact.saddle)
    sort_edges(ws, &gaps, 0)
    for i in range(gaps.count):
        a = find_set(top, gaps.items[i].a)
        b = find_set(top, gaps.items[i].b)
        if a != b:
            top[a] = <int32_t>knots.n_clumps
            top[b] = <int32_t>knots.n_clumps
            join_clumps(knots, a, b, gaps.items[i].length - log_of(RADIUS_PER_NEAREST))
    release_scratch(ws, since)


cdef inline void pick_knots(Workspace* ws, Knots* knots, double least_ratio) noexcept nogil:
    """Of clumps within clumps, take those that stand out most, counted over their points."""
    cdef double least_log_ratio = log_of(least_ratio)
    cdef double worth
    cdef Py_ssize_t i
    census = &knots.census
    memset(census, 0, sizeof(KnotCensus))
    since = mark_scratch(ws)
    worth_within = <double*>alloc_zeros(ws, knots.n_clumps, sizeof(double))
    if failed(ws):
        return
    for i in range(knots.n_clumps):
        clump = &knots.clumps[i]
        clump.knot = -1
        worth = clump.n_points * clump.log_ratio
        if clump.n_points > 1 and clump.log_ratio >= least_log_ratio and worth > worth_within[i]:
            clump.knot = <int32_t>i
            worth_within[i] = worth
        if clump.parent >= 0:
            worth_within[clump.parent] += worth_within[i]
    for i in reversed(range(knots.n_clumps)):
        clump = &knots.clumps[i]
        if clump.parent >= 0 and knots.clumps[clump.parent].knot >= 0:
            clump.knot = knots.clumps[clump.parent].knot
        elif clump.knot >= 0:
            census.count += 1
            census.n_pairs += clump.n_points == 2
            census.n_points += clump.n_points
            census.log_ratio += clump.log_ratio
    release_scratch(ws, since)


cdef inline void add_crowded_knots(Knots* knots) noexcept nogil:
    """Among many knots, a part that is as narrow as they are is one too, however near the next."""
    cdef double total = 0
    cdef Py_ssize_t i
    if knots.census.count < LEAST_LOOSE_KNOTS:
        return
    for i in range(knots.n_clumps):
        if knots.clumps[i].knot == i:
            total += knots.clumps[i].step_level
    cdef double widest = total / knots.census.count + log_of(WIDEST_LIKE_KNOT)
    for i in range(knots.parts.count):
        clump = &knots.clumps[i]
        if clump.knot < 0 and clump.n_points > 1 and clump.step_level <= widest:
            clump.knot = <int32_t>i
            knots.census.count += 1


cdef inline Knots find_knots(
    Workspace* ws, const Wells* wells, const Contacts* contacts, const Parts* parts
) noexcept nogil:
    """Find the knots that are worth folding: all if they are many, or else just the tight ones."""
    cdef Py_ssize_t n = wells.land.points.count
    cdef Knots knots
    memset(&knots, 0, sizeof(Knots))
    knots.wells = wells
    knots.parts = parts
    census = &knots.census
    if parts.count == 1:
        return knots
    grow_clumps(ws, contacts, &knots)
    pick_knots(ws, &knots, TIGHT_KNOT)
    if census.n_points < LOOSE_KNOT_SHARE * n or census.count < LEAST_LOOSE_KNOTS:
        pick_knots(ws, &knots, LOOSE_KNOT)
        if census.n_points >= LOOSE_KNOT_SHARE * n and census.count >= LEAST_LOOSE_KNOTS:
            return knots
        pick_knots(ws, &knots, TIGHT_KNOT)
    if census.count == census.n_pairs and census.n_points < PAIR_SHARE * n:  # These do no harm.
        census.count = 0
    return knots

# cython: cdivision=True, cpow=True, infer_types=True
"""The splits that are beyond doubt.

A *part* is a set of wells that touch, as the denser end of each link sees it. A part is *solid*
if its lists of neighbours show its own spacing; the others are strays. An *island* is a set of
solid parts with a void all round it, as the sparser end of each link sees it too. No cluster
spans two islands, and every island holds at least one.
"""

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.ghcpc.contacts cimport TOUCHING, WITHIN_SIGHT, Contacts, flood
from manifoldc.core.ghcpc.landscape cimport Landscape, is_in_small_group
from manifoldc.core.ghcpc.wells cimport Wells
from manifoldc.core.runtime.memory cimport alloc_flags, alloc_zeros, mark_scratch, release_scratch
from manifoldc.core.runtime.sets cimport find_set, new_disjoint_sets, unite
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # Two rows make a pair, and three a group.
    LEAST_GROUP_ROWS = 3


cdef struct Part:
    int32_t point  # the root of its first well
    Py_ssize_t n_points
    double mass
    double weight
    double pull


cdef struct Parts:
    int32_t* of_well
    Part* items  # not filled in if there is only one
    Py_ssize_t count


cdef struct Islands:
    int32_t* of_well  # the same number for all the wells of an island, and for its strays
    uint8_t* is_solid  # for each well
    uint8_t* is_alone  # for each well: is it one point, beyond the reach of all others?
    uint8_t* is_small  # under each island's number


cdef inline bint is_in_small_island(const Islands* islands, Py_ssize_t well) noexcept nogil:
    return islands.is_small[islands.of_well[well]]


cdef inline void unite_touching(
    Workspace* ws, const Contacts* contacts, Py_ssize_t first, int32_t* sets
) noexcept nogil:
    """Join the sets of the wells that touch, by the contacts from `first` on."""
    cdef Py_ssize_t i
    if failed(ws):
        return
    for i in range(first, contacts.count):
        contact = &contacts.items[i]
        if contact.nearness & TOUCHING:
            unite(sets, contact.a, contact.b)


cdef inline Parts find_parts(Workspace* ws, const Wells* wells, int32_t* touching) noexcept nogil:
    """Number the disjoint sets of touching wells, in place."""
    cdef Parts parts = Parts(of_well=touching, items=NULL, count=0)
    cdef Py_ssize_t well
    if failed(ws):
        return parts
    for well in range(wells.count):
        parts.count += touching[well] == well
    parts.items = <Part*>alloc_zeros(ws, parts.count, sizeof(Part))
    if failed(ws) or parts.count == 1:
        return parts

    cdef int32_t n_numbered = 0
    for well in range(wells.count):
        if parts.of_well[well] == well:
            parts.items[n_numbered].point = wells.root[well]
            parts.of_well[well] = n_numbered
            n_numbered += 1
        else:  # A link leads to a lower well, which already holds its part.
            parts.of_well[well] = parts.of_well[parts.of_well[well]]
        part = &parts.items[parts.of_well[well]]
        part.n_points += wells.start[well + 1] - wells.start[well]
        part.mass += wells.groups[well].mass
        part.weight += wells.groups[well].weight
        part.pull += wells.groups[well].pull
    return parts


cdef inline bint is_solid(const Landscape* land, const Part* part) noexcept nogil:
    """A pair is solid only if it holds more rows than two usual points do."""
    if part.n_points > land.k:
        return True
    if not is_in_small_group(&land.sites[part.point]):
        return False
    return part.n_points >= LEAST_GROUP_ROWS or part.weight >= LEAST_GROUP_ROWS * land.mean_weight


cdef inline bint are_several_islands(
    const Wells* wells, const Parts* parts, const uint8_t* solid, int32_t* sets
) noexcept nogil:
    cdef int32_t first = -1
    cdef int32_t island
    cdef Py_ssize_t well
    for well in range(wells.count):
        if solid[well]:
            island = find_set(sets, parts.of_well[well])
            if first >= 0 and island != first:
                return True
            first = island
    return False


cdef inline Islands find_islands(
    Workspace* ws, const Wells* wells, const Contacts* contacts, const Parts* parts
) noexcept nogil:
    cdef Islands islands
    cdef Py_ssize_t i, well
    islands.of_well = <int32_t*>alloc_zeros(ws, wells.count, sizeof(int32_t))
    islands.is_solid = alloc_flags(ws, wells.count)
    islands.is_alone = alloc_flags(ws, wells.count)
    islands.is_small = alloc_flags(ws, wells.count)
    if failed(ws) or parts.count == 1:
        return islands
    since = mark_scratch(ws)
    sets = new_disjoint_sets(ws, parts.count)
    is_step = alloc_flags(ws, wells.count)
    solid = islands.is_solid
    if failed(ws):
        return islands

    for well in range(wells.count):
        part = &parts.items[parts.of_well[well]]
        solid[well] = is_solid(wells.land, part)
        islands.is_alone[well] = part.n_points == 1
        # A close pair is no island, but along a line it may be the only way across.
        is_step[well] = solid[well] or is_in_small_group(&wells.land.sites[part.point])
    for i in range(contacts.count):
        contact = &contacts.items[i]
        if contact.nearness == WITHIN_SIGHT and is_step[contact.a] and is_step[contact.b]:
            unite(sets, parts.of_well[contact.a], parts.of_well[contact.b])
    if are_several_islands(wells, parts, solid, sets):
        for well in range(wells.count):
            islands.of_well[well] = find_set(sets, parts.of_well[well]) if solid[well] else -1
        mark_small_islands(ws, wells, &islands)
        flood(ws, contacts, islands.of_well, wells.count)
    release_scratch(ws, since)
    return islands


cdef inline void mark_small_islands(
    Workspace* ws, const Wells* wells, Islands* islands
) noexcept nogil:
    """Within an island of two neighbourhoods or less, there is nothing to tell apart."""
    cdef Py_ssize_t well
    n_points = <int32_t*>alloc_zeros(ws, wells.count, sizeof(int32_t))
    if failed(ws):
        return
    for well in range(wells.count):
        if islands.of_well[well] >= 0:
            n_points[islands.of_well[well]] += wells.start[well + 1] - wells.start[well]
    for well in range(wells.count):
        islands.is_small[well] = n_points[well] <= 2 * wells.land.k

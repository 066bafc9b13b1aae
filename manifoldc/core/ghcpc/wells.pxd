# cython: cdivision=True, cpow=True, infer_types=True
"""Wells: the trees of GHCPC's forest, numbered, with their members and their sums."""

from libc.math cimport log
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.landscape cimport Landscape, mass_of
from manifoldc.core.runtime.memory cimport alloc, alloc_indices
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # A well has about six points, so this is a task of a few microseconds.
    WELLS_PER_TASK = 16


cdef struct Group:  # a well, or several that have merged
    double mass
    # These three are summed over the points, by mass.
    double pull
    double pull_squared
    double fill
    double weight
    double level  # the log of its typical radius, which is mass / pull


cdef struct Wells:
    const Landscape* land
    Py_ssize_t count
    int32_t* root  # each well's point of lowest potential
    int32_t* members  # the points, well by well
    int32_t* start  # of each well in `members`, and then the number of points
    Group* groups


cdef inline Group joined_groups(const Group* a, const Group* b) noexcept nogil:
    return Group(
        mass=a.mass + b.mass,
        pull=a.pull + b.pull,
        pull_squared=a.pull_squared + b.pull_squared,
        fill=a.fill + b.fill,
        weight=a.weight + b.weight,
        level=log((a.mass + b.mass) / (a.pull + b.pull)),
    )


cdef inline void number_roots(Wells* wells) noexcept nogil:
    """Give each root the next well, and any other point -1, without a branch to mispredict."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t point, is_root
    land = wells.land
    for point in range(land.points.count):
        is_root = land.tree.parent[point] == point
        wells.root[count] = <int32_t>point
        land.sites[point].well = <int32_t>(is_root * (count + 1) - 1)
        count += is_root
    wells.count = count


cdef inline int32_t join_well(const Landscape* land, Py_ssize_t point) noexcept nogil:
    """Give a point the well of its nearest ancestor that has one, and return it."""
    sites = land.sites
    parent = land.tree.parent
    cdef Py_ssize_t ancestor = parent[parent[parent[point]]]  # This is far enough for most.
    cdef Py_ssize_t between = point
    while sites[ancestor].well < 0:
        ancestor = parent[ancestor]
    cdef int32_t well = sites[ancestor].well
    # The points on the way join too, so that a long chain is walked only once.
    while sites[parent[between]].well < 0 and between != ancestor:
        between = parent[between]
        sites[between].well = well
    sites[point].well = well
    return well


cdef inline void list_members(Wells* wells) noexcept nogil:
    """Sort the points by well, by counting."""
    cdef Py_ssize_t point, well
    land = wells.land
    # Each count is kept two places on. Summing moves it one place back, and filling another.
    memset(wells.start, 0, (wells.count + 2) * sizeof(int32_t))
    for point in range(land.points.count):
        wells.start[join_well(land, point) + 2] += 1
    for well in range(wells.count):
        wells.start[well + 2] += wells.start[well + 1]
    for point in range(land.points.count):
        well = land.sites[point].well
        wells.members[wells.start[well + 1]] = <int32_t>point
        wells.start[well + 1] += 1


cdef inline void sum_well(const Wells* wells, Py_ssize_t well) noexcept nogil:
    cdef Group group
    cdef Py_ssize_t at, point
    cdef double mass, pull
    land = wells.land
    memset(&group, 0, sizeof(Group))
    for at in range(wells.start[well], wells.start[well + 1]):
        point = wells.members[at]
        mass = mass_of(land, point)
        pull = land.pull[point]
        group.mass += mass
        group.pull += mass * pull
        group.pull_squared += mass * pull * pull
        group.fill += mass * land.fill[point]
        group.weight += land.points.weight[point]
    group.level = log(group.mass / group.pull)
    wells.groups[well] = group


cdef inline Wells find_wells(Workspace* ws, const Landscape* land) noexcept nogil:
    """Number the wells and list their members. Their sums are made along with their links."""
    cdef Py_ssize_t n = land.points.count
    cdef Wells wells
    memset(&wells, 0, sizeof(Wells))
    wells.land = land
    wells.root = alloc_indices(ws, n)
    wells.members = alloc_indices(ws, n)
    wells.start = alloc_indices(ws, n + 2)
    if failed(ws):
        return wells
    number_roots(&wells)
    list_members(&wells)
    wells.groups = <Group*>alloc(ws, wells.count, sizeof(Group))
    return wells

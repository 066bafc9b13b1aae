# cython: cdivision=True, cpow=True, infer_types=True
"""Wells: the trees of GHCPC's forest, numbered, with their members and their sums."""

from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.landscape cimport Landscape, level_of, mass_of, recycle_closest
from manifoldc.core.runtime.memory cimport alloc, alloc_indices
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # A well has about six points, so this is a task of a few microseconds.
    WELLS_PER_TASK = 128


cdef struct Group:  # a well, or several that have merged
    double mass
    double level  # of its typical radius, which is mass / pull
    double weight
    # These are summed over its points, by mass. `Texture` describes the last five.
    double pull
    double pull_squared
    double level_sum
    float fill
    float fine
    float rough  # the square of the bump
    float mutual
    # These are summed over the links that leave it.
    double rim_flux
    double rim_level_sum


cdef struct Wells:
    const Landscape* land
    Py_ssize_t count
    int32_t* root  # each well's point of lowest potential
    int32_t* members  # the points, well by well
    int32_t* start  # of each well in `members`, and then the number of points
    Group* groups


cdef inline void absorb_group(Group* group, const Group* other) noexcept nogil:
    """Add up two groups. The link between them is still counted in the rim, twice."""
    group.mass += other.mass
    group.weight += other.weight
    group.pull += other.pull
    group.pull_squared += other.pull_squared
    group.level_sum += other.level_sum
    group.fill += other.fill
    group.fine += other.fine
    group.rough += other.rough
    group.mutual += other.mutual
    group.rim_flux += other.rim_flux
    group.rim_level_sum += other.rim_level_sum
    group.level = level_of(group.mass / group.pull)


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


cdef inline Py_ssize_t count_roots_before(const Wells* wells, Py_ssize_t point) noexcept nogil:
    cdef Py_ssize_t low = 0
    cdef Py_ssize_t high = wells.count
    cdef Py_ssize_t middle
    while low < high:  # The roots are in order.
        middle = (low + high) // 2
        if wells.root[middle] < point:
            low = middle + 1
        else:
            high = middle
    return low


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
    cdef Py_ssize_t at, point, later
    cdef double mass, pull
    land = wells.land
    memset(&group, 0, sizeof(Group))
    for at in range(wells.start[well], wells.start[well + 1]):
        later = wells.members[min(at + PREFETCH_AHEAD, land.points.count - 1)]
        prefetch(land.texture + later)
        prefetch(land.pull + later)
        prefetch(land.points.weight + later)
        point = wells.members[at]
        mass = mass_of(land, point)
        pull = land.pull[point]
        group.mass += mass
        group.pull += mass * pull
        group.pull_squared += mass * pull * pull
        texture = &land.texture[point]
        group.level_sum += mass * texture.level
        group.fill += <float>mass * texture.fill
        group.fine += <float>mass * texture.fine
        group.rough += <float>mass * texture.bump * texture.bump
        group.mutual += <float>mass * texture.mutual
        group.weight += land.points.weight[point]
    group.level = level_of(group.mass / group.pull)
    wells.groups[well] = group


cdef inline void sum_wells(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Py_ssize_t well
    for well in range(first, stop):
        sum_well(<Wells*>context, well)


cdef inline void weigh_wells(Workspace* ws, Wells* wells) noexcept nogil:
    """Make the wells' sums, once the links have shown which neighbours are mutual."""
    parallel_ranges(ws, sum_wells, wells, wells.count, WELLS_PER_TASK)


cdef inline Wells find_wells(Workspace* ws, const Landscape* land) noexcept nogil:
    """Number the wells and list their members."""
    cdef Py_ssize_t n = land.points.count
    cdef Py_ssize_t point
    cdef Wells wells
    memset(&wells, 0, sizeof(Wells))
    wells.land = land
    if failed(ws):
        return wells
    for point in range(n):
        wells.count += land.tree.parent[point] == point
    recycle_closest(ws, land)
    wells.root = alloc_indices(ws, wells.count + 1)
    wells.members = alloc_indices(ws, n)
    wells.start = alloc_indices(ws, wells.count + 2)
    wells.groups = <Group*>alloc(ws, wells.count, sizeof(Group))
    if failed(ws):
        return wells
    number_roots(&wells)
    list_members(&wells)
    return wells

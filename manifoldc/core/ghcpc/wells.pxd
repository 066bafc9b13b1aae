# cython: cdivision=True, cpow=True, infer_types=True
"""Wells, the trees of GHCPC's forest, and the links that neighbour edges make between them."""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from manifoldc.core.ghcpc.local_potential cimport Landscape, list_bytes, widened
from manifoldc.core.header cimport MC_MAX_ROWS, MC_TOO_LARGE
from manifoldc.core.runtime.memory cimport alloc, alloc_indices, alloc_zeros, recycle
from manifoldc.core.runtime.parallel cimport parallel_ranges, worker_count
from manifoldc.core.runtime.platform cimport prefetch
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed

cdef enum:
    WELLS_PER_TASK = 16


cdef struct Group:  # a well, or several merged. Apart from the weight, the sums are by mass.
    double mass, pull, pull_squared, fill, weight
    double level  # the log of its typical radius, mass / pull


cdef struct Link:  # all the edges between two groups
    double flux
    double pull, pull_squared  # of the edges' ends, summed by flux
    double saddle  # the log of the least radius at which they touch
    double gamma  # infinite once the link is folded into another
    int32_t end[2]


cdef struct Wells:
    const Landscape* land
    Py_ssize_t count
    int32_t* root  # each well's lowest point
    int32_t* start  # of its members
    int32_t* members
    Group* groups
    int32_t* n_crossing  # for each point, how many of its edges are left after `sift_edges`
    int64_t* first_link  # for each well, of the links that its own edges make
    int32_t* seen  # for each worker and well
    Link* links
    Py_ssize_t n_links


cdef inline void find_wells(Workspace* ws, Wells* wells, const Landscape* land) noexcept nogil:
    cdef Py_ssize_t count = 0, n = land.points.count
    sites, parent = land.sites, land.tree.parent
    memset(wells, 0, sizeof(Wells))
    wells.land, wells.root, wells.members = land, alloc_indices(ws, n), alloc_indices(ws, n)
    wells.start = start = alloc_indices(ws, n + 2)
    if failed(ws):
        return
    for point in range(n):  # a root takes the next number, and any other point -1
        is_root = <Py_ssize_t>(parent[point] == point)
        wells.root[count], sites[point].well = <int32_t>point, <int32_t>(is_root * (count + 1) - 1)
        count += is_root
    memset(start, 0, (count + 2) * sizeof(int32_t))
    for point in range(n):
        above = parent[parent[parent[point]]]  # far enough for most
        while sites[above].well < 0:
            above = parent[above]
        well, below = sites[above].well, point
        while sites[parent[below]].well < 0 and below != above:  # a long chain is walked once
            below = parent[below]
            sites[below].well = well
        sites[point].well = well
        start[well + 2] += 1
    for at in range(count):
        start[at + 2] += start[at + 1]
    for point in range(n):
        wells.members[start[sites[point].well + 1]] = <int32_t>point
        start[sites[point].well + 1] += 1
    wells.count = count


cdef inline void sum_group(const Wells* wells, Py_ssize_t well) noexcept nogil:
    cdef Group group = Group(0, 0, 0, 0, 0, 0)
    land = wells.land
    for at in range(wells.start[well], wells.start[well + 1]):
        point = wells.members[at]
        mass, pull = land.mass[point] if land.mass != NULL else 1.0, land.pull[point]
        group.mass += mass
        group.pull += mass * pull
        group.pull_squared += mass * pull * pull
        group.fill += mass * land.fill[point]
        group.weight += land.points.weight[point]
    group.level = log(group.mass / group.pull)
    wells.groups[well] = group


cdef inline void sift_edges(
    void* job, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Keep the edges that leave a well. One that runs both ways is kept by the lower well alone."""
    cdef Py_ssize_t kept
    wells = <Wells*>job
    k, sites = wells.land.k, wells.land.sites
    for point in range(first, stop):
        near, well, kept = wells.land.near + point * k, sites[point].well, 0
        for j in range(k):  # no branch to mispredict
            edge = near[j]
            other = &sites[edge.point]
            near[kept] = edge
            kept += (other.well > well) | ((other.well != well) & (edge.span > other.farthest))
        wells.n_crossing[point] = <int32_t>kept


cdef inline int32_t member(const Wells* wells, Py_ssize_t at) noexcept nogil:
    """Return a well's member, and fetch a later one's edges, which lie out of order."""
    prefetch(
        wells.land.near + wells.members[min(at + 16, wells.land.points.count - 1)] * wells.land.k
    )
    return wells.members[at]


cdef inline void count_links(
    void* job, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Py_ssize_t n_links
    wells = <Wells*>job
    land, seen = wells.land, wells.seen + worker * wells.count
    for well in range(first, stop):
        sum_group(wells, well)
        n_links = 0
        for at in range(wells.start[well], wells.start[well + 1]):
            point = member(wells, at)
            for j in range(wells.n_crossing[point]):
                other = land.sites[land.near[point * land.k + j].point].well
                n_links += seen[other] != -1 - well
                seen[other] = <int32_t>(-1 - well)
        wells.first_link[well + 1] = n_links


cdef inline Link no_link(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef Link link
    link.flux = link.pull = link.pull_squared = link.gamma = 0
    link.saddle, link.end[0], link.end[1] = INFINITY, <int32_t>a, <int32_t>b
    return link


cdef inline void add_to_link(Link* link, double flux, double radius, double length) noexcept nogil:
    """Add an edge, given the mean radius of its ends. The saddle is not yet a log."""
    pull = 1 / radius
    link.flux += flux
    link.pull += flux * pull
    link.pull_squared += flux * pull * pull
    # The nearest neighbour usually lies at about a third of the radius.
    link.saddle = min(link.saddle, max(radius, 3 * length))


cdef inline void fold_link(Link* link, Link* twin) noexcept nogil:
    link.flux += twin.flux
    link.pull += twin.pull
    link.pull_squared += twin.pull_squared
    link.saddle, twin.gamma = min(link.saddle, twin.saddle), INFINITY


cdef inline void sum_edges(void* job, Py_ssize_t first, Py_ssize_t stop, int worker) noexcept nogil:
    wells = <Wells*>job
    land, k, sites = wells.land, wells.land.k, wells.land.sites
    link_to = wells.seen + worker * wells.count
    # Each way of an edge counts 1 / k. One that is not returned leads out of noise or into a
    # hub, and counts a tenth of that.
    one_way, both_ways = 0.1 / k, 2.0 / k
    for well in range(first, stop):
        own = free = wells.first_link[well]
        for number in range(own, wells.first_link[well + 1]):
            wells.links[number] = no_link(well, well)
        for at in range(wells.start[well], wells.start[well + 1]):
            point = member(wells, at)
            mass = land.mass[point] if land.mass != NULL else 1.0
            stretch = land.stretch[point] if land.mass != NULL else 1.0
            for j in range(wells.n_crossing[point]):
                edge = land.near[point * k + j]
                other = &sites[edge.point]
                is_new = <int64_t>(<size_t>(link_to[other.well] - own) >= <size_t>(free - own))
                link_to[other.well] += <int32_t>(is_new * (free - link_to[other.well]))
                free += is_new
                link = &wells.links[link_to[other.well]]
                link.end[1] = other.well
                flux = one_way + (both_ways - one_way) * <int>(edge.span <= other.farthest)
                radius = (sites[point].radius + other.radius) / 2
                add_to_link(link, mass * flux, radius, stretch * widened(edge.span))
        for number in range(own, free):
            wells.links[number].saddle = log(wells.links[number].saddle)


cdef inline void fold_twins(
    void* job, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fold each link to a lower well into that well's own link back, if it has one."""
    wells = <Wells*>job
    for number in range(wells.first_link[first], wells.first_link[stop]):
        link = &wells.links[number]
        if link.end[1] < link.end[0]:
            for back in range(wells.first_link[link.end[1]], wells.first_link[link.end[1] + 1]):
                if wells.links[back].end[1] == link.end[0]:
                    fold_link(&wells.links[back], link)
                    break


cdef inline void link_wells(Workspace* ws, Wells* wells) noexcept nogil:
    """Make the groups and the links. This uses up the lists of neighbours."""
    count = wells.count
    wells.groups = <Group*>alloc(ws, count, sizeof(Group))
    wells.n_crossing = alloc_indices(ws, wells.land.points.count)
    wells.first_link = <int64_t*>alloc_zeros(ws, count + 1, sizeof(int64_t))
    wells.seen = <int32_t*>alloc_zeros(ws, worker_count(ws) * count, sizeof(int32_t))
    parallel_ranges(ws, sift_edges, wells, wells.land.points.count, 256)
    parallel_ranges(ws, count_links, wells, count, WELLS_PER_TASK)
    if failed(ws):
        return
    for well in range(count):
        wells.first_link[well + 1] += wells.first_link[well]
    wells.n_links = wells.first_link[count]
    if wells.n_links + count > MC_MAX_ROWS:
        fail(ws, MC_TOO_LARGE, "the wells have %.0f links; the limit is 1e9", wells.n_links, 0)
    memset(wells.seen, -1, worker_count(ws) * count * sizeof(int32_t))
    wells.links = <Link*>alloc(ws, wells.n_links + count, sizeof(Link))  # with room for bridges
    parallel_ranges(ws, sum_edges, wells, count, WELLS_PER_TASK)
    recycle(ws, wells.land.closest, list_bytes(wells.land.points, wells.land.k))
    parallel_ranges(ws, fold_twins, wells, count, 8 * WELLS_PER_TASK)


cdef inline void add_bridge(Wells* wells, Py_ssize_t a, Py_ssize_t b, double length) noexcept nogil:
    """Link the wells of two points that no chain of neighbours joins."""
    sites = wells.land.sites
    link = &wells.links[wells.n_links]
    link[0] = no_link(sites[a].well, sites[b].well)
    add_to_link(link, 1e-9, max((sites[a].radius + sites[b].radius) / 2, length), length)
    link.saddle = log(link.saddle)
    wells.n_links += 1

# cython: cdivision=True, cpow=True, infer_types=True
"""Links: all the neighbour edges between two wells, summed into one."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from manifoldc.core.ghcpc.landscape cimport (
    LEAST_SPAN, POINTS_PER_TASK, Landscape, ShortSpan, Site, level_of, mass_of, recycle_lists,
    shortened, stretch_of, widened,
)
from manifoldc.core.ghcpc.small_groups cimport JUMP_SURPRISE, LEAST_JUMP
from manifoldc.core.ghcpc.wells cimport WELLS_PER_TASK, Group, Wells, sum_well
from manifoldc.core.header cimport MC_MAX_ROWS, MC_TOO_LARGE
from manifoldc.core.runtime.elementary cimport exp_of, log_of
from manifoldc.core.runtime.memory cimport alloc, alloc_indices, alloc_zeros
from manifoldc.core.runtime.parallel cimport parallel_ranges, worker_count
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed


cdef extern from *:
    """
    #define ONE_WAY_FLUX 0.1
    #define BRIDGE_FLUX 1e-9
    #define RADIUS_PER_NEAREST 3.0
    #define VOID_VOLUME 9.0
    #define LONGEST_STRETCH 1e6
    """
    # An edge that is not returned usually leads out of noise or into a hub. Each way of a
    # mutual edge counts 1.
    const double ONE_WAY_FLUX
    # A bridge is no neighbour edge, but the means over its link need something to divide by.
    const double BRIDGE_FLUX
    # The nearest neighbour usually lies at a third of the radius, so only an edge that is
    # longer than that raises a saddle.
    const double RADIUS_PER_NEAREST
    # A gap is a void if it has room for this many whole neighbourhoods.
    const double VOID_VOLUME
    # An edge counts as no longer than this many radii, which keeps a sum of them within a float.
    const double LONGEST_STRETCH


cdef enum Nearness:  # as bits, of a link's nearest edge
    TOUCHING = 1  # It is within the reach of both ends.
    WITHIN_SIGHT = 2  # To at least one end, it crosses no void.


cdef struct Link:  # between two groups
    double flux  # the number of edges, over k, with one-way edges discounted
    # These two are of the edges' ends, summed by flux.
    double pull
    double pull_squared
    double saddle  # the lowest level at which the groups touch
    double gamma  # what merging them costs; infinite once the link is used or folded away
    int32_t end[2]
    float edges  # their number, with none discounted
    float stretch  # the sum of their spans, in radii
    float level_sum  # by flux
    int32_t nearness


cdef struct Links:
    Link* items  # with room for a bridge from every well
    Py_ssize_t count
    double void_ratio  # of the narrowest void to the span of a point's last neighbour


cdef struct LinkJob:
    const Wells* wells
    int32_t* n_crossing  # for each point, how many edges `keep_crossing_edges` left it
    int64_t* first_link  # for each well, of the links that its own edges make
    int32_t* seen  # for each worker, a note on each well
    Link* links
    double void_ratio


cdef inline Link empty_link(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef Link link
    memset(&link, 0, sizeof(Link))
    link.saddle = INFINITY
    link.end[0] = <int32_t>a
    link.end[1] = <int32_t>b
    return link


cdef inline int32_t nearness_of(
    const Site* a, const Site* b, ShortSpan span, double void_ratio
) noexcept nogil:
    cdef int touching = span <= min(a.reach, b.reach)
    cdef int in_sight = widened(span) <= void_ratio * widened(max(a.farthest, b.farthest))
    return touching * TOUCHING + in_sight * WITHIN_SIGHT


cdef inline void add_to_link(
    Link* link, double edges, double flux, double radius, double span
) noexcept nogil:
    """Add an edge, given the mean radius of its ends. `finish_link` comes after the last."""
    cdef double pull = 1 / radius
    link.flux += flux
    link.pull += flux * pull
    link.pull_squared += flux * pull * pull
    link.edges += <float>edges
    link.stretch += <float>(edges * min(span * pull, LONGEST_STRETCH))
    link.saddle = min(link.saddle, max(radius, RADIUS_PER_NEAREST * span))


cdef inline void finish_link(Link* link) noexcept nogil:
    link.saddle = level_of(link.saddle)
    link.level_sum = <float>(link.flux * level_of(link.flux / link.pull))


cdef inline void fold_link(Link* link, Link* twin) noexcept nogil:
    """Move a link's edges into another between the same groups."""
    link.flux += twin.flux
    link.pull += twin.pull
    link.pull_squared += twin.pull_squared
    link.edges += twin.edges
    link.stretch += twin.stretch
    link.level_sum += twin.level_sum
    link.nearness |= twin.nearness
    link.saddle = min(link.saddle, twin.saddle)
    twin.gamma = INFINITY


cdef inline void add_to_rim(Group* group, const Link* link, double times) noexcept nogil:
    group.rim_flux += times * link.flux
    group.rim_level_sum += times * link.level_sum


cdef inline int is_mutual(const Site* a, const Site* b, ShortSpan span) noexcept nogil:
    return span <= min(a.farthest, b.farthest)


cdef inline void keep_crossing_edges(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Keep the edges that leave a well. A mutual one is kept by the lower well alone."""
    job = <LinkJob*>context
    land = job.wells.land
    cdef Py_ssize_t k = land.k
    cdef Py_ssize_t point, j, kept
    cdef int mutual, n_mutual
    for point in range(first, stop):
        near = land.near + point * k
        site = land.sites[point]
        kept = 0
        n_mutual = 0
        for j in range(k):  # Each edge is written, and then counted or not, to avoid a branch.
            edge = near[j]
            other = &land.sites[edge.point]
            mutual = is_mutual(&site, other, edge.span)
            n_mutual += mutual
            near[kept] = edge
            kept += (other.well > site.well) | ((other.well != site.well) & (1 - mutual))
        job.n_crossing[point] = <int32_t>kept
        land.texture[point].mutual = <float>n_mutual / <float>k


cdef inline int32_t fetch_member(const Wells* wells, Py_ssize_t at) noexcept nogil:
    """Return a well's member, and ask for a later one's edges, which lie out of order."""
    cdef Py_ssize_t later = min(at + PREFETCH_AHEAD, wells.land.points.count - 1)
    prefetch(wells.land.near + wells.members[later] * wells.land.k)
    return wells.members[at]


cdef inline void count_links(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Count the wells that each well's edges reach, and make its sums while it is in the cache."""
    job = <LinkJob*>context
    wells = job.wells
    land = wells.land
    last_reached_from = job.seen + worker * wells.count
    cdef Py_ssize_t well, at, point, j, other, n_links
    for well in range(first, stop):
        sum_well(wells, well)
        n_links = 0
        for at in range(wells.start[well], wells.start[well + 1]):
            point = fetch_member(wells, at)
            for j in range(job.n_crossing[point]):
                other = land.sites[land.near[point * land.k + j].point].well
                n_links += last_reached_from[other] != well
                last_reached_from[other] = <int32_t>well
        job.first_link[well + 1] = n_links


cdef inline void sum_edges_of_well(
    const LinkJob* job, Py_ssize_t well, int32_t* link_to
) noexcept nogil:
    """Add a well's edges to its links. `link_to` holds the last link that was made to each well."""
    wells = job.wells
    land = wells.land
    cdef double one_way = ONE_WAY_FLUX / land.k
    cdef double both_ways = 2.0 / land.k
    cdef int64_t first = job.first_link[well]
    cdef int64_t unused = first
    cdef int64_t is_new
    cdef int mutual
    cdef Py_ssize_t at, point, j
    cdef double mass, stretch, flux, radius
    for at in range(wells.start[well], wells.start[well + 1]):
        point = fetch_member(wells, at)
        site = &land.sites[point]
        mass = mass_of(land, point)
        stretch = stretch_of(land, point)
        for j in range(job.n_crossing[point]):
            edge = land.near[point * land.k + j]
            other = &land.sites[edge.point]
            # If the last link to the other well is not this well's, take the next unused one.
            # That cannot be predicted, so it is done by arithmetic.
            is_new = <size_t>(link_to[other.well] - first) >= <size_t>(unused - first)
            link_to[other.well] += <int32_t>(is_new * (unused - link_to[other.well]))
            unused += is_new
            link = &job.links[link_to[other.well]]
            link.end[1] = other.well
            link.nearness |= nearness_of(site, other, edge.span, job.void_ratio)
            mutual = is_mutual(site, other, edge.span)
            flux = one_way + (both_ways - one_way) * mutual
            radius = (widened(site.radius) + widened(other.radius)) / 2
            add_to_link(
                link, mass * (1 + mutual), mass * flux, radius, stretch * widened(edge.span)
            )


cdef inline void fill_links(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <LinkJob*>context
    cdef Py_ssize_t well
    cdef int64_t number
    for well in range(first, stop):
        for number in range(job.first_link[well], job.first_link[well + 1]):
            job.links[number] = empty_link(well, well)
        sum_edges_of_well(job, well, job.seen + worker * job.wells.count)
        for number in range(job.first_link[well], job.first_link[well + 1]):
            finish_link(&job.links[number])


cdef inline void fold_twin_links(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Fold each link to a lower well into that well's own link back, if it has one."""
    job = <LinkJob*>context
    cdef int64_t number, back
    for number in range(job.first_link[first], job.first_link[stop]):
        link = &job.links[number]
        if link.end[1] > link.end[0]:
            continue
        for back in range(job.first_link[link.end[1]], job.first_link[link.end[1] + 1]):
            if job.links[back].end[1] == link.end[0]:
                fold_link(&job.links[back], link)
                break


cdef inline double void_ratio(const Landscape* land) noexcept nogil:
    """Chance leaves a gap of v neighbourhoods beside about one point in v to the power k."""
    cdef double by_chance = (log_of(land.points.count) + JUMP_SURPRISE) / land.k
    cdef double log_volume = max(log_of(VOID_VOLUME), by_chance)
    return max(exp_of(log_volume * land.inverse_dimension), LEAST_JUMP)


cdef inline Links link_wells(Workspace* ws, const Wells* wells) noexcept nogil:
    """Make the links and the wells' sums. This uses up the lists of neighbours."""
    land = wells.land
    cdef Py_ssize_t n_notes = worker_count(ws) * wells.count
    cdef Py_ssize_t well
    cdef Links links = Links(items=NULL, count=0, void_ratio=0)
    cdef LinkJob job
    job.wells = wells
    job.n_crossing = alloc_indices(ws, land.points.count)
    job.first_link = <int64_t*>alloc_zeros(ws, wells.count + 1, sizeof(int64_t))
    job.seen = alloc_indices(ws, n_notes)
    if failed(ws):
        return links

    links.void_ratio = void_ratio(land)
    job.void_ratio = links.void_ratio
    memset(job.seen, -1, n_notes * sizeof(int32_t))
    parallel_ranges(ws, keep_crossing_edges, &job, land.points.count, POINTS_PER_TASK)
    parallel_ranges(ws, count_links, &job, wells.count, WELLS_PER_TASK)
    for well in range(wells.count):
        job.first_link[well + 1] += job.first_link[well]
    cdef int64_t count = job.first_link[wells.count]
    if count + wells.count > MC_MAX_ROWS:
        fail(ws, MC_TOO_LARGE, "the wells have %.0f links; the limit is 1e9", count, 0)
    job.links = <Link*>alloc(ws, count + wells.count, sizeof(Link))
    if failed(ws):
        return links

    memset(job.seen, -1, n_notes * sizeof(int32_t))
    parallel_ranges(ws, fill_links, &job, wells.count, WELLS_PER_TASK)
    recycle_lists(ws, land)
    parallel_ranges(ws, fold_twin_links, &job, wells.count, POINTS_PER_TASK)
    links.items = job.links
    links.count = count
    return links


cdef inline void add_bridge(
    Links* links, const Landscape* land, Py_ssize_t a, Py_ssize_t b, double span
) noexcept nogil:
    """Link the wells of two points that no chain of neighbours joins."""
    cdef double radius = (widened(land.sites[a].radius) + widened(land.sites[b].radius)) / 2
    span = max(span, LEAST_SPAN)
    link = &links.items[links.count]
    link[0] = empty_link(land.sites[a].well, land.sites[b].well)
    link.nearness = nearness_of(&land.sites[a], &land.sites[b], shortened(span), links.void_ratio)
    add_to_link(link, 1, BRIDGE_FLUX, max(radius, span), span)
    finish_link(link)
    links.count += 1

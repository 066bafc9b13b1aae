"""GHCPC's merging: join the linked groups of least gamma until one is left.

It follows least links until two groups choose each other, which keeps the work in one place
and needs no heap. Blocks of nearby wells do first, on all threads, what they can do alone.
"""

from libc.math cimport INFINITY, asinh, log, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from manifoldc.core.runtime.workspace cimport (
    Workspace, advance, failed, flags, indices, mark, parallel_ranges, release, take,
    task_interrupted,
)
from manifoldc.core.stages.local_potential cimport inverse_dimension
from manifoldc.core.stages.wells cimport Group, Link, Wells, fold_link

cdef enum:
    BLOCK_BITS = 12


cdef struct Merge:  # of a lighter group into a heavier one
    int32_t into  # the heavier's well; -1 while the group lives
    bint counts  # both are at least min_cluster_size
    double height
    double mass  # of the lighter
    double valley  # the log of how many times denser the groups are than the link
    double inverse_dimension


cdef struct Merging:
    Workspace* ws
    Link* links
    Group* groups  # a group goes by the number of its heaviest part's well
    Merge* merges
    int32_t* head  # of each group's list of links
    int32_t* link_to  # for the group at hand; otherwise -1
    int32_t* chain
    uint8_t* waiting  # it needs something outside its block
    double least_flux, min_size


cdef inline double volume(const Group* group, double saddle) noexcept nogil:
    """Mass times depth below the saddle to the power 1.5: noise is light and shallow."""
    below = saddle - group.level
    depth = (below + sqrt(below * below + 0.25)) / 2  # max(below, 0), as blurred as the radii
    return group.mass * depth * sqrt(depth)


cdef inline double gamma_squared(const Merging* job, const Link* link) noexcept nogil:
    a = volume(&job.groups[link.end[0]], link.saddle)
    b = volume(&job.groups[link.end[1]], link.saddle)
    return min(a, b) * a * b / (link.flux + job.least_flux)


cdef inline bint counts(const Merging* job, const Link* link) noexcept nogil:
    return min(job.groups[link.end[0]].weight, job.groups[link.end[1]].weight) >= job.min_size


cdef inline void rate(const Merging* job, Link* link) noexcept nogil:
    gamma = gamma_squared(job, link)
    link.gamma = gamma if job.min_size == 0 or counts(job, link) else 1e-150 * gamma


cdef inline void rate_links(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <Merging*>context
    for number in range(first, stop):
        if job.links[number].gamma < INFINITY:
            rate(job, &job.links[number])


cdef inline int32_t least_link(const Merging* job, int32_t group) noexcept nogil:
    """Return a group's side of its least link, or -1. Of equal links, the lowest wins."""
    cdef int32_t best = -1, side = job.head[group]
    cdef double least = INFINITY
    while side >= 0:
        link = &job.links[side >> 1]
        if link.gamma == least:
            best = min(best, side)
        best += (link.gamma < least) * (side - best)  # no branch to mispredict
        least, side = min(least, link.gamma), link.next[side & 1]
    return best


cdef inline Merge describe(
    const Merging* job, const Link* link, int32_t heavy, int32_t light
) noexcept nogil:
    a, b = &job.groups[heavy], &job.groups[light]
    inverse = inverse_dimension((a.fill + b.fill) / (a.mass + b.mass))
    # Sparse stretches have more than their share of crossing edges; weighting by pull undoes that.
    floor = log(link.pull / link.pull_squared)
    # The denser group sets the rim, but at most e times as dense as the other, or the noise
    # around a cluster would pass for a second one.
    rim = max(min(a.level, b.level), max(a.level, b.level) - inverse)
    valley = (floor - rim) / inverse
    height = log(gamma_squared(job, link) * b.mass) / 2 + asinh(valley)
    return Merge(heavy, counts(job, link), height, b.mass, valley, inverse)


cdef inline void merge(Merging* job, Link* joining) noexcept nogil:
    cdef int32_t heavy = joining.end[0], light = joining.end[1], side, own
    cdef int32_t* place
    links, groups, link_to = job.links, job.groups, job.link_to
    if groups[light].mass > groups[heavy].mass:
        heavy, light = light, heavy
    job.merges[light], joining.gamma = describe(job, joining, heavy, light), INFINITY
    a, b = &groups[heavy], &groups[light]
    a[0] = Group(a.mass + b.mass, a.pull + b.pull, a.pull_squared + b.pull_squared, a.fill + b.fill,
                 a.weight + b.weight, log((a.mass + b.mass) / (a.pull + b.pull)))

    # One list of both groups' living links, in which twins are folded together.
    job.head[heavy], side, rest = -1, job.head[heavy], job.head[light]
    while side >= 0:
        link, own = &links[side >> 1], side
        side = link.next[own & 1]
        if side < 0:
            side, rest = rest, -1
        if link.gamma < INFINITY:
            place = &link_to[link.end[1 - (own & 1)]]
            if place[0] >= 0:
                fold_link(&links[place[0]], link)
            else:
                place[0], link.end[own & 1] = own >> 1, heavy
                link.next[own & 1], job.head[heavy] = job.head[heavy], own
    side = job.head[heavy]
    while side >= 0:
        link = &links[side >> 1]
        rate(job, link)
        link_to[link.end[1 - (side & 1)]], side = -1, link.next[side & 1]


cdef inline void merge_block(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    cdef Py_ssize_t depth, steps = 0
    cdef int32_t side, back, other
    job = <Merging*>context
    chain = job.chain + first
    for start in range(first, stop):
        chain[0], depth, side = <int32_t>start, 1, -1
        while job.merges[start].into < 0 and not job.waiting[start]:
            steps += 1
            if steps % 16384 == 0 and task_interrupted(job.ws, worker):
                return
            if side < 0:
                while job.merges[chain[depth - 1]].into >= 0:
                    depth -= 1
                side = least_link(job, chain[depth - 1])
                if side < 0:  # it is the last group
                    return
            other = job.links[side >> 1].end[1 - (side & 1)]
            if job.waiting[other]:
                for at in range(depth):
                    job.waiting[chain[at]] = True
                break
            back = least_link(job, other)
            if back == side ^ 1:
                merge(job, &job.links[side >> 1])
                depth, side = max(depth - 1, 1), -1
            else:  # after merges a group can be on the chain twice; the top is what matters
                depth = min(depth + 1, stop - first)
                chain[depth - 1], side = other, back


cdef inline Merge* merge_wells(Workspace* ws, const Wells* wells, double min_size) noexcept nogil:
    """Return what became of each well's group. The links must connect all the wells."""
    count, links = wells.count, wells.links
    merges = <Merge*>take(ws, count, sizeof(Merge))
    since = mark(ws)
    cdef Merging job = Merging(
        ws, links, <Group*>take(ws, count, sizeof(Group)), merges, indices(ws, count),
        indices(ws, count), indices(ws, count), flags(ws, count), 0.1 / wells.land.k, min_size,
    )
    if failed(ws):
        return NULL
    for well in range(count):
        job.groups[well] = wells.groups[well]
        merges[well].into = job.head[well] = job.link_to[well] = -1
    for number in range(wells.n_links):
        link = &links[number]
        for side in range(2 if link.gamma < INFINITY else 0):
            link.next[side], job.head[link.end[side]] = job.head[link.end[side]], <int32_t>(2 * number + side)
            job.waiting[link.end[side]] |= (link.end[0] ^ link.end[1]) >> BLOCK_BITS != 0
    parallel_ranges(ws, rate_links, &job, wells.n_links, 2048)
    advance(ws, 0.5)
    parallel_ranges(ws, merge_block, &job, count, 1 << BLOCK_BITS)
    if count > 1 << BLOCK_BITS and not failed(ws):
        memset(job.waiting, False, count)
        merge_block(&job, 0, count, 0)
    release(ws, since)
    return merges

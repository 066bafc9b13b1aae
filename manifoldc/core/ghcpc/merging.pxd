# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC's merging: join the linked groups of least gamma until one is left.

It follows least links until two groups choose each other, which keeps the work in one place
and needs no heap. Ever larger blocks of nearby wells do, on all threads, what they can alone.
"""

from libc.math cimport INFINITY, asinh, log, sqrt
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.ghcpc.local_potential cimport inverse_dimension
from manifoldc.core.ghcpc.wells cimport Group, Link, Wells, fold_link
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_flags, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.progress cimport begin_step, task_interrupted
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    SMALLEST_BLOCK = 2048  # wells; in fewer, most groups wait for the rim
    PAGE_SIZE = 13


cdef struct Merge:  # of a lighter group into a heavier one
    int32_t into  # the heavier's well; -1 while the group lives
    bint counts  # both are at least min_cluster_size
    double height
    double mass  # of the lighter
    double valley  # the log of how many times denser the groups are than the link
    double inverse_dimension


cdef struct Page:  # of a group's links: a cache line, so that they can be fetched together
    int32_t sides[PAGE_SIZE]  # 2 x link + which end the group is
    int32_t count
    Page* next


cdef struct Merging:
    Workspace* ws
    Py_ssize_t n_wells
    Link* links
    Group* groups  # a group goes by the number of its heaviest part's well
    Merge* merges
    Page* pages  # each group's first, then the others
    int32_t* link_to  # for the group at hand; otherwise -1
    int32_t* chain
    int32_t* active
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
    cdef int32_t best = -1
    cdef double least = INFINITY
    page = &job.pages[group]
    while page != NULL:
        for at in range(page.count):
            side = page.sides[at]
            gamma = job.links[side >> 1].gamma
            if gamma == least:
                best = min(best, side)
            best += (gamma < least) * (side - best)  # no branch to mispredict
            least = min(least, gamma)
        page = page.next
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


cdef inline void join_pages(Merging* job, int32_t heavy, int32_t light) noexcept nogil:
    """List both groups' living links as the heavy one's, in place, and fold twins together."""
    cdef int32_t written = 0
    page = out = &job.pages[heavy]
    while page.next != NULL:
        page = page.next
    page.next, page = &job.pages[light], out
    while page != NULL:
        for at in range(page.count):
            side = page.sides[at]
            link = &job.links[side >> 1]
            if link.gamma == INFINITY:
                continue
            twin = &job.link_to[link.end[1 - (side & 1)]]
            if twin[0] >= 0:
                fold_link(&job.links[twin[0]], link)
                continue
            if written == PAGE_SIZE:
                out.count, out, written = PAGE_SIZE, out.next, 0
            twin[0], link.end[side & 1], out.sides[written] = side >> 1, heavy, side
            written += 1
        page = page.next
    out.count, out.next = written, NULL


cdef inline void merge(Merging* job, Link* joining) noexcept nogil:
    cdef int32_t heavy = joining.end[0], light = joining.end[1]
    groups = job.groups
    if groups[light].mass > groups[heavy].mass:
        heavy, light = light, heavy
    job.merges[light], joining.gamma = describe(job, joining, heavy, light), INFINITY
    a, b = &groups[heavy], &groups[light]
    a[0] = Group(a.mass + b.mass, a.pull + b.pull, a.pull_squared + b.pull_squared, a.fill + b.fill,
                 a.weight + b.weight, log((a.mass + b.mass) / (a.pull + b.pull)))

    join_pages(job, heavy, light)
    page = &job.pages[heavy]
    while page != NULL:
        for at in range(page.count):
            link = &job.links[page.sides[at] >> 1]
            rate(job, link)
            job.link_to[link.end[1 - (page.sides[at] & 1)]] = -1
        page = page.next


cdef inline void follow_chain(Merging* job, int32_t* chain, Py_ssize_t room) noexcept nogil:
    """Merge along least links from chain[0], until that group has merged or must wait."""
    cdef Py_ssize_t depth = 1
    cdef int32_t side = -1
    while depth > 0:
        if job.merges[chain[depth - 1]].into >= 0:  # after merges, a group can be on it twice
            depth -= 1
            continue
        if side < 0:
            side = least_link(job, chain[depth - 1])
        other = job.links[side >> 1].end[1 - (side & 1)] if side >= 0 else -1
        if other < 0 or job.waiting[other]:  # the last group waits for good
            for at in range(depth):
                job.waiting[chain[at]] = True
            return
        back = least_link(job, other)
        if back == side ^ 1:
            merge(job, &job.links[side >> 1])
            depth, side = depth - 1, -1
        else:
            depth = min(depth + 1, room)
            chain[depth - 1], side = other, back


cdef inline bint reaches_out(
    const Merging* job, Py_ssize_t group, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    cdef int outside = False
    page = &job.pages[group]
    while page != NULL:
        for at in range(page.count):
            link = &job.links[page.sides[at] >> 1]
            other = link.end[1 - (page.sides[at] & 1)]
            outside |= (link.gamma < INFINITY) & (<size_t>(other - first) >= <size_t>(stop - first))
        page = page.next
    return outside


cdef inline void merge_block(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Sweep the groups again and again, so that none outgrows its neighbours and has many links."""
    cdef Py_ssize_t count = 0, kept
    job = <Merging*>context
    active = job.active + first
    for well in range(first, stop):
        if job.merges[well].into < 0:
            job.waiting[well] = stop - first < job.n_wells and reaches_out(job, well, first, stop)
            active[count], count = <int32_t>well, count + 1
    while count > 0:
        kept = 0
        for at in range(count):
            if at % 4096 == 4095 and task_interrupted(job.ws, worker):
                return
            group = active[at]
            if job.merges[group].into < 0 and not job.waiting[group]:
                job.chain[first], active[kept], kept = group, group, kept + 1
                follow_chain(job, job.chain + first, stop - first)
        count = kept


cdef inline void list_links(Merging* job, const Wells* wells) noexcept nogil:
    spare = job.pages + wells.count
    for well in range(wells.count):
        job.groups[well] = wells.groups[well]
        job.merges[well].into = job.link_to[well] = -1
        job.pages[well].count, job.pages[well].next = 0, NULL
    for number in range(wells.n_links):
        link = &job.links[number]
        for end in range(2 if link.gamma < INFINITY else 0):
            page = &job.pages[link.end[end]]
            if page.count == PAGE_SIZE:
                spare[0] = page[0]
                page.count, page.next, spare = 0, spare, spare + 1
            page.sides[page.count] = <int32_t>(2 * number + end)
            page.count += 1


cdef inline Merge* merge_wells(Workspace* ws, const Wells* wells, double min_size) noexcept nogil:
    """Return what became of each well's group. The links must connect all the wells."""
    cdef Py_ssize_t count = wells.count, n_blocks = 1 + (count >= SMALLEST_BLOCK // 4)
    merges = <Merge*>alloc(ws, count, sizeof(Merge))
    since = mark_scratch(ws)
    cdef Merging job = Merging(
        ws=ws, n_wells=count, links=wells.links, merges=merges,
        groups=<Group*>alloc(ws, count, sizeof(Group)),
        pages=<Page*>alloc(ws, count + 2 * wells.n_links // PAGE_SIZE, sizeof(Page)),
        link_to=alloc_indices(ws, count), chain=alloc_indices(ws, count), active=alloc_indices(ws, count),
        waiting=alloc_flags(ws, count), least_flux=0.1 / wells.land.k, min_size=min_size,
    )
    if failed(ws):
        return NULL
    list_links(&job, wells)
    parallel_ranges(ws, rate_links, &job, wells.n_links, 2048)
    begin_step(ws, 0.5)
    while 4 * n_blocks * SMALLEST_BLOCK <= count:
        n_blocks *= 4
    size = ceil_div(count, n_blocks)
    while size < count:
        parallel_ranges(ws, merge_block, &job, count, size)
        size *= 4
    parallel_ranges(ws, merge_block, &job, count, count)
    release_scratch(ws, since)
    return merges

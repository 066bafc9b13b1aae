# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC's merging: join the linked groups of least gamma until one is left.

It is a nearest-neighbour chain. It follows least links until two groups choose each other, which
keeps the work in one place and needs no heap. Ever larger blocks of nearby wells do, on all
threads, what they can alone.

A *side* is a link as one of its groups sees it: twice the link's number, plus that group's end.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.ghcpc.gamma cimport Merge, describe_merge, gamma_squared
from manifoldc.core.ghcpc.links cimport ONE_WAY_FLUX, Link, Links, fold_link
from manifoldc.core.ghcpc.wells cimport Group, Wells, joined_groups
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_flags, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.progress cimport begin_step, task_interrupted
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # In a block of fewer wells than this, most groups would wait for those on its rim.
    SMALLEST_BLOCK = 2048
    # Each round of blocks is this many times as large as the last.
    BLOCK_GROWTH = 4
    # With this many sides a page fills one cache line.
    PAGE_SIZE = 13
    # These two make a few tens of microseconds of work.
    LINKS_PER_TASK = 2048
    GROUPS_PER_CANCEL_CHECK = 4096


cdef extern from *:
    """
    #define UNCOUNTED_DISCOUNT 1e-150
    """
    # This puts the merges of groups under min_cluster_size ahead of all others, in their order.
    const double UNCOUNTED_DISCOUNT


cdef struct Page:  # of a group's list of sides
    int32_t sides[PAGE_SIZE]
    int32_t count
    Page* next


cdef struct MergeJob:  # a group goes by the number of its heaviest part's well
    Workspace* ws
    Py_ssize_t n_wells
    Link* links
    Group* groups
    Merge* merges
    Page* pages  # each group's first, and then the others
    int32_t* link_to  # from the group that is being made to each other group; otherwise -1
    int32_t* chain
    int32_t* active
    uint8_t* waiting  # whether a group needs something outside its block
    double least_flux
    double min_size


cdef inline int32_t far_group(const MergeJob* job, int32_t side) noexcept nogil:
    return job.links[side >> 1].end[1 - (side & 1)]


cdef inline bint merge_counts(const MergeJob* job, const Link* link) noexcept nogil:
    return min(job.groups[link.end[0]].weight, job.groups[link.end[1]].weight) >= job.min_size


cdef inline void rate_link(const MergeJob* job, Link* link) noexcept nogil:
    link.gamma = gamma_squared(job.groups, link, job.least_flux)
    if job.min_size > 0 and not merge_counts(job, link):
        link.gamma *= UNCOUNTED_DISCOUNT


cdef inline void rate_links(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <MergeJob*>context
    cdef Py_ssize_t number
    for number in range(first, stop):
        if job.links[number].gamma < INFINITY:
            rate_link(job, &job.links[number])


cdef inline int32_t least_side(const MergeJob* job, int32_t group) noexcept nogil:
    """Return a group's side of its least link, or -1. Of equal links, the lowest wins."""
    cdef int32_t best = -1
    cdef int32_t at, side
    cdef double least = INFINITY
    cdef double gamma
    page = &job.pages[group]
    while page != NULL:
        for at in range(page.count):
            side = page.sides[at]
            gamma = job.links[side >> 1].gamma
            if gamma == least:
                best = min(best, side)
            best += (gamma < least) * (side - best)  # A branch here could not be predicted.
            least = min(least, gamma)
        page = page.next
    return best


cdef inline void join_pages(MergeJob* job, int32_t heavy, int32_t light) noexcept nogil:
    """List both groups' living links as the heavy one's, in place, and fold twins together."""
    cdef int32_t written = 0
    cdef int32_t at, side, other
    page = &job.pages[heavy]
    while page.next != NULL:
        page = page.next
    page.next = &job.pages[light]

    page = &job.pages[heavy]
    out = page
    while page != NULL:
        for at in range(page.count):
            side = page.sides[at]
            link = &job.links[side >> 1]
            if link.gamma == INFINITY:
                continue
            other = far_group(job, side)
            if job.link_to[other] >= 0:
                fold_link(&job.links[job.link_to[other]], link)
                continue
            if written == PAGE_SIZE:
                out.count = PAGE_SIZE
                out = out.next
                written = 0
            job.link_to[other] = side >> 1
            link.end[side & 1] = heavy
            out.sides[written] = side
            written += 1
        page = page.next
    out.count = written
    out.next = NULL


cdef inline void rate_links_anew(MergeJob* job, int32_t group) noexcept nogil:
    """Rate a new group's links, and clear what `join_pages` left in `link_to`."""
    cdef int32_t at
    page = &job.pages[group]
    while page != NULL:
        for at in range(page.count):
            rate_link(job, &job.links[page.sides[at] >> 1])
            job.link_to[far_group(job, page.sides[at])] = -1
        page = page.next


cdef inline void merge_along(MergeJob* job, Link* link) noexcept nogil:
    cdef int32_t heavy = link.end[0]
    cdef int32_t light = link.end[1]
    groups = job.groups
    if groups[light].mass > groups[heavy].mass:
        heavy, light = light, heavy
    cdef double squared_gamma = gamma_squared(groups, link, job.least_flux)
    job.merges[light] = describe_merge(&groups[heavy], &groups[light], link, squared_gamma)
    job.merges[light].into = heavy
    job.merges[light].counts = merge_counts(job, link)
    link.gamma = INFINITY
    groups[heavy] = joined_groups(&groups[heavy], &groups[light])
    join_pages(job, heavy, light)
    rate_links_anew(job, heavy)


cdef inline void follow_chain(MergeJob* job, int32_t* chain, Py_ssize_t room) noexcept nogil:
    """Merge along least links from chain[0], until that group has merged or must wait."""
    cdef Py_ssize_t depth = 1
    cdef Py_ssize_t at
    cdef int32_t side = -1  # of the last group on the chain, if it is known
    cdef int32_t other, side_back
    while depth > 0:
        if job.merges[chain[depth - 1]].into >= 0:  # After merges, a group can be on it twice.
            depth -= 1
            continue
        if side < 0:
            side = least_side(job, chain[depth - 1])
        if side < 0 or job.waiting[far_group(job, side)]:  # The very last group waits for good.
            for at in range(depth):
                job.waiting[chain[at]] = True
            return
        other = far_group(job, side)
        side_back = least_side(job, other)
        if side_back == side ^ 1:
            merge_along(job, &job.links[side >> 1])
            depth -= 1
            side = -1
        else:
            depth = min(depth + 1, room)
            chain[depth - 1] = other
            side = side_back


cdef inline bint leaves_block(
    const MergeJob* job, Py_ssize_t group, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    """Tell whether a group has a living link to one outside [first, stop)."""
    cdef int leaves = False
    cdef int32_t at, side
    cdef bint is_outside
    page = &job.pages[group]
    while page != NULL:
        for at in range(page.count):
            side = page.sides[at]
            is_outside = <size_t>(far_group(job, side) - first) >= <size_t>(stop - first)
            leaves |= (job.links[side >> 1].gamma < INFINITY) & is_outside
        page = page.next
    return leaves


cdef inline void merge_block(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Sweep the groups again and again, so that none outgrows its neighbours and has many links."""
    job = <MergeJob*>context
    cdef bint is_last_block = stop - first == job.n_wells
    cdef Py_ssize_t n_active = 0
    cdef Py_ssize_t well, at, kept
    cdef int32_t group
    active = job.active + first
    chain = job.chain + first
    for well in range(first, stop):
        if job.merges[well].into < 0:
            job.waiting[well] = not is_last_block and leaves_block(job, well, first, stop)
            active[n_active] = <int32_t>well
            n_active += 1
    while n_active > 0:
        kept = 0
        for at in range(n_active):
            if (at + 1) % GROUPS_PER_CANCEL_CHECK == 0 and task_interrupted(job.ws, worker):
                return
            group = active[at]
            if job.merges[group].into < 0 and not job.waiting[group]:
                active[kept] = group
                kept += 1
                chain[0] = group
                follow_chain(job, chain, stop - first)
        n_active = kept


cdef inline void start_groups(MergeJob* job, const Wells* wells, Py_ssize_t n_links) noexcept nogil:
    """Make a group of each well, and list its sides."""
    cdef Py_ssize_t well, number, end
    for well in range(wells.count):
        job.groups[well] = wells.groups[well]
        job.merges[well].into = -1
        job.link_to[well] = -1
        job.pages[well].count = 0
        job.pages[well].next = NULL
    spare = job.pages + wells.count
    for number in range(n_links):
        if job.links[number].gamma == INFINITY:
            continue
        for end in range(2):
            page = &job.pages[job.links[number].end[end]]
            if page.count == PAGE_SIZE:
                spare[0] = page[0]
                page.count = 0
                page.next = spare
                spare += 1
            page.sides[page.count] = <int32_t>(2 * number + end)
            page.count += 1


cdef inline Py_ssize_t first_block_size(Py_ssize_t n_wells) noexcept nogil:
    """Even a few hundred wells repay being halved, for two threads."""
    cdef Py_ssize_t n_blocks = 2 if n_wells >= SMALLEST_BLOCK // BLOCK_GROWTH else 1
    while BLOCK_GROWTH * n_blocks * SMALLEST_BLOCK <= n_wells:
        n_blocks *= BLOCK_GROWTH
    return ceil_div(n_wells, n_blocks)


cdef inline Merge* merge_wells(
    Workspace* ws, const Wells* wells, const Links* links, double min_size
) noexcept nogil:
    """Return what became of each well's group. The links must connect all the wells."""
    cdef Py_ssize_t count = wells.count
    cdef MergeJob job
    job.ws = ws
    job.n_wells = count
    job.links = links.items
    job.least_flux = ONE_WAY_FLUX / wells.land.k
    job.min_size = min_size
    job.merges = <Merge*>alloc(ws, count, sizeof(Merge))
    since = mark_scratch(ws)
    job.groups = <Group*>alloc(ws, count, sizeof(Group))
    job.pages = <Page*>alloc(ws, count + 2 * links.count // PAGE_SIZE, sizeof(Page))
    job.link_to = alloc_indices(ws, count)
    job.chain = alloc_indices(ws, count)
    job.active = alloc_indices(ws, count)
    job.waiting = alloc_flags(ws, count)
    if failed(ws):
        return NULL

    start_groups(&job, wells, links.count)
    parallel_ranges(ws, rate_links, &job, links.count, LINKS_PER_TASK)
    begin_step(ws, 0.5)
    cdef Py_ssize_t size = first_block_size(count)
    while size < count:
        parallel_ranges(ws, merge_block, &job, count, size)
        size *= BLOCK_GROWTH
    parallel_ranges(ws, merge_block, &job, count, count)
    release_scratch(ws, since)
    return job.merges

# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC's merging: join the linked groups of least gamma until one is left.

It is a nearest-neighbour chain. It follows least links until two groups choose each other, which
keeps the work in one place and needs no heap. Ever larger blocks of nearby wells do, on all
threads, what they can alone. Islands take no part in this, and are joined last.

A *side* is a link as one of its groups sees it: twice the link's number, plus that group's end.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from manifoldc.core.ghcpc.branches cimport (
    Branch, BranchTree, branch_count, describe_merge, describe_seam, describe_well,
    find_outer_seams, gamma_squared, nth_branch,
)
from manifoldc.core.ghcpc.islands cimport Islands
from manifoldc.core.ghcpc.landscape cimport POINTS_PER_TASK
from manifoldc.core.ghcpc.links cimport ONE_WAY_FLUX, Link, Links, add_to_rim, fold_link
from manifoldc.core.ghcpc.wells cimport Group, Wells, absorb_group
from manifoldc.core.runtime.elementary cimport log_of
from manifoldc.core.runtime.memory cimport (
    alloc, alloc_doubles, alloc_flags, alloc_indices, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges
from manifoldc.core.runtime.progress cimport begin_step, task_interrupted
from manifoldc.core.runtime.sets cimport find_set
from manifoldc.core.runtime.sort cimport sort_by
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


cdef struct Page:  # of a group's list of sides
    int32_t sides[PAGE_SIZE]
    int32_t count
    Page* next


cdef struct MergeJob:  # a group goes by the number of its heaviest part's well
    Workspace* ws
    Py_ssize_t n_wells
    Link* links
    Group* groups
    BranchTree tree
    int32_t* branch_of  # each living group
    Page* pages  # each group's first, and then the others
    int32_t* link_to  # from the group that is being made to each other group; otherwise -1
    int32_t* chain
    int32_t* active
    uint8_t* waiting  # whether a group needs something outside its block
    int32_t* made  # the branches that a block has made, in order, from the block's first well on
    int32_t* n_made  # by each block, under its first well
    Py_ssize_t k
    double least_flux


cdef inline int32_t far_group(const MergeJob* job, int32_t side) noexcept nogil:
    return job.links[side >> 1].end[1 - (side & 1)]


cdef inline bint is_alive(const MergeJob* job, Py_ssize_t group) noexcept nogil:
    return job.tree.into[group] < 0


cdef inline void rate_link(const MergeJob* job, Link* link) noexcept nogil:
    link.gamma = gamma_squared(job.groups, link, job.least_flux)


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


cdef inline int32_t make_branch(MergeJob* job, Link* link) noexcept nogil:
    """Merge the groups at the ends of a link, and return the well of the lighter."""
    cdef int32_t heavy = link.end[0]
    cdef int32_t light = link.end[1]
    groups = job.groups
    if groups[light].mass > groups[heavy].mass:
        heavy, light = light, heavy
    cdef int32_t number = <int32_t>job.n_wells + light
    branches = job.tree.branches
    cdef float core = max(branches[job.branch_of[light]].core, branches[job.branch_of[heavy]].core)
    seam = describe_seam(&groups[heavy], &groups[light], link, core, job.k)
    absorb_group(&groups[heavy], &groups[light])
    add_to_rim(&groups[heavy], link, -2)
    describe_merge(
        branches, number, job.branch_of[light], job.branch_of[heavy], &groups[heavy], seam
    )
    job.branch_of[heavy] = number
    job.tree.into[light] = heavy
    link.gamma = INFINITY
    return light


cdef inline void merge_along(MergeJob* job, Link* link, Py_ssize_t block) noexcept nogil:
    cdef int32_t light = make_branch(job, link)
    job.made[block + job.n_made[block]] = <int32_t>job.n_wells + light
    job.n_made[block] += 1
    join_pages(job, job.tree.into[light], light)
    rate_links_anew(job, job.tree.into[light])


cdef inline void follow_chain(MergeJob* job, Py_ssize_t block, Py_ssize_t room) noexcept nogil:
    """Merge along least links from the start of a block's chain, until it has merged or waits."""
    chain = job.chain + block
    cdef Py_ssize_t depth = 1
    cdef Py_ssize_t at
    cdef int32_t side = -1  # of the last group on the chain, if it is known
    cdef int32_t other, side_back
    while depth > 0:
        if not is_alive(job, chain[depth - 1]):  # After merges, a group can be on it twice.
            depth -= 1
            continue
        if side < 0:
            side = least_side(job, chain[depth - 1])
        if side < 0 or job.waiting[far_group(job, side)]:  # A whole island waits for good.
            for at in range(depth):
                job.waiting[chain[at]] = True
            return
        other = far_group(job, side)
        side_back = least_side(job, other)
        if side_back == side ^ 1:
            merge_along(job, &job.links[side >> 1], block)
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
    job.n_made[first] = 0
    for well in range(first, stop):
        if is_alive(job, well):
            job.waiting[well] = not is_last_block and leaves_block(job, well, first, stop)
            active[n_active] = <int32_t>well
            n_active += 1
    while n_active > 0:
        kept = 0
        for at in range(n_active):
            if (at + 1) % GROUPS_PER_CANCEL_CHECK == 0 and task_interrupted(job.ws, worker):
                return
            group = active[at]
            if is_alive(job, group) and not job.waiting[group]:
                active[kept] = group
                kept += 1
                job.chain[first] = group
                follow_chain(job, first, stop - first)
        n_active = kept


cdef inline void start_groups(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Make each well a group and a branch."""
    job = <MergeJob*>context
    cdef Py_ssize_t well
    for well in range(first, stop):
        describe_well(&job.groups[well], &job.tree.branches[well])
        job.branch_of[well] = <int32_t>well
        job.tree.into[well] = -1
        job.link_to[well] = -1
        job.pages[well].count = 0
        job.pages[well].next = NULL


cdef inline void list_sides(
    MergeJob* job, Py_ssize_t n_links, const int32_t* island
) noexcept nogil:
    """List each group's sides of the links within its island."""
    cdef Py_ssize_t number, end
    spare = job.pages + job.n_wells
    for number in range(n_links):
        link = &job.links[number]
        if link.gamma == INFINITY or island[link.end[0]] != island[link.end[1]]:
            continue
        for end in range(2):
            page = &job.pages[link.end[end]]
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


cdef inline Py_ssize_t merge_within_islands(Workspace* ws, MergeJob* job) noexcept nogil:
    """Run the rounds of blocks, list the branches that they make, and return how many."""
    cdef Py_ssize_t size = first_block_size(job.n_wells)
    cdef Py_ssize_t n_listed = 0
    cdef Py_ssize_t block, first
    while True:
        parallel_ranges(ws, merge_block, job, job.n_wells, size)
        if failed(ws):
            return 0
        for block in range(ceil_div(job.n_wells, size)):
            first = block * size
            memcpy(job.tree.order + n_listed, job.made + first, job.n_made[first] * sizeof(int32_t))
            n_listed += job.n_made[first]
        if size >= job.n_wells:
            return n_listed
        size = min(size * BLOCK_GROWTH, job.n_wells)


cdef inline void join_islands(
    Workspace* ws, MergeJob* job, Py_ssize_t n_links, Py_ssize_t n_listed
) noexcept nogil:
    """Merge along the links that are left, lowest saddle first."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i, well
    cdef int32_t light
    order = alloc_indices(ws, n_links)
    saddle = alloc_doubles(ws, n_links)
    group_of = alloc_indices(ws, job.n_wells)
    if failed(ws):
        return
    for well in range(job.n_wells):
        group_of[well] = <int32_t>well if is_alive(job, well) else job.tree.into[well]
    for i in range(n_links):
        if job.links[i].gamma < INFINITY:
            saddle[i] = job.links[i].saddle
            order[count] = <int32_t>i
            count += 1
    sort_by(ws, order, count, saddle)
    for i in range(count):
        link = &job.links[order[i]]
        link.end[0] = find_set(group_of, link.end[0])
        link.end[1] = find_set(group_of, link.end[1])
        if link.end[0] != link.end[1]:
            rate_link(job, link)
            light = make_branch(job, link)
            group_of[light] = job.tree.into[light]
            job.tree.branches[job.n_wells + light].seam.spans_islands = True
            job.tree.order[n_listed] = <int32_t>job.n_wells + light
            n_listed += 1


cdef inline BranchTree merge_wells(
    Workspace* ws, const Wells* wells, const Links* links, const Islands* islands
) noexcept nogil:
    """Grow the tree. The links must connect all the wells. They and the groups are used up."""
    cdef Py_ssize_t count = wells.count
    cdef MergeJob job
    job.ws = ws
    job.n_wells = count
    job.links = links.items
    job.groups = wells.groups
    job.k = wells.land.k
    job.least_flux = ONE_WAY_FLUX / job.k
    job.tree.n_wells = count
    job.tree.root = 0
    job.tree.log_k = <float>log_of(job.k)
    job.tree.mass_spread = <float>wells.land.mass_spread
    job.tree.branches = <Branch*>alloc(ws, 2 * count, sizeof(Branch))
    job.tree.order = alloc_indices(ws, count)
    job.tree.into = alloc_indices(ws, count)
    since = mark_scratch(ws)
    job.pages = <Page*>alloc(ws, count + 2 * links.count // PAGE_SIZE, sizeof(Page))
    job.branch_of = alloc_indices(ws, count)
    job.link_to = alloc_indices(ws, count)
    job.chain = alloc_indices(ws, count)
    job.active = alloc_indices(ws, count)
    job.made = alloc_indices(ws, count)
    job.n_made = alloc_indices(ws, count)
    job.waiting = alloc_flags(ws, count)
    parallel_ranges(ws, start_groups, &job, count, POINTS_PER_TASK)
    if failed(ws):
        return job.tree

    list_sides(&job, links.count, islands.of_well)
    parallel_ranges(ws, rate_links, &job, links.count, LINKS_PER_TASK)
    begin_step(ws, 0.5)
    cdef Py_ssize_t n_listed = merge_within_islands(ws, &job)
    if n_listed < count - 1:
        join_islands(ws, &job, links.count, n_listed)
    if failed(ws):
        return job.tree
    job.tree.root = nth_branch(&job.tree, branch_count(&job.tree) - 1)
    find_outer_seams(&job.tree)
    release_scratch(ws, since)
    return job.tree

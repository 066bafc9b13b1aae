# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC's merging: join the linked groups of least gamma until one is left.

It is a nearest-neighbour chain. It follows least links until two groups choose each other, which
keeps the work in one place and needs no heap. Ever larger blocks of nearby wells do, on all
threads, what they can alone. Islands take no part in this, and are joined last.
"""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from manifoldc.core.ghcpc.branches cimport (
    Branch, BranchTree, branch_count, describe_merge, describe_seam, describe_well,
    find_outer_seams, nth_branch, prefetch_branch,
)
from manifoldc.core.ghcpc.group_graph cimport (
    GroupGraph, contract_link, far_group, gamma_squared, graph_of_wells, is_hub_beside, least_link,
    prefetch_group_links, rate_links, start_group, tidy_links,
)
from manifoldc.core.ghcpc.islands cimport Islands
from manifoldc.core.ghcpc.links cimport Links
from manifoldc.core.ghcpc.wells cimport Wells, absorb_group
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
    # In a block of fewer wells than this, most groups would wait for those on its rim. One of
    # many more would not stay in the cache.
    SMALLEST_BLOCK = 2048
    # This many wells still repay being halved, for two threads.
    LEAST_HALVED_WELLS = 128
    # Each round of blocks is this many times as large as the last.
    BLOCK_GROWTH = 4
    # This is some tens of microseconds of work.
    MERGES_PER_CANCEL_CHECK = 256


cdef struct MergeJob:
    Workspace* ws
    GroupGraph graph
    BranchTree tree
    int32_t* branch_of  # each living group
    uint8_t* waiting  # whether a group needs something outside its block
    # A block has the stretch of these three that its wells have.
    int32_t* chains
    int32_t* active
    int32_t* made  # the branches that it has made, in order
    int32_t* n_made  # by each block, under its first well
    Py_ssize_t k
    bint is_first_round


cdef struct Block:  # of wells, whose groups one task merges
    Py_ssize_t first
    Py_ssize_t size
    Py_ssize_t n_made
    int worker
    bint is_cancelled


cdef inline bint is_alive(const MergeJob* job, Py_ssize_t group) noexcept nogil:
    return job.tree.into[group] < 0


cdef inline int32_t make_branch(MergeJob* job, int32_t link_number, int32_t group) noexcept nogil:
    """Merge the groups at the ends of a link, given one, and return the well of the lighter."""
    link = &job.graph.links[link_number]
    cdef int32_t other = far_group(&job.graph, link_number, group)
    cdef int32_t heavy = min(group, other)
    cdef int32_t light = max(group, other)
    groups = job.graph.groups
    if groups[light].mass > groups[heavy].mass:
        heavy, light = light, heavy
    cdef int32_t number = <int32_t>job.tree.n_wells + light
    branches = job.tree.branches
    cdef float core = max(branches[job.branch_of[light]].core, branches[job.branch_of[heavy]].core)
    cdef double cost = gamma_squared(&job.graph, link_number)
    seam = describe_seam(&groups[heavy], &groups[light], link, cost, core, job.k)
    absorb_group(&groups[heavy], &groups[light])
    groups[heavy].rim_flux -= 2.0 * link.flux
    groups[heavy].rim_level_sum -= 2.0 * link.level_sum
    describe_merge(
        branches, number, job.branch_of[light], job.branch_of[heavy], &groups[heavy], seam
    )
    job.branch_of[heavy] = number
    job.tree.into[light] = heavy
    return light


cdef inline void merge_along(
    MergeJob* job, int32_t link, int32_t group, Block* block
) noexcept nogil:
    # The two groups' links come from memory while their branch is described.
    prefetch_group_links(&job.graph, group)
    prefetch_group_links(&job.graph, far_group(&job.graph, link, group))
    cdef int32_t light = make_branch(job, link, group)
    job.made[block.first + block.n_made] = <int32_t>job.tree.n_wells + light
    block.n_made += 1
    contract_link(&job.graph, link, job.tree.into[light], light, block.worker)
    if block.n_made % MERGES_PER_CANCEL_CHECK == 0:
        block.is_cancelled = task_interrupted(job.ws, block.worker)


cdef inline bint joins_hub(
    MergeJob* job, int32_t group, int32_t hub, Block* block
) noexcept nogil:
    """Merge a group into a hub, if that is still its choice. The hub's own would take too long."""
    graph = &job.graph
    tidy_links(graph, group, block.worker)  # The hub's backlog may have left it twins.
    cdef int32_t link = least_link(graph, group, block.worker)
    if far_group(graph, link, group) != hub:
        return False
    merge_along(job, link, group, block)
    return True


cdef inline void follow_chain(MergeJob* job, int32_t group, Block* block) noexcept nogil:
    """Merge along least links from a group, until it has merged, waits, or meets a hub."""
    graph = &job.graph
    chain = job.chains + block.first
    cdef Py_ssize_t depth = 1
    cdef Py_ssize_t at
    cdef int32_t link = -1  # the least of the last group on the chain, if it is known
    cdef int32_t other, link_on
    chain[0] = group
    while depth > 0 and not block.is_cancelled:
        group = chain[depth - 1]
        if not is_alive(job, group):  # After merges, a group can be on the chain twice.
            depth -= 1
            continue
        if link < 0:
            link = least_link(graph, group, block.worker)
        if link < 0 or job.waiting[far_group(graph, link, group)]:  # A whole island waits for good.
            for at in range(depth):
                job.waiting[chain[at]] = True
            return
        other = far_group(graph, link, group)
        if is_hub_beside(graph, other, group):
            if joins_hub(job, group, other, block):
                return
            link = -1
            continue
        link_on = least_link(graph, other, block.worker)
        if link_on == link:
            merge_along(job, link, group, block)
            depth -= 1
            link = -1
            if depth > 0 and is_hub_beside(graph, chain[depth - 1], group):
                return  # Going on from a hub would scan its links after each merge.
        else:
            depth = min(depth + 1, block.size)
            chain[depth - 1] = other
            link = link_on


cdef inline Py_ssize_t sweep_groups(MergeJob* job, Py_ssize_t count, Block* block) noexcept nogil:
    """Follow a chain from each active group that can still merge. Keep those, and count them."""
    cdef Py_ssize_t kept = 0
    cdef Py_ssize_t at
    cdef int32_t group
    active = job.active + block.first
    for at in range(count):
        group = active[at]
        if is_alive(job, group) and not job.waiting[group]:
            active[kept] = group
            kept += 1
            follow_chain(job, group, block)
    return kept


cdef inline void start_block(MergeJob* job, const Block* block) noexcept nogil:
    """Make each of a block's wells a group and a branch, which also brings it into the cache."""
    cdef int32_t well
    for well in range(block.first, block.first + block.size):
        start_group(&job.graph, well, block.worker)
        describe_well(&job.graph.groups[well], &job.tree.branches[well])
        prefetch_branch(&job.tree, job.tree.n_wells + well)
        job.branch_of[well] = well
        job.tree.into[well] = -1


cdef inline Py_ssize_t list_active_groups(MergeJob* job, const Block* block) noexcept nogil:
    """List and count a block's groups. Those with links that leave it must wait."""
    cdef Py_ssize_t stop = block.first + block.size
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t well
    for well in range(block.first, stop):
        around = job.graph.surroundings[well]
        job.waiting[well] = (around.lowest < block.first) | (around.highest >= stop)
        job.active[block.first + count] = <int32_t>well
        count += is_alive(job, well) & (not job.waiting[well])
    return count


cdef inline void merge_block(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    """Sweep the groups again and again, so that none outgrows its neighbours and has many links."""
    job = <MergeJob*>context
    cdef Block block = Block(
        first=first, size=stop - first, n_made=0, worker=worker, is_cancelled=False
    )
    if job.is_first_round:
        start_block(job, &block)
    cdef Py_ssize_t n_active = list_active_groups(job, &block)
    while n_active > 0 and not block.is_cancelled:
        n_active = sweep_groups(job, n_active, &block)
    job.n_made[first] = <int32_t>block.n_made


cdef inline Py_ssize_t first_block_size(Py_ssize_t n_wells) noexcept nogil:
    cdef Py_ssize_t n_blocks = 2 if n_wells >= LEAST_HALVED_WELLS else 1
    while 2 * n_blocks * SMALLEST_BLOCK <= n_wells:
        n_blocks *= 2
    return ceil_div(n_wells, n_blocks)


cdef inline Py_ssize_t merge_within_islands(Workspace* ws, MergeJob* job) noexcept nogil:
    """Run the rounds of blocks, list the branches that they make, and return how many."""
    cdef Py_ssize_t n_wells = job.tree.n_wells
    cdef Py_ssize_t size = first_block_size(n_wells)
    cdef Py_ssize_t n_listed = 0
    cdef Py_ssize_t block, first
    job.is_first_round = True
    while True:
        parallel_ranges(ws, merge_block, job, n_wells, size)
        if failed(ws):
            return 0
        for block in range(ceil_div(n_wells, size)):
            first = block * size
            memcpy(job.tree.order + n_listed, job.made + first, job.n_made[first] * sizeof(int32_t))
            n_listed += job.n_made[first]
        if size >= n_wells:
            return n_listed
        job.is_first_round = False
        size = min(size * BLOCK_GROWTH, n_wells)


cdef inline void join_islands(Workspace* ws, MergeJob* job, Py_ssize_t n_listed) noexcept nogil:
    """Merge along the links between islands, lowest saddle first."""
    graph = &job.graph
    cdef Py_ssize_t n_wells = job.tree.n_wells
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i, well
    cdef int32_t a, b, light
    order = alloc_indices(ws, graph.contacts.count)
    saddle = alloc_doubles(ws, graph.contacts.count)
    group_of = alloc_indices(ws, n_wells)
    if failed(ws):
        return
    for well in range(n_wells):
        group_of[well] = <int32_t>well if is_alive(job, well) else job.tree.into[well]
    for i in range(graph.contacts.count):
        contact = &graph.contacts.items[i]
        if graph.island[contact.a] != graph.island[contact.b]:
            saddle[i] = contact.saddle
            order[count] = <int32_t>i
            count += 1
    sort_by(ws, order, count, saddle)
    for i in range(count):
        a = find_set(group_of, graph.contacts.items[order[i]].a)
        b = find_set(group_of, graph.contacts.items[order[i]].b)
        if a != b:
            graph.links[order[i]].ends = a ^ b
            rate_links(graph, a, &order[i], 1)
            light = make_branch(job, order[i], a)
            group_of[light] = job.tree.into[light]
            job.tree.branches[n_wells + light].seam.spans_islands = True
            job.tree.order[n_listed] = <int32_t>n_wells + light
            n_listed += 1


cdef inline BranchTree merge_wells(
    Workspace* ws, const Wells* wells, const Links* links, const Islands* islands
) noexcept nogil:
    """Grow the tree. The links must connect all the wells. They and the groups are used up."""
    cdef Py_ssize_t count = wells.count
    cdef MergeJob job
    job.ws = ws
    job.k = wells.land.k
    job.tree.n_wells = count
    job.tree.root = 0
    job.tree.log_k = <float>log_of(job.k)
    job.tree.mass_spread = <float>wells.land.mass_spread
    job.tree.branches = <Branch*>alloc(ws, 2 * count, sizeof(Branch))
    job.tree.order = alloc_indices(ws, count)
    job.tree.into = alloc_indices(ws, count)
    since = mark_scratch(ws)
    job.graph = graph_of_wells(ws, wells, links, islands)
    job.branch_of = alloc_indices(ws, count)
    job.chains = alloc_indices(ws, count)
    job.active = alloc_indices(ws, count)
    job.made = alloc_indices(ws, count)
    job.n_made = alloc_indices(ws, count)
    job.waiting = alloc_flags(ws, count)
    if failed(ws):
        return job.tree

    begin_step(ws, 0.5)
    cdef Py_ssize_t n_listed = merge_within_islands(ws, &job)
    if n_listed < count - 1:
        join_islands(ws, &job, n_listed)
    if failed(ws):
        return job.tree
    job.tree.root = nth_branch(&job.tree, branch_count(&job.tree) - 1)
    find_outer_seams(&job.tree)
    release_scratch(ws, since)
    return job.tree

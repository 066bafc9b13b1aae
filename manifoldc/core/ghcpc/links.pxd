# cython: cdivision=True, cpow=True, infer_types=True
"""Links: the crossings between two wells, summed.

A task makes the links of a stretch of points, so two wells that lie on the border of one may get
several. Merging folds such *twins* together.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from manifoldc.core.ghcpc.contacts cimport Contact, Contacts
from manifoldc.core.ghcpc.crossings cimport (
    MOST_PAIR_SLOTS, RADIUS_PER_NEAREST, Crossings, WellPairs, before_leaf, is_new_pair,
    mark_crossings, nearness_of, next_edges, pair_of, read_crossings, start_pairs, weigh_crossings,
)
from manifoldc.core.ghcpc.landscape cimport (
    LEAST_SPAN, Landscape, ShortSpan, level_of, recycle_lists, shortened, widened,
)
from manifoldc.core.ghcpc.small_groups cimport JUMP_SURPRISE, LEAST_JUMP
from manifoldc.core.ghcpc.wells cimport Wells
from manifoldc.core.header cimport MC_MAX_ROWS, MC_TOO_LARGE
from manifoldc.core.runtime.elementary cimport exp_of, log_of
from manifoldc.core.runtime.memory cimport alloc, alloc_zeros
from manifoldc.core.runtime.parallel cimport ceil_div, parallel_ranges, worker_count
from manifoldc.core.runtime.workspace cimport Workspace, fail, failed
from manifoldc.core.space.points cimport padded_count

cdef enum:
    # A task takes at least this many points, and more, up to a limit, if there are then still this
    # many tasks. Larger tasks make fewer twins.
    LEAST_LINK_TASK = 128
    LARGEST_LINK_TASK = 2048
    ENOUGH_LINK_TASKS = 4
    # The logs of this many links are taken together.
    LINKS_PER_BATCH = 64


cdef extern from *:
    """
    #define BRIDGE_FLUX 1e-9
    #define VOID_VOLUME 9.0
    """
    # A bridge is no neighbour edge, but the means over its link need something to divide by.
    const double BRIDGE_FLUX
    # A gap is a void if it has room for this many whole neighbourhoods.
    const double VOID_VOLUME


cdef struct Tally:  # of the crossings between two wells. It becomes a link and a contact.
    uint64_t pair  # as in `WellPairs`
    double flux
    double pull
    double pull_squared
    double saddle  # as a span
    float edges
    float stretch
    int32_t nearness


cdef struct Link:  # between two groups; just half a cache line, as merging waits for these
    int32_t ends  # the exclusive or of the two, so that either gives the other
    float saddle  # the lowest level at which the groups touch
    float flux  # the number of edges, over k, with one-way edges discounted
    # These three are of the edges' ends, summed by flux.
    ShortSpan pull
    ShortSpan pull_squared
    float level_sum
    float edges  # their number, with none discounted
    float stretch  # the sum of their spans, in radii


cdef struct Links:  # with room for a bridge from every well
    Link* items
    Contacts contacts  # one for each link
    double void_ratio  # of the narrowest void to the span of a point's last neighbour


cdef struct LinkJob:
    const Landscape* land
    Py_ssize_t task_size
    int64_t* first_link  # of each task, and then the number of links
    Tally* tallies  # for each worker, room for the most links that any task makes
    Py_ssize_t most_links
    Links links


cdef inline void fold_link(Link* link, const Link* twin) noexcept nogil:
    """Add the edges of another link between the same groups."""
    link.saddle = min(link.saddle, twin.saddle)
    link.flux += twin.flux
    link.pull = shortened(widened(link.pull) + widened(twin.pull))
    link.pull_squared = shortened(widened(link.pull_squared) + widened(twin.pull_squared))
    link.level_sum += twin.level_sum
    link.edges += twin.edges
    link.stretch += twin.stretch


cdef inline void count_links(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <LinkJob*>context
    cdef WellPairs pairs
    cdef int64_t count = 0
    start_pairs(&pairs, stop - first)
    batch = before_leaf(job.land, first)
    while next_edges(job.land, &batch, stop):
        count += mark_crossings(job.land, &batch, &pairs)
    job.first_link[first // job.task_size + 1] = count


cdef inline void add_crossing(
    Tally* tally, const Crossings* crossings, Py_ssize_t i
) noexcept nogil:
    tally.flux += crossings.flux[i]
    tally.pull += crossings.pull[i]
    tally.pull_squared += crossings.pull_squared[i]
    tally.saddle = min(tally.saddle, crossings.saddle[i])
    tally.edges += crossings.edges[i]
    tally.stretch += crossings.stretch[i]
    tally.nearness |= crossings.nearness[i]


cdef inline void tally_crossings(
    const LinkJob* job, Py_ssize_t first, Py_ssize_t stop, Tally* tallies
) noexcept nogil:
    """Meet the pairs of wells just as `count_links` did, and give each new one the next tally."""
    cdef Crossings crossings
    cdef WellPairs pairs
    cdef int32_t tally_in[MOST_PAIR_SLOTS]  # of the pair in each slot
    cdef int32_t n_made = 0
    cdef int32_t is_new, number
    cdef Py_ssize_t i
    start_pairs(&pairs, stop - first)
    memset(tally_in, 0, pairs.n_slots * sizeof(int32_t))
    batch = before_leaf(job.land, first)
    while next_edges(job.land, &batch, stop):
        read_crossings(job.land, &batch, &crossings)
        weigh_crossings(&crossings, &pairs, job.land.k, job.links.void_ratio)
        for i in range(crossings.count):
            # Whether a pair is new cannot be predicted, so its tally is picked by arithmetic.
            is_new = is_new_pair(&pairs, i)
            number = max(tally_in[pairs.slot[i]], n_made & -is_new)
            tally_in[pairs.slot[i]] = number
            n_made += is_new
            tallies[number].pair = pairs.pair[i]
            add_crossing(&tallies[number], &crossings, i)


cdef inline void write_links(
    const Links* links, Py_ssize_t first, const Tally* tallies, Py_ssize_t count
) noexcept nogil:
    """Turn up to a batch of tallies into the links and contacts from `first` on."""
    cdef double saddle[LINKS_PER_BATCH]
    cdef double level[LINKS_PER_BATCH]
    cdef Py_ssize_t i
    cdef Contact contact
    for i in range(count):
        saddle[i] = tallies[i].saddle
        level[i] = tallies[i].flux / tallies[i].pull
    for i in range(count):
        saddle[i] = level_of(saddle[i])
        level[i] = level_of(level[i])
    for i in range(count):
        tally = &tallies[i]
        contact = Contact(
            a=<int32_t>tally.pair,
            b=<int32_t>(tally.pair >> 32),
            saddle=<float>saddle[i],
            flux=<float>tally.flux,
            level_sum=<float>(tally.flux * level[i]),
            nearness=tally.nearness,
        )
        links.contacts.items[first + i] = contact
        links.items[first + i] = Link(
            ends=contact.a ^ contact.b,
            saddle=contact.saddle,
            flux=contact.flux,
            pull=shortened(tally.pull),
            pull_squared=shortened(tally.pull_squared),
            level_sum=contact.level_sum,
            edges=tally.edges,
            stretch=tally.stretch,
        )


cdef inline void fill_links(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <LinkJob*>context
    cdef Py_ssize_t first_link = job.first_link[first // job.task_size]
    cdef Py_ssize_t count = job.first_link[first // job.task_size + 1] - first_link
    cdef Py_ssize_t i, batch, start
    tallies = job.tallies + worker * job.most_links
    memset(tallies, 0, count * sizeof(Tally))
    for i in range(count):
        tallies[i].saddle = INFINITY
    tally_crossings(job, first, stop, tallies)
    for batch in range(ceil_div(count, LINKS_PER_BATCH)):
        start = batch * LINKS_PER_BATCH
        write_links(
            &job.links, first_link + start, tallies + start,
            min(count - start, <Py_ssize_t>LINKS_PER_BATCH),
        )


cdef inline double void_ratio(const Landscape* land) noexcept nogil:
    """Chance leaves a gap of v neighbourhoods beside about one point in v to the power k."""
    cdef double by_chance = (log_of(land.points.count) + JUMP_SURPRISE) / land.k
    cdef double log_volume = max(log_of(VOID_VOLUME), by_chance)
    return max(exp_of(log_volume * land.inverse_dimension), LEAST_JUMP)


cdef inline Links link_wells(Workspace* ws, const Wells* wells) noexcept nogil:
    """Make the links. This uses up the lists of neighbours."""
    land = wells.land
    cdef Py_ssize_t n_points = land.points.count
    cdef Py_ssize_t size = padded_count(ceil_div(n_points, ENOUGH_LINK_TASKS))
    cdef Py_ssize_t task
    cdef LinkJob job
    memset(&job, 0, sizeof(LinkJob))
    job.land = land
    job.task_size = min(max(size, <Py_ssize_t>LEAST_LINK_TASK), <Py_ssize_t>LARGEST_LINK_TASK)
    cdef Py_ssize_t n_tasks = ceil_div(n_points, job.task_size)
    job.first_link = <int64_t*>alloc_zeros(ws, n_tasks + 1, sizeof(int64_t))
    parallel_ranges(ws, count_links, &job, n_points, job.task_size)
    if failed(ws):
        return job.links

    for task in range(n_tasks):
        job.most_links = max(job.most_links, <Py_ssize_t>job.first_link[task + 1])
        job.first_link[task + 1] += job.first_link[task]
    cdef int64_t count = job.first_link[n_tasks]
    if count + wells.count > MC_MAX_ROWS:
        fail(ws, MC_TOO_LARGE, "the wells have %.0f links; the limit is 1e9", count, 0)
    job.links.items = <Link*>alloc(ws, count + wells.count, sizeof(Link))
    job.links.contacts.items = <Contact*>alloc(ws, count + wells.count, sizeof(Contact))
    job.tallies = <Tally*>alloc(ws, worker_count(ws) * job.most_links, sizeof(Tally))
    job.links.void_ratio = void_ratio(land)
    parallel_ranges(ws, fill_links, &job, n_points, job.task_size)
    if not failed(ws):
        job.links.contacts.count = count
        recycle_lists(ws, land)
    return job.links


cdef inline void add_bridge(
    Links* links, const Landscape* land, Py_ssize_t a, Py_ssize_t b, double span
) noexcept nogil:
    """Link the wells of two points that no chain of neighbours joins."""
    sites = land.sites
    span = max(span, LEAST_SPAN)
    cdef double radius = max((widened(sites[a].radius) + widened(sites[b].radius)) / 2, span)
    cdef Tally tally = Tally(
        pair=pair_of(sites[a].well, sites[b].well),
        flux=BRIDGE_FLUX,
        pull=BRIDGE_FLUX / radius,
        pull_squared=BRIDGE_FLUX / radius / radius,
        saddle=max(radius, RADIUS_PER_NEAREST * span),
        edges=1,
        stretch=<float>(span / radius),
        nearness=nearness_of(sites[a], sites[b], shortened(span), links.void_ratio),
    )
    write_links(links, links.contacts.count, &tally, 1)
    links.contacts.count += 1

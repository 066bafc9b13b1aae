# cython: cdivision=True, cpow=True, infer_types=True
"""The graph of groups while they merge: each group's links, and what each link costs.

A group goes by the number of its heaviest part's well. A link's *rating* is an integer with the
leading half of its gamma squared in its high half, and its own number in its low half. So the
least rating is that of the cheapest link, and of equal links the lowest.

A *hub* is a group with very many links. Tidying its list after each small group that it absorbs
would take quadratic time, so their links wait as a *backlog*, neither folded nor rated anew.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from manifoldc.core.ghcpc.contacts cimport Contacts
from manifoldc.core.ghcpc.crossings cimport ONE_WAY_FLUX
from manifoldc.core.ghcpc.islands cimport Islands
from manifoldc.core.ghcpc.landscape cimport ShortSpan, shortened, widened
from manifoldc.core.ghcpc.links cimport Link, Links, fold_link
from manifoldc.core.ghcpc.wells cimport Group, Wells
from manifoldc.core.runtime.memory cimport alloc, alloc_indices
from manifoldc.core.runtime.parallel cimport ceil_div, spaced_out, worker_count
from manifoldc.core.runtime.platform cimport PREFETCH_AHEAD, prefetch
from manifoldc.core.runtime.vector cimport (
    WIDTH, Vector, add, divide, load, minimum, multiply, splat, square_root, store, subtract,
)
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.kdtree cimport LANES

cdef enum:
    # With this many links a page fills two cache lines, and most groups need only one page.
    PAGE_SIZE = 29
    # A hub has more links than the first of these, and the second times as many as the small group.
    LEAST_HUB_LINKS = 1024
    HUB_RATIO = 32
    # Its backlog may grow to one part in this many of its list.
    BACKLOG_DIVISOR = 8
    # A pass over the wells asks for the links of the one this many places on.
    WELLS_AHEAD = 4


cdef extern from *:
    """
    #define DEPTH_BLUR 0.25
    #define OUT_OF_USE UINT64_MAX
    """
    # A depth is floored at zero only as sharply as the radii are known. This is the square of
    # the width of the bend.
    const double DEPTH_BLUR
    # The rating of a link that has been merged along or folded away, or that joins two islands.
    const uint64_t OUT_OF_USE


cdef struct Page:  # of a group's list of links
    Page* next
    int32_t count
    int32_t links[PAGE_SIZE]


cdef struct Surroundings:  # a range of numbers that holds a group and all that it is linked to
    int32_t lowest
    int32_t highest


cdef struct ListSize:  # of a group's links, with those that have gone out of use
    int32_t length
    int32_t backlog


cdef struct GroupGraph:
    Py_ssize_t n_wells
    Group* groups
    Link* links
    const Contacts* contacts
    const int32_t* island  # of each well
    uint64_t* rating  # of each link
    Page* pages  # each group's first, and then the others
    ListSize* sizes  # These two are of each group.
    Surroundings* surroundings
    int32_t* link_to  # for each worker, from the group at hand to each other group; otherwise -1
    double least_flux


cdef inline int32_t far_group(
    const GroupGraph* graph, int32_t number, int32_t group
) noexcept nogil:
    """Return the group at the other end of a link."""
    return graph.links[number].ends ^ group


cdef inline int32_t* own_link_to(const GroupGraph* graph, int worker) noexcept nogil:
    return graph.link_to + worker * spaced_out(graph.n_wells, sizeof(int32_t))


cdef inline double gamma_squared(const GroupGraph* graph, int32_t number) noexcept nogil:
    return widened(<ShortSpan>(graph.rating[number] >> 32))


cdef inline Vector volume(Vector mass, Vector below_saddle) noexcept nogil:
    """Return mass times depth to the power 1.5. Noise is light and shallow."""
    blurred = square_root(add(multiply(below_saddle, below_saddle), splat(DEPTH_BLUR)))
    depth = multiply(add(below_saddle, blurred), splat(0.5))
    return multiply(multiply(mass, depth), square_root(depth))


cdef inline void rate_links(
    const GroupGraph* graph, int32_t group, const int32_t* listed, Py_ssize_t count
) noexcept nogil:
    """Work out what it costs to merge along each of up to a page of a group's links."""
    # These have room for a whole vector of padding.
    cdef double saddle[PAGE_SIZE + LANES]
    cdef double flux[PAGE_SIZE + LANES]
    cdef double mass[PAGE_SIZE + LANES]
    cdef double level[PAGE_SIZE + LANES]
    cdef double cost[PAGE_SIZE + LANES]
    cdef Py_ssize_t i, at
    own = &graph.groups[group]
    store(saddle + count, splat(0))
    store(flux + count, splat(0))
    store(mass + count, splat(0))
    store(level + count, splat(0))
    for i in range(count):
        link = &graph.links[listed[i]]
        other = &graph.groups[far_group(graph, listed[i], group)]
        saddle[i] = link.saddle
        flux[i] = link.flux
        mass[i] = other.mass
        level[i] = other.level
    for i in range(ceil_div(count, WIDTH)):
        at = i * WIDTH
        a = volume(splat(own.mass), subtract(load(saddle + at), splat(own.level)))
        b = volume(load(mass + at), subtract(load(saddle + at), load(level + at)))
        product = multiply(minimum(a, b), multiply(a, b))
        store(cost + at, divide(product, add(load(flux + at), splat(graph.least_flux))))
    for i in range(count):
        graph.rating[listed[i]] = <uint64_t>shortened(cost[i]) << 32 | <uint32_t>listed[i]


cdef inline void prefetch_group_links(const GroupGraph* graph, Py_ssize_t group) noexcept nogil:
    cdef Py_ssize_t at
    page = &graph.pages[group]
    while page != NULL:
        for at in range(page.count):
            prefetch(&graph.links[page.links[at]])
        page = page.next


cdef inline bint folds_away(
    const GroupGraph* graph, int32_t* link_to, int32_t number, int32_t other
) noexcept nogil:
    """Note a link to another group, unless there is one already, into which it is then folded."""
    if link_to[other] < 0:
        link_to[other] = number
        return False
    fold_link(&graph.links[link_to[other]], &graph.links[number])
    graph.rating[number] = OUT_OF_USE
    return True


cdef inline int32_t pack_pages(
    const GroupGraph* graph, int32_t group, int32_t* link_to
) noexcept nogil:
    """Fold a group's twins together, close up its list, and return the new length."""
    cdef int32_t length = 0
    cdef int32_t written = 0
    cdef int32_t at, number
    page = &graph.pages[group]
    out = page
    while page != NULL:
        for at in range(page.count):
            number = page.links[at]
            if graph.rating[number] == OUT_OF_USE:
                continue
            if folds_away(graph, link_to, number, far_group(graph, number, group)):
                continue
            if written == PAGE_SIZE:
                out.count = PAGE_SIZE
                out = out.next
                length += PAGE_SIZE
                written = 0
            out.links[written] = number
            written += 1
        page = page.next
    out.count = written
    out.next = NULL
    return length + written


cdef inline void tidy_links(const GroupGraph* graph, int32_t group, int worker) noexcept nogil:
    """Leave a group one link to each of its neighbours, rated as the two are now."""
    cdef Py_ssize_t at
    link_to = own_link_to(graph, worker)
    graph.sizes[group] = ListSize(length=pack_pages(graph, group, link_to), backlog=0)
    page = &graph.pages[group]
    while page != NULL:
        rate_links(graph, group, page.links, page.count)
        for at in range(page.count):
            link_to[far_group(graph, page.links[at], group)] = -1
        page = page.next


cdef inline int32_t least_link(const GroupGraph* graph, int32_t group, int worker) noexcept nogil:
    """Return a group's cheapest link, or -1 if it has none."""
    cdef uint64_t least = OUT_OF_USE
    cdef Py_ssize_t at
    if graph.sizes[group].backlog > 0:
        tidy_links(graph, group, worker)
    page = &graph.pages[group]
    while page != NULL:
        for at in range(page.count):
            least = min(least, graph.rating[page.links[at]])
        page = page.next
    return <int32_t>least


cdef inline bint is_hub_beside(
    const GroupGraph* graph, int32_t group, int32_t other
) noexcept nogil:
    cdef int32_t length = graph.sizes[group].length
    return length > LEAST_HUB_LINKS and length // HUB_RATIO > graph.sizes[other].length


cdef inline void hand_over_links(
    const GroupGraph* graph, int32_t heavy, int32_t light
) noexcept nogil:
    """Make the light group's links the heavy one's."""
    cdef Py_ssize_t at
    page = &graph.pages[light]
    while True:
        for at in range(page.count):  # Those that are out of use take no harm from it.
            graph.links[page.links[at]].ends ^= light ^ heavy
        if page.next == NULL:
            break
        page = page.next
    page.next = graph.pages[heavy].next
    graph.pages[heavy].next = &graph.pages[light]


cdef inline void contract_link(
    const GroupGraph* graph, int32_t number, int32_t heavy, int32_t light, int worker
) noexcept nogil:
    """Bring the graph up to date, once the heavy end of a link has absorbed the light."""
    cdef bint is_hub = is_hub_beside(graph, heavy, light)
    around = graph.surroundings
    around[heavy].lowest = min(around[heavy].lowest, around[light].lowest)
    around[heavy].highest = max(around[heavy].highest, around[light].highest)
    graph.rating[number] = OUT_OF_USE
    hand_over_links(graph, heavy, light)
    size = &graph.sizes[heavy]
    size.length += graph.sizes[light].length
    size.backlog += graph.sizes[light].length
    if not is_hub or size.backlog > size.length // BACKLOG_DIVISOR:
        tidy_links(graph, heavy, worker)


# The graph of wells, with which merging starts


cdef inline void fill_pages(const GroupGraph* graph) noexcept nogil:
    """List each link at both of its wells."""
    cdef Py_ssize_t well, number, end
    pages = graph.pages
    contacts = graph.contacts.items
    spare = pages + graph.n_wells
    for well in range(graph.n_wells):
        pages[well].count = 0
        pages[well].next = NULL
    for number in range(graph.contacts.count):
        coming = &contacts[min(number + PREFETCH_AHEAD, graph.contacts.count - 1)]
        prefetch(&pages[coming.a])
        prefetch(&pages[coming.b])
        for end in range(2):
            page = &pages[contacts[number].b if end else contacts[number].a]
            if page.count == PAGE_SIZE:
                spare[0] = page[0]
                page.count = 0
                page.next = spare
                spare += 1
            page.links[page.count] = <int32_t>number
            page.count += 1


cdef inline void survey_well(const GroupGraph* graph, int32_t well) noexcept nogil:
    """Sum a well's rim, count its links and find its surroundings."""
    cdef Surroundings around = Surroundings(lowest=well, highest=well)
    cdef ListSize size = ListSize(length=0, backlog=0)
    cdef double flux = 0
    cdef double level_sum = 0
    cdef Py_ssize_t at
    page = &graph.pages[well]
    while page != NULL:
        for at in range(page.count):
            contact = &graph.contacts.items[page.links[at]]
            flux += contact.flux
            level_sum += contact.level_sum
            around.lowest = min(around.lowest, contact.a)
            around.highest = max(around.highest, contact.b)
        size.length += page.count
        page = page.next
    graph.groups[well].rim_flux = flux
    graph.groups[well].rim_level_sum = level_sum
    graph.sizes[well] = size
    graph.surroundings[well] = around


cdef inline Py_ssize_t list_upward_links(
    const GroupGraph* graph, const Page* page, int32_t well, int32_t* listed
) noexcept nogil:
    """List a page's links to higher wells, and count them."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t at
    for at in range(page.count):  # Each is written, and then counted or not, to avoid a branch.
        listed[count] = page.links[at]
        count += graph.contacts.items[page.links[at]].a == well
    return count


cdef inline void start_links(
    const GroupGraph* graph, int32_t well, int32_t* link_to
) noexcept nogil:
    """Of a well's links to higher ones, rate one to each well of its own island. Fold the rest."""
    cdef int32_t upward[PAGE_SIZE]
    cdef Py_ssize_t count, i
    cdef int32_t other
    page = &graph.pages[well]
    while page != NULL:
        for i in range(list_upward_links(graph, page, well, upward)):
            other = far_group(graph, upward[i], well)
            graph.rating[upward[i]] = OUT_OF_USE
            if graph.island[other] == graph.island[well]:
                folds_away(graph, link_to, upward[i], other)
        page = page.next
    page = &graph.pages[well]
    while page != NULL:
        count = 0
        for i in range(page.count):
            other = graph.contacts.items[page.links[i]].b
            upward[count] = page.links[i]
            count += link_to[other] == page.links[i]
        rate_links(graph, well, upward, count)
        for i in range(count):
            link_to[far_group(graph, upward[i], well)] = -1
        page = page.next


cdef inline void start_group(const GroupGraph* graph, int32_t well, int worker) noexcept nogil:
    """Make a well ready to merge, once the lower wells that it is linked to are ready too.

    This writes only to the well and to its links to higher ones, so blocks can do it side by side.
    """
    cdef Py_ssize_t at
    coming = &graph.pages[min(well + WELLS_AHEAD, graph.n_wells - 1)]
    for at in range(coming.count):
        prefetch(&graph.links[coming.links[at]])
        prefetch(&graph.contacts.items[coming.links[at]])
    survey_well(graph, well)
    start_links(graph, well, own_link_to(graph, worker))


cdef inline GroupGraph graph_of_wells(
    Workspace* ws, const Wells* wells, const Links* links, const Islands* islands
) noexcept nogil:
    """Take over the wells' sums and their links. Each well still needs `start_group`."""
    cdef Py_ssize_t n_links = links.contacts.count
    cdef Py_ssize_t n_notes = worker_count(ws) * spaced_out(wells.count, sizeof(int32_t))
    cdef GroupGraph graph
    graph.n_wells = wells.count
    graph.groups = wells.groups
    graph.links = links.items
    graph.contacts = &links.contacts
    graph.island = islands.of_well
    graph.least_flux = ONE_WAY_FLUX / wells.land.k
    graph.rating = <uint64_t*>alloc(ws, n_links, sizeof(uint64_t))
    graph.pages = <Page*>alloc(ws, wells.count + 2 * n_links // PAGE_SIZE, sizeof(Page))
    graph.sizes = <ListSize*>alloc(ws, wells.count, sizeof(ListSize))
    graph.surroundings = <Surroundings*>alloc(ws, wells.count, sizeof(Surroundings))
    graph.link_to = alloc_indices(ws, n_notes)
    if failed(ws):
        return graph
    memset(graph.link_to, -1, n_notes * sizeof(int32_t))
    fill_pages(&graph)
    return graph

# cython: cdivision=True, cpow=True, infer_types=True
"""A quick way to each lane's nearest few among the first leaves of a search.

The leaves' keys are kept as they are measured. Each also becomes a *ticket*: a 32-bit integer with
the key's leading bits in its high part, and the place where the key is kept in its low part. A
sorting network then finds the lowest tickets by minima and maxima alone, with no branches.

Rounding keeps the order of keys, but may make two equal. So the result is exact unless two of the
lowest tickets have the same leading bits, which is checked.
"""

from libc.float cimport DBL_MAX
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from manifoldc.core.runtime.vector cimport (
    WIDTH, Integers, Vector, add_integers, load_integers, load_leading_halves, maximum_integers,
    minimum_integers, shift_left, shift_right, splat_integer, store_integers,
)
from manifoldc.core.space.batches cimport next_batch
from manifoldc.core.space.distances cimport LIST_SIZE, list_leaf
from manifoldc.core.space.kdtree cimport LANES
from manifoldc.core.space.points cimport Points, has_screen
from manifoldc.core.space.search cimport Search

cdef enum:
    # A ticket's place is a kept leaf and one of its points. Most searches in up to three dimensions
    # end within this many leaves, and those that go on find few more neighbours.
    PLACE_BITS = 9
    KEPT_LEAVES = (1 << PLACE_BITS) // LANES
    # A ticket has room for this many of the leading half of a key's bits, of which the first five
    # are of its exponent. So it tells keys apart within a *window* that spans a factor of 2 ** 32.
    WINDOW_BITS = 25
    WINDOW_SIZE = 1 << WINDOW_BITS
    DROPPED_BITS = WINDOW_BITS + PLACE_BITS - 31
    # The window's top is this far above the keys of the first point that is measured.
    WINDOW_HEADROOM = 10 << 20
    # The leading half of the largest finite double, which is far above any key.
    HIGHEST_HALF = 0x7FEFFFFF


cdef struct Shortlist:
    Vector alignment  # unused: it starts each worker's arrays on whole vectors
    double keys[(KEPT_LEAVES - 1) * LANES * LANES + LIST_SIZE * LANES]  # leaf by point by lane
    int32_t lowest[LANES * LANES]  # place by lane: the lowest tickets so far, in order
    double points[KEPT_LEAVES * LANES]  # at each place; as doubles, as the lists have them
    Py_ssize_t n_leaves
    int32_t bottom  # of the window, as the leading half of a key


cdef inline bint can_shortlist(const Points* points, Py_ssize_t k) noexcept nogil:
    """The batches must be leaves, near ones first, and one ticket more than k is needed."""
    return k < LANES and not has_screen(points) and points.space.matrix.start == NULL


# The sorting network. Every caller gives constants, so the compiler leaves only the comparisons.


cdef inline void order_pair(Integers* tickets, int low, int high) noexcept nogil:
    lower = minimum_integers(tickets[low], tickets[high])
    tickets[high] = maximum_integers(tickets[low], tickets[high])
    tickets[low] = lower


cdef inline void order_halves(Integers* tickets, int gap) noexcept nogil:
    """In each run of 2 * gap, order each of the first half with its like in the second."""
    cdef int pair, low
    for pair in range(LANES // 2):
        low = pair // gap * 2 * gap + pair % gap
        order_pair(tickets, low, low + gap)


cdef inline void order_inner(Integers* tickets, int run, int gap) noexcept nogil:
    """Do the same within each longer run, but leave out its first and last `gap`."""
    cdef int pair, low
    for pair in range(LANES // 2):
        low = pair // gap * 2 * gap + pair % gap + gap
        if low % run + gap < run:
            order_pair(tickets, low, low + gap)


cdef inline void sort_tickets(Integers* tickets) noexcept nogil:
    """Sort LANES vectors lane by lane, by Batcher's odd-even merges."""
    order_halves(tickets, 1)

    order_halves(tickets, 2)
    order_inner(tickets, 4, 1)

    order_halves(tickets, 4)
    order_inner(tickets, 8, 2)
    order_inner(tickets, 8, 1)

    order_halves(tickets, 8)
    order_inner(tickets, 16, 4)
    order_inner(tickets, 16, 2)
    order_inner(tickets, 16, 1)


cdef inline void keep_lowest(int32_t* lowest, Integers* tickets) noexcept nogil:
    """Merge a leaf's tickets into the lowest so far, for one vector of lanes."""
    cdef int place
    sort_tickets(tickets)
    # These minima are the lowest of both. They rise and then fall, so halving sorts them.
    for place in range(LANES):
        old = load_integers(lowest + (LANES - 1 - place) * LANES)
        tickets[place] = minimum_integers(tickets[place], old)
    order_halves(tickets, 8)
    order_halves(tickets, 4)
    order_halves(tickets, 2)
    order_halves(tickets, 1)
    for place in range(LANES):
        store_integers(lowest + place * LANES, tickets[place])


# Tickets


cdef inline void make_tickets(
    const double* keys, int32_t bottom, int32_t first_place, Integers* tickets
) noexcept nogil:
    """Make the tickets of a leaf's points, for one vector of lanes."""
    cdef int i
    # Adding INT32_MAX to all keeps their order, except that zero becomes the highest. That is the
    # key of the query itself, which must stay out.
    cdef uint32_t wrapped_bottom = <uint32_t>bottom + INT32_MAX
    lowest = splat_integer(<int32_t>wrapped_bottom)
    highest = splat_integer(<int32_t>(wrapped_bottom + WINDOW_SIZE - 1))
    offset = splat_integer(<int32_t>(first_place - (wrapped_bottom >> DROPPED_BITS << PLACE_BITS)))
    for i in range(LANES):
        half = add_integers(load_leading_halves(keys + i * LANES), splat_integer(INT32_MAX))
        half = minimum_integers(maximum_integers(half, lowest), highest)
        tickets[i] = add_integers(shift_left(shift_right(half, DROPPED_BITS), PLACE_BITS), offset)
        offset = add_integers(offset, splat_integer(1))


cdef inline double key_above(int32_t ticket, int32_t bottom) noexcept nogil:
    """Return a key above all those that have this ticket's leading bits."""
    cdef int32_t past = ((ticket >> PLACE_BITS) + 1) << DROPPED_BITS
    cdef int32_t is_at_top = past >> WINDOW_BITS  # If so, the key may be any that is higher.
    cdef uint64_t bits = <uint64_t>max(bottom + past, is_at_top * HIGHEST_HALF) << 32
    cdef double key = 0
    memcpy(&key, &bits, sizeof(double))
    return key


cdef inline void place_window(Shortlist* shortlist) noexcept nogil:
    """Set the window by the keys of the first point, and empty the lowest tickets."""
    cdef int32_t halves[LANES]
    cdef int32_t top = WINDOW_SIZE
    cdef Py_ssize_t i
    for i in range(LANES // (2 * WIDTH)):
        store_integers(halves + i * 2 * WIDTH, load_leading_halves(shortlist.keys + i * 2 * WIDTH))
    for i in range(LANES):
        top = max(top, halves[i])
    top = min(top, HIGHEST_HALF - 2 * WINDOW_HEADROOM) + WINDOW_HEADROOM
    # Once wrapped, the bottom has none of the bits that are dropped.
    shortlist.bottom = (top >> DROPPED_BITS << DROPPED_BITS) - WINDOW_SIZE + 1
    for i in range(LANES * LANES):
        shortlist.lowest[i] = INT32_MAX


cdef inline void add_leaf(Shortlist* shortlist, Search* search, Py_ssize_t k) noexcept nogil:
    """Take in the batch that was just measured, and lower the bounds."""
    cdef Integers tickets[LANES]
    cdef int32_t first_place = <int32_t>shortlist.n_leaves * LANES
    cdef int32_t bottom = shortlist.bottom
    cdef Py_ssize_t i, part, lane
    for i in range(search.batch_size * LANES, LANES * LANES):
        search.keys[i] = DBL_MAX
    for i in range(LANES):
        shortlist.points[first_place + i] = search.batch[i]
    for part in range(LANES // (2 * WIDTH)):
        make_tickets(search.keys + part * 2 * WIDTH, bottom, first_place, tickets)
        keep_lowest(shortlist.lowest + part * 2 * WIDTH, tickets)
    for lane in range(LANES):
        search.bound[lane] = key_above(shortlist.lowest[(k - 1) * LANES + lane], bottom)
    shortlist.n_leaves += 1


cdef inline void fill_shortlist(Shortlist* shortlist, Search* search, Py_ssize_t k) noexcept nogil:
    """Follow a search that has just started, until it ends or the shortlist is full."""
    shortlist.n_leaves = 0
    while shortlist.n_leaves < KEPT_LEAVES:
        search.keys = shortlist.keys + shortlist.n_leaves * LANES * LANES
        if not next_batch(search):
            return
        if shortlist.n_leaves == 0:
            place_window(shortlist)
        add_leaf(shortlist, search, k)


cdef inline bint has_ties(const Shortlist* shortlist, Py_ssize_t k) noexcept nogil:
    """Tell whether the tickets leave some lane's k nearest, or their order, in doubt."""
    cdef Py_ssize_t i
    cdef int ties = False
    for i in range(k * LANES):
        ties |= (shortlist.lowest[i] ^ shortlist.lowest[i + LANES]) >> PLACE_BITS == 0
    return ties


cdef inline void read_shortlist(
    const Shortlist* shortlist, Py_ssize_t k, double* keys, double* points
) noexcept nogil:
    """Write the keys and the points of the k lowest tickets, as k by LANES."""
    cdef Py_ssize_t j, lane, place
    for j in range(k):
        for lane in range(LANES):
            place = shortlist.lowest[j * LANES + lane] & ((1 << PLACE_BITS) - 1)
            keys[j * LANES + lane] = shortlist.keys[place * LANES + lane]
            points[j * LANES + lane] = shortlist.points[place]


cdef inline void recall_leaf(Shortlist* shortlist, Search* search, Py_ssize_t leaf) noexcept nogil:
    """Make one of the kept leaves the search's batch again."""
    search.keys = shortlist.keys + leaf * LANES * LANES
    search.batch_size = LANES
    list_leaf(search.batch, <Py_ssize_t>shortlist.points[leaf * LANES])

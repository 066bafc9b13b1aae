# cython: cdivision=True, cpow=True, infer_types=True
"""The first scorer. It gives every branch a quick verdict, and so finds the *candidates*."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.ghcpc.branches cimport Branch, BranchTree, branch_count, nth_branch
from manifoldc.core.ghcpc.fitted cimport BRANCH_WEIGHTS
from manifoldc.core.ghcpc.islands cimport Islands, is_in_small_island
from manifoldc.core.ghcpc.measures cimport BranchMeasures, measure_branch
from manifoldc.core.ghcpc.network cimport (
    CASES_PER_BATCH, STRIP, apply_linear, apply_rectified, case_at, first_layer, layer_after,
    squashed,
)
from manifoldc.core.runtime.elementary cimport logistic
from manifoldc.core.runtime.memory cimport alloc, alloc_indices
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # This is a whole number of batches, and some microseconds of work.
    BRANCHES_PER_TASK = 128
    # A branch that grows well by well is looked at this many times as its mass grows by e.
    LOOKS_PER_LOG_MASS = 12


cdef extern from *:
    """
    #define PROMISING_MATCH 0.06f
    """
    # The first scorer passes over five branches in six at this, and next to no true cluster.
    const float PROMISING_MATCH


cdef struct Verdict:  # on a branch
    float match  # the expected Jaccard index with the true cluster of one of its points
    float background  # the expected share of it that is background


cdef struct Candidate:  # a branch that may be chosen
    int32_t branch
    int32_t parent  # the nearest candidate above it, or -1 for a whole island
    float mass


cdef struct Candidates:
    const BranchTree* tree
    const Islands* islands
    Verdict* verdicts  # on each branch
    int32_t* nearest  # for each branch, the candidate at or above it; -1 above the islands
    Candidate* items  # each before its children
    Py_ssize_t count


cdef inline Verdict* verdict_on(const Candidates* candidates, Py_ssize_t candidate) noexcept nogil:
    return &candidates.verdicts[candidates.items[candidate].branch]


cdef inline void read_verdicts(const float* outputs, Verdict* verdicts) noexcept nogil:
    """Turn a batch of log odds into verdicts."""
    cdef float log_odds[2 * CASES_PER_BATCH]
    cdef Py_ssize_t i
    for i in range(CASES_PER_BATCH):
        memcpy(log_odds + 2 * i, outputs + i * STRIP, sizeof(Verdict))
    for i in range(2 * CASES_PER_BATCH):  # In a loop of their own, these are vectorised.
        (<float*>verdicts)[i] = <float>logistic(log_odds[i])


cdef inline void screen_branches(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    candidates = <Candidates*>context
    tree = candidates.tree
    cdef BranchMeasures measures[CASES_PER_BATCH]
    cdef float values[CASES_PER_BATCH * STRIP]
    cdef float hidden[CASES_PER_BATCH * STRIP]
    cdef Verdict verdicts[CASES_PER_BATCH]
    cdef Py_ssize_t row
    entry = first_layer(BRANCH_WEIGHTS, sizeof(BranchMeasures) // sizeof(float), STRIP)
    middle = layer_after(entry, STRIP, STRIP)
    last = layer_after(middle, STRIP, STRIP)
    while first < stop:
        for row in range(CASES_PER_BATCH):
            measure_branch(tree, nth_branch(tree, case_at(first, row, stop)), &measures[row])
        apply_rectified(entry, squashed(measures, entry.n_in), values)
        apply_rectified(middle, values, hidden)
        apply_linear(last, hidden, values)
        read_verdicts(values, verdicts)
        for row in range(CASES_PER_BATCH):
            candidates.verdicts[nth_branch(tree, case_at(first, row, stop))] = verdicts[row]
        first += CASES_PER_BATCH


cdef inline bint is_whole_island(const Branch* branches, int32_t number) noexcept nogil:
    cdef int32_t parent = branches[number].parent
    if branches[number].seam.spans_islands:
        return False
    return parent < 0 or branches[parent].seam.spans_islands


cdef inline bint is_settled(const Candidates* candidates, int32_t number) noexcept nogil:
    """Tell whether a branch needs no scorer: it spans islands, or lies in a small one."""
    tree = candidates.tree
    cdef Py_ssize_t well = number if number < tree.n_wells else number - tree.n_wells
    return tree.branches[number].seam.spans_islands or is_in_small_island(candidates.islands, well)


cdef inline bint is_candidate(const Candidates* candidates, int32_t number) noexcept nogil:
    branches = candidates.tree.branches
    if is_whole_island(branches, number):
        return True
    if candidates.verdicts[number].match < PROMISING_MATCH or is_settled(candidates, number):
        return False
    # A branch that is just its parent less a few points need not be looked at too, unless those
    # lie so far off that their seam is the parent's most telling one.
    cdef int32_t parent = branches[number].parent
    if branches[parent].inner == parent:
        return True
    cdef int step = <int>(LOOKS_PER_LOG_MASS * branches[number].log_mass)
    return step != <int>(LOOKS_PER_LOG_MASS * branches[parent].log_mass)


cdef inline Candidates find_candidates(
    Workspace* ws, const BranchTree* tree, const Islands* islands
) noexcept nogil:
    cdef Py_ssize_t place
    cdef int32_t number, above
    cdef Candidates candidates
    candidates.tree = tree
    candidates.islands = islands
    candidates.verdicts = <Verdict*>alloc(ws, 2 * tree.n_wells, sizeof(Verdict))
    candidates.nearest = alloc_indices(ws, 2 * tree.n_wells)
    candidates.items = <Candidate*>alloc(ws, 2 * tree.n_wells, sizeof(Candidate))
    candidates.count = 0
    parallel_ranges(ws, screen_branches, &candidates, branch_count(tree), BRANCHES_PER_TASK)
    if failed(ws):
        return candidates
    for place in reversed(range(branch_count(tree))):
        number = nth_branch(tree, place)
        branch = &tree.branches[number]
        above = candidates.nearest[branch.parent] if branch.parent >= 0 else -1
        candidates.nearest[number] = above
        if is_candidate(&candidates, number):
            candidates.nearest[number] = <int32_t>candidates.count
            candidates.items[candidates.count] = Candidate(
                branch=number, parent=above, mass=branch.mass
            )
            candidates.count += 1
        elif is_settled(&candidates, number):
            candidates.verdicts[number] = Verdict(match=0, background=0)
    return candidates

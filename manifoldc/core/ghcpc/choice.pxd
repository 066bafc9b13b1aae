# cython: cdivision=True, cpow=True, infer_types=True
"""Which branches are clusters.

A small scorer gives every branch a verdict from what lies near it in the tree. The best choice
by those verdicts shows what clusters are like in this data, and a second scorer judges the
promising branches again in that light. Islands settle the certain cases by rule.
"""

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memset

from manifoldc.core.ghcpc.branches cimport Branch, BranchTree, branch_count, nth_branch
from manifoldc.core.ghcpc.fitted cimport branch_scorer, context_scorer
from manifoldc.core.ghcpc.islands cimport Islands, is_in_small_island
from manifoldc.core.ghcpc.landscape cimport Landscape
from manifoldc.core.ghcpc.measures cimport (
    BranchMeasures, ContextMeasures, Overview, Verdict, height_of_death, measure_branch,
    measure_in_context,
)
from manifoldc.core.ghcpc.network cimport CASES_PER_BATCH, Batch, outputs, run_network, set_case
from manifoldc.core.ghcpc.spectra cimport fill_density_spectrum, fill_height_spectrum, life_of
from manifoldc.core.runtime.elementary cimport log_of, logistic
from manifoldc.core.runtime.memory cimport alloc, alloc_indices, mark_scratch, release_scratch
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, failed

cdef enum:
    # This is a whole number of batches, and some microseconds of work.
    BRANCHES_PER_TASK = 64
    # A branch that grows well by well is looked at this many times as its mass grows by e.
    LOOKS_PER_LOG_MASS = 12


cdef extern from *:
    """
    #define PROMISING_MATCH 0.06f
    #define BACKGROUND_COST 0.16f
    #define CARVING_MATCH 0.7f
    #define CARVING_SHARE 0.15f
    #define THIN_INVERSE_DIMENSION 0.75f
    #define LINE_CLARITY_SLOPE 0.4f
    #define MOST_LINE_CLARITY 2.2f
    """
    # The first scorer passes over nine branches in ten at this, and next to no true cluster.
    const float PROMISING_MATCH
    # What a unit of background costs a cluster, where a unit of a perfect match earns 1.
    const float BACKGROUND_COST
    # A small cluster beside a large one merges into a piece of it. It is carved out again if it
    # is this sure, and has at most this share of the mass.
    const float CARVING_MATCH
    const float CARVING_SHARE
    # Data lies along lines if its inverse dimension is above this, halfway from a sheet's.
    const float THIN_INVERSE_DIMENSION
    # The clearest seam of a featureless line stays under this times the log of the number of its
    # neighbourhoods nine times in ten, and seldom passes the second number.
    const float LINE_CLARITY_SLOPE
    const float MOST_LINE_CLARITY


cdef struct Choice:
    const BranchTree* tree
    const Islands* islands
    Verdict* verdicts  # on each branch
    Overview overview


cdef struct RescoreJob:
    const Choice* choice
    const int32_t* promising
    float* match  # for each promising branch
    float* background


cdef inline void read_verdicts(
    const Batch* batch, float* match, float* background
) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(CASES_PER_BATCH):
        match[lane] = <float>logistic(outputs(batch, 0)[lane])
        background[lane] = <float>logistic(outputs(batch, 1)[lane])


cdef inline bint is_distinct(const BranchTree* tree, int32_t number) noexcept nogil:
    """Tell whether a branch is not just its parent less a few points."""
    branch = &tree.branches[number]
    if branch.parent < 0:
        return True
    parent = &tree.branches[branch.parent]
    cdef int step = <int>(LOOKS_PER_LOG_MASS * branch.log_mass)
    return step != <int>(LOOKS_PER_LOG_MASS * parent.log_mass) or parent.seam.spans_islands


cdef inline bint is_plain_line(const BranchTree* tree, int32_t number) noexcept nogil:
    """A line has no necks, and is easy to cut anywhere, so only a clear valley may part it."""
    everything = &tree.branches[tree.root]
    if number < 0 or everything.inverse_dimension < THIN_INVERSE_DIMENSION:
        return False
    branch = &tree.branches[number]
    cdef float by_chance = LINE_CLARITY_SLOPE * (everything.log_mass - tree.log_k)
    return branch.clearest < min(by_chance, MOST_LINE_CLARITY) and not branch.seam.spans_islands


cdef inline bint is_promising(const BranchTree* tree, int32_t number, float match) noexcept nogil:
    if is_plain_line(tree, number):
        return not is_plain_line(tree, tree.branches[number].parent)
    return match >= PROMISING_MATCH and is_distinct(tree, number)


cdef inline void score_branches(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    choice = <Choice*>context
    cdef Batch batch
    cdef BranchMeasures measures
    cdef float match[CASES_PER_BATCH]
    cdef float background[CASES_PER_BATCH]
    cdef int32_t number
    cdef Py_ssize_t count, lane
    while first < stop:
        count = min(stop - first, <Py_ssize_t>CASES_PER_BATCH)
        for lane in range(count):
            measure_branch(choice.tree, nth_branch(choice.tree, first + lane), &measures)
            set_case(&batch, lane, &measures, sizeof(measures))
        run_network(branch_scorer(), &batch, count)
        read_verdicts(&batch, match, background)
        for lane in range(count):
            number = nth_branch(choice.tree, first + lane)
            verdict = &choice.verdicts[number]
            verdict.match = match[lane]
            verdict.background = background[lane]
            verdict.promising = is_promising(choice.tree, number, match[lane])
        first += count


cdef inline void rescore_branches(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <RescoreJob*>context
    choice = job.choice
    cdef Batch batch
    cdef ContextMeasures measures
    cdef Py_ssize_t count, lane
    while first < stop:
        count = min(stop - first, <Py_ssize_t>CASES_PER_BATCH)
        for lane in range(count):
            measure_in_context(
                choice.tree, choice.verdicts, &choice.overview, job.promising[first + lane],
                &measures,
            )
            set_case(&batch, lane, &measures, sizeof(measures))
        run_network(context_scorer(), &batch, count)
        read_verdicts(&batch, job.match + first, job.background + first)
        first += count


cdef inline float value_of(const Branch* branch, const Verdict* verdict) noexcept nogil:
    """Return what a branch is worth as a cluster. The power favours a few sure ones."""
    cdef float match = verdict.match
    return branch.mass * (match * sqrtf(match) - BACKGROUND_COST * verdict.background)


cdef inline bint is_whole_island(const Branch* branches, int32_t number) noexcept nogil:
    cdef int32_t parent = branches[number].parent
    if branches[number].seam.spans_islands:
        return False
    return parent < 0 or branches[parent].seam.spans_islands


cdef inline void choose_within(const Choice* choice, int32_t number) noexcept nogil:
    """Take a branch itself, or the best choices within its children, whichever is worth more."""
    tree = choice.tree
    branch = &tree.branches[number]
    verdict = &choice.verdicts[number]
    cdef Py_ssize_t well = number if branch.light < 0 else number - tree.n_wells
    cdef bint is_island = is_whole_island(tree.branches, number)
    cdef bint is_small = is_in_small_island(choice.islands, well)
    verdict.best = 0
    verdict.n_chosen = 0
    verdict.lasting = branch.mass * life_of(tree.branches, branch)
    verdict.best_match_below = 0
    if branch.light >= 0:
        light = &choice.verdicts[branch.light]
        heavy = &choice.verdicts[branch.heavy]
        verdict.best = light.best + heavy.best
        verdict.lasting = max(verdict.lasting, light.lasting + heavy.lasting)
        verdict.n_chosen = light.n_chosen + heavy.n_chosen
        verdict.best_match_below = max(
            light.match, light.best_match_below, heavy.match, heavy.best_match_below
        )
    if is_small or branch.seam.spans_islands:
        verdict.match = is_island
        verdict.background = 0
        verdict.promising = is_island

    cdef float value = value_of(branch, verdict)
    verdict.chosen = verdict.promising and value > verdict.best
    if verdict.chosen or (is_island and verdict.n_chosen == 0):
        verdict.chosen = True
        verdict.best = max(value, 0)
        verdict.n_chosen = 1


cdef inline void assign_owner(const Choice* choice, int32_t number) noexcept nogil:
    """Hand a branch to its parent's owner, unless it is chosen and may stand alone."""
    branches = choice.tree.branches
    verdict = &choice.verdicts[number]
    verdict.owner = -1
    verdict.best_match_above = 0
    if branches[number].parent >= 0:
        above = &choice.verdicts[branches[number].parent]
        verdict.owner = above.owner
        verdict.best_match_above = max(above.match, above.best_match_above)
    if not verdict.chosen:
        return
    if verdict.owner < 0:
        verdict.owner = number
    elif verdict.match > CARVING_MATCH:
        if branches[number].mass < CARVING_SHARE * branches[verdict.owner].mass:
            verdict.owner = number


cdef inline void take_overview(Choice* choice) noexcept nogil:
    tree = choice.tree
    everything = &tree.branches[tree.root]
    cdef double count = 0
    cdef double covered = 0
    cdef double match = 0
    cdef double log_mass = 0
    cdef double core = 0
    cdef double born = 0
    cdef double dies = 0
    cdef double background = 0
    # One imagined point, sparser than most, stands for the background where there is none.
    cdef double left_out = 1
    cdef double left_out_level = everything.level + sqrtf(everything.inverse_dimension)
    cdef double left_out_squares = left_out_level * left_out_level
    cdef double left_out_dimension = everything.inverse_dimension
    cdef double mass
    cdef Py_ssize_t place
    cdef int32_t number
    for place in range(branch_count(tree)):
        number = nth_branch(tree, place)
        branch = &tree.branches[number]
        verdict = &choice.verdicts[number]
        if verdict.owner == number:
            mass = branch.mass
            count += 1
            covered += mass
            match += mass * verdict.match
            log_mass += mass * branch.log_mass
            core += mass * branch.core
            born += mass * branch.born
            dies += mass * height_of_death(tree.branches, number)
        if place < tree.n_wells:
            background += branch.mass * verdict.background
            if verdict.owner < 0:
                left_out += branch.mass
                left_out_level += branch.mass * branch.level
                left_out_squares += <double>branch.mass * branch.level * branch.level
                left_out_dimension += branch.mass * branch.inverse_dimension
    overview = &choice.overview
    overview.log_count = <float>log_of(count)
    overview.covered = <float>(1 - (left_out - 1) / everything.mass)
    overview.match = <float>(match / covered)
    overview.log_mass = <float>(log_mass / covered)
    overview.core = <float>(core / covered)
    overview.born = <float>(born / covered)
    overview.dies = <float>(dies / covered)
    overview.background = <float>(background / everything.mass)
    overview.background_level = <float>(left_out_level / left_out)
    cdef double variance = left_out_squares / left_out - (left_out_level / left_out) ** 2
    overview.background_spread = <float>(sqrt(max(variance, 0)) / everything.inverse_dimension)
    overview.background_dimension = <float>(left_out_dimension / left_out)
    overview.parted = sqrtf(everything.parted / everything.mass)


cdef inline void choose_best(Choice* choice) noexcept nogil:
    """Find the set of branches, none within another, that is worth most by their verdicts."""
    cdef Py_ssize_t place
    for place in range(branch_count(choice.tree)):
        choose_within(choice, nth_branch(choice.tree, place))
    for place in reversed(range(branch_count(choice.tree))):
        assign_owner(choice, nth_branch(choice.tree, place))
    take_overview(choice)


cdef inline Choice choose_first(
    Workspace* ws, const Landscape* land, const BranchTree* tree, const Islands* islands
) noexcept nogil:
    cdef Choice choice
    memset(&choice, 0, sizeof(Choice))
    choice.tree = tree
    choice.islands = islands
    choice.verdicts = <Verdict*>alloc(ws, 2 * tree.n_wells, sizeof(Verdict))
    parallel_ranges(ws, score_branches, &choice, branch_count(tree), BRANCHES_PER_TASK)
    if failed(ws):
        return choice
    fill_density_spectrum(land, &tree.branches[tree.root], &choice.overview.densities)
    fill_height_spectrum(tree, &choice.overview.heights)
    choose_best(&choice)
    return choice


cdef inline void choose_again(Workspace* ws, Choice* choice) noexcept nogil:
    cdef Py_ssize_t room = branch_count(choice.tree) + CASES_PER_BATCH
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t place, i
    since = mark_scratch(ws)
    promising = alloc_indices(ws, room)
    cdef RescoreJob job
    job.choice = choice
    job.promising = promising
    job.match = <float*>alloc(ws, room, sizeof(float))
    job.background = <float*>alloc(ws, room, sizeof(float))
    if failed(ws):
        return
    for place in range(branch_count(choice.tree)):
        promising[count] = nth_branch(choice.tree, place)
        count += choice.verdicts[promising[count]].promising
    parallel_ranges(ws, rescore_branches, &job, count, BRANCHES_PER_TASK)
    if failed(ws):
        return
    for i in range(count):
        verdict = &choice.verdicts[promising[i]]
        verdict.match = job.match[i]
        verdict.background = job.background[i]
    release_scratch(ws, since)
    choose_best(choice)

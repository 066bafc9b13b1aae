# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True, infer_types=True
"""A window on the core for fit.py and the tests: GHCPC's inner steps, as arrays."""

from libc.stdint cimport int32_t
from libc.stdlib cimport calloc
from libc.string cimport memcpy

from manifoldc.core.calls.call cimport begin_call, read_rows
from manifoldc.core.calls.options cimport default_options
from manifoldc.core.ghcpc.background cimport Membership, PointMeasures, assign_wells, measure_point
from manifoldc.core.ghcpc.branches cimport BranchTree, branch_count, nth_branch
from manifoldc.core.ghcpc.choice cimport Choice, choose_again, choose_first, value_of
from manifoldc.core.ghcpc.contacts cimport Contacts, copy_links
from manifoldc.core.ghcpc.fitted cimport PROBE_WEIGHTS, PROBE_WIDTHS
from manifoldc.core.ghcpc.islands cimport find_islands
from manifoldc.core.ghcpc.measures cimport BranchMeasures, ContextMeasures, measure_in_context
from manifoldc.core.ghcpc.merging cimport merge_wells
from manifoldc.core.ghcpc.method cimport Terrain, link_terrain, survey_points
from manifoldc.core.header cimport mc_workspace
from manifoldc.core.model.fit cimport Fit, start_fit
from manifoldc.core.runtime.elementary cimport exp_of, log_of, logistic
from manifoldc.core.runtime.workspace cimport Workspace, failed


import numpy as np


cdef Workspace* ws = <Workspace*>calloc(1, sizeof(Workspace))
ws.pool.size = 1
ws.n_threads = 1


def names_in(measures, prefix=""):
    """List the floats of a struct, which Cython has turned into a dict."""
    if isinstance(measures, dict):
        return [name for key in measures for name in names_in(measures[key], f"{prefix}{key}.")]
    return [prefix.removesuffix(".")] * np.size(measures)


cdef BranchMeasures no_branch
cdef ContextMeasures no_context
cdef PointMeasures no_point
# The names of what each scorer takes, in order.
MEASURES = {
    "branch": names_in(no_branch),
    "context": names_in(no_context),
    "point": names_in(no_point),
}


cdef copy_of(const void* values, Py_ssize_t count, dtype):
    return np.frombuffer((<const char*>values)[:count * np.dtype(dtype).itemsize], dtype)


cdef dict describe_tree(const Fit* fit, const Terrain* terrain, const BranchTree* tree):
    cdef Py_ssize_t i
    children = np.full((2 * tree.n_wells, 2), -1, np.int32)
    mass = np.zeros(2 * tree.n_wells)
    well = np.empty(fit.points.count, np.int32)
    cdef int32_t[:, ::1] children_out = children
    cdef double[::1] mass_out = mass
    cdef int32_t[::1] well_out = well
    for i in range(branch_count(tree)):
        branch = &tree.branches[nth_branch(tree, i)]
        children_out[nth_branch(tree, i), 0] = branch.light
        children_out[nth_branch(tree, i), 1] = branch.heavy
        mass_out[nth_branch(tree, i)] = branch.mass
    for i in range(fit.points.count):
        well_out[i] = terrain.land.sites[i].well
    return {
        "row": copy_of(fit.points.origin, fit.points.count, np.int32),
        "well": well,
        "order": copy_of(tree.order, tree.n_wells - 1, np.int32),
        "children": children,
        "mass": mass,
    }


cdef measure_branches(const Choice* choice):
    """Return a row for each branch. Its first columns are what the first scorer takes."""
    cdef Py_ssize_t i
    cdef int32_t number
    tree = choice.tree
    measures = np.zeros((2 * tree.n_wells, len(MEASURES["context"])), np.float32)
    cdef float[:, ::1] out = measures
    for i in range(branch_count(tree)):
        number = nth_branch(tree, i)
        measure_in_context(
            tree, choice.verdicts, &choice.overview, number, <ContextMeasures*>&out[number, 0]
        )
    return measures


cdef dict list_promising(const Choice* choice):
    """Return the promising branches, parents first, and the nearest such one above each."""
    cdef Py_ssize_t i
    cdef int32_t number, parent
    tree = choice.tree
    # For each branch, the place in the list of the nearest promising one at or above it.
    cdef int32_t[::1] place = np.full(2 * tree.n_wells, -1, np.int32)
    numbers = []
    above = []
    for i in reversed(range(branch_count(tree))):
        number = nth_branch(tree, i)
        parent = tree.branches[number].parent
        if parent >= 0:
            place[number] = place[parent]
        if choice.verdicts[number].promising:
            above.append(place[number])
            place[number] = len(numbers)
            numbers.append(number)
    return {"promising": np.array(numbers, np.int32), "above": np.array(above, np.int32)}


cdef dict measure_points(const Membership* members):
    cdef Py_ssize_t point
    cdef Py_ssize_t count = members.wells.land.points.count
    measures = np.empty((count, len(MEASURES["point"])), np.float32)
    cdef float[:, ::1] out = measures
    for point in range(count):
        measure_point(members, point, <PointMeasures*>&out[point, 0])
    return {"points": measures, "label": copy_of(members.label, members.wells.count, np.int32)}


cdef dict describe_choice(const Choice* choice, const Contacts* contacts):
    """Return what only the tests look at."""
    cdef Py_ssize_t i
    cdef int32_t number
    tree = choice.tree
    cdef double[:, ::1] out = np.zeros((4, 2 * tree.n_wells))
    for i in range(branch_count(tree)):
        number = nth_branch(tree, i)
        out[0, number] = tree.branches[number].seam.height
        out[1, number] = choice.verdicts[number].match
        out[2, number] = value_of(&tree.branches[number], &choice.verdicts[number])
        out[3, number] = choice.verdicts[number].owner
    layout = np.dtype([("a", "i4"), ("b", "i4"), ("saddle", "f4"), ("flux", "f4")])
    return dict(
        zip(["height", "match", "value", "owner"], np.asarray(out)),
        island=copy_of(choice.islands.of_well, tree.n_wells, np.int32),
        contacts=copy_of(contacts.items, contacts.count, layout)[["a", "b", "saddle"]],
    )


def own_log(double x):
    return log_of(x)


def own_exp(double x):
    return exp_of(x)


def look(const double[:, ::1] X, size_t n_neighbors):
    """Return the tree of two or more distinct rows, and the measures of its branches and points."""
    cdef Fit fit
    cdef Terrain terrain
    options = default_options()
    begin_call(<mc_workspace*>ws)
    data = read_rows(ws, &X[0, 0], X.shape[0], X.shape[1], &options)
    start_fit(ws, &fit, &data)
    survey_points(ws, &fit.points, NULL, n_neighbors, &terrain)
    link_terrain(ws, &terrain)
    contacts = copy_links(ws, &terrain.wells, &terrain.links)
    islands = find_islands(ws, &terrain.wells, &terrain.links, &contacts, &terrain.parts)
    tree = merge_wells(ws, &terrain.wells, &terrain.links, &islands)
    choice = choose_first(ws, &terrain.land, &tree, &islands)
    if failed(ws):
        raise ValueError(ws.message.decode())
    seen = describe_tree(&fit, &terrain, &tree)
    seen["branches"] = measure_branches(&choice)
    seen |= list_promising(&choice)
    choose_again(ws, &choice)
    members = assign_wells(ws, &terrain.wells, &contacts, &choice)
    if failed(ws):
        raise ValueError(ws.message.decode())
    return seen | measure_points(&members) | describe_choice(&choice, &contacts)


def set_scorer(int scorer, const int32_t[::1] widths, const float[::1] weights):
    """Replace the weights of the first, second or third scorer."""
    memcpy(PROBE_WIDTHS[scorer], &widths[0], widths.shape[0] * sizeof(int32_t))
    memcpy(PROBE_WEIGHTS[scorer], &weights[0], weights.shape[0] * sizeof(float))


def add_up(float[:, ::1] held, const int32_t[:, ::1] children, const int32_t[::1] order):
    """Give each merged branch the sum of its children's rows."""
    cdef Py_ssize_t step, column
    cdef int32_t number
    for step in range(order.shape[0]):
        number = order[step]
        for column in range(held.shape[1]):
            held[number, column] = (
                held[children[number, 0], column] + held[children[number, 1], column]
            )


def reward_slopes(
    const float[::1] worth, const float[::1] mass, const float[::1] reward,
    const int32_t[::1] above, double softness,
):
    """Return the expected reward of a soft choice, and its slope in each branch's worth.

    It is `choose_within`, except that a branch is taken with a chance that rises smoothly with
    its lead over the choice within it. Parents come first, and `above` is -1 for a root.
    """
    cdef Py_ssize_t count = worth.shape[0]
    cdef Py_ssize_t i, up
    cdef double pull, slope_in_lead, reached
    # One more entry stands for what is above the roots.
    cdef double[::1] best_within = np.zeros(count + 1)
    cdef double[::1] reward_within = np.zeros(count + 1)
    cdef double[::1] chance = np.zeros(count)
    cdef double[::1] reach_within = np.ones(count + 1)
    cdef double[::1] pull_within = np.zeros(count + 1)
    slopes = np.empty(count, np.float32)
    cdef float[::1] out = slopes
    for i in reversed(range(count)):
        up = above[i] if above[i] >= 0 else count
        chance[i] = logistic((worth[i] - best_within[i] / mass[i]) / softness)
        best_within[up] += chance[i] * worth[i] * mass[i] + (1 - chance[i]) * best_within[i]
        reward_within[up] += chance[i] * reward[i] + (1 - chance[i]) * reward_within[i]
    for i in range(count):
        up = above[i] if above[i] >= 0 else count
        reached = reach_within[up]
        pull = pull_within[up]  # the slope of the reward in this branch's best value
        slope_in_lead = chance[i] * (1 - chance[i]) / softness * (
            reached * (reward[i] - reward_within[i]) + pull * (worth[i] * mass[i] - best_within[i])
        )
        out[i] = slope_in_lead + pull * chance[i] * mass[i]
        reach_within[i] = reached * (1 - chance[i])
        pull_within[i] = pull * (1 - chance[i]) - slope_in_lead / mass[i]
    return reward_within[count], slopes

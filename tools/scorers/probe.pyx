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
from manifoldc.core.runtime.elementary cimport exp_of, log_of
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


cdef list_promising(const Choice* choice):
    numbers = [nth_branch(choice.tree, i) for i in range(branch_count(choice.tree))]
    return np.array([number for number in numbers if choice.verdicts[number].promising])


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
    seen["promising"] = list_promising(&choice)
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

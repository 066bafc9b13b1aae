# cython: boundscheck=False, wraparound=False, cdivision=True, cpow=True, infer_types=True
"""A window on the core for fit.py and the tests: GHCPC's inner steps, as arrays."""

from libc.stdint cimport int32_t
from libc.stdlib cimport calloc
from libc.string cimport memcpy

from manifoldc.core.calls.call cimport begin_call, read_rows
from manifoldc.core.calls.options cimport default_options
from manifoldc.core.ghcpc.branches cimport BranchTree, branch_count, nth_branch
from manifoldc.core.ghcpc.candidates cimport Candidates, Verdict, find_candidates
from manifoldc.core.ghcpc.choice cimport choose_clusters, value_of
from manifoldc.core.ghcpc.contacts cimport Contacts
from manifoldc.core.ghcpc.context cimport judge_in_context
from manifoldc.core.ghcpc.fitted cimport BRANCH_WEIGHTS, CONTEXT_WEIGHTS
from manifoldc.core.ghcpc.fragments cimport join_fragments
from manifoldc.core.ghcpc.islands cimport find_islands
from manifoldc.core.ghcpc.measures cimport BranchMeasures, measure_branch
from manifoldc.core.ghcpc.membership cimport assign_wells
from manifoldc.core.ghcpc.merging cimport merge_wells
from manifoldc.core.ghcpc.method cimport Terrain, link_terrain, survey_points
from manifoldc.core.ghcpc.setting cimport (
    ClusterMeasures, PointMeasures, Setting, measure_cluster, measure_point, survey_setting,
)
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
cdef PointMeasures no_point
cdef ClusterMeasures no_cluster
# The names of the measures of each kind, in order.
MEASURES = {
    "branch": names_in(no_branch),
    "point": names_in(no_point),
    "cluster": names_in(no_cluster),
}
CANDIDATE = np.dtype([("branch", "i4"), ("parent", "i4"), ("mass", "f4")])
CONTACT = np.dtype([("a", "i4"), ("b", "i4"), ("saddle", "f4"), ("flux", "f4"), ("rest", "V8")])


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


cdef measure_branches(const BranchTree* tree):
    cdef Py_ssize_t i
    cdef int32_t number
    measures = np.zeros((2 * tree.n_wells, len(MEASURES["branch"])), np.float32)
    cdef float[:, ::1] out = measures
    for i in range(branch_count(tree)):
        number = nth_branch(tree, i)
        measure_branch(tree, number, <BranchMeasures*>&out[number, 0])
    return measures


cdef copy_verdicts(const Candidates* candidates):
    cdef Py_ssize_t i
    cdef int32_t number
    verdicts = np.zeros((2 * candidates.tree.n_wells, 2), np.float32)
    cdef float[:, ::1] out = verdicts
    for i in range(branch_count(candidates.tree)):
        number = nth_branch(candidates.tree, i)
        memcpy(&out[number, 0], &candidates.verdicts[number], sizeof(Verdict))
    return verdicts


cdef dict measure_setting(const Setting* setting):
    cdef Py_ssize_t i
    members = setting.members
    points = np.empty((members.wells.land.points.count, len(MEASURES["point"])), np.float32)
    clusters = np.empty((members.n_clusters, len(MEASURES["cluster"])), np.float32)
    cdef float[:, ::1] points_out = points
    cdef float[:, ::1] clusters_out = clusters
    for i in range(points_out.shape[0]):
        measure_point(setting, i, <PointMeasures*>&points_out[i, 0])
    for i in range(clusters_out.shape[0]):
        measure_cluster(setting, i, <ClusterMeasures*>&clusters_out[i, 0])
    label = copy_of(members.label, members.wells.count, np.int32)
    return {"points": points, "clusters": clusters, "label": label}


cdef dict describe_choice(
    const Candidates* candidates, const int32_t* owner, const Contacts* contacts
):
    """Return what only the tests look at."""
    cdef Py_ssize_t i
    cdef int32_t number, chosen
    tree = candidates.tree
    cdef double[:, ::1] out = np.zeros((4, 2 * tree.n_wells))
    for i in range(branch_count(tree)):
        number = nth_branch(tree, i)
        out[0, number] = tree.branches[number].seam.height
        out[1, number] = value_of(candidates, number)
        out[2, number] = tree.branches[number].core
    for i in range(tree.n_wells):
        chosen = owner[candidates.nearest[i]]
        out[3, i] = candidates.items[chosen].branch if chosen >= 0 else -1
    return dict(
        zip(["height", "value", "core", "owner"], np.asarray(out)),
        verdicts=copy_verdicts(candidates),
        island=copy_of(candidates.islands.of_well, tree.n_wells, np.int32),
        contacts=copy_of(contacts.items, contacts.count, CONTACT)[["a", "b", "saddle"]],
        flux=copy_of(contacts.items, contacts.count, CONTACT)["flux"],
    )


def own_log(double x):
    return log_of(x)


def own_exp(double x):
    return exp_of(x)


cdef raise_if_failed():
    if failed(ws):
        raise ValueError(ws.message.decode())


def look(const double[:, ::1] X, size_t n_neighbors):
    """Return the tree of two or more distinct rows, and the measures of its branches and points."""
    cdef Fit fit
    cdef Terrain terrain
    cdef Setting setting
    options = default_options()
    begin_call(<mc_workspace*>ws)
    data = read_rows(ws, &X[0, 0], X.shape[0], X.shape[1], &options)
    start_fit(ws, &fit, &data)
    survey_points(ws, &fit.points, NULL, n_neighbors, &terrain)
    link_terrain(ws, &terrain)
    contacts = &terrain.links.contacts
    islands = find_islands(ws, &terrain.wells, contacts, &terrain.parts)
    tree = merge_wells(ws, &terrain.wells, &terrain.links, &islands)
    candidates = find_candidates(ws, &tree, &islands)
    raise_if_failed()
    seen = describe_tree(&fit, &terrain, &tree)
    seen["branches"] = measure_branches(&tree)
    seen["first_verdicts"] = copy_verdicts(&candidates)
    seen["candidates"] = copy_of(candidates.items, candidates.count, CANDIDATE)
    context = judge_in_context(ws, &candidates)
    owner = choose_clusters(ws, &candidates)
    raise_if_failed()
    seen |= describe_choice(&candidates, owner, contacts)
    join_fragments(ws, &candidates, contacts, owner)
    members = assign_wells(ws, &terrain.wells, contacts, &candidates, owner)
    survey_setting(ws, &members, &context, contacts, &setting)
    raise_if_failed()
    return seen | measure_setting(&setting)


def set_scorer(str name, const float[::1] weights):
    """Replace the weights of the scorer "branch" or "context"."""
    cdef float* target = BRANCH_WEIGHTS if name == "branch" else CONTEXT_WEIGHTS
    memcpy(target, &weights[0], weights.shape[0] * sizeof(float))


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

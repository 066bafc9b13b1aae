# cython: cdivision=True, cpow=True, infer_types=True
"""GHCPC: HCPC's stages along the neighbour graph. docs/ghcpc.md gives the reasons."""

from libc.stdint cimport uint8_t

from manifoldc.core.ghcpc.background cimport SURE_LOG_SCORE, score_points
from manifoldc.core.ghcpc.bridges cimport bridge_pieces
from manifoldc.core.ghcpc.candidates cimport find_candidates
from manifoldc.core.ghcpc.choice cimport choose_clusters
from manifoldc.core.ghcpc.context cimport judge_in_context
from manifoldc.core.ghcpc.fragments cimport join_fragments
from manifoldc.core.ghcpc.hierarchy cimport list_merges, suggest_counts
from manifoldc.core.ghcpc.islands cimport (
    LEAST_GROUP_ROWS, Parts, find_islands, find_parts, unite_touching,
)
from manifoldc.core.ghcpc.knots cimport add_crowded_knots, find_knots
from manifoldc.core.ghcpc.landscape cimport Landscape, Texture, find_radii, recycle_lists
from manifoldc.core.ghcpc.limits cimport apply_limits
from manifoldc.core.ghcpc.links cimport Link, Links, link_wells
from manifoldc.core.ghcpc.local_potential cimport compute_local_potential
from manifoldc.core.ghcpc.membership cimport assign_wells
from manifoldc.core.ghcpc.merging cimport merge_wells
from manifoldc.core.ghcpc.partition cimport (
    Partition, carry_back, declare_noise, make_partition, partition_of_one, place_points,
)
from manifoldc.core.ghcpc.piles cimport (
    flag_all_piles, flag_lone_piles, is_a_few_piles, make_clusters_of_piles,
)
from manifoldc.core.ghcpc.repeats cimport (
    GROUPS, REPEATS_IF_CLUSTERED, Folded, Reading, fold_knots, read_knots, release_lone_knots,
    shows_clusters,
)
from manifoldc.core.ghcpc.rounding cimport spread_rounded_axes
from manifoldc.core.ghcpc.setting cimport Setting, survey_setting
from manifoldc.core.ghcpc.small_groups cimport find_small_groups
from manifoldc.core.ghcpc.wells cimport Wells, find_wells, weigh_wells
from manifoldc.core.graph.adjacency cimport count_edge_ends
from manifoldc.core.graph.sparse_input cimport SparseInput
from manifoldc.core.header cimport mc_options
from manifoldc.core.model.fit cimport Fit
from manifoldc.core.potential.tree cimport EdgeWeightedTree
from manifoldc.core.runtime.elementary cimport exp_of
from manifoldc.core.runtime.memory cimport alloc_flags, alloc_range, alloc_zeros, recycle
from manifoldc.core.runtime.progress cimport begin_stage
from manifoldc.core.runtime.sets cimport new_disjoint_sets
from manifoldc.core.runtime.workspace cimport Workspace, failed
from manifoldc.core.space.points cimport Points

cdef enum:
    # Points are folded or spread at most this often: for rounding error, jitter and stripes.
    MOST_RETRIES = 3


cdef struct Terrain:  # The members point at each other, so it is never copied.
    Landscape land
    Wells wells
    Links links
    Parts parts
    bint is_a_few_piles
    bint holds_no_results  # in the memory that its lists of neighbours had


cdef inline void ghcpc(Workspace* ws, Fit* fit) noexcept nogil:
    cdef Terrain terrain
    cdef const SparseInput* sparse = NULL
    cdef Py_ssize_t retries = MOST_RETRIES
    if fit.sparse.graph.n_nodes > 0:  # A graph cannot be searched again.
        sparse = &fit.sparse
        retries = 0
    partition = partition_points(ws, &fit.points, sparse, fit.options, retries, &terrain)
    if failed(ws):
        return
    if terrain.holds_no_results:
        recycle_lists(ws, &terrain.land)
    flag_noise(ws, fit, &partition)
    if failed(ws):
        return
    apply_limits(ws, fit, &partition)
    if failed(ws):
        return
    list_merges(ws, fit, &partition)
    suggest_counts(ws, fit, &partition.joins)
    keep_results(ws, fit, &partition, &terrain.land)


cdef inline Partition partition_points(
    Workspace* ws, const Points* points, const SparseInput* sparse, const mc_options* options,
    Py_ssize_t retries, Terrain* terrain,
) noexcept nogil:
    """Cluster the points, or else stand-ins for them that have no stripes or near copies."""
    cdef Folded folded
    cdef Terrain again
    cdef Partition trial
    terrain.holds_no_results = False
    if failed(ws) or points.count == 1:
        return partition_of_one(ws, points)

    # Steps 1 and 2: the local potential, and the forest whose trees are wells.
    survey_points(ws, points, sparse, options.n_neighbors, terrain)
    if retries > 0 and not failed(ws) and spread_rounded_axes(ws, &terrain.land, &folded):
        trial = partition_points(ws, &folded.points, NULL, options, retries - 1, &again)
        return carry_back(ws, &trial, points, folded.stand_in)

    # Step 3: links between wells, and the parts that they make.
    link_terrain(ws, terrain)
    if retries > 0 and not failed(ws):
        if fold_repeats(ws, terrain, options, retries, &folded, &trial):
            return carry_back(ws, &trial, points, folded.stand_in)

    # Steps 4 to 6: merge the wells, and choose the clusters and the background.
    return choose_partition(ws, terrain)


cdef inline void survey_points(
    Workspace* ws, const Points* points, const SparseInput* sparse, size_t n_neighbors,
    Terrain* terrain,
) noexcept nogil:
    begin_stage(ws, "neighbors")
    terrain.land = find_radii(ws, points, sparse, n_neighbors)
    begin_stage(ws, "wells")
    find_small_groups(ws, &terrain.land)
    compute_local_potential(ws, &terrain.land)
    terrain.is_a_few_piles = not failed(ws) and is_a_few_piles(&terrain.land)


cdef inline void link_terrain(Workspace* ws, Terrain* terrain) noexcept nogil:
    terrain.wells = find_wells(ws, &terrain.land)
    terrain.links = link_wells(ws, &terrain.wells)
    weigh_wells(ws, &terrain.wells)
    begin_stage(ws, "linkage")
    contacts = &terrain.links.contacts
    touching = new_disjoint_sets(ws, terrain.wells.count)
    unite_touching(ws, contacts, 0, touching)
    cdef Py_ssize_t first_bridge = contacts.count
    bridge_pieces(ws, &terrain.wells, touching, &terrain.links)
    unite_touching(ws, contacts, first_bridge, touching)
    terrain.parts = find_parts(ws, &terrain.wells, touching)


cdef inline bint fold_repeats(
    Workspace* ws, const Terrain* terrain, const mc_options* options, Py_ssize_t retries,
    Folded* folded, Partition* trial,
) noexcept nogil:
    """If some knots are repeated rows, leave the clusters of the folded points in `trial`."""
    cdef Terrain again
    knots = find_knots(ws, &terrain.wells, &terrain.links.contacts, &terrain.parts)
    if knots.census.count == 0:
        return False
    cdef Reading reading = read_knots(ws, &knots)
    if reading == GROUPS:
        return False
    add_crowded_knots(&knots)
    fold_knots(ws, &knots, folded)
    trial[0] = partition_points(ws, &folded.points, NULL, options, retries - 1, &again)
    if failed(ws) or (reading == REPEATS_IF_CLUSTERED and not shows_clusters(trial)):
        return False
    if not release_lone_knots(ws, &knots, folded, trial):
        return True
    if knots.census.count == 0:
        return False
    fold_knots(ws, &knots, folded)
    trial[0] = partition_points(ws, &folded.points, NULL, options, 0, &again)
    return True


cdef inline Partition choose_partition(Workspace* ws, Terrain* terrain) noexcept nogil:
    cdef Setting setting
    wells = &terrain.wells
    begin_stage(ws, "merging")
    contacts = &terrain.links.contacts
    islands = find_islands(ws, wells, contacts, &terrain.parts)
    tree = merge_wells(ws, wells, &terrain.links, &islands)

    begin_stage(ws, "clusters")
    candidates = find_candidates(ws, &tree, &islands)
    context = judge_in_context(ws, &candidates)
    owner = choose_clusters(ws, &candidates)
    join_fragments(ws, &candidates, contacts, owner)
    members = assign_wells(ws, wells, contacts, &candidates, owner)
    survey_setting(ws, &members, &context, contacts, &setting)
    # The results must outlast the tree, whose memory `ghcpc` recycles.
    recycle(ws, terrain.links.items, contacts.count * sizeof(Link))
    terrain.holds_no_results = True
    partition = make_partition(ws, &members, contacts, score_points(ws, &setting))
    recycle(ws, terrain.land.texture, terrain.land.points.count * sizeof(Texture))
    place_points(ws, &members, &partition)
    if failed(ws):
        return partition

    cdef const uint8_t* is_pile = NULL
    if terrain.is_a_few_piles:
        is_pile = flag_all_piles(ws, &partition)
    elif terrain.land.mass != NULL:
        is_pile = flag_lone_piles(ws, &partition)
    if is_pile != NULL:
        make_clusters_of_piles(ws, &partition, is_pile)
    return partition


cdef inline void flag_edgeless(Workspace* ws, const Fit* fit, Partition* partition) noexcept nogil:
    """In a caller's graph, a point with no edges is noise, unless it weighs as much as a group."""
    cdef Py_ssize_t point
    n_ends = count_edge_ends(ws, &fit.sparse.graph)
    if failed(ws):
        return
    for point in range(fit.points.count):
        if n_ends[point] == 0 and fit.points.weight[point] < LEAST_GROUP_ROWS:
            declare_noise(partition, point, exp_of(SURE_LOG_SCORE))


cdef inline void flag_noise(Workspace* ws, Fit* fit, Partition* partition) noexcept nogil:
    """Noise goes by the automatic clusters, so that every cut has the same."""
    cdef Py_ssize_t point
    if fit.sparse.graph.n_nodes > 1:
        flag_edgeless(ws, fit, partition)
    fit.noise = alloc_flags(ws, fit.points.count)
    if failed(ws):
        return
    for point in range(fit.points.count):
        fit.noise[point] = partition.scores.outlier_score[point] > fit.options.noise_threshold


cdef inline void keep_results(
    Workspace* ws, Fit* fit, const Partition* partition, const Landscape* land
) noexcept nogil:
    """The potentials and parents are those of the caller's own points, never of stand-ins."""
    fit.potential_exponent = fit.points.space.exponent
    fit.height_exponent = 0
    fit.outlier_score = partition.scores.outlier_score
    fit.probability = partition.scores.probability
    fit.reach = partition.scores.reach
    fit.automatic_label = partition.label
    fit.sureness = partition.sureness
    fit.n_automatic_labels = partition.n_clusters
    if fit.points.count > 1:
        fit.potential = land.potential
        fit.tree = land.tree
    else:
        fit.potential = <double*>alloc_zeros(ws, 1, sizeof(double))
        fit.tree = EdgeWeightedTree(parent=alloc_range(ws, 1), rho=fit.potential)
    if fit.options.noise_threshold != 1 and not failed(ws):
        scale_reach(fit)


cdef inline void scale_reach(Fit* fit) noexcept nogil:
    cdef Py_ssize_t point
    for point in range(fit.points.count):
        if fit.reach[point] > 0:
            fit.reach[point] *= fit.options.noise_threshold

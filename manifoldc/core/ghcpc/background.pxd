# cython: cdivision=True, cpow=True, infer_types=True
"""Which points are background, and how surely the others belong to their clusters."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from manifoldc.core.ghcpc.branches cimport LEAST_RIM
from manifoldc.core.ghcpc.choice cimport Choice
from manifoldc.core.ghcpc.contacts cimport Contacts, flood
from manifoldc.core.ghcpc.fitted cimport point_scorer
from manifoldc.core.ghcpc.islands cimport is_in_small_island
from manifoldc.core.ghcpc.landscape cimport POINTS_PER_TASK, span_at, stretch_of
from manifoldc.core.ghcpc.measures cimport LEAST_ROUGHNESS, contrast_scale
from manifoldc.core.ghcpc.network cimport CASES_PER_BATCH, Batch, outputs, run_network, set_case
from manifoldc.core.ghcpc.spectra cimport N_TAIL_MARKS, level_bin, log_share_beside
from manifoldc.core.ghcpc.wells cimport Wells
from manifoldc.core.runtime.elementary cimport exp_of, logistic
from manifoldc.core.runtime.memory cimport (
    alloc_doubles, alloc_indices, alloc_zeros, mark_scratch, release_scratch,
)
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace, failed


cdef extern from *:
    """
    #define LOG_ODDS_PER_LOG_SCORE 8.0
    #define FAR_OUT_RADII 100.0
    #define SURE_LOG_SCORE 1.0
    """
    # The scorer's log odds run from about -16 to 16, so most outlier scores lie between 0.1 and 10.
    const double LOG_ODDS_PER_LOG_SCORE
    # A point this many times as lonely as its cluster's usual one is noise, whatever the scorer
    # says, and the lonelier the more so.
    const double FAR_OUT_RADII
    # What is settled by rule gets a log score at least this far from 0.
    const double SURE_LOG_SCORE


cdef struct Membership:  # of the wells in the chosen clusters
    const Wells* wells
    const Choice* choice
    Py_ssize_t n_clusters
    int32_t* label  # each well's cluster. A well that no chosen branch owns joins one nearby.
    int32_t* branch  # of each cluster
    double* far_out  # for each cluster, the radius from which a point is surely noise
    float* foreign  # the share of each well's flux that leads to other clusters


cdef struct PointMeasures:  # like those of measures.pxd
    float contrast_to_core  # These five are of the point against its cluster, and so on.
    float contrast_to_cluster
    float contrast_to_rim
    float contrast_to_background
    float contrast_to_well
    float bump
    float fine
    float mutual
    float inverse_dimension
    float log_k
    float is_owned
    float foreign
    float well_background
    float parent_background  # of the branch that its well merges into
    float cluster_match
    float cluster_background
    float cluster_log_mass
    float cluster_rough
    float covered
    float all_background
    float log_count
    float background_spread
    float background_dimension
    float all_parted
    float log_tail  # The rest are from the spectrum of densities, at the point's level.
    float log_share
    float share_sparser
    float share_denser
    float share_much_denser
    float log_total_mass
    float tail_marks[N_TAIL_MARKS]


cdef struct PointScores:  # for each point
    double* outlier_score
    double* probability
    double* reach  # the radius, as a span, that would score 1


cdef struct PointScoreJob:
    const Membership* membership
    PointScores out


cdef inline Membership assign_wells(
    Workspace* ws, const Wells* wells, const Contacts* contacts, const Choice* choice
) noexcept nogil:
    cdef Membership members
    cdef Py_ssize_t well, i
    cdef int32_t owner
    cdef double radius
    members.wells = wells
    members.choice = choice
    members.n_clusters = 0
    members.label = alloc_indices(ws, wells.count)
    members.branch = alloc_indices(ws, wells.count)
    members.far_out = alloc_doubles(ws, wells.count)
    members.foreign = <float*>alloc_zeros(ws, wells.count, sizeof(float))
    since = mark_scratch(ws)
    label_of_branch = alloc_indices(ws, 2 * wells.count)
    flux = <float*>alloc_zeros(ws, wells.count, sizeof(float))
    if failed(ws):
        return members

    memset(label_of_branch, -1, 2 * wells.count * sizeof(int32_t))
    for well in range(wells.count):
        owner = choice.verdicts[well].owner
        if owner >= 0 and label_of_branch[owner] < 0:
            label_of_branch[owner] = <int32_t>members.n_clusters
            members.branch[members.n_clusters] = owner
            radius = span_at(choice.tree.branches[owner].level)
            members.far_out[members.n_clusters] = FAR_OUT_RADII * radius
            members.n_clusters += 1
        members.label[well] = label_of_branch[owner] if owner >= 0 else -1
    flood(ws, contacts, members.label, wells.count)

    for i in range(contacts.count):
        contact = contacts.items[i]
        flux[contact.a] += contact.flux
        flux[contact.b] += contact.flux
        if members.label[contact.a] != members.label[contact.b]:
            members.foreign[contact.a] += contact.flux
            members.foreign[contact.b] += contact.flux
    for well in range(wells.count):
        members.foreign[well] /= flux[well] + <float>LEAST_RIM
    release_scratch(ws, since)
    return members


cdef inline void measure_point(
    const Membership* members, Py_ssize_t point, PointMeasures* out
) noexcept nogil:
    land = members.wells.land
    choice = members.choice
    branches = choice.tree.branches
    texture = &land.texture[point]
    cdef int32_t well = land.sites[point].well
    cdef int32_t number = members.branch[members.label[well]]
    cluster = &branches[number]
    cdef float scale = contrast_scale(cluster.inverse_dimension)
    out.contrast_to_core = scale * (cluster.core - texture.level)
    out.contrast_to_cluster = scale * (cluster.level - texture.level)
    out.contrast_to_rim = scale * (cluster.rim_level - texture.level)
    out.contrast_to_background = scale * (choice.overview.background_level - texture.level)
    out.contrast_to_well = scale * (branches[well].core - texture.level)
    out.bump = scale * texture.bump
    out.fine = texture.fine
    out.mutual = texture.mutual
    out.inverse_dimension = cluster.inverse_dimension
    out.log_k = choice.tree.log_k
    out.is_owned = choice.verdicts[well].owner >= 0
    out.foreign = members.foreign[well]
    out.well_background = choice.verdicts[well].background
    out.parent_background = choice.verdicts[max(branches[well].parent, 0)].background
    out.cluster_match = choice.verdicts[number].match
    out.cluster_background = choice.verdicts[number].background
    out.cluster_log_mass = cluster.log_mass
    out.cluster_rough = scale * sqrtf(cluster.rough + LEAST_ROUGHNESS)
    out.covered = choice.overview.covered
    out.all_background = choice.overview.background
    out.log_count = choice.overview.log_count
    out.background_spread = choice.overview.background_spread
    out.background_dimension = choice.overview.background_dimension
    out.all_parted = choice.overview.parted
    spectrum = &choice.overview.densities
    cdef Py_ssize_t bin = level_bin(spectrum, texture.level)
    out.log_tail = spectrum.log_tail[bin]
    out.log_share = spectrum.log_share[bin]
    out.share_sparser = log_share_beside(spectrum, bin, 1)
    out.share_denser = log_share_beside(spectrum, bin, -1)
    out.share_much_denser = log_share_beside(spectrum, bin, -2)
    out.log_total_mass = branches[choice.tree.root].log_mass
    memcpy(out.tail_marks, spectrum.tail_marks, sizeof(spectrum.tail_marks))


cdef inline void apply_rules(
    const Membership* members, Py_ssize_t point, double* log_score, double* log_odds_right
) noexcept nogil:
    """Overrule the scorer on points that are alone, and on small islands and their strays."""
    land = members.wells.land
    islands = members.choice.islands
    cdef int32_t well = land.sites[point].well
    if is_in_small_island(islands, well):
        log_score[0] = -SURE_LOG_SCORE if islands.is_solid[well] else SURE_LOG_SCORE
        log_odds_right[0] = INFINITY
    if islands.is_alone[well]:
        log_score[0] = max(log_score[0], SURE_LOG_SCORE)
    # No point is surer of its cluster than of being in any.
    log_odds_right[0] = min(log_odds_right[0], -LOG_ODDS_PER_LOG_SCORE * log_score[0])


cdef inline void score_point_range(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <PointScoreJob*>context
    members = job.membership
    land = members.wells.land
    cdef double radius, far_out
    cdef Batch batch
    cdef PointMeasures measures
    cdef Py_ssize_t start = first
    cdef Py_ssize_t count, lane, point
    # Until the batches are done, these two hold a log and log odds.
    score = job.out.outlier_score
    probability = job.out.probability
    while start < stop:
        count = min(stop - start, <Py_ssize_t>CASES_PER_BATCH)
        for lane in range(count):
            measure_point(members, start + lane, &measures)
            set_case(&batch, lane, &measures, sizeof(measures))
        run_network(point_scorer(), &batch, count)
        for lane in range(count):
            point = start + lane
            score[point] = outputs(&batch, 0)[lane] / LOG_ODDS_PER_LOG_SCORE
            probability[point] = outputs(&batch, 1)[lane]
            apply_rules(members, point, score + point, probability + point)
        start += count
    for point in range(first, stop):
        score[point] = exp_of(score[point])
    for point in range(first, stop):
        probability[point] = logistic(probability[point])
    for point in range(first, stop):
        far_out = members.far_out[members.label[land.sites[point].well]]
        radius = 1 / land.pull[point]
        if radius > far_out:
            score[point] = max(score[point], min(radius / far_out, DBL_MAX))
            probability[point] = 0
        job.out.reach[point] = radius / (stretch_of(land, point) * score[point])


cdef inline PointScores alloc_point_scores(Workspace* ws, Py_ssize_t count) noexcept nogil:
    cdef PointScores scores
    scores.outlier_score = alloc_doubles(ws, count)
    scores.probability = alloc_doubles(ws, count)
    scores.reach = alloc_doubles(ws, count)
    return scores


cdef inline PointScores score_points(Workspace* ws, const Membership* members) noexcept nogil:
    cdef Py_ssize_t count = members.wells.land.points.count
    cdef PointScoreJob job = PointScoreJob(membership=members, out=alloc_point_scores(ws, count))
    parallel_ranges(ws, score_point_range, &job, count, POINTS_PER_TASK)
    return job.out

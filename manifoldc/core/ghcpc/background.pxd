# cython: cdivision=True, cpow=True, infer_types=True
"""The third scorer: which points are background, and how surely the others are placed.

Its first two layers see only a cluster, so they run once for each. They give the biases with
which the other three see that cluster's points.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from manifoldc.core.ghcpc.candidates cimport BRANCHES_PER_TASK
from manifoldc.core.ghcpc.fitted cimport POINT_WEIGHTS
from manifoldc.core.ghcpc.islands cimport is_in_small_island
from manifoldc.core.ghcpc.landscape cimport POINTS_PER_TASK, span_at, stretch_of
from manifoldc.core.ghcpc.membership cimport Membership, branch_of_cluster
from manifoldc.core.ghcpc.network cimport (
    CASES_PER_BATCH, STRIP, Layer, add_to_sums, apply_linear, apply_rectified, case_at, first_layer,
    layer_after, squashed,
)
from manifoldc.core.ghcpc.setting cimport (
    ClusterMeasures, PointMeasures, Setting, measure_cluster, measure_point,
)
from manifoldc.core.runtime.elementary cimport exp_of, logistic
from manifoldc.core.runtime.memory cimport alloc, alloc_doubles
from manifoldc.core.runtime.parallel cimport parallel_ranges
from manifoldc.core.runtime.workspace cimport Workspace

cdef enum:
    CLUSTER_UNITS = 32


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


cdef struct PointScores:  # for each point
    double* outlier_score
    double* probability
    double* reach  # the radius, as a span, that would score 1


cdef struct PointScoreJob:
    const Setting* setting
    float* biases  # a strip for each cluster, with room for whole batches
    double* far_out  # for each cluster, the radius from which a point is surely noise
    PointScores out


cdef inline Layer cluster_layer() noexcept nogil:
    return first_layer(POINT_WEIGHTS, sizeof(ClusterMeasures) // sizeof(float), CLUSTER_UNITS)


cdef inline Layer bias_layer() noexcept nogil:
    return layer_after(cluster_layer(), CLUSTER_UNITS, STRIP)


cdef inline void score_clusters(
    void* context, Py_ssize_t first, Py_ssize_t stop, int worker
) noexcept nogil:
    job = <PointScoreJob*>context
    members = job.setting.members
    cdef ClusterMeasures measures[CASES_PER_BATCH]
    cdef float hidden[CASES_PER_BATCH * CLUSTER_UNITS]
    cdef Py_ssize_t cluster, row
    for cluster in range(first, stop):
        branch = &members.candidates.tree.branches[branch_of_cluster(members, cluster)]
        job.far_out[cluster] = FAR_OUT_RADII * span_at(branch.level)
    while first < stop:
        for row in range(CASES_PER_BATCH):
            measure_cluster(job.setting, case_at(first, row, stop), &measures[row])
        apply_rectified(cluster_layer(), squashed(measures, cluster_layer().n_in), hidden)
        apply_linear(bias_layer(), hidden, job.biases + first * STRIP)
        first += CASES_PER_BATCH


cdef inline int32_t cluster_of(const Membership* members, Py_ssize_t point) noexcept nogil:
    return members.label[members.wells.land.sites[point].well]


cdef inline void score_batch(
    const PointScoreJob* job, Py_ssize_t first, Py_ssize_t stop, float* values
) noexcept nogil:
    """Leave a row of log odds for each point in `values`."""
    cdef PointMeasures measures[CASES_PER_BATCH]
    cdef float hidden[CASES_PER_BATCH * STRIP]
    cdef Py_ssize_t row, point
    entry = layer_after(bias_layer(), sizeof(PointMeasures) // sizeof(float), STRIP)
    middle = layer_after(entry, STRIP, STRIP)
    last = layer_after(middle, STRIP, STRIP)
    for row in range(CASES_PER_BATCH):
        point = case_at(first, row, stop)
        measure_point(job.setting, point, &measures[row])
        biases = job.biases + cluster_of(job.setting.members, point) * STRIP
        memcpy(values + row * STRIP, biases, STRIP * sizeof(float))
    add_to_sums(entry, squashed(measures, entry.n_in), 0, values)
    apply_rectified(middle, values, hidden)
    apply_linear(last, hidden, values)


cdef inline void apply_rules(
    const Membership* members, Py_ssize_t point, double* log_score, double* log_odds_right
) noexcept nogil:
    """Overrule the scorer on points that are alone, and on small islands and their strays."""
    islands = members.candidates.islands
    cdef int32_t well = members.wells.land.sites[point].well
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
    members = job.setting.members
    land = members.wells.land
    cdef float outputs[CASES_PER_BATCH * STRIP]
    cdef double radius, far_out
    cdef Py_ssize_t start = first
    cdef Py_ssize_t row, point
    # Until the batches are done, these two hold a log and log odds.
    score = job.out.outlier_score
    probability = job.out.probability
    while start < stop:
        score_batch(job, start, stop, outputs)
        for row in range(min(stop - start, <Py_ssize_t>CASES_PER_BATCH)):
            point = start + row
            score[point] = outputs[row * STRIP] / LOG_ODDS_PER_LOG_SCORE
            probability[point] = outputs[row * STRIP + 1]
            apply_rules(members, point, score + point, probability + point)
        start += CASES_PER_BATCH
    for point in range(first, stop):
        score[point] = exp_of(score[point])
    for point in range(first, stop):
        probability[point] = logistic(probability[point])
    for point in range(first, stop):
        far_out = job.far_out[cluster_of(members, point)]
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


cdef inline PointScores score_points(Workspace* ws, const Setting* setting) noexcept nogil:
    cdef Py_ssize_t count = setting.members.wells.land.points.count
    cdef Py_ssize_t n_clusters = setting.members.n_clusters
    cdef PointScoreJob job
    job.setting = setting
    job.biases = <float*>alloc(ws, n_clusters + CASES_PER_BATCH, STRIP * sizeof(float))
    job.far_out = alloc_doubles(ws, n_clusters)
    job.out = alloc_point_scores(ws, count)
    parallel_ranges(ws, score_clusters, &job, n_clusters, BRANCHES_PER_TASK)
    parallel_ranges(ws, score_point_range, &job, count, POINTS_PER_TASK)
    return job.out

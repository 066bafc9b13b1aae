"""manifoldc.h, which documents these names. Written by tools/declarations.py; do not edit."""

from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "manifoldc.h" nogil:
    const int64_t MC_MAX_ROWS
    const int64_t MC_MAX_CELLS

    ctypedef enum mc_status:
        MC_OK
        MC_NO_MEMORY
        MC_CANCELLED
        MC_NULL_POINTER
        MC_BAD_OPTION
        MC_BAD_SHAPE
        MC_TOO_LARGE
        MC_NOT_FINITE
        MC_BAD_VALUE
        MC_TOO_FEW_POINTS

    ctypedef enum mc_metric:
        MC_EUCLIDEAN
        MC_SQEUCLIDEAN
        MC_MANHATTAN
        MC_COSINE
        MC_PRECOMPUTED
        MC_HAVERSINE
        MC_CORRELATION

    ctypedef enum mc_event_kind:
        MC_BIRTH
        MC_DEATH
        MC_MERGE
        MC_SPLIT

    ctypedef struct mc_workspace
    ctypedef struct mc_predictor
    ctypedef struct mc_tracker
    ctypedef int (*mc_progress)(void* context, const char* stage, double fraction) noexcept nogil

    ctypedef struct mc_options:
        size_t size
        int32_t metric
        int32_t assign_noise
        const double* box
        const double* weights
        const double* potential
        const int32_t* groups
        size_t n_clusters
        size_t n_neighbors
        double min_cluster_size
        double scale
        double delta
        double tolerance
        double bandwidth
        double layer_fraction
        double min_cluster_fraction
        size_t graph_neighbors
        double reg
        double decay
        double noise_threshold
        double min_gap
        size_t box_size
        size_t value_size
        int64_t row_stride
        int64_t column_stride
        double cutoff
        size_t min_samples
        double max_shift
        size_t memory
        int32_t exact

    ctypedef struct mc_model:
        size_t n_rows
        size_t n_points
        size_t n_clusters
        size_t n_unsorted
        double delta
        const int32_t* labels
        const int32_t* centers
        const double* potential
        const int32_t* parent
        const double* rho
        const uint8_t* noise
        const double* outlier_score
        const double* reach
        const double* weights
        const int32_t* rank
        const int32_t* merges
        const double* heights
        const double* probabilities
        const double* cluster_scores
        size_t n_suggested
        const int32_t* suggested_counts

    ctypedef struct mc_properties:
        int64_t* sizes
        double* masses
        double* centers
        double* gyration
        double* radii
        uint8_t* percolates
        double* unwrapped

    ctypedef struct mc_event:
        int64_t kind
        int64_t id
        int64_t other

    ctypedef struct mc_tracks:
        size_t n_frames
        size_t n_clusters
        const int64_t* ids
        const double* sizes
        size_t n_events
        const mc_event* events
        size_t checkpoint_size
        const void* checkpoint

    ctypedef struct mc_graph:
        size_t n_nodes
        const int64_t* offsets
        const int32_t* targets
        const double* lengths

    ctypedef struct mc_paths:
        const int32_t* sources
        size_t n_sources
        size_t n_nearest
        double* distances
        float* distances32
        int32_t* predecessors

    const char* mc_status_message(mc_status status)
    mc_workspace* mc_workspace_new()
    void mc_workspace_free(mc_workspace* workspace)
    void mc_workspace_set_threads(mc_workspace* workspace, int n_threads)
    void mc_workspace_set_progress(mc_workspace* workspace, mc_progress progress, void* context)
    size_t mc_workspace_bytes(const mc_workspace* workspace)
    void mc_workspace_trim(mc_workspace* workspace)
    const char* mc_workspace_simd(const mc_workspace* workspace)
    const char* mc_error_detail(const mc_workspace* workspace)
    void mc_options_init(mc_options* options, size_t size)
    mc_status mc_ghcpc(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* labels)
    mc_status mc_hcpc(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* labels)
    mc_status mc_pha(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* labels)
    mc_status mc_cspv(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* labels)
    mc_status mc_gamma_clusters(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* labels)
    mc_status mc_minimum_linkage(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* labels)
    mc_status mc_friends_of_friends(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* labels)
    const mc_model* mc_last_model(const mc_workspace* workspace)
    mc_status mc_cut(mc_workspace* workspace, const mc_model* model, size_t n_clusters,
            int assign_noise, int32_t* labels)
    mc_status mc_linkage(mc_workspace* workspace, const mc_model* model, double* linkage)
    mc_status mc_predictor_new(mc_workspace* workspace, const mc_model* model, const void* x,
            size_t d, const mc_options* options, mc_predictor** predictor)
    void mc_predictor_free(mc_predictor* predictor)
    mc_status mc_predict(mc_workspace* workspace, const mc_predictor* predictor, const double* x,
            size_t n, size_t d, int32_t* labels)
    mc_status mc_nearest(mc_workspace* workspace, const mc_predictor* predictor, const double* x,
            size_t n, size_t d, int32_t* rows, double* distances)
    mc_status mc_predict_strided(mc_workspace* workspace, const mc_predictor* predictor,
            const void* x, size_t n, size_t d, const mc_options* options, int32_t* labels)
    mc_status mc_nearest_strided(mc_workspace* workspace, const mc_predictor* predictor,
            const void* x, size_t n, size_t d, const mc_options* options, int32_t* rows,
            double* distances)
    mc_status mc_cluster_properties(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, const int32_t* labels, size_t n_clusters,
            const mc_properties* properties)
    mc_tracker* mc_tracker_new()
    void mc_tracker_free(mc_tracker* tracker)
    mc_status mc_track(mc_workspace* workspace, mc_tracker* tracker, const mc_model* model,
            const void* x, size_t d, const mc_options* options, const int64_t* particle_ids,
            int64_t* ids)
    const mc_tracks* mc_last_tracks(const mc_tracker* tracker)
    mc_status mc_tracker_resume(mc_workspace* workspace, mc_tracker* tracker,
            const void* checkpoint, size_t size)
    mc_status mc_potential(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, double* potential)
    mc_status mc_potential_matrix(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, double* matrix)
    mc_status mc_edge_weighted_tree(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* parent, double* rho)
    mc_status mc_knee_noise(mc_workspace* workspace, const double* potential, size_t n,
            const mc_options* options, uint8_t* noise)
    mc_status mc_layers(mc_workspace* workspace, const double* potential, size_t n,
            const mc_options* options, uint8_t* low, uint8_t* high)
    mc_status mc_neighbors(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* neighbors, double* distances)
    mc_status mc_geodesic_neighbors(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int32_t* neighbors, double* distances)
    mc_status mc_neighbor_graph(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int64_t* offsets, int32_t* targets, double* lengths)
    mc_status mc_ghcpc_graph(mc_workspace* workspace, const mc_graph* graph,
            const mc_options* options, int32_t* labels)
    mc_status mc_predict_graph(mc_workspace* workspace, const mc_predictor* predictor,
            const mc_graph* graph, int32_t* labels)
    mc_status mc_shortest_paths(mc_workspace* workspace, const mc_graph* graph, int directed,
            const mc_paths* paths)
    mc_status mc_geodesic_distances(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, int connect, const mc_paths* paths)
    mc_status mc_geodesic_distances_graph(mc_workspace* workspace, const mc_graph* graph,
            const mc_options* options, int connect, const mc_paths* paths)
    mc_status mc_reconstruction_weights(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, const int32_t* neighbors, const double* distances,
            double* weights, double* residuals)
    mc_status mc_project(mc_workspace* workspace, const double* x, size_t n, size_t d,
            const double* mean, const double* components, size_t n_components, double* embedding)
    mc_status mc_project_strided(mc_workspace* workspace, const void* x, size_t n, size_t d,
            const mc_options* options, const double* mean, const double* components,
            size_t n_components, double* embedding)

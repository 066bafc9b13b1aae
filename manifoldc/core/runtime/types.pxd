"""The types of manifoldc.h, which documents them."""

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

    ctypedef struct mc_workspace
    ctypedef struct mc_predictor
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

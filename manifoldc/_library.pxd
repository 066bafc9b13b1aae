"""The functions of manifoldc.h, which documents them."""

from libc.stdint cimport int32_t, uint8_t

from manifoldc.core.runtime.types cimport (
    mc_graph, mc_model, mc_options, mc_paths, mc_predictor, mc_progress, mc_status, mc_workspace,
)


cdef extern from "manifoldc.h" nogil:
    const char* mc_status_message(mc_status)
    mc_workspace* mc_workspace_new()
    void mc_workspace_free(mc_workspace*)
    void mc_workspace_set_threads(mc_workspace*, int)
    void mc_workspace_set_progress(mc_workspace*, mc_progress, void*)
    size_t mc_workspace_bytes(const mc_workspace*)
    void mc_workspace_trim(mc_workspace*)
    const char* mc_workspace_simd(const mc_workspace*)
    const char* mc_error_detail(const mc_workspace*)
    void mc_options_init(mc_options*, size_t)

    mc_status mc_ghcpc(mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*)
    mc_status mc_hcpc(mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*)
    mc_status mc_pha(mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*)
    mc_status mc_cspv(mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*)
    mc_status mc_gamma_clusters(
        mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*)
    mc_status mc_minimum_linkage(
        mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*)
    const mc_model* mc_last_model(const mc_workspace*)
    mc_status mc_cut(mc_workspace*, const mc_model*, size_t, int, int32_t*)
    mc_status mc_linkage(mc_workspace*, const mc_model*, double*)
    mc_status mc_predictor_new(
        mc_workspace*, const mc_model*, const double*, size_t, const mc_options*, mc_predictor**)
    void mc_predictor_free(mc_predictor*)
    mc_status mc_predict(
        mc_workspace*, const mc_predictor*, const double*, size_t, size_t, int32_t*)
    mc_status mc_nearest(
        mc_workspace*, const mc_predictor*, const double*, size_t, size_t, int32_t*, double*)

    mc_status mc_potential(
        mc_workspace*, const double*, size_t, size_t, const mc_options*, double*)
    mc_status mc_potential_matrix(
        mc_workspace*, const double*, size_t, size_t, const mc_options*, double*)
    mc_status mc_edge_weighted_tree(
        mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*, double*)
    mc_status mc_knee_noise(mc_workspace*, const double*, size_t, const mc_options*, uint8_t*)
    mc_status mc_layers(
        mc_workspace*, const double*, size_t, const mc_options*, uint8_t*, uint8_t*)

    mc_status mc_neighbors(
        mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*, double*)
    mc_status mc_geodesic_neighbors(
        mc_workspace*, const double*, size_t, size_t, const mc_options*, int32_t*, double*)
    mc_status mc_ghcpc_graph(mc_workspace*, const mc_graph*, const mc_options*, int32_t*)
    mc_status mc_shortest_paths(mc_workspace*, const mc_graph*, int, const mc_paths*)
    mc_status mc_geodesic_distances(
        mc_workspace*, const double*, size_t, size_t, const mc_options*, int, const mc_paths*)

    mc_status mc_reconstruction_weights(
        mc_workspace*, const double*, size_t, size_t, const mc_options*, const int32_t*,
        const double*, double*, double*)
    mc_status mc_project(
        mc_workspace*, const double*, size_t, size_t, const double*, const double*, size_t, double*)

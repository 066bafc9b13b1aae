"""The calls that use vector instructions, as a table with one copy for each instruction set."""

from libc.stdint cimport int32_t

from manifoldc.core.methods.fit cimport Method
from manifoldc.core.methods.predictor cimport Predictor
from manifoldc.core.runtime.types cimport mc_graph, mc_model, mc_options, mc_paths
from manifoldc.core.runtime.workspace cimport Workspace
from manifoldc.core.space.entrance cimport Input
from manifoldc.core.space.neighbors cimport Neighbors


cdef struct Engine:
    Method ghcpc, hcpc, pha, cspv, gamma_clusters, minimum_linkage
    void (*cluster)(Workspace*, Method, const Input*, int32_t*) noexcept nogil
    void (*cluster_graph)(Workspace*, const mc_graph*, const mc_options*, int32_t*) noexcept nogil
    void (*potential)(Workspace*, const Input*, double*) noexcept nogil
    void (*potential_matrix)(Workspace*, const Input*, double*) noexcept nogil
    void (*edge_weighted_tree)(Workspace*, const Input*, int32_t*, double*) noexcept nogil
    void (*build_predictor)(Workspace*, Predictor*, const mc_model*, const Input*) noexcept nogil
    void (*predict)(Workspace*, const Predictor*, const Input*, int32_t*) noexcept nogil
    void (*nearest)(Workspace*, const Predictor*, const Input*, int32_t*, double*) noexcept nogil
    void (*row_neighbors)(Workspace*, const Input*, const Neighbors*) noexcept nogil
    void (*geodesic_neighbors)(Workspace*, const Input*, const Neighbors*) noexcept nogil
    void (*shortest_paths)(Workspace*, const mc_graph*, bint, const mc_paths*) noexcept nogil
    void (*geodesic_distances)(Workspace*, const Input*, bint, const mc_paths*) noexcept nogil
    void (*reconstruct)(Workspace*, const Input*, const Neighbors*, double*, double*) noexcept nogil
    void (*project)(
        Workspace*, const Input*, const double*, const double*, Py_ssize_t, double*
    ) noexcept nogil


# engine.pyx, under the names that setup.py gives it. Off x86-64 they are all the baseline.
cdef extern from * nogil:
    """
    void mc_engine_baseline(void *), mc_engine_avx2(void *), mc_engine_avx512(void *);
    #if !defined(__x86_64__) && !defined(_M_X64)
    #define mc_engine_avx2 mc_engine_baseline
    #define mc_engine_avx512 mc_engine_baseline
    #endif
    """
    void mc_engine_baseline(void* engine)
    void mc_engine_avx2(void* engine)
    void mc_engine_avx512(void* engine)

"""The vectorised core as one unit, which setup.py compiles once for each instruction set."""

from manifoldc.core.api.clustering cimport (
    cluster, cluster_graph, edge_weighted_tree, potential, potential_matrix,
)
from manifoldc.core.api.dispatch cimport Engine
from manifoldc.core.api.graphs cimport (
    geodesic_distances, geodesic_neighbors, row_neighbors, shortest_paths,
)
from manifoldc.core.methods.ghcpc cimport ghcpc
from manifoldc.core.methods.hcpc cimport hcpc
from manifoldc.core.methods.pha cimport cspv, pha
from manifoldc.core.methods.predictor cimport build_predictor, nearest, predict
from manifoldc.core.methods.single_stages cimport gamma_clusters, minimum_linkage
from manifoldc.core.stages.projection cimport project
from manifoldc.core.stages.weights cimport reconstruct


cdef extern from "runtime/standalone.h":
    pass


cdef public void fill_engine "MC_UNIT"(void* table) noexcept nogil:
    engine = <Engine*>table
    engine.ghcpc = ghcpc
    engine.hcpc = hcpc
    engine.pha = pha
    engine.cspv = cspv
    engine.gamma_clusters = gamma_clusters
    engine.minimum_linkage = minimum_linkage
    engine.cluster = cluster
    engine.cluster_graph = cluster_graph
    engine.potential = potential
    engine.potential_matrix = potential_matrix
    engine.edge_weighted_tree = edge_weighted_tree
    engine.build_predictor = build_predictor
    engine.predict = predict
    engine.nearest = nearest
    engine.row_neighbors = row_neighbors
    engine.geodesic_neighbors = geodesic_neighbors
    engine.shortest_paths = shortest_paths
    engine.geodesic_distances = geodesic_distances
    engine.reconstruct = reconstruct
    engine.project = project

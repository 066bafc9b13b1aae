"""The vectorised core as one unit, which setup.py compiles once for each instruction set."""

from manifoldc.core.api cimport clustering
from manifoldc.core.api.dispatch cimport Engine
from manifoldc.core.methods cimport hcpc, pha, predictor, single_stages


cdef extern from "runtime/standalone.h":
    pass


cdef public void fill_engine "MC_UNIT"(void* table) noexcept nogil:
    engine = <Engine*>table
    engine.hcpc = hcpc.hcpc
    engine.pha = pha.pha
    engine.cspv = pha.cspv
    engine.gamma_clusters = single_stages.gamma_clusters
    engine.minimum_linkage = single_stages.minimum_linkage
    engine.cluster = clustering.cluster
    engine.potential = clustering.potential
    engine.potential_matrix = clustering.potential_matrix
    engine.edge_weighted_tree = clustering.edge_weighted_tree
    engine.build_predictor = predictor.build_predictor
    engine.predict = predictor.predict

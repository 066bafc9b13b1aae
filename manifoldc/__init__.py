"""Clustering and embedding of noisy data that lies on curved shapes."""

from manifoldc._paths import get_include, get_library_dir
from manifoldc.clustering import CSPV, HCPC, PHA
from manifoldc.stages import (
    edge_weighted_tree,
    gamma_clusters,
    knee_noise,
    layers,
    minimum_linkage,
    potential,
    potential_matrix,
)

__version__ = "0.1.0"

__all__ = [
    "CSPV",
    "HCPC",
    "PHA",
    "edge_weighted_tree",
    "gamma_clusters",
    "get_include",
    "get_library_dir",
    "knee_noise",
    "layers",
    "minimum_linkage",
    "potential",
    "potential_matrix",
]

"""Clustering and embedding of noisy data that lies on curved shapes."""

from importlib import import_module
from types import ModuleType

from manifoldc._support.paths import get_include, get_library_dir
from manifoldc._support.thread_limits import register_with_threadpoolctl as _register
from manifoldc.clustering import CSPV, GHCPC, HCPC, PHA
from manifoldc.embedding import GNPE, NPE
from manifoldc.friends import FriendsOfFriends
from manifoldc.graphs import geodesic_distances, geodesic_neighbors, neighbor_graph, shortest_paths
from manifoldc.properties import ClusterProperties, cluster_properties
from manifoldc.stages import (
    edge_weighted_tree,
    gamma_clusters,
    knee_noise,
    layers,
    minimum_linkage,
    potential,
    potential_matrix,
)
from manifoldc.storage import load, save
from manifoldc.tracking import Event, Tracker

__version__ = "0.1.0"

__all__ = [
    "CSPV",
    "GHCPC",
    "GNPE",
    "HCPC",
    "NPE",
    "PHA",
    "ClusterProperties",
    "Event",
    "FriendsOfFriends",
    "Tracker",
    "cluster_properties",
    "edge_weighted_tree",
    "gamma_clusters",
    "geodesic_distances",
    "geodesic_neighbors",
    "get_include",
    "get_library_dir",
    "knee_noise",
    "layers",
    "load",
    "minimum_linkage",
    "neighbor_graph",
    "potential",
    "potential_matrix",
    "save",
    "shortest_paths",
]

_register(__version__)


def __getattr__(name: str) -> ModuleType:
    """Import `plot`, and with it Matplotlib, only when it is used."""
    if name == "plot":
        return import_module("manifoldc.plot")
    raise AttributeError(f"module 'manifoldc' has no attribute {name!r}")

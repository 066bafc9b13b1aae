"""Slow, plain versions of the stages, on a full matrix of distances."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def distances(A, B=None, metric="euclidean", box=None):
    B = A if B is None else B
    if metric == "cosine":
        A, B = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (A, B))
        return cdist(A, B, "sqeuclidean") / 2
    total = np.zeros((len(A), len(B)))
    periods = np.broadcast_to(np.inf if box is None else box, A.shape[1])
    for a, b, period in zip(A.T, B.T, periods, strict=True):
        offset = np.abs(a[:, None] - b) % period
        offset = np.minimum(offset, period - offset)
        total += offset if metric == "manhattan" else offset**2
    return np.sqrt(total) if metric == "euclidean" else total


def coordinate_order(X, box=None):
    if box is not None:
        X = np.where(np.isinf(box), X, X % box)
    return np.lexsort(X.T[::-1])


def potential_matrix(dist, scale=10):
    nearest = np.where(dist > 0, dist, np.inf).min(axis=1)
    delta = nearest[nearest <= 1e4 * np.sort(nearest)[len(dist) // 2]].mean() / scale
    return np.where(np.eye(len(dist), dtype=bool), 0, -1 / np.maximum(dist, delta))


def tree(dist, potential, tie_order=None):
    order = np.arange(len(dist)) if tie_order is None else tie_order
    order = order[np.argsort(potential[order], kind="stable")]
    parent = np.full(len(dist), order[0])
    for place, row in enumerate(order[1:], 1):
        parent[row] = order[np.argmin(dist[row, order[:place]])]
    return parent, dist[np.arange(len(dist)), parent]


def components(n, a, b):
    return connected_components(coo_array((np.ones(len(a)), (a, b)), shape=(n, n)))[1]


def knee_noise(potential):
    upper = np.sort(potential)[len(potential) // 2 :]
    return potential > upper[np.argmax(np.linspace(upper[0], upper[-1], len(upper)) - upper)]


def layers(potential, fraction=0.25):
    rising, size = np.sort(potential), int(len(potential) * fraction)
    return potential <= rising[size - 1], potential >= rising[-size]


def gamma_clusters(dist, potential, n_clusters=None, cap=np.inf):
    parent, rho = tree(dist, potential)
    gamma = -potential * np.where(rho == 0, rho.max(), rho)
    limit = np.sort(gamma)[-n_clusters - 1] if n_clusters else gamma.mean() + gamma.std() / 2
    limit = min(limit, cap * np.sort(gamma)[len(gamma) // 2])
    followers = np.flatnonzero(gamma <= limit)
    return components(len(dist), followers, parent[followers])


def merge(dist, groups, n_clusters, min_fraction=0.0):
    """Merge the closest groups until one is left, then undo the last merges that count."""
    n, group, merges = len(dist), groups.copy(), []
    rows, columns = np.triu_indices(n, 1)
    for pair in np.argsort(dist[rows, columns], kind="stable"):
        a, b = rows[pair], columns[pair]
        if group[a] != group[b]:
            smaller = min(np.sum(group == group[a]), np.sum(group == group[b]))
            merges.append((n if smaller >= min_fraction * n else smaller, len(merges), a, b))
            group[group == group[a]] = group[b]
    group = groups.copy()
    for *_, a, b in sorted(merges)[: len(merges) + 1 - n_clusters]:
        group[group == group[a]] = group[b]
    return group


def hcpc(dist, n_clusters):
    potential = potential_matrix(dist).sum(axis=1)
    noise = knee_noise(potential)
    normal = np.flatnonzero(~noise)
    inner, groups = dist[np.ix_(normal, normal)], np.arange(len(normal))
    for number, layer in enumerate(layers(potential[normal]), 1):
        found = gamma_clusters(inner[np.ix_(layer, layer)], potential[normal][layer], cap=10)
        groups[layer] = number * len(dist) + found
    labels = merge(inner, groups, n_clusters, 0.02)
    return labels[dist[:, normal].argmin(axis=1)], noise

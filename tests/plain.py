"""Slow, plain versions of the stages, on a full matrix of distances."""

from types import SimpleNamespace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist
from scipy.special import rel_entr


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


# The automatic counts, for distinct rows of equal weight that come in order of coordinates.


def evidence_needed(n, size):
    return np.log(n / size / max(0.01, 2 / n / (n - 1)))


def saddle_evidence_needed(n, size):
    return 0.7 + np.log(n / size) / 2 if n <= 1000 else evidence_needed(n, size)


def binomial_evidence(hits, misses, chance):
    expected = (hits + misses) * np.array([chance, 1 - chance])
    return rel_entr([hits, misses], expected).sum() if hits > expected[0] else 0


def has_valley(from_start, length):
    shells = np.histogram(from_start[from_start < length * (1 - 1e-9)], 32, (0, length))[0]
    for start in range(1, 32):
        for width in range((start + 1) // 2, 33 - start):
            run = min(start, width)
            peak = np.convolve(shells[:start], np.ones(run), "valid").max()
            valley = shells[start : start + width].sum()
            evidence = binomial_evidence(peak, valley, 2 * run / (2 * run + width))
            if peak >= 2 and evidence > evidence_needed(len(from_start), peak):
                return True
    return False


def saddle_evidence(dist, cores, ends):
    reach = dist[[*cores, *ends]] / (dist[cores] / 2)
    midpoint = np.sqrt(np.maximum((reach[0] ** 2 + reach[1] ** 2) / 2 - 1, 0))
    offset = dist[ends] / (dist[cores] / 2)
    reach[2:] = np.sqrt(np.maximum(reach[2:] ** 2 - offset**2, 0))
    best = 0
    for radius in np.arange(1, 17) / 16:
        inside = np.sum(reach < radius, axis=1) - 1
        saddle = max(*inside[2:], np.sum(midpoint < radius))
        best = max(best, binomial_evidence(min(inside[:2]), saddle, 0.5))
    return best


def channel_evidence(dist, first, second, length, stretch):
    to_first, to_second = dist[first].min(axis=0), dist[second].min(axis=0)
    shore = min(np.sum(to_second[first] < 2 * length), np.sum(to_first[second] < 2 * length))
    if shore <= 3 * stretch:
        return 0
    return binomial_evidence(shore, np.sum((to_first < length) & (to_second < length)), 0.5)


def count_at_best_cut(n, edges, is_real):
    group, gains = np.arange(n), []
    for (a, b), real in zip(edges, is_real, strict=True):
        parted = min(np.sum(group == group[a]), np.sum(group == group[b]))
        gains.append(parted if real else -parted)
        group[group == group[a]] = group[b]
    return 1 + np.argmax(np.cumsum([0, *gains[::-1]]))


def pha_counts(dist, potential):
    """Return the count by valleys, and that at the largest ratio of lengths."""
    n, (parent, rho) = len(dist), tree(dist, potential)
    children, is_real = np.argsort(rho)[:0:-1], []  # longest first
    while len(is_real) < n - 1 and (len(is_real) < 32 or any(is_real[-32:])):
        is_real += [has_valley(dist[i], rho[i]) for i in children[len(is_real) :][:16]]
    is_real += [False] * (n - 1 - len(is_real))
    count = count_at_best_cut(n, np.c_[children, parent[children]][::-1], is_real[::-1])
    longest = rho[children[: int(np.sqrt(n)) + 1]]
    return count, 2 + np.argmax(longest[:-1] / longest[1:])


def describe_merges(dist):
    """Return what the tests need of each merge of single linkage."""
    n, spanning, merges = len(dist), coo_array(minimum_spanning_tree(dist)), []
    groups = [SimpleNamespace(rows=[i], edges=[], core=i) for i in range(n)]
    for length, a, b in sorted(zip(spanning.data, spanning.row, spanning.col, strict=True)):
        for end in (a, b):
            if len(groups[end].rows) == 2:
                groups[end].core = end
        small, large = sorted(
            (groups[a], groups[b]), key=lambda g: (len(g.rows), -sum(g.edges), -g.core)
        )
        inside, size = small.edges + large.edges, len(small.rows)
        merge = SimpleNamespace(ends=(a, b), cores=(small.core, large.core), length=length)
        merge.sides, merge.size = (small.rows, large.rows), size
        merge.stretch = length / np.mean(inside) if inside else 0
        merge.strength = merge.stretch * np.sqrt(2 * size / n)
        means, deviations = np.transpose([spacing(small.edges), spacing(large.edges)])
        merge.empty_share = max(1 - max(means + 2 * deviations) / length, 0)
        merge.is_gap = False
        if small.edges and large.edges:
            fewer = min(len(small.edges), len(large.edges)) + 1
            count = min(len(inside), 2 * fewer - 1)
            evidence = count * np.log1p(max(min((length - means) / deviations), 0) / count)
            merge.is_gap = evidence > evidence_needed(n, min(fewer, n / fewer))
        edges = inside if merge.is_gap else [*inside, length]
        both = SimpleNamespace(rows=small.rows + large.rows, edges=edges, core=large.core)
        for row in both.rows:
            groups[row] = both
        merges.append(merge)
    return merges


def spacing(edges):
    if not edges:
        return 0, 0
    mean = np.mean(edges)
    deviation = np.sqrt((len(edges) * np.var(edges) + mean**2) / (len(edges) + 1))
    return mean, max(deviation, mean / 10)


def islands(dist):
    kept = [m.ends for m in describe_merges(dist) if not m.is_gap or m.size < 5]
    return components(len(dist), *np.transpose(kept))


def noise_off_islands(dist, potential):
    noise, island = knee_noise(potential), islands(dist)
    for members in island == np.unique(island)[:, None]:
        if noise[members].mean() > 0.5:
            noise[members] = knee_noise(potential[members])
    return noise


def linkage_count(dist):
    """Return the count of minimum linkage, and which tests found that there is more than one."""
    n = len(dist)
    merges = sorted(describe_merges(dist), key=lambda m: m.size if m.size < 0.02 * n else n)
    edges, is_real = [m.ends for m in merges], [m.is_gap for m in merges]
    major = [m for m in merges if m.size >= 0.02 * n]
    saddles = [
        m
        for m in major[-50:]
        if saddle_evidence(dist, m.cores, m.ends) > saddle_evidence_needed(n, m.size)
    ]
    found = {
        "gap": any(m.is_gap for m in major),
        "saddle": bool(saddles),
        "valley": any(has_valley(dist[m.cores[0]], dist[m.cores]) for m in major[-16:]),
        "channel": any(
            m.empty_share * channel_evidence(dist, *m.sides, m.length, m.stretch)
            > evidence_needed(n, m.size)
            for m in [m for m in major if m.empty_share > 0][-4:]
        ),
    }
    proofs = {name for name in found if found[name]}
    if not proofs:
        return count_at_best_cut(n, edges, is_real), proofs
    bar = np.clip(0.4 * max(m.strength for m in major), 1, 12)
    opened = saddles + [m for m in major if m.strength > bar]
    shortest = min((m.length for m in opened), default=np.inf)
    is_real = [m.is_gap or (m.size >= 0.02 * n and m.length >= shortest) for m in merges]
    return count_at_best_cut(n, edges, is_real), proofs

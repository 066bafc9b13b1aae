"""Slow, plain versions of GHCPC's steps, on a full matrix of distances between distinct rows."""

from collections import defaultdict

import numpy as np
import plain


class Forest:
    """Steps 1 and 2. `ranked` lists the rows in order of their coordinates."""

    def __init__(self, dist, ranked, k=12):
        self.near = np.argsort(dist)[:, 1 : k + 1]
        self.span = np.take_along_axis(dist, self.near, axis=1)
        self.k = self.near.shape[1]
        floor = self.span.mean(axis=1, keepdims=True) / 4
        self.pull = np.mean(1 / np.maximum(self.span, floor), axis=1)
        bump = self.pull / self.pull[self.near].mean(axis=1)
        self.potential = -self.k * self.pull * np.sqrt(bump)

        sample = self.span[ranked[:: max(len(dist) // 256, 1)][:256]]
        shares = [2 / 3, *(sample[:, 0] / sample[:, 1] if self.k > 1 else [])]
        self.inverse_dimension = np.clip(1 / np.mean(shares) - 1, 0.05, 1)
        self.companions = np.array([self.find_companions(row) for row in range(len(dist))])
        self.farthest = self.span[np.arange(len(dist)), self.companions - 1]
        self.reach = self.farthest * np.where(self.companions > 0, 1.4, 4)
        self.parent = np.array([self.find_parent(row) for row in range(len(dist))])
        self.well = plain.components(len(dist), np.arange(len(dist)), self.parent)

    def find_companions(self, row):
        best, largest = 0, 0
        for count in range(1, self.k):
            group = [row, *self.near[row, :count]]
            if all({other, *self.near[other, :count]} == set(group) for other in group):
                jump = self.span[group, count].min() / self.span[group, count - 1].max()
                needed = (len(self.near) * np.exp(4)) ** (self.inverse_dimension / count)
                if jump > max(np.clip(needed, 1.5, 20), largest):
                    best, largest = count, jump
        return best

    def touches(self, row, place):
        return self.span[row, place] <= min(self.reach[row], self.reach[self.near[row, place]])

    def find_parent(self, row):
        for place, other in enumerate(self.near[row, :3]):
            if self.potential[other] < self.potential[row] and self.touches(row, place):
                return other
        return row


def edges_between(forest, well):
    """Return the flux, the pull and the saddle of each edge, under the set of its ends' wells."""
    near, span, pull = forest.near, forest.span, forest.pull
    edges = defaultdict(list)
    for (i, place), j in np.ndenumerate(near):
        radius, flux = (1 / pull[i] + 1 / pull[j]) / 2, (1 if i in near[j] else 0.1) / forest.k
        edges[frozenset(well[[i, j]])].append((flux, 1 / radius, max(radius, 3 * span[i, place])))
    return edges


def heights(forest):
    """Merge a connected graph's wells in strict order of gamma, and return the sorted heights."""
    span, pull, well = forest.span, forest.pull, forest.well.copy()
    fill, edges = span[:, :-1].mean(axis=1) / span[:, -1], edges_between(forest, well)

    def describe(pair):
        flux, edge_pull, saddle = np.transpose(edges[pair])
        mass = np.array([np.sum(well == group) for group in pair])
        level = np.array([-np.log(pull[well == group].mean()) for group in pair])
        below = np.log(saddle.min()) - level
        small, large = np.sort(mass * ((below + np.sqrt(below**2 + 0.25)) / 2) ** 1.5)
        gamma = small * np.sqrt(large / (flux.sum() + 0.1 / 12))
        inverse = np.clip(1 / fill[np.isin(well, list(pair))].mean() - 1, 0.05, 1)
        floor = np.log(flux @ edge_pull / (flux @ edge_pull**2))
        valley = (floor - max(level.min(), level.max() - inverse)) / inverse
        return gamma, np.log(gamma * np.sqrt(mass.min())) + np.arcsinh(valley) - 4.3, tuple(pair)

    found = []
    while pairs := [pair for pair in edges if len(pair) == 2]:
        _, height, (a, b) = min(map(describe, pairs))
        found.append(height)
        well[well == a] = b
        for pair in [pair for pair in pairs if a in pair]:
            edges[pair - {a} | {b}] += edges.pop(pair)
    return np.sort(found)


def islands(forest):
    """Return each row's island, or -1 for a stray."""
    n = len(forest.near)
    rows, places = np.indices(forest.near.shape).reshape(2, -1)
    others = forest.near.ravel()
    touching = np.array([forest.touches(*edge) for edge in zip(rows, places, strict=True)])
    part = plain.components(n, rows[touching], others[touching])
    size = np.bincount(part)[part]
    solid = (size > forest.k) | ((forest.companions > 0) & (size >= 3))

    void = max(9, (n * np.exp(4)) ** (1 / forest.k)) ** forest.inverse_dimension
    sight = max(void, 1.5) * np.maximum(forest.farthest[rows], forest.farthest[others])
    is_step = solid | (forest.companions > 0)
    joined = (touching | (forest.span.ravel() <= sight)) & is_step[rows] & is_step[others]
    return np.where(solid, plain.components(n, rows[joined], others[joined]), -1)


def best_choice(children, value, allowed, branch):
    """Return the greatest value within a branch, and the branches that make it up."""
    within = [best_choice(children, value, allowed, each) for each in children[branch] if each >= 0]
    total = sum(best for best, _ in within)
    if allowed[branch] and value[branch] > total:
        return value[branch], [branch]
    return total, [each for _, chosen in within for each in chosen]


def join_fragments(owner, contacts, verdicts, core, inverse_dimension):
    """Again and again, give two doubtful owners that touch at a shallow saddle the same number."""
    joined = owner.copy()
    for a, b, saddle in contacts:
        pair = owner[[a, b]].astype(int)
        match, background = verdicts[pair].T
        is_shallow = saddle - core[pair] < 4 * inverse_dimension[pair]
        if np.all((pair >= 0) & (match < 0.35) & (background > 0.04) & is_shallow):
            joined[joined == joined[a]] = joined[b]
    return joined


def flood(label, contacts):
    """Again and again, label the unlabelled well with the lowest saddle to a labelled one."""
    label, contacts = label.copy(), sorted(contacts, key=lambda contact: contact[2])
    while (label < 0).any():
        a, b = next((a, b) for a, b, _ in contacts if (label[a] < 0) != (label[b] < 0))
        label[[a, b]] = max(label[a], label[b])
    return label

"""GHCPC's three scorers, plainly. Each returns two log odds for every case."""

import numpy as np


def split_layers(weights, shapes):
    """Return each layer's biases and weights, which must use up the array."""
    layers = []
    for n_in, n_out in shapes:
        layer, weights = np.split(weights, [(n_in + 1) * n_out])
        layers.append((layer[:n_out], layer[n_out:].reshape(n_in, n_out)))
    assert len(weights) == 0
    return layers


def squash(measures):
    return 12.0 * measures / (12 + np.abs(measures))


def linear(layer, inputs):
    return layer[0] + inputs @ layer[1]


def rectified(layer, inputs):
    return np.maximum(linear(layer, inputs), 0)


def first(weights, measures):
    entry, middle, last = split_layers(weights, [(measures.shape[1], 16), (16, 16), (16, 16)])
    return linear(last, rectified(middle, rectified(entry, squash(measures))))[:, :2]


def second(weights, measures, candidates):
    shapes = [(measures.shape[1], 32), *[(32, 32), (96, 32)] * 3, (32, 16)]
    entry, *rounds, last = split_layers(weights, shapes)
    mass = candidates["mass"]
    is_child_of = candidates["parent"][:, None] == np.arange(len(mass))
    notes = rectified(entry, squash(measures))
    for shared, (_, own) in zip(rounds[::2], rounds[1::2], strict=True):
        summary = np.average(notes, axis=0, weights=mass)
        children = is_child_of.T @ (mass[:, None] * notes) / mass[:, None]
        relatives = np.hstack([notes, is_child_of @ notes, children])
        notes = notes + rectified((linear(shared, summary), own), relatives)
    return linear(last, notes)[:, :2]


def third(weights, clusters, points):
    shapes = [(clusters.shape[1], 32), (32, 16), (points.shape[1], 16), (16, 16), (16, 16)]
    cluster_entry, to_biases, (_, entry), middle, last = split_layers(weights, shapes)
    biases = linear(to_biases, rectified(cluster_entry, squash(clusters)))
    return linear(last, rectified(middle, rectified((biases, entry), squash(points))))[:, :2]

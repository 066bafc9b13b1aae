"""The far field against the exact sum."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import noisy_blobs

import manifoldc as mc

# Enough points for series to be used at every tolerance that is tried.
SIZES = {1: 4_001, 2: 7_003, 3: 10_007}


def directions(rng, n, d):
    X = rng.normal(size=(n, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def uniform(rng, n, d):
    return rng.random((n, d))


def line(rng, n, d):
    return rng.random((n, 1)) * np.arange(1, d + 1)


def lattice(rng, n, d):
    return np.indices([round(n ** (1 / d))] * d).reshape(d, -1).T


def exponential(rng, n, d):
    return directions(rng, n, d) * np.exp(rng.uniform(0, 60, (n, 1)))


def specks(rng, n, d):
    """Some cells are so small beside others that powers of the ratio underflow."""
    return uniform(rng, n, d) * rng.choice([1, 1e-200], (n, 1), p=[0.8, 0.2])


def one_heavy(rng, n):
    """With one source, no errors cancel."""
    return np.where(np.arange(n) == rng.integers(n), 1, 1e-30)


KINDS = {
    "blobs": lambda rng, n, d: (noisy_blobs(n, d, rng), {}),
    "uniform": lambda *size: (uniform(*size), {}),
    "line": lambda *size: (line(*size), {}),
    "shell": lambda *size: (directions(*size) + 1e-9 * uniform(*size), {}),
    "lattice": lambda *size: (lattice(*size), {}),
    "heavy tails": lambda rng, n, d: (rng.standard_cauchy((n, d)), {}),
    "exponential": lambda *size: (exponential(*size), {"delta": 1e-3}),
    "specks": lambda *size: (specks(*size), {"delta": 1e-210}),
    "offset": lambda *size: (uniform(*size) + 1e9, {}),
    "sentinel": lambda rng, n, d: (np.vstack([uniform(rng, n, d), np.full(d, 1e12)]), {}),
    "weights": lambda rng, n, d: (
        uniform(rng, n, d),
        {"sample_weight": 10 ** rng.uniform(-40, 0, n)},
    ),
    "one weight": lambda rng, n, d: (line(rng, n, d), {"sample_weight": one_heavy(rng, n)}),
    "large delta": lambda *size: (line(*size), {"delta": 0.3}),
    "huge delta": lambda *size: (uniform(*size), {"delta": 1e6}),
}


def sample(kind, d):
    return KINDS[kind](np.random.default_rng(d), SIZES[d], d)


def worst_error(X, tolerance, exact, **options):
    return np.abs(mc.potential(X, tolerance=tolerance, **options) / exact - 1).max()


@pytest.mark.parametrize("d", SIZES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_potential_is_within_the_tolerance(kind, d):
    X, options = sample(kind, d)
    exact = mc.potential(X, tolerance=0, **options)
    for tolerance in (0.1, 1e-6):
        assert 0 < worst_error(X, tolerance, exact, **options) <= tolerance


@pytest.mark.parametrize(("n", "d"), [(4_001, 1), (7_003, 2), (17_001, 3)])
def test_each_digit_holds_where_the_bound_is_tightest(n, d):
    X, options = KINDS["one weight"](np.random.default_rng(0), n, d)
    exact = mc.potential(X, tolerance=0, **options)
    for tolerance in np.geomspace(0.1, 1e-12, 12):
        assert 0 < worst_error(X, tolerance, exact, **options) <= tolerance


@pytest.mark.parametrize("d", SIZES)
def test_threads_and_instruction_sets_give_the_same_bits(d, use_simd):
    X, _ = sample("heavy tails", d)
    expected = mc.potential(X, tolerance=1e-3, n_threads=1)
    assert_array_equal(mc.potential(X, tolerance=1e-3, n_threads=3), expected)
    for name in ("baseline", "avx2"):
        use_simd(name)
        assert_array_equal(mc.potential(X, tolerance=1e-3), expected)


@pytest.mark.parametrize(
    ("shape", "tolerance", "options"),
    [
        ((4000, 2), None, {}),
        ((4000, 2), 1e-13, {}),
        ((300, 2), 0.1, {}),
        ((4000, 4), 0.1, {}),
        ((4000, 2), 0.1, {"box": 40}),
        ((4000, 2), 0.1, {"metric": "manhattan"}),
        ((4000, 2), 0.1, {"metric": "sqeuclidean"}),
    ],
)
def test_what_series_cannot_serve_stays_exact(shape, tolerance, options):
    X = noisy_blobs(*shape)
    exact = mc.potential(X, tolerance=0, **options)
    assert_array_equal(mc.potential(X, tolerance=tolerance, **options), exact)


def test_the_default_beyond_50_000_points():
    X = noisy_blobs(50_001, 1)
    assert_array_equal(mc.potential(X), mc.potential(X, tolerance=1e-6))

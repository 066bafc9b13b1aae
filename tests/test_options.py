"""Each estimator hands the core its own options, by name, and nothing else."""

import inspect
import re

import pytest
from numpy.testing import assert_array_equal
from samples import noisy_blobs

import manifoldc as mc
from manifoldc._binding.extension import DEFAULTS, Options

X = noisy_blobs(400, 3)
PUBLIC = [getattr(module, name) for module in (mc, mc.plot) for name in module.__all__]


def test_a_count_does_not_change_cspv():
    model = mc.CSPV()
    model.n_clusters = 17
    assert_array_equal(model.fit_predict(X), mc.CSPV().fit_predict(X))


def test_a_subclass_may_have_its_own_scale():
    class Standardised(mc.GHCPC):
        def __init__(self, scale="standard"):
            super().__init__()
            self.scale = scale

    assert_array_equal(Standardised().fit_predict(X), mc.GHCPC().fit_predict(X))


def test_a_decay_does_not_change_npe():
    model = mc.NPE()
    model.decay = 5
    assert_array_equal(model.fit_transform(X), mc.NPE().fit_transform(X))


@pytest.mark.parametrize("name", ["n_neighbours", "size"])
def test_an_unknown_option_is_an_error(name):
    with pytest.raises(TypeError, match=name):
        Options(**{name: 3})


def test_none_is_only_for_an_option_that_may_be_left_out():
    assert Options(n_clusters=None, tolerance=None).tolerance == DEFAULTS.tolerance
    with pytest.raises(TypeError, match="n_neighbors must be an integer"):
        Options(n_neighbors=None)


OWN_DEFAULTS = {("GNPE", "graph_neighbors"), ("FriendsOfFriends", "min_cluster_size")}


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_signatures_and_docstrings_have_the_defaults_of_the_core(public):
    parameters = inspect.signature(public).parameters
    for name, parameter in parameters.items():
        if hasattr(DEFAULTS, name) and parameter.default is not parameter.empty:
            # In the core too, each function has its own default for `exact`.
            has_its_own = name == "exact" or (public.__name__, name) in OWN_DEFAULTS
            assert parameter.default in (None, getattr(DEFAULTS, name)) or has_its_own
    for name, stated in re.findall(r"(?m)^ *(\w+) : .*, default (\S+)$", public.__doc__):
        default = parameters[name].default
        assert stated == getattr(default, "__name__", str(default)).removesuffix(".0")

import os

import pytest
from hypothesis import settings

from manifoldc import _binding

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def use_simd(monkeypatch):
    """Cap the instruction set of the calls that follow, and return the one that they get."""

    def use(name):
        monkeypatch.setenv("MANIFOLDC_SIMD", name)
        _binding.release_memory()
        return _binding.simd()

    yield use
    _binding.release_memory()

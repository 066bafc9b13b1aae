import os

import pytest
from hypothesis import settings

from manifoldc._binding import extension

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def use_simd(monkeypatch):
    """Cap the instruction set of the calls that follow, and return the one that they get."""

    def use(name):
        monkeypatch.setenv("MANIFOLDC_SIMD", name)
        extension.release_memory()
        return extension.simd()

    yield use
    extension.release_memory()

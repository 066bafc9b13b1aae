"""The step of the build that takes Python out of the core's C."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from setuptools.errors import CompileError

ROOT = Path(__file__).parent.parent
TWICE = "cdef public int twice(int x) noexcept nogil:\n    return 2 * x\n"


@pytest.fixture
def without_python(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return importlib.import_module("translate").without_python


def cythonized(text, folder):
    (folder / "unit.pyx").write_text(text)
    subprocess.run([sys.executable, "-m", "cython", "-3", "unit.pyx"], cwd=folder, check=True)
    return (folder / "unit.c").read_text("utf-8")


def test_only_the_functions_are_left(without_python, tmp_path):
    code = without_python(cythonized(TWICE, tmp_path))
    assert "int twice(int" in code
    assert "Python.h" not in code
    assert "PyObject" not in code


def test_another_layout_fails_clearly(without_python, tmp_path):
    module = cythonized(TWICE, tmp_path).replace("section: module_code", "section: body")
    with pytest.raises(CompileError, match="lays out its C"):
        without_python(module)


def test_a_use_of_python_fails_clearly(without_python, tmp_path):
    with pytest.raises(CompileError, match="the C library has no Python"):
        without_python(cythonized("cdef public object nothing():\n    return []\n", tmp_path))

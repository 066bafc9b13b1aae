"""The examples run and find what they claim, and so does every Python block of the manual."""

import doctest
import inspect
import pkgutil
import re
import runpy
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import manifoldc as mc

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
MODULES = [m.name for m in pkgutil.walk_packages(mc.__path__, "manifoldc.") if "main" not in m.name]
PUBLIC = [getattr(module, name) for module in (mc, mc.plot) for name in module.__all__]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    mc.plot.pyplot.close("all")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rings", r"GHCPC: 3 clusters.*\nHCPC: 3 clusters.*\nSaved .*rings\.png"),
        ("droplets", r"(.*ids \[0, 1, 2\].*\n){2}.*ids \[0, 1\].*\n.*ids \[0, 1, 3\]"),
        ("mdanalysis_droplets", r"birth.*\n.*birth.*\n60 ps: .*'merge', id=0, others=\(1,\)"),
        ("digits", r"accuracy 0\.9[6-9].*\n.*index 0\.[7-9]"),
        ("table", r"New readings: \[0, 2, -1\]"),
        ("dask_frames", r"\[2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4\]"),
        ("dask_blocks", r"\[0\.33, 0\.33, 0\.33\]"),
    ],
)
def test_example(name, expected):
    if name.startswith("dask"):
        pytest.importorskip("distributed")
    if name.startswith("mdanalysis") and not find_spec("MDAnalysis"):
        pytest.skip("needs MDAnalysis")
    command = [sys.executable, "-X", "utf8", ROOT / "examples" / f"{name}.py"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert re.search(expected, done.stdout)


@pytest.mark.parametrize("module", MODULES)
def test_docstring_examples(module):
    assert doctest.testmod(import_module(module)).failed == 0


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_public_names_have_an_example_and_describe_their_parameters(public):
    assert ">>>" in public.__doc__
    for name in inspect.signature(public).parameters:
        assert re.search(rf"^ *{name} : ", public.__doc__, re.MULTILINE)


# The C guide's blocks are excerpts, which test_c_library.py finds in the examples that it runs.
@pytest.mark.parametrize("page", [p for p in PAGES if p.name != "c-api.md"], ids=lambda p: p.name)
def test_python_blocks(page):
    """A page's blocks share their names. One that starts with a prompt is checked as a doctest."""
    names = {}
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if "from bertopic" in block and not find_spec("bertopic"):
            continue  # It brings PyTorch, which is too large to install for one block.
        if block.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
            names = test.globs
        else:
            exec(block, names)


def test_the_reference_is_up_to_date():
    written = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))["reference"]()
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == written

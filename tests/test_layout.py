"""Rules of the source tree that neither the compiler nor the linker enforces."""

import ast
import re
from pathlib import Path

import pytest
from Cython.Compiler import Nodes
from Cython.Compiler.TreeFragment import parse_from_strings

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "manifoldc"
CORE = PACKAGE / "core"
# Each may import only from itself and from those before it. "core" is the two .pyx files.
LAYERS = ["header", "runtime", "space", "graph", "potential", "model", "hcpc", "ghcpc"]
LAYERS += ["embedding", "frames", "calls", "core"]
PYTHON_LAYERS = ["_binding", "_support", "_base", "manifoldc"]
SOURCES = sorted(path for path in CORE.rglob("*.p[xy][dix]") if path.stat().st_size)
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

every_source = pytest.mark.parametrize("path", SOURCES, ids=lambda p: str(p.relative_to(CORE)))


def layer_of(path):
    return "header" if path.stem == "header" else path.parent.name


def descendants(node):
    yield node
    for name in node.child_attrs:
        children = getattr(node, name)
        for child in children if isinstance(children, list) else [children]:
            if hasattr(child, "child_attrs"):
                yield from descendants(child)


def parse(text):
    """Parse as Cython does, but leave out the files that it would include."""
    return parse_from_strings("source", re.sub(r"(?m)^include .*", "", text))


def upward_imports(text, layer):
    modules = []
    for node in descendants(parse(text)):
        if isinstance(node, Nodes.CImportStatNode):
            modules.append(node.module_name)
        elif isinstance(node, Nodes.FromCImportStatNode):
            start = "." * (node.relative_level or 0) + node.module_name
            modules += [f"{start}.{name}" for _, name, *_ in node.imported_names]
    below = LAYERS[: LAYERS.index(layer) + 1]
    allowed = ("libc.", *(f"manifoldc.core.{name}." for name in below))
    return [module for module in modules if not f"{module}.".startswith(allowed)]


def needs_start_up(text, is_pxd):
    """Return the lines that would work only after an import, which the core never has."""

    def offences(node):
        if isinstance(node, Nodes.StatListNode):
            return [line for each in node.stats for line in offences(each)]
        if isinstance(node, Nodes.CFuncDefNode):  # unless inline, a .pxd's is a null pointer
            fine = "inline" in node.modifiers or not is_pxd
        elif isinstance(node, Nodes.CVarDefNode):  # a variable is never given its value
            has_value = any(getattr(each, "default", None) for each in descendants(node))
            fine = not is_pxd and not has_value
        else:
            fine = re.match("C[A-Z]|FromCImport|Pass", type(node).__name__)
        return [] if fine else [node.pos[1]]

    return offences(parse(text).body)


def test_the_sources_are_found():
    assert {layer_of(path) for path in SOURCES} == set(LAYERS)


@every_source
def test_nothing_imports_upward(path):
    assert upward_imports(path.read_text("utf-8"), layer_of(path)) == []


@pytest.mark.parametrize(
    "line",
    [
        "from manifoldc.core.graph.edges cimport Edge",
        "cimport manifoldc.core.graph.edges as edges",
        "from manifoldc.core cimport graph",
        "from ..graph.edges cimport Edge",
        "cimport libc.math, manifoldc.core.graph.edges",
        "from cpython.exc cimport PyErr_CheckSignals",
    ],
)
def test_an_upward_import_is_noticed(line):
    assert len(upward_imports(line, "space")) == 1


@every_source
def test_nothing_waits_for_an_import_that_never_happens(path):
    assert needs_start_up(path.read_text("utf-8"), path.suffix == ".pxd") == []


@pytest.mark.parametrize(
    ("text", "is_pxd"),
    [
        ("cdef:\n    double scale", True),
        ("cdef const double SCALE", True),
        ("cdef int twice(int x) noexcept nogil", True),
        ("cdef:\n    double scale = 2", False),
        ("scale = 2", False),
    ],
)
def test_a_wait_for_an_import_is_noticed(text, is_pxd):
    assert len(needs_start_up(text, is_pxd)) == 1


@every_source
def test_no_loop_hides_a_condition_in_its_range(path):
    for loop in descendants(parse(path.read_text("utf-8"))):
        if isinstance(loop, Nodes.ForInStatNode):
            kinds = {type(node).__name__ for node in descendants(loop.iterator)}
            assert "CondExprNode" not in kinds, f"line {loop.pos[1]}"


@pytest.mark.parametrize("path", sorted(PACKAGE.glob("_*/*.py")), ids=lambda path: path.name)
def test_no_private_python_imports_upward(path):
    below = PYTHON_LAYERS[: PYTHON_LAYERS.index(path.parent.name) + 1]
    allowed = tuple(f"manifoldc.{name}." for name in below)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0)
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (f"{start}{each.name}." for each in node.names):
                assert name.startswith(allowed) or not name.startswith("manifoldc.")


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]

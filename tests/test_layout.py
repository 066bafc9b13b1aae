"""Rules of the source tree that neither the compiler nor the linker enforces."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CORE = ROOT / "manifoldc" / "core"
LAYERS = ["runtime", "space", "stages", "methods", "api", "exports", "core"]
SOURCES = sorted(path for path in CORE.rglob("*.px[di]") if path.stat().st_size)
SOURCES += sorted(CORE.glob("*.pyx"))
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

every_source = pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)


def test_the_sources_are_found():
    assert {path.parent.name for path in SOURCES} == set(LAYERS)


@every_source
def test_nothing_imports_upward(path):
    allowed = [f"manifoldc.core.{name}" for name in LAYERS[: LAYERS.index(path.parent.name) + 1]]
    for module in re.findall(r"^from (manifoldc\S*) ", path.read_text("utf-8"), re.MULTILINE):
        assert ".".join(module.split(".")[:3]) in allowed


@every_source
def test_nothing_waits_for_an_import_that_never_happens(path):
    """Without one, a plain function in a .pxd file is a null pointer, and a variable is zero."""
    for line in re.findall(r"^cdef (.*)", path.read_text("utf-8"), re.MULTILINE):
        if path.suffix == ".pxd":
            assert re.match("inline |struct |enum|extern ", line)
        else:
            assert "=" not in line.partition("(")[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]

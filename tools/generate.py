"""The files that setup.py generates, and how it tells that one is up to date."""

import hashlib
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import Cython

PACKAGE = Path("manifoldc")
DIRECTIVES = "boundscheck=False,wraparound=False,cdivision=True,cpow=True,infer_types=True"
CAPI = '''"""manifoldc.h for Cython. Generated from _library.pxd and types.pxd; do not edit."""
{types}

# Importing manifoldc.capi, which a cimport does, points these at the library's functions.
{functions}


cdef inline mc_options mc_default_options() noexcept nogil:
    cdef mc_options options
    mc_options_init(&options, sizeof(options))
    return options
'''


def refresh(
    target: Path, inputs: Iterable[Path], recipe: object, make: Callable[[], object]
) -> Path:
    """Make `target`, unless it was last made from the same inputs by the same recipe.

    Contents decide, not dates: pip installs Cython afresh for each build.
    """
    digest = hashlib.sha256(repr(recipe).encode())
    for path in inputs:
        digest.update(path.read_bytes())
    stamp = Path("build", "stamps", hashlib.sha256(bytes(target)).hexdigest()[:16])
    if not (target.exists() and stamp.exists() and stamp.read_text() == digest.hexdigest()):
        for path in (stamp, target):
            path.unlink(missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
        make()
        stamp.write_text(digest.hexdigest())
    return target


def translate(folder: str, source: str) -> Path:
    """Turn a .pyx file into C. It may use the .pxd and .pxi files in and below its folder."""
    path = Path(source)
    target = Path(folder, path.stem + ".c")
    arguments = ["-3", "-X", DIRECTIVES, source, "-o", str(target)]
    return refresh(
        target,
        [path, *sorted(path.parent.rglob("*.px[di]"))],
        [Cython.__version__, arguments],
        lambda: subprocess.run([sys.executable, "-m", "cython", *arguments], check=True),
    )


def write_capi() -> None:
    """Write capi.pxd: the header's types, and a pointer for each of its functions."""
    types = (PACKAGE / "core/runtime/types.pxd").read_text("utf-8").split('"""', 2)[2]
    library = re.sub("#.*", "", (PACKAGE / "_library.pxd").read_text("utf-8"))
    functions = [
        f"cdef {result} (*{name})(\n    {' '.join(parameters.split())}) noexcept nogil"
        for result, name, parameters in re.findall(r"(?m)^ +(\S.*?) (mc_\w+)\(([^)]*)\)", library)
    ]
    integers = sorted(set(re.findall(r"\bu?int\d+_t\b", library)) - set(re.findall(r"\w+", types)))
    types = "".join(f"\nfrom libc.stdint cimport {name}" for name in integers) + types
    text = CAPI.format(types=types, functions="\n".join(functions))
    target = PACKAGE / "capi.pxd"
    if not target.exists() or target.read_text("utf-8") != text:  # another build may be reading it
        target.write_text(text, "utf-8")


def write_finders(lib: Path, version: str) -> None:
    """Write the files by which CMake and pkg-config find the library."""
    for template in Path("tools").glob("*.in"):
        folder = lib / ("pkgconfig" if template.stem.endswith(".pc") else "cmake/manifoldc")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / template.stem).write_text(template.read_text().replace("@VERSION@", version))

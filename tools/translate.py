"""Cython sources as C: whole for an extension module, and without Python for the core."""

import re
import subprocess
import sys
from pathlib import Path

import Cython
from Cython.Build.Dependencies import create_dependency_tree
from incremental import refresh
from setuptools.errors import CompileError

# What the core's own code needs from Python.h and from Cython's preamble.
_PREAMBLE = """\
#define _GNU_SOURCE 1 /* for sched_getaffinity */
#include <stddef.h>
typedef ptrdiff_t Py_ssize_t;
#define CYTHON_INLINE inline
#define __PYX_EXTERN_C extern
#ifndef _MSC_VER
#define CYTHON_UNUSED __attribute__((unused))
#else
#define CYTHON_UNUSED
#pragma fp_contract(off) /* what -ffp-contract=off says to the other compilers */
#endif
"""
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|/\*.*?\*/', re.DOTALL)
_PYTHON_NAME = re.compile(r"\b(?:_?Py(?!_ssize_t\b)[A-Z_]|__Pyx_|__pyx_mstate)\w*")


def translate(source: Path, folder: Path, line_directives: bool) -> Path:
    """Turn a .pyx file into C, unless it and all that it uses are unchanged."""
    target = folder / f"{source.stem}.c"
    arguments = ["-3", str(source), "-o", str(target), *["--line-directives"] * line_directives]

    def run_cython() -> None:
        if subprocess.call([sys.executable, "-m", "cython", *arguments]):
            raise CompileError(f"Cython could not translate {source}")
        if "core" in source.parts:
            target.write_text(without_python(target.read_text("utf-8")), "utf-8")

    inputs = sorted(map(Path, create_dependency_tree().all_dependencies(str(source))))
    return refresh(target, [*inputs, Path(__file__)], [Cython.__version__, arguments], run_cython)


def without_python(module: str) -> str:
    """Keep the declarations and functions of a module, and drop all that starts it up.

    Comments go too. They quote the source, so editing a comment would force a compilation.
    """
    _, *parts = re.split(r"/\* #### Code section: (\w+) ### \*/", module)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    try:
        includes = module.split("/* Early includes */")[1].split("#ifdef _OPENMP")[0]
        declarations = sections["module_declarations"]
        kept = [
            includes,
            sections["numeric_typedefs"],
            sections["type_declarations"],
            declarations[declarations.index("/* Module declarations from") :],
            sections["string_decls"],
            sections["module_code"],
        ]
    except (IndexError, KeyError, ValueError) as error:
        raise CompileError(
            f"Cython {Cython.__version__} lays out its C in a way that tools/translate.py does "
            f"not know ({error!r}). Use a version that pyproject.toml allows."
        ) from None
    code = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", "".join(kept))
    _check_plain(code)
    return _PREAMBLE + re.sub(r"\n\s*\n", "\n", code)


def _check_plain(code: str) -> None:
    if found := _PYTHON_NAME.search(_STRING_OR_COMMENT.sub("", code)):
        raise CompileError(
            f"The core needs {found[0]}, but the C library has no Python. Either the core uses a "
            f"Python feature, or Cython {Cython.__version__} writes its C differently."
        )

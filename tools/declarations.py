"""The files that are derived from manifoldc.h. Every build rewrites them.

core/header.pxd is also committed, so that Cython and editors can read a fresh clone.
``python tools/declarations.py`` fails if that copy is out of date.
"""

import sys
import textwrap
from pathlib import Path

from binding import binding_pxi
from header import Function, Header, read_header
from incremental import write_if_changed

PACKAGE = Path(__file__).parent.parent / "manifoldc"
HEADER_PXD = PACKAGE / "core" / "header.pxd"
LINE_LENGTH = 100

_TOP = '''\
"""manifoldc.h, which documents these names. Written by tools/declarations.py; do not edit."""

from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "manifoldc.h" nogil:
'''
_DEFAULT_OPTIONS = """

cdef inline mc_options mc_default_options() noexcept nogil:
    cdef mc_options options
    mc_options_init(&options, sizeof(options))
    return options
"""


def write_declarations(header: Header) -> None:
    """Write the header for our Cython and for other projects', and the binding's part of it."""
    write_if_changed(HEADER_PXD, _header_pxd(header))
    write_if_changed(PACKAGE / "capi.pxd", _capi_pxd(header))
    write_if_changed(PACKAGE / "_binding" / "from_header.pxi", binding_pxi(header))


def engine_names(header: Header, engine: str) -> list[tuple[str, str]]:
    """Return the macros that give one instruction set's copy of the calls names of its own.

    They rename the header's prototypes too, so the compiler checks each call against its own.
    """
    return [(each.name, f"{each.name}_{engine}") for each in header.functions if each.does_work]


def write_dispatch(header: Header, engines: list[str], target: Path) -> Path:
    """Write each call as a jump to the copy for its workspace's instruction set."""
    lines = ['#include "manifoldc.h"', "int mc_simd_level(const mc_workspace *workspace);"]
    for function in header.functions:
        if not function.does_work:
            continue
        parameters = _parameters(function)
        arguments = ", ".join(each.name for each in function.parameters)
        copies = [f"{function.name}_{engine}" for engine in engines]
        lines += [
            "",
            *(f"mc_status {copy}({parameters});" for copy in copies),
            f"mc_status {function.name}({parameters}) {{",
            f"    static mc_status (*const copies[])({parameters}) = {{{', '.join(copies)}}};",
            "    if (workspace == NULL) return MC_NULL_POINTER;",
            f"    return copies[mc_simd_level(workspace)]({arguments});",
            "}",
        ]
    return write_if_changed(target, "\n".join(lines) + "\n")


def _parameters(function: Function) -> str:
    return ", ".join(map(str, function.parameters))


def _wrapped(line: str) -> str:
    """Break a long declaration between its parameters."""
    unbreakable = line.replace(" ", "\0").replace(",\0", ", ")
    lines = textwrap.wrap(unbreakable, LINE_LENGTH - 4, subsequent_indent=" " * 8)
    return "\n".join(lines).replace("\0", " ")


def _block(opening: str, members: list) -> str:
    return "\n    ".join([f"ctypedef {opening}:", *map(str, members)])


def _types(header: Header) -> str:
    callbacks = [
        _wrapped(f"ctypedef {each.result} (*{each.name})({_parameters(each)}) noexcept nogil")
        for each in header.callbacks
    ]
    paragraphs = [
        "\n".join(f"const int64_t {name}" for name in header.limits),
        *(_block(f"enum {name}", members) for name, members in header.enums.items()),
        "\n".join([*(f"ctypedef struct {name}" for name in header.opaque_types), *callbacks]),
        *(_block(f"struct {name}", fields) for name, fields in header.structs.items()),
    ]
    return _TOP + textwrap.indent("\n\n".join(paragraphs), "    ") + "\n\n"


def _header_pxd(header: Header) -> str:
    lines = [
        _wrapped(f"{each.result} {each.name}({_parameters(each)})") for each in header.functions
    ]
    return _types(header) + textwrap.indent("\n".join(lines), "    ") + "\n"


def _capi_pxd(header: Header) -> str:
    lines = ["# Importing manifoldc.capi, which a cimport does, points these at the library."]
    lines += [
        _wrapped(f"cdef {each.result} (*{each.name})({_parameters(each)}) noexcept nogil")
        for each in header.functions
    ]
    return _types(header) + "\n".join(lines) + "\n" + _DEFAULT_OPTIONS


if __name__ == "__main__":
    if HEADER_PXD.read_text("utf-8") != _header_pxd(read_header()):
        sys.exit(f"{HEADER_PXD} is out of date. Build the project, and commit that file.")

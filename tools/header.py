"""A reader for manifoldc.h, the one place where the C interface is declared.

It knows only the plain C that the header is written in: one field to a declaration, and
named parameters.
"""

import re
from pathlib import Path
from typing import NamedTuple

PATH = Path(__file__).parent.parent / "manifoldc" / "include" / "manifoldc.h"
_COMMENT = r"/\*(?s:.*?)\*/"


class Variable(NamedTuple):
    """A parameter or a field. Its type is written as in Cython, such as ``const double*``."""

    type: str
    name: str
    comment: str = ""

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def is_array(self) -> bool:
        """Whether it is a pointer, which in a struct is always to an array."""
        return self.type.endswith("*")


class Function(NamedTuple):
    """A function, or the type of a callback."""

    result: str
    name: str
    parameters: list[Variable]

    @property
    def does_work(self) -> bool:
        """Whether it is a call on a workspace, and so is compiled for each instruction set."""
        return self.result == "mc_status"


class Header(NamedTuple):
    """All that the header declares, in its order."""

    limits: list[str]
    enums: dict[str, list[str]]
    opaque_types: list[str]
    callbacks: list[Function]
    structs: dict[str, list[Variable]]
    functions: list[Function]


def read_header() -> Header:
    """Parse the header."""
    text = PATH.read_text("utf-8")
    code = re.sub(_COMMENT, "", text)
    enums = re.findall(r"typedef enum (\w+) \{([^}]*)\}", code)
    callbacks = re.findall(r"typedef (\w+) \(\*(\w+)\)\(([^)]*)\)", code)
    structs = re.findall(r"(?s)typedef struct (\w+) \{(.*?)\n\}", text)
    functions = re.findall(r"(?m)^MC_API ([^(]*?)(mc_\w+)\(([^)]*)\)", code)
    return Header(
        limits=re.findall(r"#define (MC_\w+) \d", code),
        enums={name: re.findall(r"MC_\w+", body) for name, body in enums},
        opaque_types=re.findall(r"typedef struct (\w+) \w+;", code),
        callbacks=[_function(*parts) for parts in callbacks],
        structs={name: _fields(body) for name, body in structs},
        functions=[_function(*parts) for parts in functions],
    )


def _type(text: str) -> str:
    return " ".join(text.split()).replace(" *", "*")


def _variable(declaration: str, comment: str = "") -> Variable:
    name = re.findall(r"\w+", declaration)[-1]
    return Variable(_type(declaration.rpartition(name)[0]), name, " ".join(comment[2:-2].split()))


def _function(result: str, name: str, parameters: str) -> Function:
    declarations = [] if parameters == "void" else parameters.split(",")
    return Function(_type(result), name, [_variable(each) for each in declarations])


def _fields(body: str) -> list[Variable]:
    """Return a struct's fields, each with the comment that starts on its line."""
    found = re.findall(rf"{_COMMENT}|(\w[\w *]*); *({_COMMENT})?", body)
    return [_variable(declaration, comment) for declaration, comment in found if declaration]

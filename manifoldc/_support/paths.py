"""Where the C header and libraries are installed."""

import os
import sys

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


def get_include() -> str:
    """Return the folder that holds ``manifoldc.h``.

    Examples
    --------
    >>> import os, manifoldc
    >>> "manifoldc.h" in os.listdir(manifoldc.get_include())
    True
    """
    return os.path.join(_PACKAGE, "include")


def get_library_dir() -> str:
    """Return the folder that holds the static and the shared ``libmanifoldc``.

    Examples
    --------
    >>> import os, manifoldc
    >>> os.path.basename(manifoldc.get_library_dir())
    'lib'
    """
    return os.path.join(_PACKAGE, "lib")


def shared_library() -> str:
    """Return the path of the shared library."""
    suffix = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")
    return os.path.join(get_library_dir(), f"libmanifoldc.{suffix}")

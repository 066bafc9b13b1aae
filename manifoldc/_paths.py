"""Where the C header and libraries are installed."""

import os


def get_include() -> str:
    """Return the folder that holds ``manifoldc.h``.

    Examples
    --------
    >>> import os, manifoldc
    >>> "manifoldc.h" in os.listdir(manifoldc.get_include())
    True
    """
    return os.path.join(os.path.dirname(__file__), "include")


def get_library_dir() -> str:
    """Return the folder that holds the static and the shared ``libmanifoldc``.

    Examples
    --------
    >>> import os, manifoldc
    >>> os.path.basename(manifoldc.get_library_dir())
    'lib'
    """
    return os.path.join(os.path.dirname(__file__), "lib")

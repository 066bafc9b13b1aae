# cython: freethreading_compatible=True
"""The run-time half of ``cimport manifoldc.capi``. It has no Python names.

capi.pxd, which setup.py generates, declares a pointer for each function of manifoldc.h.
This module points them into the shared library, so a caller's extension links to nothing.
"""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer


cdef bind(dict exported):
    from ctypes import CDLL, c_void_p, cast

    from manifoldc._support.paths import shared_library

    library = CDLL(shared_library())  # ctypes never unloads it
    for name, capsule in exported.items():
        pointer = <size_t*>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
        pointer[0] = cast(library[name], c_void_p).value


bind(globals()["__pyx_capi__"])

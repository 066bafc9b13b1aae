/* The core's units are never imported. With their init function static, the compiler
   discards it, and every use of the Python runtime with it. */
#undef PyMODINIT_FUNC
#define PyMODINIT_FUNC static PyObject *

/* Cython also gives each unit one global flag. Name it after the unit, so that the copies
   of the engine do not clash and the library has only mc_ names. */
#define MC_PASTE(a, b) a##b
#define MC_FLAG(unit) MC_PASTE(unit, _is_main)
#define __pyx_module_is_main_manifoldc__core__engine MC_FLAG(MC_UNIT)
#define __pyx_module_is_main_manifoldc__core__library MC_FLAG(MC_UNIT)

#ifdef _MSC_VER
#pragma fp_contract(off) /* what -ffp-contract=off says to the other compilers */
#endif

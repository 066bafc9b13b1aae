"""Compile the core once, and link it into the extension."""

import os
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

INCLUDE = ["manifoldc/include", "manifoldc/core"]
HEADERS = glob("manifoldc/**/*.h", recursive=True)
ABI3 = [("Py_LIMITED_API", "0x030B0000")]
CYTHON = {
    "build_dir": "build/c",
    "compiler_directives": {
        "language_level": 3,
        "boundscheck": False,
        "wraparound": False,
        "cdivision": True,
        "cpow": True,
        "infer_types": True,
    },
}
# No contraction into fused multiply-adds: every instruction set must give the same bits.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-ffp-contract=off", "-fvisibility=hidden"]
FLAGS += ["-fno-wrapv", "-Wno-unused-function"]
X86_ENGINES = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"],
}


class Build(build_ext):
    """Build the core's objects before the extension that links them."""

    def build_extensions(self) -> None:
        """Compile the library's unit, and the engine's for each instruction set."""
        engine, library = (
            cythonize(f"manifoldc/core/{name}.pyx", **CYTHON)[0].sources[0]
            for name in ("engine", "library")
        )
        engines = {"baseline": []}
        if self.plat_name.endswith(("x86_64", "amd64")):
            engines |= X86_ENGINES
        units = [(engine, f"engine_{name}", flags) for name, flags in engines.items()]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(self._compile, [*units, (library, "library", [])]))
        (extension,) = self.extensions
        extension.extra_objects = objects
        extension.depends += objects
        super().build_extensions()

    def _compile(self, unit: tuple[str, str, list[str]]) -> str:
        source, name, flags = unit
        macros = [*ABI3, ("MC_BUILDING", None), ("MC_UNIT", f"mc_{name}")]
        folder = str(Path(self.build_temp, name))
        flags = FLAGS + flags
        return self.compiler.compile([source], folder, macros, INCLUDE, extra_postargs=flags)[0]


binding = Extension(
    "manifoldc._binding",
    ["manifoldc/_binding.pyx"],
    include_dirs=INCLUDE,
    define_macros=ABI3,
    extra_compile_args=["-g0"],
    depends=HEADERS,
    py_limited_api=True,
)
setup(
    ext_modules=cythonize(binding, **CYTHON),
    cmdclass={"build_ext": Build},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)

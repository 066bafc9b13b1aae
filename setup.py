"""Compile the core once, and link it into the extension and into libmanifoldc.

`build_ext --library-only` builds just the C library, also for another platform (see
docs/platforms.md). `--debug` builds the core for a debugger or a sanitizer.
"""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import ClassVar

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent / "tools"))
from generate import refresh, translate, write_capi, write_finders

INCLUDE = ["manifoldc/include", "manifoldc/core"]
HEADERS = sorted(Path("manifoldc").rglob("*.h"))
ABI3 = [("Py_LIMITED_API", "0x030B0000")]

# No contraction into fused multiply-adds: every instruction set must give the same bits.
GCC_FLAGS = ["-fno-math-errno", "-ffp-contract=off", "-fno-wrapv", "-fvisibility=hidden"]
GCC_FLAGS += ["-Wno-unused-function"]
GCC_ENGINES = {
    "avx2": ["-mavx2"],
    "avx512": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"],
}
# /Zc:inline discards the unused Python code, and Py_NO_ENABLE_SHARED its request for
# python3.lib. Without /GL-, only this version of the linker could read the static library.
MSVC_FLAGS = ["/fp:precise", "/Zc:inline", "/Gw", "/GL-", "/DPy_NO_ENABLE_SHARED"]
MSVC_ENGINES = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}


class Build(build_ext):
    """Build the C library, then the extensions."""

    user_options: ClassVar = [*build_ext.user_options, ("library-only", None, "no extensions")]
    boolean_options: ClassVar = [*build_ext.boolean_options, "library-only"]
    library_only = False

    @property
    def _msvc(self) -> bool:
        return self.compiler.compiler_type == "msvc"

    @property
    def _lib(self) -> Path:
        return Path(self.build_lib, "manifoldc", "lib")

    def build_extensions(self) -> None:
        """Translate to C, compile and link, skipping whatever is up to date."""
        if self._msvc and not self.compiler.initialized:
            self.compiler.initialize(self.plat_name)  # before the threads race to
        if self.library_only:
            self.extensions = []
        sources = ["manifoldc/core/engine.pyx", "manifoldc/core/library.pyx"]
        sources += [extension.sources[0] for extension in self.extensions]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            engine, library, *modules = pool.map(partial(translate, self.build_temp), sources)
            units = [(engine, f"engine_{name}", flags) for name, flags in self._engines().items()]
            objects = list(pool.map(self._compile, [*units, (library, "library", [])]))
        self._lib.mkdir(parents=True, exist_ok=True)
        archive = self._link_static(objects)
        self._link_shared(objects)
        write_finders(self._lib, self.distribution.get_version())

        for extension, module in zip(self.extensions, modules, strict=True):
            extension.sources = [str(module)]
            if extension.name == "manifoldc._binding":
                extension.extra_objects = [str(archive)]
                extension.depends = [*extension.depends, str(archive)]
            if self.plat_name.startswith("linux"):  # never bind to another copy of the core
                extension.extra_link_args = ["-Wl,--exclude-libs,ALL", "-lm", "-pthread"]
            if not self._msvc:
                extension.extra_compile_args = [] if self.debug else ["-g0"]
        if not self._msvc:  # some Pythons pass on a run path to their own folder
            linker = self.compiler.linker_so
            self.compiler.linker_so = [word for word in linker if not word.startswith("-Wl,-rpath")]
        super().build_extensions()

    def copy_extensions_to_source(self) -> None:
        """Bring the C library along in an in-place or editable build."""
        super().copy_extensions_to_source()
        shutil.rmtree("manifoldc/lib", ignore_errors=True)  # a loaded file must not be rewritten
        shutil.copytree(self._lib, "manifoldc/lib", dirs_exist_ok=True)

    def _engines(self) -> dict[str, list[str]]:
        """Return the flags of each instruction set that the target may have."""
        target = f"{self.plat_name} {os.environ.get('ARCHFLAGS', '')}"
        if not any(name in target for name in ("x86_64", "amd64", "universal2")):
            return {"baseline": []}
        engines = MSVC_ENGINES if self._msvc else GCC_ENGINES
        if target.startswith("macosx"):  # one command may compile for two architectures
            engines = {
                name: [word for flag in flags for word in ("-Xarch_x86_64", flag)]
                for name, flags in engines.items()
            }
        return {"baseline": [], **engines}

    def _compile(self, unit: tuple[Path, str, list[str]]) -> Path:
        source, name, flags = unit
        if self._msvc:
            command, flags = [self.compiler.cc], [*MSVC_FLAGS, *flags]
        else:
            level = ["-O1", "-g"] if self.debug else ["-O3", "-g0"]
            command, flags = self.compiler.compiler_so, [*level, *GCC_FLAGS, *flags]
            if self.plat_name.startswith("win"):  # MinGW does not align its stack for AVX
                flags.append("-Wa,-muse-unaligned-vector-move")
        macros = [*ABI3, ("MC_BUILDING", None), ("MC_UNIT", f"mc_{name}")]
        target = Path(self.build_temp, name + self.compiler.obj_extension)

        def compile_unit() -> None:
            folder = str(target.with_suffix(""))
            (made,) = self.compiler.compile(
                [str(source)], folder, macros, INCLUDE, extra_postargs=flags
            )
            os.replace(made, target)  # an archive's members need distinct names

        return refresh(target, [source, *HEADERS], [command, flags, macros], compile_unit)

    def _link_static(self, objects: list[Path]) -> Path:
        name = "libmanifoldc_static" if self._msvc else "manifoldc"
        target = self._lib / self.compiler.library_filename(name)
        link = partial(self.compiler.create_static_lib, [*map(str, objects)], name, str(self._lib))
        return refresh(target, objects, [], link)

    def _link_shared(self, objects: list[Path]) -> Path:
        """Link so that a symbol left undefined, such as one of Python's, is an error."""
        if self.plat_name.startswith("win"):
            target = self._lib / "libmanifoldc.dll"
            flags = ["-shared", f"-Wl,--out-implib,{target.with_suffix('.lib')}"]
        elif self.plat_name.startswith("macosx"):
            target = self._lib / "libmanifoldc.dylib"
            flags = ["-dynamiclib", f"-Wl,-install_name,@rpath/{target.name}"]
        else:
            target = self._lib / "libmanifoldc.so"
            flags = ["-shared", f"-Wl,-soname,{target.name},-z,defs,-Bsymbolic", "-lm", "-pthread"]
        if self._msvc:
            link = partial(self.compiler.link_shared_object, [*map(str, objects)], str(target))
            return refresh(target, objects, [], link)
        # Here the compiler's link method would make a module for Python, not a library.
        command = [*self.compiler.compiler_so, *map(str, objects), *flags, "-o", str(target)]
        command += shlex.split(os.environ.get("LDFLAGS", ""))
        return refresh(target, objects, command, partial(subprocess.check_call, command))


write_capi()
setup(
    ext_modules=[
        Extension(
            f"manifoldc.{name}",
            [f"manifoldc/{name}.pyx"],
            include_dirs=INCLUDE,
            define_macros=ABI3,
            depends=[header.as_posix() for header in HEADERS],
            py_limited_api=True,
        )
        for name in ("_binding", "capi")
    ],
    cmdclass={"build_ext": Build},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)

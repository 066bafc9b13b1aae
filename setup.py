"""Compile the core once, and link it into the extension and into libmanifoldc.

`build_ext --library-only` builds just the C library, also for another platform (see
docs/platforms.md). `--debug` builds for a debugger or a sanitizer, with the lines of the Cython
sources. `--baseline-only` leaves out the wider instruction sets, which saves most of the time.
"""

import os
import shlex
import shutil
import struct
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent / "tools"))
from declarations import engine_names, write_declarations, write_dispatch
from header import read_header
from incremental import refresh, write_if_changed
from translate import translate

INCLUDE = ["manifoldc/include", "manifoldc/core"]
HEADERS = sorted(Path("manifoldc").rglob("*.h"))
HEADER = read_header()
MODULES = {
    "manifoldc._binding.extension": "manifoldc/_binding/extension.pyx",
    "manifoldc.capi": "manifoldc/capi.pyx",
}
# Free-threaded Python has no abi3, so there a wheel serves one version.
USES_ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")
MODULE_MACROS = [("Py_LIMITED_API", "0x030B0000")] if USES_ABI3 else [("Py_GIL_DISABLED", "1")]

# No contraction into fused multiply-adds: every instruction set must give the same bits.
GCC_FLAGS = ["-fno-math-errno", "-ffp-contract=off", "-fno-wrapv", "-fvisibility=hidden"]
# Nothing reads the floating-point flags, and caring for them would keep loops from vectorising.
GCC_FLAGS += ["-fno-trapping-math"]
GCC_FLAGS += ["-Wno-unused-function", "-Wno-unused-const-variable"]
GCC_ENGINES = {
    "avx2": ["-mavx2"],
    "avx512": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"],
}
# Without /GL-, only this version of the linker could read the static library.
MSVC_FLAGS = ["/fp:precise", "/Gw", "/GL-"]
MSVC_ENGINES = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}


class Unit(NamedTuple):
    """One run of the C compiler."""

    name: str
    source: Path
    macros: list
    flags: list[str]


class Build(build_ext):
    """Build the C library, then the extensions."""

    user_options: ClassVar = [
        *build_ext.user_options,
        ("library-only", None, "no extensions"),
        ("baseline-only", None, "one instruction set"),
    ]
    boolean_options: ClassVar = [*build_ext.boolean_options, "library-only", "baseline-only"]
    library_only = False
    baseline_only = False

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
        objects = self._compile_all()
        modules = [objects.pop(extension.name) for extension in self.extensions]
        self._lib.mkdir(parents=True, exist_ok=True)
        archive = self._link_static([*objects.values()])
        self._link_shared([*objects.values()])
        self._write_finders()

        for extension, module in zip(self.extensions, modules, strict=True):
            extension.sources = []
            extension.extra_objects = [str(module)]
            if extension.name == "manifoldc._binding.extension":
                extension.extra_objects.append(str(archive))
            extension.depends = extension.extra_objects
            if self.plat_name.startswith("linux"):  # never bind to another copy of the core
                extension.extra_link_args = ["-Wl,--exclude-libs,ALL", "-lm", "-pthread"]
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
        is_x86 = any(name in target for name in ("x86_64", "amd64", "universal2"))
        if self.baseline_only or not is_x86:
            return {"baseline": []}
        engines = MSVC_ENGINES if self._msvc else GCC_ENGINES
        if target.startswith("macosx"):  # one command may compile for two architectures
            engines = {
                name: [word for flag in flags for word in ("-Xarch_x86_64", flag)]
                for name, flags in engines.items()
            }
        return {"baseline": [], **engines}

    def _compile_all(self) -> dict[str, Path]:
        """Return the object files of the core and of the extensions, by name."""
        folder = Path(self.build_temp)
        engines = self._engines()
        sources = [Path("manifoldc/core/engine.pyx"), Path("manifoldc/core/library.pyx")]
        sources += [Path(MODULES[extension.name]) for extension in self.extensions]
        to_c = partial(translate, folder=folder, line_directives=bool(self.debug))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            engine, library, *modules = pool.map(to_c, sources)
            dispatch = write_dispatch(HEADER, [*engines], folder / "dispatch.c")
            core_flags = MSVC_FLAGS if self._msvc else GCC_FLAGS
            units = [
                Unit(f"engine_{name}", engine, engine_names(HEADER, name), core_flags + flags)
                for name, flags in engines.items()
            ]
            exported = [("MC_BUILDING", None), ("MC_N_ENGINES", str(len(engines)))]
            units.append(Unit("library", library, exported, core_flags))
            units.append(Unit("dispatch", dispatch, exported, core_flags))
            for extension, module in zip(self.extensions, modules, strict=True):
                units.append(Unit(extension.name, module, MODULE_MACROS, []))
            objects = pool.map(self._compile, units)
            return {unit.name: made for unit, made in zip(units, objects, strict=True)}

    def _compile(self, unit: Unit) -> Path:
        if self._msvc:
            command = [self.compiler.cc]
            flags = unit.flags
        else:
            command = self.compiler.compiler_so
            flags = [*(["-O1", "-g"] if self.debug else ["-O3", "-g0"]), *unit.flags]
            if self.plat_name.startswith("win"):  # MinGW does not align its stack for AVX
                flags.append("-Wa,-muse-unaligned-vector-move")
        folder = Path(self.build_temp, unit.name)
        target = Path(self.build_temp, unit.name + self.compiler.obj_extension)

        def compile_unit() -> None:
            (made,) = self.compiler.compile(
                [str(unit.source)], str(folder), unit.macros, INCLUDE, extra_postargs=flags
            )
            os.replace(made, target)  # an archive's members need distinct names

        return refresh(target, [unit.source, *HEADERS], [command, flags, unit.macros], compile_unit)

    def _write_finders(self) -> None:
        """Write the files by which CMake and pkg-config find the library."""
        for template in Path("tools").glob("*.in"):
            is_pkg_config = template.stem.endswith(".pc")
            folder = self._lib / ("pkgconfig" if is_pkg_config else "cmake/manifoldc")
            folder.mkdir(parents=True, exist_ok=True)
            text = template.read_text().replace("@VERSION@", self.distribution.get_version())
            text = text.replace("@POINTER_SIZE@", str(struct.calcsize("P")))
            (folder / template.stem).write_text(text)

    def _write_exports(self) -> Path:
        """List the DLL's functions. If the objects did, all that links them would export them."""
        names = [function.name for function in HEADER.functions]
        text = "\n".join(["EXPORTS", *names, ""])
        return write_if_changed(Path(self.build_temp, "libmanifoldc.def"), text)

    def _link_static(self, objects: list[Path]) -> Path:
        name = "libmanifoldc_static" if self._msvc else "manifoldc"
        target = self._lib / self.compiler.library_filename(name)
        link = partial(self.compiler.create_static_lib, [*map(str, objects)], name, str(self._lib))
        return refresh(target, objects, [], link)

    def _link_shared(self, objects: list[Path]) -> Path:
        """Link so that a symbol left undefined, such as one of Python's, is an error."""
        inputs = objects
        if self.plat_name.startswith("win"):
            target = self._lib / "libmanifoldc.dll"
            exports = self._write_exports()
            inputs = [*objects, exports]
            flags = ["-shared", f"-Wl,--out-implib,{target.with_suffix('.lib')}"]
        elif self.plat_name.startswith("macosx"):
            target = self._lib / "libmanifoldc.dylib"
            flags = ["-dynamiclib", f"-Wl,-install_name,@rpath/{target.name}"]
        else:
            target = self._lib / "libmanifoldc.so"
            flags = ["-shared", f"-Wl,-soname,{target.name},-z,defs,-Bsymbolic", "-lm", "-pthread"]
        if self._msvc:
            link = partial(
                self.compiler.link_shared_object,
                [*map(str, objects)],
                str(target),
                extra_postargs=[f"/DEF:{exports}"],
            )
            return refresh(target, inputs, [], link)
        # Here the compiler's link method would make a module for Python, not a library.
        command = [*self.compiler.compiler_so, *map(str, inputs), *flags, "-o", str(target)]
        command += shlex.split(os.environ.get("LDFLAGS", ""))
        return refresh(target, inputs, command, partial(subprocess.check_call, command))


write_declarations(HEADER)
setup(
    ext_modules=[
        Extension(name, [source], py_limited_api=USES_ABI3) for name, source in MODULES.items()
    ],
    cmdclass={"build_ext": Build},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if USES_ABI3 else {},
)

"""Print what a build needs to use the C library: ``python -m manifoldc --help``."""

import argparse
import os
import shlex
import subprocess

from manifoldc import __version__, get_include, get_library_dir


def link_flags(static: bool) -> list[str]:
    """Return what links a program to the library, and lets it find a shared one as it runs."""
    folder = get_library_dir()
    if os.name == "nt":
        return [os.path.join(folder, "libmanifoldc_static.lib" if static else "libmanifoldc.lib")]
    if static:
        return [os.path.join(folder, "libmanifoldc.a"), "-lm", "-pthread"]
    return [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lmanifoldc"]


def main() -> None:
    """Print flags on one line, quoted for a shell, and each folder on a line as it is."""
    parser = argparse.ArgumentParser(
        "python -m manifoldc", description="Print what a build needs to use the C library."
    )
    for option, meaning in {
        "--cflags": "the compiler's flags",
        "--libs": "the linker's flags, for the shared library",
        "--static": "with --libs: for the static library instead",
        "--cmake-dir": "the folder to give CMake as manifoldc_DIR",
        "--pkgconfig-dir": "the folder to add to PKG_CONFIG_PATH",
    }.items():
        parser.add_argument(option, action="store_true", help=meaning)
    parser.add_argument("--version", action="version", version=__version__)
    asked = parser.parse_args()
    if asked.static and not asked.libs:
        parser.error("--static needs --libs")
    if not any(vars(asked).values()):
        parser.error("give --cflags, --libs, --cmake-dir or --pkgconfig-dir")

    flags = []
    if asked.cflags:
        flags.append(f"-I{get_include()}")
    if asked.libs:
        flags += link_flags(asked.static)
    if flags:
        print(subprocess.list2cmdline(flags) if os.name == "nt" else shlex.join(flags))
    if asked.cmake_dir:
        print(os.path.join(get_library_dir(), "cmake", "manifoldc"))
    if asked.pkgconfig_dir:
        print(os.path.join(get_library_dir(), "pkgconfig"))


if __name__ == "__main__":
    main()

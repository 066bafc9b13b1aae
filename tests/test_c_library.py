"""The installed header, libraries and build files, as a C, C++ or Fortran caller meets them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import manifoldc as mc
from manifoldc._binding import extension

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"
LIB = Path(mc.get_library_dir())
HEADER = re.sub(r"(?s)/\*.*?\*/", "", Path(mc.get_include(), "manifoldc.h").read_text())
FUNCTIONS = set(re.findall(r"(?m)^MC_API [^(]*?(\w+)\(", HEADER))
MODULE_SUFFIX = "".join(Path(extension.__file__).suffixes)
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
FRAMES = [f"frame {frame}: 2 clusters, the largest of 250" for frame in range(8)]
DROPLETS = """\
frame 0: birth of 0
frame 0: birth of 1
frame 0: droplet 0 has 343 particles at x = 8.0, radius 3.5
frame 0: droplet 1 has 216 particles at x = 24.5, radius 3.0
frame 4: droplet 0 has 343 particles at x = 8.0, radius 3.5
frame 4: droplet 1 has 216 particles at x = 28.5, radius 3.0
frame 7: merge of 0 and 1
frame 8: droplet 0 has 559 particles at x = 5.9, radius 4.2
"""

posix = pytest.mark.skipif(os.name != "posix", reason="uses a Unix compiler's flags")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files")


def run(program, *arguments, **options):
    if not shutil.which(program):
        assert not isinstance(program, Path), f"{program} was not built"
        pytest.skip(f"needs {program}")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def ask(*options, package=LIB.parent):
    return run(sys.executable, "-B", "-m", "manifoldc", *options, cwd=package.parent).strip()


@pytest.fixture
def moved(tmp_path):
    """A copy of the package, in a folder whose name has a space."""
    skipped = shutil.ignore_patterns("__pycache__", "core")
    return shutil.copytree(LIB.parent, tmp_path / "moved here" / "manifoldc", ignore=skipped)


@posix
@pytest.mark.parametrize(
    "compiler",
    ["cc -xc -std=c99", "c++ -xc++ -std=c++11", "clang -xc -std=c99", "clang++ -xc++ -std=c++17"],
)
def test_header_compiles_cleanly_and_links(compiler, tmp_path):
    source = tmp_path / "main.c"
    source.write_text(
        "#include <manifoldc.h>\n#include <manifoldc.h>\n"
        "int main(void) { return mc_default_options().size != sizeof(mc_options); }\n"
    )
    flags = shlex.split(ask("--cflags", "--libs"))
    run(*compiler.split(), *STRICT, source, *flags, "-o", tmp_path / "main")
    run(tmp_path / "main")


LABEL_ROWS = r"""
#include <manifoldc.h>
#include <stdio.h>
int main(void) {
    static double x[600 * 3];
    static int32_t labels[600];
    mc_workspace *workspace = mc_workspace_new();
    for (int i = 0; i < 600 * 3; i++) if (scanf("%la", &x[i]) != 1) return 1;
    if (mc_hcpc(workspace, x, 600, 3, NULL, labels) != MC_OK) return 2;
    for (int i = 0; i < 600; i++)
        printf("%d %a\n", labels[i], mc_last_model(workspace)->potential[i]);
    mc_workspace_free(workspace);
    return 0;
}
"""


@posix
@pytest.mark.parametrize("linking", [[], ["--static"]], ids=["shared", "static"])
def test_c_gives_the_bits_that_python_gives(linking, moved, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3)) + 9 * rng.integers(3, size=(600, 1))
    (tmp_path / "main.c").write_text(LABEL_ROWS)
    flags = shlex.split(ask("--cflags", "--libs", *linking, package=moved))
    assert sum("moved here" in flag for flag in flags) >= 2
    run("cc", tmp_path / "main.c", *flags, "-o", tmp_path / "main")
    if linking:
        shutil.rmtree(moved)
    words = run(tmp_path / "main", input=" ".join(map(float.hex, X.ravel())), env={}).split()
    fit = mc.HCPC().fit(X)
    assert fit.n_clusters_ > 1
    assert [int(word) for word in words[::2]] == fit.labels_.tolist()
    assert [float.fromhex(word) for word in words[1::2]] == fit.potential_.tolist()


def test_c_examples_build_with_cmake(moved, tmp_path):
    build, found = tmp_path / "build", ask("--cmake-dir", package=moved)
    run("cmake", "-S", EXAMPLES / "c", "-B", build, f"-Dmanifoldc_DIR={found}")
    run("cmake", "--build", build, "--config", "Release")
    programs = {name: build / name for name in ("frames", "model", "droplets")}
    if os.name == "nt":
        programs = {name: next(build.rglob(f"{name}.exe")) for name in programs}
        shutil.copy(moved / "lib" / "libmanifoldc.dll", programs["model"].parent)
    assert run(programs["frames"]).splitlines() == FRAMES
    assert run(programs["droplets"]) == DROPLETS
    assert run(programs["model"]).splitlines()[-4:] == [
        "90: 2 of 3, 1 of 2",
        "91: 2 of 3, 1 of 2",
        "new 19: 1 of 3",
        "new 95: 2 of 3",
    ]


@pytest.mark.parametrize(
    ("wanted", "pointer_size", "found"),
    [
        (mc.__version__, "", True),
        (f"{mc.__version__} EXACT", 8, True),
        ("0.999", 8, False),
        (f"0.0.1...{mc.__version__}", 8, True),
        (f"0.0.1...<{mc.__version__}", 8, False),
        ("0.0.1...0.0.2", 8, False),
        ("0.0.1...<99", 8, True),
        ("98...99", 8, False),
        ("", 8, True),
        ("", 4, False),
    ],
)
def test_cmake_compares_versions_and_pointer_sizes(wanted, pointer_size, found, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(probe NONE)\n"
        f"set(CMAKE_SIZEOF_VOID_P {pointer_size})\n"
        f"find_package(manifoldc {wanted} CONFIG QUIET)\n"
        'message(STATUS "found=${manifoldc_FOUND}")\n'
    )
    prefix = f"-DCMAKE_PREFIX_PATH={LIB.parent.as_posix()}"
    assert f"found={found:d}" in run("cmake", "-S", tmp_path, "-B", tmp_path / "build", prefix)


@posix
def test_pkg_config_follows_the_package(tmp_path):
    lib = shutil.copytree(LIB, tmp_path / "moved" / "lib")
    shutil.copytree(mc.get_include(), lib.parent / "include")
    folder = lib / Path(ask("--pkgconfig-dir")).resolve().relative_to(LIB.resolve())
    found = os.environ | {"PKG_CONFIG_PATH": str(folder)}
    assert run("pkg-config", "--modversion", "manifoldc", env=found).strip() == mc.__version__
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "manifoldc", env=found))
    assert sum(str(lib.parent) in flag for flag in flags) == 2
    flags += [f"-Wl,-rpath,{lib}", "-o", tmp_path / "frames"]
    run("cc", "-std=c99", *STRICT, EXAMPLES / "c" / "frames.c", *flags)
    assert run(tmp_path / "frames").splitlines() == FRAMES


@posix
def test_fortran_example(tmp_path):
    flags = ["-std=f2008", "-Wall", "-Werror", *shlex.split(ask("--libs"))]
    sources = [EXAMPLES / "fortran" / f"{name}.f90" for name in ("manifoldc", "droplets")]
    run("gfortran", *sources, *flags, "-o", "droplets", cwd=tmp_path)
    assert run(tmp_path / "droplets") == DROPLETS


@pytest.mark.parametrize("name", ["mc_options", "mc_properties", "mc_event", "mc_tracks"])
def test_fortran_types_follow_the_header(name):
    module = (EXAMPLES / "fortran" / "manifoldc.f90").read_text("utf-8")
    body = re.search(rf"(?s):: {name}\n(.*?)end type", module)[1].replace(" = c_null_ptr", "")
    in_fortran = [
        (kind, field)
        for kind, fields in re.findall(r"\(c_(\w+)\) :: (.*)", body)
        for field in fields.split(", ")
    ]
    fields = re.search(rf"typedef struct {name} \{{([^}}]*)\}}", HEADER)[1].split(";")[:-1]
    in_c = [
        ("ptr" if "*" in field else field.split()[0], re.findall(r"\w+", field)[-1])
        for field in fields
    ]
    assert in_fortran == in_c[: len(in_fortran) if name == "mc_options" else None]


@posix
def test_plain_c_tests_pass_on_the_installed_library(tmp_path):
    script = ROOT / "tests" / "c" / "build.sh"
    run("cc", "--version")
    run("sh", script, mc.get_include(), LIB / "libmanifoldc.a", tmp_path / "tests")
    assert "ok random_cases" in run(tmp_path / "tests", "all", "1000", "30")


def test_plain_c_tests_name_every_function():
    sources = "".join(path.read_text() for path in (ROOT / "tests" / "c").glob("*.c"))
    assert FUNCTIONS - set(re.findall(r"\w+", sources)) == set()


@pytest.mark.parametrize("options", [[], ["--static"]])
def test_command_line_refuses_to_print_nothing(options):
    command = [sys.executable, "-m", "manifoldc", *options]
    done = subprocess.run(command, capture_output=True, text=True, cwd=LIB.parents[1])
    assert (done.returncode, done.stdout) == (2, "")
    assert "--libs" in done.stderr


def symbols(*arguments):
    return {line.split()[-1] for line in run("nm", *arguments).splitlines() if " " in line}


@linux
def test_libraries_define_only_their_own_names():
    exported = symbols("--dynamic", "--defined-only", LIB / "libmanifoldc.so")
    assert exported - {"_init", "_fini"} == FUNCTIONS  # musl adds those two
    defined = symbols("--extern-only", "--defined-only", LIB / "libmanifoldc.a")
    assert {name for name in defined if not name.startswith("mc_")} == set()


@linux
def test_library_cannot_call_python_print_or_abort():
    needed = symbols("--undefined-only", LIB / "libmanifoldc.a")
    banned = r"_*(Py.*|abort|exit|assert_fail|v?f?printf(_chk)?|f?puts|f?write)"
    assert "free" in needed
    assert {name for name in needed if re.fullmatch(banned, name)} == set()


@linux
def test_nothing_points_at_the_build_machine():
    binaries = [LIB / "libmanifoldc.so", *LIB.parent.rglob(f"*{MODULE_SUFFIX}")]
    assert len(binaries) == 3
    for path in binaries:
        assert not re.search("RPATH|RUNPATH|libpython", run("readelf", "--dynamic", path))


def test_guide_quotes_the_examples_and_names_every_function():
    guide = (ROOT / "docs" / "c-api.md").read_text("utf-8")
    suffixes = {".c", ".txt", ".pyx", ".py", ".f90"}
    examples = [path.read_text("utf-8") for path in EXAMPLES.rglob("*") if path.suffix in suffixes]
    examples = " ".join("".join(examples).split())
    blocks = re.findall(r"(?s)```(\w*)\n(.*?)```", guide)
    assert blocks
    for language, code in blocks:
        assert language == "sh" or " ".join(code.split()) in examples, code
    assert FUNCTIONS - set(re.findall(r"\w+", guide)) == set()


@posix
def test_commands_of_the_guide_run(tmp_path):
    for program in ("cc", "cmake", "pkg-config"):
        run(program, "--version")
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    script = "".join(
        re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/c-api.md").read_text("utf-8"))
    )
    script = f'python() {{ {shlex.quote(sys.executable)} "$@"; }}\n{script}'
    found = os.environ | {"PYTHONPATH": str(LIB.parents[1])}
    assert run("sh", "-ec", script, cwd=tmp_path, env=found).count(FRAMES[-1]) == 3

"""The C API as Cython and Numba call it, and the declarations that Cython is given."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import manifoldc as mc

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = Path(mc.__file__).parent
HEADER = re.sub(r"(?s)/\*.*?\*/", "", Path(mc.get_include(), "manifoldc.h").read_text())
CAPI = (PACKAGE / "capi.pxd").read_text()


def python(*arguments, cwd):
    found = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=found)
    assert done.returncode == 0, done.stdout + done.stderr


def bare_type(declaration):
    """Return a parameter's or a field's type, without its name or any spaces."""
    return "".join(re.match(r"\s*(const\s)?\s*(\w+)\s*(\**)", declaration).groups("")).replace(
        " ", ""
    )


def signatures(pattern, text):
    return {
        name: [
            bare_type(part) for part in [result, *parameters.split(",")] if part not in ("", "void")
        ]
        for result, name, parameters in re.findall(pattern, text)
    }


FUNCTIONS = signatures(r"(?m)^MC_API ([^(]*?) ?(mc_\w+)\(([^)]*)\)", HEADER)


def test_capi_has_the_signatures_of_the_header():
    assert len(FUNCTIONS) == HEADER.count("\nMC_API ")
    assert signatures(r"(?m)^cdef (.*) \(\*(mc_\w+)\)\(\s*([^)]*)\)", CAPI) == FUNCTIONS


def test_capi_has_the_structs_and_constants_of_the_header():
    def fields(lines):
        return [(bare_type(line), re.findall(r"\w+", line)[-1]) for line in lines if line.strip()]

    structs = re.findall(r"typedef struct (\w+) \{([^}]*)\}", HEADER)
    assert len(structs) >= 2
    for name, body in structs:
        declared = re.search(rf"struct {name}:\n((?: {{8}}.*\n)+)", re.sub("#.*", "", CAPI))[1]
        assert fields(declared.splitlines()) == fields(body.split(";"))
    constants = set(re.findall(r"\bMC_\w+", HEADER)) - {"MC_API", "MC_BUILDING"}
    assert set(re.findall(r"\bMC_\w+", CAPI)) == constants


def test_importing_the_package_leaves_capi_alone(tmp_path):
    python("-c", "import sys, manifoldc; assert 'manifoldc.capi' not in sys.modules", cwd=tmp_path)


USE_FRAMES = """
import frames, manifoldc, numpy as np, pytest
rng = np.random.default_rng(0)
X = rng.normal(size=(4, 300, 2)) + 9 * rng.integers(3, size=(4, 300, 1))
for count in (0, 5):
    labels = [manifoldc.GHCPC(n_clusters=count or None).fit_predict(frame) for frame in X]
    assert np.array_equal(frames.cluster_frames(X, count), labels)
X[2, 7, 1] = np.nan
with pytest.raises(ValueError, match="NaN at row 7"):
    frames.cluster_frames(X)
"""


def test_cython_example(tmp_path):
    pytest.importorskip("Cython")
    shutil.copytree(ROOT / "examples" / "cython", tmp_path, dirs_exist_ok=True)
    python("setup.py", "build_ext", "--inplace", cwd=tmp_path)
    python("-c", USE_FRAMES, cwd=tmp_path)


def test_every_function_can_be_cimported(tmp_path):
    pytest.importorskip("Cython")
    shutil.copy(ROOT / "examples" / "cython" / "setup.py", tmp_path)
    (tmp_path / "frames.pyx").write_text(
        f"from manifoldc.capi cimport {', '.join(FUNCTIONS)}\n"
        "from ctypes import CDLL, c_void_p, cast\n"
        "from manifoldc._support.paths import shared_library\n"
        "library = CDLL(shared_library())\n"
        + "".join(
            f"assert <size_t>{name} == cast(library.{name}, c_void_p).value\n" for name in FUNCTIONS
        )
    )
    python("setup.py", "build_ext", "--inplace", cwd=tmp_path)
    python("-c", "import frames", cwd=tmp_path)


def test_numba_example(capsys):
    pytest.importorskip("numba")
    runpy.run_path(str(ROOT / "examples" / "numba_loop.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-1] == "step 5: sizes [250, 150]"

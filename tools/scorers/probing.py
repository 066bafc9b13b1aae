"""The build of probe.pyx."""

import importlib
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FITTED = Path("manifoldc/core/ghcpc/fitted.pxd")


def build_probe(folder: Path, optimisation: list[str]) -> ModuleType:
    """Compile the probe against a copy of the core whose scorers can be replaced, and import it."""
    for part in ("manifoldc/core", "manifoldc/include"):
        shutil.copytree(ROOT / part, folder / part, dirs_exist_ok=True)
    (folder / "manifoldc/__init__.py").touch()
    shutil.copy(HERE / "unfitted.pxd", folder / FITTED)
    shutil.copy(HERE / "probe.pyx", folder)
    subprocess.run([sys.executable, "-m", "cython", "-3", "probe.pyx"], cwd=folder, check=True)

    command = ["cc", "-shared", "-fPIC", "-ffp-contract=off", "-fno-math-errno", *optimisation]
    command += ["-Imanifoldc/core", "-Imanifoldc/include", f"-I{sysconfig.get_path('include')}"]
    if sys.platform == "darwin":
        command += ["-undefined", "dynamic_lookup"]
    subprocess.run([*command, "probe.c", "-o", "probe.so"], cwd=folder, check=True)
    sys.path.insert(0, str(folder))
    try:
        return importlib.import_module("probe")
    finally:
        sys.path.remove(str(folder))

"""Install this checkout into .venv, and run its example, its tests or its linters.

Usage: python run.py example | test [pytest's arguments] | lint | develop

`develop` makes a quick build for debugging, inside the checkout. CONTRIBUTING.md describes it.
"""

import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
GENERATED = ("capi.pxd", "header.pxd")
# By name: given a folder, cython-lint skips all of a checkout that lies under, say, /build.
CYTHON_FILES = [
    str(path.relative_to(ROOT))
    for folder in ("manifoldc", "examples")
    for path in sorted((ROOT / folder).rglob("*.p??"))
    if path.suffix in (".pyx", ".pxd", ".pxi") and path.name not in GENERATED
]
# For each job, what pip installs and the commands that follow.
JOBS = {
    "example": (".[plot]", [["python", "examples/rings.py"]]),
    "test": (".[test]", [["pytest"]]),
    "lint": (
        ".[lint,plot]",
        [
            ["ruff", "check"],
            ["ruff", "format", "--check"],
            ["cython-lint", *CYTHON_FILES],
            ["mypy"],
        ],
    ),
}


def run(tool: str, *arguments: str) -> None:
    """Run one of the environment's programs, and exit if it fails."""
    environment = os.environ | {"PATH": f"{TOOLS}{os.pathsep}{os.environ.get('PATH', '')}"}
    if status := subprocess.call([TOOLS / tool, *arguments], cwd=ROOT, env=environment):
        sys.exit(status)


def install(*requirements: str) -> None:
    """Install into .venv, which is made if need be."""
    if not any(TOOLS.glob("pip*")):
        venv.create(ROOT / ".venv", with_pip=True)
    run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements)


def develop() -> None:
    """Build in place, for one instruction set, with the lines of the Cython sources."""
    folder = "build/develop"
    if not (ROOT / folder).exists():
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
        install(*project["build-system"]["requires"], *project["project"]["dependencies"])
    options = ["--inplace", "--debug", "--baseline-only", "-t", folder, "-b", folder]
    run("python", "setup.py", "--quiet", "build_ext", *options)


def main(job: str = "", *arguments: str) -> None:
    """Set up what a job needs, and run it."""
    if job == "develop":
        develop()
        return
    if job not in JOBS:
        sys.exit(__doc__)
    requirement, commands = JOBS[job]
    print(f"Building and installing {requirement} into .venv", flush=True)
    install(requirement)
    for command in commands:
        run(*command, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])

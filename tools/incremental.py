"""How the build tells that a file is up to date."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path


def refresh(
    target: Path, inputs: Iterable[Path], recipe: object, make: Callable[[], object]
) -> Path:
    """Make `target`, unless it was last made from the same inputs by the same recipe.

    Contents decide, not dates: pip installs Cython afresh for each build.
    """
    digest = hashlib.sha256(repr(recipe).encode())
    for path in inputs:
        digest.update(path.read_bytes())
    stamp = Path("build", "stamps", hashlib.sha256(bytes(target)).hexdigest()[:16])
    if not (target.exists() and stamp.exists() and stamp.read_text() == digest.hexdigest()):
        for path in (stamp, target):
            path.unlink(missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
        make()
        stamp.write_text(digest.hexdigest())
    return target


def write_if_changed(target: Path, text: str) -> Path:
    """Write a generated file, but leave a current one alone, as another build may be reading it."""
    if not target.exists() or target.read_text("utf-8") != text:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, "utf-8", newline="\n")
    return target

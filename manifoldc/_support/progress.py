"""The `progress` parameter: nothing, a tqdm bar, or the caller's function."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from manifoldc._support.types import Listener


def as_listener(progress: Any) -> Listener | None:
    """Return what to call with each stage and the fraction of it that is done, or None."""
    if progress is False or progress is None or progress is np.False_:
        return None
    if progress is True or progress is np.True_:
        return _Bars()
    if not callable(progress):
        raise TypeError(f"progress must be True, False or a callable, not {progress!r}")
    return progress


class _Bars:
    """A tqdm bar for each stage, cleared when the stage ends."""

    def __init__(self) -> None:
        try:
            from tqdm.auto import tqdm
        except ImportError as error:
            raise ImportError("progress=True needs tqdm: pip install tqdm") from error
        self._tqdm = tqdm
        self._bar: Any = None

    def __call__(self, stage: str, fraction: float) -> None:
        if self._bar is None:
            layout = "{l_bar}{bar}| {elapsed}<{remaining}"
            self._bar = self._tqdm(desc=stage, total=1.0, bar_format=layout, leave=False)
        self._bar.update(fraction - self._bar.n)
        if fraction == 1:
            self._bar.close()
            self._bar = None

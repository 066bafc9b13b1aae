"""An .npz file that is not trusted: an array is read only once its size is known to be right."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from typing import BinaryIO

# Deflate, the compression of .npz files, cannot do better than this.
_MOST_COMPRESSION = 1032
# A text may be larger than its file only up to this, as nothing else says how large it should be.
_MOST_TEXT_BYTES = 1 << 24


class Archive:
    """The arrays of an open file, by name."""

    def __init__(self, file: BinaryIO) -> None:
        import zipfile  # not with the package, whose import it would slow

        self._zip = zipfile.ZipFile(file)
        self._file_size = os.fstat(file.fileno()).st_size

    def claim(self, name: str) -> tuple[tuple[int, ...], np.dtype]:
        """Return the shape and the dtype that an array says it has, if the file could hold that."""
        entry = self._zip.getinfo(f"{name}.npy")
        with self._zip.open(entry) as stream:
            if np.lib.format.read_magic(stream) == (1, 0):
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            else:
                shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
        room = self._file_size * (_MOST_COMPRESSION if entry.compress_type else 1)
        if math.prod(shape) * dtype.itemsize > min(entry.file_size, room):
            raise ValueError(f"{name} claims the shape {shape}, which is more than the file holds")
        return shape, dtype

    def check(self, name: str, dtype: Any, shape: tuple[int, ...]) -> None:
        """Refuse an array of another shape or type, without reading it."""
        found_shape, found_dtype = self.claim(name)
        if found_shape != shape:
            raise ValueError(f"{name} has shape {found_shape}, not {shape}")
        if not np.can_cast(found_dtype, dtype, "equiv"):
            raise ValueError(f"{name} has dtype {found_dtype}, not {np.dtype(dtype)}")

    def read(self, expected: dict[str, tuple[Any, tuple[int, ...]]]) -> dict[str, Any]:
        """Return arrays by name, once all of them have their expected dtype and shape."""
        for name, (dtype, shape) in expected.items():
            self.check(name, dtype, shape)
        return {
            name: self._read(name).astype(dtype, order="C", copy=False)
            for name, (dtype, _) in expected.items()
        }

    def text(self, name: str) -> str:
        """Return an array that is one string."""
        shape, dtype = self.claim(name)
        if shape != () or dtype.kind != "U":
            raise ValueError(f"{name} is not a text")
        if dtype.itemsize > max(self._file_size, _MOST_TEXT_BYTES):
            raise ValueError(f"{name} is a text of {dtype.itemsize:,} bytes, far too long")
        return str(self._read(name))

    def _read(self, name: str) -> np.ndarray:
        with self._zip.open(f"{name}.npy") as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

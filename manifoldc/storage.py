"""Estimators in files: NumPy's .npz of plain arrays, with a JSON header and no pickle.

docs/storage.md describes the format.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc import clustering, embedding
from manifoldc._base.clusterer import MODEL_DTYPES, Clusterer, Clustering
from manifoldc._base.embedder import Embedder, Projection
from manifoldc._binding import extension

if TYPE_CHECKING:
    from collections.abc import Mapping

FORMAT_VERSION = 1
_ESTIMATORS: dict[str, type[Clusterer | Embedder]] = {
    each.__name__: each
    for each in (
        clustering.GHCPC,
        clustering.HCPC,
        clustering.PHA,
        clustering.CSPV,
        embedding.NPE,
        embedding.GNPE,
    )
}
_NUMBERS = ("n_rows", "n_points", "n_clusters", "n_unsorted", "delta")


def save(estimator: Clusterer | Embedder, path: str | os.PathLike[str]) -> None:
    """Write an estimator, fitted or not, to a file. It is replaced whole or not at all.

    A clusterer's file holds its fitted rows, which `predict` needs. A `progress` callable is
    stored as False.

    Parameters
    ----------
    estimator : GHCPC, HCPC, PHA, CSPV, NPE or GNPE
        What to store.
    path : str or path-like
        Where to store it. No suffix is added.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from manifoldc import PHA, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(PHA(2).fit([[0], [1], [9]]), pathlib.Path(folder, "model.npz"))
    ...     load(pathlib.Path(folder, "model.npz")).predict([[8]])
    array([1], dtype=int32)
    """
    import json
    import shutil

    if type(estimator) not in _ESTIMATORS.values():
        raise TypeError(f"save takes one of {', '.join(_ESTIMATORS)} first, not {estimator!r}")
    header, arrays = _flatten(estimator)
    arrays["header"] = np.array(json.dumps(header, default=_as_json))
    target = os.path.realpath(path)
    draft = f"{target}.{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            if os.path.isfile(target):
                shutil.copymode(target, draft)
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The file. No code in it is run.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is damaged, is not a stored estimator, or needs a later release.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from manifoldc import NPE, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(NPE(5), pathlib.Path(folder, "model.npz"))
    ...     load(pathlib.Path(folder, "model.npz"))
    NPE(n_components=5)
    """
    import json

    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                header = json.loads(str(arrays["header"]))
                version = extension.check_count("format_version", header["format_version"])
                if version <= FORMAT_VERSION:
                    return _restore(header, arrays)
        except MemoryError:
            raise
        except Exception as error:  # zipfile, NumPy and json each have several of their own
            raise ValueError(f"{path} is damaged, or is not a stored estimator: {error}") from error
    raise ValueError(
        f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this release "
        "reads; upgrade manifoldc"
    )


def _as_json(value: Any) -> Any:
    """Turn NumPy's and pandas' values into lists and numbers, and any other label into text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _flatten(estimator: Clusterer | Embedder) -> tuple[dict[str, Any], dict[str, Any]]:
    parameters = estimator.get_params()
    if callable(parameters["progress"]):
        parameters["progress"] = False
    if "box" in parameters:
        parameters["box"] = np.asarray(parameters["box"]).tolist()
    header = {
        "format_version": FORMAT_VERSION,
        "estimator": type(estimator).__name__,
        "parameters": parameters,
        "output": getattr(estimator, "_sklearn_output_config", {}).get("transform"),
        "fit": None,
    }
    fitted = getattr(estimator, "_fitted", None)
    if fitted is None:
        return header, {}
    header["fit"] = fit = {"n_features": fitted.n_features, "columns": fitted.columns}
    if isinstance(fitted, Projection):
        arrays = {name: getattr(fitted, name) for name in ("mean", "components", "eigenvalues")}
    else:
        fit |= {name: fitted.model[name] for name in _NUMBERS}
        fit |= {"metric": fitted.metric, "assign_noise": fitted.assign_noise}
        arrays = {"X": fitted.X, "box": fitted.box}
        for name, dtype in MODEL_DTYPES.items():
            if fitted.model[name] is not None:
                arrays[name] = np.frombuffer(fitted.model[name], dtype)
    arrays = {name: array for name, array in arrays.items() if array is not None}
    fit["arrays"] = sorted(arrays)
    return header, arrays


def _restore(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Clusterer | Embedder:
    estimator, fit = _ESTIMATORS[header["estimator"]](**header["parameters"]), header["fit"]
    if isinstance(estimator, Embedder):
        estimator.set_output(transform=header["output"])
    if fit is None:
        return estimator
    stored = {name: arrays[name] for name in fit["arrays"]}
    if isinstance(estimator, Embedder):
        estimator._fitted = _restore_projection(fit, stored)
    else:
        estimator._fitted = _restore_clustering(fit, stored)
    estimator._fitted.n_features = fit["n_features"]
    estimator._fitted.columns = fit["columns"] and [  # JSON has no tuples
        tuple(name) if isinstance(name, list) else name for name in fit["columns"]
    ]
    return estimator


def _checked(stored: dict[str, Any], name: str, dtype: Any, *shape: int) -> Any:
    """Return an array whose size the core can trust."""
    if stored[name].shape != shape:
        raise ValueError(f"{name} has shape {stored[name].shape}, not {shape}")
    return stored[name].astype(dtype, order="C", casting="equiv", copy=False)


def _restore_projection(fit: dict[str, Any], stored: dict[str, Any]) -> Projection:
    fitted, width, count = Projection(), fit["n_features"], len(stored["components"])
    fitted.mean = _checked(stored, "mean", np.float64, width)
    fitted.components = _checked(stored, "components", np.float64, count, width)
    fitted.eigenvalues = _checked(stored, "eigenvalues", np.float64, count)
    return fitted


def _restore_clustering(fit: dict[str, Any], stored: dict[str, Any]) -> Clustering:
    fitted, n, width = Clustering(), fit["n_rows"], fit["n_features"]
    fitted.metric, fitted.assign_noise, fitted.derived = fit["metric"], fit["assign_noise"], {}
    fitted.X = (
        None if fitted.metric == "precomputed" else _checked(stored, "X", np.float64, n, width)
    )
    fitted.box = _checked(stored, "box", np.float64, width) if "box" in stored else None
    fitted.model = {name: fit[name] for name in _NUMBERS}
    lengths = {"centers": fit["n_clusters"], "merges": 2 * n - 2, "heights": n - 1}
    for name, dtype in MODEL_DTYPES.items():
        absent = name not in stored and name in ("noise", "reach", "outlier_score", "weights")
        length = lengths.get(name, n)
        fitted.model[name] = None if absent else _checked(stored, name, dtype, length).tobytes()
    extension.cut(fitted.model, fit["n_clusters"], True)  # the core checks the hierarchy
    return fitted

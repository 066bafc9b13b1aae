"""Estimators in files: NumPy's .npz of plain arrays, with a JSON header and no pickle.

docs/storage.md describes the format.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc import clustering, embedding
from manifoldc._base.clusterer import Clusterer, Clustering
from manifoldc._base.embedder import Embedder, Projection
from manifoldc._binding import extension
from manifoldc._binding.extension import DEFAULTS, MODEL_DTYPES, MODEL_NUMBERS
from manifoldc._support.inputs import box_shapes

if TYPE_CHECKING:
    from collections.abc import Mapping

    from manifoldc._support.types import Model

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
# The fields of mc_model that every clusterer's file must have, under the format version from
# which it must. Any other field is saved if the fit has it, and a file may lack it.
_REQUIRED_SINCE = {
    1: {"n_rows", "n_points", "n_clusters", "n_unsorted", "delta"}
    | {"labels", "centers", "potential", "parent", "rho", "rank", "merges", "heights"},
}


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
    import json  # not with the package, whose import it would slow

    if type(estimator) not in _ESTIMATORS.values():
        raise TypeError(f"save takes one of {', '.join(_ESTIMATORS)} first, not {estimator!r}")
    header, arrays = _flatten(estimator)
    arrays["header"] = np.array(json.dumps(header, default=_as_json))
    _replace_file(os.path.realpath(path), arrays)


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


def _replace_file(target: str, arrays: dict[str, Any]) -> None:
    """Write a draft beside the target, with the target's permissions, and rename it."""
    import shutil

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


def _flatten(estimator: Clusterer | Embedder) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the header and the arrays of an estimator's file."""
    parameters = estimator.get_params()
    if callable(parameters["progress"]):
        parameters["progress"] = False
    if "box" in parameters:
        parameters["box"] = np.asarray(parameters["box"]).tolist()
    header = {
        "format_version": FORMAT_VERSION,
        "estimator": type(estimator).__name__,
        "parameters": parameters,
        "output": estimator._chosen_container() if isinstance(estimator, Embedder) else None,
        "fit": None,
    }
    fitted = getattr(estimator, "_fitted", None)
    if fitted is None:
        return header, {}

    fit = {"n_features": fitted.n_features, "columns": fitted.columns}
    if isinstance(fitted, Projection):
        arrays = _projection_arrays(fitted)
    else:
        fit |= {name: fitted.model[name] for name in MODEL_NUMBERS}
        fit |= {"metric": fitted.metric, "assign_noise": fitted.assign_noise}
        arrays = _clustering_arrays(fitted)
    fit["arrays"] = sorted(arrays)
    header["fit"] = fit
    return header, arrays


def _projection_arrays(fitted: Projection) -> dict[str, Any]:
    return {"mean": fitted.mean, "components": fitted.components, "eigenvalues": fitted.eigenvalues}


def _clustering_arrays(fitted: Clustering) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    if fitted.X is not None:
        arrays["X"] = fitted.X
    if fitted.box is not None:
        arrays["box"] = fitted.box
    for name, dtype in MODEL_DTYPES.items():
        if fitted.model[name] is not None:
            arrays[name] = np.frombuffer(fitted.model[name], dtype)
    return arrays


def _restore(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Clusterer | Embedder:
    estimator = _ESTIMATORS[header["estimator"]](**header["parameters"])
    if isinstance(estimator, Embedder):
        estimator.set_output(transform=header["output"])
    fit = header["fit"]
    if fit is None:
        return estimator

    stored = {name: arrays[name] for name in fit["arrays"]}
    if isinstance(estimator, Embedder):
        estimator._fitted = _restore_projection(fit, stored)
    else:
        estimator._fitted = _restore_clustering(fit, stored, header["format_version"])
    estimator._fitted.n_features = fit["n_features"]
    estimator._fitted.columns = _restore_columns(fit["columns"])
    return estimator


def _restore_columns(columns: list[Any] | None) -> list[Any] | None:
    """Turn back the labels that were tuples, which JSON stores as lists."""
    if columns is None:
        return None
    return [tuple(name) if isinstance(name, list) else name for name in columns]


def _restore_projection(fit: dict[str, Any], stored: dict[str, Any]) -> Projection:
    n_features = fit["n_features"]
    n_components = len(stored["components"])
    return Projection(
        mean=_checked(stored, "mean", np.float64, (n_features,)),
        components=_checked(stored, "components", np.float64, (n_components, n_features)),
        eigenvalues=_checked(stored, "eigenvalues", np.float64, (n_components,)),
    )


def _restore_clustering(fit: dict[str, Any], stored: dict[str, Any], version: int) -> Clustering:
    fitted = Clustering(_restore_model(fit, stored, version), fit["metric"], fit["assign_noise"])
    if fitted.metric != "precomputed":
        precision = np.float32 if stored["X"].itemsize == 4 else np.float64
        fitted.X = _checked(stored, "X", precision, (fit["n_rows"], fit["n_features"]))
    if "box" in stored:
        shapes = box_shapes(fit["n_features"])
        shape = stored["box"].shape if stored["box"].shape in shapes else shapes[0]
        fitted.box = _checked(stored, "box", np.float64, shape)
    return fitted


def _restore_model(fit: dict[str, Any], stored: dict[str, Any], version: int) -> Model:
    present = (fit.keys() & MODEL_NUMBERS) | (stored.keys() & MODEL_DTYPES)
    for since, required in _REQUIRED_SINCE.items():
        if since <= version and not required <= present:
            raise ValueError(f"it lacks {', '.join(sorted(required - present))}")

    # A file can be older than a number. One that records an option then gets that option's
    # default, and any other gets 0.
    model = {name: fit.get(name, getattr(DEFAULTS, name, 0)) for name in MODEL_NUMBERS}
    for name, length in extension.model_lengths(model).items():
        if name in stored:
            model[name] = _checked(stored, name, MODEL_DTYPES[name], (length,)).tobytes()
        else:
            model[name] = None
    extension.cut(model, model["n_clusters"], assign_noise=True)  # the core checks the hierarchy
    return model


def _checked(stored: dict[str, Any], name: str, dtype: Any, shape: tuple[int, ...]) -> Any:
    """Return an array whose size the core can trust."""
    if stored[name].shape != shape:
        raise ValueError(f"{name} has shape {stored[name].shape}, not {shape}")
    return stored[name].astype(dtype, order="C", casting="equiv", copy=False)

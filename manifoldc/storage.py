"""Estimators in files: NumPy's .npz of plain arrays, with a JSON header and no pickle.

docs/storage.md describes the format.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldc import clustering, embedding
from manifoldc._base.archive import Archive
from manifoldc._base.clusterer import Clusterer, Clustering, HierarchicalClusterer
from manifoldc._base.embedder import Embedder, Projection
from manifoldc._binding import extension
from manifoldc._binding.extension import METRICS, MODEL_DTYPES, MODEL_NUMBERS
from manifoldc._support.inputs import box_shapes
from manifoldc.friends import FriendsOfFriends
from manifoldc.tracking import Tracker

if TYPE_CHECKING:
    from manifoldc._support.types import Model

FORMAT_VERSION = 2
_ESTIMATORS: dict[str, type[Clusterer | Embedder]] = {
    each.__name__: each
    for each in (
        clustering.GHCPC,
        clustering.HCPC,
        clustering.PHA,
        clustering.CSPV,
        FriendsOfFriends,
        embedding.NPE,
        embedding.GNPE,
    )
}
# The fields of mc_model that a clusterer's file must have. Any other is saved if the fit has it,
# and a file may lack it, as one of an earlier format does.
_REQUIRED = {"n_rows", "n_points", "n_clusters", "n_unsorted", "delta", "labels"}
_REQUIRED_WITH_HIERARCHY = {"centers", "potential", "parent", "rho", "rank", "merges", "heights"}
_REQUIRED_WITHOUT_HIERARCHY = {"noise", "reach"}
_FINITE = (-sys.float_info.max, sys.float_info.max)


class _StoredLabel:
    """A column's label that JSON cannot hold, such as a tuple or a timestamp, as its text."""

    def __init__(self, text: str) -> None:
        self.text = str(text)

    def __repr__(self) -> str:
        return self.text


def save(estimator: Clusterer | Embedder | Tracker, path: str | os.PathLike[str]) -> None:
    """Write an estimator, fitted or not, or a tracker. The file is replaced whole or not at all.

    A clusterer's file holds its fitted rows, which `predict` needs. A tracker's holds all that
    it needs to go on, but not its last fit, `estimator_`. A `progress` callable is stored as
    False.

    Parameters
    ----------
    estimator : GHCPC, HCPC, PHA, CSPV, FriendsOfFriends, NPE, GNPE or Tracker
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

    if isinstance(estimator, Tracker):
        header, arrays = _flatten_tracker(estimator)
    else:
        header, arrays = _flatten(estimator)
    header = {"format_version": FORMAT_VERSION, **header}
    arrays["header"] = np.array(json.dumps(header, default=_as_json))
    _replace_file(os.path.realpath(path), arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator or a tracker that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The file. No code in it is run.

    Returns
    -------
    estimator or Tracker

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
            archive = Archive(file)
            header = json.loads(archive.text("header"))
            version = extension.check_count("format_version", header["format_version"])
            if version <= FORMAT_VERSION:
                restore = _restore_tracker if header["estimator"] == "Tracker" else _restore
                return restore(header, archive)
        except MemoryError:
            raise
        except Exception as error:  # zipfile, NumPy and json each have several of their own
            raise ValueError(f"{path} is damaged, or is not a stored estimator: {error}") from error
    raise ValueError(
        f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this release "
        "reads; upgrade manifoldc"
    )


def _as_json(value: Any) -> Any:
    """Turn NumPy's and pandas' values into lists and numbers, and anything else into text."""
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
    if type(estimator) not in _ESTIMATORS.values():
        kinds = ", ".join([*_ESTIMATORS, "Tracker"])
        raise TypeError(f"save takes one of {kinds} first, not {estimator!r}")
    parameters = estimator.get_params()
    if callable(parameters["progress"]):
        parameters["progress"] = False
    if "box" in parameters:
        parameters["box"] = np.asarray(parameters["box"]).tolist()
    header: dict[str, Any] = {
        "estimator": type(estimator).__name__,
        "parameters": parameters,
        "output": estimator._chosen_container() if isinstance(estimator, Embedder) else None,
        "fit": None,
    }
    fitted = getattr(estimator, "_fitted", None)
    if fitted is None:
        return header, {}

    fit = {"n_features": fitted.n_features, "columns": _flatten_columns(fitted.columns)}
    if isinstance(fitted, Projection):
        arrays = _projection_arrays(fitted)
    else:
        fit |= {name: fitted.model[name] for name in MODEL_NUMBERS}
        fit |= {"metric": fitted.metric, "assign_noise": fitted.assign_noise}
        fit["cutoff"] = fitted.cutoff
        arrays = _clustering_arrays(fitted)
    fit["arrays"] = sorted(arrays)
    header["fit"] = fit
    return header, arrays


def _flatten_tracker(tracker: Tracker) -> tuple[dict[str, Any], dict[str, Any]]:
    checkpoint = np.frombuffer(tracker._tracks.checkpoint(), np.uint8)
    header = {
        "estimator": "Tracker",
        "parameters": {"max_shift": tracker.max_shift, "memory": tracker.memory},
        "clusterer": _flatten(tracker.estimator._unfitted_copy())[0],
        "columns": _flatten_columns(tracker._columns),
        "checkpoint_size": len(checkpoint),
    }
    return header, {"checkpoint": checkpoint}


def _flatten_columns(columns: list[Any] | None) -> list[Any] | None:
    """Keep names and integers, and of any other label the text by which columns are compared."""
    if columns is None:
        return None
    return [name if isinstance(name, str | int) else {"text": str(name)} for name in columns]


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


def _restore(header: dict[str, Any], archive: Archive) -> Clusterer | Embedder:
    estimator = _ESTIMATORS[header["estimator"]](**header["parameters"])
    if isinstance(estimator, Embedder):
        estimator.set_output(transform=header["output"])
    fit = header["fit"]
    if fit is None:
        return estimator

    n_features = extension.check_count("n_features", fit["n_features"])
    columns = _restore_columns(fit["columns"])
    if columns is not None and len(columns) != n_features:
        raise ValueError(f"it names {len(columns)} columns of {n_features}")
    if isinstance(estimator, Embedder):
        estimator._fitted = _restore_projection(n_features, archive)
    else:
        has_hierarchy = isinstance(estimator, HierarchicalClusterer)
        estimator._fitted = _restore_clustering(fit, archive, has_hierarchy)
    estimator._fitted.n_features = n_features
    estimator._fitted.columns = columns
    return estimator


def _restore_tracker(header: dict[str, Any], archive: Archive) -> Tracker:
    clusterer: Any = _restore(header["clusterer"], archive)
    tracker = Tracker(clusterer, **header["parameters"])
    stored = archive.read({"checkpoint": (np.uint8, (header["checkpoint_size"],))})
    tracker._tracks = extension.Tracks(stored["checkpoint"].tobytes())  # the core checks it
    tracker._columns = _restore_columns(header["columns"])
    return tracker


def _restore_columns(columns: list[Any] | None) -> list[Any] | None:
    return None if columns is None else [_restore_label(name) for name in columns]


def _restore_label(name: Any) -> Any:
    if isinstance(name, list):  # Format 1 stored a tuple so.
        return tuple(map(_restore_label, name))
    return _StoredLabel(name["text"]) if isinstance(name, dict) else name


def _restore_projection(n_features: int, archive: Archive) -> Projection:
    n_components = min(max(archive.claim("components")[0][0], 1), n_features)
    stored = archive.read(
        {
            "mean": (np.float64, (n_features,)),
            "components": (np.float64, (n_components, n_features)),
            "eigenvalues": (np.float64, (n_components,)),
        }
    )
    _check_values(stored, {"mean": _FINITE, "components": _FINITE})
    return Projection(**stored)


def _restore_clustering(fit: dict[str, Any], archive: Archive, has_hierarchy: bool) -> Clustering:
    if fit["metric"] not in METRICS:
        raise ValueError(f"it has the metric {fit['metric']!r}")
    model = _restore_numbers(fit, has_hierarchy)
    stored = archive.read(_expected_arrays(fit, model, archive))
    _check_values(stored, _value_ranges(model))
    for name in MODEL_DTYPES:
        model[name] = stored[name].tobytes() if name in stored else None
    if has_hierarchy:
        extension.cut(model, 1, assign_noise=True)  # the core checks every merge

    assign_noise = extension.check_flag("assign_noise", fit["assign_noise"])
    fitted = Clustering(model, fit["metric"], assign_noise)
    fitted.cutoff = 0 if has_hierarchy else extension.check_number("cutoff", fit["cutoff"])
    fitted.X = stored.get("X")
    fitted.box = stored.get("box")
    return fitted


def _restore_numbers(fit: dict[str, Any], has_hierarchy: bool) -> Model:
    """Return a model with only its numbers. One that the file is too old to have is 0."""
    required = _REQUIRED_WITH_HIERARCHY if has_hierarchy else _REQUIRED_WITHOUT_HIERARCHY
    missing = (_REQUIRED | required) - fit.keys() - set(fit["arrays"])
    if missing:
        raise ValueError(f"it lacks {', '.join(sorted(missing))}")
    model = {name: fit.get(name, 0) for name in MODEL_NUMBERS}
    n_rows = extension.check_count("n_rows", model["n_rows"])
    for name, value in model.items():
        if not name.startswith("n_"):
            extension.check_number(name, value)
        elif extension.check_count(name, value, 0) > n_rows:
            raise ValueError(f"{name} is {value}, but there are {n_rows} rows")
    if model["n_clusters"] > model["n_points"] if has_hierarchy else model["n_points"] > 0:
        raise ValueError(f"it has {model['n_clusters']} clusters and {model['n_points']} points")
    return model


def _expected_arrays(
    fit: dict[str, Any], model: Model, archive: Archive
) -> dict[str, tuple[Any, tuple[int, ...]]]:
    """Return the dtype and the shape that the header implies for each of a clusterer's arrays."""
    expected: dict[str, tuple[Any, tuple[int, ...]]] = {
        name: (MODEL_DTYPES[name], (length,))
        for name, length in extension.model_lengths(model).items()
        if name in fit["arrays"]
    }
    if fit["metric"] != "precomputed":
        precision = np.float32 if archive.claim("X")[1].itemsize == 4 else np.float64
        expected["X"] = (precision, (model["n_rows"], fit["n_features"]))
    elif fit["n_features"] != model["n_rows"]:
        raise ValueError(f"it has distances from {model['n_rows']} rows to {fit['n_features']}")
    if "box" in fit["arrays"]:
        shapes = box_shapes(fit["n_features"])
        shape = archive.claim("box")[0]
        expected["box"] = (np.float64, shape if shape in shapes else shapes[0])
    return expected


def _value_ranges(model: Model) -> dict[str, tuple[float, float]]:
    """Return the lowest and the highest value of each array that has limits."""
    a_row = (0, model["n_rows"] - 1)
    return {
        "X": _FINITE,
        "labels": (-1, model["n_clusters"] - 1),
        "centers": a_row,
        "parent": a_row,
        "merges": a_row,
        "rank": (0, model["n_points"] - 1),
        "rho": (0, np.inf),
        "heights": (0, np.inf),
        "reach": (-1, np.inf),
        "weights": (0, _FINITE[1]),
        "outlier_score": (0, np.inf),
        "probabilities": (0, 1),
        "cluster_scores": (0, 1),
        "suggested_counts": (0, model["n_points"]),
    }


def _check_values(stored: dict[str, Any], ranges: dict[str, tuple[float, float]]) -> None:
    """Refuse a value that is out of its array's range, and NaN anywhere."""
    for name, array in stored.items():
        low, high = ranges.get(name, (-np.inf, np.inf))
        for value in (array.min(), array.max()) if array.size else ():
            if not low <= float(value) <= high:
                raise ValueError(f"{name} has the value {value}, which is out of range")

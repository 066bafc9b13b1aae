"""scikit-learn's metadata routing, by which a Pipeline learns who wants `sample_weight`.

scikit-learn is imported only when one of these functions is called.
"""

from __future__ import annotations

import copy
import inspect
from typing import Any

# This is scikit-learn's own value for a request that is to stay as it is.
UNCHANGED = "$UNCHANGED$"


def current_requests(estimator: Any) -> Any:
    """Return a copy of an estimator's requests.

    Until a request is set it is None, which makes passing that metadata an error. Without any
    request, a Pipeline would give the metadata to its other steps and silently not to this one.
    """
    from sklearn.utils.metadata_routing import MetadataRequest

    if hasattr(estimator, "_metadata_request"):
        return copy.deepcopy(estimator._metadata_request)
    requests = MetadataRequest(owner=type(estimator).__name__)
    for name, parameter in inspect.signature(estimator.fit).parameters.items():
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name not in ("X", "y") and not is_variadic:
            requests.fit.add_request(param=name, alias=None)
    return requests


def request_for_fit(estimator: Any, name: str, alias: bool | str | None) -> None:
    """Set whether, and under what name, an estimator's `fit` is to be given some metadata."""
    import sklearn

    if not sklearn.get_config()["enable_metadata_routing"]:
        raise RuntimeError(
            "set_fit_request is only available when metadata routing is enabled; "
            "call sklearn.set_config(enable_metadata_routing=True)"
        )
    requests = current_requests(estimator)
    if alias != UNCHANGED:
        requests.fit.add_request(param=name, alias=alias)
    estimator._metadata_request = requests  # the name that clone copies

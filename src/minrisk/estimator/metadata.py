"""Which of `fit`'s extra arguments go to the model, and which to the splitter."""

import re
from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any

from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import has_fit_parameter

_REFUSAL = re.compile(r"(Extra parameters passed are|unexpected keyword argument|not support).*sample.weight")


def route(classifier: Any, sample_weight: Any, groups: Any, params: Mapping[str, Any]) -> tuple[Any, Any]:
    """The model's arguments and the splitter's. Without metadata routing the model gets everything but the groups."""
    if get_config()["enable_metadata_routing"]:
        given = {"sample_weight": sample_weight, "groups": groups, **params}
        routed = process_routing(classifier, "fit", **{key: value for key, value in given.items() if value is not None})
        return routed.model.fit, routed.splitter.split
    weights = {} if sample_weight is None else dict.fromkeys(_weight_keys(classifier.model), sample_weight)
    return {**weights, **params}, {} if groups is None else {"groups": groups}


def refuses_weights(error: Exception) -> bool:
    """Whether a `fit` failed for being given weights. A wrapper's `**params` does not say if it takes them."""
    return _REFUSAL.search(str(error)) is not None


def _weight_keys(model: Any) -> list[str]:
    """The arguments by which `model.fit` takes weights; none if its classifier cannot."""
    if isinstance(model, FrozenEstimator):
        return []
    if isinstance(model, Pipeline):
        *earlier, (name, last) = model.steps
        keys = [f"{name}__{key}" for key in _weight_keys(last)]
        weighable = [name for name, step in earlier if has_fit_parameter(step, "sample_weight")]
        return [*keys, *(f"{name}__sample_weight" for name in weighable)] if keys else []
    if hasattr(model, "refit") and hasattr(model, "estimator"):
        # A search hands its arguments to the estimator that it tunes.
        return _weight_keys(model.estimator)
    takes_any = any(one.kind is Parameter.VAR_KEYWORD for one in signature(model.fit).parameters.values())
    return ["sample_weight"] if takes_any or has_fit_parameter(model, "sample_weight") else []

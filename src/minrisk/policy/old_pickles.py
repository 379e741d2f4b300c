"""Pickles made by minrisk 0.1.0, which hold its private classes under their paths of the time.

Those paths lead to inert stand-ins. An old policy's state is then written out as format 1, and read as a file is.
Nothing here runs, or imports anything heavy, until a pickle asks for a module that is gone.
"""

import json
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_GONE = {
    "minrisk.estimator": "foreign",
    "minrisk.evidence": "average discriminants gaussian kernel logistic mixture naive_bayes normal trees",
    "minrisk.evidence.known": "foreign",
    "minrisk.policy": "decider profile summary",
}
# These stay alive outside any policy, or hold a caller's own object.
_MOVED = {
    "Gaussian": "minrisk.evidence.models.gaussian.model",
    "Output": "minrisk.estimator.model_output",
    "Source": "minrisk.evidence.known.python_objects",
    "Trained": "minrisk.estimator.model_output",
}
# Cached properties were pickled along with the fields. The rest of them begin with an underscore.
_CACHED = {"columns", "frozen", "line_landmarks", "normals", "required_columns", "words"}


class _StandIn:
    """Takes the place of any old class or function, and only keeps its state."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state.get("__dict__", state))


class _OldModules:
    """Python's last resort for an import: the finder and loader of the modules that are gone."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        return ModuleSpec(name, self) if module in _GONE.get(package, "").split() else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _old_class
        if module.__name__ == "minrisk.policy.decider":
            # Every old policy names this module first. Three that it also needs still exist, and so never come here.
            import_module("minrisk.policy.policy").Policy.__setstate__ = _restore_policy
            calibrations = dict.fromkeys(["Affine", "Curve", "Isotonic", "Uncalibrated"], _StandIn)
            vars(import_module("minrisk.evidence.calibration")).update(calibrations)
            vars(import_module("minrisk.evidence.known.table"))["Table"] = _StandIn


def install() -> None:
    sys.meta_path.append(_OldModules())


def _old_class(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module(_MOVED[name]), name) if name in _MOVED else _StandIn


def _restore_policy(policy: Any, state: dict[str, Any]) -> None:
    from minrisk.policy.policy import unpickle

    decider = state["_decider"]
    loss, rule, novelty = decider.loss, decider.rule, decider.novelty
    actions, names = list(loss.actions), list(map(str, loss.classes))

    def part(pure: Any, share: float) -> dict[str, Any]:
        if "thresholds" in vars(pure):
            bands = [actions[i] for i in pure.actions]
            return {"kind": "thresholds", "share": share, "thresholds": pure.thresholds, "actions": bands}
        return {"kind": "table", "share": share, "weight": pure.weight, "penalty": pure.penalty, "price": pure.price}

    priors = {key: vars(decider)[key] for key in ("source_prior", "prior", "rule_prior")}
    content = {
        "format": "minrisk-policy",
        "format_version": 1,
        "classes": loss.classes,
        "actions": actions,
        "loss": {str(action): dict(zip(names, row.values(), strict=True)) for action, row in loss.to_dict().items()},
        **{key: None if prior is None else dict(zip(names, prior, strict=True)) for key, prior in priors.items()},
        "rule": list(map(part, rule.parts, rule.shares)),
        "unpriced": decider.unpriced and part(decider.unpriced, 1.0),
        "novel": novelty and vars(novelty) | {"action": actions[novelty.action]},
        "array_columns": state["_array_columns"],
        "calibration": decider.calibration,
        "evidence": decider.evidence,
        # As in a file, its keys are text.
        "summary": json.loads(json.dumps(_plain(state["summary"]))),
    }
    vars(policy).update(vars(unpickle(_plain(content))))


def _plain(value: Any) -> Any:
    """As JSON would hold it. A record counts only for its state, be it a stand-in or a class that is still there."""
    if isinstance(value, _StandIn) or hasattr(value, "model_fields_set"):
        value = {key: item for key, item in vars(value).items() if key[0] != "_" and key not in _CACHED}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value

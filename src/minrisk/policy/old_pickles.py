"""Pickles of a policy or a classifier from releases 0.1.0 and 0.2.0, which name classes by their paths of the time.

A path that is gone leads to a stand-in. Be it a stand-in or a class that is still there, only its stored state is
read, and the object is then made afresh. So modules may move and classes may change: keep `_LIVE` true.
Nothing here imports anything heavy until a pickle asks for a module that is gone.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_IN_FIRST_POLICIES = {
    "evidence.average": "Average Member",
    "evidence.calibration": "Affine Curve Isotonic Uncalibrated",
    "evidence.discriminants": "_linear _multiplied_out _quadratic _term_by_term",
    "evidence.gaussian": "GaussianClasses",
    "evidence.kernel": "Cloud KernelClasses _Kernels",
    "evidence.known.base": "Nothing",
    "evidence.known.classes": "KnownClasses",
    "evidence.known.compound": "Independent Mixture",
    "evidence.known.foreign": "ForeignUnivariate Sampled Source",
    "evidence.known.integrated": "Integral",
    "evidence.known.multivariate": "MultivariateNormal ScipyVector",
    "evidence.known.table": "Table",
    "evidence.known.univariate": "Scipy",
    "evidence.logistic": "CategoryEffect CurveEffect LinearEffect Logistic",
    "evidence.mixture": "MixtureClasses",
    "evidence.naive_bayes": "BinaryTerm CategoryTerm NaiveBayes NormalTerm",
    "evidence.normal": "Covariance",
    "evidence.scores": "LikelihoodColumns ScoreColumns",
    "evidence.trees": "BoostedTrees Feature Tree _Grove",
    "policy.decider": "Decider Novelty",
    "policy.profile": "Cells Profile Reliability",
    "policy.summary": "Candidate Check ErrorLimit Group SafeRange Summary",
    "theory.formula": "Operation",
    "theory.loss": "Loss",
    "theory.rule": "Rule TableRule ThresholdRule",
}
_STORED = _IN_FIRST_POLICIES | {
    "criteria.min_error": "MinError",
    "criteria.min_risk": "MinRisk",
    "criteria.minimax": "Minimax",
    "criteria.neyman_pearson": "NeymanPearson",
    "estimator.classifier": "DecisionClassifier",
    "estimator.foreign": "Output Trained",
    "estimator.model_output": "Output Trained",
    "evidence.known.from_objects": "_AsFrozen _ByRow",
    "policy.policy": "Policy unpickle",
}
# No stand-in will do for these, and here is where they are today. The last three hold a caller's own object.
_LIVE = {
    "DecisionClassifier": "minrisk.DecisionClassifier",
    "Policy": "minrisk.Policy",
    "unpickle": "minrisk.policy.policy.unpickle",
    "_AsFrozen": "minrisk.evidence.known.from_objects._AsFrozen",
    "_ByRow": "minrisk.evidence.known.from_objects._ByRow",
    "Source": "types.SimpleNamespace",
}
# Cached properties were pickled along with the fields. The rest of them begin with an underscore.
_CACHED = {"columns", "frozen", "line_landmarks", "normals", "required_columns", "words"}
_ARGUMENTS = ("loss", "reject", "max_error", "prior_range", "regret", "capacity", "randomize", "limits", "confidence")


class _StandIn:
    """Takes the place of an old class or function, and only keeps its state."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state.get("__dict__", state))


class _OldModules:
    """Python's last resort for an import: the finder and loader of the stored modules that are gone."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_stored = any(f"minrisk.{module}.".startswith(f"{name}.") for module in _STORED)
        return ModuleSpec(name, self, is_package=True) if is_stored else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _supply(module)
        if module.__name__ == "minrisk.policy.decider":
            # Every policy of 0.1.0 names this module first. Those that still exist may lack a class by now.
            for other in _IN_FIRST_POLICIES:
                _supply(import_module(f"minrisk.{other}"))
            import_module("minrisk").Policy.__setstate__ = _restore_policy


def install() -> None:
    sys.meta_path.append(_OldModules())


def classifier_state(state: dict[str, Any]) -> dict[str, Any]:
    """An old classifier's state, in the form that it is pickled in now."""
    stored = vars(state["criterion"])
    arguments = {name: stored[name] for name in _ARGUMENTS if name in stored}
    if arguments.get("loss") is not None:
        arguments["loss"] = _table(arguments["loss"])
    parts = {name: vars(state[name]) for name in ("_output", "_trained") if name in state}
    return state | parts | {"criterion": (type(state["criterion"]).__name__, arguments)}


def _supply(module: ModuleType) -> None:
    for name in _STORED.get(module.__name__.removeprefix("minrisk."), "").split():
        vars(module).setdefault(name, resolve_name(_LIVE[name]) if name in _LIVE else type(name, (_StandIn,), {}))


def _restore_policy(policy: Any, state: dict[str, Any]) -> None:
    from minrisk.policy.policy import unpickle

    decider = state["_decider"]
    rule, novelty = decider.rule, decider.novelty
    actions, classes = decider.loss._actions, decider.loss._classes

    def part(pure: Any, share: float) -> dict[str, Any]:
        if "thresholds" in vars(pure):
            bands = [actions[i] for i in pure.actions]
            return {"kind": "thresholds", "share": share, "thresholds": pure.thresholds, "actions": bands}
        return {"kind": "table", "share": share, "weight": pure.weight, "penalty": pure.penalty, "price": pure.price}

    priors = {key: vars(decider)[key] for key in ("source_prior", "prior", "rule_prior")}
    content = {
        "format": "minrisk-policy",
        "format_version": 1,
        "classes": classes,
        "actions": actions,
        "loss": _table(decider.loss),
        **{key: None if prior is None else dict(zip(classes, prior, strict=True)) for key, prior in priors.items()},
        "rule": list(map(part, rule.parts, rule.shares)),
        "unpriced": decider.unpriced and part(decider.unpriced, 1.0),
        "novel": novelty and vars(novelty) | {"action": actions[novelty.action]},
        "array_columns": state["_array_columns"],
        "calibration": decider.calibration,
        "evidence": decider.evidence,
        "summary": state["summary"],
    }
    vars(policy).update(vars(unpickle(_plain(content))))


def _table(loss: Any) -> dict[Any, dict[Any, Any]]:
    """An old loss, in the form that `Loss` takes."""
    from minrisk.theory.formula import Operation, formula_text

    def formula(cell: Any) -> Any:
        return cell if isinstance(cell, float | str) else Operation(cell.operator, tuple(map(formula, cell.operands)))

    rows = ([cell if isinstance(cell, float) else formula_text(formula(cell)) for cell in row] for row in loss._cells)
    return {action: dict(zip(loss._classes, row, strict=True)) for action, row in zip(loss._actions, rows, strict=True)}


def _plain(value: Any) -> Any:
    """As JSON would hold it. A record counts only for its state, be it a stand-in or a class that is still there."""
    if isinstance(value, _StandIn) or hasattr(value, "model_fields_set"):
        value = {key: item for key, item in vars(value).items() if key[0] != "_" and key not in _CACHED}
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value

"""Bayesian decision theory. A classifier says what is probable; minrisk says what to do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from minrisk import curves as curves
    from minrisk import plot as plot
    from minrisk.assess.evaluate import evaluate as evaluate
    from minrisk.basics.errors import InfeasibleError as InfeasibleError
    from minrisk.basics.errors import InputError as InputError
    from minrisk.basics.errors import MinriskWarning as MinriskWarning
    from minrisk.criteria.min_error import MinError as MinError
    from minrisk.criteria.min_risk import MinRisk as MinRisk
    from minrisk.criteria.minimax import Minimax as Minimax
    from minrisk.criteria.neyman_pearson import NeymanPearson as NeymanPearson
    from minrisk.deploy.sql import to_sql as to_sql
    from minrisk.estimator.classifier import DecisionClassifier as DecisionClassifier
    from minrisk.estimator.scorer import risk_scorer as risk_scorer
    from minrisk.evidence.models.gaussian.model import Gaussian as Gaussian
    from minrisk.evidence.scores import Scores as Scores
    from minrisk.learn.best_thresholds import best_thresholds as best_thresholds
    from minrisk.learn.fit import fit as fit
    from minrisk.learn.solve import solve as solve
    from minrisk.policy.policy import Policy as Policy
    from minrisk.policy.policy import load as load
    from minrisk.report.write import write_report as write_report
    from minrisk.summary.record import Summary as Summary
    from minrisk.tables.loss_file import read_loss as read_loss
    from minrisk.theory.bayes import bayes_action as bayes_action
    from minrisk.theory.loss import Loss as Loss

__version__ = "0.1.0"

# Each name is imported on first use, so that `minrisk --help` loads none of the numerical libraries.
_HOMES = {
    "DecisionClassifier": "estimator.classifier",
    "Gaussian": "evidence.models.gaussian.model",
    "InfeasibleError": "basics.errors",
    "InputError": "basics.errors",
    "Loss": "theory.loss",
    "MinError": "criteria.min_error",
    "MinRisk": "criteria.min_risk",
    "Minimax": "criteria.minimax",
    "MinriskWarning": "basics.errors",
    "NeymanPearson": "criteria.neyman_pearson",
    "Policy": "policy.policy",
    "Scores": "evidence.scores",
    "Summary": "summary.record",
    "bayes_action": "theory.bayes",
    "best_thresholds": "learn.best_thresholds",
    "evaluate": "assess.evaluate",
    "fit": "learn.fit",
    "load": "policy.policy",
    "read_loss": "tables.loss_file",
    "risk_scorer": "estimator.scorer",
    "solve": "learn.solve",
    "to_sql": "deploy.sql",
    "write_report": "report.write",
}
_MODULES = {"curves": "curves", "plot": "plot"}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"minrisk.{_MODULES[name]}")
    if name not in _HOMES:
        raise AttributeError(f"module 'minrisk' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"minrisk.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]

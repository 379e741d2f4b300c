"""The kinds of evidence that a policy file may hold. A file can name these and nothing else."""

from importlib import import_module
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from minrisk.basics.record import require
from minrisk.data.names import listed
from minrisk.evidence.base import Evidence

# Imported when named, so that deciding on scores loads no model.
KINDS = {
    "scores": "scores.ScoreColumns",
    "likelihoods": "scores.LikelihoodColumns",
    "answer": "scores.AnswerColumns",
    "gaussian": "models.gaussian.model.GaussianClasses",
    "naive-bayes": "models.naive_bayes.NaiveBayes",
    "mixture": "models.mixture.MixtureClasses",
    "kernel": "models.kernel.KernelClasses",
    "logistic": "models.logistic.model.Logistic",
    "boosted-trees": "models.trees.model.BoostedTrees",
    "average": "models.average.Average",
    "known": "known.classes.KnownClasses",
    "known-tests": "known.priced.KnownTests",
    "learnt-tests": "learnt_tests.LearntTests",
}


def _revive(value: Any) -> Any:
    if isinstance(value, Evidence):
        return value
    kind = value.get("kind") if isinstance(value, dict) else None
    require(isinstance(kind, str) and kind in KINDS, f"kind must be one of {listed(KINDS)}, not {kind!r}")
    module, _, name = KINDS[str(kind)].rpartition(".")
    return getattr(import_module(f"minrisk.evidence.{module}"), name).model_validate(value)


AnyEvidence = Annotated[SerializeAsAny[Evidence], BeforeValidator(_revive)]

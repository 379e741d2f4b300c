"""The kinds of evidence that a policy file may hold. A file can name these and nothing else."""

from importlib import import_module
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from minrisk.basics.record import Record, require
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
    "short-rule": "models.short_rule.ShortRule",
    "short-forecast": "models.short_rule.ShortForecast",
    "average": "models.average.Average",
    "effects": "effects.model.LearntEffects",
    "effect-scores": "effects.model.ScoredEffects",
    "forecast": "numbers.given.ForecastColumns",
    "learnt-forecast": "numbers.learnt.LearntForecast",
    "posterior": "numbers.posterior.Posterior",
    "draws": "numbers.drawn.Drawn",
    "known": "known.classes.KnownClasses",
    "known-tests": "sequential.known.KnownTests",
    "learnt-tests": "sequential.learnt.LearntTests",
}


def by_kind(base: type[Record], package: str, kinds: dict[str, str]) -> BeforeValidator:
    """Reads stored data as the subclass of `base` that its kind names. `kinds` gives their paths inside `package`."""

    def revive(value: Any) -> Any:
        if isinstance(value, base):
            return value
        kind = value.get("kind") if isinstance(value, dict) else None
        require(isinstance(kind, str) and kind in kinds, f"kind must be one of {listed(kinds)}, not {kind!r}")
        module, _, name = kinds[str(kind)].rpartition(".")
        return getattr(import_module(f"{package}.{module}"), name).model_validate(value)

    return BeforeValidator(revive)


AnyEvidence = Annotated[SerializeAsAny[Evidence], by_kind(Evidence, "minrisk.evidence", KINDS)]

"""The flags that say where `fit`'s evidence comes from: a model of the features, or another model's scores."""

import csv
from dataclasses import dataclass, replace
from typing import Annotated, Any

import minrisk as mr
from minrisk.basics.errors import InputError
from minrisk.cli.flags import Repeated, flag
from minrisk.cli.pairs import number, pairs, shares

FEATURES, _SCORES = "Evidence from features", "Evidence from another model's scores"
_FORECAST = "Evidence from your own forecast of a number"
_MODELS = (
    "auto (the default), gaussian, gaussian-shared, gaussian-diagonal, naive-bayes, mixture, kernel, logistic or "
    "boosted-trees. For a number: auto, linear or boosted-trees."
)
_COLUMN_FORM = "CLASS=COLUMN or as a pattern such as 'p_{class}'"


@dataclass(frozen=True)
class EvidenceFlags:
    model: Annotated[str | None, flag("--model", "NAME", _MODELS, FEATURES)]
    shrinkage: Annotated[
        float | None, flag("--shrinkage", "S", "Gaussian models: steady the covariances, from 0 to 1.", FEATURES)
    ]
    proba: Annotated[
        Repeated, flag("--proba", "CLASS=COLUMN", "Probabilities; or a pattern, such as 'p_{class}'.", _SCORES)
    ]
    logit: Annotated[Repeated, flag("--logit", "CLASS=COLUMN", "Logits or log posteriors.", _SCORES)]
    loglik: Annotated[Repeated, flag("--loglik", "CLASS=COLUMN", "Log-likelihoods.", _SCORES)]
    score: Annotated[
        Repeated, flag("--score", "CLASS=COLUMN", "Two classes, any scale; higher means this class.", _SCORES)
    ]
    answer: Annotated[str | None, flag("--answer", "COLUMN", "The class that the model chose.", _SCORES)]
    answer_confidence: Annotated[
        str | None, flag("--answer-confidence", "COLUMN", "That answer's probability.", _SCORES)
    ]
    answer_logprob: Annotated[str | None, flag("--answer-logprob", "COLUMN", "Or its logarithm.", _SCORES)]
    trained_prior: Annotated[
        Repeated, flag("--trained-prior", "CLASS=P", "The prior that the scores were trained under.", _SCORES)
    ]
    point: Annotated[str | None, flag("--point", "COLUMN", "A point forecast, whose errors are learnt.", _FORECAST)]
    quantile: Annotated[Repeated, flag("--quantile", "LEVEL=COLUMN", "A quantile, such as 0.9=q90.", _FORECAST)]
    draw: Annotated[Repeated, flag("--draw", "COLUMN,…", "Columns that each hold one draw from it.", _FORECAST)]

    def chosen(self, is_by_action: bool = False) -> Any:
        """With `is_by_action`, scores are given as ACTION:CLASS=COLUMN."""
        from minrisk.evidence.models.registry import MODELS
        from minrisk.evidence.scores import SCALES

        scales: list[str] = [scale for scale in SCALES if getattr(self, scale)]
        if self.answer or self.answer_confidence or self.answer_logprob:
            scales.append("answer")
        forecasts = [name for name in ("point", "quantile", "draw") if getattr(self, name)]
        if len(sources := [*scales, *forecasts, *([] if self.model is None else ["model"])]) > 1:
            both = " and ".join(f"--{flag}" for flag in sources)
            raise InputError(f"{both} each say where the evidence comes from. Give one of them.")
        if self.trained_prior and not scales:
            raise InputError("--trained-prior is for another model's scores. Give --proba or --logit, or use --prior.")
        if self.shrinkage is not None:
            if not isinstance(gaussian := MODELS.get(self.model or ""), mr.Gaussian):
                raise InputError("--shrinkage is for Gaussian models. Leave it out, or add --model gaussian.")
            return replace(gaussian, shrinkage=self.shrinkage)
        if forecasts:
            return self._forecast()
        if not scales:
            return self.model or "auto"
        trained = shares(self.trained_prior, "--trained-prior")
        if is_by_action and scales != ["answer"]:
            by_action = self._by_action(scales[0]).items()
            return {action: mr.Scores(**columns, trained_prior=trained) for action, columns in by_action}
        return mr.Scores(**self._columns(scales[0]), trained_prior=trained)

    def _forecast(self) -> "mr.Forecast":
        levels = pairs(self.quantile or (), "--quantile", "LEVEL=COLUMN")
        draws = [name for text in self.draw or () for name in next(csv.reader([text], skipinitialspace=True))]
        quantiles = {number(level, "--quantile"): column for level, column in levels.items()}
        return mr.Forecast(point=self.point, quantiles=quantiles or None, draws=draws or None)

    def _by_action(self, scale: str) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for name, column in pairs(getattr(self, scale), f"--{scale}", "ACTION:CLASS=COLUMN").items():
            action, _, label = name.rpartition(":")
            if not action:
                raise InputError(f"With --taken, scores go by action. Write --{scale} ACTION:{name}={column}.")
            found.setdefault(action, {scale: {}})[scale][label] = column
        return found

    def _columns(self, scale: str) -> dict[str, Any]:
        from minrisk.evidence.scores import PLACEHOLDER

        if scale == "answer":
            return {"answer": self.answer, "confidence": self.answer_confidence, "logprob": self.answer_logprob}
        texts = getattr(self, scale)
        is_pattern = len(texts) == 1 and PLACEHOLDER in texts[0]
        return {scale: texts[0] if is_pattern else pairs(texts, f"--{scale}", _COLUMN_FORM)}

"""From the criterion's flags to a criterion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from minrisk.basics.errors import InputError
from minrisk.cli.pairs import number, pairs, shares
from minrisk.criteria.base import Criterion
from minrisk.criteria.min_error import MinError
from minrisk.criteria.min_risk import MinRisk
from minrisk.criteria.minimax import Minimax
from minrisk.criteria.neyman_pearson import NeymanPearson
from minrisk.criteria.registry import CRITERIA
from minrisk.data.names import Label, matches, suggestion
from minrisk.theory.loss import Loss


@dataclass(frozen=True)
class CriterionFlags:
    name: str | None
    reject: str | None
    prior_range: list[str] | None
    max_error: list[str] | None
    confidence: str | None
    capacity: list[str] | None
    randomize: bool

    def criterion(self, loss: Loss | None, classes: Sequence[Label]) -> Criterion:
        """`classes` are the data's, for when there is no loss."""
        name = self.name or (NeymanPearson if self.max_error else MinRisk if loss else MinError).name
        self._check(name, loss)
        capacity = shares(self.capacity, "--capacity", "ACTION=SHARE")
        if name == MinError.name:
            reject = None if self.reject is None else number(self.reject, "--reject")
            return MinError(reject=reject, capacity=capacity, randomize=self.randomize)
        if self.reject is not None:
            if loss is None and len(classes) < 2:
                raise InputError("--reject needs every class by name. Give a loss, labels, or a column for each class.")
            loss = (loss or Loss.zero_one(classes)).with_reject(number(self.reject, "--reject"))
        if name == Minimax.name:
            return Minimax(loss, prior_range=self._ranges(), randomize=self.randomize)
        if name == NeymanPearson.name:
            limits = self._limits(loss.classes if loss else classes)
            return NeymanPearson(
                limits, loss=loss, confidence=self._confidence(), capacity=capacity, randomize=self.randomize
            )
        if loss is None:
            raise InputError("min-risk needs a loss. Give --loss FILE, or use --criterion min-error.")
        return MinRisk(loss, capacity=capacity, randomize=self.randomize)

    def _check(self, name: str, loss: Loss | None) -> None:
        if name not in CRITERIA:
            raise InputError(f"Unknown --criterion {name!r}. {suggestion(name, list(CRITERIA))}")
        misfits = [
            (loss and name == MinError.name, "--loss", "use --criterion min-risk"),
            (self.prior_range and name != Minimax.name, "--prior-range", "use --criterion minimax"),
            (self.max_error and name != NeymanPearson.name, "--max-error", "use --criterion neyman-pearson"),
            (self.confidence and name != NeymanPearson.name, "--confidence", "limit an error with --max-error"),
            (self.capacity and name == Minimax.name, "--capacity", "use a criterion whose priors are known"),
        ]
        for given, flag, remedy in misfits:
            if given:
                raise InputError(f"{flag} does not go with {name}. Leave it out, or {remedy}.")

    def _confidence(self) -> float | None:
        if self.confidence is None:
            return NeymanPearson.confidence
        return None if self.confidence.strip().lower() == "none" else number(self.confidence, "--confidence")

    def _ranges(self) -> dict[str, tuple[float, float]] | None:
        ranges = {}
        for label, ends in pairs(self.prior_range or (), "--prior-range", "CLASS=LO:HI").items():
            if ends.count(":") != 1:
                raise InputError(
                    f"--prior-range gives {label!r} the range {ends!r}. Write it as LO:HI, such as 0.1:0.3."
                )
            low, high = (number(end, "--prior-range") for end in ends.split(":"))
            ranges[label] = low, high
        return ranges or None

    def _limits(self, classes: Sequence[Label]) -> dict[str, Any]:
        limits: dict[str, Any] = {}
        for name, rate in (shares(self.max_error, "--max-error", "CLASS=RATE") or {}).items():
            # A class's own name may hold a colon.
            ends = [end for end in range(len(name), 0, -1) if name[end : end + 1] in ("", ":")]
            end = next((end for end in ends if matches(name[:end], classes)), ends[-1])
            label, action = name[:end], name[end + 1 :]
            if label in limits and not (action and isinstance(limits[label], dict)):
                raise InputError(f"--max-error limits {label!r} both as a whole and by action. Keep one form.")
            limits[label] = limits.get(label, {}) | {action: rate} if action else rate
        return limits

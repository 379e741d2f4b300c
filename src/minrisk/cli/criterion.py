"""The flags that say what is best, and the criterion that they make."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import minrisk as mr
from minrisk.basics.errors import InputError
from minrisk.cli.flags import Repeated, flag
from minrisk.cli.pairs import number, pairs, shares

if TYPE_CHECKING:
    from minrisk.criteria.base import Criterion
    from minrisk.data.names import Label

_BEST, _NUMBER = "What is best", "An action that is a number"
_MINIMAX = ("minimax", "minimax-regret")
_CRITERIA = (
    "min-error, min-risk, minimax, minimax-regret or neyman-pearson. Default: neyman-pearson with --max-error, "
    "else min-risk with a loss, else min-error."
)


@dataclass(frozen=True)
class CriterionFlags:
    name: Annotated[str | None, flag("--criterion", "NAME", _CRITERIA, _BEST)]
    loss: Annotated[Path | None, flag("--loss", "FILE", "What each action costs under each class.", _BEST)]
    reject: Annotated[str | None, flag("--reject", "COST", "Add an action named reject, at this cost.", _BEST)]
    correct: Annotated[
        Repeated, flag("--correct", "ACTION=CLASS,…", "The classes that a set or a parent class is right for.", _BEST)
    ]
    prior: Annotated[
        Repeated, flag("--prior", "CLASS=P", "A class's share in deployment. One class may be left out.", _BEST)
    ]
    prior_range: Annotated[
        Repeated, flag("--prior-range", "CLASS=LO:HI", "Minimax: where a class's share may lie.", _BEST)
    ]
    max_error: Annotated[
        Repeated,
        flag("--max-error", "CLASS=RATE", "Limit a class's error; CLASS:ACTION=RATE limits one action.", _BEST),
    ]
    limit: Annotated[
        Repeated,
        flag("--limit", "TEXT", "Such as 'P(bad | approve) <= 3%' or 'count(review) <= 5 per day'.", _BEST),
    ]
    confidence: Annotated[
        str | None,
        flag("--confidence", "P|none", "How sure the limits on rates must be on new data. Default: 0.95.", _BEST),
    ]
    capacity: Annotated[Repeated, flag("--capacity", "ACTION=SHARE", "Hold an action to a share of the rows.", _BEST)]
    choose: Annotated[str | None, flag("--choose", "NAME", "What the loss formula calls it, such as order.", _NUMBER)]
    loss_formula: Annotated[
        str | None, flag("--loss-formula", "TEXT", "Such as '4 * max(demand - order, 0) + order'.", _NUMBER)
    ]
    low: Annotated[float | None, flag("--low", "N", "The least that may be chosen.", _NUMBER)]
    high: Annotated[float | None, flag("--high", "N", "The most that may be chosen.", _NUMBER)]
    step: Annotated[float | None, flag("--step", "N", "Choose only whole steps of this size.", _NUMBER)]
    randomize: Annotated[bool, flag("--randomize", None, "Allow a random rule where that is better.", _BEST)] = False

    def choosing(self) -> "mr.Loss | None":
        """The loss that the flags themselves state, where the action is a number."""
        if all(given is None for given in (self.choose, self.loss_formula, self.low, self.high, self.step)):
            return None
        if self.choose is None or self.loss_formula is None or self.loss is not None:
            raise InputError("To choose a number, give both --choose NAME and --loss-formula TEXT, and no --loss.")
        return mr.Loss.choosing(self.choose, self.loss_formula, low=self.low, high=self.high, step=self.step)

    def criterion(self, loss: "mr.Loss | None", classes: Sequence["Label"]) -> "Criterion":
        """`classes` are the data's, for when there is no loss."""
        loss = self.choosing() or loss
        name = self.name or (mr.NeymanPearson if self.max_error else mr.MinRisk if loss else mr.MinError).name
        self._check(name, loss)
        loss = self._with_correct(loss)
        shared: dict[str, Any] = {
            "limits": self.limit or (),
            "confidence": self._confidence(),
            "capacity": shares(self.capacity, "--capacity", "ACTION=SHARE"),
            "randomize": self.randomize,
        }
        if name == mr.MinError.name:
            reject = None if self.reject is None else number(self.reject, "--reject")
            return mr.MinError(reject=reject, **shared)
        if self.reject is not None:
            if loss is None and len(classes) < 2:
                raise InputError("--reject needs every class by name. Give a loss, labels, or a column for each class.")
            loss = (loss or mr.Loss.zero_one(classes)).with_reject(number(self.reject, "--reject"))
        if name in _MINIMAX:
            return mr.Minimax(loss, prior_range=self._ranges(), regret=name != mr.Minimax.name, **shared)
        if name == mr.NeymanPearson.name:
            limits = self._limits(loss.classes if loss else classes)
            return mr.NeymanPearson(limits, loss=loss, **shared)
        if loss is None:
            raise InputError("min-risk needs a loss. Give --loss FILE, or use --criterion min-error.")
        return mr.MinRisk(loss, **shared)

    @property
    def columns(self) -> list[str]:
        """Those that the limits read."""
        from minrisk.limits.text import parse_limit

        return [name for text in self.limit or () for name in parse_limit(text).columns if name != self.choose]

    def _check(self, name: str, loss: "mr.Loss | None") -> None:
        from minrisk.criteria.registry import CRITERIA
        from minrisk.data.names import suggestion

        if name not in CRITERIA:
            raise InputError(f"Unknown --criterion {name!r}. {suggestion(name, list(CRITERIA))}")
        is_certified = self.max_error or self.limit
        misfits = [
            (loss and name == mr.MinError.name, "--loss", "use --criterion min-risk"),
            (self.prior_range and name not in _MINIMAX, "--prior-range", "use --criterion minimax"),
            (self.max_error and name != mr.NeymanPearson.name, "--max-error", "use --criterion neyman-pearson"),
            (self._confidence() and self.confidence and not is_certified, "--confidence", "add --limit or --max-error"),
        ]
        for given, option, remedy in misfits:
            if given:
                raise InputError(f"{option} does not go with {name}. Leave it out, or {remedy}.")

    def _with_correct(self, loss: "mr.Loss | None") -> "mr.Loss | None":
        if not self.correct:
            return loss
        if loss is None:
            raise InputError("--correct names the actions of a loss. Give --loss FILE, or leave it out.")
        named = pairs(self.correct, "--correct", "ACTION=CLASS,CLASS")
        correct = {action: next(csv.reader([text], skipinitialspace=True)) for action, text in named.items()}
        return mr.Loss(loss.to_dict(), correct={**loss.correct, **correct})

    def _confidence(self) -> float | None:
        if self.confidence is None:
            return mr.NeymanPearson.confidence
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

    def _limits(self, classes: Sequence["Label"]) -> dict[str, Any]:
        from minrisk.data.names import matches

        limits: dict[str, Any] = {}
        for name, rate in (shares(self.max_error, "--max-error", "CLASS=RATE") or {}).items():
            # A class's own name may hold a colon, so the longest start that names a class is taken.
            ends = [end for end in range(len(name), 0, -1) if end == len(name) or name[end] == ":"]
            end = next((end for end in ends if matches(name[:end], classes)), ends[-1])
            label, action = name[:end], name[end + 1 :]
            if label in limits and not (action and isinstance(limits[label], dict)):
                raise InputError(f"--max-error limits {label!r} both as a whole and by action. Keep one form.")
            limits[label] = {**limits.get(label, {}), action: rate} if action else rate
        return limits

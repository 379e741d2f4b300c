"""One decision, step by step, as a record and as text."""

from dataclasses import asdict, dataclass
from math import exp, inf, isfinite, log
from typing import Any

from minrisk.data.names import Label
from minrisk.explain.margins import SETTLED
from minrisk.explain.reasons import Reason, observation
from minrisk.summary.text.layout import Table, page, table_lines, wrapped

_MOST_COLUMNS = 6
_MOST_VALUES = 12
_MOST_REASONS = 8


@dataclass(frozen=True, repr=False, kw_only=True)
class Explanation:
    """One decision, step by step, as `Policy.explain` returns it. Print it, or read its attributes.

    A step that does not apply is None.

    Attributes
    ----------
    observed : dict
        The value of each column that the policy reads; None where it is missing.
    prior : dict or None
        P(class).
    log_likelihood : dict or None
        log p(x|class), where the evidence has densities.
    uncalibrated : dict or None
        The posterior before calibration.
    posterior : dict
        P(class|x).
    loss : dict
        `{action: {class: loss}}` for this row.
    risk : dict
        Each action's conditional risk, R(action|x) = Σ loss × posterior.
    adjusted_loss, adjusted_risk : dict or None
        The table that the rule minimises, and its conditional risks, where the criterion made it differ from the loss.
    adjustments : tuple of str
        What turns the loss into the adjusted loss, in words.
    draw : float or None
        The uniform number that a random rule drew for this row.
    chance : dict or None
        How often a random rule gives each action to such a row.
    novel : bool
        Whether the row is so unlikely under every class that it takes the action for novel rows.
    action : label
        The action that `Policy.decide` gives.
    runner_up : label or None
        The next best action.
    margin : float or None
        By how much `action` beats `runner_up`, in the (adjusted) risk that the rule compares.
    reasons : tuple or None
        Every feature that moved the margin, each with its `feature`, `value` and signed `size`, as in `Policy.reasons`.
    start : float or None
        The margin at the starting point. With the sizes of `reasons`, it adds up to `margin`.
    origin : str or None
        The starting point, in words.
    settled_by : str or None
        "loss", "lot", "split", "novelty" or "explore", where the features alone did not settle the action.
    no_reasons : str or None
        Why the policy can give no reasons, if it cannot.
    by_x : bool
        Whether x itself settled the action, as where a solved rule splits a tie or lists an action for each outcome.

    Examples
    --------
    >>> import minrisk as mr
    >>> tables = {"well": {"clear": 0.9, "shadow": 0.1}, "ill": {"clear": 0.2, "shadow": 0.8}}
    >>> steps = mr.solve(mr.MinError(), tables).explain("shadow")
    >>> steps.action, round(steps.posterior["ill"], 3)
    ('ill', 0.889)
    """

    observed: dict[str, Label | None]
    prior: dict[Label, float] | None
    log_likelihood: dict[Label, float] | None = None
    uncalibrated: dict[Label, float] | None = None
    posterior: dict[Label, float]
    loss: dict[Label, dict[Label, float]]
    risk: dict[Label, float]
    adjusted_loss: dict[Label, dict[Label, float]] | None = None
    adjusted_risk: dict[Label, float] | None
    adjustments: tuple[str, ...] = ()
    draw: float | None
    chance: dict[Label, float] | None = None
    novel: bool = False
    action: Label
    runner_up: Label | None
    margin: float | None
    reasons: tuple[Reason, ...] | None = None
    start: float | None = None
    origin: str | None = None
    settled_by: str | None = None
    no_reasons: str | None = None
    by_x: bool = False

    def to_dict(self) -> dict[str, Any]:
        """The steps as plain data, fit for JSON.

        Returns
        -------
        dict
            One key for each attribute. A log-likelihood of −∞ is None.

        Examples
        --------
        >>> import minrisk as mr
        >>> from scipy.stats import norm
        >>> mr.solve(mr.MinError(), {"a": norm(0, 1), "b": norm(2, 1)}).explain([1.5]).to_dict()["action"]
        'b'
        """
        logs = {label: x if isfinite(x) else None for label, x in (self.log_likelihood or {}).items()}
        return asdict(self) | {"log_likelihood": logs or None}

    def __repr__(self) -> str:
        decision = wrapped([f"Decision: {self._decision()}"], indent="")
        return page([wrapped([self._observed()], indent=""), *self._tables(), self._reasons(), decision])

    def _tables(self) -> list[list[str]]:
        risks = _risks("Conditional risk: R(action|x) = Σ loss × posterior", self.loss, self.risk, "risk")
        tables = [table_lines(self._posteriors()), table_lines(risks)]
        if self.adjusted_loss is not None and self.adjusted_risk is not None:
            heading = "The criterion adjusts the loss"
            table = table_lines(_risks(heading, self.adjusted_loss, self.adjusted_risk, "adjusted risk"))
            tables.append(table + wrapped([f"Here {'; '.join(self.adjustments)}."]) if self.adjustments else table)
        return tables

    def _compared(self) -> dict[Label, float]:
        return self.adjusted_risk or self.risk

    def _observed(self) -> str:
        values = [observation(name, x) for name, x in self.observed.items()]
        more = f", and {len(values) - _MOST_VALUES:,} more" if len(values) > _MOST_VALUES else ""
        return f"Observed: {', '.join(values[:_MOST_VALUES]) or 'nothing'}{more}"

    def _posteriors(self) -> Table:
        steps: dict[str, dict[Label, float] | None] = {"prior": self.prior}
        heading = "Posterior: P(class|x)"
        if (logs := self.log_likelihood) is not None:
            # With many columns a density is beyond the range of floats, and only its log can be shown.
            is_plain = all(abs(x) < 230 or x == -inf for x in logs.values())
            prefix, convert = ("", exp) if is_plain else ("log ", float)
            steps[f"{prefix}likelihood"] = {label: convert(x) for label, x in logs.items()}
            if self.prior is not None:
                steps[f"{prefix}joint"] = {label: convert(x + log(self.prior[label])) for label, x in logs.items()}
            heading += " ∝ joint = prior × likelihood" + (", then calibrated" if self.uncalibrated else "")
        steps |= {"before calibration": self.uncalibrated, "posterior": self.posterior}
        shown = {name: values for name, values in steps.items() if values is not None}
        rows = [[str(label), *(f"{values[label]:.6g}" for values in shown.values())] for label in self.posterior]
        return Table(heading, ["class", *shown], rows)

    def _reasons(self) -> list[str]:
        if self.no_reasons is not None:
            return wrapped([self.no_reasons], indent="")
        settled = wrapped([SETTLED["loss"]]) if self.settled_by == "loss" else []
        if not self.reasons or self.start is None:
            return settled
        largest = sorted(self.reasons, key=lambda reason: -abs(reason.size))
        shown, rest = largest[:_MOST_REASONS], largest[_MOST_REASONS:]
        rows = [[f"start: {self.origin}", f"{self.start + 0:.6g}"]]
        rows += [[observation(one.feature, one.value), f"{one.size:+.6g}"] for one in self.reasons if one in shown]
        if rest:
            rows.append([f"{len(rest):,} more", f"{sum(one.size for one in rest):+.6g}"])
        total = self.start + sum(one.size for one in self.reasons)
        margin = total if self.margin is None or self.settled_by in ("split", "leaf") else self.margin
        heading, last = f"Reasons: what gives {self.action} its margin over {self.runner_up}", "margin"
        if self.runner_up is None:
            heading, last = "Reasons: what moves the amount", "amount"
        return table_lines(Table(heading, [], [*rows, [last, f"{margin:.6g}"]])) + settled

    def _decision(self) -> str:
        if self.settled_by in ("explore", "leaf"):
            return f"{self.action}. {SETTLED[self.settled_by]}"
        if self.novel:
            return f"{self.action}. The row is novel: it is too unlikely under every class to trust the risks."
        if self.by_x:
            return f"{self.action}. The best rule without lots goes by x itself, and takes this action here."
        risk = "risk" if self.adjusted_risk is None else "adjusted risk"
        risks = self._compared()
        if self.chance is not None and max(self.chance.values()) < 1 - 1e-12:
            odds = ", ".join(f"{action} with probability {share:.5g}" for action, share in self.chance.items() if share)
            return f"{self.action}, by lot (draw {self.draw:.5f}). Such a row gets {odds}."
        if self.margin is not None and self.margin <= 1e-11 * abs(risks[self.action]):
            return f"{self.action}. Its {risk} ties with that of {self.runner_up}, to rounding."
        return f"{self.action}. Its {risk} is the least, {self.margin:.6g} below that of {self.runner_up}."


def _risks(heading: str, losses: dict[Label, dict[Label, float]], risks: dict[Label, float], name: str) -> Table:
    classes = list(next(iter(losses.values())))
    shown = classes if len(classes) <= _MOST_COLUMNS else []
    rows = [
        [str(action), *(f"{row[label] + 0:.6g}" for label in shown), f"{risks[action] + 0:.6g}"]
        for action, row in losses.items()
    ]
    return Table(heading, ["action", *(f"if {label}" for label in shown), name], rows)

"""One decision, step by step, as a record and as text."""

from dataclasses import asdict, dataclass
from math import exp, inf, isfinite, log
from typing import Any

from minrisk.data.names import Label
from minrisk.summary.text.findings import Table
from minrisk.summary.text.layout import printable, table_lines, wrapped

_MOST_COLUMNS = 6
_MOST_VALUES = 12


@dataclass(frozen=True, repr=False)
class Explanation:
    """Print it. A step that does not apply is None.

    `uncalibrated` is the posterior before calibration. `adjusted_loss` is W, where the criterion made it differ from
    the loss. `margin` is by how much `action` beats `runner_up`, in the (adjusted) risk that the rule compares.
    `chance` is how often a random rule gives each action to such a row.
    """

    observed: dict[str, Label | None]
    prior: dict[Label, float] | None
    log_likelihood: dict[Label, float] | None
    uncalibrated: dict[Label, float] | None
    posterior: dict[Label, float]
    loss: dict[Label, dict[Label, float]]
    risk: dict[Label, float]
    adjusted_loss: dict[Label, dict[Label, float]] | None
    adjusted_risk: dict[Label, float] | None
    adjustments: tuple[str, ...]
    draw: float | None
    chance: dict[Label, float] | None
    novel: bool
    action: Label
    runner_up: Label | None
    margin: float | None

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON: a log-likelihood of −∞ is None."""
        logs = {label: x if isfinite(x) else None for label, x in (self.log_likelihood or {}).items()}
        return asdict(self) | {"log_likelihood": logs or None}

    def __repr__(self) -> str:
        sections = [
            wrapped([self._observed()], indent=""),
            table_lines(self._posteriors()),
            table_lines(_risks("Conditional risk: R(action|x) = Σ loss × posterior", self.loss, self.risk, "risk")),
        ]
        if self.adjusted_loss is not None and self.adjusted_risk is not None:
            heading = "The criterion adjusts the loss"
            table = table_lines(_risks(heading, self.adjusted_loss, self.adjusted_risk, "adjusted risk"))
            sections.append(table + wrapped([f"Here {'; '.join(self.adjustments)}."] * bool(self.adjustments)))
        sections.append(wrapped(self._decision(), indent=""))
        return "\n\n".join("\n".join(map(printable, lines)) for lines in sections)

    def _observed(self) -> str:
        values = [
            f"{name} is missing" if x is None else f"{name} = {f'{x:.10g}' if isinstance(x, float) else x}"
            for name, x in self.observed.items()
        ]
        more = f", and {len(values) - _MOST_VALUES:,} more" if len(values) > _MOST_VALUES else ""
        return f"Observed: {', '.join(values[:_MOST_VALUES]) or 'nothing'}{more}"

    def _posteriors(self) -> Table:
        steps: dict[str, dict[Label, float] | None] = {"prior": self.prior}
        heading = "Posterior: P(class|x)"
        if (logs := self.log_likelihood) is not None:
            # With many columns a density is beyond the range of floats, and only its log can be shown.
            plain = all(abs(x) < 230 or x == -inf for x in logs.values())
            joint = self.prior and {label: x + log(self.prior[label]) for label, x in logs.items()}
            for name, values in (("likelihood", logs), ("joint", joint)):
                steps[name if plain else f"log {name}"] = values and {
                    j: exp(x) if plain else x for j, x in values.items()
                }
            heading += " ∝ joint = prior × likelihood" + (", then calibrated" if self.uncalibrated else "")
        steps |= {"before calibration": self.uncalibrated, "posterior": self.posterior}
        shown = {name: values for name, values in steps.items() if values is not None}
        rows = [[str(label), *(f"{values[label]:.6g}" for values in shown.values())] for label in self.posterior]
        return Table(heading, ["class", *shown], rows)

    def _decision(self) -> list[str]:
        if self.novel:
            return [
                f"Decision: {self.action}. The row is novel: it is too unlikely under every class to trust the risks."
            ]
        risk = "risk" if self.adjusted_risk is None else "adjusted risk"
        risks = self.adjusted_risk or self.risk
        if self.chance is not None and max(self.chance.values()) < 1 - 1e-12:
            odds = ", ".join(f"{action} with probability {share:.5g}" for action, share in self.chance.items() if share)
            return [f"Decision: {self.action}, by lot (draw {self.draw:.5f}). Such a row gets {odds}."]
        if self.margin is not None and self.margin <= 1e-11 * abs(risks[self.action]):
            return [f"Decision: {self.action}. Its {risk} ties with that of {self.runner_up}, to rounding."]
        return [f"Decision: {self.action}. Its {risk} is the least, {self.margin:.6g} below that of {self.runner_up}."]


def _risks(heading: str, losses: dict[Label, dict[Label, float]], risks: dict[Label, float], name: str) -> Table:
    classes = list(next(iter(losses.values())))
    shown = classes if len(classes) <= _MOST_COLUMNS else []
    rows = [
        [str(action), *(f"{row[label] + 0:.6g}" for label in shown), f"{risks[action] + 0:.6g}"]
        for action, row in losses.items()
    ]
    return Table(heading, ["action", *(f"if {label}" for label in shown), name], rows)

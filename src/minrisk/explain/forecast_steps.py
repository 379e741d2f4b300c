"""The worked steps of one decision where the unknown is a number, or the action changes it."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.names import Label
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.known.univariate import in_far_tails
from minrisk.evidence.numbers.cells import Quadrature
from minrisk.evidence.numbers.drawn import Drawn
from minrisk.evidence.numbers.posterior import Posterior
from minrisk.explain.explanation import Explanation
from minrisk.explain.margins import SETTLED
from minrisk.explain.reasons import Reasons
from minrisk.summary.figures import named, named_table
from minrisk.summary.text.layout import Table, table_lines
from minrisk.theory.formula import formula_text
from minrisk.theory.predictive import Predictive

_LEVELS = {"5%": 0.05, "median": 0.5, "95%": 0.95}


@dataclass(frozen=True, repr=False)
class ForecastExplanation(Explanation):
    """`prior` and `posterior` hold a number's quantiles, and any mean and sd; and `loss` its formulas.

    Where the action changes the outcome, `posterior` has those, or the classes' chances, for each action.
    """

    unknown: str | None = None
    beliefs: tuple[tuple[str, dict[Any, float]], ...] = ()
    """Each of those distributions, with its name."""
    unsupported: tuple[Label, ...] = ()

    def _tables(self) -> list[list[str]]:
        keys = list(dict.fromkeys(key for _, own in reversed(self.beliefs) for key in own))
        rows = [[name, *(f"{own[key]:.7g}" if key in own else "none" for key in keys)] for name, own in self.beliefs]
        heading = f"Belief about {self.unknown}"
        if self.prior and self.posterior:
            heading = f"Posterior: p({self.unknown}|x) ∝ prior × likelihood"
        beliefs = Table(heading, [str(self.unknown), *map(str, keys)], rows) if rows else None
        return [table_lines(beliefs), table_lines(self._risks())]

    def _decision(self) -> str:
        if self.settled_by in ("support", "lot"):
            return f"{self.action}. {SETTLED[self.settled_by]}"
        if self.runner_up is not None:
            return super()._decision()
        priced = "" if self.adjusted_risk is None else ", with the limits' prices"
        return f"{next(iter(self.risk))} = {self.action:.7g}. No other that is allowed has less risk{priced}."

    def _risks(self) -> Table:
        columns = {"risk": self.risk} | ({"with prices": self.adjusted_risk} if self.adjusted_risk else {})
        rows = []
        for action, loss in self.loss.items():
            cells = (
                ", ".join(f"{cell:g} if {label}" for label, cell in loss.items()) if isinstance(loss, dict) else loss
            )
            note = " (hardly tried on such rows)" if action in self.unsupported else ""
            rows.append([str(action), *(f"{own[action] + 0:.7g}" for own in columns.values()), f"{cells}{note}"])
        return Table("Conditional risk: R(action|x) = E[loss|x]", ["action", *columns, "loss"], rows, words_last=True)


def explain_forecast(
    decider: Decider, rows: Rows, found: Reasons, drawn: int, draw: Floats | None, target: str | None
) -> ForecastExplanation:
    actions, losses, loss = decider.actions, decider.at_amounts(decider.scored(rows)).losses, decider.loss
    rule = decider.rule.parts[drawn]
    risks, adjusted = (one.array[:, 0, 0] for one in (losses, decider.belief.table(rule, replace(losses, barred=None))))
    cells: dict[Label, Any] = {action: formula_text(row[0]) for action, row in zip(actions, loss.cells, strict=True)}
    if loss.classes:
        cells = named_table(actions, loss.classes, loss.values(rows).by_row[:, :, 0])
    prior, posterior, beliefs = _beliefs(decider, rows)
    has_reasons, read = decider.evidence.origin is not None, decider.evidence.completed(rows)
    return ForecastExplanation(
        observed={name: read.categories(name).per_row()[0] for name in decider.columns},
        prior=prior,
        posterior=posterior,
        beliefs=tuple(beliefs.items()),
        loss=cells,
        risk=named(actions, risks),
        adjusted_risk=None if np.allclose(risks, adjusted, rtol=1e-12, atol=0) else named(actions, adjusted),
        unsupported=() if losses.barred is None else tuple(compress(actions, losses.barred[:, 0])),
        action=found.action.tolist()[0],
        runner_up=found.runner_up[0],
        margin=None if loss.choice else float(found.margin[0]),
        reasons=tuple(found[0]) if has_reasons else None,
        start=float(found.start[0]) if has_reasons else None,
        origin=found.origin if has_reasons else None,
        settled_by=found.settled_by[0],
        unknown=next(iter(loss.unknowns), target or "the class"),
        draw=None if draw is None else float(draw[0]),
    )


def _beliefs(decider: Decider, rows: Rows) -> tuple[Any, Any, dict[str, dict[Any, float]]]:
    """The prior, the posterior, and each distribution in them by name."""
    evidence, forecast = decider.evidence, decider.forecast
    assert forecast is not None
    if isinstance(evidence, Drawn):
        return None, {}, {}
    if isinstance(evidence, Posterior):
        with in_far_tails():
            stages = {name: _described(evidence, cells) for name, cells in evidence.stages(rows).items()}
        return stages["prior"], stages.get("posterior", {}), stages
    each = [
        named(decider.classes, one.chances[:, 0]) if decider.classes else _figures(one)
        for one in forecast.evidence.predict(rows)
    ]
    if not forecast.changes_outcome:
        return None, each[0], {"forecast": each[0]}
    by_action = dict(zip(decider.actions, each, strict=True))
    return None, by_action, {f"after {action}": own for action, own in by_action.items()}


def _figures(belief: Predictive) -> dict[Any, float]:
    mean = float(belief.mean_of(belief.values)[0])
    ranks = np.cumsum(belief.chances[:, 0]).searchsorted(list(_LEVELS.values()))
    figures = {"mean": mean, "sd": float(belief.mean_of((belief.values - mean) ** 2)[0] ** 0.5)}
    return figures | dict(zip(_LEVELS, belief.values[ranks, 0].tolist(), strict=True))


def _described(posterior: Posterior, cells: Quadrature) -> dict[Any, float]:
    first, figures = cells.averaging(lambda _, values: values).refined(), {}
    if posterior.is_settled(first)[0]:
        figures["mean"] = mean = float(first.means[0, 0])
        if posterior.is_settled(second := cells.averaging(lambda _, values: (values - mean) ** 2).refined())[0]:
            figures["sd"] = float(second.means[0, 0] ** 0.5)
    return figures | {name: cells.quantile(level) for name, level in _LEVELS.items()}

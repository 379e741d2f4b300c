"""The worked steps of one decision from a prior on a number, or from draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.known.univariate import in_far_tails
from minrisk.evidence.numbers.posterior import Posterior
from minrisk.explain.explanation import Explanation
from minrisk.summary.figures import named
from minrisk.summary.text.findings import Table
from minrisk.summary.text.layout import printable, table_lines, wrapped
from minrisk.theory.formula import formula_text

_LEVELS = {"5%": 0.05, "median": 0.5, "95%": 0.95}


@dataclass(frozen=True, repr=False)
class NumberExplanation(Explanation):
    """`prior` and `posterior` hold the unknown's quantiles, and any mean and sd. `loss` holds formulas."""

    unknown: str | None = None

    def __repr__(self) -> str:
        beliefs = {name: own for name, own in (("prior", self.prior), ("posterior", self.posterior)) if own}
        keys = ["mean", "sd", *_LEVELS]
        rows = [[name, *(f"{own[key]:.7g}" if key in own else "none" for key in keys)] for name, own in beliefs.items()]
        heading = (
            f"Posterior: p({self.unknown}|x) ∝ prior × likelihood" if self.observed else f"Belief about {self.unknown}"
        )
        risks = [[str(action), f"{risk + 0:.7g}", str(self.loss[action])] for action, risk in self.risk.items()]
        if self.runner_up is None:
            decision = f"{risks[0][0]} = {self.action:.7g}. No other that is allowed has less risk."
        else:
            decision = self._decision()
        sections = [
            wrapped([self._observed()], indent=""),
            table_lines(Table(heading, [str(self.unknown), *keys], rows)) if rows else [],
            table_lines(
                Table("Conditional risk: R(action|x) = E[loss|x]", ["action", "risk", "loss"], risks), words_last=True
            ),
            wrapped([f"Decision: {decision}"], indent=""),
        ]
        return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def explain_number(decider: Decider, rows: Rows) -> NumberExplanation:
    evidence, actions, losses = decider.evidence, decider.actions, decider.losses(rows)
    x, risks = evidence.completed(rows).matrix(evidence.columns).T, losses.array[:, 0, 0]
    prior, posterior, unknown = None, {}, None
    if isinstance(evidence, Posterior):
        prior, unknown = described(evidence.replace(likelihood=None), x[:0]), evidence.unknown
        posterior = described(evidence, x) if len(x) else {}
    if losses.amounts is None:
        best = int(decider.choose(rows)[0])
        second = int(np.where(np.arange(len(risks)) == best, np.inf, risks).argmin())
        action, runner_up, margin = actions[best], actions[second], float(risks[second] - risks[best])
    else:
        action, runner_up, margin = float(losses.amounts[0, 0]), None, None
    return NumberExplanation(
        observed=dict(zip(evidence.columns, x[:, 0].tolist(), strict=True)),
        prior=prior,
        posterior=posterior,
        loss={action: formula_text(cells[0]) for action, cells in zip(actions, decider.loss.cells, strict=True)},
        risk=named(actions, risks),
        action=action,
        runner_up=runner_up,
        margin=margin,
        unknown=unknown,
        adjustments=(),
        novel=False,
        **dict.fromkeys(["log_likelihood", "uncalibrated", "adjusted_loss", "adjusted_risk", "draw", "chance"]),
    )


def described(posterior: Posterior, x: np.ndarray) -> dict[Any, float]:
    with in_far_tails():
        cells, figures = posterior.cells(x), {}
        first = cells.averaging(lambda _, values: values).refined()
        if posterior.is_settled(first)[0]:
            figures["mean"] = mean = float(first.means[0, 0])
            if posterior.is_settled(second := cells.averaging(lambda _, values: (values - mean) ** 2).refined())[0]:
                figures["sd"] = float(second.means[0, 0] ** 0.5)
        return figures | {name: cells.quantile(level) for name, level in _LEVELS.items()}

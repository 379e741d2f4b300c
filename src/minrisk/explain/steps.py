"""The worked steps of one decision."""

from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError, warn
from minrisk.data.rows import Rows
from minrisk.decision import batches
from minrisk.decision.actions import draws_of
from minrisk.decision.decider import Decider
from minrisk.explain.explanation import Explanation
from minrisk.explain.reasons import reasons
from minrisk.explain.sequential.next_step import StepExplanation, weighed_tests
from minrisk.summary.figures import named, named_table
from minrisk.summary.record import Summary
from minrisk.theory.posterior import posterior
from minrisk.theory.rule import TableRule


def explain(decider: Decider, summary: Summary, row: Any, id: Any, seed: int, first_row: int = 0) -> Explanation:
    """`id` (a column's name, a number, or a list of one key), `seed` and `first_row` give a random rule its draw."""
    classes, actions = decider.classes, decider.actions
    if decider.quotas:
        warn("This is the rule's own action. Under the policy's quota, another row of the period may take its place.")
        decider = decider.without_quotas
    rows = _one_row(decider, row)
    id = id if id is None or isinstance(id, str) or np.ndim(id) else [id]
    draw = draws_of(decider, rows, id, seed, first_row)
    drawn = 0 if draw is None else int(decider.rule.part_for(draw)[0])
    taken = decider.choose(rows, draw)
    if decider.forecast is not None:
        from minrisk.explain.forecast_steps import explain_forecast

        found = reasons(decider, summary, rows, max(len(decider.columns), 1), taken, draw)
        return explain_forecast(decider, rows, found, drawn, draw, summary.target)
    belief, cases = decider.belief, decider.scored(rows)
    chosen, part = int(taken[0]), decider.rule.parts[drawn]
    posteriors = belief.posterior(cases.raw)[0]
    table, plain = (one.by_row[:, :, 0] for one in (belief.table(part, cases.losses), cases.losses))
    likelihood = decider.evidence.log_likelihood(rows) if decider.evidence.has_densities else None
    novel = (forced := belief.forced(cases)) is not None and bool(forced[0] >= 0)
    # Regrets keep a small margin from being rounded away beside a large common loss.
    regrets, steps = decider.step_risks(drawn, cases)[0], decider.steps
    runner_up = int(np.where(np.arange(len(steps)) == chosen, np.inf, regrets).argmin())
    adjusted = not np.allclose(table, plain, rtol=1e-12, atol=0)
    is_calibrated = belief.calibration.method != "none"
    if decider.tests:
        more = weighed_tests(decider, drawn, cases, regrets, least_loss=float(table.min(axis=0) @ posteriors))
    else:
        more = _reasons(decider, summary, rows, taken, draw)
    return (StepExplanation if decider.tests else Explanation)(
        observed={name: rows.categories(name).per_row()[0] for name in decider.columns_in(rows.columns)},
        prior=None if decider.prior is None else named(classes, decider.prior),
        log_likelihood=None if likelihood is None else named(classes, likelihood[0]),
        uncalibrated=named(classes, posterior(cases.raw + belief.shift)[0]) if is_calibrated else None,
        posterior=named(classes, posteriors),
        loss=named_table(actions, classes, plain),
        risk=named(actions, plain @ posteriors),
        adjusted_loss=named_table(actions, classes, table) if adjusted else None,
        adjusted_risk=named(actions, table @ posteriors) if adjusted else None,
        adjustments=_adjustments(decider, part) if adjusted else (),
        draw=None if draw is None else float(draw[0]),
        chance=named(steps, decider.chances(rows)[0]) if decider.rule.is_random and not novel else None,
        novel=novel,
        by_x=bool(decider.split_by_x(np.array([-1]), rows)[0] >= 0),
        action=steps[chosen],
        runner_up=None if novel else steps[runner_up],
        margin=None if novel else max(float(regrets[runner_up] - regrets[chosen]), 0.0),
        **more,
    )


def _one_row(decider: Decider, row: Any) -> Rows:
    if row is None and not decider.columns:
        row = {}
    rows = batches.read_rows(decider, [row] if isinstance(row, str) else row)
    if len(rows) != 1:
        raise InputError(f"explain takes one row, and was given {len(rows):,}. Pass one row, such as X[:1].")
    return rows


def _reasons(decider: Decider, summary: Summary, rows: Rows, taken: np.ndarray, draw: Floats | None) -> dict[str, Any]:
    """The other steps are of use even where the policy can give no reasons."""
    try:
        found = reasons(decider, summary, rows, max(len(decider.columns), 1), taken, draw)
    except InputError as error:
        return {"no_reasons": str(error)}
    if found.settled_by[0] == "novelty":
        return {"settled_by": "novelty"}
    start = float(found.start[0])
    return {"reasons": tuple(found[0]), "start": start, "origin": found.origin, "settled_by": found.settled_by[0]}


def _adjustments(decider: Decider, rule: Any) -> tuple[str, ...]:
    """What turns λ into W, in words."""
    if not isinstance(rule, TableRule):
        return ("the rule is a set of thresholds on the score, tuned on labelled rows; W has the same thresholds",)
    rescale = decider.belief.rescale
    weights = ", ".join(f"{weight:.6g} under {label}" for label, weight in named(decider.classes, rule.weight).items())
    lines = [f"the losses are weighted by {weights}"] if np.abs(rule.weight - 1).max() > 1e-7 else []
    for j, label in enumerate(decider.classes):
        for extra in np.unique(rule.penalty[:, j][rule.penalty[:, j] != 0]):
            charged = ", ".join(str(decider.actions[i]) for i in np.flatnonzero(rule.penalty[:, j] == extra).tolist())
            lines.append(f"a penalty of {extra:.6g} is added to {charged} under {label}")
    lines += [f"{name} has a price of {x:.6g}" for name, x in named(decider.actions, rule.price).items() if x]
    if np.ptp(rescale):
        lines.append("each class's column is then rescaled, so that the new prior changes no action")
    return tuple(lines)

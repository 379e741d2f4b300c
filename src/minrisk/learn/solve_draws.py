"""From a table of posterior draws to the best action, and what knowing more would be worth."""

import re
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError, warn
from minrisk.criteria.base import Criterion
from minrisk.data.frames import MappingRows, as_rows
from minrisk.data.names import name_key
from minrisk.evidence.numbers.drawn import Drawn
from minrisk.exact.numbers.draws import amounts_if_known, standard_error, value_of_knowing
from minrisk.explain.number_text import with_rule_in_words
from minrisk.learn.assemble import plain_forecast
from minrisk.policy.policy import Policy
from minrisk.summary.figures import named
from minrisk.summary.record import Summary
from minrisk.theory.amounts import best_for_all
from minrisk.theory.amounts_search import ties
from minrisk.theory.formula import evaluate_formula, formula_text
from minrisk.theory.loss import Loss

_FEWEST, _RIVALS, _Z = 20, 48, 1.96
_BOOKKEEPING = r"\.?(chain|draw|iteration|sample)|.*__|unnamed: 0|"
"""What ArviZ, Stan and R's posterior package add to the unknowns."""


def solve_draws(criterion: Criterion, loss: Loss, table: Any) -> Policy:
    draws = _columns(table, loss)
    loss = loss.about(loss.columns)
    amount = None if loss.choice is None else best_for_all(loss, draws)
    losses = _losses(loss, draws, amount)
    risks = losses.mean(axis=1)
    best = int(ties(risks, risks.min()).argmax())
    decider, summary = plain_forecast(criterion, loss, Drawn(count=losses.shape[1], risks=risks, amount=amount), amount)
    summary = summary.replace(
        measured_on="simulation",
        risk=risks[best],
        standard_error=standard_error(losses[best]),
        baseline_risk=risks[best],
        baseline_action=loss.actions[best] if amount is None else amount,
    )
    if amount is None:
        summary = _with_worth(_with_actions(summary, losses, best), draws, losses[best], losses.min(axis=0), losses)
    elif (known := amounts_if_known(loss, draws)) is not None:
        # Someone who knew one column would choose among amounts like those of someone who knew them all.
        amounts = np.unique(np.quantile(known, np.linspace(0.001, 0.999, _RIVALS), method="nearest"))
        rivals = np.vstack([losses, *(_losses(loss, draws, one) for one in amounts)])
        summary = _with_worth(summary, draws, losses[0], _losses(loss, draws, known)[0], rivals)
    warn(*summary.warnings)
    return Policy(decider, with_rule_in_words(summary, ()))


def _with_actions(summary: Summary, losses: Floats, best: int) -> Summary:
    actions, risks = summary.actions, losses.mean(axis=1)
    reach = _Z * np.array([standard_error(own) for own in losses])
    for action, lead in zip(actions, losses - losses[best], strict=True):
        if lead.mean() < _Z * (error := standard_error(lead)):
            summary = summary.with_warnings(
                f"The draws are too few to tell {actions[best]} from {action}: its lead is {lead.mean():.2g}, with a "
                f"standard error of {error:.2g}. Take more draws."
            )
    return summary.replace(
        action_risk=named(actions, risks),
        action_risk_interval={
            action: (risk - own, risk + own) for action, risk, own in zip(actions, risks, reach, strict=True)
        },
        action_share=named(actions, np.eye(len(actions))[best]),
        chance_best=named(actions, np.bincount(losses.argmin(axis=0), minlength=len(actions)) / losses.shape[1]),
    )


def _with_worth(summary: Summary, draws: dict[str, Floats], paid: Floats, least: Floats, rivals: Floats) -> Summary:
    """From each draw's loss under the best action, under its own best, and under each of some `rivals`."""
    evpi, regrets = float((paid - least).clip(0).mean()), np.ascontiguousarray((rivals - paid).T)
    worth = {name: value_of_knowing(values, regrets) for name, values in draws.items()}
    return summary.replace(
        evpi=evpi,
        evppi={name: value for name, (value, _) in worth.items()},
        evppi_standard_error={name: error for name, (_, error) in worth.items()},
    )


def _columns(table: Any, loss: Loss) -> dict[str, Floats]:
    """Each unknown's draws, one chain after another. A column that the loss does not read may hold anything."""
    rows = as_rows(table)
    # With several groups or with coordinates, ArviZ names a column by a tuple such as ('posterior', 'theta[0]', 'a').
    found = {name: re.match(r"\((?:'posterior', )?'([^']+)'", name) for name in rows.columns}
    has_groups = any(name.startswith("('posterior', ") for name in rows.columns)
    given = {
        match[1] if match else name: name
        for name, match in found.items()
        if not (has_groups and match and not name.startswith("('posterior', "))
    }
    names = MappingRows(dict.fromkeys(given), 0)
    names.source, names.needed = rows.source, loss.columns
    read = {given[names.resolve(name)]: name for name in loss.columns}
    if not read:
        raise InputError("The loss reads no column of the draws. Write it as a formula of the unknowns.")
    if ".log_weight" in given:
        raise InputError("These draws have weights, in '.log_weight', and each draw counts once here. Resample them.")
    if len(rows) < _FEWEST:
        raise InputError(
            f"There are {len(rows)} draws, too few to average. Give at least {_FEWEST}, and better thousands."
        )
    columns = {}
    for name, own in given.items():
        if own in read:
            columns[read[own]] = values = rows.numbers(own)
            rows.refuse(~np.isfinite(values), own, "is missing or infinite, and the loss needs it. Check the draws.")
        elif not re.fullmatch(_BOOKKEEPING, name.lower()):
            is_number = rows.is_numeric(own) and np.isfinite(rows.numbers(own)).all()
            columns[name] = rows.numbers(own) if is_number else rows.categories(own).codes.astype(float)
    chains = [rows.categories(own).codes for name, own in given.items() if name_key(name).lstrip(".") == "chain"]
    order = np.argsort(chains[0], kind="stable") if chains else slice(None)
    return {name: values[order] for name, values in columns.items()}


def _losses(loss: Loss, draws: dict[str, Floats], amounts: Any) -> Floats:
    """Actions × draws."""
    known, count = draws if amounts is None else {**draws, str(loss.actions[0]): amounts}, len(draws[loss.unknowns[0]])
    losses = np.array([np.broadcast_to(evaluate_formula(cell, known.__getitem__), count) for (cell,) in loss.cells])
    if not (is_finite := np.isfinite(losses)).all():
        action, place = np.argwhere(~is_finite)[0]
        draw = ", ".join(f"{name} = {draws[name][place]:.6g}" for name in loss.unknowns)
        raise InputError(
            f"The loss {formula_text(loss.cells[action][0])!r} is not finite at the draw with {draw}. Check for a "
            "division by zero, or a log or root of a number that is too low."
        )
    return losses

"""From a task's cases to a forecast, with every row judged by a fit that has not seen it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.assess.chances import given_chances, with_chances
from minrisk.basics.errors import InfeasibleError, InputError
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.names import listed
from minrisk.data.splits import Split, measuring
from minrisk.decision.belief import Belief
from minrisk.decision.forecast_belief import ForecastBelief, Forecasted
from minrisk.decision.scored import Scored, with_groups
from minrisk.decision.stakes import Stakes
from minrisk.evidence.base import Training
from minrisk.evidence.forecaster import CrossForecast, Forecaster
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.numbers.given import Forecast
from minrisk.evidence.scores import Scores
from minrisk.learn.association import gives_away_the_action
from minrisk.learn.crossfit import CrossFit
from minrisk.learn.forecast_inputs import nothing_to_learn
from minrisk.learn.inputs import Task

_FEWEST_SUPPORTED = 0.02
"""So thin a band of rows is only where the model of the log's rule is unsure of its edge."""


def cross_forecasted(task: Task, model: Any, calibrate: str, splits: list[Split]) -> tuple[CrossFit, ForecastBelief]:
    cases, found = task.fitted_once(splits, lambda: _fitted(task, model, calibrate, splits))
    belief, measured = belief_of(task, found.whole, cases), measuring(splits)
    folds = [belief_of(task, one, cases.take(split.train)) for one, split in zip(found.by_split, measured, strict=True)]
    parts = list(zip(folds, (split.test for split in measured), strict=True))
    # The rows before a backtest's first period are in no figure, and only help to set the rules of later ones.
    if len(early := np.setdiff1d(np.arange(len(cases)), np.concatenate([[], *(test for _, test in parts)]))):
        parts.append((folds[0] if folds else belief, early))
    order = np.argsort(np.concatenate([test for _, test in parts]))
    scored = Forecasted.joined(cases, [judged(task, own, cases.take(test)) for own, test in parts], order)
    fitted = CrossFit(
        found.whole,
        belief.calibration,
        scored.raw if splits else None,
        [(scored.raw, belief.calibration)] * len(folds),
        notes=found.notes,
        fold_models=list(found.by_split),
        fold_beliefs=folds,
        scored=scored,
    )
    return fitted, belief


def belief_of(task: Task, evidence: Forecaster, learnt_from: Cases) -> ForecastBelief:
    goal, constant = task.goal, None
    assert goal.states is not None
    if goal.loss.choice is not None and learnt_from.values is not None:
        constant = Stakes(goal.loss, goal.states, learnt_from.rows).best_constant(
            learnt_from.values, learnt_from.row_weights
        )
    changes_outcome = task.roles.taken is not None
    return ForecastBelief(evidence, states=goal.states, changes_outcome=changes_outcome, constant=constant)


def judged(task: Task, belief: ForecastBelief, cases: Cases) -> Forecasted:
    loss = task.goal.loss
    if cases.action_chances is None and cases.labels is not None:
        cases = with_chances(cases, task.features, loss.actions)
    found = belief.judged(loss, cases, task.roles.realised_for(loss))
    return replace(found, losses=with_groups(found.losses, task.goal.grouping, cases.rows))


def for_shares(task: Task, belief: Belief, cases: Scored) -> Scored:
    """Each fit sees effects of its own size, so a price that is to keep a share must be set on that fit's."""
    goal = task.goal
    if not isinstance(belief, ForecastBelief) or all(one.limit.reads_classes for one in goal.constraints):
        return cases
    own = judged(task, belief, replace(cases, labels=None, realised=None))
    if not any(limit.reads_classes for limit in goal.limits):
        return own
    # What was paid for an amount holds only for the amounts that its fold tried.
    return cases if goal.loss.choice else replace(cases, losses=own.losses)


def suited_to(task: Task, model: Any) -> Task:
    """A user's forecast is all that the policy reads of a row."""
    is_number, is_changed = not task.goal.loss.classes, task.roles.taken is not None
    if isinstance(model, Mapping) != is_changed and not isinstance(model, str):
        raise InputError(
            f"With {option('taken')}, each action has its own outcome. So a model's scores come in one set for each, "
            "as {action: Scores(...)}, and only then."
        )
    if isinstance(model, Forecast) and not is_number:
        raise InputError("A forecast is of a number, and the loss is by class. Write the loss as a formula of it.")
    if is_number and isinstance(model, Scores | Gaussian):
        raise InputError(f"The unknown is a number, and this model is of classes. Give {option('forecast', ...)}.")
    if not isinstance(model, Forecast):
        return task
    own = model.bind(task.rows).columns
    others = tuple(name for name in task.features if name not in own)
    return replace(task, features=own, ignored=(*task.ignored, *others))


def refuse_unprovable(task: Task) -> None:
    """Guarantees that no rows could back."""
    goal, without = task.goal, option("confidence", None)
    certified = [limit for limit in goal.limits if limit.promise == "certified"]
    of_outcomes = [limit.text for limit in certified if limit.reads_classes]
    if of_outcomes and task.roles.taken is not None and not task.cases.propensity_is_logged:
        raise InfeasibleError(
            f"The limit {of_outcomes[0]} cannot be guaranteed: the chances of the logged actions would be estimated, "
            f"and no data can show that they are right. Give them with {option('propensity', ...)}, or use {without}."
        )
    quotas = [limit.text for limit in goal.limits if limit.is_quota]
    if certified and quotas and goal.loss.choice is not None:
        raise InfeasibleError(
            f"The limit {certified[0].text} cannot be guaranteed beside {quotas[0]}, which may cut any "
            f"{goal.loss.choice.name} on a busy day. Keep one of them, or only aim at the rate with {without}."
        )


def _fitted(task: Task, model: Any, calibrate: str, splits: list[Split]) -> tuple[Cases, CrossForecast]:
    """The cases come back with the chances of their actions."""
    cases, loss = task.cases, task.goal.loss
    training = cases.viewed_as(Training, features=task.features, seed=task.seed)
    if cases.taken is None:
        from minrisk.learn.forecasts import cross_forecast

        return cases, cross_forecast(model, training, splits, calibrate)
    from minrisk.learn.effects import cross_effects

    table = loss.values(cases.rows).by_row if loss.classes else None
    found = cross_effects(model, training, loss.actions, loss.classes, table, splits, calibrate)
    supported = found.whole.supported(cases.rows.take(np.arange(0, len(cases), 1 + len(cases) // 100_000)))
    if supported is not None and np.mean(supported.sum(axis=0) > 1) < _FEWEST_SUPPORTED:
        telling = [name for name in task.features if gives_away_the_action(cases, name)]
        by = (
            f", going by {listed(telling)} (leave out any column that was filled in after the action)"
            if telling
            else ""
        )
        raise nothing_to_learn(f"Like rows all but always got the same action{by}")
    if cases.propensity_is_logged:
        # The log's rule may have gone by something that no column shows, and so no model of it can.
        cases = given_chances(cases, found.action_chances)
    return replace(cases, propensity=found.propensity, action_chances=found.action_chances), found

"""From a task's cases to a forecast, with every row judged by a fit that has not seen it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from minrisk.assess.chances import given_chances, with_chances
from minrisk.basics.errors import InfeasibleError, InputError
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.names import listed
from minrisk.data.splits import Split, measuring
from minrisk.decision.belief import Belief
from minrisk.decision.forecast_belief import ForecastBelief, Forecasted
from minrisk.decision.loss_on_rows import LossOnRows
from minrisk.decision.scored import Scored
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.numbers.given import Forecast, given_forecast
from minrisk.evidence.scores import Scores
from minrisk.learn.association import gives_away_the_action
from minrisk.learn.crossfit import CrossForecast
from minrisk.learn.forecast_inputs import nothing_to_learn
from minrisk.learn.inputs import Task
from minrisk.learn.learnt import Learnt

_FEWEST_SUPPORTED = 0.02
"""So thin a band of rows is only where the model of the log's rule is unsure of its edge."""


def cross_forecasted(task: Task, splits: list[Split]) -> Learnt:
    cases, found = task.fitted_once(splits, lambda: _fitted(task, splits))
    belief, measured = _belief_of(task, found.whole, cases), measuring(splits)
    if not splits:
        return Learnt(belief, judged(task, belief, cases), found.notes)
    beliefs = [
        _belief_of(task, one, cases.take(split.train)) for one, split in zip(found.by_split, measured, strict=True)
    ]
    parts = list(zip(beliefs, (split.test for split in measured), strict=True))
    # The rows before a backtest's first period are in no figure, and only help to set the rules of later ones.
    if len(early := np.setdiff1d(np.arange(len(cases)), np.concatenate([test for _, test in parts]))):
        parts.append((beliefs[0], early))
    order = np.argsort(np.concatenate([test for _, test in parts]))
    scored = Forecasted.joined(cases, [judged(task, own, cases.take(test)) for own, test in parts], order)
    folds = [(split, own, scored) for split, own in zip(measured, beliefs, strict=True)]
    return Learnt(belief, scored, found.notes, folds=folds, is_out_of_fold=True)


def _belief_of(task: Task, evidence: Forecaster, learnt_from: Cases) -> ForecastBelief:
    goal, constant = task.goal, None
    assert goal.states is not None
    if goal.loss.choice is not None and learnt_from.values is not None:
        constant = LossOnRows(goal.loss, goal.states, learnt_from.rows).best_constant(
            learnt_from.values, learnt_from.row_weights
        )
    changes_outcome = task.roles.taken is not None
    return ForecastBelief(evidence, states=goal.states, changes_outcome=changes_outcome, constant=constant)


def judged(task: Task, belief: ForecastBelief, cases: Cases) -> Forecasted:
    loss = task.goal.loss
    if cases.action_chances is None and cases.labels is not None:
        cases = with_chances(cases, task.features, loss.actions)
    return belief.judged(loss, cases, task.roles.realised_for(loss), task.goal.grouping)


def for_shares(task: Task, belief: Belief, cases: Scored) -> Scored:
    """Each fit sees effects of its own size, so a price that is to keep a share must be set on that fit's."""
    goal = task.goal
    has_shares = not all(one.limit.reads_classes for one in goal.constraints)
    if not isinstance(belief, ForecastBelief) or cases.labels is None or not has_shares:
        return cases
    own = judged(task, belief, replace(cases, labels=None, realised=None))
    if not any(limit.reads_classes for limit in goal.limits):
        return own
    # What was paid for an amount holds only for the amounts that its fold tried.
    return cases if goal.loss.choice else replace(cases, losses=own.losses)


def suited_to_model(task: Task) -> Task:
    """A user's forecast is all that the policy reads of a row."""
    model, is_number, is_changed = task.model, not task.goal.loss.classes, task.roles.taken is not None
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
    if certified and goal.quotas and goal.loss.choice is not None:
        raise InfeasibleError(
            f"The limit {certified[0].text} cannot be guaranteed beside {goal.quotas[0].text}, which may cut any "
            f"{goal.loss.choice.name} on a busy day. Keep one of them, or only aim at the rate with {without}."
        )


def _fitted(task: Task, splits: list[Split]) -> tuple[Cases, CrossForecast]:
    """The cases come back with the chances of their actions."""
    cases = task.cases
    if cases.labels is None:
        if not isinstance(task.model, Forecast):
            raise InputError(f"A forecast is learnt from the true values. Give {option('y', ...)}.")
        return cases, CrossForecast(given_forecast(task.model, cases.rows))
    if cases.taken is None:
        from minrisk.learn.forecasts import cross_forecast

        return cases, cross_forecast(task.model, task.training, splits, task.calibrate)
    from minrisk.learn.effects import cross_effects

    found = cross_effects(task.model, task.training, task.goal.loss, splits, task.calibrate)
    supported = found.whole.supported(cases.rows.take(np.arange(0, len(cases), 1 + len(cases) // 100_000)))
    if supported is not None and np.mean(supported.sum(axis=0) > 1) < _FEWEST_SUPPORTED:
        telling = [name for name in task.features if gives_away_the_action(cases, name)]
        finding = "Like rows all but always got the same action"
        if telling:
            finding += f", going by {listed(telling)} (leave out any column that was filled in after the action)"
        raise nothing_to_learn(finding)
    assert found.action_chances is not None
    chanced = given_chances(cases, found.action_chances)
    # A logged rule may have gone by something that no column shows, and so no model of it can say what was untried.
    return chanced if cases.propensity_is_logged else replace(chanced, untried=None), found

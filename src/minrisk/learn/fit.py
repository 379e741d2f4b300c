"""`fit`: from rows to a policy, with figures that the rows' own labels have not flattered."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.experiment import ExperimentCheck
from minrisk.assess.fingerprint import fingerprint_of
from minrisk.assess.maturity import Immature
from minrisk.assess.quota_checks import PooledFolds
from minrisk.assess.remembered import fitted_roles
from minrisk.assess.summarise import summarise
from minrisk.basics.errors import InfeasibleError, amended, held_warnings, warn
from minrisk.basics.parallel import one_blas_thread
from minrisk.basics.progress import progress
from minrisk.criteria.base import Criterion
from minrisk.criteria.idle import warn_of_idle_actions
from minrisk.data.reading import Reading
from minrisk.data.splits import Split
from minrisk.decision.decider import Decider
from minrisk.evidence.calibration.select import FLAT
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.numbers.given import Forecast
from minrisk.evidence.scores import Scores
from minrisk.explain.boundaries import with_boundaries
from minrisk.explain.importance import with_importance
from minrisk.learn.assemble import problem_summary
from minrisk.learn.dependence import across_keys, for_new_keys, guessed_groups, with_dependence_found
from minrisk.learn.exploring import warn_if_too_little
from minrisk.learn.fold_agreement import warn_if_unlike_measured
from minrisk.learn.forecasting import refuse_unprovable, suited_to_model
from minrisk.learn.guarantee import with_guarantee
from minrisk.learn.holdout import is_by_class
from minrisk.learn.inputs import Task, goal_of, read_task
from minrisk.learn.leaves import shortened, with_cost_of_shortness
from minrisk.learn.outline import with_outline
from minrisk.learn.pitfalls import check_leaks
from minrisk.learn.procedures import FittedRule, across_splits, without_labels
from minrisk.learn.promise_backtest import backtested, refuse_if_broken
from minrisk.learn.reference import reference_of
from minrisk.learn.refit import fairly_compared
from minrisk.learn.sequential.fit import with_learnt_tests
from minrisk.learn.sequential.given import Test
from minrisk.limits.limit import Limit
from minrisk.policy.policy import Origin, Policy
from minrisk.solver.costs import limit_costs
from minrisk.solver.dispatch import warn_if_indiscriminate
from minrisk.solver.goal import Goal
from minrisk.solver.trials import blended
from minrisk.summary.figures import named
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import is_bare
from minrisk.theory.loss import Loss

_MOST_ROWS_COSTED = 10_000


def fit(
    criterion: Criterion,
    X: Any,
    y: Any = None,
    *,
    model: str | Scores | Gaussian | Forecast | Mapping[Any, Scores] = "auto",
    calibrate: str = "auto",
    prior: Mapping[Any, float] | None = None,
    sample_weight: Any = None,
    ignore: Iterable[Any] = (),
    novel: Mapping[Any, float] | None = None,
    folds: int = 5,
    seed: int = 0,
    counts: Any = None,
    groups: Any = None,
    time: Any = None,
    delay: Any = None,
    unlabelled: str = "error",
    against: Any = None,
    realised_loss: Loss | None = None,
    text: Any = None,
    missing: Any = None,
    not_missing: Any = None,
    tests: Mapping[str, Test] | None = None,
    leaves: int | None = None,
    taken: Any = None,
    propensity: Any = None,
    explore: float = 0.0,
) -> Policy:
    """Find the best policy from labelled rows or a model's scores, and measure it on rows that it has not seen.

    Parameters
    ----------
    criterion : MinError, MinRisk, Minimax or NeymanPearson
        What makes one rule better than another.
    X : table, dict of columns or array
        The features, or the scores.
    y : array or str, optional
        Each row's class or number, or the name of its column. Probabilities from another model need none.
    model : str, Scores, Gaussian, Forecast or dict
        The name of a model to fit, or `Scores` for columns that another model has filled. For a number, those are a
        `Forecast`; and with `taken`, `{action: Scores}`.
    calibrate : str
        `auto`, `none`, `affine`, `temperature` or `isotonic`.
    prior : dict, optional
        The class shares in deployment, if they differ from the labels'.
    sample_weight : array or str, optional
        How much each row counts, or the name of the column that says so.
    ignore : list of str
        Columns that are no features.
    novel : dict, optional
        `{"reject": 0.01}` gives that action to rows less likely under every class than all but 1% of rows.
    folds : int
        The folds of cross-validation or, with `time`, the periods of the backtest; 0 skips them.
    seed : int
        The seed of every random choice.
    counts : array or str, optional
        How many independent cases each line stands for.
    groups : array, str or False, optional
        Which rows belong together, such as those of one patient. No split parts them, and intervals resample them.
        By default, copies and a repeated key are found from the values. False says that the rows are independent.
    time : array or str, optional
        Each row's date, timestamp or period number. Each period is then decided by a fit to the past.
    delay : str or number, optional
        How long a label takes to arrive, such as `"7d"`; a plain number if the times are numbers.
    unlabelled : "error", "skip" or "random"
        What to do with rows that have no label yet. Both "skip" and "random" leave them out of the loss. Under "skip"
        a limit must hold whatever their labels are; "random" says that labels are missing by pure chance.
    against : array, str or Policy, optional
        The rule in use today, to compare with: its logged actions, or another policy. A name that is no column's
        may be an action's, which then stands for every row.
    realised_loss : Loss, optional
        What each action really cost. It may read columns that are known only afterwards, and serves only to measure.
    text : str or list of str, optional
        Columns that hold categories, though they look like numbers.
    missing : value, list or dict, optional
        Words or codes that stand for a missing value: `-999` in every column, `{"glucose": 0}` in one.
    not_missing : str, list or dict, optional
        Words that are categories here, though they usually mean a gap: `{"country": "NA"}`. The policy remembers
        this, `text` and `missing`.
    tests : dict, optional
        `{name: Test}`: up to eight that can be bought, each with the `columns` or `scores` that it reveals.
    leaves : int, optional
        Make the policy a short rule: a tree of at most so many leaves, from 2 to 32, that people can follow by hand.
    taken : array or str, optional
        The action that each row got, where that changes its outcome. `against` is then the log's own rule by default.
    propensity : array or str, optional
        The chance that the log gave to that action. Without it, the chance is estimated from the features.
    explore : float
        The share of the rows that get another action than the rule's own, at random, so that the policy's log can
        teach. The figures and the limits include them.

    Returns
    -------
    Policy
        Its `summary` has the figures.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    InfeasibleError
        If the limits cannot be met, or cannot be guaranteed on so few rows.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"size": [1, 2, 3, 4, 6, 5, 7, 8, 9, 10], "kind": ["small"] * 5 + ["large"] * 5}
    >>> policy = mr.fit(mr.MinError(), rows, "kind", model="gaussian-shared")
    >>> policy.decide({"size": [2, 9]}).tolist()
    ['small', 'large']
    """
    task = read_task(
        criterion,
        X,
        y,
        model,
        calibrate=calibrate,
        folds=folds,
        prior=prior,
        ignore=ignore,
        novel=novel,
        seed=seed,
        tests=tests,
        leaves=leaves,
        reading=Reading.of(text, missing, not_missing),
        sample_weight=sample_weight,
        counts=counts,
        groups=groups,
        time=time,
        delay=delay,
        against=against,
        unlabelled=unlabelled,
        realised_loss=realised_loss,
        taken=taken,
        propensity=propensity,
        explore=explore,
    )
    if not (task.goal.limits or task.tests):
        return fit_task(task)
    task = replace(task, fits={})

    def again(other: Criterion, offers: Any) -> Policy:
        goal = goal_of(other, task.goal.loss, task.cases, list(offers or ()), explore)
        return fit_task(replace(task, criterion=other, goal=goal, tests=offers))

    return replace(fit_task(task), origin=Origin(criterion, task.tests, again))


@one_blas_thread
def fit_task(task: Task, held: Split | None = None) -> Policy:
    """A caller that fits the model behind `Scores` itself passes as `held` the `certifying_split` that it kept to."""
    goal, notes, task = task.goal, list[str](), suited_to_model(task)
    immature = Immature.among(task.lines, task.skipped, task.roles)
    task = replace(task, cases=task.cases.before(immature.start), skipped=task.skipped.before(immature.start))
    with held_warnings() as warnings, progress("Finding the policy", None):
        warn_of_idle_actions(goal, task.cases.losses, None if task.novel is None else task.novel[0])
        refuse_unprovable(task)
        warn_if_too_little(goal)
        if task.cases.labels is None:
            found = without_labels(task)
        else:
            task, notes = with_dependence_found(task)
            notes += check_leaks(task)
            notes += [f"Left out the column {name!r}: it numbers a quota's periods." for name in task.periods]
            found = _from_labels(task, held)
        if task.leaves is not None and goal.confidence is None:
            found = shortened(task, found)
        goal = found.goal or goal
        costs = _costs(goal, found)
        are_free = bool(costs and not any(costs.values()) and goal.weighed.all())
        warn_if_indiscriminate(goal, found.solution.outcome, are_free=are_free)
        if goal.states is None:
            warn_if_unlike_measured(found, goal.correct)
        if getattr(found.decider.belief.calibration, "scale", None) == FLAT:
            warn(
                "On groups that it had not seen, the evidence did no better than the class shares alone, so the policy "
                "goes by those. Add more groups, or evidence that carries over from one group to another."
            )
    decider = replace(found.decider, array_columns=task.array_columns, reading=task.lines.rows.reading)
    if decider.explore:
        decider = replace(decider, drawn_on={name: task.rows.is_numeric(name) for name in decider.deciding_columns})
    summary = problem_summary(
        task.criterion,
        goal,
        found.solution,
        decider,
        task.given_prior is not None,
        costs=costs,
        rows=task.cases.rows,
        target=next(iter(goal.loss.unknowns), task.target),
    )
    summary = summary.replace(
        candidates=tuple(found.learnt.candidates),
        warnings=tuple(warnings),
        notes=(*summary.notes, *notes, *found.learnt.notes, *found.notes),
        **found.figures,
    )
    problem, summary = summary.replace(confidence=None), immature.described(_measured(summary, task, found))
    summary = fairly_compared(
        summary, task, found.batches, lambda some: _measured(problem, task, replace(found, batches=some))
    )
    summary = _unless_an_experiment(summary, task, decider)
    summary = _explained(_remembering(summary, task, found), task, replace(found, decider=decider))
    warn(*summary.warnings)
    cases = task.cases if found.measured_on is None else task.competitors.rationed(decider, task.cases)
    reference = reference_of(decider, cases, summary, task.seed)
    if task.leaves is not None and summary.is_forecast and reference and reference.action_shares is not None:
        # Each fold grew a tree of its own, maybe with other actions. Shares need no outcomes, so give this tree's.
        summary = summary.replace(action_share=named(summary.actions, reference.action_shares))
    return Policy(replace(decider, reference=reference), summary)


def _from_labels(task: Task, held: Split | None) -> FittedRule:
    if task.goal.confidence is not None:
        with amended(InfeasibleError, after=guessed_groups(task)):
            found = with_guarantee(for_new_keys(task), held)
        return found if task.cases.times is None else backtested(found, task)
    if task.tests is not None:
        return with_learnt_tests(for_new_keys(task))
    if task.key is not None and task.leaves is None and not isinstance(task.model, Scores):
        return across_keys(task, task.key)
    return across_splits(for_new_keys(task), task.splitter(task.cases))


def _unless_an_experiment(summary: Summary, task: Task, decider: Decider) -> Summary:
    features = () if isinstance(task.model, Scores) or decider.tests else task.features
    check, columns = ExperimentCheck(), list(dict.fromkeys([*features, *decider.deciding_columns]))
    check.add(task.cases, columns, decider.loss, task.roles.is_against_log(task.rows), task.seed)
    return check.described(summary)


def _explained(summary: Summary, task: Task, found: FittedRule) -> Summary:
    if not summary.is_forecast:
        summary = with_boundaries(summary, found.decider, task.cases.rows)
    if found.learnt.is_out_of_fold:
        summary = with_importance(summary, found.decider, task.cases, task.seed)
    if task.leaves is not None:
        return with_cost_of_shortness(summary, found)
    return summary if summary.choice else with_outline(summary, found.decider, task.cases, task.seed)


def _costs(goal: Goal, found: FittedRule) -> dict[Limit, float] | None:
    """As the posteriors expect them: on labels, one row's luck could outweigh a limit's whole cost."""
    if found.sample is None or not goal.constraints:
        return None
    population, rule = found.sample.for_costing(_MOST_ROWS_COSTED), found.solution.rule
    delivered = blended([population.outcome(part) for part in rule.parts], rule.shares)
    return limit_costs(goal, population, delivered, found.solution.dual.multipliers)


def _measured(summary: Summary, task: Task, found: FittedRule) -> Summary:
    if any(map(is_bare, summary.classes)):
        summary = summary.replace(target=task.target)
    if found.measured_on is None:
        return summary
    starts = None
    if found.measured_on == "backtest":
        starts = np.array([batch.cases.times.values.min() for batch in found.batches if batch.cases.times])
    accumulator = Accumulator(summary, task.seed, starts, unlabelled=task.roles.unlabelled)
    accumulator.unlabelled.add(found.decider, task.skipped)
    batches, pooled = [*found.batches, *found.unlabelled], None
    if found.decider.quotas:
        pooled = PooledFolds(batches, task.competitors, task.seed, task.roles.realised_for(task.goal.loss))
        batches = pooled.batches
    if (found.measured_on == "backtest" or found.earlier) and summary.confidence is not None:
        refuse_if_broken(summary, task, found.earlier or batches)
    for batch in batches:
        accumulator.add(batch)
    if accumulator.timeline.stretches:
        accumulator.timeline.add_unlabelled(task.skipped, between=True)
    # Rows that were held out by class have other class shares than the whole.
    is_reweighted = found.measured_on == "held-out" and is_by_class(task)
    summary = summarise(
        summary, accumulator, found.measured_on, prior=found.decider.prior if is_reweighted else task.given_prior
    )
    summary = summary if pooled is None else pooled.described(summary)
    if summary.choice is not None and found.decider.forecast is not None:
        summary = summary.replace(baseline_action=found.decider.forecast.constant)
    if task.lines.labels is None:
        return summary
    labelled = len(task.cases) if task.lines.counts is None else task.lines.case_count
    return accumulator.unlabelled.described(summary, accumulator.totals, labelled)


def _remembering(summary: Summary, task: Task, found: FittedRule) -> Summary:
    fingerprint = None if task.lines.labels is None else fingerprint_of(found.decider, task.lines)
    roles = fitted_roles(task.roles, task.cases, task.delay, task.features)
    return summary.replace(profile=summary.aggregates.replace(fingerprint=fingerprint, roles=roles))

"""From labelled rows and priced tests to a policy, measured by replaying it on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.progress import progress
from minrisk.criteria.with_tests import with_tests
from minrisk.data.names import listed, matches
from minrisk.data.splits import Split, Splitter, WarmUp
from minrisk.decision.belief import ClassBelief
from minrisk.decision.decider import Decider
from minrisk.decision.scored import Scored
from minrisk.decision.sequential.learnt import LearntLookahead, regressor_count
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibration.maps import Uncalibrated
from minrisk.evidence.features import read_once
from minrisk.evidence.scores import Scores
from minrisk.evidence.sequential.learnt import TERMS_OF_SCORES, LearntTest, LearntTests, done_tests
from minrisk.evidence.thinning import counting_rows, thinned
from minrisk.learn.assemble import decider_of, problem_summary
from minrisk.learn.crossfit import CrossFit
from minrisk.learn.inputs import Task
from minrisk.learn.pitfalls import check_leaks
from minrisk.learn.procedures import FittedRule
from minrisk.learn.screen import screened
from minrisk.learn.sequential.fusion import Terms, fitted_models
from minrisk.learn.sequential.held_out import HeldOut
from minrisk.learn.sequential.offers import bound_scores, learnt_tests
from minrisk.learn.sequential.plans import Plan, Prospects, backward_plan, cascade_plan, fixed_plan, within_limits
from minrisk.learn.sequential.quotas import check_quotas, under_quotas
from minrisk.learn.sequential.words import choice_note, lacking_note, rule_lines
from minrisk.solver.dual import plain_solution
from minrisk.solver.goal import Dual, Solution
from minrisk.summary.figures import named
from minrisk.summary.record import MeasuredOn, Summary
from minrisk.theory.posterior import posterior
from minrisk.theory.prior import prior_shift

_FITS = (fixed_plan, cascade_plan, backward_plan)
"""In the order of `METHODS`. A tie goes to the simpler."""
_FEWEST_COMPLETE = 20
_MOST_PLANNED_ROWS = 50_000
_MOST_POSTERIORS = 10_000_000


@dataclass(frozen=True, eq=False)
class _Fit:
    """All that is learnt from one set of rows."""

    evidence: LearntTests
    shares: Floats
    plans: list[Plan]


class _Learner:
    def __init__(self, task: Task, tests: tuple[LearntTest, ...], model: Any, splits: list[Split]) -> None:
        self.task, self.splits, cases = task, splits, task.cases
        free = bound_scores(task, model, cases.rows) if isinstance(model, Scores) else None
        self.blank = _without_models(tests, free, cases.class_count)
        widened = with_tests(
            task.goal, [test.name for test in tests], self.blank.prices(cases.rows).by_row.mean(axis=2)
        )
        self.goal = replace(task.goal, constraints=widened.constraints)
        training = cases.viewed_as(Training, features=task.features, seed=task.seed)
        training, self.notes = _screened(training, tests, free)
        *self.fold_models, self.models = fitted_models("auto" if free else model, tests, training, splits)
        most = min(_MOST_POSTERIORS // self.blank.biases.size, _MOST_PLANNED_ROWS) // cases.class_count
        self.kept, weights = thinned(training.labels, training.weights, max(most, 100), task.seed)
        self.sample = replace(training.take(self.kept), weights=weights)
        """The rows that the fusions and plans are fitted to."""
        folds = [(models, self.among(split.test)) for models, split in zip(self.fold_models, splits, strict=True)]
        self.terms = Terms.of(self.blank, self.sample, folds)

    def among(self, index: Ints) -> Ints:
        """Where these cases are in `sample`."""
        return np.flatnonzero(np.isin(self.kept, index))

    def fit(self, models: tuple[Evidence, ...], train: Ints) -> tuple[_Fit, Prospects]:
        """No label is read but those of the cases `train`. The prospects are of all of `sample`."""
        among, sets, sample = self.among(train), range(len(self.blank.biases)), self.sample
        weights, biases = map(np.array, zip(*(self.terms.fused(seen, sample, among) for seen in sets), strict=True))
        shares = sample.take(among).prior
        shift = prior_shift(shares, self.prior(shares))
        scores = (np.tensordot(weights[seen], self.terms.in_view(seen), 1) + biases[seen] + shift for seen in sets)
        losses, prices = self.task.cases.losses.take(self.kept), self.blank.prices(sample.rows)
        row_weights = sample.row_weights * (self.prior(shares) / shares)[sample.labels]
        rows = Prospects(
            np.array([posterior(one) for one in scores]),
            self.terms.done,
            sample.labels,
            row_weights,
            losses.regret(),
            prices,
        )
        own = rows.take(among)
        if not own.is_complete.any():
            raise InputError("One of the splits has no row with every test's result to learn from. Add such rows.")
        plans = [within_limits(fit, own, list(self.goal.by_limit)) for fit in _FITS]
        return _Fit(self.blank.replace(models=models, weights=weights, biases=biases), shares, plans), rows

    def prior(self, shares: Floats) -> Floats:
        return shares if self.task.given_prior is None else self.task.given_prior

    def solution(self, fit: _Fit, method: int) -> Solution:
        dual = Dual(self.prior(fit.shares), np.array(fit.plans[method].multipliers))
        return replace(plain_solution(self.goal, dual.prior), dual=dual)

    def decider(self, fit: _Fit, method: int) -> Decider:
        goal, plan, prior = self.goal, fit.plans[method], self.prior(fit.shares)
        model = ClassBelief(fit.evidence, Uncalibrated(), fit.shares, prior)
        stopping = decider_of(model, self.task.criterion, goal, self.solution(fit, method))
        count, gains = len(self.blank.tests), fit.plans[-1].gains
        if gains is None:
            gains = np.zeros((2**count, count, regressor_count(len(prior))))
        lookahead = LearntLookahead(surcharges=plan.surcharges[None], gains=gains, cascade=plan.cascade)
        return replace(stopping, lookahead=lookahead)


def find_with_tests(
    task: Task, tests: Any, model: Any, calibrate: str, splitter: Splitter
) -> tuple[Task, FittedRule, Summary]:
    """The task as it was understood, the rule with its replayed batches, and the summary to add their figures to."""
    _refuse_options(task, calibrate)
    offers = learnt_tests(task, tests)
    check_quotas(task, offers)
    is_complete = np.logical_and.reduce(done_tests(offers, task.cases.rows).T)
    _require_complete_rows(task, is_complete)
    features = tuple(name for name in task.features if not matches(name, [test.done_column for test in offers]))
    task, notes = check_leaks(replace(task, features=features), model)
    if not (splits := splitter(task.cases)):
        raise InputError("Tests are chosen on out-of-fold results. Leave out --folds 0 (folds=0).")
    learner = _Learner(task, offers, model, splits)
    fits, held_out = [], HeldOut(len(learner.kept), len(offers))
    with progress("Planning", len(splits) + 1) as advance:
        for models, split in zip(learner.fold_models, splits, strict=True):
            fit, rows = learner.fit(models, split.train)
            test = learner.among(split.test)
            held_out.add(
                test, rows.take(test), fit.plans, task.cases.take(learner.kept[test]), not isinstance(split, WarmUp)
            )
            fits.append(fit)
            advance(1)
        final, _ = learner.fit(learner.models, np.arange(len(task.cases)))
    folds = []
    for fit, split in zip(fits, splits, strict=True):
        if not isinstance(split, WarmUp) and len(cases := task.cases.take(split.test[is_complete[split.test]])):
            decider = learner.decider(fit, held_out.best(learner.among(split.train)))
            folds.append((decider, cases.viewed_as(Scored, raw=np.zeros((len(cases), cases.class_count)))))
    if not folds:
        raise InputError("None of the later rows has every test's result, so there is nothing to measure on. Add some.")
    method, goal = held_out.best(np.arange(len(learner.kept))), learner.goal
    decider = replace(learner.decider(final, method), array_columns=task.array_columns, reading=task.lines.rows.reading)
    solution = learner.solution(final, method)
    summary = problem_summary(task.criterion, goal, solution, decider, task.given_prior is not None)
    risks, untested, alone, perfect = held_out.risks(learner.sample, task.given_prior)
    fixed = final.plans[0].cascade
    assert fixed is not None
    notes += [*learner.notes, *lacking_note(is_complete), choice_note(risks, method)]
    summary = summary.replace(
        rule=rule_lines(decider.tests, final.plans[method].cascade),
        notes=(*summary.notes, *notes),
        untested_risk=untested,
        fixed_risk=risks[0],
        fixed_tests={decider.tests[test]: 1 for test in fixed.tests},
        evpi=untested - perfect,
        evsi=named(decider.tests, untested - alone),
    )
    if decider.quotas:
        folds, summary = under_quotas(task, decider.quotas, folds, is_complete.mean(), summary)
    batches = [DecidedBatch.of(*fold) for fold in folds]
    measured_on: MeasuredOn = "cross-validation" if task.cases.times is None else "backtest"
    return task, FittedRule(CrossFit(final.evidence, Uncalibrated()), solution, decider, measured_on, batches), summary


def _without_models(tests: tuple[LearntTest, ...], free: Evidence | None, classes: int) -> LearntTests:
    sets, terms = (
        2 ** len(tests),
        TERMS_OF_SCORES * sum(one is not None for one in (free, *(test.scores for test in tests))),
    )
    blank = LearntTests(
        tests=tests, free_scores=free, weights=np.zeros((sets, terms)), biases=np.zeros((sets, classes))
    )
    if free is not None and (shared := [name for name in free.columns if blank.holds_results(name)]):
        raise InputError(
            f"The model's scores are free, but {listed(shared)} belongs to a test. Use it for one of them."
        )
    return blank


def _screened(training: Training, tests: Sequence[LearntTest], free: Evidence | None) -> tuple[Training, list[str]]:
    """With the features that a model is to read. Beside free scores, those are only what tests reveal."""
    is_revealed = {name: test.scores is None for test in tests for name in test.columns}
    features = tuple(name for name in training.features if is_revealed.get(name, free is None))
    training = replace(
        training, features=features, rows=read_once(training.rows), weights=counting_rows(training.weights)
    )
    return screened(training) if features else (training, [])


def _refuse_options(task: Task, calibrate: str) -> None:
    if task.cases.labels is None:
        raise InputError("What a test is worth is learnt from labels. Give --target COLUMN (y in Python).")
    if not task.goal.is_plain:
        raise InputError(
            "Tests that are learnt from rows go with MinRisk or MinError, and with limits on the tests alone, such as "
            "P(TEST) <= 20%: what each test gains is learnt under the loss as it is given. Leave out the other limits, "
            "or give known distributions to solve."
        )
    if task.novel is not None:
        raise InputError("An action for novel rows does not go with tests. Leave out --novel (novel=).")
    if calibrate != "auto":
        raise InputError("With tests, each set of results has its own calibration. Leave out --calibrate (calibrate=).")


def _require_complete_rows(task: Task, is_complete: Bools) -> None:
    complete = task.cases.where(is_complete)
    if len(complete) < _FEWEST_COMPLETE or not complete.class_weight.all():
        raise InputError(
            f"Only {len(complete):,} row(s) have every test's result. Comparing policies needs {_FEWEST_COMPLETE} or "
            "more, with some of each class. Add rows, or leave out a test that is seldom done."
        )

"""From labelled rows and priced tests to a policy, measured by replaying it on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Bools, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.basics.progress import progress
from minrisk.criteria.with_tests import with_tests
from minrisk.data.names import listed
from minrisk.data.splits import Split, Splitter, WarmUp
from minrisk.decision.belief import ClassBelief
from minrisk.decision.decider import Decider
from minrisk.decision.sequential.learnt import LearntLookahead
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibration.maps import Uncalibrated
from minrisk.evidence.features import read_once
from minrisk.evidence.scores import Scores
from minrisk.evidence.sequential.learnt import TERMS_OF_SCORES, LearntTest, LearntTests, done_tests
from minrisk.evidence.thinning import capped_by_class, counting_rows
from minrisk.learn.assemble import decider_of
from minrisk.learn.crossfit import CrossFit
from minrisk.learn.inputs import Task
from minrisk.learn.procedures import FittedRule
from minrisk.learn.screen import screened
from minrisk.learn.sequential.fusion import Terms, fitted_models
from minrisk.learn.sequential.held_out import HeldOut
from minrisk.learn.sequential.lookaheads import Prospects, fixed_set, looking_ahead, threshold_cascade
from minrisk.learn.sequential.offers import bound_scores, learnt_tests
from minrisk.learn.sequential.population import fitted_within
from minrisk.learn.sequential.words import choice_note, lacking_note
from minrisk.solver.dual import plain_solution
from minrisk.solver.goal import Dual, Solution
from minrisk.summary.figures import named
from minrisk.summary.record import MeasuredOn
from minrisk.summary.sequential import use_figures

_METHODS = (fixed_set, threshold_cascade, looking_ahead)
"""In the order of `METHODS`. A tie goes to the simpler."""
_FEWEST_COMPLETE = 20
_MOST_PLANNED_ROWS = 50_000
_MOST_POSTERIORS = 10_000_000


@dataclass(frozen=True, eq=False)
class _Fit:
    """All that is learnt from one set of rows."""

    belief: ClassBelief
    lookaheads: tuple[LearntLookahead, ...]
    duals: tuple[Dual, ...]


class _Learner:
    def __init__(self, task: Task, tests: tuple[LearntTest, ...], model: Any, splits: list[Split]) -> None:
        self.task, cases = task, task.cases
        free = bound_scores(task, model, cases.rows) if isinstance(model, Scores) else None
        self.blank = _without_models(tests, free, cases.class_count)
        prices = self.blank.prices(cases.rows).by_row.mean(axis=2)
        self.goal = with_tests(task.goal, [test.name for test in tests], prices)
        training = cases.viewed_as(Training, features=task.features, seed=task.seed)
        training, self.notes = _screened(training, tests, free)
        *self.fold_models, self.models = fitted_models("auto" if free else model, tests, training, splits)
        most = min(_MOST_POSTERIORS // self.blank.biases.size, _MOST_PLANNED_ROWS) // cases.class_count
        self.kept, weights = capped_by_class(training.labels, training.weights, max(most, 100), task.seed)
        self.sample = replace(training.take(self.kept), weights=weights)
        """The rows that the fusions and lookaheads are fitted to."""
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
        evidence = self.blank.replace(models=models, weights=weights, biases=biases)
        prior = shares if self.task.given_prior is None else self.task.given_prior
        belief = ClassBelief(evidence, Uncalibrated(), shares, prior)
        scores = (np.tensordot(weights[seen], self.terms.in_view(seen), 1) + biases[seen] for seen in sets)
        rows = Prospects(
            np.array([belief.posterior(one) for one in scores]),
            self.terms.done,
            sample.labels,
            sample.row_weights * (prior / shares)[sample.labels],
            self.task.cases.losses.take(self.kept).regret(),
            self.blank.prices(sample.rows),
        )
        own = rows.take(among)
        if not own.is_complete.any():
            raise InputError("One of the splits has no row with every test's result to learn from. Add such rows.")
        lookaheads, duals = zip(*(fitted_within(self.goal, method, own) for method in _METHODS), strict=True)
        return _Fit(belief, lookaheads, duals), rows

    def rule(self, fit: _Fit, method: int) -> tuple[Solution, Decider]:
        goal, dual = replace(self.task.goal, constraints=self.goal.constraints), fit.duals[method]
        solution = replace(plain_solution(goal, dual.prior), dual=dual)
        lookahead = fit.lookaheads[method].replace(gains=fit.lookaheads[-1].gains)
        return solution, decider_of(fit.belief, self.task.criterion, goal, solution, lookahead=lookahead)


def with_learnt_tests(task: Task, model: Any, calibrate: str, splitter: Splitter) -> FittedRule:
    """Each split's way of choosing tests is picked, and fitted, without its test rows' labels."""
    _refuse_options(task, calibrate)
    tests = learnt_tests(task)
    is_complete = np.logical_and.reduce(done_tests(tests, task.cases.rows).T)
    _require_complete_rows(task, is_complete)
    if not (splits := splitter(task.cases)):
        raise InputError(f"Tests are chosen on out-of-fold results. Leave out {option('folds', 0)}.")
    learner = _Learner(task, tests, model, splits)
    fits, batches, held_out = [], [], HeldOut(len(learner.kept), len(tests))
    with progress("Planning", len(splits) + 1) as advance:
        for models, split in zip(learner.fold_models, splits, strict=True):
            (fit, rows), test = learner.fit(models, split.train), learner.among(split.test)
            cases = task.cases.take(learner.kept[test])
            held_out.add(test, rows.take(test), fit.lookaheads, cases, not isinstance(split, WarmUp))
            fits.append(fit)
            advance(1)
        final, prospects = learner.fit(learner.models, np.arange(len(task.cases)))
    for fit, split in zip(fits, splits, strict=True):
        if not isinstance(split, WarmUp) and len(cases := task.cases.take(split.test[is_complete[split.test]])):
            _, decider = learner.rule(fit, held_out.choose(learner.among(split.train), learner.among(split.test)))
            batches.append(DecidedBatch.of(decider, cases))
    if not batches:
        raise InputError("None of the later rows has every test's result, so there is nothing to measure on. Add some.")
    method = held_out.best(np.arange(len(learner.kept)))
    solution, decider = learner.rule(final, method)
    risks, untested, alone, perfect = held_out.risks(learner.sample, task.given_prior)
    notes = [*learner.notes, *lacking_note(is_complete), choice_note(risks, method)]
    figures = {
        "untested_risk": untested,
        "evpi": untested - perfect,
        "evsi": named(decider.tests, untested - alone),
    }
    if decider.quotas:
        notes.append("That comparison was made without the quotas. The policy's own figures are with them.")
    else:
        figures |= _delivered_uses(
            decider, prospects.take(np.flatnonzero(prospects.is_complete)), final.lookaheads[method]
        )
        figures["untested_saving_interval"], over_fixed = held_out.saving_intervals(learner.sample, task.given_prior)
        if (fixed := final.lookaheads[0].cascade) is not None:
            fixed_tests = {decider.tests[test]: 1 for test in fixed.tests}
            figures |= {"fixed_risk": risks[0], "fixed_tests": fixed_tests, "fixed_saving_interval": over_fixed}
    measured_on: MeasuredOn = "cross-validation" if task.cases.times is None else "backtest"
    fitted = CrossFit(decider.evidence, Uncalibrated())
    return FittedRule(fitted, solution, decider, measured_on, batches, notes, figures=figures)


def _delivered_uses(decider: Decider, rows: Prospects, lookahead: LearntLookahead) -> dict[str, Any]:
    """The folds' own policies may buy quite other tests than the one that is saved. This is that one, on every row."""
    membership = (rows.labels == np.arange(len(decider.classes))[:, None]) * rows.weights
    mass, uses = membership.sum(axis=1), rows.members[rows.ends(lookahead)]
    means = membership / np.where(mass > 0, mass, np.nan)[:, None]
    paid = uses * rows.prices.at_classes(rows.labels).T
    return use_figures(decider.classes, decider.tests, means @ uses, means @ paid, mass / mass.sum())


def _without_models(tests: tuple[LearntTest, ...], free: Evidence | None, classes: int) -> LearntTests:
    sources = [source for source in (free, *(test.scores for test in tests)) if source is not None]
    sets, terms = 2 ** len(tests), TERMS_OF_SCORES * len(sources)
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
    if not task.goal.is_plain:
        raise InputError(
            "Tests that are learnt from rows go with MinRisk or MinError, and with limits on the tests alone, such as "
            "P(TEST) <= 20%: what each test gains is learnt under the loss as it is given. Leave out the other limits, "
            "or give known distributions to solve."
        )
    if task.novel is not None:
        raise InputError(f"An action for novel rows does not go with tests. Leave out {option('novel')}.")
    if calibrate != "auto":
        raise InputError(f"With tests, each set of results has its own calibration. Leave out {option('calibrate')}.")


def _require_complete_rows(task: Task, is_complete: Bools) -> None:
    complete = task.cases.where(is_complete)
    if len(complete) < _FEWEST_COMPLETE or not complete.class_weight.all():
        raise InputError(
            f"Only {len(complete):,} row(s) have every test's result. Comparing policies needs {_FEWEST_COMPLETE} or "
            "more, with some of each class. Add rows, or leave out a test that is seldom done."
        )

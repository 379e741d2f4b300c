"""From labelled rows and priced tests to a policy, measured by replaying it on rows that it has not seen."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Bools, Ints
from minrisk.basics.errors import InfeasibleError, InputError
from minrisk.basics.messages import option
from minrisk.basics.progress import progress
from minrisk.data.names import listed
from minrisk.data.splits import Split, WarmUp
from minrisk.decision.belief import Belief
from minrisk.decision.decider import Decider
from minrisk.decision.sequential.learnt import LearntLookahead
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibration.maps import Uncalibrated
from minrisk.evidence.scores import Scores
from minrisk.evidence.sequential.learnt import TERMS_OF_SCORES, LearntTest, LearntTests, done_tests
from minrisk.evidence.thinning import capped_by_class
from minrisk.learn.assemble import decider_of
from minrisk.learn.inputs import Task
from minrisk.learn.procedures import FittedRule
from minrisk.learn.screen import screened
from minrisk.learn.sequential.fusion import Terms, fitted_models
from minrisk.learn.sequential.held_out import HeldOut
from minrisk.learn.sequential.lookaheads import Prospects, fixed_set, looking_ahead, threshold_cascade
from minrisk.learn.sequential.offers import bound_scores, learnt_tests
from minrisk.learn.sequential.population import Way, WayFinder
from minrisk.learn.sequential.words import choice_note, lacking_note
from minrisk.learn.unlabelled import batches_of, unexplained
from minrisk.summary.figures import named
from minrisk.summary.record import MeasuredOn
from minrisk.summary.sequential import use_figures

_METHODS = (fixed_set, threshold_cascade, looking_ahead)
"""In the order of `METHODS`. A tie goes to the simpler."""
_FEWEST_COMPLETE = 20
_MOST_PLANNED_ROWS = 50_000
_MOST_POSTERIORS = 10_000_000


class SequenceLearner:
    """The models of a task with tests, fitted once for each split and once on all the rows."""

    def __init__(self, task: Task) -> None:
        _refuse_options(task)
        self.task, cases, tests = task, task.cases, learnt_tests(task)
        self.is_complete = np.logical_and.reduce(done_tests(tests, cases.rows).T)
        _require_complete_rows(task, self.is_complete)
        self.splits = splits = task.splitter(cases)
        if not splits:
            raise InputError(f"Tests are chosen on out-of-fold results. Leave out {option('folds', 0)}.")
        free = bound_scores(task, task.model, cases.rows) if isinstance(task.model, Scores) else None
        self.blank = _without_models(tests, free, cases.class_count)
        training, self.notes = _screened(task.training, tests, free)
        *self.fold_models, self.models = task.fitted_once(
            splits, lambda: fitted_models("auto" if free else task.model, tests, training, splits)
        )
        most = min(_MOST_POSTERIORS // self.blank.biases.size, _MOST_PLANNED_ROWS) // cases.class_count
        self.kept, weights = capped_by_class(training.labels, training.weights, max(most, 100), task.seed)
        self.sample = replace(training.take(self.kept), weights=weights)
        """The rows that the fusions and lookaheads are fitted to."""
        folds = [(models, self.among(split.test)) for models, split in zip(self.fold_models, splits, strict=True)]
        self.terms = Terms(self.blank, self.sample, folds)

    def among(self, index: Ints) -> Ints:
        """Where these cases are in `sample`."""
        return np.flatnonzero(np.isin(self.kept, index))

    def fit(self, models: tuple[Evidence, ...], train: Ints) -> tuple[WayFinder, Prospects]:
        """No label is read but those of the cases `train`. The prospects are of all of `sample`."""
        among, sets, sample = self.among(train), range(len(self.blank.biases)), self.sample
        weights, biases = map(np.array, zip(*(self.terms.fused(seen, among) for seen in sets), strict=True))
        shares = sample.take(among).prior
        evidence = self.blank.replace(models=models, weights=weights, biases=biases)
        prior = self.task.prior_or(shares)
        belief = Belief(evidence, Uncalibrated(), shares, prior)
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
        names = [test.name for test in evidence.tests]
        return WayFinder(belief, self.task.cases, asked=self.task.goal, tests=names, rows=own), rows

    def whole(self) -> WayFinder:
        return self.fit(self.models, np.arange(len(self.task.cases)))[0]

    def decider(self, finder: WayFinder, ways: Sequence[Way], method: int) -> Decider:
        solution, lookahead = ways[method]
        goal = replace(self.task.goal, constraints=finder.goal.constraints)
        lookahead = lookahead.replace(gains=ways[-1][1].gains)
        return decider_of(finder.belief, self.task.criterion, goal, solution, lookahead=lookahead)

    def measuring(self, decider: Decider, split: Split) -> list[DecidedBatch]:
        cases = self.task.cases.take(split.test[self.is_complete[split.test]])
        return [DecidedBatch.of(decider, cases)] if len(cases) and not isinstance(split, WarmUp) else []


def with_learnt_tests(task: Task) -> FittedRule:
    """Each split's way of choosing tests is picked, and fitted, without its test rows' labels.

    Under limits on actions there is only looking ahead: of several ways, the one that broke them most would lose least.
    """
    learner, compares = SequenceLearner(task), not task.goal.constraints
    methods, splits = _METHODS if compares else _METHODS[-1:], learner.splits
    fits, batches, held_out = [], [], HeldOut(learner.sample, len(learner.blank.tests), task.given_prior)
    with progress("Planning", len(splits) + 1) as advance:
        for models, split in zip(learner.fold_models, splits, strict=True):
            (finder, rows), test = learner.fit(models, split.train), learner.among(split.test)
            # A fold may be too small to keep limits that all the rows can.
            with suppress(InfeasibleError):
                fits.append((finder, ways := [finder.aimed(method) for method in methods], split))
                if compares:
                    cases = task.cases.take(learner.kept[test])
                    held_out.add(test, rows.take(test), ways, cases, not isinstance(split, WarmUp))
            advance(1)
        final = learner.whole()
        final_ways = [final.aimed(method) for method in methods]
    notes = [*learner.notes, *lacking_note(learner.is_complete)]
    if len(fits) < len(splits):
        notes.append("The figures leave out the splits that had no rule within the limits, so they may be optimistic.")
    for finder, ways, split in fits:
        method = held_out.choose(learner.among(split.train), learner.among(split.test))
        batches += learner.measuring(learner.decider(finder, ways, method), split)
    if not batches:
        raise InputError("No split has both a rule and rows with every test's result to measure it on. Add such rows.")
    method = held_out.best(np.arange(len(learner.kept)))
    decider, (solution, lookahead) = learner.decider(final, final_ways, method), final_ways[method]
    complete = np.flatnonzero(final.rows.is_complete)
    decided = task.competitors.rationed(decider, task.cases).decided
    uses = None if decided is None else decided[learner.kept[complete], 1:]
    figures = _delivered_uses(decider, final.rows.take(complete), lookahead, uses)
    if compares:
        risks, untested, alone, perfect = held_out.risks()
        notes.append(choice_note(risks, method))
        figures |= {
            "untested_risk": untested,
            "evpi": untested - perfect,
            "evsi": named(decider.tests, untested - alone),
        }
        if decider.quotas:
            notes.append("That comparison was made without the quotas. The policy's own figures are with them.")
        else:
            figures["untested_saving_interval"], over_fixed = held_out.saving_intervals()
            if (fixed := final_ways[0][1].cascade) is not None:
                fixed_tests = {decider.tests[test]: 1 for test in fixed.tests}
                figures |= {"fixed_risk": risks[0], "fixed_tests": fixed_tests, "fixed_saving_interval": over_fixed}
    unlabelled = [] if compares else batches_of(task, unexplained(task), decider)
    measured_on: MeasuredOn = "cross-validation" if task.cases.times is None else "backtest"
    return FittedRule(final, solution, decider, measured_on, batches, notes, figures=figures, unlabelled=unlabelled)


def _delivered_uses(
    decider: Decider, rows: Prospects, lookahead: LearntLookahead, under_quotas: Ints | None
) -> dict[str, Any]:
    """The folds' own policies may buy quite other tests than the one that is saved. This is that one, on every row."""
    membership = (rows.labels == np.arange(len(decider.classes))[:, None]) * rows.weights
    rule = decider.rule.table_rule()
    mass = membership.sum(axis=1)
    uses = rows.members[rows.under(rule, lookahead).ends(lookahead)] if under_quotas is None else under_quotas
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
    return screened(replace(training, features=features))


def _refuse_options(task: Task) -> None:
    if not task.goal.has_free_rule:
        raise InputError(
            "Tests that are learnt from rows go with MinRisk or MinError. State any bound on a class's errors as a "
            "limit, such as P(error | CLASS) <= 5%, or give known distributions to solve."
        )
    if task.goal.certified and (quotas := task.goal.quotas):
        raise InfeasibleError(
            f"No guarantee holds under {quotas[0].text} where tests are ordered, since a busy period leaves rows to "
            f"act on less. Limit a share instead, or give up the guarantee with {option('confidence', None)}."
        )
    if task.novel is not None:
        raise InputError(f"An action for novel rows does not go with tests. Leave out {option('novel')}.")
    if task.calibrate != "auto":
        raise InputError(f"With tests, each set of results has its own calibration. Leave out {option('calibrate')}.")


def _require_complete_rows(task: Task, is_complete: Bools) -> None:
    complete = task.cases.where(is_complete)
    if len(complete) < _FEWEST_COMPLETE or not complete.class_weight.all():
        raise InputError(
            f"Only {len(complete):,} row(s) have every test's result. Comparing policies needs {_FEWEST_COMPLETE} or "
            "more, with some of each class. Add rows, or leave out a test that is seldom done."
        )

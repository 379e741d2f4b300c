"""Priced tests whose worth was learnt from rows. Each reveals columns, or another model's scores.

A set of tests is a number whose bit t is set if it holds test t. Each set has its own fusion of the sources in view:
log P(j|x) = Σ_e weight_e term_ej(x) + bias_j, up to a constant.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.record import Matrix, require
from minrisk.data.hidden import HiddenRows
from minrisk.data.names import matches
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.evidence.features import Names
from minrisk.evidence.kinds import AnyEvidence
from minrisk.evidence.scores import AnswerColumns, ScoreColumns
from minrisk.evidence.sequential.base import Offer, Results, SequentialEvidence
from minrisk.theory.formula import Formula, evaluate_formula, formula_columns, parse_formula
from minrisk.theory.loss_values import LossValues
from minrisk.theory.posterior import log_posterior

MOST_TESTS = 8
TERMS_OF_SCORES = 2
_LEAST_LOG = -16.0
"""No source may rule a class out beyond appeal."""
_LARGEST = 1e100


def set_of(members: Bools | Ints) -> Ints:
    """From n × tests, each row's set."""
    return (members > 0) @ (1 << np.arange(members.shape[1]))


def members_of(sets: Ints, tests: int) -> Bools:
    return (sets[:, None] >> np.arange(tests)) & 1 == 1


class LearntTest(Offer):
    repeat: Literal[1] = 1
    cost: tuple[float | str, ...]
    """A number or a formula for each class."""
    columns: Names = Field(min_length=1)
    words: Names = ()
    """Those of `columns` that hold no numbers."""
    scores: AnyEvidence | None = None
    """How the columns are read, if they are another model's output."""

    @cached_property
    def formulas(self) -> list[Formula]:
        return [parse_formula(cell) if isinstance(cell, str) else cell for cell in self.cost]

    @property
    def price_columns(self) -> list[str]:
        return [name for formula in self.formulas for name in formula_columns(formula)]

    def result_columns(self, use: int) -> tuple[str, ...]:
        return self.columns

    def is_done(self, rows: Rows) -> Bools:
        """Whether each row has any of the columns filled in."""
        done = np.zeros(len(rows), dtype=bool)
        present = [name for name in self.columns if matches(name, rows.columns)]
        for name in present:
            done |= rows.categories(name).codes >= 0 if name in self.words else ~np.isnan(rows.numbers(name))
        if done.any():
            rows.require(self.columns)
        return done

    def prices(self, rows: Rows) -> Floats:
        """c × n."""
        prices = np.array([np.broadcast_to(evaluate_formula(one, rows.numbers), len(rows)) for one in self.formulas])
        if not (usable := (np.isfinite(prices) & (prices >= 0)).all(axis=0)).all():
            raise InputError(
                f"In {rows.place(int(usable.argmin()))}, the cost of the test {self.name!r} is missing, negative or "
                "infinite. It must be known before the test is ordered: fill in the columns that it reads."
            )
        return prices


class LearntTests(SequentialEvidence):
    kind: Literal["learnt-tests"] = "learnt-tests"
    tests: tuple[LearntTest, ...] = Field(min_length=1, max_length=MOST_TESTS)
    models: tuple[AnyEvidence, ...] = ()
    """Each reads the free columns and the tests' columns, and was fitted with tests hidden at random."""
    free_scores: AnyEvidence | None = None
    weights: Matrix
    """Sets × terms: those of the models, then of the free scores, then of the tests' scores."""
    biases: Matrix
    """Sets × c."""

    def model_post_init(self, _: object) -> None:
        sets, scores = 2 ** len(self.tests), [self.free_scores, *(test.scores for test in self.tests)]
        sources = [*self.models, *filter(None, scores)]
        terms = len(self.models) + TERMS_OF_SCORES * (len(sources) - len(self.models))
        require(self.weights.shape == (sets, terms), "weights must cover each set of tests and each source")
        require(len(self.biases) == sets, "biases must cover each set of tests")
        require(all((np.abs(one) < _LARGEST).all() for one in (self.weights, self.biases)), "a weight is too large")
        require(all(one.class_count == self.class_count for one in sources), "each source must cover every class")
        require(not any(isinstance(one, SequentialEvidence) for one in sources), "a source cannot have its own tests")
        for test in self.tests:
            require(len(test.formulas) == self.class_count, "cost must have one entry per class")
            require(test.scores is None or test.scores.columns == test.columns, "scores must read the test's columns")

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.free_columns, *self._price_columns]))

    @property
    def free_columns(self) -> list[str]:
        """The evidence that is seen before any test."""
        read = (name for source in (*self.models, self.free_scores) if source for name in source.columns)
        return [name for name in read if not self.holds_results(name)]

    @property
    def required_columns(self) -> tuple[str, ...]:
        return (*(self.free_scores.required_columns if self.free_scores else ()), *self._price_columns)

    @property
    def _price_columns(self) -> list[str]:
        return [name for test in self.tests for name in test.price_columns]

    @property
    def class_count(self) -> int:
        return self.biases.shape[1]

    @property
    def title(self) -> str:
        titles = [source.title for source in (*self.models, self.free_scores) if source]
        titles += ["the tests' scores"] if any(test.scores for test in self.tests) else []
        return f"{' and '.join(titles) or 'the class shares'}, fused for each set of tests"

    def holds_results(self, column: str) -> bool:
        return any(matches(column, test.columns) for test in self.tests)

    def prices(self, rows: Rows) -> LossValues:
        if not self._price_columns:
            fixed = [[evaluate_formula(one, float) for one in test.formulas] for test in self.tests]
            return LossValues(np.array(fixed))
        return LossValues(np.array([test.prices(rows) for test in self.tests]))

    def results(self, rows: Rows) -> Results:
        def log_scores(index: Ints, seen: Ints) -> Floats:
            some, shown, sets = rows.take(index), seen > 0, set_of(seen)
            terms = model_terms(self.models, in_view(self.tests, some, shown))
            terms += score_terms(self.free_scores, self.tests, some, shown)
            # Column by column, which is the fastest for all that follows.
            scores = self.biases.T.take(sets, axis=1)
            for weights, term in zip(self.weights.T, terms, strict=True):
                scores += weights[sets] * term.T
            return scores.T

        return Results(done_tests(self.tests, rows).astype(np.intp), log_scores)


def done_tests(tests: Sequence[LearntTest], rows: Rows) -> Bools:
    return np.column_stack([test.is_done(rows) for test in tests])


def in_view(tests: Sequence[LearntTest], rows: Rows, seen: Bools) -> Rows:
    return HiddenRows(rows, {name: seen[:, t] for t, test in enumerate(tests) for name in test.columns})


def model_terms(models: Sequence[Evidence], rows: Rows) -> list[Floats]:
    return [np.maximum(log_posterior(model.log_scores(rows)), _LEAST_LOG) for model in models]


def score_terms(free: Evidence | None, tests: Sequence[LearntTest], rows: Rows, seen: Bools) -> list[Floats]:
    """Each source's log scores, and its answer. Both are 0 where it is out of view."""
    terms, sources = [], [free, *(test.scores for test in tests)]
    for source, shown in zip(sources, [np.ones(len(rows), bool), *seen.T], strict=True):
        if source is not None:
            own = np.zeros((TERMS_OF_SCORES, len(rows), source.class_count))
            if shown.any():
                own[:, shown] = _terms_of(source, rows.where(shown))
            terms += list(own)
    return terms


def _terms_of(source: Evidence, rows: Rows) -> tuple[Floats, Bools]:
    scores = source.log_scores(rows)
    is_answer = source.answered(rows) if isinstance(source, AnswerColumns) else scores == scores.max(axis=1)[:, None]
    if isinstance(source, ScoreColumns) and source.scale == "score":
        return (scores - scores.max(axis=1)[:, None]).clip(-_LARGEST), is_answer
    return np.maximum(log_posterior(scores), _LEAST_LOG), is_answer

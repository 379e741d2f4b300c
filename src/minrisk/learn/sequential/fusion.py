"""The posteriors for every set of tests: models that are fitted with tests hidden, and a fusion for each set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.splits import Split
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibration.log_loss import LogLoss
from minrisk.evidence.models.registry import Fitter, fitter_of
from minrisk.evidence.sequential.learnt import (
    LearntTest,
    LearntTests,
    done_tests,
    in_view,
    members_of,
    model_terms,
    score_terms,
    set_of,
)
from minrisk.learn.crossfit import run_jobs
from minrisk.learn.model_choice import candidates

_AUTO = ("logistic", "boosted-trees")
_MOST_COPIES = 4
_AMPLE_ROWS = 100_000
_BIAS_PENALTY = 0.01
_CONVERGED = 0.01
"""A step that promises fewer nats than half this, over all the rows, is the last."""


def fitted_models(
    model: Any, tests: Sequence[LearntTest], training: Training, splits: Sequence[Split]
) -> list[tuple[Evidence, ...]]:
    """The models without each split's test rows, and last on all the rows."""
    if not training.features:
        return [()] * (len(splits) + 1)
    fitters = _fitters(model, training)
    stacked, origin = _with_tests_hidden(tests, training)
    parts = [*(stacked.take(np.flatnonzero(np.isin(origin, split.train))) for split in splits), stacked]
    return run_jobs("Fitting", lambda part: tuple(fitter(part) for fitter in fitters), parts)


def _fitters(model: Any, training: Training) -> list[Fitter]:
    # It also imports what the fitters need, which is not safe once they run in threads.
    suitable = candidates(training, need_densities=False)
    return [suitable[name] for name in _AUTO if name in suitable] if model == "auto" else [fitter_of(model)]


def _with_tests_hidden(tests: Sequence[LearntTest], training: Training) -> tuple[Training, Ints]:
    """A few copies of each row, each with other tests in view; and the row that each copy is of."""
    revealing, n = [test for test in tests if test.scores is None], len(training)
    if not revealing:
        return training, np.arange(n)
    random, sets = np.random.default_rng([training.seed, 2]), 2 ** len(revealing)
    copies = int(np.clip(_AMPLE_ROWS // n, 1, min(sets, _MOST_COPIES)))
    origin = np.repeat(np.arange(n), copies)
    if copies == sets:
        seen = members_of(np.tile(np.arange(sets), n), len(revealing))
    else:
        # Every number of tests is as likely, and a row's copies are spread over those numbers.
        share = (np.tile(np.arange(copies), n) + random.random(len(origin))) / copies
        seen = random.random((len(origin), len(revealing))) < share[:, None]
    # Were a result that is lacking passed off as hidden, the model would learn from who gets tested.
    usable = (done_tests(revealing, training.rows)[origin] | ~seen).all(axis=1)
    origin, seen = origin[usable], seen[usable]
    stacked = training.take(origin).with_fewest_times(copies)
    groups = origin if stacked.groups is None else stacked.groups
    rows = in_view(revealing, stacked.rows, seen)
    return replace(stacked, rows=rows, weights=stacked.row_weights / copies, groups=groups), origin


class Terms:
    """What each source says of each of the cases, from models that have not seen the case."""

    def __init__(self, blank: LearntTests, cases: Training, folds: Sequence[tuple[Sequence[Evidence], Ints]]) -> None:
        """`folds` are models, each with the cases that they may score."""
        tests, shape = blank.tests, (len(cases), cases.class_count)
        self._cases, done = cases, done_tests(tests, cases.rows)
        self.done = set_of(done)
        """The set of tests whose results each row has."""
        self._revealing = sum(1 << t for t, test in enumerate(tests) if test.scores is None)
        sets = np.unique(np.arange(2 ** len(tests)) & self._revealing).tolist()
        self._of_models = {one: np.zeros((len(folds[0][0]), *shape)) for one in sets}
        """For each set of the tests that reveal columns, models × n × c."""
        for models, index in folds:
            if not models or not len(index):
                continue
            rows = cases.rows.take(index)
            for one, terms in self._of_models.items():
                seen = members_of(np.full(len(index), one), len(tests))
                terms[:, index] = model_terms(models, in_view(tests, rows, seen))
        self._of_scores = np.reshape(score_terms(blank.free_scores, tests, cases.rows, done), (-1, *shape))
        sources = [(0, blank.free_scores), *((1 << t, test.scores) for t, test in enumerate(tests))]
        self._needs = np.array([need for need, source in sources if source for _ in range(2)], dtype=np.intp)
        """For each term of the scores, the set that it needs in view."""
        is_scaled = [getattr(source, "scale", "") != "score" for _, source in sources if source for _ in range(2)]
        self._units = np.where(is_scaled, 1.0, np.maximum((self._of_scores**2).mean(axis=(1, 2)), 1e-200))
        """For each of them, the square of its natural unit."""
        self._last: dict[int, Floats] = {}
        """Each set's latest fusion, from which the next fold's search starts."""

    def in_view(self, seen: int) -> Floats:
        """Terms × n × c."""
        is_shown = self._needs & ~seen == 0
        return np.concatenate([self._of_models[seen & self._revealing], self._of_scores * is_shown[:, None, None]])

    def fused(self, seen: int, among: Ints) -> tuple[Floats, Floats]:
        """The weights and biases for the set `seen`, from those of the cases `among` that have its results."""
        cases, index, terms = self._cases, among[self.done[among] & seen == seen], self.in_view(seen)
        units = np.concatenate([np.ones(len(terms) - len(self._units)), self._units])
        used, weights = terms.any(axis=(1, 2)), np.zeros(len(terms))
        scales = np.sqrt(units[used])
        scaled = np.ascontiguousarray(terms[used].transpose(0, 2, 1)[:, :, index]) / scales[:, None, None]
        start = self._last.get(seen, np.zeros(len(scales) + cases.class_count))
        fusion = _Fusion(scaled, cases.labels[index], cases.row_weights[index])
        self._last[seen] = found = fusion.least([start], _CONVERGED)[1]
        weights[used] = found[: len(scales)] / scales
        return weights, found[len(scales) :]


class _Fusion(LogLoss):
    def penalty(self, a: Floats, b: Floats) -> tuple[float, Floats, Floats]:
        """‖a‖² / 2, and a little for ‖b‖²."""
        point, curves = np.concatenate([a, b]), np.repeat([1.0, _BIAS_PENALTY], [len(a), len(b)])
        return float(curves @ point**2 / 2), curves * point, curves

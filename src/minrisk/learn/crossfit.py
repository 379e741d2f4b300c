"""Fitting a model and its calibration so that every row is scored by a fit that has not seen it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import warn
from minrisk.basics.messages import option
from minrisk.basics.parallel import map_blocks
from minrisk.basics.privacy import EXERCISE_ROWS, FEWEST_IN_AN_EXERCISE
from minrisk.basics.progress import progress
from minrisk.data.splits import Split, folds, measuring, scored_alike
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibration.maps import Calibration, Uncalibrated
from minrisk.evidence.calibration.select import fit_calibration
from minrisk.evidence.features import quiet_solvers, refuse_if_too_small
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.models.kernel import KernelClasses
from minrisk.evidence.models.registry import Fitter, fitter_of
from minrisk.learn.model_choice import YARDSTICK, Selection, candidates, choose
from minrisk.learn.racing import losers
from minrisk.learn.screen import screened
from minrisk.summary.record import Candidate

Job = TypeVar("Job")
Result = TypeVar("Result")
_FOLDS_TO_CHOOSE = 5
_LEAST_FOLD_SHARE = 0.5
_NAMED = ""
"""In the place of the candidates: the one model that the caller asked for."""


@dataclass(frozen=True, eq=False)
class CrossFit:
    evidence: Evidence
    """Fitted on all the rows. It may read fewer columns than it was offered."""
    calibration: Calibration
    scores: Floats | None = None
    """n × c raw log scores, out of fold. None without folds."""
    log_likelihood: Floats | None = None
    """n × c, out of fold, if densities were asked for."""
    folds: Sequence["CrossFit"] = ()
    """For each split that measures: its model, and the calibration and scores that were chosen without its labels."""
    candidates: Sequence[Candidate] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class CrossForecast:
    whole: Forecaster
    """Fitted on all the rows."""
    by_split: Sequence[Forecaster] = ()
    """For each split that measures, what would have been fitted and chosen without its test rows' outcomes."""
    notes: Sequence[str] = ()
    action_chances: Floats | None = None
    """Where the action changes the outcome, n × k: the log's, or estimates by a model that did not see the row."""


def cross_fit(
    model: str | Fitter, training: Training, splits: Sequence[Split], calibrate: str, *, need_densities: bool = False
) -> CrossFit:
    """Without `splits`, the model is fitted once and no row is scored."""
    ours = isinstance(model, str | Gaussian)
    fitter = None if isinstance(model, str) and model == "auto" else fitter_of(model)
    training, notes = screened(training) if ours else (training, [])
    if fitter is not None and len(training) < EXERCISE_ROWS:
        training = replace(training, fewest_in_class=FEWEST_IN_AN_EXERCISE)
    if fitter is None or splits:
        fitters = candidates(training, need_densities) if fitter is None else {_NAMED: fitter}
        result = _out_of_fold(_Fits(fitters, training, need_densities, in_threads=ours), splits, calibrate)
    else:
        result = _without_folds(fitter(training), training, calibrate)
    if ours:
        notes += _checked(result.evidence, training)
    return replace(result, notes=[*notes, *result.notes])


def trains_of(training: Training, splits: Sequence[Split]) -> list[Ints]:
    """The rows that the final fit learns from, and then each split's."""
    return [np.arange(len(training)), *(split.train for split in measuring(splits))]


def part_of(training: Training, train: Ints) -> Training:
    """A fold's model is not stored, and should know the categories and classes that the final one will."""
    share = len(train) / len(training)
    return training if share == 1 else training.take(train).with_fewest_times(max(share, _LEAST_FOLD_SHARE))


def run_jobs(
    description: str, work: Callable[[Job], Result], jobs: Sequence[Job], in_threads: bool = True
) -> list[Result]:
    def run(position: int) -> Result:
        result = work(jobs[position])
        advance(1)
        return result

    # Warning filters belong to the process. Set here too, they hold in whatever order the threads end.
    with progress(description, len(jobs)) as advance, quiet_solvers():
        return map_blocks(lambda i, _: run(i), len(jobs), 1) if in_threads else list(map(run, range(len(jobs))))


def _checked(evidence: Evidence, training: Training) -> list[str]:
    """Refuse or warn of what one of our models could not learn, and give notes on what it stores."""
    for name in training.features:
        if name not in evidence.columns and training.rows.is_numeric(name):
            refuse_if_too_small(training.rows, name)
    if isinstance(evidence, KernelClasses) and evidence.clouds:
        return ["Kernel densities keep the training rows' numbers: share this policy only as you would the data."]
    is_small = np.bincount(training.labels) < training.fewest_in_class
    if evidence.has_densities and is_small.any() and any(map(training.rows.is_numeric, evidence.columns)):
        warn(
            f"A class of under {training.fewest_in_class} rows was given the means and variances of all the rows, "
            f"since its own would give its rows away. Add rows of it, or use {option('model', 'logistic')}."
        )
    return []


def _without_folds(evidence: Evidence, training: Training, calibrate: str) -> CrossFit:
    if calibrate in ("auto", "none"):
        return CrossFit(evidence, Uncalibrated())
    scores = evidence.in_blocks(evidence.log_scores, training.rows)
    note = "The calibration was fitted on the model's own training rows, so it may be overconfident."
    return CrossFit(evidence, fit_calibration(calibrate, scores, training, slice(None), training.seed), notes=[note])


class _Fits:
    """Models fitted on all the rows, and their scores for the rows of each fold when fitted without it."""

    def __init__(
        self, fitters: Mapping[str, Fitter], training: Training, need_densities: bool, in_threads: bool
    ) -> None:
        """A caller's model may not be safe in threads."""
        self.fitters, self.training, self._in_threads = fitters, training, in_threads
        n, c = len(training), training.class_count
        self.whole: dict[str, Evidence] = {}
        self._parts: dict[int, dict[str, Evidence]] = {}
        self.scores = {name: np.empty((c, n)).T for name in fitters}
        self.densities = {name: np.empty((c, n)).T for name in fitters if need_densities}

    def add(self, jobs: Sequence[tuple[str, Split | None]]) -> None:
        """Each job is a model and a split, or None for all the rows."""
        count = len({name for name, _ in jobs})
        run_jobs("Fitting" if count == 1 else f"Comparing {count} models", self._fit, jobs, self._in_threads)

    def without(self, split: Split) -> dict[str, Evidence]:
        """The models that were fitted without the rows that `split` tests on."""
        return self._parts.setdefault(id(split), {})

    def _fit(self, job: tuple[str, Split | None]) -> None:
        name, split = job
        if split is None:
            self.whole[name] = self.fitters[name](self.training)
            return
        fitted = self.fitters[name](part_of(self.training, split.train))
        self.without(split)[name] = fitted
        held_out = self.training.rows.take(split.test)
        self.scores[name][split.test] = fitted.in_blocks(fitted.log_scores, held_out)
        if self.densities:
            self.densities[name][split.test] = fitted.in_blocks(fitted.log_likelihood, held_out)


def _out_of_fold(fits: _Fits, splits: Sequence[Split], calibrate: str) -> CrossFit:
    """The choice and the calibration are made again without each fold, so the rows that judge them have had no say."""
    training, may_calibrate, dropped = fits.training, calibrate != "none", {}
    remaining = splits or folds(training, _FOLDS_TO_CHOOSE, training.seed)
    # The slowest models are listed last and start first, so that the cores finish together.
    names = list(fits.fitters)[::-1]
    # A backtest's first fits see few rows, and say little of the later ones.
    if _NAMED not in names and training.times is None and not fits.densities:
        first, *remaining = remaining
        # The slowest is seldom dropped, and its fit to all the rows keeps a second core busy meanwhile.
        fits.add([(names[0], None), *((name, first) for name in names)])
        dropped = losers(fits.scores, training, first.test, may_calibrate)
    scores = {name: fits.scores[name] for name in fits.fitters if name not in dropped}
    jobs = [(name, split) for name in names if name in scores for split in (None, *remaining)]
    fits.add([(name, split) for name, split in jobs if split is not None or name not in (*fits.whole, YARDSTICK)])

    def chosen_on(job: tuple[Ints, dict[str, Evidence]]) -> CrossFit:
        train, models = job
        rows, choice = scored_alike(training, splits, train), Selection({_NAMED: Uncalibrated()}, np.ones(1), [], [])
        if _NAMED not in names:
            # Some model must be chosen, even where no earlier fit was much like this one.
            judging = rows if len(rows) else train
            choice = choose(scores, training, judging, may_average=not fits.densities, may_calibrate=may_calibrate)
        combined = choice.scores(scores)
        return CrossFit(
            choice.evidence(models, training.features),
            fit_calibration(calibrate, combined, training, rows, training.seed),
            combined if splits else None,
            fits.densities.get(next(iter(choice.members))),
            candidates=choice.candidates,
            notes=choice.notes,
        )

    models = [fits.whole, *map(fits.without, measuring(splits))]
    final, *others = run_jobs("Choosing", chosen_on, list(zip(trains_of(training, splits), models, strict=True)))
    lost = [
        Candidate(model=name, log_loss=dropped[name], chosen=False, dropped=True)
        for name in fits.fitters
        if name in dropped
    ]
    return replace(final, folds=others, candidates=[*lost, *final.candidates])

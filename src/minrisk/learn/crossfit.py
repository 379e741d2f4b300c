"""Fitting a model and its calibration so that every row is scored by a fit that has not seen it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import warn
from minrisk.basics.messages import option
from minrisk.basics.parallel import map_blocks
from minrisk.basics.privacy import EXERCISE_ROWS, FEWEST_IN_AN_EXERCISE
from minrisk.basics.progress import progress
from minrisk.data.splits import Split, folds, measuring, scored_alike
from minrisk.decision.belief import Belief
from minrisk.decision.scored import Scored
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibration.maps import Calibration, Uncalibrated
from minrisk.evidence.calibration.select import check_method, fit_calibration
from minrisk.evidence.features import quiet_solvers, read_once, refuse_if_too_small
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.models.kernel import KernelClasses
from minrisk.evidence.models.registry import Fitter, fitter_of
from minrisk.evidence.thinning import counting_rows
from minrisk.learn.model_choice import YARDSTICK, candidates, choose
from minrisk.learn.racing import losers
from minrisk.learn.screen import screened

_FOLDS_TO_CHOOSE = 5
_LEAST_FOLD_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class CrossFit:
    evidence: Evidence
    """Fitted on all the rows. It may read fewer columns than it was offered."""
    calibration: Calibration
    scores: Floats | None = None
    """n × c raw log scores, out of fold. None without folds."""
    by_fold: list[tuple[Floats, Calibration]] = field(default_factory=list)
    """For each fold, the n × c scores and the calibration that would have been chosen without its labels."""
    log_likelihood: Floats | None = None
    """n × c, out of fold, if densities were asked for."""
    comparison: list[tuple[str, float, bool]] = field(default_factory=list)
    """For 'auto': each candidate's name, its out-of-fold log loss, and whether it was chosen."""
    dropped: tuple[str, ...] = ()
    """The candidates that were far behind after one fold. Their log loss is on that fold alone."""
    notes: list[str] = field(default_factory=list)
    fold_models: list[Evidence] = field(default_factory=list)
    """For each fold, the model that scored it; none where the scores came from outside."""
    fold_beliefs: Sequence[Belief] = ()
    scored: Scored | None = None
    """Under a forecast, these two stand in for the scores: each fold's belief, and the cases as those judge them."""


def cross_fit(
    model: str | Fitter, training: Training, splits: Sequence[Split], calibrate: str, *, need_densities: bool = False
) -> CrossFit:
    """Without `splits`, the model is fitted once and no row is scored."""
    check_method(calibrate)
    ours = isinstance(model, str | Gaussian)
    fitter = None if isinstance(model, str) and model == "auto" else fitter_of(model)
    notes: list[str] = []
    if ours:
        training, notes = screened(
            replace(training, rows=read_once(training.rows), weights=counting_rows(training.weights))
        )
    if fitter is not None and len(training) < EXERCISE_ROWS:
        training = replace(training, fewest_in_class=FEWEST_IN_AN_EXERCISE)
    if fitter is None:
        result = _automatic(training, splits, calibrate, need_densities)
    elif splits:
        fits = _Fits({"": fitter}, training, need_densities)
        fits.add([("", split) for split in (None, *splits)], side_by_side=ours)
        result = cross_calibrate(fits.whole[""], fits.scores[""], training, splits, calibrate)
        result = replace(
            result,
            log_likelihood=fits.densities.get(""),
            fold_models=[fits.without(split)[""] for split in measuring(splits)],
        )
    else:
        result = _without_folds(fitter(training), training, calibrate)
    if ours:
        notes += _checked(result.evidence, training)
    return replace(result, notes=notes + result.notes)


def cross_calibrate(
    evidence: Evidence, scores: Floats, training: Training, splits: Sequence[Split], calibrate: str
) -> CrossFit:
    """Calibrate `scores`, which `evidence` or its like gave to rows it had not seen: once per fold, and once on all."""
    check_method(calibrate)
    final, *others = (calibration_on(calibrate, scores, training, rows) for rows in _learning_rows(training, splits))
    return CrossFit(evidence, final, scores, [(scores, calibration) for calibration in others])


def _learning_rows(training: Training, splits: Sequence[Split]) -> list[Ints]:
    """Whose scores and labels may calibrate and choose the final fit, and then each split's."""
    return [scored_alike(training, splits, train) for train in _trains(training, splits)]


def _trains(training: Training, splits: Sequence[Split]) -> list[Ints]:
    return [np.arange(len(training)), *(split.train for split in measuring(splits))]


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


def calibration_on(method: str, scores: Floats, training: Training, rows: Ints | slice) -> Calibration:
    if method == "none":
        return Uncalibrated()
    weights = None if training.weights is None else training.weights[rows]
    groups = None if training.groups is None else training.groups[rows]
    return fit_calibration(
        method, scores[rows], training.labels[rows], weights, training.seed, groups, training.times is not None
    )


def _without_folds(evidence: Evidence, training: Training, calibrate: str) -> CrossFit:
    if calibrate in ("auto", "none"):
        return CrossFit(evidence, Uncalibrated())
    scores = evidence.in_blocks(evidence.log_scores, training.rows)
    note = "The calibration was fitted on the model's own training rows, so it may be overconfident."
    return CrossFit(evidence, calibration_on(calibrate, scores, training, slice(None)), notes=[note])


class _Fits:
    """Models fitted on all the rows, and their scores for the rows of each fold when fitted without it."""

    def __init__(self, fitters: Mapping[str, Fitter], training: Training, need_densities: bool) -> None:
        self._fitters, self._training = fitters, training
        n, c = len(training), training.class_count
        self.whole: dict[str, Evidence] = {}
        self._parts: dict[int, dict[str, Evidence]] = {}
        self.scores = {name: np.empty((c, n)).T for name in fitters}
        self.densities = {name: np.empty((c, n)).T for name in fitters if need_densities}

    def add(self, jobs: Sequence[tuple[str, Split | None]], side_by_side: bool = True) -> None:
        """Each job is a model and a split, or None for all the rows. A caller's model may not be safe in threads."""
        names = {name for name, _ in jobs}

        def run(first: int, last: int) -> None:
            for name, split in jobs[first:last]:
                self._fit(name, split)
                advance(1)

        with progress("Fitting" if len(names) == 1 else f"Comparing {len(names)} models", len(jobs)) as advance:
            if side_by_side:
                # Warning filters belong to the process. Set here too, they hold in whatever order the threads end.
                with quiet_solvers():
                    map_blocks(run, len(jobs), 1)
            else:
                run(0, len(jobs))

    def without(self, split: Split) -> dict[str, Evidence]:
        """The models that were fitted without the rows that `split` tests on."""
        return self._parts.setdefault(id(split), {})

    def _fit(self, name: str, split: Split | None) -> None:
        if split is None:
            self.whole[name] = self._fitters[name](self._training)
            return
        # A fold's model is not stored, and should know the categories and classes that the final one will.
        share = max(len(split.train) / len(self._training), _LEAST_FOLD_SHARE)
        fitted = self._fitters[name](self._training.take(split.train).with_fewest_times(share))
        self.without(split)[name] = fitted
        held_out = self._training.rows.take(split.test)
        self.scores[name][split.test] = fitted.in_blocks(fitted.log_scores, held_out)
        if self.densities:
            self.densities[name][split.test] = fitted.in_blocks(fitted.log_likelihood, held_out)


def _automatic(training: Training, splits: Sequence[Split], calibrate: str, need_densities: bool) -> CrossFit:
    """The choice is made again without each fold, so the rows that judge it have had no say in it."""
    remaining = splits or folds(training, _FOLDS_TO_CHOOSE, training.seed)
    fitters = candidates(training, need_densities)
    fits, dropped = _Fits(fitters, training, need_densities), {}
    # The slowest models are listed last and start first, so that the cores finish together.
    names = list(reversed(fitters))
    # A backtest's first fits see few rows, and say little of the later ones.
    if training.times is None and not need_densities:
        first, *remaining = remaining
        # The slowest is seldom dropped, and its fit to all the rows keeps a second core busy meanwhile.
        fits.add([(names[0], None), *((name, first) for name in names)])
        dropped = losers(fits.scores, training, first.test, may_calibrate=calibrate != "none")
    scores = {name: fits.scores[name] for name in fitters if name not in dropped}
    jobs = [(name, split) for name in names if name in scores for split in (None, *remaining)]
    fits.add([(name, split) for name, split in jobs if split is not None or name not in (*fits.whole, YARDSTICK)])
    subsets, trains = _learning_rows(training, splits), _trains(training, splits)

    models = [fits.whole, *map(fits.without, measuring(splits))]

    def chosen_on(position: int) -> CrossFit:
        rows = subsets[position]
        # Some model must be chosen, even where no earlier fit was much like this one.
        choice = choose(
            scores,
            training,
            rows if len(rows) else trains[position],
            may_average=not need_densities,
            may_calibrate=calibrate != "none",
        )
        combined, first = choice.scores(scores), next(iter(choice.members))
        return CrossFit(
            choice.evidence(models[position], training.features),
            calibration_on(calibrate, combined, training, rows),
            combined if splits else None,
            log_likelihood=fits.densities.get(first) if splits else None,
            comparison=choice.comparison,
            notes=choice.notes,
        )

    with progress("Choosing", None):
        final, *others = map_blocks(lambda i, _: chosen_on(i), len(subsets), 1)
    by_fold = [(one.scores, one.calibration) for one in others if one.scores is not None]
    comparison = [(name, dropped[name], False) for name in fitters if name in dropped] + final.comparison
    return replace(
        final,
        by_fold=by_fold,
        comparison=comparison,
        dropped=tuple(dropped),
        fold_models=[one.evidence for one in others],
    )

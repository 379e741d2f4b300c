"""Fitting what each action does, so that every row is judged by a fit that has not seen its outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.basics.parallel import map_blocks
from minrisk.basics.progress import progress
from minrisk.data.names import Label, listed, position_of
from minrisk.data.splits import Split, measuring
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibration.select import check_method
from minrisk.evidence.effects.chances import log_chances, where_tried
from minrisk.evidence.effects.fit import LEARNERS, fit_effects
from minrisk.evidence.effects.model import Effects, LearntEffects, Region, ScoredEffects
from minrisk.evidence.features import in_order, quiet_solvers, read_once
from minrisk.evidence.forecaster import CrossForecast, Forecaster
from minrisk.evidence.models.average import Member
from minrisk.evidence.scores import Scores
from minrisk.evidence.thinning import counting_rows
from minrisk.learn.crossfit import calibration_on
from minrisk.learn.screen import screened
from minrisk.theory.prior import prior_shift, prior_vector


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossEffects(CrossForecast):
    propensity: Floats
    """Each row's chance of the action taken: the logged one, or an estimate by a model that did not see the row."""
    action_chances: Floats
    """Of every action, n × k."""


def cross_effects(
    model: str | Mapping[Label, Scores],
    training: Training,
    actions: Sequence[Label],
    classes: Sequence[Label],
    paid: Floats | None,
    splits: Sequence[Split],
    calibrate: str,
) -> CrossEffects:
    """`paid` is the loss on the rows, k × c × n or k × c × 1. For a number it is None, and there are no `classes`."""
    assert training.taken is not None
    _check(model, classes, calibrate)
    training, notes = screened(
        replace(training, rows=read_once(training.rows), weights=counting_rows(training.weights))
    )
    if isinstance(model, str):
        fit = partial(_learnt, model)
    else:
        given = _by_action(model, actions)
        fit = partial(_scored, given, classes, calibrate)
        # The log may well have gone by these scores.
        read = [name for one in given for name in one.bind(training.rows, classes, np.zeros(len(classes))).columns]
        training, notes = replace(training, features=in_order([*training.features, *read], training.rows.columns)), []
    chances = log_chances(training, actions)
    tried = where_tried(training, chances)

    def fitted_on(train: Ints | None) -> Forecaster:
        if train is None:
            return fit(training, chances, paid, tried)
        # A fold's model is not stored, and should know the categories that the final one will.
        some = training.take(train).with_fewest_times(max(len(train) / len(training), 0.5))
        # An earlier period knows only how the log chose until then.
        own = chances[:, train] if training.times is None else log_chances(some, actions)
        own_paid = paid if paid is None or paid.shape[2] == 1 else paid[:, :, train]
        return fit(some, own, own_paid, tried if training.times is None else where_tried(some, own))

    trains = [None, *(split.train for split in measuring(splits))]
    with progress("Fitting", len(trains)) as advance, quiet_solvers():

        def run(position: int, _: int) -> Forecaster:
            fitted = fitted_on(trains[position])
            advance(1)
            return fitted

        whole, *by_split = map_blocks(run, len(trains), 1)
    propensity = chances[training.taken, np.arange(len(training))]
    return CrossEffects(whole, by_split, notes, propensity=propensity, action_chances=chances.T)


def _check(model: object, classes: Sequence[Label], calibrate: str) -> None:
    check_method(calibrate)
    if isinstance(model, Mapping) and all(isinstance(one, Scores) for one in model.values()):
        if not classes:
            raise InputError(f"Scores are for classes, and the outcome is a number. Leave out {option('model')}.")
    elif not isinstance(model, str) or model not in LEARNERS:
        raise InputError(
            f"The action changes the outcome, so {option('model')} must say what follows each action. Use one of "
            f"{listed(LEARNERS)}, or give scores for each action."
        )
    elif calibrate not in ("auto", "none"):
        raise InputError(
            "Where the action changes the outcome, only given scores are calibrated: a learnt model is fitted to "
            f"each action's outcomes already. Leave out {option('calibrate')}."
        )


def _by_action(model: Mapping[Label, Scores], actions: Sequence[Label]) -> list[Scores]:
    given = {position_of(action, actions, "action", "the scores"): scores for action, scores in model.items()}
    if len(given) < len(model):
        raise InputError("The scores name an action twice. Give one set for each action.")
    if absent := [action for a, action in enumerate(actions) if a not in given]:
        raise InputError(f"There are no scores for {listed(absent)}. Give one set for each action.")
    return [given[a] for a in range(len(actions))]


def _inputs(training: Training, parts: Sequence[Evidence | bool]) -> tuple[str, ...]:
    read = (name for part in parts if not isinstance(part, bool) for name in part.columns)
    return in_order(read, training.features)


def _learnt(model: str, training: Training, chances: Floats, paid: Floats | None, tried: tuple[Region, ...]) -> Effects:
    terms, shapes = fit_effects(model, training, chances, paid)
    inputs = _inputs(training, [*tried, *(term.function for term in terms)])
    return LearntEffects(inputs=inputs, tried=tried, terms=tuple(terms), shapes=shapes)


def _scored(
    given: list[Scores],
    classes: Sequence[Label],
    calibrate: str,
    training: Training,
    _chances: Floats,
    _paid: Floats | None,
    tried: tuple[Region, ...],
) -> Effects:
    """Each action's scores are calibrated on the rows that took it."""
    members = []
    for action, scores in enumerate(given):
        own = training.take(np.flatnonzero(training.taken == action))
        offset = np.log(own.prior) if scores.scale == "loglik" else np.zeros(len(classes))
        if scores.trained_prior is not None:
            offset = prior_shift(prior_vector(scores.trained_prior, classes, "the trained prior"), own.prior)
        evidence = scores.bind(training.rows, classes, offset)
        # A score of unknown scale is no probability until it is calibrated.
        method = "isotonic" if scores.scale == "score" and calibrate in ("auto", "none") else calibrate
        calibration = calibration_on(method, evidence.log_scores(own.rows), own, slice(None))
        members.append(Member(evidence=evidence, calibration=calibration))
    inputs = _inputs(training, [*tried, *(member.evidence for member in members)])
    return ScoredEffects(inputs=inputs, tried=tried, members=tuple(members))

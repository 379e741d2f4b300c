"""Fitting what each action does, so that every row is judged by a fit that has not seen its outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.names import Label, listed, position_of
from minrisk.data.splits import Split
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibration.select import fit_calibration
from minrisk.evidence.effects.chances import log_chances, where_tried
from minrisk.evidence.effects.fit import LEARNERS, fit_effects
from minrisk.evidence.effects.model import Effects, LearntEffects, Region, ScoredEffects
from minrisk.evidence.features import in_order
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.models.average import Member
from minrisk.evidence.scores import Scores
from minrisk.learn.crossfit import CrossForecast, part_of, run_jobs, trains_of
from minrisk.learn.score_rows import calibration_for, offset_of
from minrisk.learn.screen import screened
from minrisk.theory.loss import Loss


def cross_effects(
    model: str | Mapping[Label, Scores], training: Training, loss: Loss, splits: Sequence[Split], calibrate: str
) -> CrossForecast:
    actions, classes = loss.actions, loss.classes
    losses = loss.values(training.rows) if classes else None
    _check(model, classes, calibrate)
    training, notes = screened(training)
    if not isinstance(model, str):
        given = _by_action(model, actions)
        # The log may well have gone by these scores.
        read = [name for one in given for name in one.bind(training.rows, classes, np.zeros(len(classes))).columns]
        training, notes = replace(training, features=in_order([*training.features, *read], training.rows.columns)), []
    chances = log_chances(training, actions)
    tried = where_tried(training, chances)

    def fitted_on(train: Ints) -> Forecaster:
        some, own, regions = part_of(training, train), chances[:, train], tried
        if training.times is not None and some is not training:
            # An earlier period knows only how the log chose until then.
            own = log_chances(some, actions)
            regions = where_tried(some, own)
        if not isinstance(model, str):
            return _scored(given, classes, calibrate, some, regions)
        return _learnt(model, some, own, None if losses is None else losses.take(train).by_row, regions)

    whole, *by_split = run_jobs("Fitting", fitted_on, trains_of(training, splits))
    return CrossForecast(whole, by_split, notes, chances.T)


def _check(model: object, classes: Sequence[Label], calibrate: str) -> None:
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
    given: list[Scores], classes: Sequence[Label], calibrate: str, training: Training, tried: tuple[Region, ...]
) -> Effects:
    """Each action's scores are calibrated on the rows that took it."""
    members = []
    for action, scores in enumerate(given):
        own = training.take(np.flatnonzero(training.taken == action))
        evidence = scores.bind(training.rows, classes, offset_of(scores, classes, own.prior, own.prior))
        method = calibration_for(scores, calibrate)
        calibration = fit_calibration(method, evidence.log_scores(own.rows), own, slice(None), training.seed)
        members.append(Member(evidence=evidence, calibration=calibration))
    inputs = _inputs(training, [*tried, *(member.evidence for member in members)])
    return ScoredEffects(inputs=inputs, tried=tried, members=tuple(members))

"""What a log's own rule was: the chance of each action that it took, and the actions that it hardly tried."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from minrisk.assess.decided_batch import DecidedBatch
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.cases import Cases
from minrisk.data.names import Label, matches
from minrisk.decision.decider import Decider
from minrisk.evidence.base import Training

C = TypeVar("C", bound=Cases)
_MOST_STRAYS = 0.01


def with_chances(cases: C, drivers: tuple[str, ...], actions: tuple[Label, ...]) -> C:
    """Each log has its own rule, so these come from the cases themselves, and never from the policy's log."""
    if cases.taken is None or not len(cases):
        return cases
    from minrisk.evidence.effects.chances import log_chances
    from minrisk.evidence.features import read_once

    columns = tuple(cases.rows.resolve(name) for name in drivers if matches(name, cases.rows.columns))
    chances = log_chances(cases.viewed_as(Training, rows=read_once(cases.rows), features=columns), actions).T
    return given_chances(cases, chances)


def with_live_chances(decider: Decider, cases: C, drivers: tuple[str, ...]) -> C:
    """A log that follows the policy needs no model, which would blur the rule's edge and take that for exploring."""
    if cases.taken is None or cases.propensity is not None or not len(cases):
        return with_chances(cases, drivers, decider.actions)
    chosen = DecidedBatch.of(decider, replace(cases, labels=None)).choices[0][1]
    if (strays := np.mean(chosen != cases.taken)) > _MOST_STRAYS + decider.explore:
        return with_chances(cases, drivers, decider.actions)
    count = len(decider.actions)
    return given_chances(cases, np.where(chosen[:, None] == np.arange(count), 1 - strays, strays / (count - 1)))


def given_chances(cases: C, chances: Floats) -> C:
    from minrisk.evidence.effects.chances import LEAST_SUPPORT

    propensity = chances[np.arange(len(cases)), cases.taken]
    return replace(cases, propensity=propensity, action_chances=chances, untried=chances < LEAST_SUPPORT - 1e-9)


def require_taken(decider: Decider, cases: Cases) -> None:
    changes_outcome = decider.forecast is not None and decider.forecast.changes_outcome
    if changes_outcome and cases.taken is None and cases.labels is not None:
        raise InputError(
            "This policy's action changes the outcome, so each outcome needs the action that it followed. Give "
            f"{option('taken', ...)}."
        )
    if cases.taken is not None and not changes_outcome:
        raise InputError(
            f"This policy was fitted as if no action changed the outcome, so it cannot use {option('taken')}. To "
            f"measure it on such a log, fit with {option('taken', ...)} and {option('against_policy', ...)}."
        )

"""The stages that can follow one another. `stages_of` says what a stage is."""

import math

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.theory.next_step import stages_of

MOST_STAGES = 2**13


def after(stages: Floats, test: int) -> Floats:
    """The stages that follow one use of `test`."""
    return stages_of(stages[..., :-1] - (np.arange(stages.shape[-1] - 1) == test), stages[..., -1] - 1)


def available(stage: Floats) -> list[int]:
    return np.flatnonzero(stage[:-1]).tolist()


def stage_count(first: Floats) -> int:
    """How many stages can follow from `first`, itself included; with a horizon, perhaps a few more."""
    left, in_all = first[:-1], first[-1]
    if np.isinf(in_all) or in_all == left.sum():
        return math.prod(int(uses) + 1 for uses in left[np.isfinite(left)])
    limited = left[left < in_all].astype(int).tolist()
    if sum(limited) > 2**14:
        return math.prod(uses + 1 for uses in limited)
    ways = np.ones(1)
    for uses in limited:
        ways = np.convolve(ways, np.ones(uses + 1))[: int(in_all) + 1].clip(max=1e30)
    # Only the horizon limits the other tests, so their uses count together.
    return int(ways.sum() if len(limited) == len(left) else ways @ (in_all + 1 - np.arange(len(ways))))

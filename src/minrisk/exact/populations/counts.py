"""The values of a vector of counts with a fixed total, which are far fewer than the cells of its grid."""

import math

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.multivariate import ScipyVector


def compositions(known: KnownClasses, most: int) -> Floats | None:
    """Every way to share the total among the axes, ascending. None if there is no such total, or over `most` ways."""
    totals = {one.parameters.get("n") if isinstance(one, ScipyVector) else None for one in known.distributions}
    if len(totals) > 1 or not isinstance(total := totals.pop(), float):
        return None
    axes = len(known.axes)
    if math.comb(int(total) + axes - 1, axes - 1) > min(most, 16 * most // axes):
        return None
    values, left = np.zeros((1, 0), np.intp), np.array([int(total)])
    for _ in range(axes - 1):
        parent = np.repeat(np.arange(len(left)), left + 1)
        count = np.arange(len(parent)) - (np.cumsum(left + 1) - left - 1)[parent]
        values, left = np.column_stack([values[parent], count]), left[parent] - count
    return np.column_stack([values, left]).astype(float)

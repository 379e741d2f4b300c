"""Array types. Throughout, n counts rows, c classes and k actions."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]


def frozen(values: Any, dtype: Any = np.float64) -> NDArray[Any]:
    """A read-only copy."""
    array = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array


def as_float(number: Any) -> float:
    """A whole number that is too large for a float is infinite, so that a check of its range refuses it."""
    try:
        return float(number)
    except OverflowError:
        return np.inf if number > 0 else -np.inf


def class_order(labels: Ints) -> Ints:
    """The positions of the rows, class by class. NumPy sorts narrow integers in one pass for each byte."""
    return np.argsort(labels.astype(np.min_scalar_type(labels.max(initial=0))), kind="stable")

"""A finite table of values and their probabilities."""

from functools import cached_property
from hashlib import blake2b
from typing import ClassVar, Literal

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.record import require
from minrisk.data.names import name_key
from minrisk.data.rows import Rows
from minrisk.evidence.known.base import AxisKind, Distribution
from minrisk.theory.posterior import safe_log

FIRST_WORD = 2.0**1000
"""The codes of words start here, far above any number that is observed."""


def code_of(value: object) -> float:
    """A number stands for itself, true and false for 1 and 0; any other word for a 52-bit hash above `FIRST_WORD`."""
    key = name_key(value)
    try:
        number = float({"true": "1", "false": "0"}.get(key, key))
    except ValueError:
        number = np.inf
    if abs(number) < FIRST_WORD:
        return number
    return FIRST_WORD * (1 + (int.from_bytes(blake2b(key.encode(), digest_size=8).digest()) >> 12) / 2**52)


def codes_in(rows: Rows, name: str) -> Floats:
    """`code_of` each row's value; NaN at a gap."""
    column = rows.categories(name)
    return np.array([*map(code_of, column.values), np.nan])[column.codes]


def require_shares(shares: Floats, key: str) -> None:
    require(len(shares) and (shares >= 0).all(), f"{key} must hold probabilities, none of them negative")
    require(abs(shares.sum() - 1) <= 1.001e-3, f"{key} must sum to 1, not {shares.sum():g}")


def pick(shares: Floats, uniforms: Floats) -> np.ndarray:
    """The position that each uniform draw selects."""
    ends = np.cumsum(shares)
    return np.searchsorted(ends[:-1], uniforms * ends[-1], side="right")


class PmfTable(Distribution):
    """P(X = value) = pmf[value]. Values are numbers or words."""

    kind: Literal["table"] = "table"
    axes: ClassVar[tuple[AxisKind, ...]] = ("discrete",)
    pmf: dict[str, float]

    def model_post_init(self, _: object) -> None:
        require_shares(np.array(list(self.pmf.values())), "pmf")
        require(np.diff(self._sorted[0]).all(), "pmf must not name a value twice")

    def log_density(self, x: Floats) -> Floats:
        codes, shares = self._sorted
        nearest = np.searchsorted(codes[:-1], x[:, 0])
        probabilities = np.where(codes[nearest] == x[:, 0], shares[nearest], 0.0)
        return np.where(np.isnan(x[:, 0]), 0.0, safe_log(probabilities))

    def draw(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        return self._sorted[0][pick(self._sorted[1], uniforms)]

    def landmarks(self) -> list[Floats]:
        return [self._sorted[0]]

    def words(self) -> list[tuple[str, ...]]:
        return [tuple(value for value in self.pmf if code_of(value) >= FIRST_WORD or value in ("true", "false"))]

    @cached_property
    def _sorted(self) -> tuple[Floats, Floats]:
        codes, shares = np.array([code_of(value) for value in self.pmf]), np.array(list(self.pmf.values()))
        order = np.argsort(codes)
        return codes[order], shares[order] / shares.sum()

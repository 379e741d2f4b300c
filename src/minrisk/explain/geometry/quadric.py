"""A decision surface with a formula, and its kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.messages import Message, option
from minrisk.data.names import Label
from minrisk.summary.text.layout import page, wrapped

_ROUNDING = 1e-12
_MOST_PRINTED = 60
# Joins what must stay on one line.
_GLUE = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    """A decision surface xᵀAx + bᵀx + c = 0, as `Policy.surfaces` returns it. Print it to see the formula.

    The formula holds for rows without gaps.

    Attributes
    ----------
    actions : tuple of two labels
        Where the left side is positive, the first beats the second.
    kind : str
        Its shape, such as "hyperplane", "ellipsoid" or "hyperboloid".
    terms : tuple of str
        What x holds. A term is a column, or an indicator such as `colour = red`.
    A : ndarray of shape (terms, terms)
        The symmetric coefficients of the squares and products.
    b : ndarray of shape (terms,)
        The slopes.
    c : float
        The constant.
    share : float
        Below 1 where a random rule uses this surface for only that share of its draws.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> [surface] = mr.solve(mr.MinError(), {"a": norm(0, 1), "b": norm(2, 1)}).surfaces()
    >>> print(surface)
      a beats b (hyperplane) where
        2 - 2 x > 0
    """

    actions: tuple[Label, Label]
    kind: str
    terms: tuple[str, ...]
    A: Floats
    b: Floats
    c: float
    share: float = 1.0

    def to_dict(self) -> dict[str, Any]:
        """The surface as plain data, fit for JSON.

        Returns
        -------
        dict
            One key for each attribute, with arrays as lists.

        Examples
        --------
        >>> import minrisk as mr
        >>> from scipy.stats import norm
        >>> mr.solve(mr.MinError(), {"a": norm(0, 1), "b": norm(2, 1)}).surfaces()[0].to_dict()["b"]
        [-2.0]
        """
        described = {"actions": list(self.actions), "kind": self.kind, "terms": list(self.terms), "share": self.share}
        return described | {"A": self.A.tolist(), "b": self.b.tolist(), "c": self.c}

    def __repr__(self) -> str:
        first, second = self.actions
        drawn = f", with probability {self.share:.5g}" if self.share < 1 else ""
        names = self.terms
        lines = [f"{polynomial(self.A, self.b, self.c, names)} >{_GLUE}0"]
        if len(names) == 2 and all(map(str.isidentifier, names)) and self.b[-1] and not self.A[-1].any():
            rest = polynomial(self.A[:-1, :-1] / -self.b[-1], self.b[:-1] / -self.b[-1], self.c / -self.b[-1], names)
            lines.append(f"that is, {names[-1]} {'>' if self.b[-1] > 0 else '<'} {rest}")
        heading = f"  {first} beats {second} ({self.kind}{drawn}) where"
        return page([[heading, *wrapped(lines, indent="    ")]]).replace(_GLUE, " ")


def quadric_kind(A: Floats, b: Floats, c: float) -> str | None:
    """The kind of uᵀAu + bᵀu + c = 0, or None if the left side never changes sign. Units must make A's scale 1."""
    if not A.any():
        return "hyperplane" if b.any() else None
    curvatures, axes = np.linalg.eigh(A)
    curved, slopes = np.abs(curvatures) > _ROUNDING * (1 + np.abs(curvatures).max()), axes.T @ b
    rank, flat = int(curved.sum()), int((~curved).sum())
    definite = (curvatures[curved] > 0).all() or (curvatures[curved] < 0).all()
    if np.linalg.norm(slopes[~curved]) > 1e-9 * np.linalg.norm(slopes):
        if not rank:
            return "hyperplane"
        return "parabolic cylinder" if flat > 1 else "paraboloid" if definite else "hyperbolic paraboloid"
    completed = slopes[curved] ** 2 / (4 * curvatures[curved])
    at_centre = c - completed.sum()
    through_centre = abs(at_centre) <= _ROUNDING * (10 + np.abs(completed).sum())
    if definite:
        if not rank or through_centre or at_centre * curvatures[curved][0] > 0:
            return None
        return "two parallel hyperplanes" if rank == 1 else "elliptic cylinder" if flat else "ellipsoid"
    if through_centre:
        return "two intersecting hyperplanes" if rank == 2 else "cone"
    return "hyperbolic cylinder" if flat else "hyperboloid"


def polynomial(A: Floats, b: Floats, c: float, terms: tuple[str, ...]) -> str:
    names = [term if term.isidentifier() else f"[{term}]" for term in terms]
    rows, columns = np.nonzero(np.triu(A))
    monomials = [(c, ""), *zip(b.tolist(), names, strict=False)] + [
        (A[i, i], f"{names[i]}²") if i == j else (2 * A[i, j], f"{names[i]} {names[j]}")
        for i, j in zip(rows[:_MOST_PRINTED].tolist(), columns[:_MOST_PRINTED].tolist(), strict=True)
    ]
    texts = [
        f"{'-' if value < 0 else '+'} {f'{abs(value):.7g} {name}'.removeprefix('1 ' if name else '')}".strip()
        for value, name in monomials
        if value
    ]
    text = " ".join(one.replace(" ", _GLUE) for one in texts[:_MOST_PRINTED]) or "0"
    text = text.removeprefix(f"+{_GLUE}") if text[0] != "-" else "-" + text[2:]
    more = np.count_nonzero([c, *b]) + len(rows) - _MOST_PRINTED
    return text + (Message(f" + … ({more:,} more terms; {option('surfaces')} has all)") if more > 0 else "")

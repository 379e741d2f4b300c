"""The evidence whose log scores are quadratic in x, written out as coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.evidence.base import Evidence
from minrisk.evidence.known.base import Distribution
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.compound import Independent, all_normals, shared_landmarks
from minrisk.evidence.models.gaussian.model import GaussianClasses
from minrisk.evidence.models.gaussian.normal import Covariance
from minrisk.evidence.models.logistic.model import CategoryEffect, Effect, LinearEffect, Logistic
from minrisk.evidence.models.naive_bayes import BinaryTerm, CategoryTerm, NaiveBayes, NormalTerm, Term

MOST_COEFFICIENTS = 2**24


@dataclass(frozen=True, eq=False)
class Quadratics:
    """s_j = uᵀ squares[j] u + slopes[j]ᵀ u + constants[j], where u = `terms` − `centre`.

    A term is a column, or an indicator such as `colour = red`, which is 1 where that holds and 0 elsewhere.
    """

    terms: tuple[str, ...]
    centre: Floats
    squares: Floats
    slopes: Floats
    constants: Floats


def quadratic_scores(evidence: Evidence) -> Quadratics | None:
    """None where the scores are no quadratics, or have too many coefficients to write out."""
    if not evidence.columns or evidence.class_count * len(evidence.columns) ** 2 > MOST_COEFFICIENTS:
        return None
    blocks: list[Quadratics | None]
    if isinstance(evidence, GaussianClasses):
        normals = [(mean, evidence.covariance_of(j)) for j, mean in enumerate(evidence.means)]
        blocks, constants = [_gaussian(evidence.features, normals)], np.log(evidence.prior)
    elif isinstance(evidence, NaiveBayes):
        blocks, constants = [*map(_naive_term, evidence.terms)], np.log(evidence.prior)
    elif isinstance(evidence, Logistic):
        blocks, constants = [*map(_logistic_term, evidence.terms)], evidence.intercepts
    elif isinstance(evidence, KnownClasses):
        blocks, constants = _known_blocks(evidence), np.log(evidence.prior)
    else:
        return None
    found = [block for block in blocks if block is not None]
    return _side_by_side(found, constants) if len(found) == len(blocks) else None


def _gaussian(terms: Sequence[str], normals: list[tuple[Floats, Floats]]) -> Quadratics:
    """log N(x; μ, Σ) = −½ xᵀΣ⁻¹x + μᵀΣ⁻¹x − ½ μᵀΣ⁻¹μ − ½ log |2πΣ|."""
    centre = np.mean([mean for mean, _ in normals], axis=0)
    means, spreads = np.array([mean - centre for mean, _ in normals]), [Covariance(cov) for _, cov in normals]
    precisions = np.array([spread.whitener.T @ spread.whitener for spread in spreads])
    slopes = np.einsum("jab,jb->ja", precisions, means)
    constants = np.array([spread.log_peak for spread in spreads]) - 0.5 * (slopes * means).sum(axis=1)
    return Quadratics(tuple(terms), centre, -0.5 * precisions, slopes, constants)


def _linear(terms: Sequence[str], slopes: Floats) -> Quadratics:
    c, d = slopes.shape
    return Quadratics(tuple(terms), np.zeros(d), np.broadcast_to(0.0, (c, d, d)), slopes, np.zeros(c))


def _binary(term: str, values: Sequence[float], logs: Floats) -> Quadratics:
    """A line through the two values' log probabilities, c × 2. For 0 and 1 its slope is log(p / (1 − p))."""
    slopes = (logs[:, 1] - logs[:, 0]) / (values[1] - values[0])
    return replace(_linear([term], slopes[:, None]), constants=logs[:, 0] - slopes * values[0])


def _indicators(term: CategoryTerm | CategoryEffect) -> list[str]:
    named = [f"{term.column} = {value}" for value in term.categories]
    return [*named, f"{term.column} = any other"] if term.pooled else named


def _naive_term(term: Term) -> Quadratics:
    if isinstance(term, NormalTerm):
        return _gaussian([term.column], list(zip(term.means[:, None], term.variances[:, None, None], strict=True)))
    if isinstance(term, BinaryTerm):
        return _binary(term.column, term.values, np.log(term.probabilities))
    return _linear(_indicators(term), np.log(term.probabilities))


def _logistic_term(term: Effect) -> Quadratics | None:
    if isinstance(term, CategoryEffect):
        return _linear(_indicators(term), term.effects)
    return _linear([term.column], term.slopes[:, None]) if isinstance(term, LinearEffect) else None


def _known_blocks(known: KnownClasses) -> list[Quadratics | None]:
    if (whole := _known_block(known, 0, known.distributions)) is not None:
        return [whole]
    by_class = [one.components for one in known.distributions if isinstance(one, Independent)]
    layouts = {tuple(len(part.axes) for part in parts) for parts in by_class}
    if len(layouts) > 1 or len(by_class) < known.class_count:
        return [None]
    starts = np.cumsum([0, *layouts.pop()]).tolist()
    components = zip(*by_class, strict=True)
    return [_known_block(known, start, parts) for start, parts in zip(starts, components, strict=False)]


def _known_block(known: KnownClasses, start: int, parts: tuple[Distribution, ...]) -> Quadratics | None:
    """One component, whose first axis is `start`, under every class."""
    columns = known.columns[start : start + len(parts[0].axes)]
    if normals := all_normals(parts):
        return _gaussian(columns, normals)
    if parts[0].axes != ("discrete",) or (levels := shared_landmarks(parts)) is None:
        return None
    values, words = levels[0].tolist(), known.words[start]
    logs = np.array([part.log_density(levels[0][:, None]) for part in parts])
    if not np.isfinite(logs).all():
        return None
    if words:
        return _linear([f"{columns[0]} = {words.get(value) or f'{value:.12g}'}" for value in values], logs)
    return _binary(columns[0], values, logs) if len(values) == 2 else None


def _side_by_side(blocks: list[Quadratics], constants: Floats) -> Quadratics | None:
    terms = tuple(term for block in blocks for term in block.terms)
    if len(constants) * len(terms) ** 2 > MOST_COEFFICIENTS:
        return None
    squares, start = np.zeros((len(constants), len(terms), len(terms))), 0
    for block in blocks:
        span = slice(start, start := start + len(block.terms))
        squares[:, span, span] = block.squares
    centre, slopes = np.concatenate([one.centre for one in blocks]), np.hstack([one.slopes for one in blocks])
    return Quadratics(terms, centre, squares, slopes, constants + sum(block.constants for block in blocks))

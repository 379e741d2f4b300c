"""Normal densities. Columns are standardised and bounded first, so that nothing after that overflows or underflows."""

from collections.abc import Sequence

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.deploy.sql.columns import feature
from minrisk.deploy.sql.expression import Value, call, case, greatest, square, total
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.features import FARTHEST
from minrisk.evidence.models.gaussian.model import GaussianClasses
from minrisk.evidence.models.gaussian.normal import LOG_2PI

_NEGLIGIBLE = 1e-50
_GAPS = (
    f"In SQL, a row with a gap in a feature of a Gaussian model with covariances gets NULL, where {option('decide')} "
    "uses its other features. The models 'gaussian-diagonal', 'naive-bayes' and 'logistic' take gaps in SQL too."
)


def gaussian_log_densities(steps: Steps, model: GaussianClasses) -> list[Value]:
    """log N(x; μ_j, Σ_j) = −½ ‖W_j (x − μ_j)‖² − ½ log |2πΣ_j|."""
    if model.covariance == "diagonal" or len(model.features) < 2:
        variances = np.array([model.covariance_of(j).diagonal() for j in range(model.class_count)])
        return independent_log_densities(steps, model.features, model.means, variances)
    z, scale = _complete(steps, model, model.means[0])
    densities = []
    for mean, covariance in model.normals:
        # W is lower triangular, but for rounding.
        whitener = np.tril(covariance.whitener)
        rows = zip(whitener * scale, whitener @ (mean - model.means[0]), strict=True)
        white = [steps.name("white", _dot(row, z)) - _significant(offset) for row, offset in rows]
        densities.append(steps.name("density", covariance.log_peak - 0.5 * total(map(square, white))))
    return densities


def linear_scores(steps: Steps, model: GaussianClasses) -> list[Value]:
    """A shared covariance: the log densities less the quadratic term, which is the same in every class."""
    centre, whitener = model.prior @ model.means, model.normals[0][1].whitener
    z, scale = _complete(steps, model, centre)
    white = (model.means - centre) @ whitener.T
    scores = [_dot(mean @ whitener * scale, z) - 0.5 * float(mean @ mean) for mean in white]
    return scores if len(z) > 1 else [case((z[0].is_null(), 0.0), otherwise=score) for score in scores]


def independent_log_densities(steps: Steps, columns: Sequence[str], means: Floats, variances: Floats) -> list[Value]:
    """Σ_i log N(x_i; μ_ji, σ²_ji), where a gap adds 0."""
    scale = np.sqrt(variances.min(axis=0))
    z = _standardised(steps, columns, means[0], scale)
    densities = []
    for mean, variance in zip(means, variances, strict=True):
        spread = np.sqrt(variance)
        slopes, offsets, constants = scale / spread, (mean - means[0]) / spread, np.log(variance) + LOG_2PI
        terms = [
            call("coalesce", square(_dot(slopes[[i]], [value]) - _significant(offsets[i])) + constants[i], 0.0)
            for i, value in enumerate(z)
        ]
        densities.append(-0.5 * total(terms))
    return densities


def _complete(steps: Steps, model: GaussianClasses, centre: Floats) -> tuple[list[Value], Floats]:
    """Marginalising one of several columns takes a matrix inverse for each row, so such a row gets no action."""
    scale = np.sqrt(model.covariances.diagonal(0, 1, 2).min(axis=0))
    z = _standardised(steps, model.features, centre, scale)
    if len(z) > 1:
        steps.notes.append(_GAPS)
        steps.requirements.append(~steps.name("complete", total(z)).is_null())
    return z, scale


def _standardised(steps: Steps, columns: Sequence[str], centre: Floats, scale: Floats) -> list[Value]:
    """(x − centre) / scale, with far rows moved in as `drawn_in` moves them. NULL at a gap."""
    deviations, distances = [], []
    for column, middle, unit in zip(columns, centre.tolist(), scale.tolist(), strict=True):
        if not _NEGLIGIBLE < unit < 1 / _NEGLIGIBLE:
            raise InputError(
                f"The spread of column {column!r}, {unit:.3g}, is too extreme for SQL. Rescale it, and fit again."
            )
        deviations.append(steps.name("deviation", feature(steps, column) - middle))
        reach = FARTHEST * unit
        distances.append(case((abs(deviations[-1]) > reach, abs(deviations[-1]) / reach), otherwise=1.0))
    overshoot = steps.name("overshoot", greatest(*distances) if distances else 1.0)
    if steps.engine.traps:
        # The products of a negligible deviation would underflow, and stop the query.
        pairs = zip(deviations, scale.tolist(), strict=True)
        deviations = [case((abs(x) < _NEGLIGIBLE * unit * overshoot, 0.0), otherwise=x) for x, unit in pairs]
    return [steps.name("z", x / overshoot / unit) for x, unit in zip(deviations, scale.tolist(), strict=True)]


def _dot(coefficients: Floats, z: list[Value]) -> Value:
    return total(a * value for a, value in zip(map(_significant, coefficients), z, strict=True) if a)


def _significant(number: float) -> float:
    return float(number) if abs(number) > _NEGLIGIBLE else 0.0

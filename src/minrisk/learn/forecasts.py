"""Learning the distribution of a number: from all the rows, and again without each split's test rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.names import suggestion
from minrisk.data.splits import Split, backtest, folds, scored_alike
from minrisk.evidence.base import Training
from minrisk.evidence.features import in_order, read_once
from minrisk.evidence.forecaster import Forecaster
from minrisk.evidence.numbers.given import Forecast, ForecastColumns, given_forecast
from minrisk.evidence.numbers.learnt import SPREADS, Blend, LearntForecast, Predictor, Regression
from minrisk.evidence.numbers.levels import LEVELS
from minrisk.evidence.numbers.regressions import Regressor, fit_linear, fit_trees
from minrisk.evidence.numbers.shape import Errors, Support, passing_bias, tamed
from minrisk.evidence.thinning import counting_rows
from minrisk.learn.crossfit import CrossForecast, part_of, run_jobs, trains_of
from minrisk.learn.screen import screened

REGRESSORS: dict[str, tuple[Regressor, ...]] = {
    "auto": (fit_linear, fit_trees),
    "linear": (fit_linear,),
    "boosted-trees": (fit_trees,),
}
_INNER_FOLDS = 5
_SHARED_FOLDS = range(4, 11)
"""With so many folds, the others can serve as each one's inner folds, and every such fit then serves two."""
_AMPLE_ERRORS = 30_000
_FEWEST_FOR_SPREAD = 100
_LARGEST_SIZE = 5.0
"""No error counts for more than so many usual ones when the spread is learnt."""


def cross_forecast(model: str | Forecast, training: Training, splits: Sequence[Split], calibrate: str) -> CrossForecast:
    _check(model, training, calibrate)
    trains = trains_of(training, splits)
    if isinstance(model, Forecast):
        training = replace(training, rows=read_once(training.rows), weights=counting_rows(training.weights))
        given = [_from_columns(model, training.take(train), calibrate) for train in trains]
        return CrossForecast(given[0], given[1:])
    training, notes = screened(training)
    whole, *by_split = _from_features(REGRESSORS[model], training, splits, trains)
    return CrossForecast(whole, by_split, notes)


def _check(model: object, training: Training, calibrate: str) -> None:
    if not isinstance(model, Forecast) and not (isinstance(model, str) and model in REGRESSORS):
        raise InputError(
            f"The unknown is a number, and {model!r} is no model of one. {suggestion(str(model), list(REGRESSORS))} "
            "To use a model of your own, give the columns that hold its forecast."
        )
    if calibrate not in ("auto", "none"):
        raise InputError(
            f"The unknown is a number, which {calibrate!r} cannot calibrate. "
            f"Use {option('calibrate', 'auto')} or {option('calibrate', 'none')}."
        )
    if len(training) < FEWEST_ROWS:
        raise InputError(
            f"A number's distribution cannot be learnt from {len(training)} rows. Give {FEWEST_ROWS} or more."
        )


def _values(training: Training) -> Floats:
    assert training.values is not None
    return training.values


def _from_features(
    fitters: Sequence[Regressor], training: Training, splits: Sequence[Split], trains: list[Ints]
) -> list[Forecaster]:
    plans = [(train, _inner_splits(training, splits, train)) for train in trains]
    wanted = {rows.tobytes(): rows for train, inner in plans for rows in (train, *(split.train for split in inner))}

    def regressions(rows: Ints) -> list[Predictor]:
        part = part_of(training, rows)
        return [fit(part, tamed(_values(part))) for fit in fitters]

    def forecaster(plan: tuple[Ints, list[Split]]) -> Forecaster:
        train, inner = plan
        tested = np.concatenate([split.test for split in inner])
        predicted = np.vstack([_predictions(fits[rows.tobytes()], training.take(test)) for rows, test in inner])
        alike = np.isin(tested, scored_alike(training, inner, train))
        kept = alike if np.count_nonzero(alike) >= FEWEST_ROWS else slice(None)
        periods = np.arange(len(inner)).repeat([len(split.test) for split in inner])
        cases, support = training.take(tested[kept]), Support.of(_values(training)[train])
        return _learnt(fitters, fits[train.tobytes()], cases, predicted[kept], periods[kept], support)

    fits = dict(zip(wanted, run_jobs("Fitting", regressions, list(wanted.values())), strict=True))
    return run_jobs("Fitting the errors", forecaster, plans)


def _inner_splits(training: Training, splits: Sequence[Split], train: Ints) -> list[Split]:
    """Splits of `train` alone, whose errors stand for those of a fit to all of it."""
    inner = []
    if training.times is not None or len(splits) in _SHARED_FOLDS:
        within = (Split(*(np.intersect1d(rows, train, assume_unique=True) for rows in split)) for split in splits)
        inner = [split for split in within if len(split.train) and len(split.test)]
    if not inner:
        part = training.take(train)
        in_time = part.times is not None and np.ptp(part.times.values) and np.ptp(part.labels)
        own = backtest(part, _INNER_FOLDS, 0.0, part.seed) if in_time else _folds(part, _INNER_FOLDS)
        inner = [Split(train[split.train], train[split.test]) for split in own]
    if len(train) == len(training) and splits:
        return inner
    # Each further split costs a fit. The last ones are a backtest's latest.
    tested = np.cumsum([len(split.test) for split in reversed(inner)])
    return inner[-1 - int(tested.searchsorted(_AMPLE_ERRORS)) :]


def _folds(training: Training, count: int) -> list[Split]:
    """They go by the rows' groups alone, since bands depend on other rows' values."""
    return folds(replace(training.regrouped(), labels=np.zeros_like(training.labels)), count, training.seed)


def _predictions(members: Sequence[Predictor], cases: Training) -> Floats:
    return np.hstack([member.in_blocks(member.log_scores, cases.rows) for member in members])


def _learnt(
    fitters: Sequence[Regressor],
    members: list[Predictor],
    cases: Training,
    predicted: Floats,
    periods: Ints,
    support: Support,
) -> LearntForecast:
    """`predicted` holds what the like of each member, fitted without them, gave the `cases`."""
    weights = _mixing_weights(predicted, tamed(_values(cases)), cases.row_weights)
    used = tuple(Regression(function=members[i]) for i in np.flatnonzero(weights))
    centre = Blend(weights=weights[weights > 0], members=used)
    centres = predicted @ weights
    if cases.times is not None:
        centres += passing_bias(centres, _values(cases), cases.row_weights, periods)
    errors = Errors(centres, _values(cases), cases.row_weights, support)
    spread, spreads = _spread(fitters, cases.take(errors.rows), errors)
    read = (name for member in (*centre.members, *spread.members) for name in member.function.columns)
    return LearntForecast(
        features=in_order(read, cases.features), centre=centre, spread=spread, shape=errors.shape(spreads)
    )


def _spread(fitters: Sequence[Regressor], cases: Training, errors: Errors) -> tuple[Blend, Floats | None]:
    """What the features say of an error's size beyond what the centre does; and that for each case, out of fold."""
    level = Blend(constant=1.0, weights=np.zeros(0), members=())
    sizes = np.minimum(errors.sizes(), _LARGEST_SIZE)
    if len(cases) < _FEWEST_FOR_SPREAD or not errors.takes_spreads or not sizes.any():
        return level, None
    sizes = sizes / np.average(sizes, weights=cases.weights)
    predicted = np.ones((len(cases), 1 + len(fitters)))
    for train, test in _folds(cases, 2):
        predicted[test, 1:] = _predictions([fit(cases.take(train), sizes[train]) for fit in fitters], cases.take(test))
    weights = _mixing_weights(predicted, sizes, cases.row_weights)
    spreads = (predicted @ weights).clip(*SPREADS)
    if not _is_gain((sizes - 1) ** 2 - (sizes - spreads) ** 2, cases):
        return level, None
    used = np.flatnonzero(weights[1:]).tolist()
    members = tuple(Regression(function=fitters[i](cases, sizes)) for i in used)
    return Blend(constant=weights[0], weights=weights[1:][used], members=members), spreads


def _mixing_weights(predicted: Floats, values: Floats, weights: Floats) -> Floats:
    """The shares of the columns of `predicted` that have the least squared error."""
    from scipy.optimize import nnls

    errors = (predicted - values[:, None]) * np.sqrt(weights)[:, None]
    # The last row asks for a sum of 1. However far it is missed, the proportions are the best ones.
    system = np.vstack([errors / (np.linalg.norm(errors) or 1.0), np.ones(errors.shape[1])])
    shares = nnls(system, np.append(np.zeros(len(errors)), 1.0))[0]
    return shares / shares.sum()


def _is_gain(gains: Floats, cases: Training) -> bool:
    """Whether the total is over its standard error, among independent rows or groups."""
    unit = np.unique(cases.groups, return_inverse=True)[1] if cases.groups is not None else np.arange(len(cases))
    totals = np.bincount(unit, cases.row_weights * gains)
    return bool(totals.sum() > np.sqrt(len(totals)) * totals.std())


def _from_columns(forecast: Forecast, training: Training, calibrate: str) -> ForecastColumns:
    if forecast.point is not None:
        return _recalibrated(forecast.bind(training.rows), training)
    given = given_forecast(forecast, training.rows)
    if calibrate == "none":
        return given
    given = given.replace(support=Support.of(_values(training)))
    if len(training) < 2 * FEWEST_ROWS:
        return given
    gains = _scores(given, training)
    for train, test in _folds(training, _INNER_FOLDS):
        gains[test] -= _scores(_recalibrated(given, training.take(train)), training.take(test))
    return _recalibrated(given, training) if _is_gain(gains, training) else given


def _recalibrated(given: ForecastColumns, training: Training) -> ForecastColumns:
    centres, deviations = given.in_blocks(given.moments, training.rows).T
    given = given.replace(usual_deviation=deviations.mean())
    errors = Errors(centres, _values(training), training.row_weights, Support.of(_values(training)))
    return given.replace(shape=errors.shape(given.spreads(deviations[errors.rows])))


def _scores(forecaster: Forecaster, cases: Training) -> Floats:
    """Each row's pinball loss, averaged over all levels: half its continuous ranked probability score."""

    def of_block(start: int, stop: int) -> Floats:
        (belief,) = forecaster.predict(cases.rows.block(start, stop))
        levels = np.cumsum(belief.chances, axis=0) - belief.chances / 2
        short = _values(cases)[start:stop] - belief.values
        return belief.mean_of(short * (levels - (short < 0)))

    return np.concatenate(map_blocks(of_block, len(cases), block_rows(len(LEVELS) + len(forecaster.columns))))

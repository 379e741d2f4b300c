"""Fitting boosted trees with LightGBM."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.splits import Split, folds
from minrisk.evidence.base import Training
from minrisk.evidence.categories import category_tallies, named_categories
from minrisk.evidence.models.trees.dump import Rescalings, from_lightgbm
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.models.trees.tree import MOST_LEAVES, Feature

_MOST_CATEGORIES = 250
_MOST_TREES = 3000
_MOST_ROWS_BY_TREES = 120_000_000
_AMPLE_ROWS = 30_000
_COLUMNS_PER_TREE = 300
_PLENTIFUL_CLASS = 15_000
_MANY_COLUMNS = 100
_PATIENCE = 30
_COARSE_BINS = 63
_MORE_ROUNDS = 1.15
"""All the rows bear more rounds than the four fifths that the search had."""
_FEWEST_FOR_STOPPING = 30
_LONGEST_STEP = 4.0
_LARGEST = 1e30


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            f"LightGBM, which fits boosted trees, cannot start ({error}). It needs OpenMP: install the system package "
            "libgomp1 (Debian, Ubuntu), libgomp (Fedora) or libomp (Homebrew)."
        ) from None
    return lightgbm


def fit_boosted_trees(training: Training, **changes: Any) -> BoostedTrees:
    """`changes` are to LightGBM's settings."""
    intercepts, n = np.log(training.prior), len(training)
    starts = np.full(n, intercepts[1] - intercepts[0]) if len(intercepts) == 2 else np.tile(intercepts, (n, 1))
    return boosted(training, training.labels, intercepts, starts, changes)


def boosted(
    training: Training, targets: Floats | Ints, intercepts: Floats, starts: Floats, changes: dict[str, Any]
) -> BoostedTrees:
    """`starts` are the `intercepts` as LightGBM takes them. With one class, `changes` name the objective."""
    lightgbm = load_lightgbm()
    described = (_feature(training, name) for name in training.features)
    read = [(feature, feature.read(training.rows)) for feature in described]
    read = [(feature, column) for feature, column in read if _varies(column)]
    if not read or not np.ptp(targets):
        return BoostedTrees(features=(), intercepts=intercepts, trees=())
    features, values = [feature for feature, _ in read], np.column_stack([column for _, column in read])
    rescalings = _make_readable(values, features, training.fewest_rows)
    dataset = partial(
        lightgbm.Dataset,
        values,
        targets,
        weight=training.row_weights / training.row_weights.mean(),
        init_score=starts,
        categorical_feature=[i for i, feature in enumerate(features) if feature.categories is not None],
    )
    dump = _grown(dataset, training, _settings(training, len(features)) | changes)
    return from_lightgbm(dump, features, intercepts, training.fewest_rows, rescalings)


def _feature(training: Training, name: str) -> Feature:
    if training.rows.is_numeric(name):
        return Feature(column=name)
    categories, pooled = named_categories(category_tallies(training, name), training.fewest_rows, _MOST_CATEGORIES)
    return Feature(column=name, categories=categories, pooled=pooled)


def _make_readable(values: Floats, features: list[Feature], fewest_rows: int) -> Rescalings:
    """Change, in place, the numbers that LightGBM would misread or learn too much from."""
    rescalings = {}
    for i in (i for i, feature in enumerate(features) if feature.categories is None):
        x = values[:, i].copy()
        gaps, sizes = np.isnan(x), np.abs(x)
        if 0 < np.count_nonzero(gaps) < fewest_rows:
            # So few would choose a side for all later gaps by chance.
            x[gaps] = np.nanquantile(x, 0.5, method="lower")
        if ((sizes > _LARGEST) | ((sizes > 0) & (sizes < 1 / _LARGEST))).any():
            # It takes anything under 1e-35 for 0. Its bins depend only on order and sign, which these ranks keep.
            distinct = np.unique(np.append(x[~gaps], 0.0))
            zero = int(distinct.searchsorted(0.0))
            x = np.where(np.isnan(x), np.nan, distinct.searchsorted(x) - zero)
            rescalings[i] = partial(_value_at_rank, distinct, zero)
        values[:, i] = x
    return rescalings


def _value_at_rank(distinct: Floats, zero: int, rank: float) -> float:
    below = int(np.floor(rank)) + zero
    if below >= len(distinct) - 1:
        # The split parts the gaps from all the values.
        return float(np.finfo(float).max)
    if below < 0:
        return float(np.nextafter(distinct[0], -np.inf))
    low, high, share = distinct[below], distinct[below + 1], rank % 1
    return float(np.clip((1 - share) * low + share * high, low, np.nextafter(high, -np.inf)))


def _varies(column: Floats) -> bool:
    return not np.isnan(column).all() and bool((column != column[0]).any())


def _settings(training: Training, d: int) -> dict[str, Any]:
    """Random subsets, trees that grow with the data, and steps as small as the rounds allow."""
    n, c = len(training), training.class_count
    objective = {"objective": "binary"} if c == 2 else {"objective": "multiclass", "num_class": c}
    step = 0.2 if _is_plentiful(training) else 0.05 if n * c < 20_000 else 0.1
    is_even = c > 1 and training.weights is None and training.prior.min() >= 1 / _LONGEST_STEP
    return objective | {
        "learning_rate": min(max(step, 25 / _most_rounds(training)), 0.25),
        "num_leaves": int(np.clip(np.sqrt(n) / 4, 4, MOST_LEAVES)),
        "min_data_in_leaf": 50 if _is_plentiful(training) else max(training.fewest_rows, FEWEST_ROWS),
        # Among many columns, trying every threshold is most of the time, and mostly finds noise.
        "min_data_in_bin": 1 if n < 255 else 3 if d <= _MANY_COLUMNS else 10,
        "lambda_l2": 30.0 if _is_plentiful(training) else 1.0,
        # A rare class has almost no curvature, so its Newton steps would overshoot. A cap slows every split.
        "max_delta_step": 0.0 if is_even else _LONGEST_STEP,
        "feature_fraction": min(max(_COLUMNS_PER_TREE / d, 0.1), 1.0),
        "feature_fraction_bynode": 0.5,
        "bagging_fraction": 0.8 if _FEWEST_FOR_STOPPING <= n < _AMPLE_ROWS else 1.0,
        "bagging_freq": 1,
        "max_cat_to_onehot": 8,
        "min_data_per_group": 20,
        "feature_pre_filter": False,
        # The folds run side by side instead, and the result does not depend on the number of cores.
        "num_threads": 1,
        "force_row_wise" if n >= _AMPLE_ROWS or d <= _MANY_COLUMNS else "force_col_wise": True,
        "bin_construct_sample_cnt": 50_000,
        "deterministic": True,
        "seed": training.seed % 2**31,
        "verbosity": -1,
    }


def _is_plentiful(training: Training) -> bool:
    """With so many rows of every class, long steps to well-damped leaves do as well as twice as many short ones."""
    return bool(np.bincount(training.labels, minlength=training.class_count).min() >= _PLENTIFUL_CLASS)


def _most_rounds(training: Training) -> int:
    """A round grows one tree for two classes, and one per class for more."""
    trees = min(_MOST_TREES, max(_MOST_ROWS_BY_TREES // len(training), 600))
    if training.class_count > 2:
        return int(np.clip(trees // training.class_count, 30, 1000))
    return min(trees, 1000) // 3 if _is_plentiful(training) else min(trees, 1000)


def _grown(dataset: Callable[..., Any], training: Training, settings: dict[str, Any]) -> dict[str, Any]:
    """Unless it is set, the number of rounds is found on held-out rows. Then all the rows are used, if that helps."""
    lightgbm = load_lightgbm()
    if "num_iterations" in settings or len(training) < _FEWEST_FOR_STOPPING:
        return lightgbm.train({"num_iterations": 100} | settings, dataset(params=settings)).dump_model()
    cases = training.regrouped()
    if cases.group_count >= _AMPLE_ROWS:
        booster, rounds = _stopped(dataset, cases, settings, folds(cases, 10, training.seed)[:1], stride=1)
        return booster.dump_model(rounds)
    # One part of many independent rows or groups says enough. With few, every part is needed in turn.
    work = cases.group_count * settings.get("num_class", 1) * max(len(training.features) // 50, 1)
    held_out = folds(cases, 5, training.seed)[: max(6000 // work, 1)]
    # These trees are thrown away, so they may be coarse, and take steps twice as long.
    _, rounds = _stopped(dataset, cases, settings | {"max_bin": _COARSE_BINS}, held_out, stride=2)
    rounds = min(round(2 * _MORE_ROUNDS * rounds), _most_rounds(cases))
    return lightgbm.train(settings, dataset(params=settings), rounds).dump_model()


def _stopped(
    dataset: Callable[..., Any], cases: Training, settings: dict[str, Any], held_out: list[Split], stride: int
) -> tuple[Any, int]:
    """The first part's booster, and the best number of rounds when each does the work of `stride`."""
    lightgbm = load_lightgbm()
    settings = settings | {"learning_rate": stride * settings["learning_rate"]}
    most = _most_rounds(cases) // stride
    stop = lightgbm.early_stopping(_PATIENCE // stride, verbose=False, min_delta=1e-5 * stride)
    data = dataset(params=settings)
    history = lightgbm.cv(settings, data, most, folds=held_out, callbacks=[stop], return_cvbooster=True)
    return history.pop("cvbooster").boosters[0], len(next(iter(history.values())))

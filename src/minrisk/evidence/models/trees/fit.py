"""Fitting boosted trees with LightGBM, and copying them into our own arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import InputError
from minrisk.data.splits import folds
from minrisk.evidence.base import Training
from minrisk.evidence.features import commonest_categories
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.models.trees.tree import MOST_LEAVES, Feature, Tree

_MOST_CATEGORIES = 250
_MOST_TREES = 3000
_MOST_ROWS_BY_TREES = 120_000_000
_AMPLE_ROWS = 30_000
_COLUMNS_PER_TREE = 300
_PATIENCE = 30
_FEWEST_FOR_STOPPING = 30


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            f"LightGBM, which fits boosted trees, cannot start ({error}). It needs OpenMP: install the system package "
            "libgomp1 (Debian, Ubuntu), libgomp (Fedora) or libomp (Homebrew)."
        ) from None
    return lightgbm


def fit_boosted_trees(training: Training) -> BoostedTrees:
    lightgbm = load_lightgbm()
    described = (_feature(training, name) for name in training.features)
    read = [(feature, feature.read(training.rows)) for feature in described]
    read = [(feature, column) for feature, column in read if _varies(column)]
    intercepts = np.log(training.prior)
    if not read or np.count_nonzero(training.class_weight) < 2:
        return BoostedTrees(features=(), intercepts=intercepts, trees=())
    features, values = [feature for feature, _ in read], np.column_stack([column for _, column in read])
    n, d = values.shape
    c = training.class_count
    settings = _settings(n, d, c, training.seed)
    data = lightgbm.Dataset(
        values.clip(-1e290, 1e290),
        training.labels,
        weight=training.row_weights / training.row_weights.mean(),
        init_score=np.full(n, intercepts[1] - intercepts[0]) if c == 2 else np.tile(intercepts, (n, 1)),
        categorical_feature=[i for i, feature in enumerate(features) if feature.categories is not None],
        params=settings,
    )
    return from_lightgbm(_grown(data, training, settings), features, intercepts, np.isnan(values).sum(axis=0) > 0)


def _feature(training: Training, name: str) -> Feature:
    if training.rows.is_numeric(name):
        return Feature(column=name)
    return Feature(column=name, categories=commonest_categories(training, name, _MOST_CATEGORIES))


def _varies(column: Floats) -> bool:
    return not np.isnan(column).all() and bool((column != column[0]).any())


def _settings(n: int, d: int, c: int, seed: int) -> dict[str, Any]:
    """Random subsets, trees that grow with the data, and steps as small as the rounds allow."""
    objective = {"objective": "binary"} if c == 2 else {"objective": "multiclass", "num_class": c}
    return objective | {
        "learning_rate": min(max(0.05 if n * c < 20_000 else 0.1, 25 / _most_rounds(n, c)), 0.25),
        "num_leaves": int(np.clip(np.sqrt(n) / 4, 4, MOST_LEAVES)),
        "min_data_in_leaf": int(np.clip(n // (10 * c), 1, 10)),
        "min_data_in_bin": 1 if n < 255 else 3,
        "lambda_l2": 1.0,
        # A rare class has almost no curvature, so its Newton steps would overshoot.
        "max_delta_step": 4.0,
        "feature_fraction": min(max(_COLUMNS_PER_TREE / d, 0.1), 1.0),
        "feature_fraction_bynode": 0.5,
        "bagging_fraction": 0.8 if _FEWEST_FOR_STOPPING <= n < _AMPLE_ROWS else 1.0,
        "bagging_freq": 1,
        "max_cat_to_onehot": 8,
        "min_data_per_group": 20,
        "feature_pre_filter": False,
        # The folds run side by side instead, and the result does not depend on the number of cores.
        "num_threads": 1,
        "force_col_wise": True,
        "deterministic": True,
        "seed": seed % 2**31,
        "verbosity": -1,
    }


def _most_rounds(n: int, c: int) -> int:
    """A round grows one tree for two classes, and one per class for more."""
    trees = min(_MOST_TREES, max(_MOST_ROWS_BY_TREES // n, 600))
    return int(np.clip(trees // (1 if c == 2 else c), 30, 1000))


def _grown(data: Any, training: Training, settings: dict[str, Any]) -> dict[str, Any]:
    """The number of rounds is found on held-out rows; then the trees are grown again on all, if that adds much."""
    lightgbm = load_lightgbm()
    n, c = len(training), training.class_count
    if n < _FEWEST_FOR_STOPPING:
        return lightgbm.train(settings, data, 100).dump_model()
    # One part of many independent rows or groups says enough. With few, every part is needed in turn.
    cases = training if training.is_grouped else replace(training, groups=None)
    parts = folds(cases, 10 if cases.group_count >= _AMPLE_ROWS else 5, training.seed)
    work = cases.group_count * settings.get("num_class", 1) * max(len(training.features) // 50, 1)
    held_out = parts[: max(6000 // work, 1)]
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False, min_delta=1e-5)
    history = lightgbm.cv(settings, data, _most_rounds(n, c), folds=held_out, callbacks=[stop], return_cvbooster=True)
    tried = history.pop("cvbooster").boosters[0]
    rounds = len(next(iter(history.values())))
    booster = tried if cases.group_count >= _AMPLE_ROWS else lightgbm.train(settings, data, rounds)
    return booster.dump_model(rounds)


def from_lightgbm(dump: dict[str, Any], features: Sequence[Feature], intercepts: Floats, gappy: Bools) -> BoostedTrees:
    """`dump` is `Booster.dump_model()`. `gappy` marks the features that had gaps in training."""
    trees, intercepts = [], intercepts.copy()
    per_round = dump["num_tree_per_iteration"]
    for i, info in enumerate(dump["tree_info"]):
        root = info["tree_structure"]
        output = 1 if per_round == 1 else i % per_round
        if "split_feature" in root:
            trees.append(_tree(root, output, gappy))
        else:
            intercepts[output] += root["leaf_value"]
    return BoostedTrees(features=tuple(features), intercepts=intercepts, trees=tuple(trees))


def _tree(root: dict[str, Any], output: int, gappy: Bools) -> Tree:
    splits, leaves = [root], []
    children: dict[str, list[int]] = {"left": [], "right": []}
    for split in splits:
        for side, numbers in children.items():
            child = split[f"{side}_child"]
            if "split_feature" in child:
                numbers.append(len(splits))
                splits.append(child)
            else:
                leaves.append(child)
                numbers.append(-len(leaves))
    members = {
        i: tuple(map(int, str(split["threshold"]).split("||")))
        for i, split in enumerate(splits)
        if split["decision_type"] == "=="
    }
    fields = {
        "feature": [split["split_feature"] for split in splits],
        "threshold": [0.0 if i in members else split["threshold"] for i, split in enumerate(splits)],
        "gap_left": [int(_gap_goes_left(split, gappy[split["split_feature"]])) for split in splits],
        "leaves": [leaf["leaf_value"] for leaf in leaves],
        "leaf_rows": [leaf["leaf_count"] for leaf in leaves],
    }
    return Tree.model_validate(children | fields | {"output": output, "members": members})


def _gap_goes_left(split: dict[str, Any], learnt: bool) -> bool:
    """Where training had no gaps LightGBM would read one as 0. Following most rows assumes less."""
    if learnt:
        return split["default_left"] and split["decision_type"] == "<="
    left, right = (split[side] for side in ("left_child", "right_child"))
    return left.get("internal_count", left.get("leaf_count")) > right.get("internal_count", right.get("leaf_count"))

"""Copying LightGBM's trees into our own arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from minrisk.basics.arrays import Floats
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.models.trees.tree import Feature, Tree

DumpedNode: TypeAlias = dict[str, Any]
Rescalings: TypeAlias = Mapping[int, Callable[[float], float]]
"""For the features that LightGBM saw on another scale, the way back from its thresholds."""


def from_lightgbm(
    dump: dict[str, Any], features: Sequence[Feature], intercepts: Floats, fewest_rows: int, rescalings: Rescalings
) -> BoostedTrees:
    """`dump` is `Booster.dump_model()`. No leaf is kept that has under `fewest_rows`."""
    trees, intercepts = [], intercepts.copy()
    per_round = dump["num_tree_per_iteration"]
    for i, info in enumerate(dump["tree_info"]):
        root = _pruned(info["tree_structure"], fewest_rows)
        output = len(intercepts) - 1 if per_round == 1 else i % per_round
        if "split_feature" in root:
            trees.append(_tree(root, output, rescalings))
        else:
            intercepts[output] += root["leaf_value"]
    return BoostedTrees(features=tuple(features), intercepts=intercepts, trees=tuple(trees))


def _pruned(node: DumpedNode, fewest_rows: int) -> DumpedNode:
    """LightGBM only estimates a leaf's rows while it splits, from their curvature, so some leaves come out smaller."""
    if "split_feature" not in node:
        return node
    smaller, larger = sorted((node["left_child"], node["right_child"]), key=_rows)
    if _rows(larger) < fewest_rows:
        return {"leaf_value": node["internal_value"], "leaf_count": _rows(node)}
    if _rows(smaller) < fewest_rows:
        return _pruned(larger, fewest_rows)
    return node | {side: _pruned(node[side], fewest_rows) for side in ("left_child", "right_child")}


def _rows(node: DumpedNode) -> int:
    return node["internal_count" if "split_feature" in node else "leaf_count"]


def _tree(root: DumpedNode, output: int, rescalings: Rescalings) -> Tree:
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
        "threshold": [
            0.0 if i in members else rescalings.get(split["split_feature"], float)(split["threshold"])
            for i, split in enumerate(splits)
        ],
        "gap_left": [int(_gap_goes_left(split)) for split in splits],
        "leaves": [leaf["leaf_value"] for leaf in leaves],
        "leaf_rows": [leaf["leaf_count"] for leaf in leaves],
    }
    return Tree.model_validate(children | fields | {"output": output, "members": members})


def _gap_goes_left(split: DumpedNode) -> bool:
    """Where its sample for bins had no gap, LightGBM learns no side and reads one as 0. Most rows' side is safer."""
    if split["missing_type"] == "NaN":
        return split["default_left"] and split["decision_type"] == "<="
    return _rows(split["left_child"]) > _rows(split["right_child"])

"""The Shapley values of boosted trees: the numbers of TreeSHAP (Lundberg and others, 2020), by matrix products.

Take a leaf of value v. For each feature j on its path, o_j is 1 if the row passes the splits on j and 0 if not, and z_j
is the share of the training rows that did. The leaf gives feature i

    v (o_i − z_i) ∫₀¹ Π_{j ≠ i} ((1 − t) z_j + t o_j) dt.

The integrand is a polynomial, so a few Gauss-Legendre nodes give the integral exactly, and its log is linear in o.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.evidence.models.trees.tree import Tree

_ROWS = 256
_STEPS_PER_BATCH = 512
# A leaf may have been left without rows, and its share must have a log.
_FEWEST_ROWS = 1e-30


class _Path(NamedTuple):
    tree: int
    leaf: int
    value: float
    features: tuple[int, ...]
    shares: tuple[float, ...]


class Shapley:
    """For one grove. `tables` are its own: per feature, the leaves that each interval spares, as bits."""

    def __init__(self, trees: Sequence[Tree], tables: list[tuple[int, Floats, np.ndarray]], classes: int) -> None:
        self.mean = np.zeros(classes)
        """What the trees add to each class's score, on average over their training rows."""
        by_length = defaultdict(list)
        for t, tree in enumerate(trees):
            assert tree.leaf_rows is not None
            rows = np.maximum(tree.leaf_rows, _FEWEST_ROWS)
            self.mean[tree.output] += rows @ tree.leaves / rows.sum()
            for path in _paths(t, tree, rows.tolist()):
                by_length[len(path.features)].append(path)
        # A slot is one feature of one tree. Those of a feature are consecutive.
        slots = np.zeros((max(feature for feature, _, _ in tables) + 1, len(trees)), np.intp)
        self._tables, count = [], 0
        for feature, edges, table in tables:
            used = np.flatnonzero(~np.bitwise_and.reduce(table, axis=0))
            slots[feature, used] = count + np.arange(len(used))
            count += len(used)
            self._tables.append((feature, edges, np.ascontiguousarray(table[:, used].T)))
        outputs = np.array([tree.output for tree in trees])
        self._batches = []
        for length, paths in by_length.items():
            size = _STEPS_PER_BATCH // length
            self._batches += [_Batch(paths[i : i + size], slots, outputs, classes) for i in range(0, len(paths), size)]

    def add_to(self, parts: Floats, columns: Floats) -> None:
        """`parts` is features × c × n, and contiguous."""
        flat = parts.reshape(-1, parts.shape[2])
        for start in range(0, flat.shape[1], _ROWS):
            rows = slice(start, start + _ROWS)
            spared = np.concatenate(
                [table.take(edges.searchsorted(columns[i][rows]), axis=1) for i, edges, table in self._tables]
            )
            for batch in self._batches:
                flat[batch.targets, rows] += batch.values(spared)


def _paths(t: int, tree: Tree, leaf_rows: list[float]) -> list[_Path]:
    splits = list(enumerate(zip(tree.feature.tolist(), tree.left.tolist(), tree.right.tolist(), strict=True)))
    rows = {-1 - leaf: count for leaf, count in enumerate(leaf_rows)}
    for i, (_, left, right) in reversed(splits):
        rows[i] = rows[left] + rows[right]
    shares: dict[int, dict[int, float]] = {0: {}}
    for i, (feature, left, right) in splits:
        so_far = shares[i].get(feature, 1.0)
        for child in (left, right):
            shares[child] = shares[i] | {feature: so_far * rows[child] / rows[i]}
    return [
        _Path(t, leaf, value, tuple(shares[-1 - leaf]), tuple(shares[-1 - leaf].values()))
        for leaf, value in enumerate(tree.leaves.tolist())
    ]


class _Batch:
    """Leaves whose paths have equally many features. Arrays are leaves × features × nodes, or some of those."""

    def __init__(self, paths: list[_Path], slots: Ints, outputs: Ints, classes: int) -> None:
        from scipy.sparse import csc_array

        tree, leaf, value, features, shares = map(np.array, zip(*paths, strict=True))
        self._slots = slots[features, tree[:, None]]
        self._bits = (1 << leaf).astype(np.uint32)[:, None, None]
        t, weight = _nodes((features.shape[1] + 1) // 2)
        z, weighted = shares[:, :, None], value[:, None, None] * weight
        fails, passes = (1 - t) * z, (1 - t) * z + t
        self._log_ratios = np.ascontiguousarray(np.log(passes / fails).mT)
        self._log_base = np.log(fails).sum(axis=1)[:, :, None]
        # Times the product over all the features, these give a feature's value if it fails, and the rise if it passes.
        self._if_fails = -weighted / (1 - t)
        self._if_passes = weighted * (1 - z) / passes - self._if_fails
        self.targets, target = np.unique((features * classes + outputs[tree, None]).ravel(), return_inverse=True)
        self._sum_by_target = csc_array((np.ones(len(target)), target, np.arange(len(target) + 1)))

    def values(self, spared: np.ndarray) -> Floats:
        """What the leaves add to each of `targets`, which count through features × classes."""
        passed = ((spared[self._slots] & self._bits) > 0).astype(float)
        products = self._log_ratios @ passed
        products += self._log_base
        np.exp(products, out=products)
        passed *= self._if_passes @ products
        passed += self._if_fails @ products
        return self._sum_by_target @ passed.reshape(-1, passed.shape[2])


@cache
def _nodes(count: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2

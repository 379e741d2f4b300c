import numpy as np
import pytest

from minrisk.solver.tree_search import best_trees


def cost_of(shape, meets, costs):
    if shape is None:
        assert len(costs) >= 10
        return costs.sum(axis=0).min()
    yes = meets[:, shape[0]]
    return cost_of(shape[1], meets[yes], costs[yes]) + cost_of(shape[2], meets[~yes], costs[~yes])


def size_of(shape):
    return 1 if shape is None else size_of(shape[1]) + size_of(shape[2])


def brute_force(meets, costs, leaves):
    if len(costs) < 10:
        return np.inf
    splits = (
        brute_force(meets[yes], costs[yes], some) + brute_force(meets[~yes], costs[~yes], leaves - some)
        for yes in meets.T
        for some in range(1, leaves)
    )
    return min([costs.sum(axis=0).min(), *splits])


@pytest.mark.parametrize("seed", range(6))
def test_the_search_agrees_with_brute_force_at_every_size(seed):
    random = np.random.default_rng(seed)
    meets, costs = random.random((120, 4)) < random.uniform(0.2, 0.8, 4), random.normal(size=(120, 2 + seed % 2))
    for leaves, shape in enumerate(best_trees(meets, np.array([0, 0, 1, 2]), costs, 5, beams=(4, 4)), 1):
        assert size_of(shape) <= leaves
        assert cost_of(shape, meets, costs) == pytest.approx(brute_force(meets, costs, leaves))


def test_a_split_that_pays_only_at_the_next_level_is_found():
    meets = np.random.default_rng(0).random((400, 30)) < 0.5
    costs = np.eye(2)[1 * (meets[:, 7] ^ meets[:, 19])]
    best = best_trees(meets, np.arange(30), costs, 8, beams=(1,))[-1]
    assert (cost_of(best, meets, costs), size_of(best)) == (0, 4)

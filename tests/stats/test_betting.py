import numpy as np
from scipy.stats import binom

from minrisk.stats.betting import betting_upper_bound


def bound(seed, rate, near, rows=2_000, chance=0.2):
    """From weighted rows, of which a fifth show their outcome."""
    random = np.random.default_rng(seed)
    hits = (random.random(rows) < chance) * (random.random(rows) < rate) / chance
    return betting_upper_bound(hits, np.ones(rows), 1 / chance, 0.1, near)


def test_a_true_rate_is_refuted_no_more_often_than_allowed():
    assert sum(bound(seed, 0.1, 0.1) <= 0.1 for seed in range(500)) <= binom.ppf(0.99, 500, 0.1)


def test_the_bound_is_within_three_standard_errors():
    error = np.sqrt((0.1 / 0.2 - 0.01) / 2_000)
    assert np.mean([bound(seed, 0.1, 0.13) for seed in range(50)]) < 0.1 + 3 * error

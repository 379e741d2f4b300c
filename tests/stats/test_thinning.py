import numpy as np
import pytest

from minrisk.stats.thinning import thinned


def test_thinned_rows_keep_each_stratums_weight_and_mean_and_favour_a_rare_one():
    random = np.random.default_rng(0)
    strata, weights, values = 1 * (random.random(20_000) < 0.02), random.random(20_000), random.normal(size=20_000)
    kept, new = thinned(strata, weights, np.lexsort((values, strata)), 1_000)
    assert len(kept) <= 1_000
    assert strata[kept].mean() > 0.2
    assert np.bincount(strata[kept], new) == pytest.approx(np.bincount(strata, weights), rel=0.01)
    assert np.average(values[kept], weights=new) == pytest.approx(np.average(values, weights=weights), abs=0.01)

"""The tests of chance, against simulation."""

import numpy as np
import pytest

from minrisk.decision.reference import NumberColumn
from minrisk.monitoring.chance import column_move


@pytest.mark.parametrize("shares", [[0] + [0.1] * 10, [0.02, 0.96, 0.01, 0.01]])
@pytest.mark.parametrize("rows", [40, 2_000])
def test_a_column_that_has_not_moved_is_found_to_no_more_often_than_its_chance_says(shares, rows):
    random, chances = np.random.default_rng(0), []
    for _ in range(500):
        missing, *seen = random.multinomial(1_000, shares) / 1_000
        terms = {"edges": np.arange(len(seen) - 1), "fences": (-9, 99), "most_missing": 1, "most_strange": 1}
        column = NumberColumn(name="x", shares=seen, missing=missing, **terms)
        chances.append(column_move(column, random.choice(len(shares), rows, p=shares) - 1, np.ones(rows), 1_000).chance)
    assert np.mean(np.array(chances) < 0.05) <= 0.06

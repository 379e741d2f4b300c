import numpy as np
import pytest
from scipy import stats

from minrisk.stats.shares import share_chance, share_gap


@pytest.mark.parametrize("table", [[[30, 70], [200, 800]], [[4, 96], [5, 4995]], [[0, 500], [40, 960]]])
def test_two_shares_are_compared_by_the_g_test(table):
    (hits, rows), (usual_hits, usual_rows) = ((one[0], sum(one)) for one in table)
    terms = hits / rows, rows, usual_hits / usual_rows, usual_rows
    assert share_chance(*terms) == pytest.approx(stats.chi2_contingency(table, lambda_="log-likelihood").pvalue)
    assert np.sign(share_gap(*terms)) == np.sign(terms[0] - terms[2])


@pytest.mark.parametrize(("hits", "rows", "usual"), [(8, 20, 0.06), (35, 256, 0.06), (47, 50, 0.7)])
def test_against_a_known_share_the_gap_is_that_of_the_binomial_tail(hits, rows, usual):
    exact = stats.norm.isf(stats.binom.sf(hits - 1, rows, usual))
    assert share_gap(hits / rows, rows, usual) == pytest.approx(exact, abs=0.15)

"""The totals and the bootstrap on plain arrays of rows × actions, with no class in sight."""

import numpy as np
import pytest

from minrisk.assess.intervals import Bootstrap, Weighting
from minrisk.assess.totals import AGAINST, EXPECTED, PAID, Outcomes, Totals
from minrisk.data.rows import Categories

ROWS, ORDERS = np.arange(4_000), np.arange(12)


def stocking_loss(demand):
    return 4 * np.maximum(demand[..., None] - ORDERS, 0) + np.maximum(ORDERS - demand[..., None], 0)


@pytest.fixture(scope="module")
def shop():
    """What each order was expected to cost and did cost, on days with a known mean demand; and the totals."""
    random = np.random.default_rng(0)
    means = random.uniform(1, 6, len(ROWS))
    expected = stocking_loss(random.poisson(means, (50, len(ROWS)))).mean(axis=0)
    paid, chosen, usual = stocking_loss(random.poisson(means)), expected.argmin(axis=1), means.round().astype(int)
    outcomes = Outcomes(
        choices=[(1.0, chosen)],
        weights=np.ones(len(ROWS)),
        paid=paid.T,
        series={PAID: paid[ROWS, chosen], EXPECTED: expected[ROWS, chosen]},
        rivals={AGAINST: usual},
        breakdowns={"weekday": Categories(ROWS % 7, tuple("MTWtFSs"))},
    )
    totals, later = (Totals(1, len(ORDERS), 2_048, 1) for _ in range(2))
    for part, rows in ((totals, ROWS[:1_000]), (later, ROWS[1_000:])):
        part.add(outcomes.take(rows), random.random(len(rows)))
    totals.merge(later)
    return expected, paid, usual, totals


def test_a_single_stratum_gives_the_plain_means(shop):
    expected, paid, usual, totals = shop
    chosen = expected.argmin(axis=1)
    assert totals.mean(PAID) == pytest.approx(paid[ROWS, chosen].mean())
    assert totals.mean(EXPECTED) == pytest.approx(expected.min(axis=1).mean())
    assert totals.mean(AGAINST) == pytest.approx(paid[ROWS, usual].mean())
    assert totals.mean_loss()[:, 0] == pytest.approx(paid.mean(axis=0))
    assert totals.taken[0] == pytest.approx(np.bincount(chosen, minlength=len(ORDERS)))
    assert totals.parts["weekday"]["W"].mean(PAID) == pytest.approx(paid[ROWS, chosen][2::7].mean())


def test_a_single_stratum_gives_the_usual_intervals(shop):
    expected, paid, usual, totals = shop
    own, baseline = paid[ROWS, expected.argmin(axis=1)], paid.mean(axis=0).argmin()
    bootstrap = Bootstrap(totals, Weighting.of(totals), 0)
    for interval, values in (
        (bootstrap.risk(), own),
        (bootstrap.single_action_saving(baseline), paid[:, baseline] - own),
        (bootstrap.saving_over(AGAINST), paid[ROWS, usual] - own),
    ):
        margin = 1.96 * values.std() / np.sqrt(len(values))
        assert interval == pytest.approx((values.mean() - margin, values.mean() + margin), abs=0.15 * margin)

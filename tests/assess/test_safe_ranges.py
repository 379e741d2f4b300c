import numpy as np
import pytest
from scipy import stats

import minrisk as mr
from tests.assess.problems import BY_AMOUNT, LOAN, loan_policy, loans, logit_policy, many_classes

CLASSES = {"good": stats.norm(0, 1), "bad": stats.norm(1.5, 1)}


def excess(losses, prior):
    """The loan policy's risk over the least, by the textbook's formulas for two Gaussians."""

    def risk(cut):
        declined = stats.norm.sf([cut, cut - 1.5])
        return (losses[0] * (1 - declined) + losses[1] * declined) @ [1 - prior, prior]

    def best_cut(losses, prior):
        ratio = (losses[1, 0] - losses[0, 0]) * (1 - prior) / ((losses[0, 1] - losses[1, 1]) * prior)
        return np.log(ratio) / 1.5 + 0.75

    best = risk(best_cut(losses, prior))
    return (risk(best_cut(LOAN.matrix, 0.3)) - best) / abs(best)


@pytest.mark.parametrize(("solved", "tolerance"), [(True, 0.001), (False, 0.006)])
def test_at_each_end_the_policy_is_5_percent_above_the_best(solved, tolerance):
    if solved:
        summary = mr.solve(mr.MinRisk(LOAN), CLASSES, prior={"bad": 0.3}).summary
    else:
        summary = mr.evaluate(loan_policy(), loans(30_000), "class", reweight={"bad": 0.3})
    assert len(summary.safe_ranges) == 6
    for one in summary.safe_ranges:
        assert one.low < one.value < one.high
        for end in (one.low, one.high):
            losses, prior = LOAN.matrix.copy(), 0.3
            if one.action is None:
                prior = end if one.label == "bad" else 1 - end
            else:
                losses[LOAN.actions.index(one.action), LOAN.classes.index(one.label)] = end
            assert excess(losses, prior) == pytest.approx(0.05, abs=tolerance)


def test_a_loss_by_row_is_scaled_as_a_whole():
    rows = loans(20_000)
    fixed, scaled = (mr.evaluate(loan_policy(mr.MinRisk(loss)), rows, "class") for loss in (LOAN, BY_AMOUNT))
    # The amount is independent of everything else, with mean 1.
    assert (scaled.safe_ranges[1].low, scaled.safe_ranges[1].high) == pytest.approx(
        (fixed.safe_ranges[1].low, fixed.safe_ranges[1].high), rel=0.05
    )


def test_a_minimax_policy_is_near_the_best_only_around_its_least_favourable_prior():
    summary = mr.solve(mr.Minimax(), CLASSES, prior={"bad": 0.05}).summary
    assert [one.action for one in summary.safe_ranges] == [None, None]
    assert all(0.3 < one.low < 0.5 < one.high < 0.7 for one in summary.safe_ranges)


def test_the_loss_of_an_action_that_is_never_taken_may_rise_without_end():
    loss = mr.Loss({**LOAN.to_dict(), "review": {"good": 0.85, "bad": 0.85}})
    with pytest.warns(mr.MinriskWarning, match="review"):
        ranges = loan_policy(mr.MinRisk(loss)).summary.safe_ranges
    assert [one.high for one in ranges if one.action == "review"] == [None, None]


def test_a_very_large_table_has_none():
    assert logit_policy(mr.MinError(), *many_classes(500, 21)).summary.safe_ranges is None

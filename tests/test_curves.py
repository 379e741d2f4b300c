import numpy as np
import pytest
from scipy import stats
from scipy.spatial import ConvexHull
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve

import minrisk as mr
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.histogram import Histogram
from minrisk.data.cases import Cases
from minrisk.data.frames import as_rows
from tests.assess.problems import LOAN, REVIEWED, loan_policy, loans, logit_policy, many_classes

GAUSSIANS = {"good": stats.norm(0, 1), "bad": stats.norm(1.5, 1)}


@pytest.fixture(scope="module")
def rows():
    rows = loans(800)
    return rows | {"p": rows["p"].round(2)}


@pytest.fixture(scope="module")
def summary(rows):
    return mr.evaluate(loan_policy(), rows, "class", reweight={"bad": 0.3})


def test_the_histogram_keeps_four_digits_and_the_order_of_far_tails():
    smaller = np.r_[0, np.geomspace(1e-200, 1e-20, 50), np.geomspace(1e-15, 0.5, 300), 0.1, 0.01, 0.099999]
    histogram = Histogram()
    judged = DecidedBatch.of(
        loan_policy().decider, Cases(as_rows({"p": smaller}), 2, np.zeros(len(smaller), dtype=int))
    )
    histogram.add(judged)
    posteriors, mass, _ = histogram.filled()
    binned, exact = np.repeat(posteriors[1], mass[0].astype(int)), np.sort(smaller)
    assert np.all(np.abs(binned - exact) <= exact * np.select([exact > 1e-4, exact > 1e-16], [5e-4, 5e-3], 0.5))


def test_the_roc_and_its_hull_match_other_libraries(rows, summary):
    curve, is_bad = mr.curves.roc(summary), rows["class"] == "bad"
    false, true, _ = roc_curve(is_bad, rows["p"], drop_intermediate=False)
    assert (curve.false_positive_rate, curve.true_positive_rate) == (pytest.approx(false), pytest.approx(true))
    assert curve.area == pytest.approx(roc_auc_score(is_bad, rows["p"]))
    hull = ConvexHull(np.column_stack([np.r_[false, 1], np.r_[true, 0]]))
    assert np.trapezoid(curve.hull[:, 1], curve.hull[:, 0]) == pytest.approx(hull.volume)
    assert curve.operating_points == pytest.approx(np.array([[1 - summary.specificity, summary.sensitivity]]))


def test_the_roc_of_many_rows_or_of_known_distributions_has_the_right_area():
    rows = loans(200_000)
    area = mr.curves.roc(mr.evaluate(loan_policy(), rows, "class")).area
    assert area == pytest.approx(roc_auc_score(rows["class"] == "bad", rows["p"]), abs=1e-5)
    curve = mr.curves.roc(mr.solve(mr.MinRisk(LOAN), GAUSSIANS, prior={"bad": 0.3}))
    assert curve.area == pytest.approx(stats.norm.cdf(1.5 / 2**0.5), abs=1e-5)
    assert curve.true_positive_rate == pytest.approx(
        stats.norm.sf(stats.norm.isf(curve.false_positive_rate) - 1.5), abs=1e-4
    )


def test_risk_by_prior_on_rows_is_the_best_threshold_at_each_prior(rows, summary):
    curve = mr.curves.risk_by_prior(summary)
    false, true, _ = roc_curve(rows["class"] == "bad", rows["p"])
    least = (np.outer(1 - curve.prior, false) + np.outer(curve.prior, 5 * (1 - true))).min(axis=1)
    assert curve.bayes_risk == pytest.approx(least, abs=1e-9)
    assert curve.minimax[1] == pytest.approx(least.max())
    assert np.interp(0.3, curve.prior, curve.policy_risk) == pytest.approx(summary.risk)


def test_risk_by_prior_is_exact_for_known_distributions():
    policy = mr.solve(mr.MinRisk(LOAN), GAUSSIANS, prior={"bad": 0.3})
    curve, minimax = mr.curves.risk_by_prior(policy), mr.solve(mr.Minimax(LOAN), GAUSSIANS).summary
    prior = curve.prior[1:-1]
    cut = np.log((1 - prior) / (5 * prior)) / 1.5 + 0.75
    exact = (1 - prior) * stats.norm.sf(cut) + 5 * prior * stats.norm.cdf(cut - 1.5)
    assert curve.bayes_risk == pytest.approx(np.r_[0, exact, 0], abs=1e-9)
    assert curve.minimax == pytest.approx((minimax.least_favorable_prior["bad"], minimax.worst_case_risk), abs=1e-6)
    assert np.all(curve.policy_risk >= curve.bayes_risk - 1e-12)


def test_the_minimax_point_stays_within_the_prior_range():
    policy = mr.solve(mr.Minimax(prior_range={"good": (0.8, 0.9)}), GAUSSIANS)
    assert mr.curves.risk_by_prior(policy, "bad").minimax == pytest.approx(
        (0.2, policy.summary.worst_case_risk), abs=1e-6
    )


def test_net_benefit_counts_the_rows_above_each_threshold(rows, summary):
    curve, is_bad = mr.curves.net_benefit(summary), rows["class"] == "bad"
    above = rows["p"] > curve.threshold[:, None] + 1e-12
    true, false = 0.3 * above[:, is_bad].mean(axis=1), 0.7 * above[:, ~is_bad].mean(axis=1)
    assert curve.net_benefit == pytest.approx(true - false * curve.threshold / (1 - curve.threshold))


def test_the_rejection_curve_passes_through_the_policy_and_both_extremes(rows):
    summary = mr.evaluate(loan_policy(mr.MinRisk(REVIEWED)), loans(800), "class", reweight={"bad": 0.3})
    curve = mr.curves.risk_by_rejection(summary)
    without = mr.evaluate(loan_policy(), loans(800), "class", reweight={"bad": 0.3})
    assert (curve.action, curve.risk[0], curve.risk[-1]) == ("review", pytest.approx(without.risk), pytest.approx(0.5))
    assert np.interp(summary.action_share["review"], curve.share, curve.risk) == pytest.approx(summary.risk)


def test_without_a_reject_action_the_least_sure_rows_go_first():
    logits, labels = many_classes(5_000, 4)
    policy = logit_policy(mr.MinError(), logits, labels)
    curve, surest = mr.curves.risk_by_rejection(policy), np.argsort(policy.posterior(logits).max(axis=1))[1_500:]
    assert curve.risk is None
    expected = np.mean(logits.argmax(axis=1)[surest] != labels[surest])
    assert np.interp(0.3, curve.share, curve.remaining_risk) == pytest.approx(expected, abs=0.005)


def test_a_curve_that_does_not_apply_says_why():
    with pytest.raises(mr.InputError, match="for 2 classes, and this problem has 3"):
        mr.curves.roc(logit_policy(mr.MinError(), *many_classes(300, 3)))
    with pytest.raises(mr.InputError, match="Pass evaluate"):
        mr.curves.roc(loan_policy().with_prior({"bad": 0.1}))
    with pytest.raises(mr.InputError, match="needs probabilities and labels"):
        mr.curves.reliability(loan_policy())


def test_the_loss_against_a_limit_is_that_of_solving_at_each_bound():
    classes = {"good": norm(0, 1), "bad": norm(2, 1)}
    policy = mr.solve(mr.NeymanPearson({"bad": 0.02}), classes)
    curve = mr.curves.risk_by_limit(policy, "P(action=good | class=bad) <= 2%")
    missed = np.minimum(curve.bound, norm.cdf(-1))
    assert curve.risk == pytest.approx((missed + norm.sf(2 + norm.ppf(missed))) / 2, abs=1e-6)
    assert policy.summary.limit_costs[0].cost > 0
    x = np.concatenate([one.ppf((np.arange(2_000) + 0.5) / 2_000) for one in classes.values()])
    rows, criterion = (
        {"p": norm.pdf(x, 2) / (norm.pdf(x) + norm.pdf(x, 2))},
        mr.NeymanPearson(
            {
                "bad": 0.02,
            },
            confidence=None,
        ),
    )
    fitted = mr.fit(criterion, rows, ["good"] * 2_000 + ["bad"] * 2_000, model=mr.Scores(proba={"bad": "p"}))
    for found in (mr.curves.risk_by_limit(fitted), mr.curves.risk_by_limit(fitted, X=rows)):
        assert found.risk == pytest.approx(np.interp(found.bound, curve.bound, curve.risk), abs=0.01)
    with pytest.raises(mr.InputError, match="has no limit 3"):
        mr.curves.risk_by_limit(policy, 3)

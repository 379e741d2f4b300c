import numpy as np
import pytest
from scipy import stats

import minrisk as mr
from minrisk.assess.class_section import class_outcomes
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.intervals import Bootstrap, Weighting
from minrisk.assess.totals import Totals
from minrisk.data.cases import Cases
from minrisk.data.frames import as_rows
from tests.assess.problems import BY_AMOUNT, LOAN, loan_policy, loans, losses_paid


@pytest.mark.parametrize("loss", [LOAN, BY_AMOUNT])
def test_intervals_match_a_plain_paired_bootstrap_even_on_sorted_rows(loss):
    policy, rows = loan_policy(mr.MinRisk(loss)), loans(6_000)
    rows = {name: values[np.argsort(rows["p"])] for name, values in rows.items()}
    summary, paid = mr.evaluate(policy, rows, "class"), losses_paid(policy, rows)
    for interval, values in (
        (summary.risk_interval, paid),
        (summary.baseline_saving_interval, losses_paid(policy, rows, np.ones(6_000, dtype=int)) - paid),
        (summary.most_probable_saving_interval, losses_paid(policy, rows, 1 * (rows["p"] > 0.5)) - paid),
    ):
        low, high = stats.bootstrap(
            [values], np.mean, n_resamples=1_000, method="percentile", rng=0
        ).confidence_interval
        assert interval == pytest.approx((low, high), abs=0.1 * (high - low))


def test_class_errors_have_exact_binomial_intervals():
    summary = mr.evaluate(loan_policy(), loans(200), "class")
    for label, rows in summary.class_rows.items():
        exact = stats.binomtest(round(summary.class_error[label] * rows), rows).proportion_ci(method="exact")
        assert summary.class_error_interval[label] == pytest.approx(tuple(exact))


def test_no_mistake_on_few_rows_does_not_prove_a_risk_of_0():
    summary = mr.evaluate(loan_policy(), {"p": [0.01] * 14 + [0.99] * 6}, ["good"] * 14 + ["bad"] * 6)
    assert summary.risk == summary.risk_interval[0] == 0
    assert summary.risk_interval[1] == pytest.approx(5 * stats.beta(0.5, 20).ppf(0.975), rel=0.15)


@pytest.mark.parametrize(("distance", "is_known"), [(1.5, False), (4.0, False), (4.0, True)])
def test_intervals_cover_the_truth_also_when_costly_mistakes_are_rare(distance, is_known):
    decider, cut = loan_policy().decider, (np.log(0.2 * 7 / 3) + distance**2 / 2) / distance
    class_risk = np.array([stats.norm.sf(cut), 5 * stats.norm.cdf(cut - distance)])
    covered = np.zeros(2)
    for seed in range(200):
        rows, sums = loans(150, seed, distance=distance), Totals(2, 2, 2_048)
        judged = DecidedBatch.of(decider, Cases(as_rows(rows), 2, 1 * (rows["class"] == "bad")))
        sums.add(
            class_outcomes(judged, judged.cases.losses, np.arange(2)), np.random.default_rng([seed, 1]).random(150)
        )
        bootstrap = Bootstrap(sums, Weighting(np.array([0.7, 0.3]) if is_known else sums.mass / 150, is_known), seed)
        intervals = np.array([bootstrap.risk(), bootstrap.worst_case(np.zeros(2), np.ones(2))])
        truth = [class_risk @ [0.7, 0.3], class_risk.max()]
        covered += (intervals[:, 0] <= truth) & (truth <= intervals[:, 1])
    assert stats.binom.cdf(covered, 200, 0.95).min() > 0.01


def test_under_a_quota_the_interval_is_as_wide_as_fresh_days_vary():
    def days(count, seed):
        random = np.random.default_rng(seed)
        y = (random.random(30 * count) < 0.25) * 1
        p = 1 / (1 + 3 * np.exp(3.125 - 2.5 * random.normal(2.5 * y)))
        return {"p": p, "y": y, "day": np.arange(len(y)) // 30}

    criterion = mr.MinRisk({"pass": {0: 0, 1: 10}, "block": {0: 1, 1: 0}}, limits=["count(block) <= 6 per day"])
    policy = mr.fit(criterion, days(400, 0), "y", model=mr.Scores(proba={1: "p"}), calibrate="none")
    fresh = days(3000, 1)
    paid = np.where(policy.decide(fresh) == "block", 1 - fresh["y"], 10 * fresh["y"])
    ideal = 2 * 1.96 * paid.reshape(-1, 30).mean(axis=1).std() / np.sqrt(400)
    # Taking the rows as independent gives a fifth less.
    for summary in (policy.summary, mr.evaluate(policy, days(400, 2), "y")):
        assert np.ptp(summary.risk_interval) == pytest.approx(ideal, rel=0.08)

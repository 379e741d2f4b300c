"""Rows that belong together. benchmarks/real_logs.py has the larger simulations."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import minrisk as mr
from minrisk.assess.evaluate import accumulate, evaluate_accumulated
from minrisk.assess.roles import Roles
from minrisk.data import splits
from minrisk.data.cases import Cases
from minrisk.data.frames import as_rows
from tests.support import shared

SCREENING = mr.Loss({"no": {"no": 0, "yes": 5}, "yes": {"no": 1, "yes": 0}})
RULE = mr.fit(mr.MinRisk(SCREENING), {"p": [0.1]}, model=mr.Scores(proba={"yes": "p"}))
CUT = 1 + np.log(7 / 15) / 2
TRUE_RISK = 0.3 * 5 * norm.cdf(CUT - 2) + 0.7 * norm.sf(CUT)


def patients(count, seed):
    """Groups of very unequal size, whose rows share a class and most of their noise."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(count), np.ceil(random.lognormal(2, 0.8, count)).astype(int))
    ill = (random.random(count) < 0.3)[who]
    x = 2.0 * ill + 0.8 * random.normal(size=count)[who] + 0.6 * random.normal(size=len(who))
    return pd.DataFrame({"p": 1 / (1 + 7 / 3 * np.exp(2 - 2 * x)), "who": who, "y": np.where(ill, "yes", "no")})


def test_no_split_parts_a_group():
    rows = patients(60, 0)
    cases = Cases(as_rows(rows), 2, (rows["y"] == "yes").to_numpy() * 1, groups=rows["who"].to_numpy())
    folds = splits.folds(cases, 5, 0)
    for train, test in [*folds, splits.holdout(cases, np.array([10, 10]), 0)]:
        assert not set(cases.groups[train]) & set(cases.groups[test])
        assert cases.take(test).independent_draws.all()
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(rows)))


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("count", [20, 200])
def test_intervals_cover_the_loss_on_new_groups(count):
    summaries = [mr.evaluate(RULE, patients(count, seed), "y", groups="who") for seed in range(150)]
    low, high = np.array([summary.risk_interval for summary in summaries]).T
    assert np.mean((low <= TRUE_RISK) & (high >= TRUE_RISK)) >= 0.92
    errors = [summary.class_error_interval["no"] for summary in summaries]
    assert np.mean([low <= norm.sf(CUT) <= high for low, high in errors]) >= 0.92
    assert count < 200 or np.mean(high - low) < 1.5 * 3.92 * np.std([summary.risk for summary in summaries])


def test_a_group_may_be_spread_over_batches_and_partitions():
    rows, roles = patients(100, 0).sample(frac=1, random_state=0), Roles(y="y", groups="who")
    first, second = (
        accumulate(RULE, [as_rows(rows[part::4]), as_rows(rows[part + 2 :: 4])], roles, part) for part in (0, 1)
    )
    merged, whole = evaluate_accumulated(RULE, first.merge(second), None), mr.evaluate(RULE, rows, "y", groups="who")
    assert merged.risk_interval == pytest.approx(whole.risk_interval)


def test_too_few_groups_give_no_interval_and_no_mistakes_a_wide_one():
    rows = {"p": [0.01] * 400 + [0.99] * 400, "y": ["no"] * 400 + ["yes"] * 400}
    with pytest.warns(mr.MinriskWarning, match="fewer than 5 groups"):
        assert mr.evaluate(RULE, rows, "y", groups=np.arange(800) // 200).risk_interval is None
    assert mr.evaluate(RULE, rows, "y", groups=np.arange(800) // 100).risk_interval[1] > 1


def test_a_missing_group_is_named():
    with pytest.raises(mr.InputError, match=r"row 2 .*'who' is missing"):
        mr.evaluate(RULE, {"p": [0.1, 0.9], "who": ["a", None]}, ["no", "yes"], groups="who")


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_on_the_parkinsons_table_new_patients_lose_what_is_reported():
    rows = pd.read_csv(shared("data/parkinsons_telemonitoring.csv"))[::5]
    delivered, intervals = [], []
    for part in range(5):
        is_new = rows["subject_id"] % 5 == part
        policy = mr.fit(mr.MinRisk(SCREENING), rows[~is_new], "severe", groups="subject_id", model="logistic")
        delivered.append(mr.evaluate(policy, rows[is_new], "severe").risk)
        intervals.append(policy.summary.risk_interval)
    assert np.mean(delivered) <= 0.8
    assert all(low <= np.mean(delivered) <= high for low, high in intervals)

import numpy as np
import pandas as pd
import pytest

import minrisk as mr
from minrisk.assess.evaluate import accumulate, evaluate_accumulated
from minrisk.assess.roles import Roles
from minrisk.data.frames import as_rows
from tests.support import shared

LOSS = mr.Loss({"approve": {0: 0, 1: 4}, "decline": {0: 1, 1: 0}})
LOANS = mr.Loss({"approve": {0: "-0.05 * GrAppv", 1: "0.5 * GrAppv"}, "decline": {0: 0, 1: 0}})
FRAUD = mr.Loss({"pass": {"honest": 0, "fraud": "amount"}, "block": {"honest": 5, "fraud": 0}})


def log(n=1_800, seed=0, last_share=0.2, last_distance=1.5):
    random, day = np.random.default_rng(seed), np.arange(n) * 60 // n
    y = (random.random(n) < np.linspace(0.2, last_share, n)) * 1
    x = random.normal(y * np.linspace(1.5, last_distance, n))
    rows = {"day": day, "x": x, "z": random.normal(size=n), "p": 1 / (1 + 4 * np.exp(1.125 - 1.5 * x)), "y": y}
    return pd.DataFrame(rows).sample(frac=1, random_state=0)


def by_hand(criterion, rows, target, time, delay, periods, **options):
    """Each period's loss, from a plain fit to the rows whose labels had arrived."""
    for period in periods:
        past, now = rows[time < period.start - delay], rows[(time >= period.start) & (time <= period.end)]
        yield mr.evaluate(mr.fit(criterion, past, target, folds=0, **options), now, target).risk


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize(
    ("name", "target", "time", "loss", "columns"),
    [
        ("sba_loans.csv", "Default", "approval_date", LOANS, ["Term", "GrAppv", "Portion", "RevLineCr"]),
        ("fraud_handbook.parquet", "label", "ts", FRAUD, ["amount", "amt_ratio", "term_risk_7d"]),
    ],
)
def test_the_backtest_is_the_loop_that_one_would_write(name, target, time, loss, columns):
    rows = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(shared(f"data/{name}"))
    rows, options = rows[:: 1 + len(rows) // 20_000], {"model": "naive-bayes", "calibrate": "none"}
    summary = mr.fit(mr.MinRisk(loss), rows[[*columns, target, time]], target, time=time, delay="7d", **options).summary
    periods = [
        one.model_copy(update={"start": pd.Timestamp(one.start), "end": pd.Timestamp(one.end)})
        for one in summary.periods
    ]
    expected = by_hand(
        mr.MinRisk(loss),
        rows[[*columns, target]],
        target,
        pd.to_datetime(rows[time]),
        pd.Timedelta(days=7),
        periods,
        **options,
    )
    # The thinned fraud log has under ten frauds before its first period.
    assert (summary.measured_on, len(periods)) == ("backtest", 5 if name == "sba_loans.csv" else 4)
    assert [period.risk for period in periods] == pytest.approx(list(expected))
    assert name != "sba_loans.csv" or "moving by more than chance" in " ".join(summary.warnings)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize(
    ("criterion", "options"),
    [
        (mr.MinRisk(LOSS), {"model": "auto", "ignore": ["p"]}),
        (mr.MinRisk(LOSS), {"model": "gaussian", "prior": {1: 0.1}, "calibrate": "affine"}),
        (mr.Minimax(LOSS), {"model": mr.Scores(loglik={0: "z", 1: "x"}), "calibrate": "none"}),
        (mr.MinRisk(LOSS, limits=["P(1 | approve) <= 8%"], confidence=None), {"model": mr.Scores(proba={1: "p"})}),
    ],
)
def test_labels_that_come_later_change_no_periods_figures(criterion, options):
    rows = log(720)
    before = mr.fit(criterion, rows, "y", time="day", delay=3, folds=2, **options).summary.periods
    last = before[-1]
    changed = rows.assign(y=np.where((rows["day"] >= last.start) & (rows["z"] > 0), 1 - rows["y"], rows["y"]))
    after = mr.fit(criterion, changed, "y", time="day", delay=3, folds=2, **options).summary.periods
    assert after[:-1] == before[:-1] != ()
    assert after[-1].risk != last.risk


def test_a_steady_log_keeps_its_interval():
    summaries = [
        mr.fit(mr.MinRisk(LOSS), log(seed=seed), "y", time="day", model=mr.Scores(proba={1: "p"})).summary
        for seed in range(8)
    ]
    assert all(summary.drift is None and summary.risk_interval for summary in summaries)


@pytest.mark.parametrize(("change", "part"), [({"last_share": 0.01}, (0.6, 1.4)), ({"last_distance": -1}, (-0.2, 0.2))])
def test_drift_takes_the_intervals_away_and_says_how_much_is_the_class_shares(change, part):
    policy = mr.fit(mr.MinRisk(LOSS), {"p": [0.1]}, model=mr.Scores(proba={1: "p"}))
    with pytest.warns(mr.MinriskWarning, match="moving by more than chance"):
        summary = mr.evaluate(policy, log(20_000, **change), "y", time="day")
    assert part[0] < summary.drift.from_class_shares / summary.drift.change < part[1]
    assert summary.risk_interval is summary.baseline_saving_interval is None
    assert all(period.risk_interval for period in summary.periods)


def test_periods_do_not_depend_on_the_order_or_the_batching_of_the_rows():
    policy = mr.fit(mr.MinRisk(LOSS), {"p": [0.1]}, model=mr.Scores(proba={1: "p"}))
    rows = log().assign(day=lambda rows: (np.datetime64("2024-01-01") + rows.index.to_numpy() // 5).astype(str))
    ordered, roles = rows.sort_values("day"), Roles(y="y", time="day")
    early, late = (
        accumulate(policy, [as_rows(part[:50]), as_rows(part[50:])], roles) for part in (ordered[:200], ordered[200:])
    )
    merged, whole = evaluate_accumulated(policy, early.merge(late), None), mr.evaluate(policy, rows, "y", time="day")
    assert [(one.start, one.end, one.rows) for one in merged.periods] == [
        (one.start, one.end, one.rows) for one in whole.periods
    ]
    assert (whole.periods[1].start, whole.periods[1].end, whole.periods[1].rows) == ("2024-02-01", "2024-02-29", 145)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "when"}, "'when'"),
        ({"time": "y"}, "is the target"),
        ({"delay": "7d"}, "needs each row's time"),
        ({"time": "day", "delay": "7d"}, "plain numbers"),
        ({"time": "day", "delay": 100}, "Shorten delay="),
        ({"time": np.ones(1_800)}, "all the rows have one time"),
    ],
)
def test_a_bad_time_or_delay_is_named(options, message):
    with pytest.raises(mr.InputError, match=message):
        mr.fit(mr.MinRisk(LOSS), log(), "y", model="gaussian", **options)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("days", [20, 40])
def test_early_fits_to_a_few_cases_spoil_neither_the_policy_nor_its_backtest(days):
    rows = pd.read_parquet(shared("data/fraud_handbook.parquet")).drop(columns=["day", "terminal_id"])
    age = (rows["ts"] - rows["ts"].min()).dt.days
    options = {"model": "logistic", "time": "ts", "delay": "7d", "groups": "customer_id"}
    policy = mr.fit(mr.MinRisk(FRAUD), rows[age < days], "label", **options)
    later = mr.evaluate(policy, rows[age >= 90], "label")
    assert later.risk < 0.6 * later.baseline_risk
    assert max(period.risk for period in policy.summary.periods) < 1.5 * later.baseline_risk

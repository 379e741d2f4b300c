"""An experiment that is measured as if no action changed the outcome proves no saving."""

import warnings

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import minrisk as mr
from minrisk.assess.evaluate import evaluate_batches
from minrisk.assess.roles import Roles
from minrisk.data.frames import as_rows
from tests.support import shared

LOSS = mr.Loss({"none": {0: 0, 1: 0}, "email": {0: 1, 1: -3}})
NOTICED = "look randomised.*no saving is proven.*taken="


def log(effect=1.0, on_features=0.0, on_hidden=0.0, n=3_000):
    random = np.random.default_rng(0)
    x, hidden = random.normal(size=(2, n))
    is_sent = random.random(n) < expit(on_features * x + on_hidden * hidden)
    level = -1.5 + x + hidden + effect * is_sent
    rows = {"x": x, "town": random.choice(["north", "south"], n), "sent": np.where(is_sent, "email", "none")}
    return pl.DataFrame(rows | {"y": random.binomial(1, expit(level)), "spend": level})


def fitted(rows, **options):
    return mr.fit(mr.MinRisk(LOSS), rows.drop("spend"), "y", model="logistic", **options)


def assert_nothing_is_proven(summary):
    assert not any(value for key, value in summary.to_dict().items() if key.endswith("saving_interval"))
    assert summary.against is None or summary.against.saving_interval is None
    assert "more than chance" not in str(summary)
    assert "did better" not in str(summary)


def test_a_fit_to_an_experiment_proves_nothing_in_any_period_or_in_its_report(tmp_path):
    rows = log().with_columns(week=np.arange(3_000) // 300)
    with pytest.warns(UserWarning, match=NOTICED):
        policy = fitted(rows, against="sent", time="week")
    assert_nothing_is_proven(policy.summary)
    mr.write_report(policy, tmp_path / "report.html")
    assert "more than luck" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_evaluating_notices_even_where_each_batch_holds_one_arm():
    policy, arms = fitted(log().drop("sent")), log().partition_by("sent")
    with pytest.warns(UserWarning, match=NOTICED):
        assert_nothing_is_proven(evaluate_batches(policy, lambda: map(as_rows, arms), Roles(y="y", against="sent")))


def test_a_number_that_the_action_changed_is_noticed():
    loss = mr.Loss({"none": "0", "email": "-spend"})
    with pytest.warns(UserWarning, match="the number differs"):
        assert_nothing_is_proven(mr.fit(mr.MinRisk(loss), log().drop("y"), "spend", against="sent", folds=2).summary)


def test_the_actions_are_noticed_among_the_features():
    with pytest.warns(UserWarning, match="taken='sent'"):
        policy = fitted(log())
    with pytest.warns(UserWarning, match="taken='sent'"):
        assert_nothing_is_proven(mr.evaluate(policy, log(), "y", against="none"))


@pytest.mark.parametrize("world", [{"effect": 0}, {"effect": 0, "on_features": 0.5, "on_hidden": 2}])
def test_other_logs_keep_their_intervals(world):
    policy = fitted(log(**world), against="sent")
    assert policy.summary.against.saving_interval is not None
    assert mr.evaluate(policy, log(**world), "y", against="sent").against.saving_interval is not None


@pytest.mark.parametrize(
    ("name", "arm", "target"),
    [("hillstrom_email", "email", "visit"), ("starbucks_promotion", "Promotion", "purchase")],
)
@pytest.mark.parametrize("is_named", [True, False])
def test_real_experiments_are_noticed(name, arm, target, is_named):
    rows = pl.read_parquet(shared(f"data/{name}.parquet")).drop("spend", strict=False)
    loss = mr.Loss({action: {0: cost, 1: -9 * cost} for cost, action in enumerate(rows[arm].unique().sort())})
    with warnings.catch_warnings(action="ignore"):
        summary = mr.fit(
            mr.MinRisk(loss), rows, target, against=arm if is_named else None, model="logistic", folds=2
        ).summary
    assert any("look randomised" in warning for warning in summary.warnings)

"""A campaign's or a number's rule gives the same actions in a database as in Python."""

from functools import cache

import numpy as np
import pytest

import minrisk as mr
from tests.deploy.compare import python_actions, sql_actions
from tests.deploy.databases import numbered
from tests.learn import test_campaigns as campaigns
from tests.learn import test_numbers as numbers
from tests.learn.test_campaigns import log
from tests.learn.test_numbers import GAUGE, SERVICE, STOCK

NEWSVENDOR = "margin * max(demand - order, 0) + max(order - demand, 0)"
QUANTILES = mr.Forecast(quantiles={0.2: "low", 0.5: "guess", 0.9: "high"})


def shop(n, seed=0, whole=False):
    rows, random = numbers.shop(n, seed), np.random.default_rng([seed, 1])
    guess = 80 + 40 * rows["x"] + random.normal(size=n)
    rows |= {"guess": guess, "low": guess - random.uniform(-1, 9, n), "high": guess + 14}
    return rows | {"margin": random.choice([-0.5, 1, 2.5, 9], n), "demand": rows["demand"].round(0 if whole else 9)}


def mailing(n, seed=0):
    rows = log(n, seed, lambda rows: 0.5 * (rows["x"] < 1.5))
    scores = {f"p{sent}": campaigns.visit_chance(rows, sent) for sent in (0, 1)}
    return (
        rows
        | scores
        | {"spend": rows["visit"] * 10.0 * (1 + rows["z"] ** 2), "region": np.where(rows["z"] > 0, "a", "b")}
    )


def on_spend():
    loss = mr.Loss({"none": "-spend", "email": "3 - spend"})
    return mr.fit(
        mr.MinRisk(loss), mailing(3_000), "spend", taken="sent", propensity="chance", ignore=["visit", "p0", "p1"]
    )


def campaign(**options):
    return campaigns.fitted(mailing(3_000), ignore=["spend", "p0", "p1"], **options)


def stocking(loss=STOCK, whole=False, **options):
    ignore = ["day"] if options.get("model", "auto") != "auto" else ["day", "guess", "low", "high"]
    return numbers.fitted(shop(600, whole=whole), loss, **{"model": "auto", "ignore": ignore, **options})


CAMPAIGNS = {
    "mixture": lambda: campaign(model="auto"),
    "scores": lambda: campaign(model={"none": mr.Scores(proba={1: "p0"}), "email": mr.Scores(proba={1: "p1"})}),
    "limits": lambda: campaign(limits=["P(email) <= 20% per region", "P(1) >= 31%"], confidence=None),
    "quota": lambda: campaign(limits=["count(email) <= 20"]),
    "leaves": lambda: campaign(leaves=4),
    "spend": on_spend,
}
NUMBERS = {
    "learnt": lambda: stocking(),
    "by row": lambda: stocking(
        mr.Loss.choosing("order", NEWSVENDOR, low=50, high=130), model=mr.Forecast(point="guess")
    ),
    "steps": lambda: stocking(
        mr.Loss.choosing("order", "abs(demand - order)", low=0, step=12), whole=True, model=QUANTILES
    ),
    "as given": lambda: stocking(model=QUANTILES, calibrate="none"),
    "mean": lambda: stocking(
        mr.Loss.choosing("order", "(demand - order) ^ 2"), model=mr.Forecast(draws=["low", "high"])
    ),
    "linear": lambda: stocking(mr.Loss({"buy": "100 + margin - demand", "pass": 0}), model="linear"),
}


@cache
def policy_named(name):
    return (CAMPAIGNS | NUMBERS)[name]()


@pytest.mark.parametrize("name", [*CAMPAIGNS, *NUMBERS])
def test_the_actions_are_those_of_python(database, name):
    policy, rows = policy_named(name), (mailing if name in CAMPAIGNS else shop)(90, 1)
    rows = {column: rows[column].tolist() for column in policy.columns}
    for column in policy.columns[: name != "quota"]:
        rows[column][0] = None
    table = numbered(rows)
    assert sql_actions(database, policy, table) == pytest.approx(python_actions(policy, table))


@pytest.mark.parametrize(
    ("loss", "limits"), [(GAUGE, []), (STOCK, [SERVICE]), (mr.Loss.choosing("order", "abs(demand - order) ^ 1.5"), [])]
)
def test_a_rule_without_a_closed_form_is_refused_with_the_reason(loss, limits):
    with pytest.raises(mr.InputError, match="no closed form"):
        mr.to_sql(numbers.fitted(numbers.shop(200), loss, limits=limits, confidence=None), "duckdb")

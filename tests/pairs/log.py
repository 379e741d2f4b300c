"""One made-up log of loans, the features that can be used on it, and which of their pairs are refused."""

import warnings
from functools import cache
from itertools import combinations

import numpy as np
import polars as pl

import minrisk as mr

DAYS, PLACES, LAB_PRICE, LEAVES = 12, 4, 0.1, 6
LOSS = {"approve": {"good": 0, "bad": 5}, "review": {"good": 0.6, "bad": 0.6}, "decline": {"good": 2, "bad": 0}}
ROLES = {"groups": "customer", "time": "day", "counts": "cases"}
LIMITS = {
    "limits": "P(approve | bad) <= 25% per region",
    "quotas": f"count(review) <= {PLACES} per day",
    "limits on tests": "P(lab) <= 25%",
    "quotas on tests": f"count(lab) <= {PLACES} per day",
}
FEATURES = ("groups", "time", "counts", "limits", "quotas", "tests", "leaves", "reasons", "monitoring")
PAIRS = [*combinations(FEATURES, 2), ("tests", "limits on tests"), ("tests", "quotas on tests")]

REFUSED = {
    ("counts", "quotas"): ("fit", "a line that stands for many cases has only one action"),
    ("quotas", "tests"): ("fit", "rows reach their actions in different rounds"),
    ("quotas", "leaves"): ("fit", "the rows of a leaf are alike"),
    ("tests", "leaves"): ("fit", "it gives each row its action at once"),
}
"""The step that refuses the pair, by every route, and its reason. SQL also refuses every policy that orders tests."""


@cache
def loans(seed, rows=720):
    """A customer's loans share a trait that no column shows. The score `bureau` is for sale as the test `lab`."""
    random = np.random.default_rng(seed)
    customer = random.integers(rows // 3, size=rows)
    debt, income = random.normal(size=(2, rows))
    trait = random.normal(size=rows)[customer]
    bad = random.random(rows) < 1 / (1 + np.exp(0.8 - 1.5 * debt + income - 1.5 * trait))
    columns = {
        "id": np.arange(rows),
        "customer": customer,
        "day": np.datetime64("2024-03-01") + random.integers(DAYS, size=rows),
        "cases": random.integers(1, 4, rows),
        "region": random.choice(["north", "south"], rows),
        "debt": debt,
        "income": income,
        "bureau": random.normal(1.5 * bad),
        "outcome": np.where(bad, "bad", "good"),
    }
    return pl.DataFrame(columns)


def to_decide(pair):
    """New rows. Under tests, a few have their result already."""
    is_known = pl.col("id") % 50 == 0 if "tests" in pair else pl.lit(True)
    return loans(1).with_columns(bureau=pl.when(is_known).then("bureau"))


def drifted():
    return loans(1).with_columns(pl.col("debt") + 1)


def roles(pair):
    return {role: column for role, column in ROLES.items() if role in pair}


def monitoring_options(pair):
    return roles(pair) | ({"every": "4d"} if "time" in pair else {})


def limits(pair):
    return [text for feature, text in LIMITS.items() if feature in pair]


def ignored(pair):
    return [column for column in ("id", *ROLES.values()) if column not in roles(pair).values()]


def fit_with(fit, pair, table):
    """`fit` is that of one machine or of Spark."""
    options = {"tests": {"lab": mr.Test(LAB_PRICE, columns=["bureau"])}} if "tests" in pair else {}
    options |= roles(pair) | {"model": "naive-bayes", "ignore": ignored(pair), "folds": 2}
    if "leaves" in pair:
        options["leaves"] = LEAVES
    with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
        return fit(mr.MinRisk(LOSS, limits=limits(pair)), table, "outcome", **options)


def fitted(pair):
    return _fitted(tuple(feature for feature in pair if feature not in ("reasons", "monitoring")))


@cache
def _fitted(features):
    return fit_with(mr.fit, features, loans(0))


def refusal(pair, step):
    """The reason why this step refuses the pair, if it does."""
    refused_at, reason = REFUSED.get(pair, (None, None))
    return reason if refused_at == step else None


def figures(result, without=("notes", "warnings")):
    """Every number and word of a summary or a monitoring, by its path, so that `pytest.approx` can compare them."""
    if isinstance(result, dict | list):
        parts = result.items() if isinstance(result, dict) else enumerate(result)
        kept = [(key, part) for key, part in parts if not str(key).endswith(without)]
        return {f"{key}.{path}": value for key, part in kept for path, value in figures(part, without).items()}
    return figures(result.to_dict(), without) if hasattr(result, "to_dict") else {"": result}

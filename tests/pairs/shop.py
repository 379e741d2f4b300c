"""One made-up log of a shop, the kinds of forecast that it gives, and the features that can be used with each."""

import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

import minrisk as mr

DAYS, PLACES, ROOM, LEAVES, SHARE, EXPLORE = 12, 10, 5_000, 4, 0.25, 0.05


@cache
def sales(seed, rows=600):
    """Mail went by chance, and more often where z is high. It brings visits where x is high."""
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, rows))
    chance = 0.3 + 0.4 * expit(2 * z)
    is_sent = random.random(rows) < chance
    columns = {
        "id": np.arange(rows),
        "customer": random.integers(rows // 3, size=rows),
        "day": np.datetime64("2024-03-01") + random.permutation(rows) % DAYS,
        "cases": random.integers(1, 4, rows),
        "weight": random.uniform(0.2, 2, rows),
        "region": random.choice(["north", "south"], rows),
        "price": random.choice([0.5, 1.5], rows),
        "x": x,
        "z": z,
        "sent": np.where(is_sent, "act", "wait"),
        "chance": np.where(is_sent, chance, 1 - chance),
        "visit": np.where(random.random(rows) < expit(-1 + z / 2 + is_sent * (0.5 + 2 * x)), "yes", "no"),
        "spend": 3 + z + noise + is_sent * (1 + 2 * x),
        "demand": 100 + 15 * x + 8 * noise,
        "low": 90 + 14 * x,
        "high": 108 + 14 * x,
        "usual": np.where(z > 0, "act", "wait"),
        "ordered": 105 + 10 * x,
    }
    return pl.DataFrame(columns)


class Kind(NamedTuple):
    target: str
    rate: str
    """A limit on outcomes."""
    options: dict
    always: tuple[str, ...] = ()

    @property
    def is_numeric(self):
        return "order" in self.rate


_LOGGED = {"model": "logistic", "taken": "sent", "propensity": "chance"}
_SERVICE = "P(demand > order) <= 15%"
KINDS = {
    "campaign": Kind("visit", "P(no | act) <= 50%", _LOGGED),
    "estimated chances": Kind("visit", "P(no | act) <= 50%", {"model": "logistic", "taken": "sent"}),
    "campaign on a number": Kind("spend", "P(spend < 4 | act) <= 35%", _LOGGED),
    "named actions": Kind("demand", "P(act | demand < 95) <= 12%", {"model": "linear"}),
    "amount": Kind("demand", _SERVICE, {"model": "linear"}),
    "given forecast": Kind("demand", _SERVICE, {"model": mr.Forecast(quantiles={0.1: "low", 0.9: "high"})}),
    "service level": Kind("demand", _SERVICE, {"model": "linear"}, ("guarantee",)),
    "shared capacity": Kind("demand", _SERVICE, {"model": "linear"}, ("quota",)),
}
ROLES = {
    "groups": {"groups": "customer"},
    "time": {"time": "day"},
    "delay": {"time": "day"},
    "weights": {"sample_weight": "weight"},
    "counts": {"counts": "cases"},
    "unlabelled": {"unlabelled": "random"},
}
FEATURES = (
    *ROLES,
    *("against", "realised loss", "loss by row", "guarantee", "aim", "per group", "quota", "capacity", "leaves"),
    *("no folds", "randomize", "copies", "explore"),
)


class Case(NamedTuple):
    name: str
    given: tuple[str, ...]

    def __str__(self):
        return "+".join([self.name, *self.given])

    @property
    def kind(self):
        return KINDS[self.name]

    def has(self, *features):
        return bool({*self.given, *self.kind.always} & set(features))

    def formulas(self, price):
        """For each action, a formula or a row of them."""
        if self.kind.is_numeric:
            return {"order": f"4 * max(demand - order, 0) + {price} * max(order - demand, 0)"}
        return {
            "visit": {"wait": {"no": 0, "yes": -6}, "act": {"no": price, "yes": f"{price} - 6"}},
            "spend": {"wait": "-spend", "act": f"{price} - spend"},
            "demand": {"wait": "max(demand - 95, 0)", "act": f"{price} * max(95 - demand, 0)"},
        }[self.kind.target]

    def loss(self, price):
        formulas = self.formulas(price)
        return mr.Loss.choosing("order", formulas["order"], low=0) if self.kind.is_numeric else mr.Loss(formulas)

    @property
    def price(self):
        return "price" if self.has("loss by row") else "1"

    @property
    def limits(self):
        quota = f"sum(order) <= {ROOM} per day" if self.kind.is_numeric else f"count(act) <= {PLACES} per day"
        texts = {self.kind.rate: self.has("guarantee", "aim", "randomize"), quota: self.has("quota")}
        texts[f"{self.kind.rate} per region"] = self.has("per group")
        return [text for text, is_used in texts.items() if is_used]

    @property
    def criterion(self):
        options = {"limits": self.limits, "randomize": self.has("randomize")}
        options["confidence"] = None if self.has("aim") else 0.8
        if self.has("capacity"):
            options["capacity"] = {"order" if self.kind.is_numeric else "act": SHARE}
        return mr.MinRisk(self.loss(self.price), **options)

    @property
    def roles(self):
        """What both `fit` and `evaluate` are given."""
        roles = {role: self.kind.options[role] for role in ("taken", "propensity") if role in self.kind.options}
        for feature in self.given:
            roles |= ROLES.get(feature, {})
        if self.has("against"):
            roles["against"] = "ordered" if self.kind.is_numeric else "usual"
        return roles | ({"realised_loss": self.loss("2 * price")} if self.has("realised loss") else {})

    @property
    def options(self):
        used = {"x", "z", "region", self.kind.target, *map(str, self.roles.values())}
        used |= {"low", "high"} if self.name == "given forecast" else set()
        options = {"ignore": [name for name in sales(0).columns if name not in used]}
        options |= {"folds": 0 if self.has("no folds") else 2} | ({"leaves": LEAVES} if self.has("leaves") else {})
        options |= ({"delay": "1d"} if self.has("delay") else {}) | (
            {"explore": EXPLORE} if self.has("explore") else {}
        )
        return self.kind.options | self.roles | options

    def table(self, seed):
        # A log shows each outcome under one action only, so a proof for each region needs more rows.
        is_large = self.has("per group") and "propensity" in self.kind.options
        table, target = sales(seed, 2_400) if is_large else sales(seed), self.kind.target
        if self.has("unlabelled"):
            table = table.with_columns(pl.when(pl.col("id") % 7 > 0).then(target).alias(target))
        return pl.concat([table] * 2) if self.has("copies") and not seed else table

    def fit_with(self, fit, table):
        with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
            return fit(self.criterion, table, self.kind.target, **self.options)

    @property
    def sql_refusal(self):
        if self.has("explore"):
            return "cannot repeat its draws"
        is_linear = self.kind.target == "spend" and not any("P(" in text for text in self.limits)
        is_quantile = self.kind.is_numeric and not self.limits
        return None if self.kind.target == "visit" or self.has("leaves") or is_linear or is_quantile else "closed form"

    @property
    def refusal(self):
        """Why `fit` refuses it, if it does."""
        is_certified = self.has("guarantee", "per group", "randomize") and not self.has("aim")
        reasons = {
            "only one action": self.has("counts") and self.has("quota"),
            "rows of a leaf are alike": self.has("leaves") and self.has("quota"),
            "is a number": self.kind.is_numeric and self.has("leaves", "capacity"),
            "without drawing lots": self.kind.is_numeric and self.has("randomize"),
            "explore": self.has("explore") and (self.kind.is_numeric or self.has("quota")),
            "short rule": self.has("leaves") and self.has("randomize"),
            "would be estimated": is_certified and self.name == "estimated chances",
            "may cut any order": is_certified and self.has("quota") and self.kind.is_numeric,
            "unequal weights": is_certified and self.has("weights"),
        }
        return next((reason for reason, applies in reasons.items() if applies), None)


CASES = [Case(name, (feature,)) for name, kind in KINDS.items() for feature in FEATURES if feature not in kind.always]
# A guarantee, a short rule and exploring each have their own way through `fit`, so each meets the features again.
CASES += [
    Case(name, (way, feature))
    for way, name in {"guarantee": "campaign", "leaves": "named actions", "explore": "campaign on a number"}.items()
    for feature in FEATURES
    if feature != way
]

ON_SPARK = [
    Case("campaign", ("quota", "groups", "against")),
    Case("campaign on a number", ("explore", "counts", "unlabelled")),
    Case("named actions", ("leaves", "weights", "loss by row")),
    Case("given forecast", ("quota", "time", "realised loss")),
    Case("service level", ("per group", "against")),
]
"""Spark takes a second or two for each step, so each of these has several features."""


@cache
def fitted(case):
    return case.fit_with(mr.fit, case.table(0))

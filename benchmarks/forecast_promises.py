"""The worlds of `benchmarks.promises` in which the unknown is a number, or the action changes it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import expit

import minrisk as mr

ROWS, NEW_ROWS, ROWS_A_DAY = 5_000, 50_000, 100
STOCK = mr.Loss.choosing("order", "2 * max(demand - order, 0) + max(order - demand, 0)")
GAUGE = mr.Loss({"ship": "2 * (demand > 115)", "scrap": "demand <= 115"})
OFFER = mr.Loss({"none": {"no": 0, "yes": -10}, "email": {"no": 0.5, "yes": -9.5}})


def people(random, count, sizes):
    """A customer's rows share a `trait` that no model sees, and a large customer's is higher."""
    size = random.choice(sizes, count)
    customer = np.repeat(np.arange(count), size)[:count]
    trait = (0.8 * random.normal(size=count) + 0.06 * (size - np.mean(sizes)))[customer] * (sizes != (1,))
    columns = {"customer": customer, "trait": trait, "day": random.permutation(count) // ROWS_A_DAY}
    columns |= {"x": random.normal(size=count), "z": random.normal(size=count)}
    return columns | {"region": random.choice(["north", "south"], count)}


@dataclass(frozen=True)
class World:
    limit: str
    bound: float
    sizes: tuple[int, ...] = (1,)
    options: dict = field(default_factory=dict)
    quotas: tuple[str, ...] = ()

    def fit(self, seed):
        rows = self.draw(np.random.default_rng(seed), ROWS)
        options = self.defaults | self.options
        used = ["x", "z", "region", *(name for name in options.values() if name in rows.columns)]
        criterion = mr.MinRisk(self.loss, limits=[self.limit.format(self.bound), *self.quotas])
        table = rows.select(*used, *(["day"] if self.quotas else []))
        return mr.fit(criterion, table, seed=seed, folds=3, **options)

    def true_rate(self, policy):
        """In the worst group, if the limit is per group."""
        rows = self.draw(np.random.default_rng(10**6), NEW_ROWS)
        counted, given = self.shares(policy, rows)
        north = (rows["region"] == "north").to_numpy()
        parts = (north, ~north) if self.limit.endswith("per region") else (slice(None),)
        return max(counted[part].sum() / max(given[part].sum(), 1e-9) for part in parts)

    def chance_of(self, action, policy, rows):
        if "explore" in self.options:
            return policy.chances(rows)[:, policy.actions.index(action)]
        return (policy.decide(rows) == action).astype(float)


@dataclass(frozen=True)
class Shop(World):
    noise: object = stats.norm
    centre: Callable = lambda rows: 100 + 15 * rows["x"]

    @property
    def loss(self):
        return STOCK if "order" in self.limit else GAUGE

    @property
    def defaults(self):
        return {"y": "demand", "model": "linear"}

    def draw(self, random, count):
        rows = people(random, count, self.sizes)
        centre, spread = self.centre(rows) + 8 * rows["trait"], np.where(rows["region"] == "north", 12.0, 6.0)
        demand = centre + spread * self.noise.rvs(size=count, random_state=random)
        return pl.DataFrame(rows | {"centre": centre, "spread": spread, "demand": demand})

    def shares(self, policy, rows):
        """Each row's true chance of being counted, and of meeting the condition."""
        level = policy.decide(rows) if self.loss is STOCK else 115
        above = self.noise.sf((level - rows["centre"].to_numpy()) / rows["spread"].to_numpy())
        given = np.ones(len(rows)) if self.loss is STOCK else self.chance_of("ship", policy, rows)
        return above * given, given


@dataclass(frozen=True)
class Campaign(World):
    chance: Callable = lambda rows: np.full(len(rows["x"]), 0.5)
    hidden: float = 0.0
    """The share of the rows that always got mail, for a reason that no column shows, and that respond more."""
    loss = OFFER

    @property
    def defaults(self):
        return {"y": "visit", "model": "logistic", "taken": "sent", "propensity": "chance"}

    def draw(self, random, count):
        rows = people(random, count, self.sizes)
        is_favoured = random.random(count) < self.hidden
        chance = np.where(is_favoured, 1.0, self.chance(rows))
        is_sent = random.random(count) < chance
        odds = -1 + rows["z"] + rows["trait"] - 3 * is_favoured
        left, mailed = expit(odds), expit(odds + 1 + np.tanh(2 * rows["x"]) + 4 * is_favoured)
        rows |= {"left": left, "mailed": mailed, "sent": np.where(is_sent, "email", "none")}
        rows["visit"] = np.where(random.random(count) < np.where(is_sent, mailed, left), "yes", "no")
        return pl.DataFrame(rows | {"chance": np.where(is_sent, chance, 1 - chance)})

    def shares(self, policy, rows):
        sent = self.chance_of("email", policy, rows)
        if "| email" in self.limit:
            return (1 - rows["mailed"].to_numpy()) * sent, sent
        return (1 - rows["left"].to_numpy()) * (1 - sent), 1 - sent


SERVICE, SHIPPED = Shop("P(demand > order) <= {}", 0.05), Shop("P(demand > 115 | ship) <= {}", 0.04)
WASTED, LOST = Campaign("P(no | email) <= {}", 0.35), Campaign("P(no | none) <= {}", 0.6)
GROUPS = {"sizes": (1, 1, 2, 15), "options": {"groups": "customer"}}
WORLDS = {
    "service level": SERVICE,
    "service, heavy tails": replace(SERVICE, noise=stats.t(1.5)),
    "service, wrong model": replace(SERVICE, centre=lambda rows: 100 + 30 * np.sin(3 * rows["x"]) * rows["z"]),
    "service, groups": replace(SERVICE, **GROUPS),
    "service, time": replace(SERVICE, options={"time": "day"}),
    "service, per group": replace(SERVICE, limit="P(demand > order) <= {} per region"),
    "tolerance": SHIPPED,
    "tolerance, short rule": replace(SHIPPED, options={"leaves": 6}),
    "tolerance, exploring": replace(SHIPPED, options={"explore": 0.03}),
    "campaign": WASTED,
    "campaign, confounded": replace(WASTED, chance=lambda rows: 0.1 + 0.8 * expit(2 * rows["z"])),
    "campaign, some never left alone": replace(LOST, hidden=0.15),
    "campaign, groups": replace(WASTED, **GROUPS),
    "campaign, time": replace(WASTED, options={"time": "day"}),
    "campaign, quota": replace(WASTED, quotas=("count(email) <= 20 per day",)),
    "campaign, short rule": replace(WASTED, options={"leaves": 6}),
    "campaign, exploring": replace(WASTED, options={"explore": 0.03}),
}


def cell(name, draws):
    """How many promises were broken, how many were refused, and the others' mean true rate over its bound."""
    world, rates = WORLDS[name], []
    for seed in range(draws):
        try:
            rates.append(world.true_rate(world.fit(seed)) / world.bound)
        except mr.InfeasibleError:
            continue
    return int(np.sum(np.array(rates) > 1)), draws - len(rates), float(np.mean(rates or [np.nan]))

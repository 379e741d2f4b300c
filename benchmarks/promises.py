"""Is a printed promise kept? Worlds crossed with limits. `python -m benchmarks.promises [DRAWS] [WORLD ...]`.

Each draw fits 5,000 rows. Its true rates and loss come from 100,000 new rows, by their true chances of going bad.
Numbers and campaigns have a table of their own, and `forecasts` names all their worlds.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, logit
from scipy.stats import binom

import minrisk as mr
from benchmarks import forecast_promises

LOSS = mr.Loss(
    {"approve": {"good": 0, "bad": 3}, "decline": {"good": 1, "bad": 0}, "review": {"good": 0.45, "bad": 0.45}}
)
SCORES = mr.Scores(proba={"bad": "p"})
ROWS, NEW_ROWS, ROWS_A_DAY = 5_000, 100_000, 100
CONFIDENCE = 0.95

# How far each rate's rows are over the bound r, from their chances of being bad, p, and of being good, q.
EXCESS = {
    "P(approve | bad) <= {}": lambda r, p, q, got, _: p @ (got["approve"] - r),
    "P(bad | approve) <= {}": lambda r, p, q, got, _: (p - r) @ got["approve"],
    "P(bad | decline) >= {}": lambda r, p, q, got, _: (r - p) @ got["decline"],
    "P(error | not review) <= {}": lambda r, p, q, got, _: (p - r) @ got["approve"] + (q - r) @ got["decline"],
    "P(approve | bad) <= {} per region": lambda r, p, q, got, north: max(
        (p * own) @ (got["approve"] - r) for own in (north, ~north)
    ),
    "P(decline | good) <= {}": lambda r, p, q, got, _: q @ (got["decline"] - r),
}
MISS, AMONG_APPROVED, PRECISION, AMONG_ANSWERED, PER_GROUP, FALSE_ALARMS = EXCESS
LIMITS = {
    "miss": {MISS: 0.08},
    "among approved": {AMONG_APPROVED: 0.04},
    "precision": {PRECISION: 0.85},
    "among answered": {AMONG_ANSWERED: 0.06},
    "per group": {PER_GROUP: 0.1},
    "two at once": {MISS: 0.1, FALSE_ALARMS: 0.05},
}
# With reviews for only a fifth of the rows, no rule could keep those bounds by the margin that a proof needs.
UNDER_A_QUOTA = {"among answered": {AMONG_ANSWERED: 0.12}, "two at once": {MISS: 0.14, FALSE_ALARMS: 0.15}}
SLACK = ["P(approve | bad) <= 70%", "P(decline) <= 90%", "P(bad | approve) <= 40%"]


def rows_of(random, count, sizes=(1,), chances=None):
    """Customers of the given sizes. A customer's rows share part of their odds, and a large customer's are worse."""
    size = random.choice(sizes, count, p=chances)
    customer = np.repeat(np.arange(count), size)[:count]
    x1, x2 = random.normal(size=(2, count))
    shared = 0.0 if sizes == (1,) else (0.8 * random.normal(size=count) + 0.06 * (size - np.mean(sizes)))[customer]
    north = random.random(count) < 0.5
    seen = -2.0 + 2.2 * x1 + 0.8 * x2 + 0.4 * north
    truth = expit(seen + shared)
    table = {"x1": x1, "x2": x2, "region": np.where(north, "north", "south"), "p": expit(seen), "truth": truth}
    table |= {"customer": customer, "day": random.permutation(count) // ROWS_A_DAY}
    table |= {
        "amount": random.lognormal(4, 0.5, count).round(),
        "y": np.where(random.random(count) < truth, "bad", "good"),
    }
    return pl.DataFrame(table)


def rescored(change):
    return lambda random, count: (rows := rows_of(random, count)).with_columns(p=change(rows["p"].to_numpy()))


def hiding(is_hidden):
    return lambda random, rows: rows.with_columns(y=pl.when(pl.Series(~is_hidden(random, rows))).then("y"))


@dataclass(frozen=True)
class World:
    draw: Callable = rows_of
    features: tuple[str, ...] = ("p",)
    options: dict = field(default_factory=dict)
    quotas: tuple[str, ...] = ()
    as_logged: Callable = lambda random, rows: rows
    may_refuse: bool = False

    def fit(self, limits, seed):
        random = np.random.default_rng(seed)
        rows = self.as_logged(random, self.draw(random, ROWS))
        roles = [name for name in self.options.values() if name in rows.columns]
        columns = [*self.features, "region", "y", *roles, *(["day", "amount"] if self.quotas else [])]
        model = SCORES if self.features == ("p",) else "logistic"
        criterion = mr.MinRisk(LOSS, limits=[*limits, *self.quotas])
        return mr.fit(criterion, rows.select(columns), "y", model=model, seed=seed, **self.options)


FEATURES = ("x1", "x2")
WORLDS = {
    "plain": World(features=FEATURES),
    "equal groups": World(lambda random, count: rows_of(random, count, (4,)), options={"groups": "customer"}),
    "unequal groups": World(
        lambda random, count: rows_of(random, count, (1, 2, 15), (0.6, 0.33, 0.07)), options={"groups": "customer"}
    ),
    "copies": World(as_logged=lambda random, rows: pl.concat([rows] * 3)),
    "steady time": World(options={"time": "day", "folds": 3}),
    "time, recurring groups": World(
        lambda random, count: rows_of(random, count, (2,)), FEATURES, {"groups": "customer", "time": "day", "folds": 3}
    ),
    "labels missing by chance": World(
        options={"unlabelled": "random"}, as_logged=hiding(lambda random, rows: random.random(len(rows)) < 0.3)
    ),
    "labels missing by the old rule": World(
        features=("x1",),
        options={"unlabelled": "skip"},
        as_logged=hiding(lambda _, rows: (rows["x2"] + 0.5 * rows["x1"] > 1).to_numpy()),
        may_refuse=True,
    ),
    "quota": World(quotas=("count(review) <= 20 per day",)),
    "budget": World(quotas=("sum(amount | review) <= 1200 per day",)),
    "overconfident": World(rescored(lambda p: expit(3 * logit(p)))),
    "biased": World(rescored(lambda p: expit(logit(p) - 2))),
    "tied": World(rescored(lambda p: (p * 20).round() / 20)),
    "wrong model": World(lambda random, count: rows_of(random, count).with_columns(x1=pl.col("x1") ** 3), FEATURES),
    "short rule": World(features=FEATURES, options={"leaves": 8}),
    "exploring": World(options={"explore": 0.01}),
}


@cache
def new_rows(world):
    return WORLDS[world].draw(np.random.default_rng(10**6), NEW_ROWS)


def bounds_of(world, name):
    return (LIMITS | UNDER_A_QUOTA if WORLDS[world].quotas else LIMITS)[name]


def texts(bounds):
    return [form.format(bound) for form, bound in bounds.items()]


def delivered(policy, rows, bounds=None):
    """The true loss per row, and whether any of the `bounds` is broken."""
    chosen, p = policy.action_index(rows), rows["truth"].to_numpy()
    got = {action: chosen == position for position, action in enumerate(LOSS.actions)}
    north = (rows["region"] == "north").to_numpy()
    is_broken = any(EXCESS[form](bound, p, 1 - p, got, north) > 0 for form, bound in (bounds or {}).items())
    return float((LOSS.matrix[chosen] * np.column_stack([1 - p, p])).sum(axis=1).mean()), is_broken


def best_loss(world, bounds):
    """Of the best rule that truly keeps the limits, and knows each row's true chance."""
    rows, criterion = new_rows(world), mr.MinRisk(LOSS, limits=[*texts(bounds), *WORLDS[world].quotas], confidence=None)
    return delivered(mr.fit(criterion, rows[:20_000], model=mr.Scores(proba={"bad": "truth"})), rows)[0]


def cell(world, bounds, draws):
    """How many promises were broken, how many were refused, and the mean loss of the others."""
    results = []
    for seed in range(draws):
        try:
            results.append(delivered(WORLDS[world].fit(texts(bounds), seed), new_rows(world), bounds))
        except mr.InfeasibleError:
            continue
    losses, broken = zip(*results, strict=True) if results else ([np.nan], [])
    return sum(broken), draws - len(results), float(np.mean(losses))


def most_broken(draws, cells):
    """What a binomial test at 5%, shared among the cells, allows of one cell."""
    return int(binom.isf(0.05 / cells, draws, 1 - CONFIDENCE))


def slack_cost(world, draws):
    """By what share a limit that is far from binding raises the mean loss. Each seed has the next of `SLACK`."""
    losses = [
        [delivered(WORLDS[world].fit(limits, seed), new_rows(world))[0] for limits in ([], [SLACK[seed % len(SLACK)]])]
        for seed in range(draws)
    ]
    free, limited = np.mean(losses, axis=0)
    return limited / free - 1


def print_forecasts(worlds, draws):
    allowed = most_broken(draws, len(forecast_promises.WORLDS))
    print(f"Numbers and campaigns, in {draws} draws. A world may have {allowed} broken.\n")
    print("| World | broken | refused | true rate ÷ bound |\n|---|--:|--:|--:|")
    for world in worlds:
        broken, refused, rate = forecast_promises.cell(world, draws)
        print(f"| {world} | {broken} | {refused} | {rate:.2f} |", flush=True)


def print_classes(worlds, draws):
    allowed = most_broken(draws, len(WORLDS) * len(LIMITS))
    print(f"Broken, refused, and loss ÷ best, in {draws} draws. A cell may have {allowed} broken.\n")
    print(f"| World | {' | '.join(LIMITS)} | slack limit |\n|---|{'--:|' * (len(LIMITS) + 1)}")
    for world in worlds:
        cells = []
        for bounds in (bounds_of(world, name) for name in LIMITS):
            broken, refused, loss = cell(world, bounds, draws)
            cells.append(f"{broken}, {refused}, {loss / best_loss(world, bounds):.2f}")
        print(f"| {world} | {' | '.join(cells)} | {slack_cost(world, draws):+.1%} |", flush=True)


def main():
    warnings.simplefilter("ignore", mr.MinriskWarning)
    draws, names = int(sys.argv[1]) if len(sys.argv) > 1 else 20, sys.argv[2:] or [*WORLDS, "forecasts"]
    if unknown := set(names) - {*WORLDS, *forecast_promises.WORLDS, "forecasts"}:
        sys.exit(f"There is no world called {min(unknown)!r}.")
    if worlds := [name for name in WORLDS if name in names]:
        print_classes(worlds, draws)
    if worlds := [name for name in forecast_promises.WORLDS if name in names or "forecasts" in names]:
        print_forecasts(worlds, draws)


if __name__ == "__main__":
    main()

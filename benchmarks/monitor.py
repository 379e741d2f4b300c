"""How often `monitor` alarms with and without drift, and its processor time. Exits with 1 if a rate misses its goal."""

import resource
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

import minrisk as mr

WEIGHTS = {"debt": 1.2, "income": -0.8, "age": 0.5, "visits": 0.2, "noise": 0.0}
LOSS = mr.Loss({"approve": {"good": 0, "bad": 3}, "decline": {"good": 1, "bad": 0}})
QUIET = [(100, 100), (1_000, 100), (10_000, 40), (100_000, 20), (1_000_000, 20)]
"""Rows, and runs."""
SHIFTS = [
    ("debt", "mean"),
    ("income", "mean"),
    ("age", "mean"),
    ("debt", "scale"),
    ("age", "scale"),
    ("debt", "missing"),
]
SHIFTED_RUNS, WORLD_RUNS, POLICIES, FITTED_ROWS = 100, 60, 20, 5_000
SBA = Path(__file__).parents[2] / "shared/data/sba_loans.csv"


def loans(rows, seed):
    """Correlated, skewed, discrete and categorical columns, with 12 months."""
    random = np.random.default_rng(seed)
    table = {name: random.normal(size=rows) for name in WEIGHTS}
    table["income"] = 0.3 * table["age"] + 0.95 * table["income"]
    table["visits"], table["noise"] = random.poisson(1.0, rows).astype(float), np.exp(table["noise"])
    town = random.choice(4, rows, p=[0.6, 0.3, 0.09, 0.01])
    score = sum(weight * table[name] for name, weight in WEIGHTS.items()) + 0.5 * (town == 1) - 2.3
    is_bad = random.logistic(size=rows) < score
    table["town"] = pl.Series(["Leeds", "York", "Hull", "Ripon"]).gather(town)
    table["y"] = pl.Series(["good", "bad"]).gather(is_bad.astype(int))
    return pl.DataFrame(table | {"month": np.arange(rows) * 12 // rows + 1})


def fitted(seed, rows=FITTED_ROWS, model="logistic", criterion=None):
    return mr.fit(criterion or mr.MinRisk(LOSS), loans(rows, [seed, 1]).drop("month"), "y", model=model, folds=3)


def labelled(random, table, score):
    """With one more column, `debt`, and the class."""
    debt = random.normal(size=len(score))
    is_bad = random.logistic(size=len(score)) < score + debt - 2
    return pl.DataFrame(table | {"debt": debt, "y": np.where(is_bad, "bad", "good")})


def merchants(count, skew, random, is_log):
    chances, effects = np.arange(1.0, count + 1) ** -skew, np.random.default_rng(0).normal(0, 1.2, count)
    merchant = random.choice(count, 3_000 if is_log else 20_000, p=chances / chances.sum())
    return labelled(random, {"merchant": np.char.add("M", merchant.astype(str))}, effects[merchant])


def dated(random, is_log, fitted_days, logged_days):
    days = (
        fitted_days + random.integers(logged_days, size=4_000) if is_log else random.integers(fitted_days, size=12_000)
    )
    return pl.Series(np.datetime64("2022-01-03") + days)


def weekends(random, is_log):
    date = dated(random, is_log, 70, 7)
    basket = random.normal(size=len(date)) + 0.8 * (date.dt.weekday() > 5).to_numpy()
    return labelled(random, {"date": date, "basket": basket}, basket)


def winters(random, is_log):
    date = dated(random, is_log, 728, 365)
    heating = random.normal(size=len(date)) + 0.6 * np.cos(date.dt.month().to_numpy() * np.pi / 6)
    return labelled(random, {"date": date, "heating": heating}, heating + 0.5 * (date.dt.month() == 12).to_numpy())


def calendar(random, is_log):
    date = dated(random, is_log, 728, 365)
    table = {"date": date, "month": date.dt.month(), "opened": date.dt.strftime("%a")}
    return labelled(random, table, (0.15 * date.dt.month() + 0.5 * (date.dt.weekday() > 5) - 1).to_numpy())


def customers(random, is_log):
    customer = random.integers(count := 200 if is_log else 600, size=10 * count)
    income, habit = random.normal(size=(2, count))[:, customer]
    return labelled(random, {"customer": customer, "income": income}, habit - income)


def arrears(random, is_log):
    rows = 2_000 if is_log else 20_000
    owed = np.where(random.random(rows) < 0.03, random.gamma(2, 400, rows).round() + 1, 0)
    return labelled(random, {"arrears": owed}, owed / 200 - 1)


WORLDS = {
    "400 categories": (partial(merchants, 400, 0), {}, {}),
    "2,000 categories": (partial(merchants, 2_000, 0), {}, {}),
    "2,000 categories, a few of them common": (partial(merchants, 2_000, 1), {}, {}),
    "A weekend effect, by day": (weekends, {"time": "date"}, {"every": "1d"}),
    "A yearly pattern, by month": (winters, {"time": "date"}, {"every": "1mo"}),
    "Month and weekday as features, by month": (calendar, {"ignore": ["date"]}, {"time": "date", "every": "1mo"}),
    "Groups of about ten rows": (customers, {"groups": "customer"}, {}),
    "A column of 97% zeros": (arrears, {}, {}),
}
"""What draws the rows, and the options of `fit` and of `monitor`."""


@cache
def world_policy(name):
    draw, options, _ = WORLDS[name]
    return mr.fit(mr.MinRisk(LOSS), draw(np.random.default_rng(0), False), "y", model="logistic", folds=3, **options)


def world_runs(name, runs, change=None):
    """What `monitor` says of new logs, every other one with its labels. `change` is an expression for one column."""
    draw, _, options = WORLDS[name]
    for run in range(runs):
        table = draw(np.random.default_rng([run, 1]), True)
        table = table if change is None else table.with_columns(change)
        yield mr.monitor(world_policy(name), table, None if run % 2 else "y", **options)


def alarmed(result):
    """At any time, and not only now."""
    return any(finding.matters for finding in result.findings)


def names(result, column):
    return not result.ok and result.findings[0].column == column


def shifted(table, name, kind, size):
    values = table[name].to_numpy()
    if kind == "missing":
        values = np.where(np.random.default_rng(len(table)).random(len(table)) < size, np.nan, values)
    else:
        values = values + size if kind == "mean" else values * (1 + size)
    return table.with_columns(pl.Series(name, values))


def five_point_size(policy, name, kind):
    """The shift that moves the share declined by five points, by bisection."""
    table, low, high = loans(20_000, 7), 0.0, 1.0 if kind == "missing" else 4.0
    usual = policy.action_index(table).mean()
    for _ in range(10):
        size = (low + high) / 2
        is_enough = abs(policy.action_index(shifted(table, name, kind, size)).mean() - usual) >= 0.05
        low, high = (low, size) if is_enough else (size, high)
    return high


def false_alarms(policies, rows, runs):
    """The share of the runs that alarm: on all the rows with no labels, and by month with labels."""
    alarms = np.zeros(2)
    for run in range(runs):
        policy, table = policies[run % len(policies)], loans(rows, [run, rows])
        alarms += [alarmed(mr.monitor(policy, table)), alarmed(mr.monitor(policy, table, "y", time="month"))]
    return alarms / runs


def caught(policies, name, kind, runs):
    """The share of the 2,000-row runs that alarm with this column first."""
    sizes, hits = [five_point_size(policy, name, kind) for policy in policies], 0
    for run in range(runs):
        place = run % len(policies)
        result = mr.monitor(policies[place], shifted(loans(2_000, [run, 2]), name, kind, sizes[place]))
        hits += names(result, name)
    return hits / runs


def later_sba_loans(path, model="auto"):
    table = pl.read_csv(path).drop("ApprovalFY", "ChgOffPrinGr")
    is_early = pl.col("approval_date") < "2006"
    loss = mr.Loss({"approve": {0: 0, 1: "0.6 * GrAppv"}, "decline": {0: "0.05 * GrAppv", 1: 0}})
    policy = mr.fit(mr.MinRisk(loss), table.filter(is_early).drop("approval_date"), "Default", model=model)
    return mr.monitor(policy, table.filter(~is_early), time="approval_date", every="1y")


def call_seconds(work):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once(), once())


def command_seconds(*arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "minrisk", *map(str, arguments)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def race(model, table, folder):
    policy, saved, data = fitted(0, model=model), folder / "policy.json", folder / "rows.csv"
    policy.save(saved)
    times = {
        "Python": (call_seconds(lambda: mr.monitor(policy, table)), call_seconds(lambda: policy.decide(table))),
        "command, CSV": (
            command_seconds("monitor", saved, data),
            command_seconds("decide", saved, data, "-o", folder / "decided.csv"),
        ),
    }
    for where, (ours, deciding) in times.items():
        print(f"| {model}, {where} | {ours:.2f} s | {deciding:.2f} s | {ours / deciding:.2f} |", flush=True)


def main():
    warnings.simplefilter("ignore", mr.MinriskWarning)
    policies, met = [fitted(seed) for seed in range(POLICIES)], []
    print("| rows with no drift | runs | alarms | by month, with labels |\n|--:|--:|--:|--:|")
    for rows, runs in QUIET:
        plain, by_month = false_alarms(policies, rows, runs)
        met.append(max(plain, by_month) <= 0.05)
        print(f"| {rows:,} | {runs} | {plain:.1%} | {by_month:.1%} |", flush=True)
    print("\n| five-point shift | caught, with the column first |\n|---|--:|")
    for name, kind in SHIFTS:
        share = caught(policies, name, kind, SHIFTED_RUNS)
        met.append(share >= 0.9)
        print(f"| `{name}`, {kind} | {share:.0%} |", flush=True)
    unit = np.mean(
        [names(one, "arrears") for one in world_runs("A column of 97% zeros", WORLD_RUNS, pl.col("arrears") / 100)]
    )
    met.append(unit >= 0.9)
    print(f"| A column of 97% zeros, divided by 100 | {unit:.0%} |")
    print("\n| world | alarms with no change | `debt` up by 0.5: caught |\n|---|--:|--:|")
    for name in WORLDS:
        alarms = np.mean([alarmed(one) for one in world_runs(name, WORLD_RUNS)])
        hits = np.mean([names(one, "debt") for one in world_runs(name, WORLD_RUNS // 5, pl.col("debt") + 0.5)])
        met.append(alarms <= 0.05)
        print(f"| {name} | {alarms:.0%} | {hits:.0%} |", flush=True)
    if SBA.exists():
        result = later_sba_loans(SBA)
        met.append(alarmed(result))
        flagged = [str(span.start)[:4] for span in result.periods if not span.ok]
        print(f"\nSBA loans: flags {', '.join(flagged)}; first finding {result.findings[0].column}")
    print("\n| 1,000,000 rows | monitor | decide | ratio (at most 2) |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        table = loans(1_000_000, 3)
        table.write_csv(Path(folder) / "rows.csv")
        for model in ("logistic", "boosted-trees"):
            race(model, table, Path(folder))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()

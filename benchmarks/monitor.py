"""How often `monitor` alarms with and without drift, and its processor time. Exits with 1 if a rate misses its goal."""

import resource
import subprocess
import sys
import tempfile
import time
import warnings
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
SHIFTED_RUNS, POLICIES, FITTED_ROWS = 100, 20, 5_000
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
        alarms += [not mr.monitor(policy, table).ok, not mr.monitor(policy, table, "y", time="month").ok]
    return alarms / runs


def caught(policies, name, kind, runs):
    """The share of the 2,000-row runs that alarm with this column first."""
    sizes, hits = [five_point_size(policy, name, kind) for policy in policies], 0
    for run in range(runs):
        place = run % len(policies)
        result = mr.monitor(policies[place], shifted(loans(2_000, [run, 2]), name, kind, sizes[place]))
        hits += not result.ok and result.findings[0].column == name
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
        plain, labelled = false_alarms(policies, rows, runs)
        met.append(max(plain, labelled) <= 0.05)
        print(f"| {rows:,} | {runs} | {plain:.1%} | {labelled:.1%} |", flush=True)
    print("\n| five-point shift | caught, with the column first |\n|---|--:|")
    for name, kind in SHIFTS:
        share = caught(policies, name, kind, SHIFTED_RUNS)
        met.append(share >= 0.9)
        print(f"| `{name}`, {kind} | {share:.0%} |", flush=True)
    if SBA.exists():
        result = later_sba_loans(SBA)
        met.append(not result.ok)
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

"""Real logs, limits, tests, reasons and monitoring, at a usual size and at ten times that, with the peak memory."""

import warnings
from functools import partial

import numpy as np
import polars as pl

import minrisk as mr
from benchmarks.harness import duration, peak_megabytes, seconds
from benchmarks.monitor import LOSS, WEIGHTS, fitted, loans

ROWS = 20_000
FEATURES = [*WEIGHTS, "town", "y"]


def log(rows):
    random = np.random.default_rng(0)
    return loans(rows, 0).with_columns(
        customer=random.integers(rows // 10, size=rows),
        day=np.arange(rows) * 365 // rows,
        cases=random.integers(1, 10, rows),
        today=pl.when(pl.col("debt") > 1).then(pl.lit("decline")).otherwise(pl.lit("approve")),
    )


def fit(table, *columns, limits=(), **options):
    chosen = table.select(*FEATURES, *columns)
    return partial(mr.fit, mr.MinRisk(LOSS, limits=limits), chosen, "y", model="logistic", **options)


def quota(table):
    return partial(fitted(0).decide, table, limits=[f"count(decline) <= {len(table) // 5000} per day"])


WORK = {
    "`fit`, plain": fit,
    "`fit` with groups": lambda table: fit(table, "customer", groups="customer"),
    "`fit` with time": lambda table: fit(table, "day", time="day"),
    "`fit` with counts": lambda table: fit(table, "cases", counts="cases"),
    "`fit` against a logged action": lambda table: fit(table, "today", against="today"),
    "`fit` with a limit per group": partial(fit, limits=["P(bad | approve) <= 12% per town"]),
    "`fit` with two tests": partial(fit, tests={name: mr.Test(0.02, columns=[name]) for name in ("debt", "age")}),
    "`decide` with a quota per day": quota,
    "`reasons`": lambda table: partial(fitted(0).reasons, table),
    "`monitor` by month, with labels": lambda table: partial(mr.monitor, fitted(0), table, "y", time="month"),
}


def main():
    warnings.simplefilter("ignore", mr.MinriskWarning)
    usual, large = log(ROWS), log(10 * ROWS)
    print(f"| work | {len(usual):,} rows | {len(large):,} rows | ratio | peak MB |\n|---|--:|--:|--:|--:|")
    for name, prepare in WORK.items():
        # The traced run comes first, and so pays for the imports.
        peak = peak_megabytes(prepare(large))
        small, big = seconds(prepare(usual)), seconds(prepare(large))
        print(f"| {name} | {duration(small)} | {duration(big)} | {big / small:.1f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()

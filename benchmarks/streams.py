"""`minrisk decide` and `evaluate` as whole processes. POSIX only.

`python -m benchmarks.streams [--quick]` prints peak memory, and needs about 4 GB in the temporary folder.
`benchmarks.speed` runs the races against pandas, and the start-up times.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import pyarrow.parquet as pq

import minrisk as mr
from benchmarks.harness import Race, bandwidth, duration

ROWS = 5_000_000
ACTIONS = ["approve", "review", "decline"]
# No threshold falls on a score of six decimals: pandas' plain argmin would break such a tie by rounding error.
LOSS = [[0, 13], [0.7, 0.7], [3, 0]]
MINRISK = ["-c", "from minrisk.cli import main; main()"]
PANDAS = f"""
import sys
import numpy as np
import pandas as pd

source, output = sys.argv[1:]
table = pd.read_csv(source) if source.endswith(".csv") else pd.read_parquet(source)
p = table["p_bad"].to_numpy()
table["action"] = np.array({ACTIONS}, object)[(np.column_stack([1 - p, p]) @ np.array({LOSS}).T).argmin(1)]
table.to_csv(output, index=False) if output.endswith(".csv") else table.to_parquet(output, index=False)
"""
# A child's peak memory starts from its parent's, so a small process of its own starts each one.
METER = """
import resource, subprocess, sys, time

start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak / 1e6)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float


def run(folder, *arguments):
    """One Python process. Bytecode is cached, as in any installation, even where the environment forbids it."""
    cache = {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", METER, *arguments]
    os.sync()  # Else this process waits for the disk to take what the one before it wrote.
    done = subprocess.run(command, cwd=folder, env=os.environ | cache, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return Run(*map(float, done.stdout.split()))


def medians(folder, commands, repeats):
    """The commands take turns, after one round that is not counted."""
    rounds = [[run(folder, *command) for command in commands] for _ in range(repeats + 1)][1:]
    return [
        Run(median(one.seconds for one in runs), median(one.megabytes for one in runs))
        for runs in zip(*rounds, strict=True)
    ]


def batches(rows):
    rng = np.random.default_rng(0)
    for start in range(0, rows, 2**20):
        size = min(2**20, rows - start)
        p = rng.beta(0.5, 3, size).round(6)
        label = pl.Series(["good", "bad"]).gather((rng.random(size) < p).astype(int))
        amount = rng.lognormal(6, 1, size).round(2)
        yield pl.DataFrame({"id": np.arange(start, start + size), "p_bad": p, "amount": amount, "label": label})


def write_scores(path, rows):
    """Parquet gets the row groups that pandas would give it."""
    if path.suffix == ".csv":
        with path.open("wb") as stream:
            for number, batch in enumerate(batches(rows)):
                batch.write_csv(stream, include_header=not number)
    else:
        with pq.ParquetWriter(path, next(batches(1)).to_arrow().schema) as writer:
            for batch in batches(rows):
                writer.write_table(batch.to_arrow())


def against_pandas(folder, suffix, rows, target, repeats):
    data, ours, theirs = (folder / f"{name}.{suffix}" for name in ("data", "ours", "theirs"))
    write_scores(data, rows)
    commands = [[*MINRISK, "decide", "policy.json", data, "-o", ours], ["-c", PANDAS, data, theirs]]
    we, they = medians(folder, commands, repeats)
    read = pl.read_csv if suffix == "csv" else pl.read_parquet
    agree = read(ours).equals(read(theirs))
    floor = data.stat().st_size / bandwidth()
    for path in (data, ours, theirs):
        path.unlink()
    work = f"`decide`, {rows:,} rows, {suffix}, against pandas"
    return Race(work, we.seconds, they.seconds, target, floor, (we.megabytes, they.megabytes), agree)


@contextmanager
def workplace():
    """A temporary folder with the policy and a small file of scores."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        loss = mr.Loss.from_matrix(LOSS, rows="actions", actions=ACTIONS, classes=["good", "bad"])
        scores = mr.Scores(proba={"bad": "p_bad"})
        mr.fit(mr.MinRisk(loss), next(batches(1_000)), model=scores).save(folder / "policy.json")
        write_scores(folder / "small.csv", 100)
        yield folder


def races(rows=ROWS, repeats=5):
    with workplace() as folder:
        for suffix, target in (("csv", 4), ("parquet", 2)):
            yield against_pandas(folder, suffix, rows, target, repeats)


def print_start_up(repeats=5):
    commands = {
        '`python -c "import sklearn.linear_model"`': ["-c", "import sklearn.linear_model"],
        "`minrisk --help`": [*MINRISK, "--help"],
        "`minrisk decide`, 100 rows": [*MINRISK, "decide", "policy.json", "small.csv"],
    }
    with workplace() as folder:
        runs = medians(folder, list(commands.values()), repeats)
    print("\n| start-up | time | share of the first (target: at most 0.5) |\n|---|--:|--:|")
    for name, one in zip(commands, runs, strict=True):
        print(f"| {name} | {duration(one.seconds)} | {one.seconds / runs[0].seconds:.2f} |")


def print_memory(sizes):
    print("| input | rows | `decide` | peak MB | `evaluate` | peak MB |\n|---|--:|--:|--:|--:|--:|")
    with workplace() as folder:
        run(folder, *MINRISK, "evaluate", "policy.json", "small.csv", "--target", "label")  # Caches the bytecode.
        for suffix, rows in product(("csv", "parquet"), sizes):
            data, output = folder / f"data.{suffix}", folder / f"ours.{suffix}"
            write_scores(data, rows)
            runs = [
                run(folder, *MINRISK, "decide", "policy.json", data, "-o", output),
                run(folder, *MINRISK, "evaluate", "policy.json", data, "--target", "label"),
            ]
            data.unlink()
            output.unlink()
            cells = " | ".join(f"{duration(one.seconds)} | {one.megabytes:,.0f}" for one in runs)
            print(f"| {suffix} | {rows:,} | {cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description="Peak memory of decide and evaluate at 5 and 50 million rows.")
    parser.add_argument("--quick", action="store_true", help="at 0.5 and 5 million rows")
    print_memory([ROWS // 10, ROWS] if parser.parse_args().quick else [ROWS, 10 * ROWS])


if __name__ == "__main__":
    main()

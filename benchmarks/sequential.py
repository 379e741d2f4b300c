"""The CPU time to solve each classic problem of buying evidence, with every figure of its summary.

python -m benchmarks.sequential
"""

import time
from functools import partial

import numpy as np

from tests import sequential_problems as problems

TARGET_SECONDS = 5
ROWS = 100_000
PROBLEMS = {
    "Oil survey": problems.oil,
    "Oil, minimax regret": partial(problems.oil_regret, randomize=True),
    "A worthless check": problems.checked_car,
    "Used car": problems.used_car,
    "Three medical tests": problems.screening,
    "Test and treatment thresholds": problems.thresholds,
    "Bernoulli 1/3 against 2/3, unlimited": partial(problems.repeated, 1),
    "Bernoulli .15 against .85, unlimited": partial(problems.repeated, 2),
    "Bernoulli .1 against .3, unlimited": partial(problems.repeated, 3),
    "Two normals, unlimited": partial(problems.repeated, 4),
    "Two normals, at most 5": partial(problems.repeated, 4, 5),
    "Three coins, unlimited": problems.coin,
    "Three coins, at most 10": partial(problems.coin, 10),
    "Fewest normal samples within error limits": problems.fewest_normal,
    "Fewest Bernoulli samples within error limits": problems.fewest_bernoulli,
}


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def main():
    problems.repeated(1, 1)  # Loads the libraries.
    print("| problem | CPU seconds | risk | gap |\n|---|--:|--:|--:|")
    for name, solve in PROBLEMS.items():
        policy, seconds = timed(solve)
        verdict = " (short)" if seconds > TARGET_SECONDS else ""
        print(f"| {name} | {seconds:.2f}{verdict} | {policy.summary.risk:.6f} | {policy.summary.gap:.1g} |")
    random = np.random.default_rng(0)
    X = {f"sample_{use}": random.random(ROWS) < 0.2 for use in range(1, 6)}
    seconds = timed(partial(problems.repeated(3).decide, X))[1]
    print(f"\nThe next step for {ROWS:,} rows with five results each: {seconds:.2f} CPU seconds.")


if __name__ == "__main__":
    main()

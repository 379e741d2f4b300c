"""The CPU time to solve each classic problem with a prior on a number, or draws, with every figure of its summary.

python -m benchmarks.priors
"""

from functools import partial

import numpy as np
from scipy import stats

import minrisk as mr
from benchmarks.sequential import TARGET_SECONDS, timed

IQ = {"unknown": {"t": stats.norm(100, 15)}, "measurement": mr.Measurement("norm", loc="t", scale=10)}
COIN = {"unknown": {"t": stats.beta(2, 2)}, "measurement": mr.Measurement("binom", n=10, p="t")}
RESISTOR = {"unknown": {"t": stats.norm(1500, 0.12)}, "measurement": mr.Measurement("norm", loc="t", scale=0.04)}
SURVEY = {
    "unknown": {"t": stats.norm(5, 20)},
    "measurement": mr.Measurement("norm", loc="t", scale=50, cost="100 + 10 * observations"),
}
CLASSES = {
    "low": "(90 <= t <= 110) * (t - 90) + (t > 110) * 2 * (t - 90)",
    "average": "max(90 - t, 0) + max(t - 110, 0)",
    "high": "(t < 90) * 2 * (110 - t) + (90 <= t <= 110) * (110 - t)",
}
STOCK, LAUNCH = "4 * max(t - a, 0) + max(a - t, 0)", {"launch": "-1000 * t", "drop": 0}
DRAWS = dict(zip("ab", np.random.default_rng(0).normal([1, 0], [3, 1], (100_000, 2)).T, strict=True))
PROBLEMS = {
    "IQ, squared loss": ("(a - t)^2", IQ),
    "IQ, two slopes": ("2 * max(t - a, 0) + max(a - t, 0)", IQ),
    "IQ, LINEX": ("exp(.2 * (a - t)) - .2 * (a - t) - 1", IQ),
    "IQ, three actions": (CLASSES, IQ),
    "Coin, squared loss": ("(a - t)^2", COIN),
    "Coin, absolute loss": ("abs(a - t)", COIN),
    "Stock, normal": (STOCK, {"unknown": {"t": stats.norm(100, 20)}}),
    "Stock, Poisson": (STOCK, {"unknown": {"t": stats.poisson(12)}}),
    "Resistors": ({"ship": "20 * (abs(t - 1500) > 0.2)", "scrap": "abs(t - 1500) <= 0.2"}, RESISTOR),
    "Launch, ten observations": (LAUNCH, SURVEY | {"observations": 10}),
    "Launch, the best number": (LAUNCH, SURVEY | {"observations": "best"}),
    "100,000 draws of two normals": ({"act": "-a - b", "wait": 0}, {"unknown": DRAWS}),
}


def solve(stated, arguments):
    loss = mr.Loss.choosing("a", stated) if isinstance(stated, str) else mr.Loss(stated)
    return mr.solve(mr.MinRisk(loss), **arguments)


def main():
    solve(STOCK, {"unknown": {"t": stats.norm()}})  # Loads the libraries.
    print("| problem | CPU seconds | risk |\n|---|--:|--:|")
    for name, problem in PROBLEMS.items():
        policy, seconds = timed(partial(solve, *problem))
        verdict = " (short)" if seconds > TARGET_SECONDS else ""
        print(f"| {name} | {seconds:.2f}{verdict} | {policy.summary.risk:.6f} |")


if __name__ == "__main__":
    main()

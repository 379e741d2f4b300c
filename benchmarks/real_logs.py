"""Figures on rows in groups, against what new groups deliver. `--quick` makes a tenth of the draws."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy.stats import norm

import minrisk as mr
from tests.support import SHARED

LOSS = mr.Loss({"no": {"no": 0, "yes": 5}, "yes": {"no": 1, "yes": 0}})
SHARE = 0.3
GRID = np.linspace(-5, 7, 6_001)
DENSITIES = np.array([norm.pdf(GRID, mean) for mean in (0, 2)]) * (GRID[1] - GRID[0])
BEST = np.minimum((1 - SHARE) * DENSITIES[0], 5 * SHARE * DENSITIES[1]).sum()


def patients(count, random, class_by_group):
    """Groups of log-normal size. Most of x's noise is the group's; its rows share their class, or only its odds."""
    who = np.repeat(np.arange(count), np.ceil(random.lognormal(2, 0.8, count)).astype(int))
    chance = (random.random(count) < SHARE) if class_by_group else random.beta(2 * SHARE, 2 * (1 - SHARE), count)
    ill = random.random(len(who)) < chance[who]
    x = 2.0 * ill + 0.8 * random.normal(size=count)[who] + 0.6 * random.normal(size=len(who))
    return {"x": x, "who": who, "y": np.where(ill, "yes", "no")}


def true_errors(policy):
    flagged = policy.decide({"x": GRID}) == "yes"
    return DENSITIES[0] @ flagged, DENSITIES[1] @ ~flagged


def fitted(criterion, count, seed, class_by_group):
    rows = patients(count, np.random.default_rng([count, seed]), class_by_group)
    return mr.fit(criterion, rows, "y", groups="who", model="gaussian-shared", seed=seed)


def intervals(count, draws, class_by_group):
    """The coverage, the width over the ideal one, and the loss over the best possible."""
    policies = [fitted(mr.MinRisk(LOSS), count, seed, class_by_group) for seed in range(draws)]
    truth = np.array([true_errors(policy) for policy in policies]) @ [1 - SHARE, 5 * SHARE]
    low, high = np.array([policy.summary.risk_interval for policy in policies]).T
    ideal = 2 * 1.96 * np.std([policy.summary.risk for policy in policies] - truth)
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low) / ideal, truth.mean() / BEST


def guarantees(count, draws, class_by_group):
    """For a 10% limit on misses: how often it was refused, how often it broke, and the mean share missed."""
    missed = []
    for seed in range(draws):
        try:
            missed.append(true_errors(fitted(mr.NeymanPearson({"yes": 0.1}), count, seed, class_by_group))[1])
        except mr.InfeasibleError:
            continue
    return 1 - len(missed) / draws, np.sum(np.array(missed) > 0.1) / draws, np.mean(missed) if missed else np.nan


def parkinsons():
    """Each fifth of the patients, decided by the default fitted to the others."""
    rows, delivered = pd.read_csv(SHARED / "data/parkinsons_telemonitoring.csv"), 0.0
    for part in range(5):
        is_new = rows["subject_id"] % 5 == part
        policy = mr.fit(mr.MinRisk(LOSS), rows[~is_new], "severe", groups="subject_id")
        delivered += mr.evaluate(policy, rows[is_new], "severe").risk * is_new.mean()
    return delivered, mr.fit(mr.MinRisk(LOSS), rows, "severe", groups="subject_id").summary


def cost_of(name, target, ignore, **option):
    """The processor time of the default fit with the option, over that without."""
    rows = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(SHARED / "data" / name)[:20_000]
    times = []
    for options in ({"ignore": ignore}, {"ignore": ignore, **option}):
        start = time.process_time()
        mr.fit(mr.MinError(), rows, target, **options)
        times.append(time.process_time() - start)
    return times[1] / times[0]


def main():
    warnings.simplefilter("ignore", mr.MinriskWarning)
    divisor = 10 if "--quick" in sys.argv else 1
    print("| class | groups | covered | width ÷ ideal | loss ÷ best | refused | broken | missed |")
    print("|---" + "|--:" * 7 + "|")
    for class_by_group in (True, False):
        for count in (500, 150, 50, 20):
            covered, width, loss = intervals(count, 100 // divisor, class_by_group)
            refused, broken, missed = guarantees(count, 30 // divisor, class_by_group)
            missed = "–" if np.isnan(missed) else f"{missed:.1%}"
            figures = f"{covered:.1%} | {width:.2f} | {loss:.3f} | {refused:.0%} | {broken:.0%} | {missed}"
            print(f"| by {'group' if class_by_group else 'row'} | {count} | {figures} |", flush=True)
    delivered, summary = parkinsons()
    print(f"\nParkinson's: new patients lose {delivered:.3f}; fit reports {summary.risk:.3f} {summary.risk_interval}.")
    for name, target, ignore, option in (
        ("parkinsons_telemonitoring.csv", "severe", ["subject_id"], {"groups": "subject_id"}),
        ("sba_loans.csv", "Default", ["approval_date", "ChgOffPrinGr"], {"time": "approval_date"}),
        ("fraud_handbook.parquet", "label", ["ts", "day"], {"time": "ts"}),
    ):
        print(f"{name} with {option}: {cost_of(name, target, ignore, **option):.2f} times", flush=True)


if __name__ == "__main__":
    main()

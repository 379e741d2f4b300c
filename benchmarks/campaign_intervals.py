"""Do a campaign's intervals cover the truth? `python -m benchmarks.campaign_intervals [RUNS [SETTING ...]]`.

Each run fits to a new log of 2,000 rows, and 20,000 new rows with their true chances give what the policy delivers.
"""

import sys
import warnings

import numpy as np
from scipy.special import expit

import minrisk as mr
from tests.campaigns import NO_EFFECT, WORLDS

ROWS, NEW_ROWS = 2_000, 20_000
CONFOUNDED = WORLDS["confounded"]


def with_scores(log, world, are_right):
    """Wrong scores ignore what drove the log, and see an effect where there is none."""
    scores = log.truth if are_right else expit([log.x[:, 6] * (1 + action) for action in range(len(world.prices))])
    return log.table | {f"p_{action}": own for action, own in zip(world.prices, scores, strict=True)}


SETTINGS = {
    "default, an experiment": (WORLDS["segment"], None, "logged"),
    "default, a confounded log": (CONFOUNDED, None, "estimated"),
    "wrong outcome model, logged chances": (CONFOUNDED, False, "logged"),
    "wrong outcome model, estimated chances": (CONFOUNDED, False, "estimated"),
    "right outcome model, wrong chances": (CONFOUNDED, True, "wrong"),
    "default, the action does nothing": (NO_EFFECT, None, "logged"),
}


def run(world, are_right, chances, seed):
    """Whether the intervals cover the policy's risk and each action's; and whether a gain is called proven."""
    log, new, actions = world.log(ROWS, seed), world.log(NEW_ROWS, 10**6), list(world.prices)
    tables = [one.table if are_right is None else with_scores(one, world, are_right) for one in (log, new)]
    options = {"propensity": {"logged": log.propensity, "estimated": None, "wrong": np.full(ROWS, 0.5)}[chances]}
    if are_right is not None:
        options |= {"model": {name: mr.Scores(proba={1: f"p_{name}"}) for name in actions}, "calibrate": "none"}
    policy = mr.fit(
        mr.MinRisk(mr.Loss(world.loss)), tables[0], log.bought, taken=np.array(actions)[log.taken], **options
    )
    summary, risks = policy.summary, -world.gains(new)
    truths = [risks[policy.action_index(tables[1]), np.arange(NEW_ROWS)].mean(), *risks.mean(axis=1)]
    intervals = [summary.risk_interval, *summary.action_risk_interval.values()]
    covered = [low <= truth <= high for truth, (low, high) in zip(truths, intervals, strict=True)]
    return (
        covered[0],
        np.mean(covered[1:]),
        summary.baseline_saving_interval[0] > 0,
        summary.against.saving_interval[0] > 0,
    )


def main():
    runs, wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 100, sys.argv[2:]
    warnings.simplefilter("ignore", mr.MinriskWarning)
    print("| setting | the policy's | each action's | proven over one action | over the log |\n|---|--:|--:|--:|--:|")
    for name, setting in SETTINGS.items():
        if not wanted or any(word in name for word in wanted):
            shares = np.mean([run(*setting, seed) for seed in range(runs)], axis=0)
            print(f"| {name} | " + " | ".join(f"{share:.0%}" for share in shares) + " |", flush=True)


if __name__ == "__main__":
    main()

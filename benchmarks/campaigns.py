"""How much of the gain from targeting is missed? `python -m benchmarks.campaigns`.

Each world's log has 8,000 rows, and the true chances of 20,000 new rows judge the policy. Times are CPU seconds, and
ours include five-fold cross-validation. EconML's figures, on the same rows, come from `benchmarks.campaigns_econml`.
"""

import json
import time

import numpy as np

import minrisk as mr
from benchmarks.campaigns_econml import FIGURES, NEW_ROWS, NEW_SEED, ROWS, SEED
from tests.campaigns import WORLDS


def figures(world):
    log, new, actions = world.log(ROWS, SEED), world.log(NEW_ROWS, NEW_SEED), list(world.prices)
    table = log.table | {"y": log.bought, "action": np.array(actions)[log.taken]}
    propensity = None if world.leaning else log.propensity
    start = time.process_time()
    policy = mr.fit(mr.MinRisk(mr.Loss(world.loss)), table, "y", taken="action", propensity=propensity)
    seconds = time.process_time() - start
    chosen = np.array([actions.index(action) for action in policy.decide(new.table)])
    return {"missed": world.missed(new, chosen), "seconds": seconds}


def line(name, cells):
    return f"| {name} | " + " | ".join(f"{missed:.1%} in {seconds:.1f} s" for missed, seconds in cells) + " |"


def main():
    peers = json.loads(FIGURES.read_text())["worlds"]
    methods = ["minrisk", *next(iter(peers.values()))]
    print(f"| world | {' | '.join(methods)} |\n|---|{'--:|' * len(methods)}")
    table = []
    for name, world in WORLDS.items():
        table.append([(one["missed"], one["seconds"]) for one in (figures(world), *peers[name].values())])
        print(line(name, table[-1]), flush=True)
    print(line("average", np.mean(table, axis=0)))


if __name__ == "__main__":
    main()

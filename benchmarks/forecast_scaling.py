"""Time and memory of campaigns and numbers, by rows. `python -m benchmarks.forecast_scaling [ROWS ...]`.

Each campaign is fitted in a process of its own, whose peak memory is given. Times are CPU seconds.
"""

import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import minrisk as mr
from benchmarks.harness import peak_megabytes
from tests.campaigns import WORLDS
from tests.learn.test_numbers import STOCK, shop


def campaign(rows):
    world = WORLDS["segment"]
    log, start = world.log(rows, 0), time.process_time()
    taken = np.array(list(world.prices))[log.taken]
    mr.fit(mr.MinRisk(mr.Loss(world.loss)), log.table, log.bought, taken=taken, propensity=log.propensity)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def stocking(policy, rows):
    """The memory is what deciding allocates, less the result."""
    new, start = {"x": shop(rows, 1)["x"]}, time.process_time()
    policy.decide(new)
    return time.process_time() - start, peak_megabytes(lambda: policy.decide(new)) - 8 * rows / 1e6


def main():
    warnings.simplefilter("ignore", mr.MinriskWarning)
    sizes = [int(word) for word in sys.argv[1:]] or [100_000, 1_000_000]
    print("| rows | work | seconds | MB |\n|--:|---|--:|--:|")
    for rows in sizes:
        with ProcessPoolExecutor(1) as process:
            print("| {:,} | fit a campaign | {:.0f} | {:.0f} |".format(rows, *process.submit(campaign, rows).result()))
    policy = mr.fit(mr.MinRisk(STOCK), shop(5_000), "demand", ignore=["day"])
    for rows in sizes:
        print("| {:,} | decide orders | {:.2f} | {:.0f} |".format(rows, *stocking(policy, rows)))


if __name__ == "__main__":
    main()

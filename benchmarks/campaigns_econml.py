"""EconML's figures for `benchmarks.campaigns`, untuned. `python -m benchmarks.campaigns_econml` takes five minutes.

It needs only econml, so it can run in an environment of its own. It writes the JSON file beside it.
"""

import json
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tests.campaigns import GAIN, WORLDS

ROWS, SEED, NEW_ROWS, NEW_SEED = 8_000, 0, 20_000, 999
FIGURES = Path(__file__).with_suffix(".json")


def figures(world):
    from econml.dml import CausalForestDML
    from econml.policy import DRPolicyForest, DRPolicyTree

    log, new = world.log(ROWS, SEED), world.log(NEW_ROWS, NEW_SEED)
    gained = GAIN * log.bought - np.array(list(world.prices.values()))[log.taken]
    forest = CausalForestDML(discrete_treatment=True, n_jobs=1, random_state=SEED)
    for model in (forest, DRPolicyForest(n_jobs=1, random_state=SEED), DRPolicyTree(random_state=SEED)):
        start = time.process_time()
        model.fit(gained, log.taken, X=log.x)
        seconds = time.process_time() - start
        if model is forest:
            chosen = np.column_stack([np.zeros(NEW_ROWS), forest.const_marginal_effect(new.x)]).argmax(axis=1)
        else:
            chosen = model.predict(new.x)
        yield type(model).__name__, {"missed": round(world.missed(new, chosen), 3), "seconds": round(seconds, 1)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    worlds = {name: dict(figures(world)) for name, world in WORLDS.items()}
    FIGURES.write_text(json.dumps({"version": version("econml"), "worlds": worlds}, indent=1) + "\n")

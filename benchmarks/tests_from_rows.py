"""Tests learnt from rows: paid lab tests on thyroid records, and a cascade of language models.

python -m benchmarks.tests_from_rows DATA_FOLDER [thyroid] [models]
"""

import sys
import time
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import minrisk as mr

LAB_PRICES = {"TSH": 22.78, "T3": 11.41, "TT4": 14.51, "T4U": 11.41}
MODELS = [f"llama_{size}" for size in ("1b", "3b", "8b", "70b", "405b")]
ERROR_WORTHS = (0.0005, 0.002, 0.01, 0.05)
HALF_SPLITS = 10


def error_loss(classes, worth):
    return mr.Loss({action: {label: worth * (action != label) for label in classes} for action in classes})


def thyroid_rows(folder):
    rows = pd.read_csv(folder / "hypothyroid_missing.csv").dropna(subset=list(LAB_PRICES))
    rows = rows[rows["Class"] != rows["Class"].value_counts().idxmin()]
    return rows.drop(columns=[name for name in rows if name in ("FTI", "TBG") or name.endswith("measured")])


def thyroid(folder):
    rows = thyroid_rows(folder)
    criterion = mr.MinRisk(error_loss(sorted(set(rows["Class"])), 1000))
    tests = {name: mr.Test(price, columns=[name]) for name, price in LAB_PRICES.items()}
    mr.fit(criterion, rows[:300], "Class", folds=2)  # So that neither timing includes the imports.
    start = time.process_time()
    mr.fit(criterion, rows, "Class")
    plain = time.process_time() - start
    policy = mr.fit(criterion, rows, "Class", tests=tests)
    print(policy.summary)
    print(f"\n{len(rows):,} rows. CPU: plain fit {plain:.1f} s, with tests {time.process_time() - start - plain:.1f} s")


def cascade_losses(rows, worth, chain, thresholds):
    """Each row's loss when a model's answer is kept if its log probability reaches that model's threshold."""
    later = 0.0
    for model, threshold in reversed(list(zip(chain, [*thresholds, -np.inf], strict=True))):
        wrong = worth * (rows[f"{model}_answer"] != rows["truth"])
        later = rows[f"{model}_usd"] + np.where(rows[f"{model}_logprob"] >= threshold, wrong, later)
    return later


def tuned_cascade(rows, worth):
    """The rival, which shares no code with minrisk: every chain, with each threshold set in turn on the labels."""
    found = []
    for chain in (chain for length in range(1, len(MODELS) + 1) for chain in combinations(MODELS, length)):
        thresholds = [np.inf] * (len(chain) - 1)
        for stage in list(reversed(range(len(thresholds)))) * 3:
            kept, passed = (
                cascade_losses(rows, worth, chain, [*thresholds[:stage], end, *thresholds[stage + 1 :]])
                for end in (-np.inf, np.inf)
            )
            sureness = rows[f"{chain[stage]}_logprob"]
            cuts = np.append(np.quantile(sureness, np.linspace(0, 1, 51)), np.inf)
            thresholds[stage] = cuts[((sureness >= cuts[:, None]) @ (kept - passed)).argmin()]
        found.append((cascade_losses(rows, worth, chain, thresholds).mean(), chain, thresholds))
    return min(found)[1:]


def models(folder):
    table = pd.read_csv(folder / "llm_mmlu_llama.csv").drop(columns="subject")
    rows = {name: column.to_numpy(None if column.dtype.kind == "f" else "U5") for name, column in table.items()}
    tests = {
        one: mr.Test(f"{one}_usd", scores=mr.Scores(answer=f"{one}_answer", logprob=f"{one}_logprob")) for one in MODELS
    }
    print("| error | minrisk | tuned cascade | best single model | against the cascade | the single | worst split |")
    print("|---|---|---|---|---|---|---|")
    for worth in ERROR_WORTHS:
        losses = []
        for seed in range(HALF_SPLITS):
            halves = np.array_split(np.random.default_rng(seed).permutation(len(table)), 2)
            train, test = ({name: column[half] for name, column in rows.items()} for half in halves)
            criterion, prices = mr.MinRisk(error_loss("ABCD", worth)), [f"{one}_usd" for one in MODELS]
            policy = mr.fit(criterion, train, "truth", tests=tests, ignore=prices)
            single = min(MODELS, key=lambda one: cascade_losses(train, worth, [one], []).mean())
            rivals = (
                cascade_losses(test, worth, *rival).mean() for rival in (tuned_cascade(train, worth), ([single], []))
            )
            losses.append([mr.evaluate(policy, test, "truth").risk, *rivals])
        ours, cascade, alone = np.mean(losses, axis=0)
        worst = max(own / rival for own, rival, _ in losses)
        changes = (f"{ratio - 1:+.1%}" for ratio in (ours / cascade, ours / alone, worst))
        print(f"| ${worth} | {ours:.6f} | {cascade:.6f} | {alone:.6f} | {' | '.join(changes)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", mr.MinriskWarning)
    for name in sys.argv[2:] or ("thyroid", "models"):
        {"thyroid": thyroid, "models": models}[name](Path(sys.argv[1]))

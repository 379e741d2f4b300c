"""Tests learnt from rows: paid lab tests on thyroid records, and a cascade of language models.

python -m benchmarks.tests_from_rows DATA_FOLDER [thyroid] [models] [budget] [guarantee] [monitoring]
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
SKILLS, PRICES = {"small": 1.8, "large": 3.0}, {"small": 0.01, "large": 0.15}
MOST_WRONG = 0.05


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


def tuned_cascades(rows, worth):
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
    return [cascade for _, *cascade in sorted(found)]


def cascade_within(rows, worth, budget):
    """The fewest errors of the cascades tuned at several worths, with each first threshold moved to suit the budget."""
    found = []
    for chain, thresholds in (one for share in (1, 0.5, 0.25, 0.1) for one in tuned_cascades(rows, share * worth)):
        sureness = rows[f"{chain[0]}_logprob"]
        for cut in np.append(np.quantile(sureness, np.linspace(0, 1, 101)), np.inf)[: 102 if thresholds else 1]:
            moved = [cut, *thresholds[1:]][: len(thresholds)]
            errors, spent = errors_and_spending(rows, chain, moved)
            if spent > budget:
                break
            found.append((errors, spent, chain, moved))
    return min(found)[2:]


def errors_and_spending(rows, chain, thresholds):
    with_errors, spent = (cascade_losses(rows, worth, chain, thresholds).mean() for worth in (1, 0))
    return with_errors - spent, spent


def half_splits(folder):
    table = pd.read_csv(folder / "llm_mmlu_llama.csv").drop(columns="subject")
    rows = {name: column.to_numpy(None if column.dtype.kind == "f" else "U5") for name, column in table.items()}
    for seed in range(HALF_SPLITS):
        halves = np.array_split(np.random.default_rng(seed).permutation(len(table)), 2)
        yield [{name: column[half] for name, column in rows.items()} for half in halves]


def fit_llamas(rows, worth, limits=()):
    tests = {
        one: mr.Test(f"{one}_usd", scores=mr.Scores(answer=f"{one}_answer", logprob=f"{one}_logprob")) for one in MODELS
    }
    criterion = mr.MinRisk(error_loss("ABCD", worth), limits=limits)
    return mr.fit(criterion, rows, "truth", tests=tests, ignore=[f"{one}_usd" for one in MODELS])


def budget(folder, worth=0.01):
    figures = []
    for train, test in half_splits(folder):
        most = fit_llamas(train, worth).summary.test_cost / 2
        ours = mr.evaluate(fit_llamas(train, worth, [f"mean(test_cost) <= {most:.9f}"]), test, "truth")
        errors, spent = errors_and_spending(test, *cascade_within(train, worth, most))
        figures.append([ours.test_cost / most, ours.error, spent / most, errors])
        print(f"budget {most:.6f}: {np.round(figures[-1], 4)}", flush=True)
    words = "Means: minrisk spends {:.1%} of the budget, and errs on {:.2%}; the tuned cascade, {:.1%} and {:.2%}."
    print(words.format(*np.mean(figures, axis=0)))


def questions(count, seed, **skills):
    """Simulated. The models find the same questions hard, share some of their mistakes, and are too sure."""
    random = np.random.default_rng(seed)
    truth, ease, lure = random.integers(4, size=count), random.lognormal(0, 0.4, count), random.normal(size=(count, 4))
    rows = {"truth": np.array(list("ABCD"))[truth], "tokens": random.lognormal(0, 0.4, count)}
    for model, skill in (SKILLS | skills).items():
        odds = np.exp(2 * (skill * ease[:, None] * np.eye(4)[truth] + 0.5 * lure + random.normal(size=(count, 4))))
        rows[f"{model}_answer"] = np.array(list("ABCD"))[odds.argmax(axis=1)]
        rows[f"{model}_sure"] = odds.max(axis=1) / odds.sum(axis=1)
    return rows


def fit_cascade(criterion, rows, **options):
    tests = {
        model: mr.Test(f"{price} * tokens", scores=mr.Scores(answer=f"{model}_answer", confidence=f"{model}_sure"))
        for model, price in PRICES.items()
    }
    return mr.fit(criterion, rows, "truth", tests=tests, ignore=["tokens"], **options)


def logged(policy, rows):
    """The rows as a service would keep them: with only the results that the policy ordered, and no label."""
    table = pd.DataFrame(rows)
    results = {test: table.filter(like=f"{test}_") for test in policy.tests}
    calls = {test: lambda asked, own=own: own.loc[asked.index] for test, own in results.items()}
    free = table.drop(columns=["truth", *(name for own in results.values() for name in own)])
    return policy.run(free, calls, return_results=True)[1]


def certified_runs(runs, rows=2_000, fresh_rows=40_000):
    """For each run, the true share of wrong answers, and the share of the questions that are answered."""
    criterion, fresh = mr.MinError(limits=[f"P(error | not reject) <= {MOST_WRONG}"]), questions(fresh_rows, 0)
    policies = (fit_cascade(criterion, questions(rows, seed)) for seed in range(1, runs + 1))
    measured = (mr.evaluate(policy, fresh, "truth") for policy in policies)
    return np.array([(one.limit_checks[0].rate or 0, 1 - one.action_share["reject"]) for one in measured])


def guarantee(_, runs=40):
    wrong, answered = certified_runs(runs).T
    print(f"Broken in {(wrong > MOST_WRONG).sum()} of {runs} runs. Wrong answers: {wrong.mean():.2%} on average.")
    print(f"Answered: {answered.mean():.1%} on average, and {answered.min():.1%} at least.")
    criterion = mr.MinError(limits=[f"P(error | not reject) <= {MOST_WRONG}"], confidence=None)
    aimed = fit_cascade(criterion, questions(10_000, 0), folds=2).summary
    print(f"With no guarantee, and 10,000 rows: {1 - aimed.action_share['reject']:.1%} answered.")


def alarms(policy, runs, first=0, **skills):
    logs = (logged(policy, questions(1_000, [1, run + 1], **skills)) for run in range(first, first + runs))
    return sum(not mr.monitor(policy, log).ok for log in logs)


def monitoring(_, fits=10, logs=20):
    policies = [fit_cascade(mr.MinError(), questions(2_000, seed)) for seed in range(fits)]
    for name, skills in {"No change": {}, "Worse small": {"small": 1.2}, "Worse large": {"large": 2.0}}.items():
        count = sum(alarms(policy, logs, first=fit * logs, **skills) for fit, policy in enumerate(policies))
        print(f"{name}: {count} alarms in {fits * logs} logs.", flush=True)


def models(folder):
    print("| error | minrisk | tuned cascade | best single model | against the cascade | the single | worst split |")
    print("|---|---|---|---|---|---|---|")
    for worth in ERROR_WORTHS:
        losses = []
        for train, test in half_splits(folder):
            policy = fit_llamas(train, worth)
            single = min(MODELS, key=lambda one: cascade_losses(train, worth, [one], []).mean())
            rivals = (
                cascade_losses(test, worth, *rival).mean()
                for rival in (tuned_cascades(train, worth)[0], ([single], []))
            )
            losses.append([mr.evaluate(policy, test, "truth").risk, *rivals])
        ours, cascade, alone = np.mean(losses, axis=0)
        worst = max(own / rival for own, rival, _ in losses)
        changes = (f"{ratio - 1:+.1%}" for ratio in (ours / cascade, ours / alone, worst))
        print(f"| ${worth} | {ours:.6f} | {cascade:.6f} | {alone:.6f} | {' | '.join(changes)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", mr.MinriskWarning)
    parts = {part.__name__: part for part in (thyroid, models, budget, guarantee, monitoring)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))

"""One policy of each kind. `python -m tests.policy.samples FOLDER` saves them, as a new format's samples."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import stats

import minrisk as mr

FIXED = {"pass": {"ok": 0, "bad": 4}, "review": {"ok": 0.5, "bad": 0.5}, "flag": {"ok": 2, "bad": 0}}
BY_ROW = FIXED | {"pass": {"ok": -0.1, "bad": "min(3 * amount, 9) + 1"}}
P = mr.Scores(proba={"bad": "p"})


def table(rows, seed):
    random = np.random.default_rng(seed)
    bad = random.random(rows) < 0.4
    x = random.normal(1.5 * bad).round(2)
    return {
        "x": x,
        "amount": random.lognormal(0, 0.3 + 0.5 * bad).round(2),
        "gappy": np.where(random.random(rows) < 0.2, np.nan, random.normal(bad).round(2)),
        "colour": np.where(random.random(rows) < 0.3 + 0.4 * bad, "红", "blue"),
        "p": (1 / (1 + np.exp(3 - 3 * x))).round(1),
        "log_ok": -(x**2) / 2,
        "log_bad": -((x - 1.5) ** 2) / 2,
        "class": np.where(bad, "bad", "ok"),
    }


def fitted(criterion, model, columns=("x", "amount", "gappy", "colour"), **options):
    rows = table(150, seed=0)
    X = rows if isinstance(model, mr.Scores) else {name: rows[name] for name in columns}
    return mr.fit(criterion, X, rows["class"], model=model, **options)


NUMBERS = {"columns": ("x", "amount", "gappy")}
MAKERS = {
    "scores": lambda: fitted(mr.MinRisk(BY_ROW, capacity={"review": 0.1}), P, calibrate="affine", prior={"bad": 0.2}),
    "random-thresholds": lambda: fitted(mr.NeymanPearson({"ok": 0.2}, randomize=True), P, calibrate="isotonic"),
    "likelihoods": lambda: fitted(mr.MinError(reject=0.3), mr.Scores(loglik="log_{class}"), novel={"reject": 0.1}),
    "gaussian": lambda: fitted(mr.Minimax(BY_ROW), "gaussian", **NUMBERS).with_prior({"bad": 0.1}),
    "gaussian-shared": lambda: fitted(mr.MinError(), "gaussian-shared", calibrate="temperature", **NUMBERS),
    "gaussian-diagonal": lambda: fitted(mr.MinRisk(FIXED), "gaussian-diagonal", **NUMBERS),
    **{
        model: lambda model=model: fitted(mr.MinRisk(FIXED), model)
        for model in ("naive-bayes", "mixture", "kernel", "logistic", "boosted-trees", "auto")
    },
    "known": lambda: mr.solve(mr.Minimax(FIXED), {"ok": stats.norm(), "bad": stats.laplace(1.5)}),
    "known-tests": lambda: mr.solve(
        mr.MinRisk(FIXED),
        {"ok": stats.norm(), "bad": stats.norm(1.5)},
        tests={"gappy": mr.Test(0.05, classes={"ok": stats.norm(), "bad": stats.norm(2)})},
    ),
}


def make(name):
    with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
        return MAKERS[name]()


def behaviour(policy, rows):
    return {"actions": policy.decide(rows).tolist(), "posterior": policy.posterior(rows)[:, 1].tolist()}


if __name__ == "__main__":
    folder, rows = Path(sys.argv[1]), table(30, seed=1)
    (folder / "policies").mkdir(parents=True)
    expected = {}
    for name in MAKERS:
        (policy := make(name)).save(folder / "policies" / f"{name}.json")
        expected[name] = behaviour(policy, rows)
    columns = {name: [None if value != value else value for value in values.tolist()] for name, values in rows.items()}
    (folder / "expected.json").write_text(json.dumps({"rows": columns, "policies": expected}) + "\n")

"""One policy of each kind. `python -m tests.policy.samples` stores the newest files, and pickles, for a release."""

import json
import warnings
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import stats

import minrisk as mr
from minrisk.policy.file.schema import FORMAT_VERSION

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
        "customer": random.integers(rows // 2, size=rows),
        "day": np.arange(rows) * 3 // rows,
        "cases": random.integers(1, 4, rows),
        "logged": np.where(x > 1, "flag", "pass"),
        "said": np.where(x > 0.75, "bad", "ok"),
        "sure": (1 / (1 + np.exp(-abs(x - 0.75)))).round(2),
        "faults": random.binomial(6, 0.2 + 0.3 * bad),
        "x1": random.normal(bad).round(2),
        "x2": random.normal(bad).round(2),
    }


def fitted(criterion, model, columns=("x", "amount", "gappy", "colour"), **options):
    rows = table(150, seed=0)
    X = rows if isinstance(model, mr.Scores) else {name: rows[name] for name in columns}
    return mr.fit(criterion, X, rows["class"], model=model, **options)


def from_a_log():
    rows = table(150, seed=0)
    rows["class"] = np.where(np.arange(150) % 25, rows["class"], None)
    roles = {"groups": rows["customer"], "time": rows["day"], "against": rows["logged"], "unlabelled": "skip"}
    X = {name: rows[name] for name in ("x", "amount", "gappy", "colour")}
    options = {"realised_loss": mr.Loss(BY_ROW), "missing": {"x": -999}, "folds": 2}
    return mr.fit(mr.MinRisk(FIXED), X, rows["class"], model="logistic", **roles, **options)


def with_learnt_tests(*limits):
    tests = {"lab": mr.Test(0.05, columns=["gappy"]), "model": mr.Test("0.05 * amount", scores=P)}
    columns = ("amount", "colour", "gappy", "p", "day")
    return fitted(mr.MinRisk(FIXED, limits=limits), "logistic", columns, tests=tests, ignore=["day"], folds=2)


def forecast(criterion, target, model, columns=("x", "gappy", "colour"), **options):
    rows = table(150, seed=0)
    return mr.fit(criterion, {name: rows[name] for name in (*columns, target)}, target, model=model, folds=2, **options)


def campaign(criterion, target, model, columns=("x", "gappy", "colour"), *, is_logged=True, **options):
    is_flagged = table(150, seed=0)["cases"] == 1
    options |= {"propensity": np.where(is_flagged, 1 / 3, 2 / 3)} if is_logged else {}
    return forecast(criterion, target, model, columns, taken=np.where(is_flagged, "flag", "pass"), **options)


def draws():
    rows = table(150, seed=0)
    return {"amount": rows["amount"], "x": rows["x"]}


NUMBERS = {"columns": ("x", "amount", "gappy")}
NORMALS = {"ok": stats.norm(), "bad": stats.norm(1.5)}
OF_FORMAT_1 = {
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
}
OF_FORMAT_2 = {
    "log": from_a_log,
    "counts": lambda: fitted(mr.MinRisk(FIXED, capacity={"review": 0.3}), P, counts="cases"),
    "stated-limits": lambda: fitted(mr.MinRisk(FIXED, limits=["P(bad | flag or review) >= 45%"], confidence=0.8), P),
    "per-group": lambda: fitted(
        mr.MinRisk(BY_ROW, limits=["P(review) <= 10% per colour", "ratio P(flag) >= 80% per colour"], confidence=None),
        P,
    ),
    # No two rows may tie, or their actions would depend on the version of the linear programme's solver.
    "quotas": lambda: fitted(
        mr.MinRisk(FIXED, limits=["count(review) <= 2 per day", "sum(amount | flag) <= 9"]),
        "logistic",
        ("x1", "x2", "amount", "day"),
        ignore=["day"],
    ),
    "answer": lambda: fitted(mr.MinRisk(FIXED), mr.Scores(answer="said", confidence="sure")),
    "counted-trees": lambda: fitted(mr.MinRisk(FIXED), "boosted-trees", ("x", "colour"), folds=0),
    "known-tests": lambda: mr.solve(
        mr.MinRisk(FIXED), NORMALS, tests={"gappy": mr.Test(0.05, classes={"ok": stats.norm(), "bad": stats.norm(2)})}
    ),
    "repeated-test": lambda: mr.solve(
        mr.MinRisk(FIXED, limits=["P(faults) <= 40%"], randomize=True),
        ["ok", "bad"],
        tests={
            "faults": mr.Test(0.05, classes={"ok": stats.binom(6, 0.2), "bad": stats.binom(6, 0.5)}),
            "probe": mr.Test(0.02, classes={"ok": stats.bernoulli(0.2), "bad": stats.bernoulli(0.7)}, repeat=3),
        },
        horizon=3,
    ),
    "learnt-tests": with_learnt_tests,
    "limited-tests": lambda: with_learnt_tests("P(model) <= 30%", "count(lab) <= 9 per day"),
    "regret": lambda: mr.solve(mr.Minimax(FIXED | {"pass": {"ok": -1, "bad": 4}}, regret=True), NORMALS),
    "observations": lambda: mr.solve(mr.MinRisk(FIXED), NORMALS, observations=2),
    "stretches": lambda: mr.solve(mr.NeymanPearson({"ok": 0.1}), {"ok": stats.laplace(0), "bad": stats.laplace(1)}),
    "listing": lambda: mr.solve(
        mr.NeymanPearson({"ok": 0.095}), {"ok": stats.binom(6, 0.2), "bad": stats.binom(6, 0.5)}
    ),
}
OFFER = {"pass": {"ok": 0, "bad": 4}, "flag": {"ok": 0.1, "bad": 4.1}}
GAUGE = mr.Loss({"pass": "3 * (amount > 1.5)", "flag": "amount <= 1.5"})
STOCK = mr.Loss.choosing("order", "4 * max(amount - order, 0) + max(order - amount, 0)", low=0)
PACKS = mr.Loss.choosing("order", "abs(faults - order) + 0.1 * order", low=0, high=6, step=1)
OF_FORMAT_3 = {
    "short-rule": lambda: fitted(mr.MinRisk(FIXED), "logistic", leaves=4),
    "sets": lambda: fitted(mr.MinRisk(mr.Loss(FIXED, correct={"review": ["ok", "bad"]})), P),
    "guarantee-and-quota": lambda: fitted(
        mr.MinRisk(FIXED, limits=["P(pass | bad) <= 30%", "count(review) <= 9 per day"], confidence=0.8),
        "logistic",
        ("x1", "x2", "day"),
        ignore=["day"],
    ),
    "exploring": lambda: fitted(mr.MinRisk(FIXED), "logistic", folds=2, explore=0.2),
    "campaign": lambda: campaign(mr.MinRisk(OFFER, capacity={"flag": 0.3}), "class", "auto"),
    "campaign-scores": lambda: campaign(mr.MinRisk(OFFER), "class", {"pass": P, "flag": P}, ("p",), is_logged=False),
    "campaign-number": lambda: campaign(mr.MinRisk(GAUGE), "amount", "logistic"),
    "named-actions": lambda: forecast(mr.MinRisk(GAUGE), "amount", "auto"),
    "short-forecast": lambda: forecast(mr.MinRisk(GAUGE), "amount", "linear", leaves=3),
    "packs": lambda: forecast(mr.MinRisk(PACKS), "faults", "linear"),
    "service-level": lambda: forecast(
        mr.MinRisk(STOCK, limits=["P(amount > order) <= 20% per colour"], confidence=0.8), "amount", "linear"
    ),
    "shared-capacity": lambda: forecast(
        mr.MinRisk(STOCK, limits=["sum(order) <= 12 per day"]), "amount", mr.Forecast(point="sure"), ("sure", "day")
    ),
    "quantiles": lambda: forecast(
        mr.MinRisk(STOCK), "amount", mr.Forecast(quantiles={0.2: "x1", 0.8: "x2"}), ("x1", "x2"), calibrate="none"
    ),
    "prior": lambda: mr.solve(
        mr.MinRisk(GAUGE), unknown={"amount": stats.norm(1)}, measurement=mr.Measurement("norm", loc="amount", scale=1)
    ),
    "prior-amount": lambda: mr.solve(mr.MinRisk(STOCK), unknown={"amount": stats.gamma(2)}),
    "draws": lambda: mr.solve(mr.MinRisk(GAUGE), unknown=draws()),
    "draws-amount": lambda: mr.solve(mr.MinRisk(STOCK), unknown=draws()),
}
WITHOUT_REASONS = {"prior-amount", "draws", "draws-amount"}
MAKERS = OF_FORMAT_1 | OF_FORMAT_2 | OF_FORMAT_3


def make(name):
    with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
        return MAKERS[name]()


@cache
def contents():
    """Of every released file, and of each sample that no release has stored yet."""
    paths = sorted(Path(__file__).parent.glob("format_*/policies/*.json"))
    with TemporaryDirectory() as folder:
        for name in sorted(OF_FORMAT_3.keys() - {path.stem for path in paths}):
            paths.append(Path(folder, f"{name}.json"))
            make(name).save(paths[-1])
        return [json.loads(path.read_bytes()) for path in paths]


def input_for(name, rows):
    """Known distributions always read `x`, and a policy that orders tests has a choice only where results are blank."""
    if name == "listing":
        return {"x": rows["faults"]}
    if name in ("repeated-test", "learnt-tests", "limited-tests"):
        blank = {"faults": 2, "gappy": 2, "p": 3}
        return rows | {
            column: [value if row % step == 0 else None for row, value in enumerate(rows[column])]
            for column, step in blank.items()
        }
    return rows


def behaviour(policy, rows):
    actions = {"actions": policy.decide(rows).tolist()}
    if policy.summary.is_forecast:
        return actions | {"risks": policy.risks(rows)[:, -1].tolist()}
    return actions | {"posterior": policy.posterior(rows)[:, 1].tolist()}


def first_contributions(policy, rows):
    """They depend on parts of the file that no action does, such as the rows in each leaf of a tree."""
    return policy.reasons(rows).contributions[:, 0].tolist()


def store(folder):
    rows, expected = table(30, seed=1), {}
    (folder / "policies").mkdir(parents=True)
    for name in OF_FORMAT_3:
        (policy := make(name)).save(folder / "policies" / f"{name}.json")
        expected[name] = behaviour(policy, input_for(name, rows))
        if name not in WITHOUT_REASONS:
            expected[name]["contributions"] = first_contributions(policy, input_for(name, rows))
    columns = {name: [None if value != value else value for value in values.tolist()] for name, values in rows.items()}
    (folder / "expected.json").write_text(json.dumps({"rows": columns, "policies": expected}) + "\n")


if __name__ == "__main__":
    from tests.policy.pickles_2.make import store_pickles

    # Each refuses a folder that exists, since what a release stored is never made again.
    store(Path(__file__).with_name(f"format_{FORMAT_VERSION}"))
    store_pickles(Path(__file__).with_name(f"pickles_{FORMAT_VERSION}"))

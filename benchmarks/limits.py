"""Stated limits: the guarantee's power beside MAPIE, fairness beside fairlearn, and speed. `--quick` draws a tenth."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import norm

import minrisk as mr
from tests.support import SHARED

FRAUD = mr.Loss({"pass": {0: 0, 1: 10}, "block": {0: 1, 1: 0}})
P = mr.Scores(proba={1: "p"})
GRID = np.linspace(-3, 8, 11_001)


def claimed(x, sharpness=1.0):
    return expit(sharpness * (2 * x - 2 - np.log(9)))


def our_cut(p, y, sharpness):
    policy = mr.fit(mr.MinRisk(FRAUD, limits=["P(1 | block) >= 80%"]), {"p": p}, y, model=P)
    return GRID[policy.decide({"p": claimed(GRID, sharpness)}) == "block"].min(initial=np.inf)


def mapie_cut(p, y, sharpness, **settings):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda p: np.column_stack([1 - p, p]), "precision", 0.8, confidence_level=0.95, **settings
    )
    with warnings.catch_warnings(action="ignore"):
        controller.calibrate(p, y)
    found = controller.best_predict_param
    return np.inf if found is None else (logit(found) / sharpness + 2 + np.log(9)) / 2


def precision(cut_of, draws, sharpness=1.0):
    """Classes two standard deviations apart, 10% positive, 5,000 rows: the mean recall, and how often 80% broke."""
    cuts = []
    for seed in range(draws):
        random = np.random.default_rng(seed)
        y = (random.random(5_000) < 0.1) * 1
        cuts.append(cut_of(claimed(random.normal(2.0 * y), sharpness), y, sharpness))
    true, false = 0.1 * norm.sf(cuts, 2), 0.9 * norm.sf(cuts)
    return true.mean() / 0.1, np.mean(true < 0.8 * (true + false))


def compas(splits):
    """Held-out error and difference in the share flagged, on one logistic model's scores, averaged over half splits."""
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.linear_model import LogisticRegression

    rows = pd.read_csv(SHARED / "data/compas.csv")
    y, sex = rows.pop("two_year_recid").to_numpy(), rows["sex"].to_numpy()
    X, results = pd.get_dummies(rows.drop(columns=["race"])).astype(float), {}
    X = ((X - X.mean()) / X.std()).to_numpy()
    for seed in range(splits):
        train, test = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
        model = LogisticRegression().fit(X[train], y[train])
        table = pd.DataFrame({"p": model.predict_proba(X)[:, 1], "sex": sex})
        for gap in (0.0, 0.05):
            peer = ThresholdOptimizer(estimator=model, constraints="demographic_parity", prefit=True, tol=gap or None)
            peer.fit(X[train], y[train], sensitive_features=sex[train])
            criterion = mr.MinError(
                limits=[f"difference P(action=1) <= {gap} per sex"], confidence=None, randomize=True
            )
            ours = mr.fit(criterion, table.iloc[train], y[train], model=P, folds=0)
            theirs = peer.predict(X[test], sensitive_features=sex[test], random_state=seed)
            for name, flagged in (("minrisk", ours.decide(table.iloc[test])), ("fairlearn", theirs)):
                difference = flagged[sex[test] == "Male"].mean() - flagged[sex[test] == "Female"].mean()
                results.setdefault((gap, name), []).append((np.mean(flagged != y[test]), difference))
    return {key: np.mean(values, axis=0) for key, values in results.items()}


def ten_limits(n=1_000_000):
    """Processor seconds to fit one capacity, and ten limits with and without a guarantee."""
    random = np.random.default_rng(0)
    y = (random.random(n) < 0.1) * 1
    rows, loss = {"p": claimed(random.normal(2.0 * y))}, FRAUD.to_dict() | {"review": {0: 0.3, 1: 0.3}}
    limits = [
        "P(review) <= 10%",
        "P(1 | block) >= 80%",
        "P(1 | pass) <= 4%",
        "P(pass | 1) <= 33%",
        "P(block | 0) <= 1%",
        "P(error | not review) <= 5%",
        "P(pass) >= 80%",
        "P(review | 0) <= 9%",
        "P(block | 1) >= 20%",
        "P(1 | review) >= 20%",
    ]
    criteria = (
        mr.MinRisk(loss, capacity={"review": 0.1}),
        mr.MinRisk(loss, limits=limits),
        mr.MinRisk(loss, limits=limits, confidence=None),
    )
    for criterion in criteria:
        start = time.process_time()
        mr.fit(criterion, rows, y, model=P)
        yield time.process_time() - start


def main():
    warnings.simplefilter("ignore", mr.MinriskWarning)
    draws = 20 if "--quick" in sys.argv else 200
    from_widest_margin = {"fwer_method": "fixed_sequence", "list_predict_params": np.linspace(0.85, 0.3, 111)}
    methods = {
        "minrisk": (our_cut, 1.0),
        "minrisk, log-odds three times too large": (our_cut, 3.0),
        "MAPIE, default": (mapie_cut, 1.0),
        "MAPIE, fixed sequence": (lambda *given: mapie_cut(*given, fwer_method="fixed_sequence"), 1.0),
        "MAPIE, fixed sequence from 0.85": (lambda *given: mapie_cut(*given, **from_widest_margin), 1.0),
    }
    print("| method | recall | limit broken |\n|---|--:|--:|")
    for name, (cut_of, sharpness) in methods.items():
        print("| {} | {:.3f} | {:.1%} |".format(name, *precision(cut_of, draws, sharpness)), flush=True)
    print("\n| difference allowed | method | held-out error | held-out difference |\n|--:|---|--:|--:|")
    for (gap, name), (error, difference) in compas(draws // 10).items():
        print(f"| {gap:.0%} | {name} | {error:.4f} | {difference:.4f} |", flush=True)
    print("\nOne capacity {:.1f} s; ten limits {:.1f} s, or {:.1f} s with no guarantee.".format(*ten_limits()))


if __name__ == "__main__":
    main()

"""How often guaranteed limits break on new data, and what power is left. `--quick` makes a tenth of the draws."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit
from scipy.stats import binom, norm

import minrisk as mr

DOUBT = 0.05
MEANS = np.array([[0.0, 0.0], [2.0, 0.0], [1.0, 2.5]])
REVIEW = mr.Loss({"pass": {0: 0, 1: 4}, "review": {0: 0.5, 1: 0.5}, "flag": {0: 2, 1: 0}})
BY_AMOUNT = mr.Loss({"pass": {0: 0, 1: "4 * amount"}, "review": {0: 0.5, 1: 0.5}, "flag": {0: 2, 1: 0}})


def draw(random, classes, rows):
    """Unit normals at `MEANS`, `rows` of each class, with columns from models of several qualities."""
    y = np.repeat(np.arange(classes), rows)
    x = MEANS[y] + random.normal(size=(len(y), 2))
    columns = {"x1": x[:, 0], "x2": x[:, 1], "x3": np.exp(x.sum(axis=1)), "amount": random.lognormal(size=len(y))}
    for j, mean in enumerate(MEANS[:classes]):
        columns[f"true{j}"] = x @ mean - mean @ mean / 2
        columns[f"overconfident{j}"] = 6 * columns[f"true{j}"] + 4 * j
        columns[f"tied{j}"] = (2 * x).round() / 2 @ mean - mean @ mean / 2
    return columns, y


def logits(quality):
    return {"model": mr.Scores(logit=quality + "{class}"), "calibrate": "none"}


def features(model, **more):
    """x3 is skewed and depends on the others, so a Gaussian model of it is wrong."""
    others = [name for name in draw(np.random.default_rng(0), 3, 1)[0] if not name.startswith("x")]
    return lambda columns: {"model": model, "ignore": [name for name in others if name in columns], **more}


@dataclass(frozen=True)
class Scenario:
    classes: int
    criterion: mr.NeymanPearson
    options: dict | Callable = field(default_factory=dict)
    rows: int = 200

    @property
    def draws(self):
        return 2000 if self.classes == 2 and len(self.criterion.max_error) == 1 else 200

    def simulate(self, draws, seed=0, future_rows=100_000):
        """The number of draws that broke a limit, the number refused, and the mean risk of the others."""
        random = np.random.default_rng(seed)
        future, _ = draw(random, self.classes, future_rows)
        broken, risks = 0, []
        for number in range(draws):
            X, y = draw(random, self.classes, self.rows)
            options = self.options(X) if callable(self.options) else self.options
            try:
                with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
                    policy = mr.fit(self.criterion, X, y, seed=number, **options)
            except mr.InfeasibleError:
                continue
            chosen, actions = policy.action_index(future).reshape(self.classes, -1), policy.actions
            rates = np.array([np.bincount(own, minlength=len(actions)) for own in chosen]) / future_rows
            broken += any(
                sum(rates[limit.label, actions.index(action)] for action in limit.actions) > limit.limit
                for limit in policy.summary.limits
            )
            correct = [[action in policy.summary.correct_actions[j] for action in actions] for j in policy.classes]
            risks.append(1 - (rates * correct).sum() / self.classes)
        return broken, draws - len(risks), float(np.mean(risks))


ONE, SEVERAL = mr.NeymanPearson({0: 0.05}), mr.NeymanPearson({0: 0.15, 2: 0.2})
BOTH = {0: {"flag": 0.05}, 1: {"pass": 0.05}}
SCENARIOS = {
    "2 classes, true scores": Scenario(2, ONE, logits("true")),
    "2 classes, overconfident scores": Scenario(2, ONE, logits("overconfident")),
    "2 classes, tied scores": Scenario(2, ONE, logits("tied")),
    "2 classes, tied scores, random rule": Scenario(2, mr.NeymanPearson({0: 0.05}, randomize=True), logits("tied")),
    "2 classes, features, wrong model": Scenario(2, ONE, features("gaussian-diagonal"), rows=400),
    "2 classes, review, both limited": Scenario(2, mr.NeymanPearson(BOTH, loss=REVIEW), logits("overconfident")),
    "2 classes, losses by row, both limited": Scenario(2, mr.NeymanPearson(BOTH, loss=BY_AMOUNT), logits("true"), 600),
    "3 classes, true scores": Scenario(3, SEVERAL, logits("true"), rows=600),
    "3 classes, overconfident scores": Scenario(3, SEVERAL, logits("overconfident"), rows=600),
    "3 classes, tied scores": Scenario(3, SEVERAL, logits("tied"), rows=600),
    "3 classes, features, wrong model": Scenario(3, SEVERAL, features("gaussian-diagonal"), rows=600),
    "3 classes, features, novel rows": Scenario(3, SEVERAL, features("gaussian", novel={1: 0.01}), rows=600),
}


def p_value(broken, draws):
    """One-sided: the chance of so many breaks, or more, if each had the chance that the confidence allows."""
    return float(binom.sf(broken - 1, draws, DOUBT))


def our_threshold(proba, y):
    return mr.best_thresholds(ONE, proba, y).thresholds[0]


def mapie_threshold(proba, y, **settings):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda p: np.column_stack([1 - p, p]), "fpr", 0.05, confidence_level=1 - DOUBT, **settings
    )
    with warnings.catch_warnings(action="ignore"):
        controller.calibrate(proba, y)
    return 1.0 if controller.best_predict_param is None else controller.best_predict_param


def power(threshold_of, draws, seed=0):
    """The mean detection rate, and the number of broken limits: 200 rows of each of N(0, 1) and N(2, 1)."""
    random, y = np.random.default_rng(seed), np.repeat([0, 1], 200)
    thresholds = np.array([threshold_of(expit(2 * random.normal(2 * y) - 2), y) for _ in range(draws)])
    with np.errstate(divide="ignore"):
        x = (np.log(thresholds) - np.log1p(-thresholds)) / 2 + 1
    return float(norm.sf(x, 2).mean()), int((norm.sf(x) > 0.05).sum())


def main():
    divisor = 10 if "--quick" in sys.argv else 1
    print("| scenario | draws | refused | broken | p | mean error |\n|---|--:|--:|--:|--:|--:|")
    passed = True
    for name, scenario in SCENARIOS.items():
        draws = scenario.draws // divisor
        broken, refused, error = scenario.simulate(draws)
        passed &= (p := p_value(broken, draws)) > 0.001
        print(f"| {name} | {draws:,} | {refused} | {broken / draws:.1%} | {p:.2g} | {error:.3f} |", flush=True)
    fine = {"fwer_method": "fixed_sequence", "list_predict_params": np.linspace(0, 0.999, 1000)}
    methods = {
        "minrisk": our_threshold,
        "MAPIE, default": mapie_threshold,
        "MAPIE, fixed sequence": lambda proba, y: mapie_threshold(proba, y, fwer_method="fixed_sequence"),
        "MAPIE, fixed sequence, 1,000 thresholds": lambda proba, y: mapie_threshold(proba, y, **fine),
    }
    print("\n| method | detection rate | limit broken |\n|---|--:|--:|")
    for name, method in methods.items():
        detected, broken = power(method, 2000 // divisor)
        print(f"| {name} | {detected:.3f} | {broken * divisor / 2000:.1%} |", flush=True)
    sys.exit(not passed)


if __name__ == "__main__":
    main()

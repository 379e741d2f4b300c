"""What is done with a limit follows from its shape, however it was spelt."""

import json
import warnings

import numpy as np
import pytest
from scipy.stats import norm

import minrisk as mr
from tests.policy.samples import BY_ROW, FIXED, P, table

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
ROWS = table(1_500, seed=3)
FEATURES = {name: ROWS[name] for name in ("x", "amount")}
ROUTES = {
    "scores": lambda criterion: mr.fit(criterion, ROWS, "class", model=P),
    "features": lambda criterion: mr.fit(criterion, FEATURES, ROWS["class"], model="gaussian"),
    "groups": lambda criterion: mr.fit(criterion, ROWS, "class", model=P, groups="customer"),
    "known": lambda criterion: mr.solve(criterion, {"ok": norm(), "bad": norm(1.5)}),
}
CASES = [(route, loss) for route in ROUTES for loss in (FIXED, BY_ROW) if route != "known" or loss is FIXED]


def stored(policy, folder):
    """All of the file but the criterion's name, and the checksum over it."""
    policy.save(folder / "policy.json")
    content = json.loads((folder / "policy.json").read_text())
    return content | {"checksum": None, "summary": policy.summary.to_dict() | {"criterion": None}}


@pytest.mark.parametrize("confidence", [0.9, None])
@pytest.mark.parametrize(("route", "loss"), CASES)
def test_an_error_limit_is_its_text(route, loss, confidence, tmp_path):
    by_flag = ROUTES[route](mr.NeymanPearson({"bad": {"pass": 0.1}}, loss=loss, confidence=confidence))
    by_text = ROUTES[route](mr.MinRisk(loss, limits=["P(pass | bad) <= 10%"], confidence=confidence))
    assert stored(by_flag, tmp_path) == stored(by_text, tmp_path)
    assert [(one.label, one.actions) for one in by_text.summary.limits] == [("bad", ("pass",))]
    assert by_text.summary.limit_checks[0].promise == ("certified" if confidence and route != "known" else "aimed")


@pytest.mark.parametrize("route", ROUTES)
def test_neyman_pearson_takes_its_limit_as_text(route, tmp_path):
    spellings = mr.NeymanPearson({"bad": 0.1}), mr.NeymanPearson(limits=["P(error | class=bad) <= 10%"])
    assert stored(ROUTES[route](spellings[0]), tmp_path) == stored(ROUTES[route](spellings[1]), tmp_path)


@pytest.mark.parametrize("criterion", [mr.MinRisk, mr.Minimax])
@pytest.mark.parametrize(("route", "loss"), CASES)
def test_a_capacity_is_its_text_without_a_guarantee(route, loss, criterion, tmp_path):
    by_flag = ROUTES[route](criterion(loss, capacity={"review": 0.1}))
    by_text = ROUTES[route](criterion(loss, limits=["P(review) <= 10%"], confidence=None))
    assert stored(by_flag, tmp_path) == stored(by_text, tmp_path)
    assert by_text.summary.capacity == {"review": 0.1}
    assert by_text.summary.price["review"] > 0
    assert np.mean(by_text.decide(ROWS, hard_capacity=True) == "review") <= 0.1


@pytest.mark.parametrize("text", ["P(review) <= 20%", "P(pass | bad) <= 10%", "P(bad | pass) <= 10%"])
def test_evaluate_and_monitor_give_one_verdict(text):
    policy, verdicts = mr.fit(mr.MinRisk(FIXED, limits=[text], confidence=None), ROWS, "class", model=P), set()
    for seed, drift in enumerate(np.linspace(-0.2, 0.8, 21)):
        rows = table(1_500, seed + 10)
        blurred = np.random.default_rng(seed).random(1_500) < abs(drift)
        rows["p"] = np.where(blurred, 1.0 if drift < 0 else np.resize([0.0, 0.2, 0.3, 0.4, 0.5], 1_500), rows["p"])
        with warnings.catch_warnings(action="ignore"):
            [measured] = mr.evaluate(policy, rows, "class").limit_checks
            [watched] = mr.monitor(policy, rows, "class").overall.limits
        assert (watched.text, watched.verdict) == (measured.text, measured.verdict)
        assert watched.rate == pytest.approx(measured.rate)
        verdicts.add(measured.verdict)
    assert {"held", "broken"} <= verdicts


def test_best_thresholds_takes_a_limit_as_text():
    by_flag = mr.best_thresholds(mr.NeymanPearson({"ok": 0.1}), ROWS["x"], ROWS["class"], positive="bad")
    criterion = mr.NeymanPearson(limits=["P(action=bad | class=ok) <= 10%"])
    assert mr.best_thresholds(criterion, ROWS["x"], ROWS["class"], positive="bad") == by_flag

"""Discriminants and worked steps must agree with the formulas, and with `decide`."""

import json

import numpy as np
import pytest
from scipy.stats import binom, norm, uniform

import minrisk as mr
from minrisk.explain.steps import explain

LOSS = mr.Loss({"discharge": {"normal": 0, "abnormal": 6}, "treat": {"normal": 1, "abnormal": 0}})


def test_each_form_is_its_formula():
    policy = mr.solve(mr.MinRisk(LOSS), {"normal": norm(0), "abnormal": norm(2)}, prior={"normal": 0.9})
    x = np.linspace(-3, 5, 9)
    joint = norm.pdf(x[:, None], [0, 2]) * [0.9, 0.1]
    posterior = joint / joint.sum(axis=1, keepdims=True)
    risk = -posterior @ LOSS.matrix.T
    for form, expected in {"joint": joint, "log-joint": np.log(joint), "posterior": posterior, "risk": risk}.items():
        assert policy.discriminants(x, form) == pytest.approx(expected)
    assert policy.discriminants(x) == pytest.approx(risk)
    with pytest.raises(mr.InputError, match="Did you mean 'log-joint'"):
        policy.discriminants(x, "log_joint")


def policies():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1500)
    table = {"x": rng.normal(2 * y), "amount": rng.uniform(1, 9, len(y))}
    per_row = mr.Loss({"no": {0: 0, 1: "amount"}, "review": {0: 0.5, 1: 0.5}, "yes": {0: 3, 1: 0}})
    fresh = {"x": np.append(rng.normal(1, 3, 300), [-1e4, 1e4]), "amount": rng.uniform(1, 9, 302)}
    options = {"model": "gaussian", "folds": 2, "calibrate": "affine"}
    yield mr.fit(mr.MinRisk(per_row, capacity={"review": 0.1}), table, y, **options), fresh
    yield mr.fit(mr.NeymanPearson({0: 0.05}), table, y, **options).with_prior({0: 0.9}), fresh
    yield mr.fit(mr.MinError(reject=0.4), table, y, novel={"reject": 0.02}, **options), fresh
    per_side = mr.MinRisk(per_row, limits=["P(review) <= 10% per side"], confidence=None)
    with_side = [rows | {"side": np.where(rows["amount"] > 5, "left", "right")} for rows in (table, fresh)]
    yield mr.fit(per_side, with_side[0], y, ignore=["side"], **options), with_side[1]
    yield mr.solve(mr.Minimax(), {0: norm(0), 1: norm(1), 2: norm(3, 2)}).with_prior({0: 0.7, 1: 0.2}), fresh
    lots = mr.solve(mr.NeymanPearson({0: 0.1}, randomize=True), {0: binom(10, 0.2), 1: binom(10, 0.5)})
    yield lots, {"x": rng.integers(3, 6, 300)}


def test_the_largest_rule_discriminant_and_the_worked_steps_give_the_action():
    for policy, table in policies():
        values, chosen = policy.discriminants(table), policy.action_index(table)
        assert values.argmax(axis=1).tolist() == chosen.tolist()
        for row in range(0, 300, 7):
            one = {name: column[row] for name, column in table.items()}
            steps = explain(policy.decider, policy.summary, one, id=None, seed=0, first_row=row)
            assert steps.action == policy.actions[chosen[row]]
            assert f"Decision: {steps.action}" in str(steps)
            assert list(steps.risk.values()) == pytest.approx(policy.risks(table)[row])
            if not steps.novel:
                compared = -np.array(list((steps.adjusted_risk or steps.risk).values()))
                assert compared == pytest.approx(values[row])
                assert steps.margin == pytest.approx(np.diff(np.sort(compared))[-1], abs=1e-12)
                assert compared[chosen[row]] == pytest.approx(compared.max())


def test_the_screening_problem_is_laid_out_as_in_a_textbook():
    cells = {"normal": {"high": 0.2, "low": 0.8}, "abnormal": {"high": 0.4, "low": 0.6}}
    policy = mr.solve(mr.MinRisk(LOSS), cells, prior={"normal": 0.9})
    lines = [" ".join(line.split()) for line in str(policy.explain("high")).splitlines()]
    assert {"normal 0.9 0.2 0.18 0.818182", "discharge 0 6 1.09091", "treat 1 0 0.818182"} <= set(lines)
    assert lines[-1] == "Decision: treat. Its risk is the least, 0.272727 below that of discharge."
    assert policy.explain({"x": "high"}) == policy.explain(["high"]) == policy.explain("high")


def test_a_price_and_a_draw_are_shown():
    capped = mr.solve(mr.MinError(reject=0.1, capacity={"reject": 0.05}), {"a": norm(0), "b": norm(2)})
    assert f"reject has a price of {capped.summary.price['reject']:.4f}" in str(capped.explain(1))
    lots = mr.solve(mr.Minimax(randomize=True), {"a": None, "b": None})
    for key in range(6):
        steps = lots.explain(None, id=key, seed=3)
        assert steps.action == lots.decide({"key": [key]}, id="key", seed=3)[0]
        assert "a with probability 0.5, b with probability 0.5" in str(steps)


def test_densities_beyond_floats_are_shown_as_logs_and_impossible_ones_as_null():
    steps = mr.solve(mr.MinError(), {"a": norm(), "b": uniform()}).explain(100)
    assert "log likelihood" in str(steps)
    assert json.loads(json.dumps(steps.to_dict(), allow_nan=False))["log_likelihood"]["b"] is None


def test_scores_have_no_densities_and_explain_takes_one_row():
    policy = mr.fit(mr.MinRisk(LOSS), {"p": [0.1, 0.3]}, model=mr.Scores(proba={"abnormal": "p"}))
    assert policy.explain(0.2).log_likelihood is None
    assert policy.explain(0.2).action == "treat"
    with pytest.raises(mr.InputError, match="needs class densities"):
        policy.discriminants([0.2], "joint")
    with pytest.raises(mr.InputError, match="one row, and was given 2"):
        policy.explain([0.2, 0.3])

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import minrisk as mr

ACT = mr.Loss({"act": "-(a + b)", "wait": 0})


def solved(loss, draws):
    return mr.solve(mr.MinRisk(loss), unknown=draws)


def normal_draws(count, seed=0):
    rng = np.random.default_rng(seed)
    return {"a": rng.normal(1, 3, count), "b": rng.normal(0, 1, count), "idle": rng.normal(size=count)}


def test_the_value_of_knowing_each_of_two_normals():
    summary = solved(ACT, normal_draws(100_000)).summary
    assert (summary.baseline_action, summary.rule) == ("act", ("always act",))
    assert abs(summary.risk + 1) < 3 * summary.standard_error
    assert summary.standard_error == pytest.approx(0.01, rel=0.05)
    assert summary.chance_best["act"] == pytest.approx(stats.norm.cdf(0.1**0.5), abs=0.005)
    assert summary.evpi == pytest.approx(0.824124, abs=0.015)
    for name, worth in {"a": 0.762708, "b": 0.083315, "idle": 0}.items():
        assert abs(summary.evppi[name] - worth) <= 3 * summary.evppi_standard_error[name] < 0.02


@pytest.mark.filterwarnings("ignore:The draws are too few")
def test_columns_of_no_worth_are_given_next_to_none_even_where_the_actions_tie():
    rng = np.random.default_rng(1)
    draws = {name: rng.normal(size=1000) for name in ["a", "b", *(f"idle{i}" for i in range(40))]}
    worth = solved(ACT, draws).summary.evppi
    assert np.mean([worth[f"idle{i}"] for i in range(40)]) < 0.003


def test_curved_and_discrete_columns_get_their_worth():
    rng = np.random.default_rng(2)
    draws = {"u": rng.normal(size=40_000), "k": rng.integers(0, 5, 40_000)}
    draws["kind"] = np.where(draws["k"] == 2, "middle", "other")
    summary = solved(mr.Loss({"act": "2 - u^2 - 3 * (k == 2)", "wait": 0}), draws).summary
    by_u = stats.chi2(1).expect(lambda square: square - 1.4, lb=1.4)
    assert summary.evppi == pytest.approx({"u": by_u, "k": 0.4, "kind": 0.4}, abs=0.02)


def test_the_sampling_error_allows_for_autocorrelated_chains_in_any_order():
    rng = np.random.default_rng(3)
    chains = signal.lfilter([1], [1, -0.9], rng.normal(size=(4, 5000)))
    draws = pd.DataFrame(
        {"chain": np.tile(np.arange(4), 5000), "draw": np.arange(20_000) // 4, "a": 5 + chains.T.ravel(), "b": 0.0}
    )
    summary = solved(ACT, draws).summary
    assert summary.standard_error == pytest.approx(10 / 20_000**0.5, rel=0.15)
    assert set(summary.evppi) == {"a", "b"}


def test_arviz_names_work_in_backticks():
    a, b, idle = normal_draws(500).values()
    names = ["chain", ("posterior", "theta[0]", "Choate"), ("posterior", "mu"), ("log_likelihood", "y[0]", "Choate")]
    draws = pd.DataFrame(dict(zip(names, [0, a, b, idle], strict=True)))
    summary = solved(mr.Loss({"act": "-`theta[0]` - mu", "wait": 0}), draws).summary
    assert summary.risk == pytest.approx(-(a + b).mean())
    assert list(summary.evppi) == ["theta[0]", "mu"]


def test_an_amount_is_the_best_for_the_draws_and_no_draw_is_stored(tmp_path):
    draws = normal_draws(4001)
    total = draws["a"] + draws["b"]
    policy = solved(mr.Loss.choosing("x", "4 * max(a + b - x, 0) + max(x - a - b, 0)"), draws)
    assert policy.summary.baseline_action == pytest.approx(np.sort(total)[3200], abs=1e-9)
    assert policy.summary.evpi == pytest.approx(policy.summary.risk)
    assert policy.summary.evppi["a"] == pytest.approx(5 * stats.norm.pdf(0.841621) * (10**0.5 - 1), abs=0.15)
    policy.save(tmp_path / "policy.json")
    assert (tmp_path / "policy.json").stat().st_size < 8000
    assert mr.load(tmp_path / "policy.json").decide({"id": [1, 2]}).tolist() == [policy.summary.baseline_action] * 2
    assert policy.explain(None).action == policy.summary.baseline_action


def test_a_lead_within_the_sampling_error_is_warned_of():
    with pytest.warns(mr.MinriskWarning, match="too few to tell"):
        solved(mr.Loss({"act": "a - 1", "wait": 0}), normal_draws(200))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda draws: draws.drop(columns="b"), "'b'"),
        (lambda draws: draws.assign(b=np.where(draws.index == 7, np.nan, 1)), "'b' is missing"),
        (lambda draws: draws[:5], "too few"),
        (lambda draws: draws.assign(**{".log_weight": 0.0}), "Resample"),
    ],
)
def test_bad_draws_are_refused(change, message):
    with pytest.raises(mr.InputError, match=message):
        solved(ACT, change(pd.DataFrame(normal_draws(100))))

"""A policy that orders tests is an ordinary policy: it decides, runs, explains, evaluates, saves and is drawn."""

import json
import pickle
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy.stats import bernoulli, norm

import minrisk as mr
from minrisk.cli.app import app
from tests import sequential_problems as problems
from tests.sequential_problems import PAIR, PANEL, PATIENTS, SCREENING, priced, screening

CHANCES = {test: np.array([[1 - healthy, 1 - ill], [healthy, ill]]) for test, (_, healthy, ill) in PANEL.items()}
EVERY_RESULT = dict(zip(PANEL, np.array(list(product([0, 1], repeat=3))).T, strict=True))


def step_risks(results):
    """The plain recursion. A result of None was done, and gave nothing."""
    joint = np.prod([[0.9, 0.1], *(CHANCES[test][x] for test, x in results.items() if x is not None)], axis=0)
    posterior = joint / joint.sum()
    risks = dict(zip(SCREENING.actions, SCREENING.matrix @ posterior, strict=True))
    for test in [test for test in PANEL if test not in results]:
        later = [min(step_risks(results | {test: x}).values()) for x in (0, 1)]
        risks[test] = PANEL[test][0] + CHANCES[test] @ posterior @ later
    return risks


def functions_for(results, calls):
    def function(test):
        def order(rows):
            calls.append((test, np.array(rows["id"]).tolist()))
            return results[test][np.array(rows["id"])]

        return order

    return {test: function(test) for test in results}


def test_the_next_step_and_its_risks_are_right_from_any_results_at_all():
    for state in product([0, 1, None, "not done"], repeat=3):
        results = {test: x for test, x in zip(PANEL, state, strict=True) if x != "not done"}
        row = {test: [x] for test, x in results.items()} | {f"{test}_done": [True] for test in results}
        risks, steps = step_risks(results), screening().explain(row)
        assert steps.risk | steps.test_risk == pytest.approx(risks)
        assert screening().decide(row)[0] == steps.action == min(risks, key=lambda step: round(risks[step], 9))


def test_results_beyond_where_the_policy_would_have_stopped_are_used():
    wandered = {f"sample_{use}": [int(use <= 12)] for use in range(1, 25)}
    policy = problems.repeated(2)
    assert policy.explain(wandered).test_risk["sample"] == pytest.approx(policy.summary.risk)
    assert policy.decide(wandered | {"sample_done": ["yes"]}).tolist() == ["first"]
    assert problems.repeated(1, 3).decide(wandered).tolist() == ["first"]


def test_a_far_out_row_is_explained_on_a_grid_too():
    steps = problems.repeated(4).explain({"sample_1": [30.0]})
    assert (steps.action, steps.test_risk["sample"]) == ("second", pytest.approx(1))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"A": [0, 2]}, r"row 2 .*no class can produce A = 2"),
        ({"A": [1], "A_done": ["perhaps"]}, "true or false"),
        (np.array([[1, 0, 1]]), "do not say which test"),
    ],
)
def test_results_that_cannot_be_used_are_refused(X, message):
    with pytest.raises(mr.InputError, match=message):
        screening().decide(X)


def test_results_that_contradict_each_other_are_refused():
    truth = priced(0.1, PAIR, {"a": 1}, {"b": 1}, repeat=2)
    with pytest.raises(mr.InputError, match="contradict"):
        mr.solve(mr.MinError(), PAIR, tests={"t": truth}).decide({"t_1": ["a"], "t_2": ["b"]})


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_run_calls_each_function_once_a_round_on_just_the_rows_that_need_it(table):
    calls, X = [], table({"id": np.arange(8), "A": [None] * 7 + [1]})
    actions, results = screening().run(X, functions_for(EVERY_RESULT, calls), return_results=True)
    assert calls == [("A", [0, 1, 2, 3, 4, 5, 6]), ("C", [7]), ("C", [4, 5, 6])]
    assert actions.tolist() == ["wait"] * 5 + ["treat", "wait", "treat"] == screening().decide(results).tolist()
    assert type(results) is type(X)
    assert screening().decide(X).tolist() == ["A"] * 7 + ["C"]


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (lambda rows: 1 / 0, "ZeroDivisionError"),
        (lambda rows: [1], "given 4 rows, and returned 1"),
        (lambda rows: None, "returned None"),
        (lambda rows: pd.Series([0, 1, 0, 1], rows.index[::-1]), "index"),
    ],
)
def test_a_failure_keeps_the_results_that_were_paid_for(broken, message):
    calls = []
    functions = functions_for(EVERY_RESULT, calls)
    with pytest.raises(mr.RunError, match=message) as failure:
        screening().run(pd.DataFrame({"id": range(8)}), functions | {"C": broken})
    assert screening().run(failure.value.results, functions).tolist() == ["wait"] * 5 + ["treat", "wait", "treat"]
    assert [test for test, _ in calls] == ["A", "C"]


def test_a_missing_function_is_noticed_before_anything_is_paid_for():
    with pytest.raises(mr.InputError, match="'B', 'C', which has no function"):
        screening().run({"id": [0]}, {"A": lambda rows: 1 / 0})


def test_a_test_that_gave_nothing_is_not_ordered_again():
    answers = iter([[1, 1], ["NA", 1], [1]])
    actions, results = problems.repeated(2).run(
        [{"id": 1}, {"id": 2}], {"sample": lambda rows: next(answers)}, return_results=True
    )
    assert actions.tolist() == ["second", "second"]
    assert [(row["sample_done"], row["sample_2"], row["sample_3"]) for row in results] == [
        (True, None, None),
        (None, 1, 1),
    ]


def test_vector_results_have_a_column_for_each_axis():
    pair = priced(0.01, PAIR, [bernoulli(0.2)] * 2, [bernoulli(0.8)] * 2, repeat=2)
    policy = mr.solve(mr.MinError(), PAIR, tests={"t": pair})
    answers = iter([[[0, 1]], {"x2": [1], "x1": [1]}])
    actions, results = policy.run({"id": [0]}, {"t": lambda rows: next(answers)}, return_results=True)
    assert (actions.tolist(), list(results)) == (["second"], ["id", "t_1_x1", "t_1_x2", "t_2_x1", "t_2_x2"])


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("options", [{}, {"limits": ("P(C) <= 20%",), "randomize": True}])
def test_evaluating_on_every_outcome_by_its_chance_gives_the_exact_figures(options):
    policy, X = screening(**options), {test: np.tile(x, 2) for test, x in EVERY_RESULT.items()}
    y = np.repeat([0, 1], 8)
    weights = np.prod([CHANCES[test][x, y] for test, x in X.items()], axis=0)
    measured = mr.evaluate(policy, X, np.array(PATIENTS)[y], sample_weight=weights)
    for key in ("risk", "class_risk", "test_cost", "tests_used", "action_share", "baseline_risk"):
        assert measured[key] == pytest.approx(policy.summary[key])
    expected = [(pytest.approx(0.2), "held")] * bool(options)
    assert [(one.rate, one.verdict) for one in measured.test_limits] == expected


def test_a_result_that_the_data_lacks_is_paid_for_and_warned_of():
    X = {"A": [1, 1], "B": [0, 0], "C": [None, None], "C_done": [True, None]}
    with pytest.warns(mr.MinriskWarning, match="On 1 of the 2 rows"):
        measured = mr.evaluate(screening(), X, PATIENTS)
    assert measured.test_cost == pytest.approx(1 + 9 + 1.5)


def test_a_limit_on_a_test_is_checked_on_new_rows():
    X = {test: np.ones(200) for test in PANEL}
    with pytest.warns(mr.MinriskWarning) as caught:
        measured = mr.evaluate(screening(limits=("P(C) <= 20%",), randomize=True), X, PATIENTS * 100)
    assert measured.test_limits[0].verdict == "broken"
    assert any("get the test C is broken" in str(warning.message) for warning in caught)


def test_a_random_rule_draws_once_for_all_of_a_rows_steps():
    policy, count = screening(limits=("P(C) <= 20%",), randomize=True), 2_000
    results = {"A": np.ones(count), "B": np.zeros(count), "C": np.ones(count)}
    X = {"id": np.arange(count)}
    actions, found = policy.run(X, functions_for(results, []), id="id", return_results=True)
    assert (policy.decide(found, id="id") == actions).all()
    assert np.mean(actions == "treat") == pytest.approx((0.2 - 0.105) / (0.305 - 0.105), abs=0.04)


def test_a_new_prior_gives_the_policy_for_that_prior():
    moved = screening().with_prior({"ill": 0.6})
    solved = mr.solve(mr.MinRisk(SCREENING), PATIENTS, prior={"ill": 0.6}, tests=problems.panel())
    assert moved.summary.rule == solved.summary.rule != screening().summary.rule
    assert moved.summary.risk == pytest.approx(solved.summary.risk)
    guarded = problems.oil_regret(randomize=False)
    moved = guarded.with_prior({"dry": 0.9, "wet": 0.05})
    assert (moved.summary.rule, moved.summary.class_risk) == (guarded.summary.rule, guarded.summary.class_risk)
    steps = moved.explain(None)
    assert steps.adjusted_risk[steps.runner_up] - steps.test_risk["survey"] == pytest.approx(steps.margin)


def test_it_survives_a_file_and_a_pickle_and_damage_is_noticed(tmp_path):
    policy, X = screening(limits=("P(C) <= 20%",), randomize=True), {"A": [None, 0, 1] * 20}
    policy.save(path := tmp_path / "policy.json")
    for copy in (mr.load(path), pickle.loads(pickle.dumps(policy))):
        assert (copy.summary, copy.decide(X).tolist()) == (policy.summary, policy.decide(X).tolist())
    content = json.loads(path.read_text())
    for lookahead in (None, content["lookahead"] | {"surcharges": [[[0, 0]]]}, {"kind": "os.system"}):
        path.write_text(json.dumps(content | {"lookahead": lookahead}))
        with pytest.raises(mr.InputError, match="damaged"):
            mr.load(path)


@pytest.mark.parametrize(
    "use",
    [
        lambda policy: mr.to_sql(policy, "duckdb"),
        lambda policy: policy.decide({"x": [0]}, hard_capacity=True),
        lambda policy: policy.decide({"x": [0]}, limits=["count(action=first) <= 1"]),
        lambda policy: mr.curves.risk_by_limit(policy),
        lambda policy: policy.discriminants({"x": [0]}),
        lambda policy: policy.trace_surfaces({"x": (0, 1)}),
        lambda policy: policy.with_prior("estimate", {"x": [0]}),
        lambda policy: mr.evaluate(policy, {"x": [0, 1]}, PAIR, against=policy),
        lambda policy: mr.curves.roc(policy),
        lambda policy: mr.curves.risk_by_prior(policy),
        lambda policy: mr.plot.densities(policy, ax=Figure().add_subplot()),
        lambda policy: mr.plot.conditional_risk(policy, ax=Figure().add_subplot()),
    ],
)
def test_what_needs_one_step_decisions_is_refused(use, with_free_look):
    with pytest.raises(mr.InputError, match="does not go with a policy that orders tests"):
        use(with_free_look)


@pytest.fixture(scope="module")
def with_free_look():
    lab = priced(0.1, PAIR, bernoulli(0.1), bernoulli(0.9))
    return mr.solve(mr.MinError(), {"first": norm(0), "second": norm(1)}, tests={"<lab>": lab})


def test_the_report_has_the_tests_and_both_plots(with_free_look, tmp_path):
    mr.write_report(with_free_look, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("What it buys", "Which test to order", "When to stop", "&lt;lab&gt;"))
    assert "<lab>" not in page
    assert with_free_look.surfaces() == ()


def test_the_plots_show_the_policy():
    labels = {text.get_text() for text in mr.plot.tree(problems.oil(), ax=Figure().add_subplot()).texts}
    # Raiffa's wildcatter: the survey is worth 22.5, and after "open or closed" drilling is worth 32.5 / 0.59.
    assert labels == {"survey: -22.5", "none (41.0%)", "leave: 0", "open or closed (59.0%)", "drill: -55.1"}
    bars = mr.plot.boundaries(problems.thresholds(), ax=Figure().add_subplot()).patches
    assert [bar.get_y() for bar in bars] == pytest.approx([0, 0.084211, 0.566667, 0, 0.2], abs=1e-5)


def test_the_commands_solve_decide_and_evaluate(tmp_path, monkeypatch, capsys):
    def command(line):
        app(line.split(), standalone_mode=False)
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    problem = "[classes.a]\n[classes.b]\n[tests.t]\ncost = {a = 0.01, b = 0.02}\nrepeat = 'unlimited'\n"
    (tmp_path / "p.toml").write_text(problem + "classes.a = {no = 0.8, yes = 0.2}\nclasses.b = {no = 0.2, yes = 0.8}")
    summary = json.loads(command("solve p.toml --horizon 3 --criterion minimax-regret -o p.json --json"))
    assert (summary["criterion"], summary["tests_used"]) == ("minimax-regret", {"t": pytest.approx(2.32)})
    (tmp_path / "rows.csv").write_text("y,t_1,t_2,t_3\na,no,no,\nb,yes,no,yes\n")
    measured = json.loads(command("evaluate p.json rows.csv --target y --json"))
    assert (measured["risk"], measured["error"]) == pytest.approx(((2 * 0.01 + 3 * 0.02) / 2, 0))
    (tmp_path / "new.csv").write_text("id,t_1,t_2\n1,,\n2,no,no\n3,no,yes\n")
    assert [line.split(",")[-1] for line in command("decide p.json new.csv").split()] == ["action", "t", "a", "t"]
    (tmp_path / "p.toml").write_text(problem.replace("repeat", "repeats"))
    with pytest.raises(mr.InputError, match=r"Unknown key 'repeats' in \[tests.t\]"):
        command("solve p.toml")


def test_draws_serve_in_place_of_their_mean_where_there_are_tests_too():
    free = {"healthy": norm(0, 1), "ill": norm(1, 1)}
    lab = mr.Test(0.05, classes={"healthy": bernoulli(0.1), "ill": bernoulli(0.8)})
    policy = mr.solve(mr.MinError(), free, tests={"lab": lab}, observations=2)
    random = np.random.default_rng(0)
    is_ill = random.random(200) < 0.5
    results = {"lab": random.binomial(1, np.where(is_ill, 0.8, 0.1))}
    draws, y = {"x1": random.normal(is_ill), "x2": random.normal(is_ill)}, np.where(is_ill, "ill", "healthy")
    means = {"mean": (draws["x1"] + draws["x2"]) / 2}
    assert str(policy.reasons(draws | results)) == str(policy.reasons(means | results))
    assert str(mr.monitor(policy, draws | results, y)) == str(mr.monitor(policy, means | results, y))

"""Each pair of features gives the right answer by every route, or is refused with its reason.

Python is checked against plain arithmetic, and the other routes against Python. Spark's turn is in tests/deploy.
"""

import json
from contextlib import closing, suppress
from functools import partial

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.cli.app import app
from minrisk.learn.inputs import read_task
from minrisk.learn.procedures import across_splits
from minrisk.solver.costs import limit_costs
from tests.deploy.databases import DuckDB
from tests.pairs import log
from tests.pairs.log import LAB_PRICE, LOSS, PAIRS, PLACES, drifted, figures, fitted, loans, roles, to_decide

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
_FLAGS = {"groups": "--group", "time": "--time", "counts": "--count"}


def each(pairs):
    return pytest.mark.parametrize("pair", pairs, ids="+".join)


def working(*features):
    return [pair for pair in PAIRS if pair not in log.REFUSED and set(features) <= set(pair)]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command line on `table`, and gives what it prints."""
    monkeypatch.chdir(tmp_path)
    lines = [f"{action},{row['good']},{row['bad']}" for action, row in LOSS.items()]
    (tmp_path / "loss.csv").write_text("\n".join(["action,good,bad", *lines]))
    (tmp_path / "tests.toml").write_text(f'[tests.lab]\ncost = {LAB_PRICE}\ncolumns = ["bureau"]')

    def run(words, table, *flags):
        table.write_csv("rows.csv")
        # Monitoring exits when it finds something.
        with suppress(SystemExit):
            app([*words.split(), "rows.csv", *flags], standalone_mode=False)
        return capsys.readouterr().out

    return run


def role_flags(pair):
    return [word for role, column in roles(pair).items() for word in (_FLAGS[role], column)]


def fit_flags(pair):
    flags = [*role_flags(pair), *(["--tests", "tests.toml"] if "tests" in pair else [])]
    flags += [f"--limit={text}" for text in log.limits(pair)] + [f"--ignore={name}" for name in log.ignored(pair)]
    flags += [f"--leaves={log.LEAVES}"] if "leaves" in pair else []
    return [
        *flags,
        "--target=outcome",
        "--loss=loss.csv",
        "--model=naive-bayes",
        "--folds=2",
        "--json",
        "--output=policy.json",
    ]


def with_outcomes(policy, pair):
    """The new rows, with each one's final action, what it paid, and how many cases it stands for."""
    table, bought = loans(1), np.zeros(len(loans(1)))

    def lab(rows):
        bought[rows["id"]] = 1
        return table["bureau"].gather(rows["id"])

    actions = policy.run(table.drop("bureau"), {"lab": lab}) if policy.tests else policy.decide(table)
    paid = [LOSS[action][label] for action, label in zip(actions, table["outcome"], strict=True)] + LAB_PRICE * bought
    size = table["cases"] if "counts" in pair else 1
    return table.with_columns(action=pl.Series(actions.tolist()), paid=paid, bought=bought, size=size)


def mean(table, values):
    return table.select((values * pl.col("size")).sum() / pl.col("size").sum()).item()


@each(log.REFUSED)
def test_a_refused_pair_gets_its_reason_in_python_and_on_the_command_line(pair, command):
    _, reason = log.REFUSED[pair]
    for route in (lambda: fitted(pair), lambda: command("fit", loans(0), *fit_flags(pair))):
        with pytest.raises(mr.InputError, match=reason):
            route()


@each([pair for pair in working() if not {"reasons", "monitoring"} & set(pair)])
def test_every_route_gives_the_same_policy_actions_and_figures(pair, command):
    policy, new = fitted(pair), to_decide(pair)
    actions, measured = policy.decide(new).tolist(), mr.evaluate(policy, loans(1), "outcome", **roles(pair))
    assert len(set(actions)) >= 3
    assert (policy.summary.measured_on == "backtest") == ("time" in pair)

    assert figures(json.loads(command("fit", loans(0), *fit_flags(pair)))) == pytest.approx(figures(policy.summary))
    assert pl.read_csv(command("decide policy.json", new).encode())["action"].to_list() == actions
    printed = command("evaluate policy.json", loans(1), "--target=outcome", "--json", *role_flags(pair))
    assert figures(json.loads(printed)) == pytest.approx(figures(measured))

    policy.save("saved.json")
    loaded = mr.load("saved.json")
    assert (loaded.decide(new).tolist(), loaded.summary) == (actions, policy.summary)
    assert mr.evaluate(loaded, loans(1), "outcome", **roles(pair)) == measured

    if policy.tests:
        with pytest.raises(mr.InputError, match=r"SQL.*orders tests.*Use policy.run"):
            mr.to_sql(loaded, "duckdb")
        return
    database = DuckDB()
    with closing(database.connection):
        database.load(new.to_arrow())
        assert [row[-1] for row in sorted(database.run(mr.to_sql(loaded, "duckdb"))[1])] == actions


@each([pair for pair in working() if not {"reasons", "monitoring"} & set(pair)])
def test_figures_limits_and_quotas_agree_with_plain_arithmetic(pair):
    policy = fitted(pair)
    table, measured = with_outcomes(policy, pair), mr.evaluate(policy, loans(1), "outcome", **roles(pair))
    checks = {check.text: check.rate for check in measured.limit_checks}
    assert (measured.rows, measured.risk) == (table["size"].sum(), pytest.approx(mean(table, pl.col("paid"))))
    assert len(checks) == len(log.limits(pair))
    assert not {"customer", "cases", "id"} & set(policy.columns)
    if "groups" in pair:
        others = {role: column for role, column in roles(pair).items() if role != "groups"}
        assert measured.risk_interval != mr.evaluate(policy, loans(1), "outcome", groups=False, **others).risk_interval
    if "time" in pair:
        assert sum(period.rows for period in measured.periods) == measured.rows
        for period in measured.periods:
            rows = table.filter(pl.col("day").cast(str).is_between(pl.lit(period.start), pl.lit(period.end)))
            assert period.risk == pytest.approx(mean(rows, pl.col("paid")))
    if "limits" in pair:
        regions = table.filter(outcome="bad").partition_by("region")
        worst = max(mean(rows, pl.col("action") == "approve") for rows in regions)
        assert checks[log.LIMITS["limits"]] == pytest.approx(worst)
        assert worst <= 0.25
    for feature, uses in {"quotas": pl.col("action") == "review", "quotas on tests": pl.col("bought")}.items():
        if feature in pair:
            used = table.group_by("day").agg(used=uses.sum())["used"]
            assert used.max() == PLACES == checks[log.LIMITS[feature]]
            # Beside a guarantee the quota is priced into the rule, which leaves some days with places to spare.
            assert used.min() == PLACES or "limits" in pair
    if "tests" in pair:
        assert 0 < measured.tests_used["lab"] == pytest.approx(mean(table, pl.col("bought")))
    if "limits on tests" in pair:
        assert measured.tests_used["lab"] == pytest.approx(0.25, abs=0.06)


@each([pair for pair in working("counts") if "reasons" not in pair])
def test_counts_give_what_repeated_rows_give(pair, monkeypatch):
    # Without counts, `fit` would take repeated rows for the copies that a join leaves.
    monkeypatch.setattr("minrisk.learn.dependence.copies_of", lambda *given: None)

    def repeated(table):
        return table[np.repeat(np.arange(len(table)), table["cases"])]

    other = tuple(feature for feature in pair if feature != "counts")
    policy, twin = fitted(pair), log.fit_with(partial(mr.fit, groups=False), other, repeated(loans(0)))
    assert figures(policy.summary) == pytest.approx(figures(twin.summary))
    assert policy.decide(to_decide(pair)).tolist() == twin.decide(to_decide(pair)).tolist()
    assert policy.decider.reference == twin.decider.reference
    measured = mr.evaluate(policy, loans(1), "outcome", **roles(pair))
    assert figures(measured) == pytest.approx(
        figures(mr.evaluate(policy, repeated(loans(1)), "outcome", **{"groups": False} | roles(other)))
    )

    if "monitoring" in pair:
        table = drifted().with_columns(outcome=pl.when(pl.col("id") % 3 > 0).then("outcome"))
        assert mr.monitor(policy, table, "outcome", counts="cases") == mr.monitor(policy, repeated(table), "outcome")


@each(working("reasons"))
def test_reasons_explain_the_action_that_is_taken(pair, command):
    policy, new = fitted(pair), drifted() if "monitoring" in pair else loans(1)
    reasons, actions = policy.reasons(new, n=2), policy.decide(new)
    assert reasons.action.tolist() == actions.tolist()
    assert reasons.start + reasons.contributions.sum(axis=1) == pytest.approx(reasons.margin)
    columns = {"region, debt, income", "lab"} if "tests" in pair else {"region", "debt", "income", "bureau"}
    assert set(reasons.features) == (set(policy.columns) if "leaves" in pair else columns)
    if "limits" not in pair:
        risks, rows = policy.risks(new), np.arange(len(new))
        taken, next_best = ([policy.actions.index(one) for one in some] for some in (actions, reasons.runner_up))
        assert reasons.margin == pytest.approx(risks[rows, next_best] - risks[rows, taken])
    is_overruled = reasons.settled_by == "capacity"
    assert (is_overruled.tolist(), is_overruled.any()) == ((reasons.margin < 0).tolist(), "quotas" in pair)

    policy.save("policy.json")
    assert mr.load("policy.json").reasons(new, n=2).contributions.tolist() == reasons.contributions.tolist()
    printed = pl.read_csv(command("decide policy.json", new, "--reasons=2").encode(), infer_schema_length=None)
    printed = printed.with_columns(pl.col("reason_1_size").fill_null(float("nan")))
    for name in ("action", "reason_1", "reason_1_size", "reason_2", "runner_up", "margin", "settled_by"):
        assert printed[name].to_list() == pytest.approx(reasons.to_dict()[name].tolist(), nan_ok=True)


@each(working("monitoring"))
def test_monitoring_is_quiet_on_like_rows_and_names_a_column_that_moved(pair, command):
    policy, options = fitted(pair), log.monitoring_options(pair)
    calm, moved = (mr.monitor(policy, table, "outcome", **options) for table in (loans(1), drifted()))
    table = with_outcomes(policy, pair)
    assert calm.ok
    assert calm.overall.risk == pytest.approx(mean(table, pl.col("paid")))
    assert calm.overall.action_share == pytest.approx(
        {action: mean(table, pl.col("action") == action) for action in LOSS}
    )
    assert [(one.text, one.verdict) for one in calm.overall.limits] == [(text, "held") for text in log.limits(pair)]
    assert sum(period.rows for period in calm.periods) == (len(table) if "time" in pair else 0)
    assert (moved.ok, moved.findings[0].column) == (False, "debt")

    policy.save("policy.json")
    assert mr.monitor(mr.load("policy.json"), drifted(), "outcome", **options) == moved
    flags = [*role_flags(pair), *(["--every=4d"] if "time" in pair else [])]
    printed = command("monitor policy.json", drifted(), "--target=outcome", "--json", *flags)
    assert figures(json.loads(printed)) == pytest.approx(figures(moved))


def test_a_conflict_with_a_quota_says_that_its_share_is_of_the_rows():
    limits = ["P(approve | bad) <= 5%", "P(decline | good) <= 5%", "count(review) <= 3 per day"]
    criterion, columns = mr.MinRisk(log.LOSS, limits=limits, confidence=None), ["debt", "income", "day", "outcome"]
    with pytest.raises(mr.InfeasibleError, match=r"% of the rows for count\(review\)"):
        mr.fit(criterion, log.loans(0)[columns], "outcome", model="logistic", ignore=["day"], folds=0)


def test_a_slack_limit_s_vanishing_multiplier_does_not_hide_what_another_costs():
    loss = {"approve": {"good": 0, "bad": 1}, "decline": {"good": 1, "bad": 0}}
    criterion = mr.MinRisk(loss, limits=["P(approve | bad) <= 10%", "P(bad | approve) <= 40%"], confidence=None)
    task = read_task(criterion, loans(0)["debt", "income", "outcome"], "outcome", "logistic", folds=2)
    found = across_splits(task, task.splitter(task.cases))
    population = found.sample.under_posteriors()
    delivered, price = population.outcome(found.solution.rule.parts[0]), found.solution.dual.multipliers[0]
    plain, tuned = (limit_costs(found.goal, population, delivered, np.array([price, slack])) for slack in (0, 1e-190))
    assert list(tuned.values()) == pytest.approx(list(plain.values()), abs=1e-4)
    assert next(iter(tuned.values())) > 0.01

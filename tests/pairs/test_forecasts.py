"""Each kind of forecast, with each feature, gives the right answer by every route, or is refused with its reason.

Python is checked against plain arithmetic, and the other routes against Python. Spark's turn is in tests/deploy.
"""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from benchmarks import forecast_promises
from tests.deploy.databases import DuckDB
from tests.pairs import shop
from tests.pairs.log import figures
from tests.pairs.shop import CASES, FEATURES, KINDS, PLACES, ROOM, SHARE, Case, fitted, sales
from tests.pairs.test_pairs import command  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
# One case alone would take a tenth of the time.
WORKING = [case for case in CASES if not case.refusal and case != ("shared capacity", ("aim",))]
_SLOW_TO_FIT = ("estimated chances", "service level", "shared capacity")
_FLAGS = {"groups": "group", "counts": "count", "sample_weight": "weight"}


def turn(case):
    """Among the cases of any one turn, each feature meets one kind."""
    return (list(KINDS).index(case.name) - FEATURES.index(case.given[-1])) % len(KINDS)


def each(cases):
    def marks(case):
        is_quick = turn(case) == 0 and len(case.given) == 1 and case.name not in _SLOW_TO_FIT
        return [] if is_quick else [pytest.mark.slow]

    return pytest.mark.parametrize("case", [pytest.param(case, id=str(case), marks=marks(case)) for case in cases])


def loss_file(case, price, name):
    formulas = case.formulas(price)
    rows = [{"action": key} | (own if isinstance(own, dict) else {"loss": own}) for key, own in formulas.items()]
    pl.DataFrame([{key: str(cell) for key, cell in row.items()} for row in rows]).write_csv(name)
    return name


def flags_of(case, options):
    flags = [f"--target={case.kind.target}", "--json"]
    for name, given in options.items():
        if name == "realised_loss":
            flags.append(f"--realised-loss={loss_file(case, '2 * price', 'realised.csv')}")
        elif name == "unlabelled":
            flags.append("--unlabelled-at-random")
        elif isinstance(given, mr.Forecast):
            flags += [f"--quantile={level}={column}" for level, column in given.quantiles.items()]
        else:
            flags += [f"--{_FLAGS.get(name, name)}={one}" for one in (given if isinstance(given, list) else [given])]
    return flags


def fit_flags(case):
    flags = [*flags_of(case, case.options), *(f"--limit={text}" for text in case.limits), "--output=policy.json"]
    flags += [f"--confidence={'none' if case.has('aim') else 0.8}"] if any("P(" in text for text in case.limits) else []
    flags += ["--randomize"] if case.has("randomize") else []
    flags += [f"--capacity={'order' if case.kind.is_numeric else 'act'}={SHARE}"] if case.has("capacity") else []
    if case.kind.is_numeric:
        return [*flags, "--choose=order", "--low=0", f"--loss-formula={case.formulas(case.price)['order']}"]
    return [*flags, f"--loss={loss_file(case, case.price, 'loss.csv')}"]


def loss_of(case, table, actions):
    """What these actions lose, had the outcome been the one that was seen."""
    prices, outcome = table["price"].to_numpy(), table[case.kind.target].to_numpy()
    price = 2 * prices if case.has("realised loss") else prices if case.has("loss by row") else 1
    if case.kind.is_numeric:
        return 4 * np.maximum(outcome - actions, 0) + price * np.maximum(actions - outcome, 0)
    if case.kind.target == "demand":
        return np.where(actions == "act", price * np.maximum(95 - outcome, 0), np.maximum(outcome - 95, 0))
    return price * (actions == "act") - (6 * (outcome == "yes") if case.kind.target == "visit" else outcome)


def shares_of(policy, table):
    """The policy's actions, each with its chance on every row."""
    if policy.summary.choice or not (policy.decider.explore or policy.decider.rule.is_random):
        return [(table["action"].to_numpy(), 1.0)]
    return [(np.full(len(table), one), own) for one, own in zip(policy.actions, policy.chances(table).T, strict=True)]


def score_of(case, policy, table, actions):
    """Doubly robust, where the action changes the outcome."""
    if "taken" not in case.roles:
        return loss_of(case, table, actions)
    expected = policy.risks(table)[np.arange(len(table)), (actions == "act").astype(int)]
    weight = (table["sent"].to_numpy() == actions) / table["chance"].to_numpy()
    return expected + weight * (loss_of(case, table, actions) - expected)


def rate_of(case, policy, table):
    outcome, size = table[case.kind.target].to_numpy(), table["size"].to_numpy()
    if case.kind.is_numeric:
        return np.average(outcome > table["action"].to_numpy(), weights=size)
    acts = sum((actions == "act") * share for actions, share in shares_of(policy, table))
    if case.kind.target == "demand":
        return np.average(acts, weights=size * (outcome < 95))
    weight = (table["sent"].to_numpy() == "act") / table["chance"].to_numpy()
    if case.kind.target == "spend":
        return np.average(outcome < 4, weights=size * acts * weight)
    expected = policy.posterior(table)[:, 1, 0]
    return np.average(expected + weight * ((outcome == "no") - expected), weights=size * acts)


def labelled(case, table):
    """With how much each row counts."""
    size = (pl.col("cases") if case.has("counts") else 1) * (pl.col("weight") if case.has("weights") else 1)
    return table.with_columns(size=size).drop_nulls(case.kind.target)


@each([case for case in CASES if case.refusal])
def test_a_refused_pair_gets_its_reason_in_python_and_on_the_command_line(case, command):  # noqa: F811
    for route in (lambda: fitted(case), lambda: command("fit", case.table(0), *fit_flags(case))):
        with pytest.raises((mr.InputError, mr.InfeasibleError), match=case.refusal):
            route()


@each([case for case in WORKING if turn(case) % 2 == 0 or case.name not in _SLOW_TO_FIT])
def test_figures_limits_and_quotas_agree_with_plain_arithmetic(case):
    policy, table = fitted(case), case.table(1)
    measured = mr.evaluate(policy, table, case.kind.target, **case.roles)
    decided = table.with_columns(action=pl.Series(policy.decide(table).tolist()))
    known = labelled(case, decided)
    actions, size = known["action"].to_numpy(), known["size"].to_numpy()
    assert len(set(actions)) > 1
    assert not {"customer", "cases", "weight", "id", "sent", "chance", case.kind.target} & set(policy.columns)
    assert (policy.summary.measured_on == "backtest") == case.has("time", "delay")
    assert policy.summary.measured_on != "training" or case.has("no folds")

    # Estimated chances are only near the true ones.
    is_rough = case.name == "estimated chances"
    near = {"abs": 0.15} if is_rough else {}
    scores = sum(share * score_of(case, policy, known, own) for own, share in shares_of(policy, known))
    assert measured.risk == pytest.approx(np.average(scores, weights=size), **near)
    low, high = policy.summary.risk_interval or measured.risk_interval
    assert policy.summary.risk == pytest.approx(measured.risk, abs=1.5 * (high - low))
    if case.has("against"):
        theirs = score_of(case, policy, known, known[case.roles["against"]].to_numpy())
        assert measured.against.risk == pytest.approx(np.average(theirs, weights=size), **near)
    elif "taken" in case.roles:
        paid = loss_of(case, known, known["sent"].to_numpy())
        assert measured.against.risk == pytest.approx(np.average(paid, weights=size))
    for period in measured.periods:
        inside = known["day"].cast(str).is_between(pl.lit(period.start), pl.lit(period.end)).to_numpy()
        assert period.risk == pytest.approx(
            np.average(scores[inside], weights=size[inside]), abs=0.5 if is_rough else 1e-9
        )

    checks = {check.text: check.rate for check in measured.limit_checks}
    for text in set(case.limits) - {text for text in case.limits if text.endswith("per day")}:
        parts = known.partition_by("region") if text.endswith("region") else [known]
        rate = max(rate_of(case, policy, one) for one in parts)
        assert checks[text] == pytest.approx(rate, abs=0.06 if is_rough or case.kind.target == "spend" else 1e-9)
    if case.has("quota"):
        uses, most = (pl.col("action"), ROOM) if case.kind.is_numeric else (pl.col("action") == "act", PLACES)
        used = decided.group_by("day").agg(used=uses.sum())["used"].max()
        assert used == pytest.approx(most) == checks[case.limits[-1]]
        assert used <= most
    if case.has("capacity"):
        assert np.mean(actions == "act") == pytest.approx(SHARE, abs=0.07)
    if case.has("leaves"):
        assert len(np.unique(policy.posterior(table) if policy.classes else policy.risks(table), axis=0)) <= shop.LEAVES


@each([case for case in WORKING if turn(case) == 0 or (turn(case) == 3 and len(case.given) == 1)])
def test_every_route_gives_the_same_policy_actions_and_figures(case, command):  # noqa: F811
    policy, new = fitted(case), case.table(1)
    actions, measured = policy.decide(new).tolist(), mr.evaluate(policy, new, case.kind.target, **case.roles)
    printed = command("fit", case.table(0), *fit_flags(case))
    assert figures(json.loads(printed)) == pytest.approx(figures(policy.summary))
    assert pl.read_csv(command("decide policy.json", new).encode())["action"].to_list() == pytest.approx(actions)
    printed = command("evaluate policy.json", new, *flags_of(case, case.roles))
    assert figures(json.loads(printed)) == pytest.approx(figures(measured))

    policy.save(path := Path("saved.json"))
    loaded = mr.load(path)
    assert (loaded.decide(new).tolist(), loaded.summary) == (actions, policy.summary)
    assert mr.evaluate(loaded, new, case.kind.target, **case.roles) == measured

    if case.sql_refusal:
        with pytest.raises(mr.InputError, match=case.sql_refusal):
            mr.to_sql(loaded, "duckdb")
        return
    query = mr.to_sql(loaded, "duckdb")
    database = DuckDB()
    with closing(database.connection):
        database.load(new.to_arrow())
        assert [row[-1] for row in sorted(database.run(query)[1], key=lambda row: row[0])] == pytest.approx(actions)


@pytest.mark.parametrize("name", ["campaign", "named actions", "shared capacity"])
def test_incomplete_rows_and_earlier_ones_use_up_a_quota(name):
    case = Case(name, ("loss by row",) if name == "shared capacity" else ("quota", "loss by row"))
    policy, new = fitted(case), sales(1).with_columns(price=pl.when(pl.col("id") % 40 > 0).then("price"))
    fallback, most = (60.0, ROOM) if case.kind.is_numeric else ("act", PLACES)
    earlier = pl.DataFrame({"day": new["day"].unique(), "action": fallback})
    actions = policy.decide(new, on_missing=fallback, after=earlier)
    assert set(actions[::40]) == {fallback}
    both = pl.concat([earlier, new.select("day", action=pl.Series(actions.tolist()))])
    used = both.group_by("day").agg(
        used=(pl.col("action") if case.kind.is_numeric else pl.col("action") == "act").sum()
    )
    assert used["used"].max() == pytest.approx(most)


@pytest.mark.parametrize("name", ["campaign", "named actions"])
def test_a_hard_capacity_goes_to_the_rows_that_gain_most(name):
    policy, new = fitted(Case(name, ("capacity",))), sales(1).with_columns(pl.col("x") + 1)
    acts, gain = policy.decide(new, hard_capacity=True) == "act", -np.diff(policy.risks(new))[:, 0]
    assert acts.sum() == SHARE * len(new)
    assert gain[acts].min() >= gain[~acts].max()


@pytest.mark.slow
def test_the_interval_under_a_shared_capacity_is_as_wide_as_the_figure_varies():
    """Each row's order takes room from the others, which its own loss does not show."""
    policy = fitted(Case("shared capacity", ("no folds",)))
    found = [
        mr.evaluate(policy, sales(seed, 4 * 600).with_columns(day=pl.col("id") // 54), "demand") for seed in range(24)
    ]
    widths = [np.diff(one.risk_interval) / (2 * 1.96) for one in found]
    assert np.mean(widths) == pytest.approx(np.std([one.risk for one in found], ddof=1), rel=0.3)


def test_rows_that_always_got_one_action_for_a_hidden_reason_widen_the_figures_of_the_other():
    world = forecast_promises.WORLDS["campaign, some never left alone"]
    rows = world.draw(np.random.default_rng(0), 4_000)
    table = rows.select("x", "z", "sent", "chance", "visit")
    summary = mr.fit(mr.MinRisk(world.loss), table, folds=2, **world.defaults).summary
    low, high = summary.action_risk_interval["none"]
    assert low < -10 * rows["left"].mean() < high
    assert summary.unsupported_share == pytest.approx({"none": (rows["chance"] == 1).mean(), "email": 0})


@pytest.mark.parametrize("confidence", [0.8, None])
def test_a_campaigns_share_is_kept_beside_a_limit_on_outcomes(confidence):
    world = forecast_promises.WASTED
    rows, new = (world.draw(np.random.default_rng(1), count) for count in (1_500, 10_000))
    criterion = mr.MinRisk(
        world.loss, limits=["P(no | email) <= 50%"], capacity={"email": SHARE}, confidence=confidence
    )
    policy = mr.fit(criterion, rows.select("x", "z", "sent", "chance", "visit"), folds=3, **world.defaults)
    assert np.mean(policy.decide(new) == "email") == pytest.approx(SHARE, abs=0.03)

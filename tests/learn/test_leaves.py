import pickle
import sqlite3
from contextlib import closing
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import minrisk as mr
from minrisk.cli.app import app
from minrisk.evidence.models.forks import paths
from tests.learn.card import LOSS, applicants, by_hand

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
AMOUNTS = {"approve": {"good": 0, "bad": "5 * amount"}, "decline": {"good": 1, "bad": 0}}
CRITERIA = {
    "plain": mr.MinRisk(LOSS),
    "amounts": mr.MinRisk(AMOUNTS),
    "review": mr.MinRisk(LOSS | {"review": {"good": 0.4, "bad": 0.4}}, capacity={"review": 0.2}),
    "minimax": mr.Minimax(LOSS),
    "aimed": mr.MinRisk(LOSS, limits=["P(approve | bad) <= 3%"], confidence=None),
    "certified": mr.MinRisk(AMOUNTS, limits=["P(approve | bad) <= 10% per region"]),
    "neyman-pearson": mr.NeymanPearson({"bad": 0.15}),
}


def fit(criterion, table, **options):
    return mr.fit(criterion, table, "outcome", **{"model": "naive-bayes", "folds": 2, "leaves": 8} | options)


@pytest.fixture(scope="module", params=CRITERIA)
def policy(request):
    return fit(CRITERIA[request.param], applicants(0))


@pytest.fixture(scope="module")
def awkward():
    """Gaps in every column, unseen categories, and many values right at a cut."""
    table, random = applicants(1, 600), np.random.default_rng(0)
    for name in ("age", "debt", "income", "amount"):
        table[name][random.random(600) < 0.1] = np.nan
    table["job"][::7] = "poet"
    return table


def test_the_printed_rule_gives_every_row_its_action(policy, awkward):
    actions = policy.decide(awkward).tolist()
    assert by_hand(policy.summary.rule, awkward) == actions
    assert len(set(actions)) > 1
    assert "astronaut" not in policy.decider.evidence.model_dump_json()


def test_the_file_a_pickle_and_sql_give_the_same_actions(policy, awkward, tmp_path):
    policy.save(tmp_path / "policy.json")
    actions = policy.decide(awkward).tolist()
    for copy in (mr.load(tmp_path / "policy.json"), pickle.loads(pickle.dumps(policy))):
        assert (copy.decide(awkward).tolist(), copy.summary) == (actions, policy.summary)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE cases ({', '.join(awkward)})")
        rows = zip(*(column.tolist() for column in awkward.values()), strict=True)
        database.executemany(f"INSERT INTO cases VALUES ({', '.join('?' * len(awkward))})", rows)
        assert [row[-1] for row in database.execute(mr.to_sql(policy, "sqlite"))] == actions


def test_each_leaf_has_ten_rows_and_no_fork_parts_leaves_that_agree(policy):
    tree = policy.decider.short_rule
    _, rows = np.unique(policy.posterior(applicants(0)), axis=0, return_counts=True)
    assert (len(rows), rows.min() >= 10) == (len(tree.actions), True)
    ways = list(paths(tree.root))
    assert len(ways) <= 8
    for leaf, (way, other) in enumerate(pairwise(ways)):
        assert way[:-1] != other[:-1] or tree.actions[leaf] != tree.actions[leaf + 1]


def test_the_curve_ends_at_the_policys_own_risk_and_limits_hold_on_new_rows(policy):
    assert policy.summary.risk_by_leaves[8] == pytest.approx(policy.summary.risk)
    for check in mr.evaluate(policy, applicants(2, 10_000), "outcome").limit_checks:
        assert check.rate <= check.limit * (1 if check.promise == "certified" else 1.7)


def test_reasons_add_up_and_explain_the_action_that_is_taken(policy):
    new = applicants(1, 200)
    reasons = policy.reasons(new)
    assert reasons.action.tolist() == policy.decide(new).tolist()
    assert reasons.start + reasons.contributions.sum(axis=1) == pytest.approx(reasons.margin)
    assert (reasons.settled_by == "leaf").tolist() == (reasons.margin < 0).tolist()
    row = reasons.margin.argmin()
    assert f"Decision: {reasons.action[row]}." in str(policy.explain({name: x[[row]] for name, x in new.items()}))


@pytest.mark.parametrize(
    "options", [{}, {"prior": {"bad": 0.1}}, {"time": np.arange(1500)}], ids=["folds", "prior", "time"]
)
def test_full_risk_is_that_of_a_plain_fit(options):
    short, full = (fit(CRITERIA["amounts"], applicants(0), leaves=leaves, **options).summary for leaves in (4, None))
    assert (short.full_risk, short.risk_by_leaves[4]) == pytest.approx((full.risk, short.risk))


def test_no_label_of_a_fold_reaches_its_tree():
    """On noise, a tree that had heard of its own test rows would seem to beat a coin."""
    risks = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        table = {f"x{i}": random.normal(size=120) for i in range(3)} | {"outcome": np.arange(120) % 2}
        risks.append(fit(mr.MinError(), table, model="kernel", calibrate="none", folds=3).summary.risk)
    assert np.mean(risks) > 0.46


@pytest.mark.parametrize("name", ["plain", "amounts"])
def test_a_new_prior_decides_each_leaf_again(name, awkward):
    policy, new = fit(CRITERIA[name], applicants(0)), applicants(2, 5000)
    moved = policy.with_prior({"bad": 0.03})
    assert by_hand(moved.summary.rule, awkward) == moved.decide(awkward).tolist()
    before, after = (mr.evaluate(one, new, "outcome", reweight={"bad": 0.03}).risk for one in (policy, moved))
    assert after < 0.8 * before


def test_a_planted_tree_is_found_with_its_round_cuts_in_either_precision():
    random = np.random.default_rng(0)
    table = pl.DataFrame({name: random.integers(0, 10, 6000) / 10 for name in "abc"})
    table = table.with_columns(outcome=(pl.col("a") <= 0.3) ^ (pl.col("b") <= 0.6))
    policy = fit(mr.MinError(), table, model="boosted-trees")
    assert (len(policy.decider.short_rule.actions), policy.summary.risk) == (4, 0)
    assert policy.decide(table.cast({"a": pl.Float32, "b": pl.Float32})).tolist() == table["outcome"].to_list()


def test_the_card_tells_a_category_from_a_gap_and_says_where_new_values_go():
    table = {"last": ["missing", "won or lost", "won", "lost", None] * 40, "outcome": [1, 1, 0, 0, 0] * 40}
    assert fit(mr.MinError(), table, leaves=2).summary.rule == (
        '1 if last in {"missing", "won or lost"}',
        "0 otherwise",
        'If a value is new or is not listed, answer no to "in" and yes to "not in".',
        "Do the same if last is missing.",
    )


def test_deciding_needs_only_the_printed_columns_and_still_checks_them(tmp_path):
    table = pl.DataFrame({"debt": np.arange(400) / 400, "amount": [1.0, 1.1] * 200})
    policy = fit(CRITERIA["amounts"], table.with_columns(outcome=np.repeat(["good", "bad"], 200)), leaves=2)
    policy.save(tmp_path / "policy.json")
    table.drop("amount").write_csv(tmp_path / "new.csv")
    written = CliRunner().invoke(app, ["decide", str(tmp_path / "policy.json"), str(tmp_path / "new.csv")]).stdout
    assert pl.read_csv(written.encode())["action"].to_list() == by_hand(policy.summary.rule, table.to_dict())
    with pytest.warns(mr.MinriskWarning, match="'debt' is far from"):
        policy.decide(table.select(pl.col("debt") * 100))


def test_where_no_approval_can_be_proved_the_tree_parts_the_other_actions():
    random = np.random.default_rng(0)
    # The safe rows are too few to prove it.
    debt, amount = random.choice([0.001, 0.6], 1500, p=[0.1, 0.9]), random.choice([1.0, 3.0], 1500)
    table = {"debt": debt, "amount": amount, "outcome": np.where(random.random(1500) < debt, "bad", "good")}
    loss = LOSS | {"review": {"good": "amount - 0.9", "bad": "amount - 0.9"}, "approve": {"good": -9, "bad": 9}}
    criterion = mr.MinRisk(loss, limits=["P(bad | approve) <= 2%"])
    policy = fit(criterion, table, model=mr.Scores(proba={"bad": "debt"}), calibrate="none", leaves=2)
    assert set(zip(amount, policy.decide(table), strict=True)) == {(1, "review"), (3, "decline")}


def test_a_wide_table_keeps_the_column_that_matters():
    table = {f"x{i}": column for i, column in enumerate(np.random.default_rng(0).normal(size=(80, 400)))}
    assert fit(mr.MinError(), table | {"outcome": table["x77"] > 0}, leaves=2).columns == ("x77",)


def test_scores_without_labels_give_a_short_rule_whose_loss_they_expect():
    table = applicants(0)
    policy = mr.fit(mr.MinRisk(AMOUNTS), table, model=mr.Scores(proba={"bad": "debt"}), leaves=4)
    expected = np.where(policy.decide(table) == "approve", 5 * table["amount"] * table["debt"], 1 - table["debt"])
    assert policy.summary.full_risk < policy.summary.risk == pytest.approx(expected.mean())


def test_what_a_short_rule_cannot_do_is_refused_with_the_reason():
    table = applicants(0, 300)
    policy = fit(CRITERIA["review"], table)
    attempts = {
        "from 2 to 32": lambda: fit(CRITERIA["plain"], table, leaves=1),
        "novelty is judged": lambda: fit(CRITERIA["plain"], table, novel={"decline": 0.01}),
        "one action": lambda: fit(mr.Minimax(LOSS, randomize=True), table),
        "A hard capacity.*rows of a leaf are alike": lambda: policy.decide(table, hard_capacity=True),
        "The quota.*rows of a leaf are alike": lambda: policy.decide(table, limits=["count(review) <= 3"]),
    }
    for reason, attempt in attempts.items():
        with pytest.raises(mr.InputError, match=reason):
            attempt()

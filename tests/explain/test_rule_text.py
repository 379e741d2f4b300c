"""A reader who follows the printed rule takes the policy's actions."""

import re

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

import minrisk as mr
from tests.assess.problems import logit_policy, many_classes

pytestmark = pytest.mark.filterwarnings("ignore:The probabilities promise")
BANDS = {"pass": {"ok": 0, "bad": 10}, "flag": {"ok": 2, "bad": 0}, "review": {"ok": 0.5, "bad": 0.5}}


def follow(lines, value):
    for line in lines:
        action, _, condition = line.removeprefix("always ").removesuffix(" otherwise").partition(" when ")
        if not condition:
            return action
        condition = re.sub(r"(\S+) is between (\S+) and (\S+)", r"\2 < \1 < \3", condition)
        if eval(re.sub(r"P\(bad\)|\bs\b", repr(value), condition).replace("≥", ">=").replace("≤", "<=")):
            return action


def tied(scale, named, seed):
    random = np.random.default_rng(seed)
    bad = random.random(1500) < 0.3
    points = random.binomial(20, 0.3 + 0.3 * (bad == (named == "bad")))
    return {"s": points / 20 if scale == "proba" else points - 8 + 10**7 * (scale == "score") * (seed % 2)}, bad


@pytest.mark.parametrize(
    "criterion",
    [
        mr.MinRisk(BANDS),
        mr.Minimax(BANDS),
        mr.NeymanPearson({"bad": 0.05}),
        mr.NeymanPearson({"ok": 0.05}),
        mr.NeymanPearson({"bad": {"pass": 0.02}}, loss=BANDS),
    ],
)
@pytest.mark.parametrize("named", ["bad", "ok"])
@pytest.mark.parametrize("scale", ["proba", "logit", "score"])
@pytest.mark.parametrize("seed", range(2))
def test_the_cuts_on_a_column_of_tied_scores_are_the_policys(criterion, named, scale, seed):
    X, bad = tied(scale, named, seed)
    policy = mr.fit(criterion, X, np.where(bad, "bad", "ok"), model=mr.Scores(**{scale: {named: "s"}}), folds=0)
    values = np.unique(X["s"])
    lines = policy.summary.regions or policy.summary.rule
    assert [follow(lines, value) for value in values.tolist()] == list(policy.decide({"s": values}))


@pytest.mark.parametrize("order", [1, -1])
def test_a_tie_is_printed_on_the_side_that_it_goes_to(order):
    values = {"s": np.array([0.05, 0.75])}
    policy = mr.fit(mr.MinRisk(dict(list(BANDS.items())[::order])), values, model=mr.Scores(proba={"bad": "s"}))
    assert [follow(policy.summary.rule, value) for value in (0.05, 0.75)] == list(policy.decide(values))


def test_a_new_prior_moves_the_cut_on_the_column():
    scores = mr.Scores(proba={"bad": "s"}, trained_prior={"bad": 0.5})
    policy = mr.fit(mr.MinError(), {"s": [0.3]}, model=scores, prior={"ok": 0.5, "bad": 0.5}).with_prior({"bad": 0.1})
    assert policy.summary.regions == ("bad when s ≥ 0.9", "ok otherwise")


def test_a_draw_at_the_threshold_is_said_once():
    policy = mr.solve(mr.NeymanPearson({"a": 0.1}, randomize=True), {"a": binom(10, 0.2), "b": binom(10, 0.5)})
    assert policy.summary.rule[1:] == ("a otherwise", "right at the threshold, b with probability 0.763")


@pytest.mark.parametrize("limited", ["ok", "bad"])
def test_probabilities_of_only_zero_and_one_are_parted_in_words(limited):
    y, random = np.arange(400) % 2, np.random.default_rng(0)
    X = {"s": np.where(random.random(400) < 0.01, 1.0 - y, y)}
    policy = mr.fit(mr.NeymanPearson({limited: 0.1}), X, np.where(y, "bad", "ok"), model=mr.Scores(proba={"bad": "s"}))
    assert [follow(policy.summary.rule, value) for value in (0, 1)] == ["ok", "bad"]


SCORES = {
    "near 1": ("proba", lambda z: 1 - 3e-7 * expit(-z)),
    "at the last floats": ("proba", lambda z: 1 - 1e-14 * expit(-z)),
    "near 0": ("proba", lambda z: 1e-200 * expit(z)),
    "sevenths": ("proba", lambda z: np.round(7 * expit(z)) / 7),
    "ordinary": ("proba", expit),
    "wide logits": ("logit", lambda z: 300 * z),
    "crowded logits": ("logit", lambda z: 20 + 1e-5 * z),
    "thirds": ("loglik", lambda z: np.round(3 * z) / 3),
    "crowded scores": ("score", lambda z: 1 - 3e-7 * expit(-z)),
    "timestamps": ("score", lambda z: 1.7e15 + np.round(50 * z)),
    "tiny scores": ("score", lambda z: 1e-30 * z),
    "huge scores": ("score", lambda z: 1e30 * z),
}


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("named", ["bad", "ok"])
@pytest.mark.parametrize("kind", SCORES)
def test_the_printed_rule_gives_the_policys_actions_at_any_scale(kind, named):
    random, (scale, score) = np.random.default_rng(0), SCORES[kind]
    bad = random.random(400) < 0.4
    X = {"s": score(random.normal(size=400) + 2 * (bad == (named == "bad")) - 1)}
    values = np.unique(np.append(X["s"], score(np.linspace(-2, 2, 200))))
    for criterion in (
        mr.MinRisk(BANDS),
        mr.Minimax(BANDS),
        mr.NeymanPearson({"bad": 0.1}),
        mr.NeymanPearson({"ok": 0.1}),
    ):
        fitted = mr.fit(criterion, X, np.where(bad, "bad", "ok"), model=mr.Scores(**{scale: {named: "s"}}), folds=0)
        for policy in (fitted, fitted.with_prior({"bad": 0.3})):
            lines = policy.summary.regions or policy.summary.rule
            assert [follow(lines, value) for value in values.tolist()] == list(policy.decide({"s": values})), lines


@pytest.mark.parametrize("order", [1, -1])
def test_a_rounded_cut_is_followed_by_the_exact_one(order):
    loss = dict([("pass", {"ok": 0, "bad": 5}), ("flag", {"ok": 1, "bad": 0})][::order])
    values = [0.1666, 0.16666666, 1 / 6, 0.16666667, 0.1668]
    policy = mr.fit(mr.MinRisk(loss), {"s": values}, model=mr.Scores(proba={"bad": "s"}))
    assert policy.summary.rule[0] == "flag when P(bad) > 0.167"
    assert [follow(policy.summary.regions, value) for value in values] == list(policy.decide({"s": values}))


def rule_on(approve_bad, decline_good, **options):
    loss = {"approve": {"ok": 0, "bad": approve_bad}, "decline": {"ok": decline_good, "bad": 0}}
    rows = {"s": np.linspace(0.005, 0.995, 100), "a": np.tile([0.1, 7, 900, 3], 25), "b": np.tile([2.0, 50], 50)}
    return mr.fit(mr.MinRisk(loss, **options), rows, model=mr.Scores(proba={"bad": "s"})), rows


@pytest.mark.parametrize(
    ("approve_bad", "decline_good", "amount"),
    [
        ("0.6 * a", "0.12 * a", "a"),
        ("a", "a / 5", "a"),
        ("5 * (a + b)", "a + b", "a + b"),
        ("a * b * 5", "a * b", "a * b"),
    ],
)
def test_an_amount_that_cancels_leaves_a_plain_threshold(approve_bad, decline_good, amount):
    policy, rows = rule_on(approve_bad, decline_good)
    assert policy.summary.rule == (
        "decline when P(bad) > 0.167",
        "approve otherwise",
        f"the same for any {amount} above 0",
    )
    assert [follow(policy.summary.rule, value) for value in rows["s"].tolist()] == list(policy.decide(rows))


@pytest.mark.parametrize(
    ("decline_good", "capacity"),
    [(1, None), ("b", None), ("a + 1", None), ("1 / a", None), ("a * a", None), ("a", {"decline": 0.1})],
)
@pytest.mark.filterwarnings("ignore:.decline. takes")
def test_an_amount_that_does_not_cancel_has_its_cut_offs_at_round_amounts(decline_good, capacity):
    policy, rows = rule_on("5 * a", decline_good, capacity=capacity)
    *lines, last = policy.summary.rule
    assert last.startswith("other values of a")
    assert [amounts["a"] for amounts in policy.summary.amounts] == [0.1, 5, 900]
    for amounts in policy.summary.amounts:
        place = " and ".join(rf"{name} is (\S+ or )*{value:g}" for name, value in amounts.items())
        [line] = [line for line in lines if re.search(f"{place}[ ,:]", line)]
        alike = {"s": rows["s"]} | {name: np.full(100, value) for name, value in amounts.items()}
        words = line.partition(": ")[2].replace("the log-odds of bad", "np.log(s / (1 - s))").split(", ")
        assert [follow(words, value) for value in rows["s"].tolist()] == list(policy.decide(alike))


def test_a_priced_reject_among_many_classes_is_a_confidence_threshold():
    logits, labels = many_classes(2_000, 4)
    policy = logit_policy(mr.MinError(limits=["P(error | not reject) <= 5%"], confidence=None), logits, labels)
    [line] = policy.summary.rule
    assert line.startswith("choose the most probable class, but reject when its probability is below ")
    confidence, cut = policy.posterior(logits).max(axis=1), float(line.split()[-1])
    assert ((policy.decide(logits) == "reject") == (confidence < cut))[abs(confidence - cut) > 1e-4].all()


def test_above_its_cut_off_a_class_gets_its_action_whatever_the_others_are():
    random = np.random.default_rng(0)
    table = np.vstack([random.uniform(1, 9, (3, 3)) * (1 - np.eye(3)), np.ones(3)])
    loss = mr.Loss.from_matrix(table, rows="actions", actions=["x", "y", "z", "ask"], classes=["a", "b", "c"])
    chances = random.dirichlet(np.full(3, 0.3), 20_000)
    policy = mr.fit(
        mr.MinRisk(loss), dict(zip("abc", chances.T, strict=True)), model=mr.Scores(proba={j: j for j in "abc"})
    )
    chosen = (chances @ table.T).argmin(axis=1)
    for j, line in enumerate(policy.summary.rule[:3]):
        assert float(line.split()[-1]) == pytest.approx(chances[chosen != j, j].max(), abs=0.005)


def test_following_a_learnt_protocol_gives_the_steps_of_decide():
    random = np.random.default_rng(0)
    bad = random.random(1_000) < 0.3
    rows = {name: random.normal(shift * bad) for name, shift in {"free": 0.8, "strip": 1.2, "serum": 3}.items()}
    tests = {"quick": mr.Test(1, columns="strip"), "lab": mr.Test(6, columns="serum")}
    loss = {"wait": {"ok": 0, "bad": 100}, "treat": {"ok": 50, "bad": 0}}
    policy = mr.fit(mr.MinRisk(loss), rows, np.where(bad, "bad", "ok"), tests=tests, model="gaussian-shared", folds=2)
    lines = dict(line.split(": ") for line in policy.summary.rule)
    assert lines["prices"] == "quick 1, lab 6"
    for stage, names in {"first": ["free"], "after quick": ["free", "strip"]}.items():
        seen = {name: rows[name] for name in names}
        words = f"{lines[stage]}; {lines['when no test is due']}".replace("order ", "")
        words = words.replace(" or between", " or P(bad) is between").replace("is over", ">").replace("is below", "<")
        followed = [follow(words.split("; "), chance) for chance in policy.posterior(seen)[:, 1].tolist()]
        assert np.mean(policy.decide(seen) == followed) > 0.99


@pytest.mark.parametrize("limit", ["P(error) <= 24%", "P(action=a) <= 15%"])
def test_the_words_give_the_costs_that_a_limit_has_put_in_force(limit):
    random = np.random.default_rng(0)
    chances = random.dirichlet([0.3] * 4, 1_500)
    labels = np.array(list("abcd"))[(random.random((1_500, 1)) > chances.cumsum(axis=1)).sum(axis=1)]
    actions, table = [*"abcd", "ab", "cd"], np.vstack([1 - np.eye(4), [0.4, 0.4, 1, 1], [1, 1, 0.4, 0.4]])
    errors = table == 1
    loss = mr.Loss(
        {action: dict(zip("abcd", row, strict=True)) for action, row in zip(actions, table, strict=True)},
        correct={"ab": ["a", "b"], "cd": ["c", "d"]},
    )
    rows = dict(zip("abcd", chances.T, strict=True))
    policy = mr.fit(mr.MinRisk(loss, limits=[limit]), rows, labels, model=mr.Scores(proba="{class}"))
    words, plain = "\n".join(policy.summary.rule), (policy.posterior(rows) @ table.T).argmin(axis=1)
    if "error" in limit:
        table = table + errors * float(re.search(r"once (\S+) is added to the cost of each error", words)[1])
    else:
        for action, costs in re.findall(r"^(\w+) costs (.*)", words, re.MULTILINE):
            table[actions.index(action)] = float(costs.split()[-1])
            for cost, classes in re.findall(r"(\S+) if the class is ([^;]+)", costs):
                table[actions.index(action), ["abcd".index(one) for one in classes.split(" or ")]] = float(cost)
    by_hand = (policy.posterior(rows) @ table.T).argmin(axis=1)
    assert (by_hand != plain).mean() > 0.01
    assert (np.array(actions)[by_hand] != policy.decide(rows)).sum() <= 1

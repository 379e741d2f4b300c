"""Stated limits on the rows at hand, against known answers and the full linear programme."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

import minrisk as mr
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.data.cases import Cases
from minrisk.data.frames import as_rows

LENDING = mr.Loss({"approve": {"good": 0, "bad": 3}, "decline": {"good": 1, "bad": 0}})
P = mr.Scores(proba={"bad": "p"})
GOOD, BAD = np.array([300, 150, 50, 100, 120, 60]), np.array([15, 35, 50, 15, 45, 60])
CELLS = {"p": BAD / (GOOD + BAD), "group": np.repeat(["a", "b"], 3)}


def banded_rows():
    cell = np.repeat(np.tile(np.arange(6), 2), [*GOOD, *BAD])
    return {name: values[cell] for name, values in CELLS.items()} | {"y": np.repeat(["good", "bad"], [780, 220])}


def fitted(*limits, rows=None, labelled=True, **options):
    criterion = mr.MinRisk(LENDING, limits=limits, confidence=None, **options)
    return mr.fit(criterion, rows or banded_rows(), "y" if labelled else None, model=P, calibrate="none", folds=0)


def chances(policy, rows):
    batch = DecidedBatch.of(policy.decider, Cases(as_rows(rows), 2))
    return sum(share * (chosen == 0) for share, chosen in batch.choices)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize(
    ("limits", "risk", "approved"),
    [
        ((), 0.425, [1, 1, 0, 1, 0, 0]),
        (["P(bad | approve) <= 8%"], 0.460198, [1, 0.217822, 0, 1, 0, 0]),
        (["P(approve | good) >= 85% per group"], 0.476, [1, 1, 0, 1, 1, 0.3]),
        (["ratio P(approve) >= 80% per group"], 0.438788, [1, 1, 0, 1, 0.919192, 0]),
        (["difference P(approve | good) <= 5% per group"], 0.449643, [1, 0.785714, 0, 1, 1, 0]),
    ],
)
def test_the_known_answers_on_rows(limits, risk, approved, labelled, tmp_path):
    fitted(*limits, labelled=labelled, randomize=True).save(tmp_path / "policy.json")
    policy = mr.load(tmp_path / "policy.json")
    assert policy.summary.risk == pytest.approx(risk, abs=1e-6)
    assert chances(policy, CELLS) == pytest.approx(approved, abs=1e-5)
    assert [check.verdict for check in policy.summary.limit_checks] == ["held"] * len(limits)
    assert [one.cost for one in policy.summary.limit_costs] == pytest.approx([risk - 0.425] * len(limits), abs=1e-5)


def test_the_bad_rate_among_the_approved_on_known_distributions():
    loss = {"approve": {"good": 0, "bad": 1}, "decline": {"good": 1, "bad": 0}}
    criterion = mr.MinRisk(loss, limits=["P(bad | approve) <= 2%"])
    summary = mr.solve(criterion, {"good": stats.norm(0, 1), "bad": stats.norm(2, 1)}, prior={"good": 0.8}).summary
    found = *summary.boundaries, summary.action_share["approve"], summary.risk, summary.limit_checks[0].rate
    assert found == pytest.approx((0.383668, 0.530112, 0.291092, 0.02), abs=1e-6)


def test_the_error_among_the_accepted_on_known_distributions():
    criterion = mr.MinError(reject=0.4, limits=["P(error | not reject) <= 5%"])
    summary = mr.solve(criterion, {"a": stats.norm(-1, 1), "b": stats.norm(1, 1)}).summary
    found = *summary.boundaries, summary.action_share["reject"], summary.risk
    assert found == pytest.approx((-0.906877, 0.906877, 0.434635, 0.202122), abs=1e-6)


class RandomProblem:
    """Every kind of limit on 60 unlabelled rows, written out again as rows of the full programme over P(action|row)."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        n, c, k = 60, 2 + seed % 2, 3 + seed // 2 % 2
        self.proba, amount = random.dirichlet(np.full(c, 0.6), n), random.uniform(0.5, 2, n)
        self.columns = {"region": random.integers(3, size=n), "sex": random.integers(2, size=n)}
        table = np.vstack([random.uniform(1, 4, (c, c)) * (1 - np.eye(c)), random.uniform(0.4, 1, (k - c, c))])
        self.losses = table * (amount[:, None, None] if seed % 3 == 0 else np.ones((n, 1, 1)))
        cells = [[f"{cell!r} * amount" if seed % 3 == 0 else cell for cell in row] for row in table.tolist()]
        names = {"actions": [f"a{i}" for i in range(k)], "classes": [f"c{j}" for j in range(c)]}
        self.loss = mr.Loss.from_matrix(cells, rows="actions", **names)
        self.rows = {f"p_c{j}": self.proba[:, j] for j in range(c)} | self.columns | {"amount": amount}
        label, action = np.indices((c, k))
        every, low = label >= 0, round(random.uniform(0.05, 0.2), 3)
        kinds = [
            (f"P(not c0 | a0) <= {low}", self.rate(label != 0, action == 0, low)),
            ("P(c1 | a1) >= 85% per region", self.rate(label != 1, action == 1, 0.15, "region")),
            (f"P(a0 | c1) <= {low} per sex", self.rate(action == 0, label == 1, low, "sex")),
            ("P(a2) >= 30%", self.rate(action != 2, every, 0.7)),
            ("ratio P(a0) >= 90% per region", self.pairs(action == 0, every, 0.9, 0, "region")),
            ("difference P(a1 | c1) <= 3% per sex", self.pairs(action == 1, label == 1, 1, 0.03, "sex")),
        ]
        chosen = [kinds[i] for i in random.choice(len(kinds), random.integers(1, 7), replace=False)]
        self.texts, self.constraints = [text for text, _ in chosen], [row for _, rows in chosen for row in rows]
        self.capacity = {"a1": 0.4} if seed % 5 == 0 and seed % 4 != 3 else None
        if self.capacity:
            self.constraints += self.rate(action == 1, every, 0.4)

    def mean(self, table, inside):
        return (self.proba @ table * inside[:, None]).ravel()

    def groups(self, column):
        return [np.ones(60)] if column is None else [self.columns[column] == one for one in set(self.columns[column])]

    def rate(self, counted, given, bound, column=None):
        return [(self.mean((counted & given) - bound * given, inside), 0) for inside in self.groups(column)]

    def pairs(self, counted, given, factor, bound, column):
        rates = [
            self.mean(counted & given, inside) / (self.proba @ given[:, 0] @ inside) for inside in self.groups(column)
        ]
        return [(factor * one - other, bound) for one, other in permutations(rates, 2)]

    def least(self, is_minimax):
        """The last variable is the value: at least the mean risk, or each class's."""
        n, k, _ = self.losses.shape
        by_class = (self.losses * self.proba[:, None, :]).reshape(n * k, -1).T
        values = by_class / self.proba.sum(axis=0)[:, None] if is_minimax else [by_class.sum(axis=0) / n]
        rows = [np.append(row, 0) for row, _ in self.constraints] + [np.append(row, -1) for row in values]
        bounds = [bound for _, bound in self.constraints] + [0] * len(values)
        each_row = np.column_stack([np.kron(np.eye(n), np.ones(k)), np.zeros(n)])
        return linprog(np.eye(n * k + 1)[-1], rows, bounds, each_row, np.ones(n)).fun


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("seed", range(16))
def test_the_randomised_rule_equals_the_full_linear_programme(seed):
    problem, is_minimax = RandomProblem(seed), seed % 4 == 3
    options = {"limits": problem.texts, "confidence": None, "randomize": True}
    criterion = (
        mr.Minimax(problem.loss, **options)
        if is_minimax
        else mr.MinRisk(problem.loss, capacity=problem.capacity, **options)
    )
    summary = mr.fit(criterion, problem.rows, model=mr.Scores(proba="p_{class}")).summary
    assert summary["worst_case_risk" if is_minimax else "risk"] == pytest.approx(problem.least(is_minimax), abs=1e-4)
    for check in summary.limit_checks:
        # Some groups have too few rows for a verdict, so the rates themselves are checked.
        assert check.verdict in ("held", "unknown")
        assert check.rate is None or (check.limit - check.rate) * (1 if "<=" in check.text else -1) > -1e-7


def regional_rows(n, seed=0):
    """The probabilities ignore the region, where the south is the riskier."""
    random = np.random.default_rng(seed)
    region = random.choice(["north", "south", "east"], n)
    bad = random.random(n) < np.where(region == "south", 0.4, 0.1)
    x = random.normal(2.0 * bad)
    return {"p": 1 / (1 + 4 * np.exp(2 - 2 * x)), "region": region, "y": np.where(bad, "bad", "good")}


@pytest.mark.filterwarnings("ignore:The probabilities promise")
@pytest.mark.parametrize("n", [3_000, 45_000])
def test_limits_hold_on_the_rows_where_the_probabilities_are_wrong_within_a_group(n):
    rows = regional_rows(n)
    policy = fitted("P(bad | approve) <= 2% per region", "P(approve) <= 95%", rows=rows)
    approved, bad = policy.decide(rows) == "approve", rows["y"] == "bad"
    rates = {name: bad[approved & (rows["region"] == name)].mean() for name in ("east", "north", "south")}
    assert policy.summary.limit_checks[0].rates == pytest.approx(rates)
    assert 0.017 < min(rates.values()) <= max(rates.values()) <= 0.02
    assert "It does not bind" in " ".join(str(policy).split())
    assert "The law forbids" in policy.summary.notes[0]
    assert len(policy.summary.rule) == 3


def test_an_unseen_group_is_treated_like_the_strictest_with_a_warning():
    policy, p = fitted("P(approve | bad) <= 30% per group"), np.linspace(0, 1, 50)
    seen = [policy.decide({"p": p, "group": [name] * 50}) == "approve" for name in "ab"]
    with pytest.warns(mr.MinriskWarning, match="'group' is missing or has a new value"):
        assert (policy.decide({"p": p, "group": ["c"] * 50}) == "approve").tolist() == (seen[0] & seen[1]).tolist()


def test_a_conflict_names_its_limits_and_the_nearest_that_can_be_met():
    limits = "P(approve | good) >= 90%", "P(approve | bad) <= 10%", "P(approve) >= 1%"
    with pytest.raises(mr.InfeasibleError) as caught:
        fitted(*limits, labelled=False)
    named, _, nearest = str(caught.value).partition("The nearest that can be met: ")
    assert named == f"The limits conflict. No rule was found that meets {limits[0]} together with {limits[1]}. "
    floor, ceiling = (part.partition(" ")[0] for part in nearest.split("; "))
    policy = fitted(f"P(approve | good) >= {floor}", f"P(approve | bad) <= {ceiling}", labelled=False, randomize=True)
    assert {check.verdict for check in policy.summary.limit_checks} == {"held"}


def test_a_limit_that_is_met_by_an_empty_condition_says_so():
    with pytest.warns(mr.MinriskWarning) as caught:
        policy = fitted("P(bad | approve) <= 1%")
    [warning] = caught
    assert "'decline' to everyone" in str(warning.message)
    assert policy.summary.limit_checks[0].rate is None


def test_evaluate_gives_each_limits_own_rate_by_group_and_calls_it_broken():
    policy, rows = fitted("P(bad | approve) <= 12%"), regional_rows(6_000)
    rows["p"] = rows["p"] / 4
    with pytest.warns(mr.MinriskWarning) as caught:
        summary = mr.evaluate(policy, rows, "y", by="region")
    assert any("P(bad | approve) <= 12% is broken" in str(one.message) for one in caught)
    approved = policy.decide(rows) == "approve"
    for group in summary.groups:
        rate = (rows["y"] == "bad")[approved & (rows["region"] == group.name)].mean()
        assert group.limit_checks[0].rate == pytest.approx(rate)
        assert f"{rate:.1%}" in str(summary)


def test_a_baseline_that_breaks_a_limit_is_not_offered():
    loss = LENDING.with_reject(0.3)
    summary = mr.fit(mr.MinRisk(loss, capacity={"reject": 0.1}), banded_rows(), "y", model=P).summary
    assert (summary.baseline_action, summary.allowed_baseline_action) == ("reject", "approve")
    assert "always approve" in str(summary)
    assert "always reject" not in str(summary)
    assert "most probable" not in str(fitted("P(bad | approve) <= 8%"))


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_precision_that_cannot_be_proved_leaves_the_other_actions_in_use():
    random = np.random.default_rng(0)
    p = random.beta(0.2, 10, 3_000)
    loss = mr.Loss({"pass": {0: 0, 1: 100}, "review": {0: 2, 1: 2}, "block": {0: 20, 1: 0}})
    criterion = mr.MinRisk(loss, limits=["P(1 | block) >= 80%"])
    policy = mr.fit(criterion, {"p": p}, (random.random(3_000) < p) * 1, model=mr.Scores(proba={1: "p"}))
    assert policy.decide({"p": [0.001, 0.1, 1.0]}).tolist() == ["pass", "review", "review"]


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_deterministic_rule_keeps_a_difference_among_groups_of_very_unequal_size():
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(5), [900, 600, 150, 25, 14])
    p = random.beta(2 + group % 2, 3, len(group))
    rows, y = {"p": p, "group": group}, (random.random(len(p)) < p) * 1
    criterion = mr.MinError(limits=["difference P(action=1 | class=0) <= 10% per group"], confidence=None)
    flagged = mr.fit(criterion, rows, y, model=mr.Scores(proba={1: "p"}), folds=0).decide(rows)
    assert np.ptp([flagged[(group == one) & (y == 0)].mean() for one in range(5)]) <= 0.1 + 1e-9
    assert np.mean(flagged != y) < np.mean((p > 0.5) != y) + 0.02 < y.mean()

import json
import pickle
from unittest.mock import patch

import numpy as np
import pytest

import minrisk as mr
from minrisk.assess.evaluate import accumulate, evaluate_accumulated, evaluate_batches
from minrisk.assess.roles import Roles
from minrisk.data.frames import as_rows
from tests.assess.problems import BY_AMOUNT, LOAN, REVIEWED, loan_policy, loans, logit_policy, losses_paid, many_classes

POINT_FIGURES = ("risk", "error", "baseline_risk", "most_probable_risk", "promised_risk", "class_risk", "action_share")


def some(rows, index):
    return {name: values[index] for name, values in rows.items()}


def assert_same(first, second, keys=POINT_FIGURES):
    for key in keys:
        assert first[key] == pytest.approx(second[key], rel=1e-9), key


@pytest.mark.parametrize("loss", [LOAN, REVIEWED, BY_AMOUNT])
@pytest.mark.parametrize("prior", [None, {"bad": 0.32}])
def test_figures_equal_plain_weighted_means(loss, prior):
    policy, rows = loan_policy(mr.MinRisk(loss)), loans(1_500)
    weights, is_bad = np.random.default_rng(1).uniform(0.5, 2, 1_500), rows["class"] == "bad"
    summary = mr.evaluate(policy, rows, "class", sample_weight=weights, reweight=prior)
    if prior:
        weights = weights * np.where(is_bad, 0.32 / weights[is_bad].sum(), 0.68 / weights[~is_bad].sum())

    def mean(values, among=slice(None)):
        return np.average(values[among], weights=weights[among])

    chosen, paid = policy.action_index(rows), losses_paid(policy, rows)
    singles = [mean(losses_paid(policy, rows, np.full(1_500, i))) for i in range(len(loss.actions))]
    assert summary.risk == pytest.approx(mean(paid))
    assert summary.class_risk == pytest.approx({"good": mean(paid, ~is_bad), "bad": mean(paid, is_bad)})
    assert summary.error == pytest.approx(mean(chosen != is_bad))
    assert summary.baseline_risk == pytest.approx(min(singles))
    assert summary.most_probable_risk == pytest.approx(mean(losses_paid(policy, rows, (rows["p"] > 0.5).astype(int))))
    assert summary.promised_risk == pytest.approx(mean(policy.risks(rows).min(axis=1)))
    assert summary.action_share["decline"] == pytest.approx(mean(chosen == 1))
    assert summary.positive == "bad"
    assert summary.sensitivity == pytest.approx(mean(chosen == 1, is_bad))
    assert summary.specificity == pytest.approx(mean(chosen == 0, ~is_bad))
    assert summary.positive_predictive_value == pytest.approx(mean(is_bad, chosen == 1))
    assert summary.negative_predictive_value == pytest.approx(mean(~is_bad, chosen == 0))


def test_a_given_prior_of_the_policy_reweights_the_rows():
    summary = mr.evaluate(loan_policy(prior={"bad": 0.1}), loans(2_000), "class")
    assert summary.prior == pytest.approx({"good": 0.9, "bad": 0.1})
    assert summary.risk == pytest.approx(0.9 * summary.class_risk["good"] + 0.1 * summary.class_risk["bad"])


def test_weight_0_drops_a_row_and_weight_2_repeats_it():
    policy, rows, weights = loan_policy(mr.MinRisk(BY_AMOUNT)), loans(300), np.arange(300) % 3
    repeated = mr.evaluate(policy, some(rows, np.repeat(np.arange(300), weights)), "class")
    assert_same(mr.evaluate(policy, rows, "class", sample_weight=weights), repeated)


def test_batching_changes_nothing_not_even_the_intervals():
    policy, rows = loan_policy(), loans(130_000)
    whole = mr.evaluate(policy, rows, "class")
    parts = [as_rows(some(rows, index)) for index in np.split(np.arange(130_000), [1, 1, 500, 90_000])]
    batched = evaluate_batches(policy, lambda: parts, Roles(y="class"))
    assert_same(batched, whole, (*POINT_FIGURES, "risk_interval", "baseline_saving_interval"))
    assert batched.profile == whole.profile


def test_tallies_pickle_and_merge_when_parts_are_empty_or_lack_a_class():
    policy, rows = loan_policy(mr.MinRisk(BY_AMOUNT)), loans(1_000)
    parts = [np.zeros(1_000, dtype=bool), rows["class"] == "bad", rows["class"] == "good", np.zeros(1_000, dtype=bool)]
    merged, *others = (
        pickle.loads(pickle.dumps(accumulate(policy, [as_rows(some(rows, part))], Roles(y="class", by="region"), seed)))
        for seed, part in enumerate(parts)
    )
    for other in others:
        merged = merged.merge(other)
    summary, whole = evaluate_accumulated(policy, merged, None), mr.evaluate(policy, rows, "class", by="region")
    assert_same(summary, whole)
    assert summary.risk_interval == pytest.approx(whole.risk_interval, rel=0.04)
    assert [group.risk for group in summary.groups] == pytest.approx([group.risk for group in whole.groups])


def test_a_tally_stops_growing():
    policy, batch = loan_policy(), as_rows(loans(100_000))
    assert len(pickle.dumps(accumulate(policy, [batch] * 12, Roles(y="class")))) < 12 * 2**20


def test_groups_equal_their_own_rows_and_a_missing_value_is_a_group():
    policy, rows = loan_policy(), loans(900)
    by = np.where(rows["region"] == "west", None, rows["region"])
    groups = mr.evaluate(policy, rows, "class", by=by).groups
    assert [group.name for group in groups] == ["north", "south", None]
    for group, name in zip(groups, ["north", "south", "west"], strict=True):
        alone = mr.evaluate(policy, some(rows, rows["region"] == name), "class")
        assert (group.rows, group.risk, group.class_error) == (
            alone.rows,
            pytest.approx(alone.risk),
            pytest.approx(alone.class_error),
        )
        assert group.risk_interval == pytest.approx(alone.risk_interval, abs=0.03)


def test_a_random_rule_is_averaged_over_its_draws():
    rows = loans(40_000) | {"p": np.round(loans(40_000)["p"] * 2) / 2 * 0.8 + 0.1}
    criterion = mr.NeymanPearson({"good": 0.2}, confidence=None, randomize=True)
    policy = mr.fit(criterion, rows, "class", model=mr.Scores(proba={"bad": "p"}))
    summary = mr.evaluate(policy, rows, "class")
    assert summary.class_error["good"] == pytest.approx(0.2)
    assert summary.risk == pytest.approx(np.mean(policy.decide(rows) != rows["class"]), abs=0.005)


def test_the_most_probable_rule_saves_exactly_nothing_over_itself_with_many_classes():
    summary = logit_policy(mr.MinError(), *many_classes(3_000, 30)).summary
    assert summary.most_probable_risk == summary.risk
    assert summary.most_probable_saving_interval == (0, 0)


def test_without_labels_the_figures_are_expectations_under_the_posteriors():
    rows = loans(2_000, 99)
    policy = mr.fit(mr.MinRisk(BY_AMOUNT), rows, model=mr.Scores(proba={"bad": "p"}))
    summary = policy.summary
    assert (summary.measured_on, summary.risk_interval) == ("model", None)
    assert summary.risk == pytest.approx(policy.risks(rows).min(axis=1).mean())
    assert summary.baseline_risk == pytest.approx(policy.risks(rows).mean(axis=0).min())


@pytest.mark.parametrize(("flagged", "verdict"), [(50, "held"), (51, "unclear"), (62, "unclear"), (63, "broken")])
def test_a_limit_is_broken_only_beyond_the_exact_binomial_tail(flagged, verdict, recwarn):
    # P(Binomial(1000, 0.05) ≥ 62) is 0.051, and P(≥ 63) is 0.038.
    policy = loan_policy(mr.NeymanPearson({"good": 0.05}, confidence=None))
    rows = {"p": np.r_[np.full(flagged, 0.99), np.full(1_000 - flagged, 0.01), 0.99]}
    (check,) = mr.evaluate(policy, rows, ["good"] * 1_000 + ["bad"]).checks
    assert (check.rate, check.verdict) == (pytest.approx(flagged / 1_000), verdict)
    assert any("is broken" in str(warning.message) for warning in recwarn) == (verdict == "broken")


def test_a_capacity_is_checked_on_all_rows():
    policy = loan_policy(mr.MinRisk(REVIEWED, capacity={"review": 0.1}))
    rows = loans(3_000)
    assert mr.evaluate(policy, rows, "class").checks[0].verdict != "broken"
    doubtful = some(rows, (rows["p"] > 0.1) & (rows["p"] < 0.4))
    with pytest.warns(mr.MinriskWarning, match="at most 10% of all rows are given review is broken"):
        (check,) = mr.evaluate(policy, doubtful, "class").checks
    with pytest.warns(mr.MinriskWarning, match="more than chance explains under its capacity"):
        assert check.rate == pytest.approx(np.mean(policy.decide(doubtful) == "review"))


def test_a_class_without_rows_has_null_figures_and_cannot_be_reweighted():
    rows = {"p": np.array([0.1, 0.1, 0.3]), "class": np.array(["good"] * 3)}
    with pytest.warns(mr.MinriskWarning, match="No row has class 'bad'"):
        summary = mr.evaluate(loan_policy(prior={"bad": 0.3}), rows, "class")
    assert (summary.risk, summary.class_risk["bad"], summary.prior["bad"]) == (pytest.approx(1 / 3), None, 0)


def test_aggregates_are_saved_with_the_policy_but_stay_out_of_json(tmp_path):
    policy = mr.fit(mr.MinRisk(BY_AMOUNT), loans(500), "class", model=mr.Scores(proba={"bad": "p"}))
    policy.save(tmp_path / "policy.json")
    assert mr.load(tmp_path / "policy.json").summary == policy.summary
    assert policy.summary.profile.cells is not None
    larger = mr.fit(mr.MinRisk(BY_AMOUNT), loans(5_000), "class", model=mr.Scores(proba={"bad": "p"}))
    small, large = (json.dumps(one.summary.to_dict(), allow_nan=False) for one in (policy, larger))
    assert '"profile"' not in small
    assert '"cells"' not in small
    assert len(large) < 1.1 * len(small)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": ["good", "ugly"] * 300}, "Unknown class 'ugly' in row 2"),
        ({"y": ["good"]}, "one value for each of the 600 rows"),
        ({"by": "regoin"}, "Did you mean 'region'"),
        ({"by": "amount"}, "or more groups, and the limit is 500"),
        ({"by": [1, 2]}, "by must name a column"),
        ({"sample_weight": np.zeros(600)}, "no rows to measure"),
        ({"X": {"p": [], "class": []}}, "no rows to measure"),
        ({"policy": "policy.json"}, "must be a policy"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(mr.InputError, match=message):
        mr.evaluate(**{"policy": loan_policy(), "X": loans(600), "y": "class"} | changes)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_capacity_set_on_few_rows_is_seldom_called_broken_without_drift():
    def verdict(seed):
        random = np.random.default_rng(seed)
        few, many = random.random(500), random.random(10_000)
        criterion = mr.MinError(reject=0.1, capacity={"reject": 0.05})
        policy = mr.fit(criterion, few, model=mr.Scores(proba={1: 0}, trained_prior={0: 0.5}))
        return mr.evaluate(policy, many, (random.random(10_000) < many).astype(int)).checks[0].verdict

    assert [verdict(seed) for seed in range(40)].count("broken") <= 6


def test_under_a_quota_each_row_is_scored_once():
    random = np.random.default_rng(0)
    x = random.normal(size=6_000)
    table = {"x": x, "y": np.where(random.logistic(size=len(x)) < x, "bad", "good")}
    policy = mr.fit(mr.MinError(limits=["count(action=bad) <= 500"]), table, "y", model="logistic", folds=0)
    model = type(policy.decider.evidence)
    with patch.object(model, "log_scores", autospec=True, side_effect=model.log_scores) as score:
        summary = mr.evaluate(policy, table, "y")
    assert sum(len(call.args[1]) for call in score.call_args_list) == len(x)
    assert summary.risk == pytest.approx(np.mean(policy.decide(table) != table["y"]))


def test_a_propensity_goes_with_the_remembered_column_of_actions():
    rng = np.random.default_rng(0)
    log = {"x": rng.normal(size=900), "sent": rng.choice(["a", "b"], 900), "y": rng.normal(size=900)}
    policy = mr.fit(mr.MinRisk(mr.Loss({"a": "y", "b": "y + 0.1"})), log, "y", taken="sent")
    assert mr.evaluate(policy, log, "y", propensity=np.full(900, 0.5)).propensity == "logged"

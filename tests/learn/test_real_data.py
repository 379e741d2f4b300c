"""Published figures and real tables."""

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from tests.support import shared

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


def table(name):
    return pl.read_csv(shared(f"data/{name}.csv"), infer_schema_length=None)


def halves(name):
    rows = table(name)
    return (rows.filter(split=part).drop("split") for part in ("train", "test"))


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("sst2_gpt2_4shot", (0.9956, 0.8122, 1.0000)),
        ("agnews_gpt2", (0.7796, 1.0093, 0.9358)),
        ("cifar10_resnet20", (0.0822, 0.4058, 0.1209)),
        ("pneumoniamnist_resnet50", (0.2778, 0.7356, 0.4786)),
    ],
)
def test_scores_as_they_are_give_ferrers_normalised_costs(name, published):
    rows = table(f"scores_{name}")
    classes = range(rows.width - 1)
    dear_last = (1 - np.eye(len(classes))) * np.where(np.array(classes) == classes[-1], 10, 1)
    criteria = mr.MinError(), mr.MinError(reject=0.1), mr.MinRisk(mr.Loss.from_matrix(dear_last, rows="actions"))
    for criterion, cost in zip(criteria, published, strict=True):
        summary = mr.fit(criterion, rows, "label", model=mr.Scores(logit="s{class}"), calibrate="none").summary
        assert summary.risk / summary.baseline_risk == pytest.approx(cost, abs=5e-5)


def test_published_probabilities_that_exceed_one_by_rounding_are_taken():
    rows = table("probs_imdb_cleanlab")
    policy = mr.fit(mr.MinError(), rows, "label", model=mr.Scores(proba="p{class}"), calibrate="none")
    assert np.array_equal(policy.decide(rows), (rows["p1"] > rows["p0"]).to_numpy())


def test_minimax_lowers_the_worst_class_error_on_landsat():
    train, test = halves("landsat")
    worst = [
        max(mr.evaluate(mr.fit(criterion, train, "soil", model="gaussian"), test, "soil").class_error.values())
        for criterion in (mr.MinError(), mr.Minimax())
    ]
    assert worst[1] < 0.6 * worst[0]


def test_a_limit_on_flagged_good_mail_holds_on_the_test_rows():
    train, test = halves("spambase")
    errors = [
        mr.evaluate(mr.fit(mr.NeymanPearson({0: 0.02}), train, "spam", model="logistic", seed=seed), test, "spam")
        for seed in range(10)
    ]
    assert np.mean([summary.class_error[0] for summary in errors]) <= 0.02
    assert np.mean([summary.class_error[1] for summary in errors]) < 0.5

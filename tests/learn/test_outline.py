import re

import numpy as np
import pytest

import minrisk as mr
from minrisk.learn.conditions import round_cuts
from tests.learn.card import LOSS, applicants, by_hand

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


@pytest.fixture(scope="module")
def policy():
    return mr.fit(mr.MinRisk(LOSS), applicants(0), "outcome", model="naive-bayes", folds=2)


def test_the_outline_agrees_on_new_rows_about_as_often_as_it_says(policy):
    new = applicants(1)
    agreement = np.mean(policy.decide(new) == by_hand(policy.summary.outline, new))
    assert 0.75 < agreement < 1
    assert policy.summary.outline_agreement == pytest.approx(agreement, abs=0.07)


def test_the_outline_is_not_passed_off_as_the_rule_and_names_no_rare_category(policy):
    assert "In outline (not the rule: it gives the policy's action on" in str(policy)
    assert "astronaut" not in policy.summary.model_dump_json()


def test_each_main_feature_pushes_the_way_that_was_planted(policy):
    directions = policy.summary.feature_direction
    assert "towards decline when high" in directions["debt"]
    assert "towards decline when low" in directions["age"]
    assert re.search('towards decline when ("cook, head" or pilot|pilot or "cook, head")', directions["job"])
    assert "region" not in directions


def test_a_rare_category_that_pushes_hardest_is_named_and_not_taken_for_a_gap():
    random = np.random.default_rng(0)
    last = random.choice(np.array([None, "lost", "missing"]), 3000, p=[0.78, 0.2, 0.02])
    is_bad = random.random(3000) < np.select([last == "missing", last == "lost"], [0.9, 0.1], 0.12)
    table = {"last": last, "outcome": np.where(is_bad, "bad", "good")}
    summary = mr.fit(mr.MinRisk(LOSS), table, "outcome", model="naive-bayes", folds=2).summary
    assert summary.feature_direction == {"last": 'towards decline when "missing"'}


def test_a_feature_that_the_loss_reads_gets_no_direction():
    loss = mr.Loss({"approve": {"good": "-debt", "bad": "debt"}, "decline": {"good": 0, "bad": 0}})
    summary = mr.fit(mr.MinRisk(loss), applicants(0), "outcome", model="naive-bayes", folds=2).summary
    assert "debt" in summary.feature_importance
    assert "debt" not in summary.feature_direction
    assert "towards decline when low" in summary.feature_direction["age"]


def test_too_few_rows_to_check_an_outline_give_none():
    rows = {"size": list(range(20)), "kind": ["small"] * 10 + ["large"] * 10}
    summary = mr.fit(mr.MinError(), rows, "kind", model="gaussian-shared").summary
    assert (summary.outline, summary.outline_agreement) == ((), None)


def test_a_cut_is_the_roundest_number_that_parts_two_values():
    assert round_cuts(np.array([-3.2, 0.27, 0.3, 0.34, 17.0, 1234.5]), 10) == [0, 0.27, 0.3, 10, 1000]

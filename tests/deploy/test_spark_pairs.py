"""On a cluster, each pair of features gives what it gives on one machine, or is refused for the same reason."""

from functools import partial

import pytest

import minrisk as mr
from minrisk.deploy import spark as cluster
from tests.pairs import shop
from tests.pairs.log import (
    DAYS,
    PAIRS,
    PLACES,
    REFUSED,
    drifted,
    figures,
    fit_with,
    fitted,
    loans,
    monitoring_options,
    roles,
    to_decide,
)

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas:FutureWarning"),
    pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning"),
]
# Spark gives no reasons.
_WORKING = [pair for pair in PAIRS if pair not in REFUSED and "reasons" not in pair]
# Spark's `fit` and `decide` hand their rows to the code of one machine, so each feature need appear only once.
_COVERING = [("groups", "quotas"), ("counts", "limits"), ("time", "tests")]
# These come from random draws, which differ with the partitions.
_DRAWN = ("notes", "warnings", "interval", "miscalibration_loss", "safe_ranges")


def each(pairs):
    return pytest.mark.parametrize("pair", pairs, ids="+".join)


def frame_of(spark, table):
    """Two partitions, each with a part of most customers and of every day."""
    return spark.createDataFrame(table.to_arrow()).coalesce(2)


@each([pair for pair in REFUSED if "reasons" not in pair])
def test_a_refused_pair_gets_the_same_reason(spark, pair):
    with pytest.raises(mr.InputError, match=REFUSED[pair][1]):
        fit_with(cluster.fit, pair, frame_of(spark, loans(0)))


@each(_COVERING)
def test_the_policy_and_its_actions_are_those_of_one_machine(spark, pair):
    policy = fit_with(cluster.fit, pair, frame_of(spark, loans(0)))
    assert figures(policy.summary) == pytest.approx(figures(fitted(pair).summary))
    decided = sorted(cluster.decide(policy, frame_of(spark, to_decide(pair))).collect())
    assert [row.action for row in decided] == fitted(pair).decide(to_decide(pair)).tolist()


def test_a_sample_gets_its_share_of_a_tests_quota(spark):
    pair = "tests", "quotas on tests"
    summary = fit_with(partial(cluster.fit, sample=360, id="id"), pair, frame_of(spark, loans(0))).summary
    assert summary.rows == pytest.approx(360, abs=45)
    assert summary.tests_used["lab"] == pytest.approx(DAYS * PLACES / len(loans(0)), rel=0.15)


@each([pair for pair in _WORKING if "monitoring" not in pair])
def test_the_figures_are_those_of_one_machine(spark, pair):
    there = cluster.evaluate(fitted(pair), frame_of(spark, loans(1)), "outcome", **roles(pair))
    here = mr.evaluate(fitted(pair), loans(1), "outcome", **roles(pair))
    assert figures(there, _DRAWN) == pytest.approx(figures(here, _DRAWN))
    assert (there.risk_interval or ()) == pytest.approx(here.risk_interval or (), rel=0.1)


@each([pair for pair in _WORKING if "monitoring" in pair])
def test_monitoring_finds_what_it_finds_on_one_machine(spark, pair):
    there = cluster.monitor(fitted(pair), frame_of(spark, drifted()), "outcome", **monitoring_options(pair))
    here = mr.monitor(fitted(pair), drifted(), "outcome", **monitoring_options(pair))
    assert figures(there, _DRAWN) == pytest.approx(figures(here, _DRAWN))


@pytest.mark.parametrize("case", shop.ON_SPARK, ids=str)
def test_a_forecast_has_the_policy_actions_and_figures_of_one_machine(spark, case):
    policy, new, target = shop.fitted(case), case.table(1), case.kind.target
    there = case.fit_with(cluster.fit, frame_of(spark, case.table(0)))
    assert figures(there.summary) == pytest.approx(figures(policy.summary))
    decided = sorted(cluster.decide(policy, frame_of(spark, new), id="id").collect())
    assert [row.action for row in decided] == pytest.approx(policy.decide(new, id="id").tolist())
    there = cluster.evaluate(policy, frame_of(spark, new), target, **case.roles)
    here = mr.evaluate(policy, new, target, **case.roles)
    assert figures(there, _DRAWN) == pytest.approx(figures(here, _DRAWN))

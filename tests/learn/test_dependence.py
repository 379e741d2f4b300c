"""Copies, keys, remembered roles, refits and immature periods."""

import json

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.assess.evaluate import evaluate_batches
from minrisk.assess.roles import Roles
from minrisk.cli.app import app
from minrisk.data.frames import as_rows
from minrisk.learn.dependence import with_dependence_found
from minrisk.learn.inputs import read_task
from tests.support import shared

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
QUICK = {"model": "logistic", "folds": 3}
SCORES = mr.Scores(proba={1: "p"})


def scored(n=1_000, seed=0):
    random = np.random.default_rng(seed)
    p = random.random(n)
    return pl.DataFrame({"p": p, "t": np.arange(n) // 10, "y": (random.random(n) < p) * 1})


def shops(count=40, size=30, seed=0):
    random = np.random.default_rng(seed)
    shop, x = np.repeat(np.arange(count), size), random.normal(size=count * size)
    y = random.logistic(size=len(x)) < x + random.normal(0, 2, count)[shop]
    area = random.normal(size=count)[shop]
    return pl.DataFrame({"where": [f"{seed}s{one}" for one in shop], "area": area, "x": x, "y": y * 1})


@pytest.mark.parametrize("options", [{}, {"time": "t"}])
def test_copies_of_scores_give_the_figures_of_the_originals(options):
    rows = scored().select("p", "y", *options.values())
    once, copied = (mr.fit(mr.MinError(), pl.concat([rows] * k), "y", model=SCORES, **options).summary for k in (1, 6))
    assert (copied.rows, copied.risk, copied.risk_interval) == (once.rows, once.risk, once.risk_interval)


def test_rounded_scores_are_no_copies_and_copies_may_be_declared_independent():
    rounded = scored().select(pl.col("p").round(3), "y")
    assert mr.fit(mr.MinError(), rounded, "y", model=SCORES).summary.rows == 1_000
    assert mr.fit(mr.MinError(), pl.concat([scored()] * 2), "y", model=SCORES, groups=False).summary.rows == 2_000


def test_copies_do_not_narrow_the_interval_of_evaluate():
    policy, rows = mr.fit(mr.MinError(), scored(), "y", model=SCORES), scored(seed=1)
    once, copied = (np.ptp(mr.evaluate(policy, pl.concat([rows] * k), "y").risk_interval) for k in (1, 6))
    assert copied == pytest.approx(once, rel=0.15)


@pytest.mark.parametrize(
    ("name", "target", "key"),
    [
        ("parkinsons_telemonitoring", "severe", "participant"),
        ("lending_club", "outcome", None),
        ("sba_loans", "Default", None),
        ("german_credit", "class", None),
        ("compas", "two_year_recid", None),
    ],
)
def test_a_key_is_found_by_its_values_and_no_measurement_is(name, target, key):
    rows = pl.read_csv(shared(f"data/{name}.csv"), infer_schema_length=None)
    rows = rows.rename({"subject_id": key}) if key else rows
    assert with_dependence_found(read_task(mr.MinError(), rows, target, "auto"))[0].key == key


def test_shops_are_decided_as_if_they_recur_and_measured_as_if_they_do_not():
    rows = shops()
    policy, loose = (mr.fit(mr.MinError(), rows, "y", groups=groups, **QUICK) for groups in (None, False))
    assert (policy.decide(rows) == loose.decide(rows)).all()
    assert policy.summary.known_key_risk == pytest.approx(loose.summary.risk)
    low, high = policy.summary.risk_interval
    assert loose.summary.risk < low < mr.evaluate(policy, shops(2_000, 2, seed=1), "y").risk < high


def test_a_saved_policy_remembers_its_groups_where_they_are_present(tmp_path):
    mr.fit(mr.MinError(), shops(), "y", groups="where", **QUICK).save(tmp_path / "policy.json")
    policy, rows = mr.load(tmp_path / "policy.json").with_prior({0: 0.5, 1: 0.5}), shops(seed=1)
    assert mr.evaluate(policy, rows, "y") == mr.evaluate(policy, rows, "y", groups="where")
    assert mr.evaluate(policy, rows.drop("where"), "y") == mr.evaluate(policy, rows, "y", groups=False)
    assert mr.monitor(policy, rows).to_dict() == mr.monitor(policy, rows, groups="where").to_dict()


def test_a_remembered_time_gives_periods_and_never_a_refusal():
    policy, rows = mr.fit(mr.MinError(), scored(), "y", model=SCORES, time="t"), scored(seed=1)
    assert mr.evaluate(policy, rows, "y").periods == mr.evaluate(policy, rows, "y", time="t").periods != ()
    assert len(mr.monitor(policy, rows).periods) == 20
    unreadable = rows.with_columns(t=pl.lit("soon"))
    for result in (mr.evaluate(policy, unreadable, "y"), mr.monitor(policy, unreadable)):
        assert "'t' was passed over" in " ".join(result.notes)


def test_a_refit_is_compared_only_on_rows_that_are_new_to_both():
    rows = scored(2_000)

    def against(table, **options):
        old = mr.fit(mr.MinError(), rows[:1_500], "y", model=SCORES, **options)
        return mr.fit(mr.MinError(), table, "y", model=SCORES, against=old, **options).summary

    shuffled = rows.sample(fraction=1, shuffle=True, seed=0)
    assert against(rows).against.rows == against(shuffled, time="t").against.rows == 500
    assert "today's loss" not in str(against(shuffled, time="t"))
    assert against(scored(2_000, seed=1)).against.rows is None
    assert against(shuffled).against is None
    assert "may have learnt from these rows" in against(shuffled).warnings[-1]


def test_an_immature_period_gets_no_figure_and_no_say():
    rows = scored(3_000)
    is_running = (pl.col("t") >= 200) & ((pl.col("y") == 0) | (pl.col("p") > 0.5))
    log = rows.with_columns(y=pl.when(~is_running).then("y"))
    policy = mr.fit(mr.MinError(), log, "y", model=SCORES, time="t", unlabelled="skip")
    mature = mr.fit(mr.MinError(), rows[:2_000], "y", model=SCORES, time="t")
    measured = mr.evaluate(policy, log, "y", unlabelled="skip")
    assert (policy.summary.risk, measured.risk) == (mature.summary.risk, mr.evaluate(mature, rows[:2_000], "y").risk)
    for summary in (policy.summary, measured):
        assert (summary.drift, summary.immature_periods[0].start) == (None, 200)
        assert "too early" in str(summary)


def applications(n=1_200, seed=0):
    return scored(n, seed).with_columns(day=pl.col("t") // 10, amount=1.0 + pl.col("t") % 7).drop("t")


REVIEWS = mr.Loss({"approve": {0: 0, 1: 4}, "decline": {0: 1, 1: 0}, "review": {0: 0.3, 1: 0.3}})


@pytest.mark.parametrize(
    "limits",
    [["sum(amount | approve) <= 20 per day"], ["count(review) <= 5 per day", "P(1 | approve) <= 12%"]],
)
def test_copies_use_up_no_quota(limits):
    criterion, later = mr.MinRisk(REVIEWS, limits=limits), applications(seed=1)
    once, copied = (mr.fit(criterion, pl.concat([applications()] * k), "y", model=SCORES) for k in (1, 3))
    assert (copied.summary.risk, copied.summary.action_share) == (once.summary.risk, once.summary.action_share)
    assert (copied.decide(later) == once.decide(later)).all()
    assert "use up no quota" in str(copied.summary)
    assert mr.evaluate(once, pl.concat([later] * 3), "y").risk == pytest.approx(mr.evaluate(once, later, "y").risk)


def test_a_case_that_comes_again_on_another_day_competes_for_a_place():
    rows = applications()
    again = pl.concat([rows, rows.with_columns(day=(pl.col("day") + 1) % 12)])
    policy = mr.fit(mr.MinRisk(REVIEWS, limits=["count(review) <= 10 per day"]), again, "y", model=SCORES)
    assert policy.summary.action_share["review"] == pytest.approx(10 / 200)


def test_copies_are_found_in_a_file_of_several_batches(tmp_path, capsys):
    policy, rows = mr.fit(mr.MinError(), scored(), "y", model=SCORES), scored(20_000, seed=1)
    policy.save(tmp_path / "policy.json")
    pl.concat([rows] * 4).write_csv(tmp_path / "rows.csv")
    app(
        ["evaluate", str(tmp_path / "policy.json"), str(tmp_path / "rows.csv"), "--target", "y", "--json"],
        standalone_mode=False,
    )
    found = json.loads(capsys.readouterr().out)
    assert np.ptp(found["risk_interval"]) == pytest.approx(np.ptp(mr.evaluate(policy, rows, "y").risk_interval), 0.2)
    assert "are copies of others" in " ".join(found["notes"])


def test_copies_in_later_batches_are_groups_of_their_own():
    policy, rows = mr.fit(mr.MinError(), scored(), "y", model=SCORES), scored(3_000, seed=1)
    batches = [as_rows(pl.concat([part] * 4)) for part in rows.iter_slices(1_000)]
    copied = evaluate_batches(policy, lambda: batches, Roles(y="y"))
    assert np.ptp(copied.risk_interval) == pytest.approx(np.ptp(mr.evaluate(policy, rows, "y").risk_interval), 0.2)


def test_distinct_64_bit_keys_are_not_taken_for_groups():
    random = np.random.default_rng(0)
    y = np.sort(random.random(6_000) < 0.3)
    table = {"id": np.arange(len(y)) + 2**60, "x": random.normal(1.5 * y), "y": y}
    notes = mr.fit(mr.MinError(), table, "y", model="gaussian", ignore=["id"]).summary.notes
    assert not any("count as one group" in note for note in notes)

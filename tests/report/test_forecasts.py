"""The pictures and the report of a campaign, and of a number."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm, poisson

import minrisk as mr
from minrisk.assess.evaluate import evaluate_batches
from minrisk.assess.remembered import roles_for
from minrisk.data.frames import as_rows

SPEND = mr.Loss({"email": "1 - spend", "none": "-spend"})
STOCK = mr.Loss.choosing("order", "4 * max(demand - order, 0) + max(order - demand, 0)", low=0, step=1)


def log(n, seed, effect=2.0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, n)
    chance = np.where(x > 0.25, 0.5, 0.12)
    is_sent = random.random(n) < chance
    spend = 5 + is_sent * effect * x + random.normal(size=n)
    sent = np.where(is_sent, "email", "none")
    return {"x": x, "spend": spend, "sent": sent, "chance": np.where(is_sent, chance, 1 - chance)}


def shop(n, seed, growth=1.0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, n)
    return {"x": x, "demand": random.poisson(growth * (2 + 4 * x))}


def page_of(policy, tmp_path, *rows):
    mr.write_report(policy, tmp_path / "report.html", *rows)
    return (tmp_path / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def offer():
    return mr.fit(mr.MinRisk(SPEND), log(4_000, 0), "spend", taken="sent", propensity="chance", model="logistic")


@pytest.fixture(scope="module")
def stock():
    return mr.fit(mr.MinRisk(STOCK), shop(3_000, 0), "demand", model="linear")


def test_the_gain_curve_is_the_true_one(offer):
    summary = mr.evaluate(offer, log(20_000, 1), "spend")
    curve = mr.curves.gain(summary)
    # Treating the share s with the highest x gains the integral of 2x − 1 from 1 − s to 1.
    truth = curve.share * (1 - curve.share)
    assert curve.action == "none"
    assert np.all(abs(curve.gain - truth) <= curve.high - curve.low + 1e-12)
    assert curve.gain[-1] == pytest.approx(summary.action_risk["none"] - summary.action_risk["email"])
    assert curve.policy == pytest.approx((0.5, 0.25), abs=0.05)
    assert mr.curves.gain(summary, "email").gain[-1] == pytest.approx(-curve.gain[-1])


def test_the_overlap_is_that_of_the_log(offer):
    bins, low = mr.curves.overlap(offer), np.mean(log(4_000, 0)["x"] <= 0.25)
    assert bins.share[0, np.searchsorted(bins.edges, [0.12, 0.51]) - 1] == pytest.approx([low, 1 - low])
    assert bins.share[1, np.searchsorted(bins.edges, [0.88, 0.51]) - 1] == pytest.approx([low, 1 - low])


def test_batches_give_the_same_pictures(offer):
    rows, roles = as_rows(log(900, 1)), roles_for(offer, y="spend")
    whole, parts = (
        evaluate_batches(offer, lambda own=own: own, roles) for own in ([rows], [rows.block(0, 7), rows.block(7, 900)])
    )
    assert mr.curves.gain(parts).high == pytest.approx(mr.curves.gain(whole).high)
    assert mr.curves.reliability(parts).observed == pytest.approx(mr.curves.reliability(whole).observed)


def test_no_point_stands_for_under_ten_rows(offer):
    summary = mr.evaluate(offer, log(45, 1), "spend")
    shares = np.append(np.diff(mr.curves.gain(summary).share), mr.curves.overlap(summary).share)
    assert (45 * shares[shares > 0]).min() > 9.99
    with pytest.raises(mr.InputError, match="10 rows"):
        mr.curves.gain(mr.evaluate(offer, log(9, 1), "spend"))


def test_a_forecast_of_counts_is_calibrated_until_they_grow(stock):
    steady, grown = (mr.curves.reliability(mr.evaluate(stock, shop(5_000, 1, own), "demand")) for own in (1, 1.5))
    assert steady.observed == pytest.approx(steady.claimed, abs=0.04)
    means = 2 + 4 * np.linspace(0, 1, 200)
    medians = poisson.median(means)
    below = np.interp(0.5, grown.claimed, grown.observed)
    assert poisson.cdf(medians - 1, 1.5 * means).mean() < below < poisson.cdf(medians, 1.5 * means).mean()


def test_the_first_screen_says_what_is_not_proven_and_what_is_assumed(tmp_path):
    rows = log(1_000, 0, effect=0)
    policy = mr.fit(mr.MinRisk(SPEND), rows, "spend", taken="sent", ignore=["chance"], model="logistic")
    first, rest = page_of(policy, tmp_path).split("</header>")
    assert "Targeting is not proven better than giving every row none." in first
    assert "rests on this table holding all that drove" in first
    assert "What targeting gains" in rest
    assert "What the log tried" in rest


def test_a_numbers_report_has_its_own_sections_and_none_on_classes(stock, tmp_path):
    page = page_of(stock, tmp_path, shop(500, 1), "demand")
    assert all(words in page for words in ("Can the forecast be trusted?", "acting on the point forecast"))
    assert not any(words in page for words in ("Class shares", "its class", 'id="what-if"'))


def test_plots_that_need_classes_name_the_ones_to_use(offer, stock):
    ax = Figure().add_subplot()
    for draw in (mr.plot.roc, mr.plot.actions, mr.plot.conditional_risk, mr.plot.regions, mr.plot.densities):
        with pytest.raises(mr.InputError, match=r"Use plot\.gain"):
            draw(offer, ax=ax)
        with pytest.raises(mr.InputError, match=r"Use plot\.alternatives"):
            draw(stock, ax=ax)
    summary = stock.summary
    bars = [bar.get_width() for bar in mr.plot.alternatives(stock, ax=ax).patches]
    assert bars == [summary.risk, summary.point_risk, summary.baseline_risk]


def test_a_backtest_under_a_limit_has_its_pictures():
    criterion, rows = mr.MinRisk(SPEND, limits=["P(email) <= 30%"]), log(1_500, 0) | {"day": np.arange(1_500) // 100}
    policy = mr.fit(criterion, rows, "spend", taken="sent", propensity="chance", time="day", model="logistic")
    assert mr.curves.gain(policy).policy[0] < 0.35


def test_the_report_of_a_prior_draws_it_and_the_rule(tmp_path):
    loss = mr.Loss({"above": "t < 100", "below": "t >= 100"})
    measurement = mr.Measurement("norm", loc="t", scale=10)
    page = page_of(mr.solve(mr.MinRisk(loss), unknown={"t": norm(100, 15)}, measurement=measurement), tmp_path)
    assert all(words in page for words in ("What is believed beforehand", "Why the rule acts as it does", "EVPI"))

import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import minrisk as mr

IQ = {"t": stats.norm(100, 15)}
SCORE = mr.Measurement("norm", loc="t", scale=10)
SQUARED = mr.Loss.choosing("a", "(a - t)^2")
STOCK = mr.Loss.choosing("a", "4 * max(t - a, 0) + max(a - t, 0)", low=0)
GAUGE = mr.Loss({"ship": "20 * (abs(t - 1500) > 0.2)", "scrap": "abs(t - 1500) <= 0.2"})
LAUNCH = mr.Loss({"launch": "-1000 * t", "drop": 0})


def close(value, rel=1e-6):
    return pytest.approx(value, rel=rel)


def solved(loss, prior, measurement=None, **more):
    unknown = prior if isinstance(prior, dict) and "t" in prior else {"t": prior}
    return mr.solve(mr.MinRisk(loss), unknown=unknown, measurement=measurement, **more)


def side_of(level):
    return mr.Loss({"above": f"t < {level}", "below": f"t >= {level}"})


@pytest.fixture(scope="module")
def gauge():
    return solved(GAUGE, stats.norm(1500, 0.12), mr.Measurement("norm", loc="t", scale=0.04))


@pytest.mark.parametrize(
    ("formula", "action", "risk"),
    [
        ("(a - t)^2", 110.384615, 69.230769),
        ("2 * max(t - a, 0) + max(a - t, 0)", 113.968483, 9.075999),
        ("exp(.2 * (a - t)) - .2 * (a - t) - 1", 103.461538, 1.384615),
    ],
)
def test_bergers_estimates_of_an_iq(formula, action, risk):
    policy = solved(mr.Loss.choosing("a", formula), IQ, SCORE)
    assert policy.decide([115.0])[0] == close(action)
    assert (policy.risks([115.0])[0, 0], policy.summary.risk) == close((risk, risk))


def test_bergers_three_classes_of_iq():
    loss = {
        "low": "(90 <= t <= 110) * (t - 90) + (t > 110) * 2 * (t - 90)",
        "average": "max(90 - t, 0) + max(t - 110, 0)",
        "high": "(t < 90) * 2 * (110 - t) + (90 <= t <= 110) * (110 - t)",
    }
    policy = solved(mr.Loss(loss), IQ, SCORE)
    assert policy.risks([115.0])[0] == close([34.288014, 3.534707, 3.292977])
    assert policy.summary.boundaries == close([85.332747, 114.667253])
    assert policy.summary.risk == close(1.556292)
    assert policy.decide([85.33, 85.34, 114.66, 114.67]).tolist() == ["low", "average", "average", "high"]


@pytest.mark.parametrize(("formula", "action"), [("(a - t)^2", 0.642857), ("abs(a - t)", 0.649837)])
def test_seven_successes_in_ten_count_alike_as_a_sum_or_one_by_one(formula, action):
    loss = mr.Loss.choosing("a", formula)
    assert solved(loss, stats.beta(2, 2), mr.Measurement("binom", n=10, p="t")).decide([7])[0] == close(action)
    each = solved(loss, stats.beta(2, 2), mr.Measurement("bernoulli", p="t"), observations=10)
    assert each.decide([[1] * 7 + [0] * 3])[0] == each.decide({"sum": [7]})[0] == close(action)


@pytest.mark.parametrize(
    ("loss", "prior", "action", "risk"),
    [
        (STOCK, stats.norm(100, 20), 116.832425, 27.996192),
        (STOCK, stats.poisson(12), 15, 5.009702),
        (STOCK, {0.1: 0.5, 0.7: 0.4, 5: 0.1}, 0.7, 0.5 * 0.6 + 0.4 * 4.3),
        (SQUARED, stats.t(3), 0, 3),
        (SQUARED, stats.lognorm(2), *stats.lognorm(2).stats()),
        (SQUARED, stats.zipf(4.5), *stats.zipf(4.5).stats()),
        (SQUARED, stats.triang(0.3), *stats.triang(0.3).stats()),
        (SQUARED, stats.Mixture([stats.Normal(mu=0, sigma=1), stats.Normal(mu=50, sigma=0.01)]), 25, 625.50005),
        (mr.Loss.choosing("a", "(a - t)^2", step=5), stats.norm(12.6, 3), 15, 9 + 2.4**2),
        (mr.Loss.choosing("a", "(a - t)^2", high=10), stats.norm(12, 3), 10, 13),
        (mr.Loss.choosing("a", "-a * (t >= a)", low=0), stats.expon(), 1, -np.exp(-1)),
        (mr.Loss.choosing("a", "abs(a - t) > 0.5"), stats.gamma(2), 1 / (np.e - 1) + 0.5, 0.6467756),
    ],
)
def test_without_a_measurement_the_baseline_is_the_answer(loss, prior, action, risk):
    policy = solved(loss, prior)
    assert (policy.summary.baseline_action, policy.summary.risk) == close((action, risk), 2e-6)
    assert policy.decide({"shop": [1, 2]}).tolist() == [policy.summary.baseline_action] * 2


def test_resistors_are_shipped_within_a_guard_band(gauge):
    assert np.array(gauge.summary.boundaries) - 1500 == close([-0.151877, 0.151877], 1e-5)
    assert gauge.summary.risk == close(0.196061, 1e-5)
    assert gauge.summary.action_share["ship"] == close(2 * stats.norm.cdf(0.1518767 / np.hypot(0.12, 0.04)) - 1)
    assert gauge.summary.rule[1] == "ship when 1499.848123 < x < 1500.151877"


def test_a_wider_guard_band_has_the_published_chances_of_each_mistake(gauge):
    x, shipped = np.linspace(1499.82, 1500.18, 201), stats.norm(1500, np.hypot(0.12, 0.04))
    bad_shipped, good_shipped = integrate.simpson(gauge.risks(x).T * shipped.pdf(x), x=x) / [20, 1]
    assert bad_shipped == close(0.009878, 1e-4)
    assert gauge.summary.action_risk["scrap"] - good_shipped == close(0.069027, 1e-4)


def test_what_observations_are_worth_and_how_many_to_buy():
    survey = mr.Measurement("norm", loc="t", scale=50, cost="100 + 10 * observations")
    ten = solved(LAUNCH, stats.norm(5, 20), survey, observations=10).summary
    assert (ten.evpi, ten.evsi["measurement"], ten.test_cost) == close((5726.893964, 4074.304438, 200))
    best = solved(LAUNCH, stats.norm(5, 20), survey, observations="best").summary
    assert (best.observations, best.risk) == (44, close(-9691.064611))


def test_the_best_number_of_counts_is_that_of_trying_every_one():
    def total(n):
        k = np.arange(n + 1)
        return n / 2 + stats.betabinom(n, 2, 3).pmf(k) @ np.minimum(-1000 * ((k + 2) / (n + 5) - 0.45), 0)

    trial = mr.Measurement("bernoulli", p="t", cost="observations / 2")
    best = solved(mr.Loss({"go": "450 - 1000 * t", "stop": 0}), stats.beta(2, 3), trial, observations="best").summary
    assert best.observations == min(range(1, 150), key=total)
    assert best.risk == close(total(best.observations))


def test_a_measurement_that_costs_too_much_is_not_bought():
    dear = mr.Measurement("norm", loc="t", scale=50, cost="6000 + observations")
    policy = solved(LAUNCH, stats.norm(5, 20), dear, observations="best")
    assert (policy.summary.observations, policy.summary.risk, policy.columns) == (0, close(-5000), ())


@pytest.mark.parametrize(
    ("level", "prior", "measurement", "x", "chance_below"),
    [
        (0, stats.norm(), mr.Measurement("norm", loc="t", scale=1e-6), 1e-6, stats.norm.cdf(-1)),
        (500, stats.norm(), mr.Measurement("norm", loc="t"), 1001, stats.norm.cdf(-(0.5**0.5))),
        (0.5, stats.uniform(), mr.Measurement("uniform", loc="t - 0.001", scale=0.002), 0.5005, 0.25),
        (0.99, stats.beta(0.1, 0.1), mr.Measurement("binom", n=10, p="t"), 10, stats.beta(10.1, 0.1).cdf(0.99)),
        (99, stats.poisson(12), mr.Measurement("binom", n="t", p=0.25), 90, stats.poisson(9).cdf(8)),
    ],
    ids=["narrow", "far out", "bounded", "poles", "counts far out"],
)
def test_awkward_posteriors_match_their_closed_forms(level, prior, measurement, x, chance_below):
    policy = solved(side_of(level), prior, measurement)
    assert policy.risks([x])[0] == close([chance_below, 1 - chance_below], 1e-5)
    if measurement.distribution == "norm":
        assert policy.summary.boundaries == [pytest.approx(2 * level, abs=1e-7)]


@pytest.mark.parametrize(
    ("name", "parameters", "x"),
    [
        ("norm", {"loc": 1, "scale": "t"}, [0.3, 2.5, 1.2]),
        ("expon", {"scale": "1 / t"}, [0.3, 2.5, 1.2]),
        ("geom", {"p": "1 / (1 + t)"}, [1, 4, 2]),
    ],
)
def test_a_summary_of_the_observations_gives_the_posterior_of_them_all(name, parameters, x):
    def joint(t):
        given = {"norm": {"loc": 1, "scale": t}, "expon": {"scale": 1 / t}, "geom": {"p": 1 / (1 + t)}}[name]
        one = getattr(stats, name)(**given)
        return stats.gamma(3).pdf(t) * (one.pmf if name == "geom" else one.pdf)(np.array(x)[:, None]).prod(axis=0)

    policy = solved(side_of(2), stats.gamma(3), mr.Measurement(name, **parameters), observations=3)
    below, above = (integrate.fixed_quad(joint, *ends, n=400)[0] for ends in ((0, 2), (2, 60)))
    assert (len(policy.columns), policy.summary.measured_on) == (1, "exact")
    assert policy.risks([x])[0, 0] == close(below / (below + above))


def test_a_loss_that_is_finite_only_after_measuring_is_solved():
    loss = mr.Loss({"near": "t^2", "far": 4})
    with pytest.raises(mr.InputError, match="expected loss is infinite"):
        solved(loss, stats.cauchy())
    policy = solved(loss, stats.cauchy(), mr.Measurement("norm", loc="t"))
    moments = [integrate.quad(lambda t, k=k: t**k * stats.norm.pdf(1 - t) / (1 + t * t), -12, 12)[0] for k in (0, 2)]
    assert policy.risks([1.0])[0, 0] == close(moments[1] / moments[0])
    assert policy.summary.baseline_risk is None
    assert "no baseline" in policy.summary.notes[0]


def test_observations_with_no_summary_are_all_read_and_the_risk_has_its_error():
    # A normal under another name, so that the exact answer is known.
    policy = solved(side_of(0), stats.norm(), mr.Measurement("skewnorm", a=0, loc="t"), observations=3)
    summary = policy.summary
    assert (summary.measured_on, policy.columns) == ("simulation", ("x1", "x2", "x3"))
    assert abs(summary.risk - np.arctan(3**-0.5) / np.pi) < 4 * summary.standard_error < 0.02
    assert policy.risks([[0.5, -1, 2.5]])[0, 0] == close(stats.norm(0.5, 0.5).cdf(0))


def test_the_working_shows_the_posterior(gauge):
    steps = gauge.explain([1500.17])
    assert (steps.action, steps.runner_up) == ("scrap", "ship")
    posterior = stats.norm(1500.153, 0.048 / 1.6**0.5)
    expected = [posterior.mean(), posterior.std(), *posterior.ppf([0.05, 0.5, 0.95])]
    assert list(steps.posterior.values()) == pytest.approx(expected, abs=1e-7)
    assert "Decision: scrap" in str(steps)


def test_the_pictures_show_the_beliefs_and_the_regions(gauge):
    from matplotlib.figure import Figure

    lines = mr.plot.densities(gauge, [1500.17], ax=Figure().add_subplot()).get_lines()
    x, heights = lines[1].get_data()
    assert heights == pytest.approx(stats.norm(1500.153, 0.048 / 1.6**0.5).pdf(x), abs=1e-6)
    lines = mr.plot.conditional_risk(gauge, ax=Figure().add_subplot()).get_lines()
    assert [line.get_xdata()[0] for line in lines[2:]] == gauge.summary.boundaries


def test_a_saved_or_pickled_policy_decides_alike_whatever_the_other_rows(gauge, tmp_path):
    gauge.save(tmp_path / "policy.json")
    x = np.linspace(1499.7, 1500.3, 7)
    for again in (mr.load(tmp_path / "policy.json"), pickle.loads(pickle.dumps(gauge))):
        assert again.summary == gauge.summary
        assert again.risks(x[2:3])[0] == close(gauge.risks(x)[2], 1e-12)


def test_an_observation_that_is_missing_or_cannot_occur_is_refused():
    policy = solved(side_of(0.5), stats.beta(2, 2), mr.Measurement("binom", n=10, p="t"))
    assert policy.summary.rule == ("below when x ≤ 4", "above when x ≥ 5")
    with pytest.raises(mr.InputError, match="'x' cannot occur"):
        policy.decide([3, 11])
    with pytest.raises(mr.InputError, match="'x' is missing"):
        policy.decide([np.nan])
    assert policy.decide([np.nan, 9], on_missing="below").tolist() == ["below", "above"]


@pytest.mark.parametrize(
    ("loss", "prior", "more", "message"),
    [
        (SQUARED, stats.t(2), {}, "infinite"),
        (mr.Loss.choosing("a", "abs(a - t)"), stats.cauchy(), {}, "infinite"),
        (mr.Loss({"a": "1 / t", "b": "2 / t"}), stats.expon(), {}, "infinite"),
        (LAUNCH, stats.halfcauchy(), {"measurement": SCORE}, "infinite"),
        (mr.Loss({"a": "log(t)", "b": 1}), stats.norm(), {}, "no number where t is -"),
        (mr.Loss({"a": "t * price", "b": 1}), stats.norm(), {}, "reads 'price'"),
        (SQUARED, stats.multivariate_normal([0, 0]), {}, "must be on one number"),
        (SQUARED, {"t": stats.norm(), "u": stats.norm()}, {}, "table of draws"),
        (SQUARED, stats.norm(0, -1), {}, "scale must be above 0"),
        (SQUARED, stats.norm(), {"measurement": mr.Measurement("poisson", mu="t")}, "not allow mu = t where t is -"),
        (SQUARED, stats.norm(), {"measurement": mr.Measurement("norm", loc="T2")}, "reads 'T2'"),
        (SQUARED, stats.norm(), {"measurement": mr.Measurement("norm")}, "does not depend"),
        (SQUARED, stats.norm(), {"measurement": SCORE, "observations": "best"}, "cost no more"),
        (SQUARED, stats.norm(), {"measurement": SCORE, "observations": 0}, "or 'best'"),
        (SQUARED, stats.norm(), {"measurement": mr.Measurement("t", df=3, loc="t"), "observations": 501}, "500"),
        (SQUARED, stats.norm(), {"observations": 3}, "something to observe"),
        (SQUARED, stats.norm(), {"horizon": 3}, "does not go with a number"),
        (mr.Loss.zero_one("ab"), stats.norm(), {}, "a formula of it"),
    ],
)
def test_a_problem_that_has_no_answer_is_refused_with_the_cause(loss, prior, more, message):
    with pytest.raises(mr.InputError, match=message):
        solved(loss, prior, **more)


@pytest.mark.parametrize("criterion", [mr.MinRisk(STOCK, limits=["P(t > a) <= 5%"]), mr.Minimax(GAUGE)])
def test_limits_and_minimax_are_refused(criterion):
    with pytest.raises(mr.InputError, match=r"Limits need rows|fixed classes"):
        mr.solve(criterion, unknown=IQ)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("normal", {"loc": "t"}, "Did you mean 'norm'"),
        ("norm", {"mean": "t"}, "no parameter 'mean'"),
        ("norm", {"loc": "t +"}, "ends too soon"),
        ("norm", {"loc": "t", "scale": np.inf}, "finite number"),
        ("norm", {"loc": "t", "cost": "5 * n"}, "only 'observations'"),
    ],
)
def test_a_bad_measurement_is_refused(name, parameters, message):
    with pytest.raises(mr.InputError, match=message):
        mr.Measurement(name, **parameters)


def test_evaluating_on_rows_drawn_from_the_problem_gives_its_risks():
    policy = solved(SQUARED, stats.beta(2, 2), mr.Measurement("binom", n=10, p="t"))
    rng = np.random.default_rng(0)
    t = rng.beta(2, 2, 3000)
    measured = mr.evaluate(policy, {"x": rng.binomial(10, t), "t": t}, "t")
    assert (measured.risk, measured.baseline_risk) == close((policy.summary.risk, 0.05), 0.08)


def test_evaluating_and_monitoring_count_what_measuring_costs():
    free, policy = (
        solved(LAUNCH, stats.norm(5, 20), mr.Measurement("norm", loc="t", scale=10, cost=cost)) for cost in (0, 3000)
    )
    rng = np.random.default_rng(0)
    t = rng.normal(5, 20, 60)
    rows = {"x": rng.normal(t, 10), "t": t - 30}
    with_price, without = mr.evaluate(policy, rows, "t", against=free), mr.evaluate(free, rows, "t", against=policy)
    assert (with_price.risk - without.risk, with_price.test_cost) == close((3000, 3000))
    assert (with_price.against.saving, without.against.saving) == close((-3000, 3000))
    watched = [mr.monitor(one, rows, "t") for one in (policy, free)]
    assert (watched[0].overall.risk, watched[0].overall.expected_loss) == close(
        (with_price.risk, with_price.promised_risk)
    )
    # The price hides no part of a rise in the loss.
    rises = [[(one.cost, one.effect) for one in result.findings if one.kind == "loss"] for result in watched]
    assert rises[0][0] == close(rises[1][0])


def launching(cost):
    measurement = mr.Measurement("norm", loc="margin", scale=7, cost=cost)
    criterion = mr.MinRisk(mr.Loss({"launch": "-1000 * margin", "drop": 0}))
    return mr.solve(criterion, unknown={"margin": stats.norm(5, 20)}, measurement=measurement)


def test_a_cheaper_measurement_saves_just_the_difference():
    margin = (random := np.random.default_rng(0)).normal(5, 20, 5_000)
    summary = mr.evaluate(
        launching(0), {"margin": margin, "x": random.normal(margin, 7)}, "margin", against=launching(70)
    )
    assert summary.against.saving_interval == pytest.approx((70, 70))
    assert "saves 70.0 per row" in str(summary)


def test_a_report_does_not_call_a_measurement_that_loses_the_best_rule(tmp_path):
    mr.write_report(launching(9_000), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "no rule does better" not in page
    assert "more per row than the best simple rule (always launch)" in page

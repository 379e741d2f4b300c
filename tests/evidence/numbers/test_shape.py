import numpy as np
import pytest
from scipy import stats

from minrisk.evidence.numbers.levels import CHANCES, LEVELS, smooth_quantiles
from minrisk.evidence.numbers.shape import Errors, Shape, Support, passing_bias


def fitted(centres, values):
    values = values.astype(float)
    return Errors(centres, values, np.ones(len(values)), Support.of(values)).shape()


def quantile(belief, level):
    return belief.values[np.cumsum(belief.chances).searchsorted(level)]


@pytest.mark.parametrize("law", [stats.norm(), stats.t(3), stats.lognorm(1)], ids=["normal", "t", "lognormal"])
def test_smoothed_quantiles_have_their_levels_and_the_sample_s_mean(law):
    sample = law.rvs(20_000, random_state=0)
    smooth = smooth_quantiles(sample, np.ones(len(sample)))
    assert (np.abs(law.cdf(smooth) - LEVELS) < 4 * np.sqrt(LEVELS * (1 - LEVELS) / len(sample))).all()
    assert CHANCES @ smooth == pytest.approx(sample.mean(), abs=0.005)


def test_the_ten_largest_rows_show_only_through_their_mean():
    sample = np.sort(np.random.default_rng(0).normal(size=200))
    other = sample + np.append(np.zeros(198), [-0.01, 0.01])
    assert smooth_quantiles(other, np.ones(200)) == pytest.approx(smooth_quantiles(sample, np.ones(200)))


def test_a_weight_counts_as_so_many_rows():
    sample = np.random.default_rng(0).normal(size=5000)
    weights = np.where(sample > 0, 3, 1)
    repeated = smooth_quantiles(sample.repeat(weights), np.ones(weights.sum()))
    assert smooth_quantiles(sample, weights * 1.0)[8:-8] == pytest.approx(repeated[8:-8], abs=0.03)


def test_counts_get_whole_numbers_near_the_poisson_s():
    rng = np.random.default_rng(0)
    centres, new = np.exp(rng.uniform(-2, 3.5, 20_000)), np.array([0.2, 1.0, 5.0, 25.0])
    belief = fitted(centres, rng.poisson(centres)).predict(new)
    assert (belief.values == np.rint(belief.values)).all()
    assert belief.values.min() == 0
    assert belief.mean_of(belief.values) == pytest.approx(new, rel=0.08)
    assert belief.mean_of(belief.values == 0) == pytest.approx(np.exp(-new), abs=0.04)
    for level in (0.1, 0.5, 0.9, 0.99):
        assert quantile(belief, level) == pytest.approx(stats.poisson.ppf(level, new), abs=1)


def test_a_mass_at_zero_keeps_its_chance_and_the_mean():
    rng = np.random.default_rng(0)
    chance, new = rng.uniform(0.01, 0.1, 40_000), np.array([2.0, 5.0, 9.0])
    spend = (rng.random(len(chance)) < chance) * rng.gamma(2, 50, len(chance))
    belief = fitted(100 * chance, spend).predict(new, np.array([0.5, 1.0, 1.2]))
    assert belief.mean_of(belief.values > 0) == pytest.approx(new / 100, abs=0.012)
    assert belief.mean_of(belief.values) == pytest.approx(new, rel=0.1)


@pytest.mark.parametrize("usual", [10, 30])
def test_rare_zeros_do_not_drag_down_the_forecasts_of_small_counts(usual):
    rng = np.random.default_rng(0)
    centres, new = rng.lognormal(np.log(usual), 1, (2, 3000))
    belief, fresh = fitted(centres, rng.poisson(centres)).predict(new), rng.poisson(new)
    is_small = new < np.quantile(new, 0.15)
    assert belief.mean_of(belief.values == 0)[is_small].mean() == pytest.approx(np.mean(fresh[is_small] == 0), abs=0.05)
    median = quantile(belief, 0.5)
    assert np.mean(fresh < median) < 0.5 < np.mean(fresh <= median)


def test_a_centre_on_the_wrong_scale_is_corrected_also_beyond_those_seen():
    rng = np.random.default_rng(0)
    centres, new = rng.uniform(-5, 5, 3000), np.array([-3.0, 4.0, 40.0])
    belief = fitted(centres, 7 + centres / 2 + rng.normal(size=3000)).predict(new)
    assert belief.mean_of(belief.values) == pytest.approx(7 + new / 2, rel=0.02)
    assert quantile(belief, 0.9) - quantile(belief, 0.1) == pytest.approx(2 * 1.2816, rel=0.1)


@pytest.mark.parametrize("seed", range(40))
def test_any_sample_gives_ascending_values_within_its_bounds(seed):
    rng = np.random.default_rng(seed)
    n, unit = rng.choice([1, 10, 25, 300]), rng.choice([1e-100, 1, 1e100])
    laws = [
        np.zeros(n),
        np.full(n, 3.0),
        rng.random(n) < 0.1,
        rng.standard_cauchy(n),
        -rng.poisson(1, n),
        rng.random(n),
    ]
    values = unit * laws[seed % len(laws)]
    centres = [np.zeros(n), values, unit * rng.normal(size=n)][rng.integers(3)]
    shape = Shape.model_validate_json(fitted(centres, values).model_dump_json())
    predicted = shape.predict(unit * rng.normal(0, 10, 50), rng.uniform(0.25, 4, 50)).values
    assert np.isfinite(predicted).all()
    assert (np.diff(predicted, axis=0) >= 0).all()
    assert values.min() < 0 or predicted.min() >= 0
    assert values.max() > 0 or predicted.max() <= 0


@pytest.mark.parametrize(("biases", "passing"), [([2, 2, 2, 2], 0), ([12, -3, 1, -2], 2)])
def test_a_bias_is_passing_unless_the_periods_agree_on_it(biases, passing):
    centres, periods = np.tile(np.arange(50.0), 4), np.arange(4).repeat(50)
    values = centres + np.array(biases)[periods]
    assert passing_bias(centres, values, np.ones(200), periods) == pytest.approx(passing, abs=1e-9)

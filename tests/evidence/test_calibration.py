import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import minrisk as mr
from minrisk.data.cases import Cases
from minrisk.data.frames import as_rows
from minrisk.evidence.calibration.select import fit_calibration, log_losses
from minrisk.theory.posterior import log_odds, posterior, safe_log, two_class_scores
from tests.evidence.samples import fit
from tests.support import shared

FITTED = ["affine", "temperature", "isotonic"]
PUBLISHED = {
    "sst2_gpt2_4shot": (0.226, 0.585, 0.711),
    "agnews_gpt2": (0.378, 1.014, 0.762),
    "cifar10_resnet20": (0.083, 0.311, 0.112),
    "pneumoniamnist_resnet50": (0.239, 0.433, 0.453),
}


def calibration_of(method, scores, labels, weights, seed):
    return fit_calibration(method, scores, Cases(as_rows(scores), scores.shape[1], labels, weights), slice(None), seed)


def honest(n, c, seed=0):
    """Log scores, and labels drawn from their posteriors."""
    random = np.random.default_rng(seed)
    scores = 2 * random.normal(size=(n, c))
    return scores, (scores + random.gumbel(size=(n, c))).argmax(axis=1)


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_defaults_match_the_published_calibrated_costs(name):
    table = pl.read_csv(shared(f"data/scores_{name}.csv"))
    classes = range(table.width - 1)
    costly = mr.Loss({i: {j: (i != j) * (10 if j == classes[-1] else 1) for j in classes} for i in classes})
    criteria = [mr.MinError(), mr.MinError(reject=0.1), mr.MinRisk(costly)]
    for criterion, published in zip(criteria, PUBLISHED[name], strict=True):
        # Many rows leave little to the seed. benchmarks/quality.py takes ten of each.
        seeds = range(10 if len(table) < 1000 else 1)
        summaries = [fit(table, "label", criterion, model=mr.Scores(logit="s{class}"), seed=s).summary for s in seeds]
        assert np.mean([summary.risk / summary.baseline_risk for summary in summaries]) <= 1.05 * published


@pytest.mark.parametrize("method", ["auto", *FITTED])
def test_calibrated_scores_are_left_within_a_hundredth(method):
    levels = np.array([0.01, 0.1, 0.5])
    y = (np.arange(1000) < 1000 * levels[:, None]).astype(int).ravel()
    policy = fit({"p": np.repeat(levels, 1000)}, y, model=mr.Scores(proba={1: "p"}), calibrate=method)
    assert policy.posterior({"p": levels})[:, 1] == pytest.approx(levels, abs=0.01)


@pytest.mark.parametrize("c", [2, 5])
def test_auto_leaves_good_probabilities_alone_even_under_uneven_weights(c):
    methods = []
    for seed in range(40):
        weights = 100 * np.random.default_rng(seed + 99).exponential(size=500) if seed % 2 else None
        methods.append(calibration_of("auto", *honest(500, c, seed), weights, 0).method)
    assert methods.count("none") >= 38


@pytest.mark.parametrize(
    ("scale", "bias", "method"), [(3, 0, "temperature"), (1e6, 0, "temperature"), (0.2, [1, 0, -1], "affine")]
)
def test_auto_undoes_a_planted_distortion_with_the_simplest_map(scale, bias, method):
    scores, y = honest(10_000, 3)
    calibration = calibration_of("auto", scale * scores + bias, y, None, 0)
    assert calibration.method == method
    assert posterior(calibration.apply(scale * scores + bias)) == pytest.approx(softmax(scores, axis=1), abs=0.03)


def test_auto_takes_isotonic_where_no_line_fits():
    scores, y = honest(10_000, 2)
    bent = two_class_scores(np.exp(log_odds(scores)) - 3)
    calibration = calibration_of("auto", bent, y, None, 0)
    assert calibration.method == "isotonic"
    assert np.abs(posterior(calibration.apply(bent)) - posterior(scores)).mean() < 0.015


def test_affine_on_two_classes_is_logistic_regression():
    scores, y = honest(5000, 2)
    odds, weights = 3 * log_odds(scores) + 1, 1.0 + np.arange(5000) % 3
    # Rows so heavy that the penalty does not count.
    expected = LogisticRegression(tol=1e-9).fit(odds[:, None], y, 1e9 * weights).decision_function(odds[:, None])
    ours = calibration_of("affine", two_class_scores(odds), y, weights, 0).apply(two_class_scores(odds))
    assert posterior(ours)[:, 1] == pytest.approx(expit(expected), abs=1e-3)


@pytest.mark.parametrize("method", ["affine", "temperature"])
def test_a_weight_of_two_is_a_repeated_row(method):
    (scores, y), weights = honest(30, 3), 1 + np.arange(30) % 3
    weighted = calibration_of(method, scores, y, weights.astype(float), 0).apply(scores)
    repeated = calibration_of(method, scores.repeat(weights, axis=0), y.repeat(weights), None, 0).apply(scores)
    assert posterior(weighted) == pytest.approx(posterior(repeated), abs=1e-9)


def test_isotonic_pools_count_rows_and_their_odds_count_weights():
    (scores, y), weights = honest(30, 3), 1 + np.arange(30) % 3
    scores, y, weights = scores.repeat(10, axis=0), y.repeat(10), weights.repeat(10)
    weighted = calibration_of("isotonic", scores, y, weights.astype(float), 0).apply(scores)
    repeated = calibration_of("isotonic", scores.repeat(weights, axis=0), y.repeat(weights), None, 0).apply(scores)
    assert posterior(weighted) == pytest.approx(posterior(repeated), abs=1e-9)


def test_thinning_many_rows_keeps_a_rare_classs_share():
    random = np.random.default_rng(0)
    odds = random.normal(-6, 1.5, 400_000)
    y = (random.random(400_000) < expit(odds)).astype(int)
    scores = two_class_scores(odds + 3)
    assert posterior(calibration_of("affine", scores, y, None, 0).apply(scores))[:, 1].mean() == pytest.approx(
        y.mean(), rel=0.02
    )


@pytest.mark.parametrize("c", [2, 3])
def test_isotonic_on_few_rows_is_never_certain(c):
    y = np.arange(12) % c
    calibration = calibration_of("isotonic", 5.0 * np.eye(c)[y], y, None, 0)
    assert posterior(calibration.apply(np.vstack([safe_log(np.eye(c)), 1e9 * np.eye(c)]))).min() > 0.01


@pytest.mark.parametrize("method", FITTED)
@pytest.mark.parametrize("seed", range(3))
def test_two_class_calibration_keeps_the_order_of_scores(method, seed):
    scores, y = honest(60, 2, seed)
    calibration = calibration_of(method, scores * (-1 if seed == 2 else 1), y, None, 0)
    assert (np.diff(log_odds(calibration.apply(two_class_scores(np.linspace(-30, 30, 500))))) > 0).all()


@pytest.mark.parametrize("method", ["auto", *FITTED])
@pytest.mark.parametrize("c", [2, 3])
def test_probabilities_of_zero_that_are_wrong_are_lifted(method, c):
    scores, y = honest(2000, c)
    hard = safe_log(np.eye(c)[scores.argmax(axis=1)])
    calibrated = calibration_of(method, hard, y, None, 0).apply(hard)
    assert np.isfinite(log_losses(calibrated, y)).all()
    assert posterior(calibrated).max(axis=1).mean() == pytest.approx((hard.argmax(axis=1) == y).mean(), abs=0.01)


@pytest.mark.parametrize("method", ["auto", "affine", "isotonic"])
def test_scores_that_say_nothing_become_the_priors(method):
    y, scores = (np.arange(1000) < 200).astype(int), np.zeros((1000, 2))
    assert posterior(calibration_of(method, scores, y, None, 0).apply(scores))[0, 1] == pytest.approx(0.2, abs=0.005)


def test_an_unknown_method_gets_a_suggestion():
    with pytest.raises(mr.InputError, match="Did you mean 'isotonic'"):
        fit(*honest(20, 2), calibrate="isotone")


@pytest.mark.parametrize("clustering", [0, 30])
def test_very_many_classes_get_the_biases_at_which_the_likelihood_is_flat(clustering):
    random, classes, rows = np.random.default_rng(0), 520, 700
    labels, weights = random.integers(classes, size=rows), random.uniform(1, 3, rows)
    is_own = labels[:, None] == np.arange(classes)
    scores = 3 * random.normal(size=is_own.shape) + 5 * is_own
    scores += clustering * (labels[:, None] // 5 == np.arange(classes) // 5)
    fitted = calibration_of("affine", scores, labels, weights, 0)
    slopes = weights @ (softmax(fitted.apply(scores), axis=1) - is_own) + fitted.bias / (4 + fitted.bias**2)
    assert np.abs(slopes).max() < 1e-4

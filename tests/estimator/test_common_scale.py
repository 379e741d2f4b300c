import numpy as np
import pytest
from scipy.stats import norm
from sklearn.linear_model import SGDClassifier
from sklearn.svm import SVC

import minrisk as mr

MISS_COSTS_FIVE = mr.Loss({0: {0: 0, 1: 5}, 1: {0: 1, 1: 0}})


@pytest.mark.parametrize("seed", range(6))
def test_the_scale_and_sign_of_each_folds_decision_function_do_not_matter(seed):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=600)
    X = (random.normal(size=(600, 1)) + 2 * y[:, None] - 1) * 1e4
    classifier = mr.DecisionClassifier(mr.MinRisk(MISS_COSTS_FIVE), SGDClassifier(random_state=seed)).fit(X, y)
    noise = norm.ppf((np.arange(2_000) + 0.5) / 2_000)[:, None]
    risk = (classifier.decide((noise - 1) * 1e4).mean() + 5 * (1 - classifier.decide((noise + 1) * 1e4).mean())) / 2
    assert risk == pytest.approx(0.302, abs=0.012)
    assert ("sign is reversed" in classifier.policy_.summary.notes[-1]) == (classifier.model_.coef_.item() < 0)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_final_model_that_memorises_noise_does_not_flatter_the_figures():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 20)), random.integers(2, size=400)
    assert mr.DecisionClassifier(mr.MinError(), SVC(C=100)).fit(X, y).policy_.summary.risk > 0.44

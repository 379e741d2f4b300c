import numpy as np
import pytest

from minrisk.data.frames import as_rows
from minrisk.evidence.base import Training
from minrisk.evidence.numbers.learnt import Regression
from minrisk.evidence.numbers.regressions import fit_linear, fit_trees


def table(n=600):
    rng = np.random.default_rng(0)
    x, shop = rng.uniform(-1, 1, n), rng.choice(["a", "b", "c"], n)
    rows = as_rows({"x": x, "shop": shop})
    mean = 3 * x + 2 * (shop == "b")
    return Training(rows, 1, labels=np.zeros(n, int), features=("x", "shop")), mean, mean + rng.normal(0, 0.5, n)


@pytest.mark.parametrize("fit", [fit_linear, fit_trees])
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (1e3, 1e12)])
def test_a_planted_mean_is_found_in_any_units(fit, unit, origin):
    training, mean, values = table()
    predicted = fit(training, origin + unit * values).log_scores(training.rows)[:, 0]
    assert np.sqrt(np.mean(((predicted - origin) / unit - mean) ** 2)) < 0.25


@pytest.mark.parametrize("fit", [fit_linear, fit_trees])
def test_a_stored_regression_predicts_the_sum_of_its_contributions(fit):
    training, _, values = table()
    fitted = fit(training, values)
    stored = Regression.model_validate_json(Regression(function=fitted).model_dump_json()).function
    assert stored.contributions(training.rows).end[:, 0] == pytest.approx(fitted.log_scores(training.rows)[:, 0])

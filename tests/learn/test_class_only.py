"""What needs classes either serves a number too, or says that it cannot."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import minrisk as mr
from minrisk.learn.inputs import read_task

GAUGE = mr.Loss({"ship": "20 * (d > 22)", "scrap": "d <= 22"})
STOCK = mr.Loss.choosing("order", "4 * max(d - order, 0) + max(order - d, 0)", low=0)
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 1))
D = 20 + 3 * X[:, 0] + RANDOM.normal(size=200)


@pytest.mark.parametrize("loss", [GAUGE, STOCK])
@pytest.mark.parametrize(
    "call",
    [
        lambda loss: mr.DecisionClassifier(mr.MinRisk(loss), LogisticRegression()).fit(X, D),
        mr.risk_scorer,
        lambda loss: mr.best_thresholds(mr.MinRisk(loss), X[:, 0], D),
        lambda loss: mr.bayes_action([[0.5, 0.5]], loss),
        lambda loss: loss.reordered(None, ["a", "b"]),
        lambda loss: loss.values({"d": D}),
    ],
)
def test_a_loss_about_a_number_is_refused_where_classes_are_needed(call, loss):
    with pytest.raises(mr.InputError, match="needs a loss by class"):
        call(loss)


def test_named_actions_on_a_number_take_a_reject_and_a_new_order():
    changed = GAUGE.with_reject(0.3).reordered(["reject", "scrap", "ship"], None)
    assert changed == mr.Loss({"reject": 0.3} | dict(reversed(GAUGE.to_dict().items())))
    with pytest.raises(mr.InputError, match="is a number"):
        STOCK.with_reject(0.3)


def test_policies_of_other_kinds_are_compared_only_where_their_actions_agree():
    gauge, stock = (mr.fit(mr.MinRisk(loss), X, D, folds=2) for loss in (GAUGE, STOCK))
    for one, other in ((gauge, stock), (stock, gauge)):
        with pytest.raises(mr.InputError, match="no loss in common"):
            mr.evaluate(one, X, D, against=other)
    with pytest.raises(mr.InputError, match="no regions to trace"):
        stock.trace_surfaces({stock.columns[0]: (-1, 1)})
    by_class = mr.Loss({"ship": {0: 0, 1: 20}, "scrap": {0: 1, 1: 0}})
    with pytest.warns(UserWarning, match="no comparison with the old policy"):
        mr.fit(mr.MinRisk(by_class), X, (D > 22).astype(int), model="logistic", against=gauge)


@pytest.mark.parametrize("target", [RANDOM.poisson(RANDOM.gamma(6, 15, 3_000)), RANDOM.poisson(40, 3_000), D])
def test_minimum_error_on_a_quantity_points_to_numeric_losses(target):
    """Whole numbers may yet be classes, so they get a warning, which fails a test as an error does."""
    with pytest.raises((mr.InputError, mr.MinriskWarning), match=r"looks like a quantity.*formula of the number"):
        mr.fit(mr.MinError(), {"x": np.arange(len(target))}, target)


@pytest.mark.parametrize(
    "target",
    [
        RANDOM.integers(1_000, size=20_000),
        np.repeat(np.arange(100), 2_000 // np.arange(1, 101)),
        RANDOM.choice(RANDOM.choice(9_999, 60), 5_000, p=RANDOM.dirichlet(np.ones(60))),
    ],
)
def test_class_numbers_are_not_taken_for_a_quantity(target):
    task = read_task(mr.MinError(), {"x": np.arange(len(target))}, target, "auto")
    assert len(task.goal.loss.classes) == len(set(target))

"""Formulas, traces and boundaries must describe what `decide` does."""

import json

import numpy as np
import pytest
from scipy.stats import expon, multivariate_normal, norm

import minrisk as mr


def cases(classes, seed=0, n=900):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=n)
    return {
        "size": rng.normal(50 + 2 * y, 1 + y),
        "dry weight": rng.normal(y, 1),
        "smokes": 1 + (rng.random(n) < 0.2 + 0.25 * y),
        "colour": np.where(rng.random(n) < 0.7 - 0.2 * y, "red", "green"),
    }, y


def left_side(surface, table):
    terms = [term.partition(" = ") for term in surface.terms]
    x = np.array([table[name] == value if value else table[name] for name, _, value in terms], dtype=float).T
    return np.einsum("ni,ij,nj->n", x, surface.A, x) + x @ surface.b + surface.c


def assert_surfaces_decide(policy, table):
    """A row's action wins on every surface to which it is a party."""
    surfaces, chosen = policy.surfaces(), policy.decide(table)
    assert surfaces
    assert len(set(chosen)) > 1
    for surface in surfaces:
        wins = left_side(surface, table) > 0
        assert wins[chosen == surface.actions[0]].all()
        assert not wins[chosen == surface.actions[1]].any()


@pytest.mark.parametrize("model", ["gaussian", "gaussian-shared", "gaussian-diagonal", "naive-bayes", "logistic"])
@pytest.mark.parametrize(
    ("classes", "criterion", "calibrate"),
    [
        (2, mr.MinError(reject=0.2), "isotonic"),
        (2, mr.MinError(reject=0.1, capacity={"reject": 0.1}), "affine"),
        (2, mr.NeymanPearson({0: 0.1}), "temperature"),
        (3, mr.Minimax(), "affine"),
        (3, mr.MinRisk(mr.Loss({"z": {0: 1, 1: 3, 2: 0}, "x": {0: 0, 1: 3, 2: 2}, "y": {0: 1, 1: 0, 2: 2}})), "none"),
    ],
)
def test_coefficients_describe_the_rule_as_deployed(model, classes, criterion, calibrate):
    table, y = cases(classes)
    ignore = ["colour"] * model.startswith("gaussian")
    policy = mr.fit(criterion, table, y, model=model, calibrate=calibrate, ignore=ignore, folds=2)
    fresh = cases(classes, seed=1, n=20_000)[0]
    assert_surfaces_decide(policy, fresh)
    if not policy.summary.capacity:
        assert_surfaces_decide(policy.with_prior({0: 0.2, 1: 0.5} if classes == 3 else {0: 0.3}), fresh)


def test_there_is_no_formula_where_the_surface_is_no_quadric():
    table, y = cases(3)
    general = mr.MinRisk(mr.Loss.from_matrix([[0, 1, 4], [1, 0, 1], [4, 1, 0]], rows="actions"))
    per_row = mr.MinRisk(mr.Loss({"no": {0: 0, 1: "size"}, "yes": {0: 9, 1: 0}}))
    for criterion, labels, model, calibrate in [
        (general, y, "logistic", "none"),
        (mr.MinError(reject=0.3), y, "logistic", "none"),
        (mr.MinError(), y, "logistic", "isotonic"),
        (mr.MinError(), y, "kernel", "none"),
        (per_row, y % 2, "logistic", "none"),
    ]:
        assert mr.fit(criterion, table, labels, model=model, calibrate=calibrate, folds=2).surfaces() == ()
    assert mr.solve(mr.MinError(), {0: norm(), 1: expon()}).surfaces() == ()


@pytest.mark.parametrize(
    ("mean", "variances", "kind"),
    [
        ([1, 1], [1, 1], "hyperplane"),
        ([1, 0], [2, 3], "ellipsoid"),
        ([1, 0], [2, 0.3], "hyperboloid"),
        ([0, 1], [2, 1], "paraboloid"),
        ([0, 0], [2, 0.5], "two intersecting hyperplanes"),
        ([1, 0], [2, 1], "two parallel hyperplanes"),
        ([0, 0, 0], [2, 2, 0.25], "cone"),
        ([0, 0, 1], [2, 0.5, 1], "hyperbolic paraboloid"),
        ([0, 0, 0], [2, 3, 1], "elliptic cylinder"),
        ([1, 0, 0], [2, 0.3, 1], "hyperbolic cylinder"),
        ([0, 1, 0], [2, 1, 1], "parabolic cylinder"),
    ],
)
def test_the_kind_survives_rotation_and_any_units(mean, variances, kind):
    d = len(mean)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(d, d)))[0] * np.array([[1e-5], [1e4], [1]])[:d]
    origin = 30 * turn.sum(axis=1)
    classes = {
        j: {"distribution": "multivariate_normal", "mean": origin + turn @ centre, "cov": turn * spread @ turn.T}
        for j, (centre, spread) in enumerate([(np.zeros(d), np.ones(d)), (mean, variances)])
    }
    assert [surface.kind for surface in mr.solve(mr.MinError(), classes).surfaces()] == [kind]


def test_a_class_that_never_wins_has_no_surface():
    assert mr.solve(mr.MinError(), {0: norm(0, 2), 1: norm(0, 1)}, prior={1: 0.1}).surfaces() == ()


def test_a_surface_prints_with_the_columns_names():
    table, y = cases(2)
    (surface,) = mr.fit(mr.MinError(), table, y, model="naive-bayes", folds=2).surfaces()
    assert all(term in str(surface) for term in (" size²", "[dry weight]", " smokes", "[colour = red]"))
    assert json.loads(json.dumps(surface.to_dict()))["b"] == surface.b.tolist()
    classes = {"up": multivariate_normal([3, 6], [0.5, 2]), "down": multivariate_normal([3, -2], 2)}
    assert str(*mr.solve(mr.MinError(), classes).surfaces()).splitlines() == [
        "  up beats down (paraboloid) where",
        "    -14.05685 + 4.5 x1 + 4 x2 - 0.75 x1² > 0",
        "    that is, x2 > 3.514213 - 1.125 x1 + 0.1875 x1²",
    ]


def test_traced_points_are_where_two_actions_tie_for_the_least_risk():
    loss = mr.Loss.from_matrix([[0, 1, 4], [1, 0, 1], [4, 1, 0]], rows="actions")
    classes = dict(enumerate([multivariate_normal([0, 0]), [norm(2), expon()], multivariate_normal([0, 3], 2)]))
    policy = mr.solve(mr.MinRisk(loss), classes)
    traced = policy.trace_surfaces({"x2": (0.1, 5), "x1": (-3, 4)})
    assert {(0, 1), (1, 2)} <= set(traced)
    for pair, points in traced.items():
        risks = policy.risks(points)
        assert risks[:, pair] == pytest.approx(np.repeat(risks.min(axis=1, keepdims=True), 2, axis=1), abs=1e-9)
    with pytest.raises(mr.InputError, match="for each of 'x1', 'x2'"):
        policy.trace_surfaces({"x1": (0, 1)})


@pytest.mark.filterwarnings("ignore:.*far from the values")
@pytest.mark.parametrize("model", ["gaussian", "kernel", "logistic", "boosted-trees"])
def test_a_fitted_policy_changes_its_action_at_its_boundaries_and_nowhere_else(model):
    table, y = cases(2)
    policy = mr.fit(mr.MinError(reject=0.25), {"size": table["size"]}, y, model=model, folds=2)
    x, boundaries = np.linspace(40, 62, 20_001), np.array(policy.summary.boundaries)
    changes = np.flatnonzero(np.diff(policy.action_index(x)))
    assert len(changes) >= 2
    assert boundaries[(boundaries > 40) & (boundaries < 62)] == pytest.approx(x[changes], abs=x[1] - x[0])


def test_other_fitted_policies_have_no_boundaries():
    table, y = cases(2)
    for columns in (["size", "dry weight"], ["smokes"], ["colour"]):
        policy = mr.fit(mr.MinError(), {name: table[name] for name in columns}, y, model="naive-bayes", folds=2)
        assert policy.summary.boundaries is None


def test_exploring_leaves_the_regions_those_of_the_rule():
    labels = np.arange(600) % 2
    rows = {"x": np.random.default_rng(0).normal(2 * labels)}
    own, exploring = (
        mr.fit(mr.MinError(), rows, labels, model="gaussian-shared", **more) for more in ({}, {"explore": 0.4})
    )
    assert exploring.summary.regions == own.summary.regions != ()

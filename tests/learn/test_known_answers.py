"""Classic worked problems, through the public interface. Each figure is checked to its last printed digit."""

import numpy as np
import pytest
from scipy.stats import bernoulli, binom, laplace, multivariate_normal, norm, poisson

import minrisk as mr


def six(value):
    return pytest.approx(value, abs=1e-6)


def two_by_two(matrix):
    return mr.Loss.from_matrix(matrix, rows="actions", classes=["first", "second"])


def solved(criterion, first, second, **options):
    policy = mr.solve(criterion, {"first": first, "second": second}, **options)
    assert policy.summary.measured_on == "exact"
    return policy


def test_cell_screening():
    cells = {"normal": {"seen": 0.2, "other": 0.8}, "abnormal": {"seen": 0.4, "other": 0.6}}
    prior = {"normal": 0.9, "abnormal": 0.1}
    loss = mr.Loss({"discharge": {"normal": 0, "abnormal": 6}, "treat": {"normal": 1, "abnormal": 0}})
    least_error, least_risk = (mr.solve(one, cells, prior=prior) for one in (mr.MinError(), mr.MinRisk(loss)))
    assert least_error.posterior(["seen"])[0] == six([0.818182, 0.181818])
    assert least_error.decide(["seen"]).tolist() == ["normal"]
    assert least_risk.risks(["seen"])[0] == six([1.090909, 0.818182])
    assert least_risk.decide(["seen"]).tolist() == ["treat"]
    assert least_risk.summary.likelihood_ratio_threshold == six(2 / 3)


def test_a_loss_moves_the_boundary_between_two_normals():
    classes = norm(0, 0.5**0.5), norm(1, 0.5**0.5)
    assert solved(mr.MinError(), *classes).summary.boundaries == [0.5]
    assert solved(mr.MinRisk(two_by_two([[0, 1], [0.5, 0]])), *classes).summary.boundaries == six([0.153426])


def test_unequal_variances_give_two_boundaries():
    assert solved(mr.MinError(), norm(0, 1), norm(0, 2)).summary.boundaries == six([-1.359556, 1.359556])


def test_the_parabola_and_its_bounds():
    policy = solved(mr.MinError(), multivariate_normal([3, 6], [0.5, 2]), multivariate_normal([3, -2], [2, 2]))
    (surface,) = policy.surfaces()
    assert surface.kind == "paraboloid"
    assert np.array([surface.c, surface.b[0], surface.A[0, 0]]) / -surface.b[1] == six([3.514213, -1.125, 0.1875])
    assert not surface.A[1].any()
    summary = policy.summary
    assert [summary.error, summary.bayes_error, summary.bhattacharyya_bound, summary.chernoff_bound] == pytest.approx(
        [0.00207316, 0.00207316, 0.00819100, 0.00818992], abs=1e-8
    )


def test_fukunagas_i_i():
    shifted = multivariate_normal(np.full(8, 2.56 / 8**0.5))
    assert solved(mr.MinError(), multivariate_normal(np.zeros(8)), shifted).summary.error == six(0.100273)


def test_fukunagas_i_4i():
    summary = solved(mr.MinError(), multivariate_normal(np.zeros(8)), multivariate_normal(np.zeros(8), 4)).summary
    assert summary.error == six(0.090013)
    assert summary.class_error == six({"first": 0.063419, "second": 0.116608})


def test_independent_binary_features():
    first, second = ([bernoulli(p) for p in chances] for chances in ((0.8, 0.2, 0.5), (0.2, 0.5, 0.9)))
    policy = solved(mr.MinError(), first, second, prior={"first": 0.6})
    assert -np.diff(policy.discriminants([0, 1, 1], form="log-joint")[0]) == six([-2.484907])
    (surface,) = policy.surfaces()
    assert (surface.kind, surface.b @ [0, 1, 1] + surface.c) == ("hyperplane", six(-2.484907))


def test_three_actions_on_two_classes():
    matrix, actions = [[0.5, 0], [0.05, 0.24], [0, 0.4]], ["deny", "high rate", "standard"]
    loss = mr.Loss.from_matrix(matrix, rows="actions", actions=actions, classes=["repay", "default"])
    policy = mr.solve(mr.MinRisk(loss), {"repay": norm(0, 1), "default": norm(1, 1)})
    boundaries = np.array(policy.summary.boundaries)
    assert policy.posterior(boundaries)[:, 1] == six([0.238095, 0.652174])
    assert policy.decide([boundaries[0] - 1e-6, boundaries.mean(), boundaries[1] + 1e-6]).tolist() == actions[::-1]


def test_minimax_between_two_laplace_densities():
    loss, classes = two_by_two([[0, 2], [1, 0]]), (laplace(0, 1), laplace(0, 0.5))
    summary = solved(mr.Minimax(loss), *classes).summary
    assert summary.boundaries == six([-np.log(2), np.log(2)])
    assert summary.least_favorable_prior == six({"first": 2 / 3, "second": 1 / 3})
    assert summary.class_risk == six({"first": 0.5, "second": 0.5})
    assert summary.bayes_risk == six(0.4375)
    assert solved(mr.MinRisk(loss), *classes).summary.risk == six(0.4375)


def test_minimax_without_an_observation():
    matrix, actions = [[3, 5], [8, 0], [5, 2], [25, 25]], ["car", "bike", "transit", "home"]
    loss = mr.Loss.from_matrix(matrix, rows="actions", actions=actions, classes=["rain", "sun"])
    weather = {"rain": None, "sun": None}
    assert mr.solve(mr.Minimax(loss), weather).summary.worst_case_risk == 5
    policy = mr.solve(mr.Minimax(loss, randomize=True), weather)
    assert policy.summary.worst_case_risk == six(3.8)
    assert policy.summary.action_share == six({"car": 0.6, "bike": 0, "transit": 0.4, "home": 0})
    assert policy.summary.least_favorable_prior == six({"rain": 0.6, "sun": 0.4})
    assert (policy.decide({"day": np.arange(20_000)}) == "car").mean() == pytest.approx(0.6, abs=0.015)


@pytest.mark.parametrize("prior", [0.5, 0.001, 0.97])
def test_neyman_pearson_in_the_plane_whatever_the_prior(prior):
    classes = multivariate_normal([-1, 0]), multivariate_normal([1, 0])
    first = solved(mr.NeymanPearson({"second": 0.09}), *classes, prior={"first": prior})
    for policy in (first, first.with_prior({"first": 0.2})):
        assert policy.summary.likelihood_ratio_threshold == six(1.976861)
        assert policy.summary.multiplier == six({"second": 1.976861})
        assert policy.summary.class_error == six({"first": 0.254869, "second": 0.09})
        (surface,) = policy.surfaces()
        assert (surface.kind, surface.b[1], -surface.c / surface.b[0]) == ("hyperplane", 0, six(-0.340755))


def test_a_detector_with_few_false_alarms():
    summary = solved(mr.NeymanPearson({"first": 0.001}), norm(0, 1), norm(1, 1)).summary
    assert summary.boundaries == six([3.090232])
    assert summary.action_rate["second"]["second"] == six(0.018298)


@pytest.mark.parametrize("larger", [0.05, 0.3, 0.49])
@pytest.mark.parametrize(
    ("n", "p", "limit", "edge", "chance"), [(10, 0.2, 0.1, 4, 0.76301), (20, 0.5, 0.05, 14, 0.79280)]
)
def test_a_binomial_test_draws_lots_at_one_count(n, p, limit, edge, chance, larger):
    policy = solved(mr.NeymanPearson({"first": limit}, randomize=True), binom(n, p), binom(n, p + larger))
    flagged = [policy.explain(count).chance["second"] for count in range(n + 1)]
    assert flagged == pytest.approx([0] * edge + [chance] + [1] * (n - edge), abs=1e-5)
    assert policy.summary.class_error["first"] == six(limit)
    assert (policy.decide(np.full(20_000, edge)) == "second").mean() == pytest.approx(chance, abs=0.012)


def test_a_deterministic_poisson_test_stays_under_its_limit():
    policy = solved(mr.NeymanPearson({"first": 0.05}), poisson(3), poisson(10))
    assert (policy.decide(np.arange(100)) == "second").tolist() == (np.arange(100) >= 7).tolist()
    assert policy.summary.regions == ("first when x ≤ 6", "second when x ≥ 7")
    assert policy.summary.class_error["first"] == six(0.033509)
    assert policy.summary.action_rate["second"]["second"] == six(0.869859)

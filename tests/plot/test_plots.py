import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy import stats

import minrisk as mr
from minrisk.plot.style import action_colour, tint
from tests.assess.problems import LOAN, REVIEWED, loan_policy, loans, logit_policy, many_classes

GAUSSIANS = {"good": stats.norm(0, 1), "bad": stats.norm(1.5, 1)}
PLANE = {"a": stats.multivariate_normal([0, 0]), "b": stats.multivariate_normal([2, 2])}


@pytest.fixture
def ax():
    return Figure(layout="constrained").add_subplot()


def drawn_text(ax):
    stream = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(stream, format="svg")
    return [text.text for text in ElementTree.fromstring(stream.getvalue()).findall(".//{*}text")]


def dotted(ax):
    return [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == ":"]


@pytest.fixture(scope="module")
def awkward():
    """Policies and rows by how many classes and features a plot needs."""
    rng, names = np.random.default_rng(0), np.array(["$5 to $9", "_<b>x</b>", "c"])
    found = {}
    for classes, features in ((2, 1), (3, 2)):
        labels = rng.integers(classes, size=400)
        rows = {name: rng.normal(size=400) + labels for name in [r"$\nonsense$", "y"][:features]}
        found[classes] = mr.fit(mr.MinError(reject=0.3), rows, names[labels], model="gaussian"), rows, names[labels]
    return found


def source_for(name, awkward):
    """Some plots need periods, a limit or tests."""
    policy, rows, labels = awkward[3 if name in ("triangle", "regions") else 2]
    if name == "periods":
        return mr.evaluate(policy, rows, labels, time=np.arange(400) // 100), rows, labels
    if name in ("gain", "overlap"):
        loss = mr.Loss({"$5 to $9": {"a": 0, "b": -9}, "_<b>x</b>": {"a": 1, "b": -8}})
        taken, outcomes = np.random.default_rng(0).choice(loss.actions, 400), np.where(labels == labels[0], "a", "b")
        policy = mr.fit(mr.MinRisk(loss), rows, outcomes, taken=taken, model="logistic")
    if name == "risk_by_leaves":
        policy = mr.fit(mr.MinError(), rows, labels, model="gaussian", leaves=3)
    if name == "risk_by_limit":
        policy = mr.fit(mr.MinError(reject=0.3, capacity={"reject": 0.1}), rows, labels, model="gaussian")
    if name in ("tree", "boundaries"):
        results = {"$5 to $9": {"low": 0.9, "high": 0.1}, "_<b>x</b>": {"low": 0.2, "high": 0.8}}
        policy = mr.solve(mr.MinError(), list(results), tests={"lab": mr.Test(0.01, classes=results)})
    return policy, rows, labels


@pytest.mark.parametrize("name", mr.plot.__all__)
def test_every_plot_returns_its_axes_and_draws_names_as_text(name, awkward, ax):
    policy, *rows = source_for(name, awkward)
    assert getattr(mr.plot, name)(policy, *rows * (name in ("densities", "regions")), ax=ax) is ax
    text = " ".join(filter(None, drawn_text(ax)))
    names = ["loss per row"] if name in ("periods", "risk_by_leaves") else ["$5 to $9", "_<b>x</b>", "reject"]
    assert any(one in text for one in names), text
    assert "\\$" not in text


def test_the_bands_are_the_rules_and_keep_each_actions_colour(ax):
    mr.plot.conditional_risk(loan_policy(mr.MinRisk(REVIEWED)), ax=ax)
    assert dotted(ax) == pytest.approx([0.1, 0.5])
    assert [to_hex(band.get_facecolor()) for band in ax.patches] == [
        to_hex(tint(action_colour(i), 0.15)) for i in (0, 2, 1)
    ]


def test_the_bands_are_mirrored_when_the_positive_class_comes_first(ax):
    loss = mr.Loss({"approve": {"bad": 5, "good": 0}, "decline": {"bad": 0, "good": 1}})
    mr.plot.conditional_risk(loan_policy(mr.MinRisk(loss)), ax=ax)
    assert (ax.get_xlabel(), dotted(ax)) == ("P(bad)", pytest.approx([1 / 6]))


def test_the_triangle_shows_the_action_that_the_policy_takes(ax):
    loss = mr.Loss.from_matrix([[0, 4, 1], [1, 0, 2], [3, 1, 0], [0.7] * 3], rows="actions", actions=list("wxyz"))
    policy = logit_policy(mr.MinRisk(loss), *many_classes(300, 3))
    regions = mr.plot.triangle(policy, ax=ax).patches
    beliefs = np.random.default_rng(0).dirichlet(np.ones(3), 300)
    inside = [region.get_path().contains_points(beliefs @ [[0, 0], [1, 0], [0.5, 0.75**0.5]]) for region in regions]
    assert np.array_equal(inside, policy.action_index(np.log(beliefs)) == np.arange(4)[:, None])


def test_the_shaded_area_is_the_error_and_the_line_is_the_boundary(ax):
    policy = mr.solve(mr.MinRisk(LOAN), GAUSSIANS, prior={"bad": 0.3})
    mr.plot.densities(policy, ax=ax)
    corners = [path.vertices.T for shade in ax.collections for path in shade.get_paths()]
    area = sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in corners)
    assert area == pytest.approx(policy.summary.error, abs=0.003)
    assert dotted(ax) == pytest.approx(policy.summary.boundaries, abs=0.01)


def test_the_drawn_surface_is_the_hyperplane(ax):
    mr.plot.regions(mr.solve(mr.MinError(), PLANE), ax=ax)
    surface = next(contour for contour in ax.collections if not contour.filled)
    assert surface.get_paths()[0].vertices.sum(axis=1) == pytest.approx(2, abs=0.03)


def test_a_slice_is_stated_and_takes_categories_and_gaps(ax):
    rows = loans(600)
    rows = {"x": rows["x"], "amount": np.where(rows["x"] > 2, np.nan, rows["amount"]), "region": rows["region"]}
    policy = mr.fit(mr.MinRisk(LOAN), rows, loans(600)["class"], model="naive-bayes")
    mr.plot.regions(policy, rows, columns=["amount", "x"], ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("amount\n(slice: 1 other column at the median or mode)", "x")


def test_a_plot_that_does_not_apply_says_why(awkward, ax):
    for call, message in (
        (lambda: mr.plot.triangle(loan_policy(), ax=ax), "for 3 classes"),
        (lambda: mr.plot.densities(awkward[2][0], ax=ax), "needs rows"),
        (lambda: mr.plot.densities(*awkward[3], ax=ax), "Use regions"),
        (lambda: mr.plot.regions(*awkward[2], ax=ax), "two numeric features"),
        (lambda: mr.plot.regions(*awkward[3], columns=["y", "z"], ax=ax), "Unknown numeric feature 'z'"),
    ):
        with pytest.raises(mr.InputError, match=message):
            call()

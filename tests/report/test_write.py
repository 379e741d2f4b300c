import html
import json
import re

import numpy as np
import pytest
from scipy import stats

import minrisk as mr
from tests.assess.problems import BY_AMOUNT, LOAN, loan_policy, loans, logit_policy, many_classes

SCORES = mr.Scores(proba={"bad": "p"})


@pytest.fixture
def written(tmp_path):
    def write(policy, *rows, **options):
        mr.write_report(policy, tmp_path / "report.html", *rows, **options)
        return (tmp_path / "report.html").read_text("utf-8")

    return write


def plots(page):
    return re.findall(r'role="img" aria-label="([^"]*)"', page)


def test_the_first_screen_has_the_rule_the_loss_the_promise_and_the_warning(written):
    policy = mr.fit(mr.NeymanPearson({"good": 0.1}), loans(1_000), "class", model=SCORES)
    with pytest.warns(mr.MinriskWarning, match="is broken"):
        summary = mr.evaluate(policy, loans(1_000) | {"p": loans(1_000)["p"] ** 0.5}, "class")
    header = html.unescape(written(policy, summary=summary).partition("</header>")[0])
    for expected in (
        *summary.rule,
        *summary.warnings,
        f"{summary.risk_interval[1]:.3f}",
        "With 95% confidence",
    ):
        assert expected in header


def test_a_loaded_policy_gives_the_same_report_without_its_rows(written, tmp_path):
    policy = mr.fit(mr.MinRisk(LOAN), loans(1_000), "class", model=SCORES)
    policy.save(tmp_path / "policy.json")
    page = written(mr.load(tmp_path / "policy.json"))
    assert page == written(policy)
    assert len(plots(page)) == 6
    assert "cross-validated" in page


def test_a_million_rows_make_a_small_file(written):
    assert len(written(loan_policy(), loans(1_000_000), "class").encode()) < 300_000


@pytest.mark.parametrize("classes", [3, 20, 120])
def test_many_classes_make_a_small_file(written, classes):
    assert len(written(logit_policy(mr.MinError(reject=0.4), *many_classes(10_000, classes))).encode()) < 600_000


def embedded(page):
    return json.loads(re.search(r'id="aggregates"[^>]*>(.*?)</script>', page)[1])


def rows_in_each(cells, labels):
    """With equal weights, a class's mass in a cell is in proportion to its rows there."""
    mass = np.array(cells["mass"])
    return np.bincount(labels) @ (mass / mass.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("count", [25, 1_000])
@pytest.mark.parametrize("problem", ["per-row loss", "fixed loss", "three classes"])
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_no_stored_cell_or_bin_stands_for_fewer_than_ten_rows(written, tmp_path, no_charts, problem, count):
    if problem == "three classes":
        rows, labels = many_classes(count, 3)
        policy = logit_policy(mr.MinError(reject=0.45), rows, labels)
    else:
        rows, loss = loans(count), BY_AMOUNT if problem == "per-row loss" else LOAN
        policy = mr.fit(mr.MinRisk(loss), rows, rows["class"], model=SCORES, calibrate="none")
        labels = (rows["class"] == "bad").astype(int)
    policy.save(tmp_path / "policy.json")
    profile = json.loads((tmp_path / "policy.json").read_text("utf-8"))["summary"]["profile"]
    page = written(policy, rows, rows["class"] if isinstance(rows, dict) else labels)
    assert "fine_cells" not in profile
    for cells in (profile["cells"], embedded(page)["cells"]):
        assert rows_in_each(cells, labels).min() > 9.99
    assert min(profile["reliability"]["share"]) * count > 9.99


def test_no_amount_can_be_read_from_a_report(written, no_charts):
    """The amounts are far enough apart to be told from each other, and from a mean, at three digits."""
    rows = loans(200) | {"amount": np.random.default_rng(0).permutation(1.04 ** np.arange(200))}
    page = written(mr.fit(mr.MinRisk(BY_AMOUNT), rows, "class", model=SCORES), rows)
    stored = np.array(embedded(page)["cells"]["losses"])[1, 0]
    assert np.mean(np.abs(rows["amount"][:, None] / stored - 1).min(axis=1) < 0.006) < 0.05


def test_auto_keeps_no_rows_where_a_kernel_would_win_and_names_its_flag():
    angle, labels = np.random.default_rng(0).uniform(2, 14, 400), np.arange(400) % 2
    spirals = (angle * (2 * labels - 1) * np.array([np.cos(angle), np.sin(angle)])).T
    assert "It stores the training rows in the policy, so it is used only if you name it" in " ".join(
        str(mr.fit(mr.MinError(), spirals, labels, folds=3)).split()
    )


@pytest.mark.parametrize(
    ("classes", "first_plot"),
    [
        ({"a": None, "b": None}, "What happens to each class"),
        ({"a": {"low": 0.7, "high": 0.3}, "b": {"low": 0.2, "high": 0.8}}, "Where the classes lie"),
        ({"a": stats.poisson(2), "b": stats.poisson(6)}, "Where the classes lie"),
        ({"a": stats.uniform(0, 1), "b": stats.uniform(2, 1)}, "Where the classes lie"),
        ({"a": stats.cauchy(0, 1), "b": stats.beta(0.5, 0.5)}, "Where the classes lie"),
        ({"a": stats.norm(0, 1), "b": stats.norm(0, 1)}, "Where the classes lie"),
        ({"a": stats.multivariate_normal([0, 0, 0]), "b": stats.multivariate_normal([2, 0.1, 2])}, "Where each action"),
    ],
)
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_every_kind_of_solved_problem_gets_plots_that_suit_it(written, no_slider, classes, first_plot):
    page = written(mr.solve(mr.MinError(), classes, prior={"a": 0.6}))
    assert plots(page)[0].startswith(first_plot)
    assert not re.search(r"\b(nan|None|inf)\b", page)


def test_a_policy_without_figures_still_gets_its_rule(written):
    page = written(loan_policy().with_prior({"bad": 0.1}))
    assert "Nothing has been measured" in page
    assert plots(page) == ["Why the rule acts as it does"]


def test_rows_of_one_class_get_their_figures(written):
    assert "measured on 2 rows" in written(loan_policy(), {"p": [0.1, 0.4]}, ["good", "good"])


def test_bad_input_leaves_an_earlier_report_untouched(tmp_path):
    (path := tmp_path / "report.html").write_text("earlier")
    for options, message in (
        ({"y": "class"}, "without X"),
        ({"X": {"q": [0.5]}, "y": ["good"]}, "column 'p'"),
        ({"summary": loan_policy(mr.MinRisk(BY_AMOUNT)).summary}, "does not describe this policy"),
    ):
        with pytest.raises(mr.InputError, match=message):
            mr.write_report(loan_policy(), path, **options)
    assert path.read_text() == "earlier"

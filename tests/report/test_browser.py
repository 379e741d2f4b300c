"""The report, driven in headless Chromium."""

from urllib.parse import unquote

import numpy as np
import pytest
from scipy import stats

import minrisk as mr
from minrisk.assess.what_if import bayes_outcome, cell_losses
from tests.assess.problems import BY_AMOUNT, LOAN, REVIEWED, loan_policy, loans, logit_policy, many_classes

# On one worker, the browser starts once and the shared reports are written once.
pytestmark = pytest.mark.xdist_group("browser")
NAMES = ["良性 <b>x</b>", "$5 to $9", "</script><img src=x>"]


def set_loss(page, action, label, value):
    page.fill(f"input[data-action='{action}'][data-class='{label}']", str(value))


def set_prior(page, label, percentage):
    page.fill(f"input:not([data-action])[data-class='{label}']", str(percentage))


def shown(page, rule, actions):
    names = [f"#{rule}-risk", *(f"#{rule}-share-{i}" for i in range(actions))]
    return [float(page.get_attribute(name, "data-value")) for name in names]


def figures(summary):
    return [summary.risk, *summary.action_share.values()]


def thresholds(page):
    return page.eval_on_selector_all("#best-rule [data-value]", "lines => lines.map(line => +line.dataset.value)")


# Exact where ten rows share each score. Otherwise a new threshold may fall inside a cell, which holds ten rows.
@pytest.mark.parametrize(
    ("count", "digits", "tolerance"), [(50_000, 2, 1e-9), (1_000, 15, 10 / 1_000), (200_000, 15, 1e-3)]
)
@pytest.mark.usefixtures("no_charts")
def test_what_if_equals_fitting_and_evaluating_again(opened, count, digits, tolerance):
    rows = loans(count)
    rows["p"] = rows["p"].round(digits)
    policy = loan_policy(mr.MinRisk(REVIEWED), prior={"bad": 0.3})
    before = mr.evaluate(policy, rows, "class")
    page = opened(policy, summary=before)
    assert shown(page, "own", 3) == pytest.approx(figures(before))
    assert shown(page, "best", 3) == pytest.approx(figures(before))

    set_loss(page, 0, 1, 10)
    set_loss(page, 2, 0, 0.25)
    set_prior(page, 1, 12)
    loss = mr.Loss(REVIEWED.to_dict() | {"approve": {"good": 0, "bad": 10}, "review": {"good": 0.25, "bad": 0.5}})
    after = mr.evaluate(loan_policy(mr.MinRisk(loss), prior={"bad": 0.12}), rows, "class")
    assert shown(page, "best", 3) == pytest.approx(figures(after), abs=tolerance)
    odds = np.array([0.75 / 0.5, 0.25 / 9.5]) * (0.3 / 0.7) / (0.12 / 0.88)
    assert thresholds(page) == pytest.approx(odds / (1 + odds))
    rates = np.array([list(before.action_rate[label].values()) for label in loss.classes])
    assert shown(page, "own", 3)[0] == pytest.approx([0.88, 0.12] @ (rates * loss.matrix.T).sum(axis=1))
    assert page.input_value("input:not([data-action])[data-class='0']") == "88"

    page.click("#reset")
    assert thresholds(page) == pytest.approx([0.5, 0.1])
    assert page.inner_text("#own-risk") == f"{before.risk:.3f}"


@pytest.mark.usefixtures("no_charts")
def test_what_if_on_known_distributions_equals_solving_again(opened):
    classes = {"good": stats.norm(0, 1), "bad": stats.laplace(2, 1)}
    page = opened(mr.solve(mr.NeymanPearson({"good": 0.05}, loss=LOAN), classes, prior={"bad": 0.3}))
    set_prior(page, 1, 10)
    assert shown(page, "best", 2) == pytest.approx(
        figures(mr.solve(mr.MinRisk(LOAN), classes, prior={"bad": 0.1}).summary), abs=1e-3
    )


@pytest.mark.usefixtures("no_charts")
def test_what_if_with_ten_classes(opened):
    logits, labels = many_classes(5_000, 10)
    policy = logit_policy(mr.MinError(), logits, labels)
    page, losses = opened(policy), 1 - np.eye(10)
    for action in range(1, 10):
        losses[action, 0] = 8
        set_loss(page, action, 0, 8)
    again = logit_policy(mr.MinRisk(mr.Loss.from_matrix(losses, rows="actions")), logits, labels)
    risk, *shares = shown(page, "best", 10)
    assert risk == pytest.approx(again.summary.risk, rel=0.1)
    assert shares == pytest.approx(figures(again.summary)[1:], abs=0.02)
    cells, prior = policy.summary.profile.cells, np.bincount(labels) / len(labels)
    mirrored = bayes_outcome(cells, cell_losses(cells, losses), prior)
    assert shown(page, "best", 10) == pytest.approx([prior @ mirrored.class_risk, *prior @ mirrored.action_rate])
    assert shown(page, "own", 10)[0] == pytest.approx(losses[logits.argmax(axis=1), labels].mean())


@pytest.mark.usefixtures("no_charts")
def test_what_if_scales_a_loss_that_depends_on_the_row(opened):
    rows, policy = loans(5_000), loan_policy(mr.MinRisk(BY_AMOUNT), prior={"bad": 0.3})
    summary = mr.evaluate(policy, rows, "class")
    page = opened(policy, summary=summary)
    assert shown(page, "own", 2) == pytest.approx(figures(summary))
    set_loss(page, 0, 1, 2 * summary.mean_loss["approve"]["bad"])
    loss = mr.Loss(BY_AMOUNT.to_dict() | {"approve": {"good": 0, "bad": "10 * amount"}})
    after = mr.evaluate(loan_policy(mr.MinRisk(loss), prior={"bad": 0.3}), rows, "class")
    assert shown(page, "best", 2) == pytest.approx(figures(after), abs=0.01)
    assert shown(page, "own", 2)[0] == pytest.approx(summary.risk + 0.3 * summary.class_risk["bad"])


def test_100_classes_are_edited_one_cell_at_a_time(opened):
    logits, labels = many_classes(5_000, 100)
    page, losses = opened(logit_policy(mr.MinError(), logits, labels)), 1 - np.eye(100)
    page.select_option("#picked-class", index=7)
    page.select_option("#picked-action", index=7)
    losses[7, 7] = 50
    set_loss(page, 7, 7, 50)
    assert shown(page, "own", 0) == pytest.approx([losses[logits.argmax(axis=1), labels].mean()])
    assert page.evaluate("document.documentElement.scrollHeight") < 5_000


def test_names_stay_text_in_the_page_and_its_plots(opened):
    normal = stats.multivariate_normal
    page = opened(
        mr.solve(mr.Minimax(), dict(zip(NAMES, [normal([0, 0]), normal([2, 1]), normal([0, 3])], strict=True)))
    )
    assert page.locator("b, img").count() == 0
    for name in NAMES:
        assert name in page.inner_text("#losses")
        assert name in page.locator("svg text").all_text_contents()


@pytest.mark.parametrize("loss", [BY_AMOUNT, LOAN], ids=["by amount", "fixed"])
@pytest.mark.usefixtures("no_charts")
def test_with_a_realised_loss_the_panel_keeps_to_the_deciding_one(opened, tmp_path, loss):
    rows, policy = loans(1_000), loan_policy(mr.MinRisk(loss))
    paid = mr.Loss(loss.to_dict() | {"approve": {"good": 0, "bad": "4.5 * amount"}})
    page = opened(policy, summary=mr.evaluate(policy, rows, "class", realised_loss=paid))
    assert "the loss that the policy decides on" in page.inner_text("#which-loss")
    assert shown(page, "own", 2) == pytest.approx(figures(mr.evaluate(policy, rows, "class")))
    set_loss(page, 0, 1, 20)
    (tmp_path / "kept.csv").write_text(unquote(page.get_attribute("#download", "href").partition(",")[2]))
    again = mr.evaluate(loan_policy(mr.MinRisk(mr.read_loss(tmp_path / "kept.csv"))), rows, "class")
    assert again.mean_loss["approve"]["bad"] == pytest.approx(20, rel=1e-5)
    assert shown(page, "best", 2)[0] == pytest.approx(again.risk, rel=0.15)


@pytest.mark.usefixtures("no_charts")
def test_a_best_rule_that_measures_worse_than_one_action_is_explained(opened):
    policy = loan_policy()
    page = opened(policy, summary=mr.evaluate(policy, loans(500), "class"))
    assert page.is_hidden("#beaten")
    rows = loans(500)
    rows["p"] = np.random.default_rng(0).permutation(rows["p"])
    with pytest.warns(mr.MinriskWarning):
        page = opened(policy, summary=mr.evaluate(policy, rows, "class"))
    declining = (rows["class"] == "good").mean()
    assert f'"Always decline" does better here: it loses {declining:.3f} per row.' in page.inner_text("#beaten")


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.usefixtures("no_charts")
def test_a_backtest_is_not_moved_to_other_class_shares(opened):
    early, late = loans(500, prior=0.1), loans(500, seed=1, prior=0.6)
    rows = {name: np.append(early[name], late[name]) for name in ("x", "class")} | {"t": np.arange(1_000)}
    policy = mr.fit(mr.MinRisk(LOAN), rows, "class", model="gaussian", calibrate="none", time="t", folds=2)
    page = opened(policy)
    set_loss(page, 0, 1, 5.001)
    assert shown(page, "best", 2) == pytest.approx(figures(policy.summary), abs=0.01)
    assert page.get_attribute("#own-expected", "data-value") != "NaN"
    set_prior(page, 1, 10)
    assert (page.inner_text("#best-risk"), page.is_visible("#no-best")) == ("–", True)

"""The report as the owner of a decision uses it: typing, going back, keeping a what-if, and reading on a phone."""

import json
import re
import shlex
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.cli.app import app
from tests.assess.problems import BY_AMOUNT, REVIEWED, loan_policy, loans, logit_policy, many_classes
from tests.report.test_browser import figures, set_loss, set_prior, shown, thresholds
from tests.support import need

pytestmark = [pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning"), pytest.mark.xdist_group("browser")]
SCORES = mr.Scores(proba={"bad": "p"})
LOSS_BOX, SHARE_BOX = "input[data-action='0'][data-class='1']", "input:not([data-action])[data-class='{}']"
CREDIT = mr.Loss({**BY_AMOUNT.to_dict(), "review": {"good": 0.4, "bad": 0.4}})


def credit_policy(cap):
    return mr.fit(mr.MinRisk(CREDIT, capacity={"review": cap}), loans(3_000), "class", model=SCORES, calibrate="none")


def written(factory, policy, *rows, **options):
    mr.write_report(policy, path := factory.mktemp("report") / "report.html", *rows, **options)
    return path


@pytest.fixture(scope="module")
def lucky(tmp_path_factory):
    """No bad row happens to be approved."""
    rows = pl.DataFrame(loans(300)).filter((pl.col("p") > 0.1) | (pl.col("class") == "good"))
    policy = loan_policy(mr.MinRisk(REVIEWED))
    return written(tmp_path_factory, policy, rows, "class"), mr.evaluate(policy, rows, "class"), rows


@pytest.fixture(scope="module")
def credit(tmp_path_factory):
    policy, names = credit_policy(0.1), {"title": "Loans <b>", "unit": "€", "data_name": "my loans.csv"}
    return written(tmp_path_factory, policy, loans(3_000), "class", summary=policy.summary, **names), policy


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    policy = logit_policy(mr.MinError(reject=0.3), *many_classes(2_000, 6))
    return written(tmp_path_factory, policy), policy.summary


def note(page, box):
    return page.inner_text(f"#{page.get_attribute(box, 'aria-describedby')}")


@pytest.mark.parametrize("locale", ["en-GB", "de-DE"])
def test_a_number_is_read_as_it_was_meant_or_refused_at_its_box(visit, lucky, locale):
    page = visit(lucky[0])
    is_german = locale == "de-DE"
    for text, value in (("1,5", 1.5), ("1.5", 1.5), ("1,1250" if is_german else "1.125", 1.125)):
        page.fill(LOSS_BOX, text)
        assert f"loss-0-1={value}" in page.evaluate("location.hash")
        assert thresholds(page)[-1] == pytest.approx(0.5 / value)
    for text in ("10k", "1.500" if is_german else "1,500", "1e999", "", "5,000"):
        page.fill(LOSS_BOX, text)
        assert note(page, LOSS_BOX)
        assert page.is_hidden("#results")
    assert note(page, LOSS_BOX).startswith("Do you mean 5000 or 5?")
    assert page.input_value("input[data-action='2'][data-class='0']") == ("0,5" if is_german else "0.5")


def test_the_boxes_and_the_figures_belong_together_after_back(visit, lucky, tmp_path):
    page = visit(lucky[0])
    set_loss(page, 0, 1, 20)
    set_prior(page, 1, 12)
    before = shown(page, "best", 3)
    page.click("nav a[href='#losses']")
    page.wait_for_function("() => location.hash.includes('share-1=12')")
    (elsewhere := tmp_path / "elsewhere.html").write_text(
        "<!doctype html><meta charset=utf-8><link rel=icon href=data:,>"
    )
    visit(elsewhere).evaluate("setTimeout(() => history.back())")
    page.wait_for_selector("#best-risk[data-value]")
    assert (page.input_value(LOSS_BOX), page.input_value(SHARE_BOX.format(1))) == ("20", "12")
    assert shown(page, "best", 3) == before


def test_no_figure_rests_on_a_refused_entry(visit, lucky):
    page = visit(lucky[0])
    page.fill(SHARE_BOX.format(1), "")
    page.type(SHARE_BOX.format(1), "150")
    set_loss(page, 1, 0, 2)
    assert page.input_value(SHARE_BOX.format(1)) == "150"
    assert "below 100" in note(page, SHARE_BOX.format(1))
    assert page.is_hidden("#results")
    assert page.is_hidden("#keep")
    page.fill(LOSS_BOX, "")
    set_prior(page, 1, 15)
    assert "the loss of approve on bad" in page.inner_text("#problem")
    assert page.is_hidden("#results")
    set_loss(page, 0, 1, 0)
    assert page.inner_text("#best-rule") == "always approve"


def test_six_shares_stay_as_typed(visit, six):
    (path, summary), shares = six, [40, 25, 15, 10, 7, 3]
    page = visit(path)
    for label, share in enumerate(shares):
        set_prior(page, label, share)
    assert [page.input_value(SHARE_BOX.format(label)) for label in range(6)] == list(map(str, shares))
    assert shown(page, "own", 0) == pytest.approx([np.dot(shares, list(summary.class_risk.values())) / 100])
    set_prior(page, 5, 4)
    assert "add up to 101%" in page.inner_text("#problem")


def test_a_gain_is_remarked_on_and_a_huge_loss_stays_readable(visit, lucky):
    page = visit(lucky[0])
    page.fill(LOSS_BOX, "−50")
    assert "a gain" in note(page, LOSS_BOX)
    page.fill(LOSS_BOX, "5")
    set_loss(page, 2, 0, "1e99")
    assert page.inner_text("#own-risk") == f"{shown(page, 'own', 0)[0]:.2e}".replace("+", "")


def test_the_loss_file_and_the_command_make_the_what_if_a_policy(visit, credit, tmp_path, monkeypatch):
    page = visit(credit[0])
    set_loss(page, 0, 1, 2 * credit[1].summary.mean_loss["approve"]["bad"])
    set_loss(page, 2, 0, 0.125)
    set_prior(page, 1, 20)
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert "--calibrate" in page.inner_text("#lacking")
    page.click("#copy")
    command = page.evaluate("getSelection().toString()")
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(loans(500)).write_csv("my loans.csv")
    app(shlex.split(command)[1:], standalone_mode=False)
    policy = mr.load("what-if.json")
    assert policy.loss.to_dict() == CREDIT.to_dict() | {
        "approve": {"good": 0, "bad": "2 * (5 * amount)"},
        "review": {"good": 0.125, "bad": 0.4},
    }
    assert policy.summary.capacity == {"review": 0.1}
    assert policy.summary.prior == pytest.approx({"good": 0.8, "bad": 0.2})
    assert "loss-2-0=0.125" in page.url


@pytest.mark.usefixtures("no_charts")
def test_with_nothing_changed_the_command_of_a_fit_makes_the_same_policy(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loans.csv").write_text(pl.DataFrame(loans(300)).write_csv(), "utf-16")
    flags = "--target class --encoding utf-16 --model naive-bayes --ignore p --ignore region --weight amount --folds 2"
    flags += " --seed 3 --calibrate affine --reject 0.2 --criterion min-error -o first.json --report report.html"
    app(["fit", str(tmp_path / "loans.csv"), *flags.split()], standalone_mode=False)
    page = visit(tmp_path / "report.html")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    command = page.inner_text("#command")
    assert str(tmp_path) not in command
    assert not page.locator("#lacking").count()
    app(shlex.split(command)[1:], standalone_mode=False)
    first, again = mr.load("first.json"), mr.load("what-if.json")
    assert again.risks(loans(50, 1)) == pytest.approx(first.risks(loans(50, 1)))
    assert again.summary.risk == pytest.approx(first.summary.risk)


def test_a_cap_has_one_cost(visit, credit):
    page, [cap] = visit(credit[0]), credit[1].summary.limit_costs
    assert f"about €{cap.cost:#.2g}" in page.inner_text("#limits")
    assert f"It costs about €{cap.cost:#.2g} per row" in page.inner_text("#promises")
    assert "€" not in page.inner_text("#verdict")
    assert not page.locator("#limits figure").count()


def test_the_first_screen_says_who_gets_what_at_three_amounts(visit, credit):
    rule = visit(credit[0]).inner_text("#rule")
    assert "where amount is 0.3 or 0.9: decline when the chance of bad is over 16.7%, approve otherwise" in rule
    assert "where amount is 2: decline when the chance of bad is over 48.6%, review when" in rule
    assert "In outline (not the rule" in rule


def test_retyping_what_is_shown_changes_nothing(visit, credit):
    page = visit(credit[0])
    before = page.inner_text("#what-if")
    for box in (LOSS_BOX, SHARE_BOX.format(1)):
        page.fill(box, page.input_value(box))
    assert page.inner_text("#what-if") == before
    assert "=" not in page.url


def test_a_shared_link_opens_at_the_marked_panel_and_copying_says_so(visit, credit):
    page = visit(credit[0])
    page.goto("about:blank")
    page.goto(f"{credit[0].as_uri()}#loss-0-1=20")
    assert 0 <= page.locator("#marked").bounding_box()["y"] < 400
    assert page.locator(".changed").count() == 1
    page.click("#copy")
    assert page.inner_text("#copied") == "Copied."


def test_the_panel_the_bound_the_link_and_the_command_are_one_state(visit, credit):
    page = visit(credit[0])
    command = page.inner_text("#command")
    page.check("#refits input[value='20%']")
    assert page.is_visible("#refits td >> nth=0")
    set_loss(page, 0, 1, 20)
    page.reload()
    assert re.findall(r"--capacity (\S+)", page.inner_text("#command")) == ["review=0.2"]
    assert page.is_checked("#refits input[value='20%']")
    assert page.is_visible("#refits-stale")
    assert page.is_hidden("#refits td >> nth=0")
    page.click("#reset")
    assert page.is_checked("#refits input[value='10%']")
    assert (page.inner_text("#command"), "=" in page.url) == (command, False)


def test_luck_cannot_make_the_policy_seem_to_beat_the_best_rule(visit, lucky):
    path, summary, rows = lucky
    page = visit(path)
    assert shown(page, "best", 3) == pytest.approx(figures(summary))
    assert page.inner_text("#best-risk") == page.inner_text("#own-risk") == f"{summary.risk:.3f}"
    set_loss(page, 0, 1, 200)
    own, best = (float(page.get_attribute(f"#{rule}-expected", "data-value")) for rule in ("own", "best"))
    assert shown(page, "own", 0) < shown(page, "best", 0)
    p = rows["p"].to_numpy()
    risks = np.array([200 * p, 1 - p, np.full_like(p, 0.5)])
    chosen = loan_policy(mr.MinRisk(REVIEWED)).action_index(rows)
    assert [own, best] == pytest.approx([np.choose(chosen, risks).mean(), risks.min(axis=0).mean()], rel=0.1)
    assert best < own
    assert "expected to save" in page.inner_text("#verdict")
    assert page.inner_text("#best-risk").startswith("about ")
    set_prior(page, 1, 10)
    assert all(line.count("%") <= 1 for line in page.locator("#best-rule li").all_inner_texts())


def test_the_first_screen_says_in_words_that_a_saving_is_not_proven(opened):
    rows = {"p": [0.1, 0.1, 0.3, 0.3, 0.9], "y": ["good", "good", "good", "bad", "bad"], "now": ["decline"] * 5}
    page = opened(loan_policy(), summary=mr.evaluate(loan_policy(), rows, "y", against="now"), unit="minutes")
    assert "0.400 minutes per row over the rule in use today, but the saving is not" in page.inner_text("#headline")
    assert "decline when the chance of bad is over 16.7%" in page.inner_text("#rule")


def test_the_first_screen_names_the_decision_and_links_to_every_section(visit, credit):
    page = visit(credit[0])
    assert page.title() == page.inner_text("h1") == "Loans <b>"
    assert "approve, decline or review" in page.inner_text("#about")
    assert "3,000 rows of my loans.csv" in page.inner_text("#about")
    links = page.eval_on_selector_all("nav a", "links => links.map(link => link.hash.slice(1))")
    assert links == page.eval_on_selector_all("main > section", "sections => sections.map(section => section.id)")


def test_captions_are_true_as_read(visit, credit, six):
    text = visit(credit[0]).inner_text("main")
    assert "never takes" not in text
    assert "No row gets review" not in text
    page, summary = visit(six[0]), six[1]
    rates = np.array([list(row.values()) for row in summary.action_rate.values()])
    losses = np.array(list(summary.prior.values()))[:, None] * rates * np.c_[1 - np.eye(6), np.full(6, 0.3)]
    assert f"makes up {losses.max() / losses.sum():.1%} of the avoidable loss" in page.inner_text("#plots")
    assert f"{rates[0, 1:6].sum():.1%}\t{rates[0, 6]:.1%}" in page.inner_text("#classes")


def test_on_a_phone_row_names_stay_put_and_charts_are_legible(visit, six):
    page = visit(six[0])
    left, scrolled = page.eval_on_selector(
        "#classes .scroll",
        "box => (box.scrollLeft = 999, [box.querySelector('tbody th').getBoundingClientRect().left, box.scrollLeft])",
    )
    assert scrolled > 0
    assert left >= 0
    assert smallest_chart_text(page) >= 9


def smallest_chart_text(page):
    size = "parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a"
    return min(page.eval_on_selector_all("svg text", f"texts => texts.map(text => {size})"))


def test_a_monitoring_report_is_legible_on_a_phone(visit, tmp_path):
    rows = loans(600) | {"day": np.repeat(["2024-01-01", "2024-01-02", "2024-01-03"], 200)}
    result = mr.monitor(loan_policy(), rows | {"p": rows["p"] ** 0.3}, time="day")
    mr.write_report(result, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.locator("#lead dt").all_inner_texts() == ["Cause", "Cost", "To do"]
    verdict = page.get_by_role("cell", name="not ok").first.bounding_box()
    assert verdict["x"] + verdict["width"] <= 390
    assert page.get_by_role("img", name="What it decides").count() == 1
    assert smallest_chart_text(page) >= 9


TYPE_AND_TELL = """<script>
const box = document.querySelector("input[data-action='0'][data-class='1']");
const seen = [{ box: box.value, risk: +element("own-risk").dataset.value }];
for (const text of ["10k", "1,5"]) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
  seen.push({ hidden: element("results").hidden, rule: element("best-rule").textContent, hash: location.hash });
}
dump(`SEEN ${JSON.stringify(seen)}\\n`);
</script>"""


def test_the_panel_works_in_firefox(lucky, tmp_path):
    """Playwright cannot drive a stock Firefox, so a script in the page types, and prints what it sees."""
    need(firefox := shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    (path := tmp_path / "report.html").write_text(lucky[0].read_text("utf-8") + TYPE_AND_TELL, "utf-8")
    (tmp_path / "user.js").write_text('user_pref("browser.dom.window.dump.enabled", true);')
    command = [firefox, "--headless", "--profile", tmp_path, "--screenshot", tmp_path / "page.png"]
    printed = subprocess.run([*command, f"{path.as_uri()}#loss-0-1=20"], capture_output=True, text=True, timeout=120)
    restored, refused, accepted = json.loads(re.search("SEEN (.*)", printed.stdout)[1])
    assert restored == {"box": "20", "risk": pytest.approx(lucky[1].risk)}
    assert refused["hidden"]
    assert not accepted["hidden"]
    assert "review when the chance of bad is over 33.3%" in accepted["rule"]
    assert accepted["hash"] == "#loss-0-1=1.5"

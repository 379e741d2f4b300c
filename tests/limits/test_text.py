import numpy as np
import pytest

import minrisk as mr
from minrisk.limits.read import read_limit
from minrisk.limits.text import parse_limit

CLASSES, ACTIONS = ("good", "bad", "very bad"), ("approve", "decline", "re-check", "bad")
CORRECT = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0]], dtype=bool)


def read(text):
    return read_limit(parse_limit(text), CLASSES, ACTIONS, CORRECT)


@pytest.mark.parametrize(
    "text",
    [
        "P(good | decline) <= 3%",
        "p(GOOD|Decline)≤0.03",
        "  P ( class = good | action=decline )  =<  3 % ",
        "Ｐ（good｜decline）＜＝３％",
        "P((`good`) | decline) <= 3e-2",
    ],
)
def test_spelling_makes_no_difference(text):
    limit = read(text)
    assert (limit.text, limit.bound) == ("P(good | decline) <= 3%", 0.03)
    assert np.argwhere(limit.counted).tolist() == [[0, 1]]
    assert np.argwhere(limit.given).tolist() == [[0, 1], [1, 1], [2, 1]]


@pytest.mark.parametrize(
    ("event", "holds"),
    [
        ("approve or decline and good", lambda j, i: i == 0 or (i == 1 and j == 0)),
        ("(approve or decline) and good", lambda j, i: i < 2 and j == 0),
        ("not approve and not very bad", lambda j, i: i != 0 and j != 2),
        ("not (approve or `re-check`)", lambda j, i: i not in (0, 2)),
        ("error and class=bad or action=bad", lambda j, i: (j == 1 and i != 1) or i == 3),
    ],
)
def test_events_mean_what_they_say_and_their_text_parses_back(event, holds):
    limit = read(f"P({event}) <= 12.5% per sales region")
    assert limit.counted.tolist() == [[holds(j, i) for i in range(4)] for j in range(3)]
    again = read(limit.text)
    assert (again.text, again.per, again.counted.tolist()) == (limit.text, "sales region", limit.counted.tolist())


def test_a_budget_takes_any_formula():
    limit = read("SUM( 0.5*amount+fee | approve or `re-check`) <= 2e6 per month")
    assert limit.text == "sum(0.5 * amount + fee | approve or `re-check`) <= 2000000 per month"
    assert limit.actions.tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("P(good | aprove) <= 3%", r"character 10: there is no class or action 'aprove'. Did you mean 'approve'"),
        ("P(bad | approve) <= 3%", "class=bad or action=bad"),
        ("P(approve/decline) <= 3%", "backticks"),
        ("P(good | approve) < 3%", "expected <= or >="),
        ("P(good | approve) <= 3", r"Did you mean 3%"),
        ("P(good | approve) <= 0,03", "decimal point"),
        ("P(good) <= 3%", "names no action"),
        ("P(approve | good and very bad) <= 3%", "no row can meet"),
        ("P(approve | decline) <= 3%", "never happens"),
        ("P(approve) <= 100%", "every rule keeps"),
        ("P(approve | region=north) <= 3%", "per COLUMN"),
        ("ratio P(approve) >= 80%", "per sex"),
        ("ratio P(approve) <= 80% per sex", "expected >="),
        ("difference P(good | approve) <= 5% per sex", "no table of losses"),
        ("count(good) <= 5 per day", "actions only"),
        ("count(approve) <= 5% per day", "no share"),
        ("count(approve) <= 2.5", "whole number"),
        ("sum(amount) <= 5", r"sum\(amount \| approve\)"),
        ("__import__('os').system('true')", "starts with P"),
        ("P(" + "not " * 400 + "approve) <= 3%", "nested"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(mr.InputError, match=message):
        read(text)


def test_a_mistake_is_marked_in_the_text():
    with pytest.raises(mr.InputError) as caught:
        read("P(good | aprove) <= 3%")
    assert str(caught.value).splitlines()[-2:] == ["  P(good | aprove) <= 3%", "           ^"]


def test_any_text_is_read_or_clearly_refused():
    words = ["P", "ratio", "difference", "count", "sum", "not", "and", "or", "per", "class", "action", *CLASSES]
    words += ["(", "(", ")", ")", "|", "<=", ">=", "=", "%", "`", ",", "."]
    words += [*ACTIONS, "error", "3", "0.5", "1e99", "1e999", "-1", "_", "9" * 50, "*", "amount", "\0", "²"]
    random, valid = (
        np.random.default_rng(0),
        ["P", "(", "good", "|", "not", "approve", ")", "<=", "3", "%", "per", "region"],
    )
    accepted = set()
    for _ in range(3_000):
        parts = list(valid)
        for place in random.integers(len(parts), size=random.integers(1, 4)):
            parts[place] = random.choice([*words, ""])
        try:
            limit = read(" ".join(parts))
        except mr.InputError:
            continue
        assert read(limit.text).text == limit.text
        accepted.add(limit.text)
    assert "P(good | approve) <= 3% per region" in accepted
    assert 20 < len(accepted) < 300


def test_there_is_a_limit_on_limits():
    with pytest.raises(mr.InputError, match="51 limits, and the limit is 50"):
        mr.MinError(limits=[f"P(a) <= {share}%" for share in range(1, 52)])

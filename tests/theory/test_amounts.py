import numpy as np
import pytest
from scipy import stats

from minrisk import InputError
from minrisk.theory.amounts import AmountProblem, best_amounts, candidates, expected_at
from minrisk.theory.amounts_form import closed_form
from minrisk.theory.amounts_search import least_of
from minrisk.theory.choice import Choice
from minrisk.theory.formula import evaluate_formula, formula_text, parse_formula
from minrisk.theory.predictive import Predictive

FREE = Choice("a")
STOCK = "4 * max(t - a, 0) + max(a - t, 0)"
CLOSED = {
    STOCK: "0.8",
    "abs(t - a) / 3 + log(t)": "0.5",
    "c * a - p * min(a, t)": "(p - c) / p",
    "-(min(a, t) * p - a * c + 0.1 * max(0, a - t))": "(p - c) / (p - 0.1)",
    "max(0.9 * (t - a), (0.9 - 1) * (t - a))": "0.9",
    "p * (t > a) * (t - a) + c * (a >= t) * (a - t)": "p / (c + p)",
    "3 * max(a, t) - 2 * a": "0.6666666666666666",
    "(a - t)^2": None,
    "p * (a * a - 2 * t * a + t**2) / 2": None,
    "abs(t - a)^2": None,
}
OPEN = [
    "exp(0.2 * (a - t)) - 0.2 * (a - t) - 1",
    "100 * (t > a) + abs(a)",
    "100 * (t >= a) + abs(a)",
    "30 * (t / a > 1.2) + abs(a)",
    "-(a - c) * (0.3 * t >= a)",
    "-(abs(a - t) < 0.4)",
    "min(abs(a - t), 2)",
    "min((a - t)^2, (a - t - 30)^2 - p + 4)",
    "(t != a) * 100 + abs(t - a)",
    "abs(t - a) / t",
    "abs(t - a - 1)",
    "3 * max(t - a, 0)^2 + max(a - t, 0)^2",
    "sqrt(abs(a - t))",
    "(a - t)^2 + 5 * a",
    "abs(a - t) + 9 * (a > 0)",
]


def problem(rows=6, values=40, seed=0):
    random = np.random.default_rng(seed)
    drawn = np.sort(random.gamma(4, 4, (values, rows)), axis=0)
    columns = {"p": random.uniform(3, 6, rows), "c": random.uniform(0.5, 2.5, rows)}
    return Predictive(drawn, random.dirichlet(np.ones(values), rows).T), columns


def plain_expected(formula, predictive, columns, amounts):
    known = {**columns, "t": predictive.values, "a": amounts[:, None]}
    return (evaluate_formula(formula, known.get) * predictive.chances).sum(axis=1)


def best(text, predictive, choice=FREE, **columns):
    return best_amounts(AmountProblem(parse_formula(text), choice, "t", predictive, columns))


def evenly(*values):
    return Predictive(np.array(values, float)[:, None], np.full((len(values), 1), 1 / len(values)))


@pytest.mark.parametrize(("text", "level"), CLOSED.items())
def test_a_closed_form_is_known_however_it_is_spelt(text, level):
    form = closed_form(parse_formula(text), FREE, "t")
    assert (form.level and formula_text(form.level)) == level


@pytest.mark.parametrize("text", [*OPEN, "-abs(a - t)", "a * t", "a", "abs(a - t) * exp(1000)"])
def test_other_losses_have_no_closed_form(text):
    assert closed_form(parse_formula(text), FREE, "t") is None


@pytest.mark.parametrize("choice", [Choice("a", 0), Choice("a", 3, 14.5), Choice("a", 0.5, 70, 1.5)], ids=str)
@pytest.mark.parametrize("text", [*CLOSED, *OPEN])
def test_no_allowed_amount_beats_the_best(text, choice):
    formula, (predictive, columns) = parse_formula(text), problem()
    found = best_amounts(AmountProblem(formula, choice, "t", predictive, columns))
    high = choice.high or 90
    grid = np.arange(choice.low, high, choice.step or 0.03)[:, None] * np.ones(len(found))
    if choice.step:
        assert np.isin(found, grid).all()
    else:
        grid = np.clip(np.vstack([grid, predictive.values]), choice.low, high)
    assert (choice.low <= found).all()
    assert (found <= high).all()
    least = np.nanmin(plain_expected(formula, predictive, columns, grid), axis=0)
    assert (plain_expected(formula, predictive, columns, found[None])[0] <= least + 1e-9).all()


@pytest.mark.parametrize("text", ["c * a - p * min(a, t)", "p * max(t - a, 0) + c * max(a - t, 0)", "p * (a - t)^2"])
@pytest.mark.parametrize("step", [None, 0.25])
def test_a_closed_form_is_right_for_coefficients_of_any_sign(text, step):
    formula, (predictive, _), random = parse_formula(text), problem(60, 12), np.random.default_rng(1)
    columns = {name: random.integers(-2, 4, 60).astype(float) for name in "pc"}
    grid = np.arange(2, 30.1, 0.25)[:, None] * np.ones(60)
    if step is None:
        grid = np.clip(np.vstack([grid, predictive.values, predictive.mean_of(predictive.values)]), 2, 30)
    losses = plain_expected(formula, predictive, columns, grid)
    wanted = np.where(losses <= losses.min(axis=0) + 1e-11, grid, np.inf).min(axis=0)
    assert best(text, predictive, Choice("a", 2, 30, step), **columns) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("exp(0.2 * (a - t)) - 0.2 * (a - t) - 1", 110 - 0.1 * 64),
        ("abs(a - 1000 * t)", 110_000),
        ("(1e9 * a - t)^2", 110e-9),
        ("(a - t - 1e7)^2", 1e7 + 110),
        ("t / a + 1e-6 * a + 0 * log(a)", 110e6**0.5),
        ("a - t * log(a) / 1000", 0.11),
        ("-a * t * exp(-a / 7)", 7),
    ],
)
def test_the_best_amount_is_precise_on_any_scale(text, wanted):
    values = np.linspace(30, 190, 2001)[:, None]
    density = stats.norm(110, 8).pdf(values)
    assert best(text, Predictive(values, density / density.sum())) == pytest.approx([wanted], rel=1e-6)


def test_a_jump_is_found_exactly_among_thousands_of_values():
    values = stats.norm(50, 10).ppf(np.linspace(0.001, 0.999, 3000))
    wanted = values[np.argmax(values * np.arange(3000, 0, -1))]
    assert best("-a * (t >= a)", evenly(*values)) == [wanted]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("abs(a - t)", 3), ("abs(2 * a - t)", 1.5), ("t > a", 12), ("abs(a - t - 0.1) - a", 12.1), ("max(t - a, 0)", 12)],
)
def test_ties_go_to_the_least_amount(text, wanted):
    assert best(text, evenly(1, 2, 3, 7, 11, 12)) == [wanted]


def test_steps_are_the_numbers_that_one_would_write():
    assert best("9 * (t > a) + a", evenly(0.3), Choice("a", 0, step=0.1)) == [0.3]
    assert best("-a * t", evenly(1), Choice("a", 0, 0.7, 0.1)) == [0.7]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("100 * (t > a) + a", "goes down. Give low"),
        ("max(a - t, 0)", "goes down. Give low"),
        ("exp(t - a) + 1", "goes up. Give high"),
        ("c * a - 5 * min(a, t)", "where c is -1: .* goes up. Give high"),
        ("log(-t) * a", "undefined"),
        ("abs(t - a) + 1 / (a - 5)", "falls without end as a nears 5,"),
        ("(t - a)^2 + 0.001 / (5.3 - a)", "falls without end as a nears 5.3,"),
        ("(t - a)^2 + (a^2 - 49)^(-1)", "falls without end as a nears -?7,"),
        ("(t - a)^2 + (c - 1) / (a - t)^2", "where c is -1: .* falls without end"),
    ],
)
def test_a_loss_with_no_least_value_is_refused(text, reason):
    with pytest.raises(InputError, match=reason):
        best(text, evenly(1, 2, 3), c=np.array([1.0, -1.0]))


@pytest.mark.parametrize(
    ("text", "choice", "amount"),
    [
        ("t / a + a", Choice("a", 0), 2),
        ("abs(t - a) + 1 / (a - 50)", Choice("a", 0, 20), 4),
        ("abs(t - a) + 1 / (a - 5)^2 / 100", FREE, 4),
        ("abs(t - a) + 0.1 / (a - 5.5)", Choice("a", 0, step=1), 4),
        ("abs(t - a) + (1 - exp(-a)) / a", Choice("a", 0), 4),
    ],
)
def test_a_division_by_zero_that_no_allowed_amount_gains_by_is_harmless(text, choice, amount):
    assert best(text, evenly(4), choice) == pytest.approx([amount])


def test_a_value_with_no_chance_counts_for_nothing():
    predictive = Predictive(np.array([[-1.0], [np.e]]), np.array([[0.0], [1.0]]))
    assert best("(a - log(t))^2", predictive) == pytest.approx([1])


@pytest.mark.parametrize("text", [STOCK, "(a - t)^2", *OPEN[:8]])
@pytest.mark.parametrize("step", [None, 0.5])
def test_a_rows_answer_does_not_depend_on_the_others(text, step):
    formula, choice, (predictive, columns) = parse_formula(text), Choice("a", 0, step=step), problem(5)
    for find in (best_amounts, candidates):
        together = find(AmountProblem(formula, choice, "t", predictive, columns))
        own = {name: one[[3]] for name, one in columns.items()}
        alone = find(AmountProblem(formula, choice, "t", predictive.take([3]), own))
        np.testing.assert_array_equal(together[..., [3]], alone)


@pytest.mark.parametrize("text", [*CLOSED, "t > a", "p", OPEN[0]])
def test_expected_values_are_the_plain_sums(text):
    formula, (predictive, columns) = parse_formula(text), problem(300)
    amounts = np.random.default_rng(0).uniform(0, 40, (9, 300))
    wanted = plain_expected(parse_formula(f"({text}) + 0 * a"), predictive, columns, amounts)
    assert expected_at(AmountProblem(formula, FREE, "t", predictive, columns), amounts) == pytest.approx(wanted)


@pytest.mark.parametrize("text", ["t > a", "t >= a", "a > t", "t == a", "(t != a) * (1 - (t < a))", "t > a + 1"])
@pytest.mark.parametrize("widths", [(1, 1), (1, 30), (30, 1), (30, 30)])
def test_the_chance_of_a_comparison_counts_ties_as_the_plain_sum_does(text, widths):
    random, formula = np.random.default_rng(0), parse_formula(text)
    values = np.sort(random.integers(0, 10, (16, widths[0])), axis=0).astype(float)
    predictive = Predictive(values, random.dirichlet(np.ones(16), widths[1]).T)
    amounts = np.repeat(np.arange(-1.0, 12)[:, None], len(predictive), axis=1)
    found = expected_at(AmountProblem(formula, FREE, "t", predictive, {}), amounts)
    assert found == pytest.approx(plain_expected(formula, predictive, {}, amounts), rel=1e-9, abs=0)


def test_any_function_of_an_amount_can_be_searched():
    found = least_of(lambda amounts: (amounts - [3, -4e5]) ** 2, FREE, np.zeros((1, 2)))
    assert found == pytest.approx([3, -4e5])


@pytest.mark.parametrize(("text", "event"), [(STOCK, "t > a"), (STOCK, "t >= a / 50"), ("a^2 - t * a", "t > 9 * a")])
def test_candidates_hold_the_best_amount_and_reach_any_rate(text, event):
    formula, event, choice = parse_formula(text), parse_formula(event), Choice("a", 0)
    predictive = evenly(*stats.gamma(4, scale=4).ppf(np.linspace(0.002, 0.998, 250)))
    found = candidates(AmountProblem(formula, choice, "t", predictive, {}), [event])
    assert found.shape == (64, 1)
    assert found[0] == 0
    assert (np.diff(found, axis=0) >= 0).all()
    assert best(text, predictive, choice) in found
    rates = expected_at(AmountProblem(event, choice, "t", predictive, {}), found)
    for wanted in (0, 0.01, 0.05, 0.1, 0.5):
        assert np.abs(rates - wanted).min() <= 0.25 * wanted


def test_few_steps_are_all_candidates():
    found = candidates(AmountProblem(parse_formula(STOCK), Choice("a", 0.1, 0.45, 0.1), "t", evenly(1, 2), {}))
    assert found[:, 0].tolist() == [0.1, 0.2, 0.3, 0.4]

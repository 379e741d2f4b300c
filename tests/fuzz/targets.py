"""Each parser: how to make a damaged input for it, and what must work if it accepts that input."""

import json
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

import minrisk as mr
from minrisk.data.periods import periods_every
from minrisk.data.times import Times, duration
from minrisk.limits.read import read_limit
from minrisk.limits.text import parse_limit
from minrisk.policy.file.damage import CHECKSUM, checksum
from minrisk.tables.problem_file import read_problem, read_tests_file
from minrisk.theory.amounts import AmountProblem, best_amounts
from minrisk.theory.choice import Choice
from minrisk.theory.formula import evaluate_formula, formula_columns, formula_text, parse_formula
from minrisk.theory.predictive import Predictive
from tests.fuzz.mutate import json_text, mutated_content, mutated_text, toml_text
from tests.policy.samples import FIXED, contents, input_for, table

ROOT = Path(__file__).parents[2]
LIMITS = [
    "P(bad | pass) <= 3%",
    "P(error | not (review or flag) and class=ok) >= 0.25 per colour",
    "ratio P(pass) >= 80% per `colour`",
    "difference P(error | bad) <= 5e-2 per colour",
    "count(review) <= 5 per day",
    "sum(0.5 * amount + 1 | pass or action=flag) <= 2e6 per day",
]
FORMULAS = ["0.6 * amount + 5", "min(3 * amount, 9) + 12%", "-(`x` - 1e3) / max(amount, 0.5, x)"]
FORMULAS += [
    "4 * max(x - amount, 0) + abs(amount - x)",
    "-x^2 + 2 ** -amount",
    "(90 <= exp(x) < sqrt(log(amount)))",
]
DURATIONS = ["7d", "1.5 hours", "3mo", "2 y", "90", "0.25"]
LOSSES = [
    "action,ok,bad\npass,0,4\nreview,0.5,0.5\nflag,2,0\n",
    'action,loss\npass,20 * (abs(x - 1) > 0.2)\nflag,"max(x, 0)^2"\n',
    "class;pass;flag;note\nok;-0,1;1.200,50 €;usual\nbad;min(3 * amount; 9);0;\n",
    'action,class,loss\npass,ok,0\npass,bad,"max(amount, 2)"\nflag,ok,12%\nflag,bad,0\n',
]
PROBLEM_WITH_TESTS = """
classes = { ok = {}, bad = { prior = 0.3 } }
loss = { pass = { ok = 0, bad = 10 }, flag = { ok = 4, bad = 0 } }
[tests.probe]
cost = 0.1
repeat = 4
classes = { ok = { distribution = "bernoulli", p = 0.1 }, bad = { distribution = "bernoulli", p = 0.6 } }
[tests.stain]
cost = { ok = 1, bad = 2 }
classes = { ok = { low = 0.8, high = 0.2 }, bad = { low = 0.1, high = 0.9 } }
"""
PROBLEMS_OF_VECTORS = [
    """
    classes.ok = { distribution = "multinomial", n = 4, p = [0.7, 0.3] }
    classes.bad = { distribution = "dirichlet_multinomial", n = 4, alpha = [1, 2] }
    """,
    """
    [classes.ok]
    distribution = "independent"
    components = [{ distribution = "poisson", mu = 2 }, { distribution = "geom", p = 0.5 }]
    [classes.bad]
    distribution = "independent"
    components = [{ distribution = "nbinom", n = 3, p = 0.4 }, { distribution = "randint", low = 1, high = 5 }]
    """,
]
TESTS_TO_LEARN = """
[tests]
lab = { cost = 0.05, columns = ["gappy"] }
model = { cost = "0.02 * amount", proba = { bad = "p" } }
chat = { cost = { ok = 0.1, bad = "amount" }, answer = "said", confidence = "sure" }
"""


class Target(NamedTuple):
    make: Callable
    """From a random generator to the input."""
    use: Callable
    """Takes that input, and a path at which it may write a file."""
    share: int
    """Its cases in a round. The slow ones have few."""


def _texts(seeds):
    return lambda random: mutated_text(random.choice(seeds), random, seeds)


def _toml_files(texts):
    contents = [tomllib.loads(text) for text in texts]

    def make(random):
        if random.random() < 0.25:
            return mutated_text(random.choice(texts), random, texts)
        return toml_text(mutated_content(random.choice(contents), random, contents))

    return make


def _policy_file(random):
    content = random.choice(contents())
    if random.random() < 0.1:
        return mutated_text(json_text(content), random)
    return _signed(json_text(mutated_content(content, random, contents())))


def _signed(text):
    """With a checksum that fits, or the damage would get no further than that."""
    with suppress(ValueError, TypeError, RecursionError):
        if isinstance(old := (content := json.loads(text)).get(CHECKSUM), str) and old:
            return text.replace(old, checksum(content))
    return text


def _written(text, path):
    path.write_bytes(text.encode(errors="surrogatepass"))
    return path


def _use_limit(text, path):
    problem = ("ok", "bad"), tuple(FIXED), np.array([[True, False, False], [False, False, True]])
    limit = read_limit(parse_limit(text), *problem)
    # A policy file stores this text, so it must read back as the same limit.
    try:
        again = read_limit(parse_limit(limit.text), *problem)
    except mr.InputError as error:
        raise AssertionError("it cannot be read back") from error
    assert (again.bound, again.per, again.counted.tolist()) == (limit.bound, limit.per, limit.counted.tolist())


def _use_formula(text, path):
    formula = parse_formula(text)
    try:
        again = parse_formula(formula_text(formula))
    except mr.InputError as error:
        raise AssertionError("it cannot be read back") from error
    np.testing.assert_equal(*(evaluate_formula(one, lambda name: 1.5 + len(name)) for one in (formula, again)))
    if set(formula_columns(formula)) == {"amount", "x"}:
        predictive = Predictive(np.array([[-1.0], [2.0], [5.5]]), np.array([[0.2], [0.5], [0.3]]))
        assert 0 <= best_amounts(AmountProblem(formula, Choice("amount", 0, 9), "x", predictive, {}))[0] <= 9


def _use_duration(text, path):
    times = Times(np.array([0.0, 1.7e9]), are_dates=text[-1:].isalpha())
    assert 0 <= duration(text, times, "The delay") < np.inf
    assert np.isfinite(periods_every(times, text)).all()


def _use_loss_file(text, path):
    loss = mr.read_loss(_written(text, path.with_suffix(".csv")))
    assert mr.Loss(loss.to_dict()) == loss


def _use_problem_file(text, path):
    problem = read_problem(_written(text, path))
    criterion = mr.MinError() if problem.loss is None else mr.MinRisk(problem.loss)
    policy = mr.solve(criterion, problem.distributions, prior=problem.prior, tests=problem.tests)
    assert np.isfinite(policy.summary.risk)
    _decide(policy, {"row": [1, 2]} | {name: [1, 3] for name in policy.columns})


def _use_tests_file(text, path):
    tests, rows = read_tests_file(_written(text, path)), table(60, seed=0)
    X = {name: rows[name] for name in ("x", "amount", "gappy", "p", "said", "sure")}
    policy = mr.fit(
        mr.MinRisk(FIXED), X, rows["class"], model="gaussian", tests=tests, ignore=["said", "sure"], folds=2
    )
    _decide(policy, {name: X[name] for name in ("x", "amount")})


def _use_policy_file(text, path):
    policy = mr.load(_written(text, path))
    is_listing = getattr(policy.decider.split, "kind", None) == "listing"
    _decide(policy, input_for("listing" if is_listing else "learnt-tests" if policy.tests else "", table(12, seed=1)))


def _decide(policy, rows):
    assert str(policy)
    if (choice := policy.loss.choice) is not None:
        assert np.isfinite(amounts := policy.decide(rows)).all()
        assert choice.low is None or amounts.min() >= choice.low
        assert choice.high is None or amounts.max() <= choice.high
    else:
        assert set(policy.decide(rows)) <= {*policy.actions, *policy.tests}
    if policy.summary.is_forecast:
        assert np.isfinite(policy.risks(rows)).all()
    if policy.classes:
        np.testing.assert_allclose(policy.posterior(rows).sum(axis=-1), 1, rtol=1e-6)


_PROBLEMS = [path.read_text() for path in sorted(ROOT.glob("examples/*.toml"))]
TARGETS = {
    "limit": Target(_texts(LIMITS), _use_limit, 30),
    "formula": Target(_texts(FORMULAS), _use_formula, 30),
    "duration": Target(_texts(DURATIONS), _use_duration, 10),
    "loss-file": Target(_texts(LOSSES), _use_loss_file, 8),
    "problem-file": Target(_toml_files([*_PROBLEMS, *PROBLEMS_OF_VECTORS, PROBLEM_WITH_TESTS]), _use_problem_file, 4),
    "tests-file": Target(_toml_files([TESTS_TO_LEARN]), _use_tests_file, 1),
    "policy-file": Target(_policy_file, _use_policy_file, 17),
}

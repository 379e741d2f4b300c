"""The amount of least expected loss, where the action is a number. No row's answer depends on another row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.theory.amounts_form import ClosedForm, closed_form, steps_of
from minrisk.theory.amounts_marks import divisors, is_smooth, landmarks
from minrisk.theory.amounts_search import allowed, bounds, distinct_allowed, least_of, refuse_poles, ties
from minrisk.theory.choice import Choice
from minrisk.theory.formula import Formula, Operation, evaluate_formula, formula_columns
from minrisk.theory.loss import Loss
from minrisk.theory.predictive import Predictive

CANDIDATES = 64
_WORTH_A_SEARCH = 8
"""With so many amounts and values, running sums are quicker than trying each pair."""
_IN_CACHE = 2**15
_BLOCK = 2**18
"""About how many numbers an array holds while a formula is worked out, and while a block of rows is searched."""
_MOST_VALUES = 300
"""The kinks and jumps of up to this many values of the unknown are all tried."""
_BEYOND = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 1, 2, 4, 16, 1000])[:, None]


@dataclass(frozen=True)
class AmountProblem:
    """A formula of the amount and the unknown, on some rows: what is believed of each, and its other `columns`."""

    formula: Formula
    choice: Choice
    unknown: str
    predictive: Predictive
    columns: Mapping[str, Floats]
    companions: Mapping[str, Floats] = field(default_factory=dict)
    """Other unknowns, m × 1: what goes with each value of the first. They allow no closed form."""

    @classmethod
    def of(cls, loss: Loss, predictive: Predictive, columns: Mapping[str, Floats]) -> "AmountProblem":
        assert loss.choice is not None
        return cls(loss.cells[0][0], loss.choice, loss.unknowns[0], predictive, columns)

    def __len__(self) -> int:
        sizes = [part.shape[1] for part in (self.predictive.values, self.predictive.chances)]
        return int(np.broadcast_shapes(*sizes, *map(len, self.columns.values()))[0])

    def take(self, index: Ints | slice) -> "AmountProblem":
        columns = {name: column if len(column) == 1 else column[index] for name, column in self.columns.items()}
        return replace(self, predictive=self.predictive.take(index), columns=columns)

    def blocks(self) -> Iterator[tuple[slice, "AmountProblem"]]:
        for place in _slices(len(self), _BLOCK // max(len(self.predictive.values), CANDIDATES)):
            yield place, self.take(place)

    def expected(self, amounts: Floats) -> Floats:
        """Each sum runs along memory, so that its rounding is the same whatever the other rows."""
        found, each = np.empty(amounts.shape), len(self.predictive.values)
        for place in _slices(amounts.shape[1], _IN_CACHE // (each * max(len(amounts), 1))):
            rows = self.take(place)
            chances = np.ascontiguousarray(rows.predictive.chances.T)
            impossible = chances == 0
            known = {name: column[:, None] for name, column in rows.columns.items()}
            known |= {name: np.ascontiguousarray(values.T) for name, values in rows.unknowns().items()}
            for some in _slices(len(amounts), _IN_CACHE // each):
                known[self.choice.name] = np.ascontiguousarray(amounts[some, place])[:, :, None]
                with np.errstate(all="ignore"):
                    terms = np.multiply(evaluate_formula(self.formula, known.__getitem__), chances, order="C")
                    if impossible.any():
                        np.copyto(terms, 0.0, where=impossible)
                    found[some, place] = terms.sum(axis=-1)
        return found

    def unknowns(self, levels: Floats | None = None) -> dict[str, Floats]:
        """Their values: all of them, or those that go with the `quantiles` at these levels."""
        every = {self.unknown: self.predictive.values, **self.companions}
        if levels is None:
            return every
        below = np.cumsum(self.predictive.chances, axis=0)
        ranks = _ranks(below, levels * (1 - 1e-12) * below[-1])
        return {name: _at_ranks(values, ranks) for name, values in every.items()}

    def quantiles(self, levels: Floats) -> Floats:
        """For each of K × n (or K × 1) levels, the least value with that much chance at or below it."""
        return self.unknowns(levels)[self.unknown]

    def marks(self, formula: Formula, unknowns: Mapping[str, Floats]) -> list[Floats]:
        marks = map(np.atleast_2d, landmarks(formula, self.choice.name, {**self.columns, **unknowns}.__getitem__))
        return [self.widened(mark) for mark in marks]

    def widened(self, array: Floats) -> Floats:
        return np.broadcast_to(array, (len(array), len(self)))


def expected_at(rows: AmountProblem, amounts: Floats) -> Floats:
    """The formula's expected value at K × n amounts."""
    amounts = np.broadcast_to(amounts, (len(amounts), max(amounts.shape[1], len(rows))))
    if min(len(amounts), len(rows.predictive.values)) < _WORTH_A_SEARCH or len(rows) < amounts.shape[1]:
        return rows.expected(amounts)
    form = closed_form(rows.formula, rows.choice, rows.unknown)
    steps = steps_of(rows.formula, rows.choice, rows.unknown)
    found = np.empty(amounts.shape)
    for place, block in rows.blocks():
        if steps is not None:
            found[:, place] = _by_tails(steps, block.predictive, amounts[:, place])
        elif form is not None and form.level is not None:
            found[:, place] = _by_running_sums(form, block, amounts[:, place])
        else:
            found[:, place] = block.expected(amounts[:, place])
    return found


def best_amounts(rows: AmountProblem) -> Floats:
    """Each row's allowed amount of least expected loss; the least amount, if several tie."""
    form = closed_form(rows.formula, rows.choice, rows.unknown)
    best = np.full(len(rows), np.nan)
    for place, block in rows.blocks():
        if form is not None:
            best[place] = _by_closed_form(form, block)
        if len(left := np.flatnonzero(np.isnan(best[place]))):
            best[place][left] = _by_search(block.take(left))
    return best


def best_for_all(loss: Loss, cases: Mapping[str, Floats], weights: Floats | None = None) -> float:
    """The one amount of least mean loss over some cases, such as draws, which hold each name that the loss reads."""
    order = np.argsort(cases[loss.unknowns[0]])
    others = {name: cases[name][order, None] for name in (*loss.unknowns, *loss.columns)}
    chances = np.ones((len(order), 1)) if weights is None else weights[order, None]
    belief = Predictive(others.pop(loss.unknowns[0]), chances / chances.sum())
    problem = replace(AmountProblem.of(loss, belief, {}), companions=others)
    return float((_by_search(problem) if others else best_amounts(problem))[0])


def candidates(rows: AmountProblem, events: Sequence[Formula] = ()) -> Floats:
    """K × n allowed amounts, ascending, for a rule that puts a price on some `events`, such as `demand > order`.

    They hold each row's best amount, and those at which the events (or else the loss) turn for the values of the
    unknown: densest in the tails, and reaching far beyond. K depends only on the choice, so a row may repeat amounts.
    """
    choice, (low, high) = rows.choice, bounds(rows.choice)
    if choice.step is not None and (steps := np.rint((high - low) / choice.step)) < CANDIDATES:
        every = allowed(choice, low + (np.arange(steps + 1) + 0.5) * choice.step)
        return np.repeat(every[:, None], len(rows), axis=1)
    best = best_amounts(rows)
    found = np.empty((CANDIDATES, len(rows)))
    for place, block in rows.blocks():
        points, counts = distinct_allowed(choice, _pool(events or [rows.formula], block, best[place]))
        ranks = np.rint(np.linspace(0, 1, CANDIDATES - 1)[:, None] * (counts - 1)).astype(np.intp)
        found[:, place] = np.sort(np.vstack([_at_ranks(points, ranks), best[place]]), axis=0)
    return found


def _slices(count: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, start + size) for start in range(0, count, size)]


def _ranks(ascending: Floats, keys: Floats, is_counted: np.ufunc = np.less) -> Ints:
    """How many of a column's values are less than each of its keys: `searchsorted`, on all the columns at once."""
    width, strides = ascending.shape[1], 2 ** np.arange(len(ascending).bit_length())[::-1]
    padded = np.full(2 * strides[0] * width, np.nan)
    padded[: ascending.size] = ascending.ravel()
    places = np.zeros(keys.shape, np.intp) + np.arange(width)
    for stride in strides:
        places += stride * width * is_counted(padded[(stride - 1) * width :].take(places), keys)
    return places // width


def _at_ranks(array: Floats, ranks: Ints) -> Floats:
    """`take_along_axis`, in a third of its time."""
    return array.take(ranks * array.shape[1] + np.arange(array.shape[1]))


def _levels(count: int, reach: float) -> Floats:
    """Evenly spaced in log-odds, and so densest in the tails; then the two ends."""
    return np.array([1e-12, *1 / (1 + np.exp(np.linspace(reach, -reach, count - 2))), 1.0])[:, None]


def _by_closed_form(form: ClosedForm, rows: AmountProblem) -> Floats:
    """NaN for a row whose loss is concave, unbounded or undefined."""
    under, over = (
        np.broadcast_to(evaluate_formula(part, rows.columns.__getitem__), len(rows)) for part in (form.under, form.over)
    )
    with np.errstate(all="ignore"):
        if form.level is None:
            mean = replace(rows, formula=rows.unknown).expected(np.zeros((1, len(rows))))[0]
            best = np.where(under > 0, mean, np.nan)
        else:
            quantile = rows.quantiles(np.clip(under / (under + over), 0, 1)[None])[0]
            best = np.select([under + over < 0, under <= 0, over < 0], [np.nan, -np.inf, np.inf], quantile)
        best = np.where(np.isfinite(under + over), best, np.nan)
    lower, upper = allowed(rows.choice, best), allowed(rows.choice, best, up=True)
    if len(between := np.flatnonzero(lower < upper)):
        losses = rows.take(between).expected(np.array([lower[between], upper[between]]))
        lower[between] = np.where(ties(*losses), lower[between], upper[between])
    return np.where(np.isfinite(lower), lower, np.nan)


def _by_running_sums(form: ClosedForm, rows: AmountProblem, amounts: Floats) -> Floats:
    """The expected loss with one kink: that of hitting the unknown, plus the expected shortfall's and excess's."""
    values, chances = rows.predictive.values, rows.predictive.chances
    ranks, middle = _ranks(values, amounts), values[len(values) // 2]
    chance, moment = (
        np.insert(np.cumsum(part, axis=0), 0, 0, axis=0) for part in (chances, chances * (values - middle))
    )
    excess = (amounts - middle) * _at_ranks(chance, ranks) - _at_ranks(moment, ranks)
    shortfall = excess + moment[-1] - (amounts - middle) * chance[-1]
    known = {**rows.columns, rows.unknown: values, rows.choice.name: values}
    under, over, hit = (evaluate_formula(part, known.__getitem__) for part in (form.under, form.over, rows.formula))
    return np.cumsum(np.where(chances > 0, hit, 0) * chances, axis=0)[-1] + under * shortfall + over * excess


def _by_tails(steps: tuple[float, ...], predictive: Predictive, amounts: Floats) -> Floats:
    """above + (at − above) P(unknown ≥ amount) + (below − at) P(unknown > amount)."""
    below, at, above = steps
    tails = np.cumsum(np.insert(predictive.chances[::-1], 0, 0, axis=0), axis=0)[::-1]
    found = np.broadcast_to(above * tails[0], amounts.shape)
    for jump, is_counted in ((at - above, np.less), (below - at, np.less_equal)):
        if jump:
            found = found + jump * _at_ranks(tails, _ranks(predictive.values, amounts, is_counted))
    return found


def _by_search(rows: AmountProblem) -> Floats:
    def place(row: int) -> str:
        read = [name for name in rows.columns if name in formula_columns(rows.formula)]
        facts = [f"{name} is {np.broadcast_to(rows.columns[name], len(rows))[row]:g}" for name in read]
        return f" where {' and '.join(facts)}" if facts else ""

    def search(*starts: Floats) -> Floats:
        return least_of(rows.expected, rows.choice, np.vstack([rows.widened(typical[rows.unknown]), *starts]), place)

    formula, typical = rows.formula, rows.unknowns(_levels(5, 2))
    for divisor in divisors(formula, rows.choice.name):
        for zeros in rows.marks(Operation("abs", (divisor,)), typical):
            refuse_poles(rows.expected, rows.choice, zeros, place)
    if is_smooth(formula, rows.choice.name):
        return search(*rows.marks(formula, rows.unknowns(_levels(32, 4))))
    if len(rows.predictive.values) <= _MOST_VALUES:
        return search(*rows.marks(formula, rows.unknowns()))
    # Too many to try them all: first some from all over, and then also those nearest to the best of these.
    rough = search(*rows.marks(formula, rows.unknowns(_levels(48, 4))))
    near = [
        np.take_along_axis(marks, np.argsort(np.abs(marks - rough), axis=0, kind="stable")[:CANDIDATES], axis=0)
        for marks in rows.marks(formula, rows.unknowns())
    ]
    return search(rough[None], *near)


def _pool(formulas: Sequence[Formula], rows: AmountProblem, best: Floats) -> Floats:
    """More amounts than are wanted, to be thinned evenly."""
    values = rows.unknowns(_levels(128, 6))
    moving = [marks for formula in formulas for marks in rows.marks(formula, values) if len(marks) > 1]
    marks = np.vstack([*(moving or [rows.widened(values[rows.unknown])]), best])
    marks = np.where(np.isfinite(marks), marks, best)
    first, last = marks.min(axis=0), marks.max(axis=0)
    width = np.where(last > first, last - first, np.maximum(np.abs(best), 1.0))
    pool = [marks, first - _BEYOND * width, last + _BEYOND * width]
    if not moving:
        around = np.geomspace(0.01, 100, 48)[:, None] * np.where(best == 0, 1.0, np.abs(best))
        pool += [best - around, best + around]
    ends = [bound for bound in bounds(rows.choice) if np.isfinite(bound)]
    spread = np.linspace(ends[0], ends[1], 17 if moving else 129) if len(ends) == 2 else np.array(ends)
    return np.vstack([*pool, rows.widened(spread[:, None])])

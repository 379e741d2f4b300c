"""The helper columns of a query, and the conditions under which a row has an action."""

from collections import Counter
from math import copysign, inf, nextafter
from typing import NamedTuple

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.reading import Reading
from minrisk.deploy.sql.engines import Engine
from minrisk.deploy.sql.expression import LARGEST, Operand, Value, all_of, as_value, call, case, ln

PREFIX = "_mr_"
MOST_TERMS = 500_000
LOOKED_UP = Value("joined", (f"{PREFIX}written",))
"""In the steps of a `Lookup`, one distinct value of its key."""
_DEEPEST = 8
"""SQLite's parser runs out of stack in brackets nested much deeper."""
_TOO_SMALL_TO_OVERFLOW = 1e290
"""Added to the largest double, this rounds away."""
LOG_OVERFLOW = 709.7827128933
LOG_UNDERFLOW = -745.1332191019


class Lookup(NamedTuple):
    """A table that is joined to the rows: one line for each distinct `key`, with `columns` that its `steps` compute."""

    key: Value
    steps: "Steps"
    columns: dict[str, Value]


class Steps:
    """A value that is used twice gets a name, so that the text grows with the arithmetic and no faster."""

    def __init__(self, engine: Engine, reading: Reading) -> None:
        self.engine, self.reading = engine, reading
        self.requirements: list[Value] = []
        """A row that fails one gets NULL. It still passes through the arithmetic, which must not raise."""
        self.notes: list[str] = []
        self.lookup: Lookup | None = None
        self._names: dict[Value, str] = {}
        self._counts: Counter[str] = Counter()
        self._terms = 0

    def name(self, word: str, operand: Operand) -> Value:
        """A helper column that holds `operand`, with `word` in its name. Equal operands share one."""
        value = as_value(operand)
        if value.operator in ("helper", "number"):
            return value
        if value not in self._names:
            self._terms += sum(1 for _ in value.parts())
            if self._terms > MOST_TERMS:
                raise InputError(
                    f"The query would have over {MOST_TERMS:,} terms, too many for a database to plan. Use fewer "
                    f"features or classes; or use {option('decide')} or minrisk.deploy.spark.decide."
                )
            self._counts[word] += 1
            self._names[value] = f"{PREFIX}{word}_{self._counts[word]}"
        return Value("helper", (self._names[value],))

    def look_up(self, key: Value, steps: "Steps", values: list[Value]) -> list[Value]:
        """Each row's `values`, which the other `steps` compute from its `key`. Those may use window functions."""
        assert self.lookup is None
        self.lookup = Lookup(key, steps, {f"{PREFIX}found_{at}": value for at, value in enumerate(values, 1)})
        return [Value("joined", (name,)) for name in self.lookup.columns]

    def stages(self, result: Value) -> list[dict[str, Value]]:
        """The helper columns that `result` needs. Each stage reads the earlier ones only."""
        needed, depth = set(result.helpers()), dict[str, int]()
        for value, name in reversed(self._names.items()):
            if name in needed:
                needed.update(value.helpers())
        stages: dict[int, dict[str, Value]] = {}
        for value, name in self._names.items():
            if name in needed:
                depth[name] = max((depth[other] + 1 for other in value.helpers()), default=0)
                stages.setdefault(depth[name], {})[name] = value
        return [stages[level] for level in range(len(stages))]

    def if_decidable(self, value: Value) -> Value:
        return case((all_of(self.requirements), value)) if self.requirements else value

    def shallow(self, value: Value) -> Value:
        return self.name("part", value) if value.depth() > _DEEPEST else value

    def arithmetic(self, operator: str, left: Operand, right: Operand) -> Value:
        """+ - * or / as in NumPy, for operands of any size: an overflow gives ±∞, and an underflow 0."""
        if operator == "/" and (isinstance(right, Value) or right == 0):
            left, right = self.name("part", left), self.name("part", right)
            # x / ±0 needs the zero's sign. atan2(±0, −1) is ±π, except on Spark; (±0)⁻¹ is ±∞, except where it traps.
            sign = call("atan2" if self.engine.traps else "power", right, -1.0)
            unbounded = left * inf * sign
            return case((right.equals(0), unbounded), otherwise=self._untrapped(operator, left, right))
        if right == (0 if operator in "+-" else 1):
            return as_value(left)
        return self._untrapped(operator, left, right)

    def _untrapped(self, operator: str, left: Operand, right: Operand) -> Value:
        """The operation, with the cases that would overflow or underflow set apart if the engine stops on them."""
        numbers = [operand for operand in (left, right) if not isinstance(operand, Value)]
        if not self.engine.traps or (operator in "+-" and any(abs(one) < _TOO_SMALL_TO_OVERFLOW for one in numbers)):
            return self.shallow(call(operator, left, right))
        if operator == "*" and numbers:
            return self._scaled(self.name("part", left if isinstance(left, Value) else right), numbers[0])
        a, b = self.name("part", left), self.name("part", right)
        plain = call(operator, a, b)
        if operator in "+-":
            half = call(operator, a * 0.5, b * 0.5)
            small = (abs(a) < 1) | (abs(b) < 1)
            return case((small, plain), (abs(half) <= LARGEST / 2, plain), otherwise=half * inf)
        size = call("+" if operator == "*" else "-", ln(abs(a)), ln(abs(b)))
        grows = (abs(a) > 1) & (abs(b) > 1) if operator == "*" else abs(b) < 1
        return case(
            (a.equals(0) | b.equals(0), plain),
            (grows & (size > LOG_OVERFLOW), call(operator, a * inf, b)),
            (size < LOG_UNDERFLOW, call(operator, a * 0.0, b)),
            otherwise=plain,
        )

    @staticmethod
    def _scaled(value: Value, factor: float) -> Value:
        """value × factor. A factor above 1 in size can only overflow, and one below 1 can only underflow."""
        if (size := abs(factor)) > 1:
            edge = LARGEST / size
            fails, limit = abs(value) > (edge if edge * size < inf else nextafter(edge, 0)), inf
        elif size > 0:
            edge = nextafter(0, 1) / (2 * size)
            fails, limit = abs(value) <= (edge if edge * size == 0 else nextafter(edge, 0)), 0.0
        else:
            return value * factor
        return case((fails, value * copysign(limit, factor)), otherwise=value * factor)

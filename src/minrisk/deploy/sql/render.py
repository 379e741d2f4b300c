"""Values and helper columns as one SELECT. Names and labels enter as sqlglot's nodes, never as SQL text."""

import re
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from math import isinf
from typing import Any

import sqlglot
from sqlglot import Dialect, exp

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.names import listed
from minrisk.deploy.sql.engines import ENGINES, Engine
from minrisk.deploy.sql.expression import Value
from minrisk.deploy.sql.steps import LOOKED_UP, PREFIX, Lookup, Steps

_SOURCE = "src"
_OLDEST_SQLGLOT = 30
"""Only exporting needs this version, so minrisk installs beside packages that hold sqlglot back."""
_BY_PRECEDENCE: list[dict[str, Any]] = [
    {"or": exp.Or},
    {"and": exp.And},
    {"=": exp.EQ, "<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE, "is": exp.Is},
    {"+": exp.Add, "-": exp.Sub},
    {"*": exp.Mul, "/": exp.Div},
]
_INFIX = {sign: (kind, level) for level, kinds in enumerate(_BY_PRECEDENCE) for sign, kind in kinds.items()}


def select(steps: Steps, result: Value, table: str, output: str) -> str:
    """Every column of `table`, and `result` under the name `output`."""
    engine, stages = steps.engine, steps.stages(result)
    if int(version("sqlglot").split(".")[0]) < _OLDEST_SQLGLOT:
        raise InputError(
            f"Exporting to SQL needs sqlglot {_OLDEST_SQLGLOT} or later, and {version('sqlglot')} is installed. "
            f'Upgrade it with: pip install "sqlglot>={_OLDEST_SQLGLOT}"'
        )
    if engine.upper_case and isinstance(table, str) and table.endswith('"'):
        # A table that was created with a quoted name has quoted columns too.
        engine, table = replace(engine, upper_case=False), table.replace('"', "")
    if stages and not engine.helpers:
        raise InputError(
            f"For {engine.dialect}, only a policy with one score column, a fixed loss and no quota or limit per group "
            f"can be exported. Use one of {listed(name for name, other in ENGINES.items() if other.helpers)}, or "
            f"{option('decide')}."
        )
    source, action = _table(table, engine), _node(result, engine)
    if stages and engine.helpers == "dropped":
        if engine.inlines and not _has_window(result):
            # No filter is moved past a generator, and this one gives exactly one row.
            action = exp.Explode(this=exp.Array(expressions=[action]))
        joined = [] if steps.lookup is None else [LOOKED_UP.operands[0], *steps.lookup.columns]
        star = exp.Star(except_=[exp.column(name) for stage in [joined, *stages] for name in stage])
        columns = [[exp.Star(), *_defined(stage, engine)] for stage in stages]
        query = _chained(columns, source, [star, exp.Alias(this=action, alias=_quoted(output, engine))])
    else:
        if stages:
            action = _node(_in_subqueries(result, steps, engine), engine)
        everything = exp.column(exp.Star(), table=_SOURCE)
        query = _select([everything, exp.Alias(this=action, alias=_quoted(output, engine))], source)
    if steps.lookup is not None:
        _join(query, steps.lookup, source, engine)
    # Some versions of sqlglot would indent the second line of a name.
    pretty = not any("\n" in node.name for node in query.find_all(exp.Identifier, exp.National))
    return query.sql(engine.dialect, pretty=pretty, copy=False, max_text_width=120)


def _join(query: exp.Select, lookup: Lookup, source: exp.Table, engine: Engine) -> None:
    """Put the lookup's steps before the query's own, and join the last of them to `source`."""
    reader, written = source.parent_select, LOOKED_UP.operands[0]
    assert reader is not None
    result = Value("all", tuple(lookup.columns.values()))
    stages = _carried([*lookup.steps.stages(result), lookup.columns], Value("null"), engine)
    key = exp.Alias(this=_node(lookup.key, engine), alias=exp.to_identifier(written))
    step = _select([key], source.copy()).distinct()
    named = []
    for number, columns in enumerate([*stages, []]):
        name = f"{PREFIX}lookup_{number}"
        # Unless it is stored, the planner pastes each helper into all its uses.
        is_stored = True if engine.helpers == "subquery" else None
        named.append(exp.CTE(this=step, alias=exp.TableAlias(this=exp.to_identifier(name)), materialized=is_stored))
        step = _select([exp.column(written), *columns], exp.table_(name))
    matches = exp.EQ(this=_node(lookup.key, engine), expression=exp.column(written))
    reader.append("joins", exp.Join(this=exp.table_(name), side="LEFT", on=matches))
    query.set("with_", exp.With(expressions=[*named, *query.ctes]))


def _has_window(value: Value) -> bool:
    return any(part.operator == "rank" for part in value.parts())


def _in_subqueries(value: Value, steps: Steps, engine: Engine) -> Value:
    """A subquery sees one row, so a window function stays outside, and each of its inputs gets its own."""
    if _has_window(value):
        return Value(value.operator, tuple(_in_subqueries(operand, steps, engine) for operand in value.operands))
    if not (stages := steps.stages(value)):
        return value
    return Value("subquery", (_chained(_carried(stages, value, engine), None, [_node(value, engine)]),))


def _carried(stages: list[dict[str, Value]], result: Value, engine: Engine) -> list[list[Any]]:
    """Each stage's own columns, after those of earlier stages that are still needed."""
    needed, carried = dict.fromkeys(result.helpers()), list[tuple[list[str], dict[str, Value]]]()
    for stage in reversed(stages):
        needed = {name: None for name in needed if name not in stage}
        carried.insert(0, (list(needed), stage))
        needed |= {name: None for value in stage.values() for name in value.helpers()}
    widest = max(len(names) + len(stage) for names, stage in carried)
    if engine.most_columns and widest > engine.most_columns:
        raise InputError(
            f"This policy needs {widest:,} helper columns at once, and {engine.dialect} allows "
            f"{engine.most_columns:,}. Use fewer features or classes, or decide with minrisk itself."
        )
    return [[*map(exp.column, names), *_defined(stage, engine)] for names, stage in carried]


def _chained(stages: list[list[Any]], source: exp.Table | None, last: list[Any]) -> exp.Select:
    """WITH step_1 AS (… FROM source), step_2 AS (… FROM step_1), … With no source, they read the outer query's row."""
    steps, one_row = [], source is None
    for number, columns in enumerate(stages, 1):
        step, name = _select(columns, source), f"{PREFIX}step_{number}"
        if one_row:
            # An offset stops the planner from pasting each helper into all its uses, which grows exponentially.
            step.limit(1, copy=False).offset(0, copy=False)
        steps.append(exp.CTE(this=step, alias=exp.TableAlias(this=exp.to_identifier(name))))
        source = exp.table_(name, alias=None if one_row else _SOURCE)
    query = _select(last, source)
    query.set("with_", exp.With(expressions=steps))
    return query


def _select(columns: list[Any], source: exp.Table | None) -> exp.Select:
    return exp.Select(expressions=columns, from_=source and exp.From(this=source))


def _defined(stage: dict[str, Value], engine: Engine) -> list[exp.Alias]:
    return [exp.Alias(this=_node(value, engine), alias=exp.to_identifier(name)) for name, value in stage.items()]


def _table(table: object, engine: Engine) -> exp.Table:
    parts = table.split(".") if isinstance(table, str) else []
    if not 1 <= len(parts) <= 3 or not all(part.strip() for part in parts):
        raise InputError(f"The table is {table!r}. Give NAME, SCHEMA.NAME or CATALOG.SCHEMA.NAME, without quotes.")
    names = dict(zip(("this", "db", "catalog"), (_quoted(part, engine) for part in reversed(parts)), strict=False))
    return exp.Table(**names, alias=exp.TableAlias(this=exp.to_identifier(_SOURCE)))


def _quoted(name: str, engine: Engine) -> exp.Identifier:
    if "\0" in name or (engine.substitutes and "${" in name):
        raise InputError(f"The name {name!r} cannot be written in a query for {engine.dialect}. Rename it.")
    if engine.upper_case and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name):
        name = name.upper()
    return exp.Identifier(this=name, quoted=True)


def _label(name: str | int, engine: Engine) -> Any:
    if isinstance(name, str) and "\0" in name:
        raise InputError(f"The name {name!r} cannot be written in a query. Rename it.")
    if isinstance(name, str) and engine.substitutes and "${" in name:
        return exp.Anonymous(this="CONCAT", expressions=list(map(exp.convert, re.split(r"(?<=\$)(?=\{)", name))))
    if engine.dialect == "tsql" and isinstance(name, bool):
        return exp.cast(exp.convert(int(name)), "bit")
    if engine.dialect == "tsql" and isinstance(name, str):
        # Without N, a character outside the database's code page becomes a question mark.
        return exp.National(this=name)
    return exp.convert(name)


@cache
def _parsed(sql: str, dialect: str) -> Any:
    return sqlglot.parse_one(sql, dialect)


def _node(value: Value, engine: Engine, within: int = 0) -> Any:
    """`within` is the precedence of the operator around it, which decides whether it needs brackets."""
    operator, operands = value.operator, value.operands
    match operator:
        case "null":
            return exp.Null()
        case "number":
            return _number(operands[0], engine)
        case "label":
            return _label(operands[0], engine)
        case "helper" | "joined":
            return exp.column(operands[0])
        case "column":
            # Unqualified, a name that SQLite does not find would be read as text.
            return exp.column(_quoted(operands[0], engine), table=_SOURCE)
        case "idiom":
            parsed, x = _parsed(operands[0], engine.dialect), _node(operands[1], engine)
            return parsed.transform(lambda node: x.copy() if isinstance(node, exp.Column) else node)
        case "subquery":
            return exp.Subquery(this=operands[0])
        case "negate":
            return exp.Neg(this=_node(operands[0], engine, within=len(_BY_PRECEDENCE)))
    if operator not in _INFIX:
        return _function(operator, [_node(operand, engine) for operand in operands], engine)
    kind, level = _INFIX[operator]
    node = kind(this=_node(operands[0], engine, level), expression=_node(operands[1], engine, level + 1))
    if operator == "/":
        node.set("typed", True)
    return exp.Paren(this=node) if level < within else node


def _function(name: str, nodes: list[Any], engine: Engine) -> Any:
    match name:
        case "case":
            branches = [exp.If(this=nodes[i], true=nodes[i + 1]) for i in range(0, len(nodes) - 1, 2)]
            return exp.Case(ifs=branches, default=None if isinstance(nodes[-1], exp.Null) else nodes[-1])
        case "rank":
            order = exp.Order(expressions=[exp.Ordered(this=nodes[0], desc=True, nulls_first=False)])
            return exp.Window(this=exp.RowNumber(), partition_by=nodes[1:], order=order)
        case "min_over" | "max_over":
            return exp.Window(this=(exp.Min if name == "min_over" else exp.Max)(this=nodes[0]), partition_by=nodes[1:])
        case "between":
            return exp.Between(this=nodes[0], low=nodes[1], high=nodes[2])
        case "not":
            return exp.Not(this=exp.Paren(this=nodes[0]))
        case "in":
            return exp.In(this=nodes[0], expressions=nodes[1:])
        case "greatest" | "least":
            # Whichever way the engine treats NULL: asking for the other makes sqlglot repeat every operand.
            ignore_nulls = Dialect.get_or_raise(engine.dialect).LEAST_GREATEST_IGNORES_NULLS
            return exp.FUNCTION_BY_NAME[name.upper()](this=nodes[0], expressions=nodes[1:], ignore_nulls=ignore_nulls)
        case "trim" | "ltrim" | "rtrim":
            side = {"ltrim": "LEADING", "rtrim": "TRAILING"}.get(name)
            return exp.Trim(this=nodes[0], expression=nodes[1], position=side)
    return exp.FUNCTION_BY_NAME[name.upper()].from_arg_list(nodes)


def _number(number: float, engine: Engine) -> Any:
    size = abs(number)
    # SQLite misreads the last bit of some numbers in their shortest spelling.
    digits = f"{size:.17g}" if engine.dialect == "sqlite" else repr(size).removesuffix(".0")
    node: Any
    if isinf(size):
        node = exp.Literal(this=engine.infinity, is_string=engine.dialect != "sqlite")
    else:
        node = exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
    if node.is_string or not engine.double_literals:
        node = exp.Cast(this=node, to=exp.DataType.build("double"))
    return exp.Neg(this=node) if str(number).startswith("-") else node

"""Small random changes to a text, or to the nested content of a JSON or TOML file."""

import copy
import json
import math
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Verbatim:
    """A value that Python could not write itself, as it is to stand in the file."""

    text: str


NUMBER_TEXTS = [
    *("0", "-0", "-1", "1", "2", "0.5", "100", "1e308", "1e309", "1e-320", "1e-999", "1e99", "9e99999999999999999999"),
    *(
        "1e",
        "1.",
        ".",
        "1,5",
        "1_0",
        "0x10",
        "nan",
        "inf",
        "-inf",
        "٣",
        "１",
        "²",
        "½",
        "9" * 30,
        "9" * 400,
        "9" * 5000,
    ),
    *("0." + "0" * 400 + "1", "0.000000000001", "999999999999", "1e" + "9" * 1900),
]
ODD_TEXTS = [
    *("", " ", "\n", "\r", "\t", "\0", "\x1b[2J", "\ufeff", "\u202e", "\u00a0", "\u2028", "\ud800", "e\u0301"),
    *("红", "😀", "İ", "ß", "ﷺ", "≤", "（", "％", "`", "``", '"', "'", "\\", "%s", "{", "{class}", "{0}", "None"),
    *"()[]|,;=%+-*/.#<>$",
]
NUMBERS = [0, 1, -1, 2, 3, 0.5, -0.0, 1e-9, 1e-300, 5e-324, 1000, 10**6, 10**9, 2**63, 10**30, 10**400]
NUMBERS += [1e15, 1e150, 1e299, 1.7e308, -1.7e308, math.inf, -math.inf, math.nan]
OTHER_VALUES = [None, True, False, "", "x", "1", "unlimited", [], {}, [[]], [None], [1, "x"], {"x": 1}, [[1], [1, 2]]]
OTHER_VALUES += [Verbatim(text) for text in ("9" * 5000, "1e999", "2024-03-15")]
OTHER_VALUES += [Verbatim("[" * depth + "1" + "]" * depth) for depth in (40, 70, 300, 5000)]
_WRAPPERS = [("(", ")"), ("not ", ""), ("-", ""), ("min(1, ", ")"), ("[", "]"), ("`", "`"), ("1 / (2 - ", ")")]
_WRAPPERS += [("abs(", ")"), ("exp(", ")"), ("2^-", ""), ("(", ")^2"), ("(0 < ", " <= 1)")]
_REPEATS = [2, 3, 45, 60, 300, 20_000]
_PIECE = re.compile(r"\d[\d.]*(?:e\d+)?|\w+|\s+|.", re.DOTALL)


def mutated_text(text, random, donors=()):
    """`donors` are texts of the same language, whose pieces may be grafted in."""
    pieces = _PIECE.findall(text) or [""]
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        start = random.randrange(len(pieces))
        stop = start + random.choice([1, 1, 1, 2, 3, 6])
        span, change = "".join(pieces[start:stop]), random.randrange(8)
        numbers = [place for place, piece in enumerate(pieces) if piece[:1].isdigit()]
        if change < 2 and numbers:
            pieces[random.choice(numbers)] = random.choice(NUMBER_TEXTS)
        elif change == 2:
            pieces.insert(start, random.choice(ODD_TEXTS))
        elif change == 3:
            pieces[start:stop] = [random.choice(ODD_TEXTS)]
        elif change == 4:
            pieces[start:stop] = [span[:50] * random.choice(_REPEATS)]
        elif change == 5:
            (before, after), depth = random.choice(_WRAPPERS), random.choice(_REPEATS)
            pieces[start:stop] = [before * depth + span + after * depth]
        else:
            pieces[start] = random.choice(_PIECE.findall(random.choice([text, *donors])) or [""])
    return "".join(pieces)


def mutated_content(content, random, donors=()):
    """`donors` are contents of the same kind of file, whose parts may be grafted in."""
    content = copy.deepcopy(content)
    for _ in range(random.choice([1, 1, 1, 2])):
        holder, key = _some_place(content, random)
        change = random.randrange(12)
        if change == 0 and (len(holder) > 1 or holder is not content):
            del holder[key]
        elif change == 1 and isinstance(holder, dict):
            holder[mutated_text(key, random)] = holder.pop(key) if random.random() < 0.5 else copy.deepcopy(holder[key])
        elif change == 2:
            holder[key] = copy.deepcopy(random.choice(OTHER_VALUES + NUMBERS))
        elif change == 3:
            theirs, their_key = _some_place(random.choice([content, *donors]), random)
            holder[key] = copy.deepcopy(theirs[their_key])
        elif change == 4 and key in (donor := random.choice([content, *donors])):
            holder[key] = copy.deepcopy(donor[key])
        else:
            holder[key] = _of_like_type(holder[key], random)
    return content


def _some_place(content, random):
    """A walk from the top, so that a long list of numbers draws no more changes than any other key."""
    holder = content
    while True:
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not holder[key] or not isinstance(holder[key], dict | list) or random.random() < 0.15:
            return holder, key
        holder = holder[key]


def _of_like_type(value, random):
    """Such a change passes the checks of types, and so reaches the code behind them."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return random.choice([*NUMBERS, -value, value + 1, value * 1000])
    if isinstance(value, str):
        return mutated_text(value, random)
    if isinstance(value, list):
        repeats = min(random.choice(_REPEATS), 1 + 100_000 // len(repr(value)))
        return random.choice([[], value[::-1], value[1:], value + value[-1:], value * repeats, [value]])
    return copy.deepcopy(random.choice(OTHER_VALUES + NUMBERS))


def json_text(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{json_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(json_text, value)) + "]"
    return value.text if isinstance(value, Verbatim) else json.dumps(value)


def toml_text(content):
    return "".join(f"{_toml_value(key)} = {_toml_value(value)}\n" for key, value in content.items())


def _toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml_value(key)} = {_toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml_value, value)) + "]"
    if isinstance(value, Verbatim):
        return value.text
    return repr(value) if isinstance(value, float) else json.dumps("" if value is None else value, ensure_ascii=False)

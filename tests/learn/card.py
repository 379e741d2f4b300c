"""A table with gaps and categories, and a person who follows a printed rule word by word."""

import json
import re

import numpy as np

LOSS = {"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}}


def applicants(seed, rows=1500):
    """A missing income is a bad sign. One job is rare, and one has a comma in its name."""
    random = np.random.default_rng(seed)
    age, debt, income = random.integers(18, 80, rows), random.random(rows).round(2), random.normal(50, 15, rows).round()
    job = random.choice(["clerk", "cook, head", "nurse", "pilot", "NA?"], rows).astype(object)
    job[:4] = "astronaut"
    job[random.random(rows) < 0.05] = None
    income[random.random(rows) < 0.12] = np.nan
    odds = -2.6 + 3 * (debt > 0.6) + 2 * np.isin(job, ["cook, head", "pilot"]) - 0.05 * (age - 45)
    odds += np.where(np.isnan(income), 2.5, (50 - income) / 20)
    bad = random.random(rows) < 1 / (1 + np.exp(-odds))
    amount, region = random.lognormal(0, 1, rows).round(2), random.choice(["north", "south"], rows)
    columns = {"age": age * 1.0, "debt": debt, "income": income, "job": job, "amount": amount, "region": region}
    return columns | {"outcome": np.where(bad, "bad", "good")}


def by_hand(lines, table):
    """Each row's action. At most one line may fit it."""
    stand_ins = {}
    for column, over, value in re.findall(r"If (\w+) is missing, take it to be (over )?(\S+)\.", " ".join(lines)):
        stand_ins[column] = float(value) + (1e-6 if over else 0)
    *lines, last = (line for line in lines if not line.endswith("."))
    actions, usual = [], last.removeprefix("always ").removesuffix(" otherwise")
    for values in zip(*table.values(), strict=True):
        row = {name: stand_ins.get(name) if x is None or x != x else x for name, x in zip(table, values, strict=True)}
        fitting = [action for action, conditions in map(_parts, lines) if all(_holds(one, row) for one in conditions)]
        [action] = fitting or [usual]
        actions.append(action)
    return actions


def _parts(line):
    action, conditions = line.split(" if ")
    return action, conditions.split(" and ")


def _holds(text, row):
    value = row[re.search(r"[a-z]\w*", text)[0]]
    if found := re.fullmatch(r"\w+ is (not )?missing", text):
        return (value is None) != bool(found[1])
    if found := re.fullmatch(r"\((.*)( or|, not) missing\)", text):
        return found[2] == " or" if value is None else _holds(found[1], row)
    if found := re.fullmatch(r"\w+ (not )?in \{(.*)\}", text):
        members = [json.loads(one) if one[0] == '"' else one for one in re.findall(r'"[^"]*"|[^, ][^,]*', found[2])]
        return (value in members) != bool(found[1])
    low, above, high = re.fullmatch(r"(?:(\S+) < )?\w+(?: > (\S+))?(?: ≤ (\S+))?", text).groups()
    return float(low or above or "-inf") < value <= float(high or "inf")

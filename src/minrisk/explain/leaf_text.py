"""A small tree in words, a line to a leaf: "decline if age ≤ 30 and housing in {free, rent}"."""

import json
import re
from collections.abc import Container, Sequence
from math import inf

from minrisk.data.names import Label
from minrisk.evidence.models.forks import Fork, Path, merged, paths
from minrisk.evidence.models.trees.tree import Feature

_MISREAD = re.compile(
    r'[,;{}()"]|^\s|\s$|^$|\b(missing|blank|empty|new|other|otherwise|and|or|not|in|is|if|when)\b', re.IGNORECASE
)


def category_words(text: str) -> str:
    """In quotes, if it could be read as a rule's own words or marks."""
    return json.dumps(text, ensure_ascii=False) if _MISREAD.search(text) else text


def leaf_lines(
    root: Fork | None,
    features: Sequence[Feature],
    actions: Sequence[int],
    names: Sequence[Label],
    gapless: Container[str] = (),
) -> list[str]:
    """No row meets two lines. Sentences then say where new categories go, and gaps outside `gapless` columns."""
    root, actions = merged(root, actions)
    if root is None:
        return [f"always {names[actions[0]]}"]
    leaves, categories = list(paths(root)), {feature.column: feature.categories for feature in features}
    forks = [fork for path in leaves for fork, _ in path]
    stand_ins = {
        column: _stand_in([fork for fork in forks if fork.column == column], categories[column] is None)
        for column in dict.fromkeys(fork.column for fork in forks)
    }
    lines, usual = [], max(sorted(set(actions)), key=actions.count)
    for action, path in sorted(zip(actions, leaves, strict=True), key=lambda leaf: leaf[0]):
        if action == usual:
            continue
        conditions = [
            _condition(tuple(step for step in path if step[0].column == column), categories[column], stand_ins[column])
            for column in dict.fromkeys(fork.column for fork, _ in path)
        ]
        lines.append(f"{names[action]} if {' and '.join(conditions)}")
    lines.append(f"{names[usual]} otherwise")
    unsaid = [column for column, words in stand_ins.items() if words and column not in gapless]
    lines += [f"If {name} is missing, take it to be {stand_ins[name]}." for name in unsaid if categories[name] is None]
    if any(fork.members for fork in forks):
        lines.append('If a value is new or is not listed, answer no to "in" and yes to "not in".')
    if in_no_set := [column for column in unsaid if categories[column] is not None]:
        lines.append(f"Do the same if {' or '.join(in_no_set)} is missing.")
    return lines


def _stand_in(forks: list[Fork], is_number: bool) -> str | None:
    """A value that goes the same way as a gap at each of one column's forks, if there is one."""
    if not is_number:
        return None if any(fork.gap for fork in forks) else "any other"
    low = max((fork.cut for fork in forks if fork.cut is not None and not fork.gap), default=-inf)
    high = min((-inf if fork.cut is None else fork.cut for fork in forks if fork.gap), default=inf)
    if low >= high:
        return None
    return f"{high:.14g}" if high < inf else f"over {low:.14g}"


def _condition(steps: Path, categories: Sequence[str] | None, stand_in: str | None) -> str:
    """All that a path asks of one column."""
    column = steps[0][0].column
    words = _range(column, steps) if categories is None else _set(column, steps, categories)
    if stand_in is not None:
        return str(words)
    if all(fork.gap == answer for fork, answer in steps):
        return f"{column} is missing" if words is None else f"({words} or missing)"
    return f"{column} is not missing" if words == column else f"({words}, not missing)"


def _range(column: str, steps: Path) -> str | None:
    """None if no number is in it."""
    low = max((fork.cut for fork, answer in steps if fork.cut is not None and not answer), default=-inf)
    high = min((-inf if fork.cut is None else fork.cut for fork, answer in steps if answer), default=inf)
    if low >= high:
        return None
    if high == inf:
        return column if low == -inf else f"{column} > {low:.14g}"
    return f"{column} ≤ {high:.14g}" if low == -inf else f"{low:.14g} < {column} ≤ {high:.14g}"


def _set(column: str, steps: Path, categories: Sequence[str]) -> str | None:
    """None if no category is in it."""
    barred = {member for fork, answer in steps if not answer for member in fork.members}
    allowed = [set(fork.members) for fork, answer in steps if answer]
    members = set.intersection(*allowed) - barred if allowed else barred
    if not members:
        return None if allowed else column
    listed = ", ".join(category_words(categories[member]) for member in sorted(members))
    return f"{column} {'in' if allowed else 'not in'} {{{listed}}}"

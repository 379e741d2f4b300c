"""Which features matter overall, by the mean size of each one's contribution to the margin, and which way they push."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints, class_order
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.cases import Cases
from minrisk.data.names import Label, category_text
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.features import read_once
from minrisk.explain.leaf_text import category_words
from minrisk.explain.margins import margins
from minrisk.summary.record import Summary
from minrisk.summary.text.layout import Table
from minrisk.summary.text.phrases import number, percent

# A row's contributions cost several times its scores, so only a sample keeps them a small part of a fit.
_SHARE_SAMPLED = 0.01
_FEWEST_ROWS = 200
_MOST_ROWS = 1000
_MOST_SHOWN = 12
_MOST_DIRECTED, _MOST_VALUES_NAMED = 5, 4
_ROWS_SEARCHED, _MOST_LEVELS = 3000, 15


def with_importance(summary: Summary, decider: Decider, cases: Cases, seed: int) -> Summary:
    """The largest first, under the policy's prior. Unchanged where the evidence is no model of the features."""
    if decider.evidence.origin is None or not decider.evidence.columns or cases.labels is None:
        return summary
    if decider.only_action is not None:
        return summary
    weights = cases.row_weights
    if decider.prior is not None:
        weights = weights * decider.prior[cases.labels] / cases.class_weight[cases.labels]
    random = np.random.default_rng([seed, 2])
    size = int(np.clip(_SHARE_SAMPLED * len(cases), _FEWEST_ROWS, _MOST_ROWS))
    if decider.evidence.kind == "kernel":
        # It is quick to fit, and slow to explain.
        size = _FEWEST_ROWS // 2
    if len(cases) <= size:
        sample = np.arange(len(cases))
    else:
        # Evenly spaced through the rows' weight, class by class, so that each class has its share of the sample.
        order = random.permutation(len(cases))
        order = order[class_order(cases.labels[order])]
        reached = np.cumsum(weights[order])
        sample = order[reached.searchsorted((np.arange(size) + 0.5) / size * reached[-1])]
        weights = np.ones(len(cases))
    names, (contributions, sides) = decider.evidence.columns, _pushes(decider, cases.rows.take(sample), random)
    sizes = np.average(np.abs(contributions), axis=0, weights=weights[sample])
    ranked = np.argsort(-sizes, kind="stable")
    main = [i for i in ranked[:_MOST_DIRECTED] if sizes[i] > sizes.max() / 10]
    # Contributions go through the chances only. A column of the loss may push the other way there.
    main = [i for i in main if names[i] not in decider.loss.columns]
    usual = {i: np.average(sides * contributions[:, [i]], axis=0, weights=weights[sample]) for i in main}
    # A heavy row is sampled many times over, and must count once towards the rows that a named level needs.
    sample, once = np.unique(sample, return_index=True)
    contributions, sides = contributions[once], sides[once]
    if len(more := _of_rare_levels(cases.rows, sample, [names[i] for i in main], random)):
        added = _pushes(decider, cases.rows.take(more), random)
        contributions, sides = np.vstack([contributions, added[0]]), np.vstack([sides, added[1]])
    rows = cases.rows.take(np.concatenate([sample, more]))
    actions = decider.actions if decider.loss.choice is None else ("more", "less")
    directions = {
        names[i]: _direction(*_levels(rows, names[i]), sides * contributions[:, [i]] - usual[i], actions) for i in main
    }
    return summary.replace(
        feature_importance={names[i]: float(sizes[i]) for i in ranked},
        feature_direction={name: words for name, words in directions.items() if words} or None,
    )


def _pushes(decider: Decider, rows: Rows, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The contributions, and the actions that they are for (1) and against (−1): the row's own, and its next best."""
    rows, draws, each = read_once(rows), random.random(len(rows)), np.arange(len(decider.actions))
    if decider.loss.choice is not None:
        contributions = margins(decider, rows, np.zeros(len(rows), np.intp), draws).contributions
        return contributions, np.tile([1.0, -1.0], (len(rows), 1))
    taken = decider.choose(rows, draws if decider.rule.is_random else None)
    found = margins(decider, rows, taken, draws)
    return found.contributions, 1.0 * (taken[:, None] == each) - (found.runner_up[:, None] == each)


def _of_rare_levels(rows: Rows, sample: Ints, names: list[str], random: np.random.Generator) -> Ints:
    """Rows that bring each level up to enough to be named. A rare one often pushes hardest."""
    others = random.choice(len(rows), min(len(rows), _ROWS_SEARCHED), replace=False)
    pool = np.concatenate([sample, others[~np.isin(others, sample)]])
    searched, is_needed = rows.take(pool), np.zeros(len(pool), dtype=bool)
    for name in names:
        levels = _levels(searched, name)[0]
        for level in np.argsort(-np.bincount(levels), kind="stable")[:_MOST_LEVELS]:
            is_needed[np.flatnonzero(levels == level)[:FEWEST_ROWS]] = True
    return pool[len(sample) :][is_needed[len(sample) :]]


def _levels(rows: Rows, name: str) -> tuple[Ints, list[str]]:
    """Each row's category, or its third of a column of numbers; and their names."""
    if not rows.is_numeric(name):
        column = rows.categories(name)
        codes, by_code = np.unique(column.codes, return_inverse=True)
        texts = ["missing" if code < 0 else category_words(category_text(column.values[code])) for code in codes]
        seen, levels = np.unique(texts, return_inverse=True)
        return levels[by_code], seen.tolist()
    x = rows.numbers(name)
    present = np.sort(x[~np.isnan(x)])
    ranks = (present.searchsorted(x, "left") + present.searchsorted(x, "right")) / (2 * max(len(present), 1))
    # Where most rows share the least or the greatest value, that value is no middling one.
    thirds = np.select([x == present[:1].sum(), x == present[-1:].sum()], [0, 2], (3 * ranks).astype(np.intp))
    return np.where(np.isnan(x), 0, 1 + thirds), ["missing", "low", "middling", "high"]


def _direction(levels: Ints, names: list[str], pushes: Floats, actions: tuple[Label, ...]) -> str:
    """`pushes`, rows × actions, are one feature's, less its mean. Levels of enough rows are named, hardest first."""
    common = np.flatnonzero(np.bincount(levels) >= FEWEST_ROWS)
    if len(common) < 2:
        return ""
    means = np.array([pushes[levels == level].mean(axis=0) for level in common])
    strengths, towards = means.max(axis=1), dict[Label, list[str]]()
    for at in np.argsort(-strengths, kind="stable")[:_MOST_VALUES_NAMED]:
        if strengths[at] > strengths.max() / 2.5:
            towards.setdefault(actions[means[at].argmax()], []).append(names[common[at]])
    return "; ".join(f"towards {action} when {' or '.join(some)}" for action, some in towards.items())


def importance_table(sizes: dict[str, float] | None, choice: str | None = None) -> Table | None:
    if not sizes or not (total := sum(sizes.values())):
        return None
    moved = "margin on average, in units of the loss" if choice is None else f"{choice} on average"
    title = f"Features that matter: how far each moves a row's {moved}"
    ranked = sorted(sizes.items(), key=lambda item: -item[1])
    if len(rest := ranked[_MOST_SHOWN:]) > 1:
        ranked[_MOST_SHOWN:] = [(f"the other {len(rest):,}", sum(size for _, size in rest))]
    return Table(title, ["feature", "size", "share"], [[name, number(x), percent(x / total)] for name, x in ranked])

"""Which features matter overall, by the mean size of each one's contribution to the margin, and which way they push."""

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.data.cases import Cases
from minrisk.data.names import Label, category_text
from minrisk.data.rows import Rows
from minrisk.decision.decider import Decider
from minrisk.evidence.features import read_once
from minrisk.explain.margins import margins
from minrisk.summary.record import Summary
from minrisk.summary.text.findings import Table
from minrisk.summary.text.phrases import number, percent

# A row's contributions cost several times its scores, so only a sample keeps them a small part of a fit.
_SHARE_SAMPLED = 0.01
_FEWEST_ROWS = 200
_MOST_ROWS = 1000
_MOST_SHOWN = 12
_MOST_DIRECTED, _MOST_VALUES_NAMED = 5, 4


def with_importance(summary: Summary, decider: Decider, cases: Cases, seed: int) -> Summary:
    """The largest first, under the policy's prior. Unchanged where the evidence is no model of the features."""
    if decider.evidence.origin is None or not decider.evidence.columns or cases.labels is None:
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
        order = order[np.argsort(cases.labels[order].astype(np.int16), kind="stable")]
        reached = np.cumsum(weights[order])
        sample = order[reached.searchsorted((np.arange(size) + 0.5) / size * reached[-1])]
        weights = np.ones(len(cases))
    rows, draws = read_once(cases.rows.take(sample)), random.random(len(sample))
    taken = decider.choose(rows, draws if decider.rule.is_random else None)
    found, names = margins(decider, rows, taken, draws), decider.evidence.columns
    sizes = np.average(np.abs(found.contributions), axis=0, weights=weights[sample])
    ranked, each = np.argsort(-sizes, kind="stable"), np.arange(len(decider.actions))
    # What speaks for a row's action speaks against its next best.
    sides = 1.0 * (taken[:, None] == each) - (found.runner_up[:, None] == each)
    # A heavy row is sampled many times over, and must count once towards the rows that a named level needs.
    once = np.unique(sample, return_index=True)[1]
    directions = {
        names[i]: _direction(
            *_levels(rows.take(once), names[i]), (sides * found.contributions[:, [i]])[once], decider.actions
        )
        for i in ranked[:_MOST_DIRECTED]
        if sizes[i] > sizes.max() / 10
    }
    return summary.replace(
        feature_importance={names[i]: float(sizes[i]) for i in ranked},
        feature_direction={name: words for name, words in directions.items() if words} or None,
    )


def _levels(rows: Rows, name: str) -> tuple[Ints, list[str]]:
    """Each row's category, or its third of a column of numbers; and their names."""
    if not rows.is_numeric(name):
        column = rows.categories(name)
        texts = ["missing" if code < 0 else category_text(column.values[code]) for code in column.codes.tolist()]
        seen, levels = np.unique(texts, return_inverse=True)
        return levels, seen.tolist()
    x = rows.numbers(name)
    present = np.sort(x[~np.isnan(x)])
    ranks = (present.searchsorted(x, "left") + present.searchsorted(x, "right")) / (2 * max(len(present), 1))
    # Where most rows share the least or the greatest value, that value is no middling one.
    thirds = np.select([x == present[:1].sum(), x == present[-1:].sum()], [0, 2], (3 * ranks).astype(np.intp))
    return np.where(np.isnan(x), 0, 1 + thirds), ["missing", "low", "middling", "high"]


def _direction(levels: Ints, names: list[str], pushes: Floats, actions: tuple[Label, ...]) -> str:
    """`pushes`, rows × actions, are one feature's. Only a level of enough rows, and with a clear push, is named."""
    common = np.flatnonzero(np.bincount(levels) >= FEWEST_ROWS)
    if len(common) < 2:
        return ""
    means = np.array([pushes[levels == level].mean(axis=0) for level in common])
    means -= means.mean(axis=0)
    strengths, towards = means.max(axis=1), dict[Label, list[str]]()
    for at in np.sort(np.argsort(-strengths, kind="stable")[:_MOST_VALUES_NAMED]):
        if strengths[at] > strengths.max() / 2.5:
            towards.setdefault(actions[means[at].argmax()], []).append(names[common[at]])
    return "; ".join(f"towards {action} when {' or '.join(some)}" for action, some in towards.items())


def importance_table(sizes: dict[str, float] | None) -> Table | None:
    if not sizes or not (total := sum(sizes.values())):
        return None
    title = "Features that matter: how far each moves a row's margin on average, in units of the loss"
    ranked = sorted(sizes.items(), key=lambda item: -item[1])
    if len(rest := ranked[_MOST_SHOWN:]) > 1:
        ranked[_MOST_SHOWN:] = [(f"the other {len(rest):,}", sum(size for _, size in rest))]
    return Table(title, ["feature", "size", "share"], [[name, number(x), percent(x / total)] for name, x in ranked])

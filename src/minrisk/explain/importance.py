"""Which features matter overall: the mean size of each one's contribution to the margin, in units of the loss."""

import numpy as np

from minrisk.data.cases import Cases
from minrisk.decision.decider import Decider
from minrisk.evidence.features import read_once
from minrisk.explain.margins import margins
from minrisk.summary.text.findings import Table
from minrisk.summary.text.phrases import number, percent

# A row's contributions cost several times its scores, so only a sample keeps them a small part of a fit.
_SHARE_SAMPLED = 0.01
_FEWEST_ROWS = 200
_MOST_ROWS = 1000
_MOST_SHOWN = 12


def feature_importance(decider: Decider, cases: Cases, seed: int) -> dict[str, float] | None:
    """The largest first, under the policy's prior. None where the evidence is no model of the features."""
    if decider.evidence.origin is None or not decider.evidence.columns or cases.labels is None:
        return None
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
    sizes = np.average(np.abs(margins(decider, rows, taken, draws).contributions), axis=0, weights=weights[sample])
    return {decider.evidence.columns[i]: float(sizes[i]) for i in np.argsort(-sizes, kind="stable")}


def importance_table(sizes: dict[str, float] | None) -> Table | None:
    if not sizes or not (total := sum(sizes.values())):
        return None
    title = "Features that matter: how far each moves a row's margin on average, in units of the loss"
    ranked = sorted(sizes.items(), key=lambda item: -item[1])
    if len(rest := ranked[_MOST_SHOWN:]) > 1:
        ranked[_MOST_SHOWN:] = [(f"the other {len(rest):,}", sum(size for _, size in rest))]
    return Table(title, ["feature", "size", "share"], [[name, number(x), percent(x / total)] for name, x in ranked])

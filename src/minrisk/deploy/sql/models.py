"""The models that add up one term for each column, or for each tree."""

import numpy as np

from minrisk.deploy.sql.categories import GAP, category, looked_up, model_input
from minrisk.deploy.sql.columns import feature
from minrisk.deploy.sql.expression import Operand, Value, as_value, call, case, label, total
from minrisk.deploy.sql.normals import independent_log_densities
from minrisk.deploy.sql.posteriors import segments
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.models.logistic.model import CategoryEffect, Effect, LinearEffect, Logistic
from minrisk.evidence.models.naive_bayes import CategoryTerm, NaiveBayes, NormalTerm, Term
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.models.trees.tree import Tree

_FARTHEST = 1e150
"""Where `LinearEffect` clips."""


def naive_bayes_log_likelihoods(steps: Steps, model: NaiveBayes) -> list[Value]:
    terms = [_term(steps, term) for term in model.terms]
    return [steps.name("density", total(term[j] for term in terms)) for j in range(model.class_count)]


def logistic_scores(steps: Steps, model: Logistic) -> list[Value]:
    effects = [_effect(steps, term) for term in model.terms]
    return [steps.name("score", total(terms)) for terms in zip(model.intercepts.tolist(), *effects, strict=True)]


def tree_scores(steps: Steps, model: BoostedTrees) -> list[Value]:
    inputs = [model_input(steps, one) for one in model.features]
    return [
        steps.name("score", total([intercept, *(_leaf(steps, t, 0, inputs) for t in model.trees if t.output == j)]))
        for j, intercept in enumerate(model.intercepts.tolist())
    ]


def _term(steps: Steps, term: Term) -> list[Value]:
    if isinstance(term, NormalTerm):
        return independent_log_densities(steps, [term.column], term.means[:, None], term.variances[:, None])
    table = np.log(term.probabilities).tolist()
    if isinstance(term, CategoryTerm):
        code = category(steps, term.column, term.categories, term.pooled)
        return [looked_up(code, row) for row in table]
    x = feature(steps, term.column)
    return [case(*zip(map(x.equals, term.values), row, strict=True), otherwise=0.0) for row in table]


def _effect(steps: Steps, term: Effect) -> list[Value]:
    missing = term.missing.tolist()
    if isinstance(term, CategoryEffect):
        code = category(steps, term.column, term.categories, term.pooled)
        return [looked_up(code, row, gap) for row, gap in zip(term.effects.tolist(), missing, strict=True)]
    x = feature(steps, term.column)
    effects: list[Operand]
    if isinstance(term, LinearEffect):
        # Unlike LEAST and GREATEST, this keeps a NULL.
        x = steps.name("feature", case((x < -_FARTHEST, -_FARTHEST), (x > _FARTHEST, _FARTHEST), otherwise=x))
        effects = [steps.arithmetic("*", x, slope) if slope else 0.0 for slope in term.slopes.tolist()]
    else:
        effects = [
            case((x < term.knots[0], row[0]), *segments(steps, x, term.knots, row), otherwise=row[-1])
            for row in term.effects
        ]
    return [
        case((x.is_null(), gap), otherwise=effect) if effect != gap else as_value(gap)
        for effect, gap in zip(effects, missing, strict=True)
    ]


def _leaf(steps: Steps, tree: Tree, node: int, inputs: list[Value]) -> Operand:
    """The value of the row's leaf under `node`. A NULL fails every test, so the gaps' side goes last."""
    if node < 0:
        return float(tree.leaves[-1 - node])
    x, gap_left = inputs[tree.feature[node]], tree.gap_left[node]
    left, right = (_leaf(steps, tree, int(child), inputs) for child in (tree.left[node], tree.right[node]))
    if node in tree.members:
        codes = [member + 1 for member in tree.members[node]]
        test = ~call("in", x, *map(label, [GAP, *codes])) if gap_left else call("in", x, *map(label, codes or [-1]))
    else:
        test = x > tree.threshold[node] if gap_left else x <= tree.threshold[node]
    return steps.shallow(case((test, right), otherwise=left) if gap_left else case((test, left), otherwise=right))

"""Discriminant functions g_i(x): the rule takes the largest."""

from functools import partial

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.data.draws import draws_by_number
from minrisk.data.names import suggestion
from minrisk.data.rows import Rows
from minrisk.decision import batches
from minrisk.decision.actions import actions_for
from minrisk.decision.decider import Decider
from minrisk.theory.rule import PureRule

FORMS = ("rule", "risk", "posterior", "joint", "log-joint")


def discriminants(decider: Decider, rows: Rows, form: str = "rule") -> Floats:
    """Rows × actions for `rule` and `risk`; rows × classes for the others.

    rule        −Σ_j W_ij P(j|x), whose largest entry is the action
    risk        −R(i|x), under the user's loss
    posterior   P(j|x)
    joint       p(x|j) P(j)
    log-joint   log p(x|j) + log P(j)
    """
    if form not in FORMS:
        raise InputError(f"Unknown form {form!r} of discriminant. {suggestion(form, FORMS)}")
    if form == "rule":
        decider.refuse_tests("The form 'rule'", "Use explain for one row, or the form 'risk' for acting now.")
        return _rule_discriminants(decider, rows)
    if form == "risk":
        return 0.0 - batches.risks(decider, rows)
    if form == "posterior":
        return batches.posteriors(decider, rows)
    evidence, prior = decider.evidence, decider.prior
    if not evidence.has_densities or prior is None:
        raise InputError(
            f"The form {form!r} needs class densities and priors, and this policy rests on {evidence.title}. "
            "Use the form 'posterior', or a model such as 'gaussian'."
        )
    log_joint = batches.per_row(decider, rows, len(prior), evidence.log_likelihood) + np.log(prior)
    return log_joint if form == "log-joint" else np.exp(log_joint)


def _rule_discriminants(decider: Decider, rows: Rows) -> Floats:
    """A random rule uses the W that `decide` draws for the row by default. A novel row's action gets +∞."""
    width = len(decider.actions)
    drawn = decider.rule.part_for(draws_by_number(0, len(rows), 0))
    values = np.empty((len(rows), width))
    for position, part in enumerate(decider.rule.parts):
        some = drawn == position
        values[some] = 0.0 - batches.per_row(decider, rows.where(some), width, partial(_adjusted_risks, decider, part))
    chosen = actions_for(decider.without_quotas.without_exploring, rows)
    # The rule parts actions in logs where these sums are equal to rounding. One float's step carries that over.
    tied = np.flatnonzero(values.argmax(axis=1) != chosen)
    values[tied, chosen[tied]] = np.nextafter(values[tied].max(axis=1), np.inf)
    return values


def _adjusted_risks(decider: Decider, part: PureRule, rows: Rows) -> Floats:
    """The action of a novel row gets −∞."""
    belief, cases = decider.belief, decider.scored(rows)
    risks, forced = belief.expected(cases.raw, belief.table(part, cases.losses)), belief.forced(cases)
    return risks if forced is None else np.where(forced[:, None] == np.arange(len(decider.actions)), -np.inf, risks)

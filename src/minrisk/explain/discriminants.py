"""Discriminant functions g_i(x): the rule takes the largest."""

from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.data.draws import draws_by_number
from minrisk.data.names import suggestion
from minrisk.data.rows import Rows
from minrisk.policy.policy import Policy
from minrisk.theory.bayes import conditional_risk

FORMS = ("rule", "risk", "posterior", "joint", "log-joint")


def discriminants(policy: Policy, X: Any, form: str = "rule") -> Floats:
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
        return _rule_discriminants(policy, policy._rows(X))
    if form == "risk":
        return 0.0 - policy.risks(X)
    if form == "posterior":
        return policy.posterior(X)
    evidence, prior = policy._decider.evidence, policy._decider.prior
    if not evidence.has_densities or prior is None:
        raise InputError(
            f"The form {form!r} needs class densities and priors, and this policy rests on {evidence.title}. "
            "Use the form 'posterior', or a model such as 'gaussian'."
        )
    log_joint = policy._per_row(X, len(prior), evidence.log_likelihood) + np.log(prior)
    return log_joint if form == "log-joint" else np.exp(log_joint)


def _rule_discriminants(policy: Policy, rows: Rows) -> Floats:
    """A random rule uses the W that `decide` draws for the row by default. A novel row's action gets +∞."""
    decider, width = policy._decider, len(policy.actions)
    drawn = decider.rule.part_for(draws_by_number(0, len(rows), 0))
    values = np.empty((len(rows), width))
    for position, part in enumerate(decider.rule.parts):

        def adjusted_risks(block: Rows, part: Any = part) -> Floats:
            return conditional_risk(policy._posterior(block), decider.table(part, policy.loss.values(block)))

        some = np.flatnonzero(drawn == position)
        values[some] = 0.0 - policy._per_row(rows if len(some) == len(rows) else rows.take(some), width, adjusted_risks)
    chosen = policy.action_index(rows)
    # The rule parts actions in logs where these sums are equal to rounding. One float's step carries that over.
    tied = np.flatnonzero(values.argmax(axis=1) != chosen)
    values[tied, chosen[tied]] = np.nextafter(values[tied].max(axis=1), np.inf)
    if decider.novelty is not None:
        likelihood = policy._per_row(rows, len(policy.classes), decider.evidence.log_likelihood)
        values[decider.novelty.flags(likelihood), decider.novelty.action] = np.inf
    return values

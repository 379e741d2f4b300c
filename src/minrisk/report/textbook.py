"""Known distributions, as a textbook sets them out: the classes, their discriminants, and the rule at other priors."""

from typing import Any, NamedTuple

import numpy as np

from minrisk.basics.errors import held_warnings
from minrisk.evidence.known.classes import KnownClasses
from minrisk.explain.geometry.quadratic_scores import quadratic_scores
from minrisk.explain.geometry.quadric import polynomial
from minrisk.policy.policy import Policy
from minrisk.report.charts import Chart, drawn, of_features
from minrisk.summary.text.phrases import short

_PRIORS = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)
_MOST_CLASSES = 6
_LONGEST = 300


class Frame(NamedTuple):
    """The policy at one place of the slider."""

    policy: Policy
    is_own: bool
    charts: list[Chart]
    discriminants: list[str]


def frames(policy: Policy) -> list[Frame]:
    """The first class's prior moves, and the others keep their proportions. A rule that keeps promises stays put."""
    evidence, prior = policy.decider.evidence, policy.decider.prior
    if not isinstance(evidence, KnownClasses) or prior is None or not evidence.columns:
        return []
    moves = policy.summary.is_plain and len(prior) <= _MOST_CLASSES and prior[0] < 1
    others = [share for share in _PRIORS if moves and not np.isclose(share, prior[0])]
    found = []
    for share in sorted([*others, prior[0]]):
        own = policy
        if share in others:
            shares = [share, *(prior[1:] * (1 - share) / prior[1:].sum())]
            with held_warnings():
                own = policy.with_prior(dict(zip(policy.classes, shares, strict=True)))
        charts = drawn(of_features(own, None, None), salt=str(share))
        found.append(Frame(own, own is policy, charts, _discriminants(own, evidence)))
    return found


def distribution_words(distribution: Any) -> str:
    words = _words(distribution.model_dump(exclude={"source"}, exclude_none=True))
    return words if len(words) <= _LONGEST else f"{words[:_LONGEST]}…"


def _words(value: Any) -> str:
    if isinstance(value, dict):
        terms = {**value, **value.get("parameters", {}), **value.get("pmf", {})}
        shown = [
            f"{key} = {_words(own)}" for key, own in terms.items() if key not in ("kind", "name", "parameters", "pmf")
        ]
        return f"{value.get('name', value.get('kind', ''))}({', '.join(shown)})"
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_words, value))}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _discriminants(policy: Policy, evidence: KnownClasses) -> list[str]:
    """g_i(x) = ln p(x|i) + ln P(i), written out where it is a quadratic."""
    with np.errstate(divide="ignore"):
        logs = np.log(policy.decider.class_prior)
    if not np.isfinite(logs).all() or (scores := quadratic_scores(evidence)) is None:
        shares = zip(policy.classes, policy.decider.class_prior, strict=True)
        return [f"ln p(x|{label}) + ln {short(share, 4)}" for label, share in shares]
    pulls = scores.squares @ scores.centre
    slopes = scores.slopes - 2 * pulls
    slopes[np.abs(slopes) < 1e-12 * np.abs(scores.slopes)] = 0
    constants = scores.constants + (pulls - scores.slopes) @ scores.centre + logs - np.log(evidence.prior)
    return [polynomial(*own, scores.terms) for own in zip(scores.squares, slopes, constants.tolist(), strict=True)]

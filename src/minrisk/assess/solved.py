"""Aggregates for a solved policy, from weighted points that stand for its distributions."""

from minrisk.assess.judged import judge
from minrisk.assess.measure import with_profile
from minrisk.assess.tally import Tally
from minrisk.criteria.known.weighted import weighted_rows
from minrisk.evidence.known.classes import KnownClasses
from minrisk.policy.decider import Decider
from minrisk.policy.summary import Summary


def with_solved_profile(summary: Summary, decider: Decider) -> Summary:
    """The points are left unlabelled: the posteriors are exact, and say more about rare errors than labels would."""
    assert isinstance(decider.evidence, KnownClasses)
    assert decider.prior is not None
    rows, labels, weights = weighted_rows(decider.evidence)
    tally = Tally(summary)
    tally.add(judge(decider, rows, None, weights * decider.prior[labels]))
    return with_profile(summary, tally, decider.prior)


def with_solved_ranges(summary: Summary, decider: Decider) -> Summary:
    """The aggregates themselves are not stored: the distributions give them again."""
    return summary.replace(safe_ranges=with_solved_profile(summary, decider).safe_ranges)

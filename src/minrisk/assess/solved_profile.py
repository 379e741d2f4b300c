"""Aggregates for a solved policy, from weighted points that stand for its distributions."""

from minrisk.assess.accumulator import Accumulator
from minrisk.assess.class_section import ClassSection
from minrisk.assess.decided_batch import DecidedBatch
from minrisk.assess.summarise import with_profile
from minrisk.data.cases import Cases
from minrisk.decision.decider import Decider
from minrisk.evidence.known.classes import KnownClasses
from minrisk.exact.populations.weighted import weighted_rows
from minrisk.summary.record import Summary


def with_solved_profile(summary: Summary, decider: Decider) -> Summary:
    """The points are left unlabelled: the posteriors are exact, and say more about rare errors than labels would."""
    assert isinstance(decider.evidence, KnownClasses)
    rows, labels, weights = weighted_rows(decider.evidence)
    cases = Cases(rows, len(decider.classes), weights=weights * decider.class_prior[labels])
    accumulator = Accumulator(summary)
    accumulator.add(DecidedBatch.of(decider, cases))
    assert isinstance(accumulator.section, ClassSection)
    return with_profile(summary, accumulator.totals, accumulator.section, decider.class_prior)

"""The report's plots of a policy that orders tests."""

from collections.abc import Callable, Iterator
from functools import partial

from matplotlib.axes import Axes

from minrisk import plot
from minrisk.evidence.sequential.known import KnownTests
from minrisk.policy.policy import Policy

_TREE = "Read it from the left. A rounded box is a test, each line a result, and a square box the action."
_BOUNDARIES = "The colour is the next step, given the probability after the tests done so far."


def plots_of_tests(policy: Policy) -> Iterator[tuple[str, Callable[..., Axes], str]]:
    if not isinstance(policy.decider.evidence, KnownTests):
        return
    drawn = " The rule is random, and this is its likeliest part." if policy.decider.rule.is_random else ""
    yield "Which test to order", partial(plot.tree, policy), _TREE + drawn
    if len(policy.classes) == 2:
        yield "When to stop", partial(plot.boundaries, policy), _BOUNDARIES + drawn

"""Which plots suit a problem, each as SVG with a sentence on what it shows here."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from minrisk import plot
from minrisk.curves import reject_action
from minrisk.evidence.sequential.known import KnownTests
from minrisk.plot.one_feature import why_no_densities
from minrisk.plot.space import FeatureSpace
from minrisk.plot.style import INK, MOST_NAMED
from minrisk.plot.two_features import slice_agreement, telling_columns, why_no_regions
from minrisk.policy.policy import Policy
from minrisk.report import captions
from minrisk.summary.figures import stored_outcome
from minrisk.summary.record import Summary

_LEAST_AGREEMENT = 0.7
# In inches. On a phone, it leaves the smallest text 9 pixels high.
_SIZE = (4.7, 3.7)
_STYLE = {
    "svg.fonttype": "none",
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], INK),
}


Plot: TypeAlias = tuple[str, Callable[..., Axes], str]
"""A title, what draws the plot on the `ax` that it is given, and a caption."""


class Chart(NamedTuple):
    title: str
    svg: str
    caption: str


def charts(policy: Policy, summary: Summary, X: Any, y: Any) -> dict[str, list[Chart]]:
    """The plots of each section of the report."""
    if summary.is_forecast:
        return {"periods": drawn(_of_periods(summary)), "plots": drawn(chain(_of_prior(policy), of_belief(summary)))}
    # Known classes are drawn in the textbook's section.
    features = [] if policy.decider.evidence.kind == "known" else of_features(policy, X, y)
    of_rule = [] if policy.tests else chain(features, _of_rule(policy, summary))
    return {
        "periods": drawn(_of_periods(summary)),
        "tests": drawn(_of_tests(policy)),
        "plots": drawn(chain(of_rule, _of_figures(policy, summary), of_belief(summary))),
    }


def drawn(plots: Iterable[Plot], salt: str = "") -> list[Chart]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        return [Chart(title, inline_svg(draw, title + salt), caption) for title, draw, caption in plots]


def _of_periods(summary: Summary) -> Iterator[Plot]:
    if len(summary.periods) > 1:
        yield "The loss over time", partial(plot.periods, summary), captions.periods(summary)


def of_belief(summary: Summary, *, with_gain: bool = True) -> Iterator[Plot]:
    """How far the probabilities or the forecast can be trusted, and what a log shows of them."""
    profile = summary.aggregates
    if profile.campaign is not None:
        if with_gain:
            yield "What targeting gains", partial(plot.gain, summary), captions.gain(summary)
        yield "What the log tried", partial(plot.overlap, summary), captions.overlap(summary)
    if profile.reliability is not None and summary.is_forecast:
        yield "Can the forecast be trusted?", partial(plot.reliability, summary), captions.quantiles(summary)
    elif profile.reliability is not None:
        yield "Can the probabilities be trusted?", partial(plot.reliability, summary), captions.reliability(summary)


def _of_prior(policy: Policy) -> Iterator[Plot]:
    if (evidence := policy.decider.evidence).kind != "posterior":
        return
    yield "What is believed beforehand", partial(plot.densities, policy), f"The prior of {policy.summary.target}."
    if len(evidence.columns) == 1:
        caption = "For each result of the measurement, the policy takes the action of least expected loss."
        yield "Why the rule acts as it does", partial(plot.conditional_risk, policy), caption


def _of_tests(policy: Policy) -> Iterator[Plot]:
    if not isinstance(policy.decider.evidence, KnownTests):
        return
    random = " The rule is random, and this is its likeliest part." if policy.decider.rule.is_random else ""
    tree = (
        "Read it from the left. A rounded box is a test, each line a result with its chance, and a square box the "
        "action. A box's number is the loss to expect from there on, prices included."
    )
    yield "Which test to order", partial(plot.tree, policy), tree + random
    if len(policy.classes) == 2:
        colours = "The colour is the next step, given the probability after the tests done so far."
        yield "When to stop", partial(plot.boundaries, policy), colours + random


def of_features(policy: Policy, X: Any, y: Any) -> Iterator[Plot]:
    evidence = policy.decider.evidence
    if not evidence.columns or (X is None and evidence.kind != "known"):
        return
    space = FeatureSpace.of(policy, X, y)
    if why_no_densities(space) is None:
        if len(policy.classes) <= MOST_NAMED:
            yield "Where the classes lie", partial(plot.densities, policy, X, y), captions.densities(policy)
    elif why_no_regions(space) is None and len(policy.actions) <= MOST_NAMED:
        names = telling_columns(space)
        # A slice that most rows are far from would show a rule that they do not follow.
        if (agreement := slice_agreement(space, names)) is None or agreement >= _LEAST_AGREEMENT:
            draw = partial(plot.regions, policy, X, y, columns=names)
            yield "Where each action is taken", draw, captions.regions(policy, names, agreement)


def _of_rule(policy: Policy, summary: Summary) -> Iterator[Plot]:
    if policy.decider.short_rule is not None:
        if policy.summary.risk_by_leaves:
            caption = (
                "The loss of the best rule of each size, and of the full policy, on the rows that measured the fit."
            )
            yield "What a short rule costs", partial(plot.risk_by_leaves, policy), caption
        return
    drawable = not policy.loss.columns or stored_outcome(policy.summary) is not None
    if not drawable or not policy.columns or policy.decider.grouping is not None:
        return
    if len(policy.classes) == 2:
        yield "Why the rule acts as it does", partial(plot.conditional_risk, policy), captions.bands(policy, summary)
    elif len(policy.classes) == 3:
        yield "The action for every belief", partial(plot.triangle, policy), captions.triangle(policy)


def _of_figures(policy: Policy, summary: Summary) -> Iterator[Plot]:
    profile, two = summary.aggregates, len(summary.classes) == 2
    if stored_outcome(summary) is not None:
        yield "What happens to each class", partial(plot.actions, summary), captions.actions(summary)
        if not two:
            yield "Which classes cost most", partial(plot.class_risks, summary), captions.class_risks(summary)
        if profile.cells is not None and policy.columns and policy.decider.short_rule is None:
            if two:
                draw = partial(plot.risk_by_prior, summary)
                yield "If the class shares change", draw, captions.risk_by_prior(summary)
                yield "Catches against false alarms", partial(plot.roc, summary), captions.roc(summary)
            rejects = reject_action(summary) is not None
            if rejects or (summary.traits.counts_errors and not two):
                draw = partial(plot.risk_by_rejection, summary)
                yield "What setting rows aside buys", draw, captions.risk_by_rejection(summary)
            if two and summary.traits.rests_on_loss and summary.class_rows and not policy.loss.columns:
                yield "Is the model worth using?", partial(plot.net_benefit, summary), captions.net_benefit(summary)


def inline_svg(draw: Callable[..., Axes], name: str) -> str:
    """Markup to go inline. `name` keeps its identifiers apart from those of the page's other plots."""
    figure, stream = Figure(_SIZE, layout="constrained"), io.StringIO()
    draw(ax=figure.add_subplot())
    with style.context({"svg.hashsalt": name}):
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    markup = stream.getvalue()
    markup = re.sub(r'<g id="[^"]*"', "<g", markup[markup.index("<svg") :])
    # Inline SVG needs no namespaces, and its text takes the page's font.
    markup = re.sub(r"<svg [^>]*(viewBox=\"[^\"]*\")[^>]*>", r"<svg \1>", markup, count=1)
    markup = re.sub(r"(<text style=\"[^\"]*?)font-family: [^;\"]*;? ?", r"\1", markup)
    return re.sub(r"\s*\n\s*", " ", markup)

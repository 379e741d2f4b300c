"""Which plots suit a problem, each as SVG with a sentence on what it shows here."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from minrisk import plot
from minrisk.curves import reject_action
from minrisk.plot.one_feature import why_no_densities
from minrisk.plot.space import Space
from minrisk.plot.style import INK, MOST_NAMED, SIZE
from minrisk.plot.two_features import slice_agreement, telling_columns, why_no_regions
from minrisk.policy.policy import Policy
from minrisk.report import captions
from minrisk.summary.figures import stored_outcome
from minrisk.summary.profile import Profile
from minrisk.summary.record import Summary

_LEAST_AGREEMENT = 0.7
_STYLE = {
    "svg.fonttype": "none",
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], INK),
}


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str
    caption: str


def charts(policy: Policy, summary: Summary, X: Any, y: Any) -> list[Chart]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        return [*_of_features(policy, X, y), *_of_rule(policy, summary), *_of_figures(policy, summary)]


def _of_features(policy: Policy, X: Any, y: Any) -> Iterator[Chart]:
    evidence = policy.decider.evidence
    if not evidence.columns or (X is None and evidence.kind != "known"):
        return
    space = Space.of(policy, X, y)
    if why_no_densities(space) is None:
        if len(policy.classes) <= MOST_NAMED:
            yield _chart("Where the classes lie", partial(plot.densities, policy, X, y), captions.densities(policy))
    elif why_no_regions(space) is None and len(policy.actions) <= MOST_NAMED:
        names = telling_columns(space)
        # A slice that most rows are far from would show a rule that they do not follow.
        if (agreement := slice_agreement(space, names)) is None or agreement >= _LEAST_AGREEMENT:
            draw = partial(plot.regions, policy, X, y, columns=names)
            yield _chart("Where each action is taken", draw, captions.regions(policy, names, agreement))


def _of_rule(policy: Policy, summary: Summary) -> Iterator[Chart]:
    drawable = not policy.loss.columns or stored_outcome(policy.summary) is not None
    if not drawable or not policy.columns:
        return
    if len(policy.classes) == 2:
        yield _chart("Why the rule acts as it does", partial(plot.conditional_risk, policy), captions.bands(policy))
    elif len(policy.classes) == 3:
        yield _chart("The action for every belief", partial(plot.triangle, policy), captions.triangle(policy))


def _of_figures(policy: Policy, summary: Summary) -> Iterator[Chart]:
    profile, two = summary.profile or Profile(), len(summary.classes) == 2

    def chart(title: str, draw: Callable[..., Axes], caption: Callable[[Summary], str]) -> Chart:
        return _chart(title, partial(draw, summary), caption(summary))

    if stored_outcome(summary) is not None:
        yield chart("What happens to each class", plot.actions, captions.actions)
        if not two:
            yield chart("Which classes cost most", plot.class_risks, captions.class_risks)
        if profile.cells is not None and policy.columns:
            if two:
                yield chart("If the class shares change", plot.risk_by_prior, captions.risk_by_prior)
                yield chart("Catches against false alarms", plot.roc, captions.roc)
            rejects = reject_action(summary) is not None
            if rejects or (summary.traits.counts_errors and not two):
                yield chart("What setting rows aside buys", plot.risk_by_rejection, captions.risk_by_rejection)
            if two and summary.traits.rests_on_loss and summary.class_rows and not policy.loss.columns:
                yield chart("Is the model worth using?", plot.net_benefit, captions.net_benefit)
    if profile.reliability is not None:
        yield chart("Can the probabilities be trusted?", plot.reliability, captions.reliability)


def _chart(title: str, draw: Callable[..., Axes], caption: str) -> Chart:
    return Chart(title, _svg(draw(ax=_new_axes()), title), caption)


def _new_axes() -> Axes:
    return Figure(SIZE, layout="constrained").add_subplot()


def _svg(ax: Axes, name: str) -> str:
    """Markup to go inline. `name` keeps its identifiers apart from those of the page's other plots."""
    figure, stream = ax.get_figure(root=True), io.StringIO()
    assert figure is not None
    with style.context({"svg.hashsalt": name}):
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    markup = stream.getvalue()
    markup = re.sub(r'<g id="[^"]*"', "<g", markup[markup.index("<svg") :])
    # Inline SVG needs no namespaces, and its text takes the page's font.
    markup = re.sub(r"<svg [^>]*(viewBox=\"[^\"]*\")[^>]*>", r"<svg \1>", markup, count=1)
    markup = re.sub(r"(<text style=\"[^\"]*?)font-family: [^;\"]*;? ?", r"\1", markup)
    return re.sub(r"\s*\n\s*", " ", markup)

"""A policy that orders tests: its tree, and its boundaries as tests are used up."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from minrisk.assess.curve_inputs import require_classes
from minrisk.basics.errors import InputError
from minrisk.decision.decider import Decider
from minrisk.decision.sequential.known import inductions_of, known_tests_of
from minrisk.exact.sequential.induction import Induction
from minrisk.exact.sequential.stages import after, available
from minrisk.explain.sequential.bands import on_grid
from minrisk.explain.sequential.rule_text import second_posterior, step_words
from minrisk.explain.sequential.tree import LOOK, Node, rolled_back, tree_of
from minrisk.plot.style import GREY, INK, action_colour, axes, finish, swatch, text, tint
from minrisk.policy.policy import Policy, checked_policy
from minrisk.summary.text.layout import width_of
from minrisk.summary.text.phrases import percent, short

_MOST_NODES = 21
_LETTERS_ACROSS = 80
_MOST_COLUMNS = 200


def tree(policy: Policy, *, ax: Axes | None = None) -> Axes:
    """Draw a policy that orders tests as a tree: each step, each result with its chance, and what follows it.

    Beside each step is its rolled-back value: the loss that is expected from there on, prices included.

    Parameters
    ----------
    policy : Policy
        From `solve` with `tests`. Of a random rule, the likeliest part is drawn.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        A tree that is too large is cut short, and "…" marks where it goes on.

    Raises
    ------
    InputError
        If the policy orders no tests of known distributions.

    Examples
    --------
    >>> import minrisk as mr
    >>> scan = mr.Test(0.1, classes={"well": {"clear": 0.9, "shadow": 0.1}, "ill": {"clear": 0.2, "shadow": 0.8}})
    >>> ax = mr.plot.tree(mr.solve(mr.MinError(), ["well", "ill"], tests={"scan": scan}))
    """
    decider, induction = _solved(policy)
    root, ax = tree_of(induction, known_tests_of(decider), _MOST_NODES), axes(ax)
    nodes = list(root.walk())
    losses = np.vstack([decider.loss.matrix, known_tests_of(decider).costs]) * decider.class_prior
    chances = {node: float(node.masses.sum(axis=0) @ decider.class_prior) for _, node in nodes}
    labels, results = {}, {root: ""}
    for _, node in nodes:
        value = rolled_back(node, induction, losses, policy.summary.is_plain) / chances[node]
        labels[node] = _label(decider, node) + ("" if np.isnan(value) else f": {short(value)}")
        for branch in node.branches:
            results[branch] = f"{text(branch.result, 24)} ({percent(chances[branch] / chances[node])})"
    # Each column is as wide as its longest result and its longest step, in letters.
    starts, end = [], 0.0
    for depth in range(max(depth for depth, _ in nodes) + 1):
        own = [node for at, node in nodes if at == depth]
        starts.append(end + (max(width_of(results[node]) for node in own) + 4 if depth else 0))
        end = starts[-1] + max(width_of(labels[node]) for node in own) + 3
    heights = {node: -float(place) for place, node in enumerate(node for _, node in nodes if not node.branches)}
    size = float(np.clip(8.0 * _LETTERS_ACROSS / end, 4.5, 9))
    for depth, node in reversed(nodes):
        if node.branches:
            heights[node] = (heights[node.branches[0]] + heights[node.branches[-1]]) / 2
            fork = starts[depth + 1] - max(width_of(results[one]) for at, one in nodes if at == depth + 1) - 3.5
        for branch in node.branches:
            path = [starts[depth] + 1, fork, fork, starts[depth + 1]], [heights[node]] * 2 + [heights[branch]] * 2
            ax.plot(*path, color=GREY, linewidth=0.8, zorder=1)
            ax.annotate(results[branch], (fork, heights[branch]), (3, 2), textcoords="offset points", size=size)
        colour = GREY if node.step == LOOK else action_colour(node.step)
        shape = "square" if 0 <= node.step < len(decider.actions) else "round"
        box = {"boxstyle": f"{shape},pad=0.3", "facecolor": tint(colour), "edgecolor": colour, "linewidth": 0.8}
        ax.text(starts[depth], heights[node], labels[node], va="center", size=size, bbox=box)
    ax.set(xlim=(-1, end), ylim=(min(heights.values()) - 0.7, 0.7))
    ax.set_axis_off()
    return finish(ax)


def boundaries(policy: Policy, *, ax: Axes | None = None) -> Axes:
    """Draw, for two classes, which step each posterior leads to, against the number of tests done so far.

    Parameters
    ----------
    policy : Policy
        From `solve` with `tests`. Of a random rule, the likeliest part is drawn.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        With several tests, each column follows the test that has the widest band in the one before.

    Raises
    ------
    InputError
        If the policy orders no tests of known distributions, or there are more than two classes.

    Examples
    --------
    >>> import minrisk as mr
    >>> from scipy.stats import norm
    >>> sample = mr.Test(0.01, classes={"noise": norm(0, 1), "signal": norm(1, 1)}, repeat=10)
    >>> ax = mr.plot.boundaries(mr.solve(mr.MinError(), ["noise", "signal"], tests={"sample": sample}))
    """
    decider, induction = _solved(policy)
    require_classes(policy.summary, 2, "This plot")
    ax, grid, stage, actions = axes(ax), on_grid(induction), decider.sequential.first_stage, len(decider.actions)
    usual = round(3 * sum((policy.summary.tests_used or {}).values()))
    last = int(stage[-1]) if np.isfinite(stage[-1]) else max(usual, 10)
    stride, shown, names = -(-(last + 1) // _MOST_COLUMNS), set[int](), ["none"]
    for done in range(0, last + 1, stride):
        cuts, steps = grid.bands(stage)
        edges = np.r_[0, second_posterior(decider, cuts), 1]
        colours = [tint(action_colour(step), 0.35) for step in steps]
        ax.bar(
            done + (stride - 1) / 2, np.diff(edges), stride, edges[:-1], color=colours, linewidth=0.4, edgecolor=colours
        )
        ax.hlines(edges[1:-1], done - 0.5, done + stride - 0.5, color=INK, linewidth=0.8)
        shown.update(steps.tolist())
        widths = np.bincount(steps, np.diff(edges), len(decider.steps))[actions:]
        for _ in range(stride):
            if left := available(stage):
                test = max(left, key=lambda test: widths[test])
                stage = after(stage, test)
                names.append(f"+ {text(decider.tests[test], 10)}")
    ax.set(xlim=(-0.5, last + 0.5), ylim=(0, 1), xlabel="tests done so far", ylabel=f"P({text(decider.classes[1])})")
    if len(decider.tests) > 1 and last <= 8:
        ax.set_xticks(range(last + 1), names[: last + 1])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(ax, [swatch(step, step_words(decider, step), 0.35) for step in sorted(shown)])


def _solved(policy: Policy) -> tuple[Decider, Induction]:
    decider = checked_policy(policy).decider
    if not (inductions := inductions_of(decider)):
        raise InputError("This plot is for a policy that orders tests of known distributions. Solve with tests=.")
    return decider, inductions[int(decider.rule.shares.argmax())]


def _label(decider: Decider, node: Node) -> str:
    if node.step == LOOK:
        return "look at x"
    goes_on = node.step >= len(decider.actions) and not node.branches
    return text(decider.steps[node.step], 18) + (" …" if goes_on else "")

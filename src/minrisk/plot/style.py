"""What all plots share: colours, and names that stay text."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.text import Text

from minrisk.basics.arrays import Floats, Ints
from minrisk.summary.limits import class_actions
from minrisk.summary.record import Summary
from minrisk.summary.text.layout import width_of
from minrisk.summary.text.phrases import action_words

INK, GREY, FAINT = "#1f2933", "#7b8794", "#cbd2d9"
SIZE = (4.9, 3.8)
DOTTED: dict[str, Any] = {"color": INK, "linewidth": 1, "linestyle": ":"}
# Okabe and Ito's colours, then some of Paul Tol's muted ones: both sets are made for colour-blind readers.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#c7bb12"),
    *("#332288", "#882255", "#117733", "#555555", "#44aa99"),
)
_WIDE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")
_KEY_WIDTH = 62
_MOST_PERIODS_NAMED = 4
MOST_NAMED = len(_COLOURS)


def action_colour(action: int) -> str:
    return _COLOURS[action % len(_COLOURS)]


def class_colour(summary: Summary, label: int) -> str:
    """The colour of the class's correct action, while there are enough to go round."""
    if len(summary.actions) > MOST_NAMED:
        return GREY
    return action_colour(int(class_actions(summary)[label]))


def tint(colour: str, strength: float = 0.2) -> tuple[float, float, float]:
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return red, green, blue


def text(name: object, longest: int = 28) -> str:
    """A user's name, safe to draw: matplotlib would read `$5 to $9` as mathematics."""
    plain = "".join(char if char.isprintable() else " " for char in str(name))
    plain = plain if len(plain) <= longest else plain[: longest - 1] + "…"
    return plain.replace("$", r"\$") if rcParams["text.parse_math"] else plain


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def mark_zero(ax: Axes) -> None:
    """A line between the gains and the losses, if what is drawn holds both."""
    if ax.dataLim.ymin < 0 < ax.dataLim.ymax:
        ax.axhline(0, color=INK, linewidth=0.8, zorder=1)


def name_periods(ax: Axes, names: Sequence[str]) -> None:
    step = ceil(len(names) / _MOST_PERIODS_NAMED)
    ax.set_xticks(range(0, len(names), step), names[::step], size="small")


def as_percent(*axes_of_shares: Any) -> None:
    for axis in axes_of_shares:
        axis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")


def paint_bands(ax: Axes, edges: Floats, actions: Ints, strength: float = 0.15) -> None:
    """Tint each band along x by its action, and dot the lines between them. A band of action −1 stays blank."""
    for action, (low, high) in zip(actions, pairwise(edges), strict=True):
        if action >= 0:
            ax.axvspan(low, high, color=tint(action_colour(action), strength), linewidth=0, zorder=0)
    for edge in edges[1:-1][(actions[1:] >= 0) & (actions[:-1] >= 0)]:
        ax.axvline(edge, color=INK, linewidth=0.7, linestyle=":")


def action_key(summary: Summary, actions: Sequence[int] | Ints, strength: float = 0.3) -> list[Artist]:
    """A swatch for each of the `actions`."""
    return [swatch(i, action_words(summary.actions[i]), strength) for i in actions]


def swatch(action: int, name: str, strength: float) -> Artist:
    return Patch(fc=tint(action_colour(action), strength), ec=action_colour(action), label=text(name))


def finish(ax: Axes, key: Sequence[Artist] = ()) -> Axes:
    """Put the labels of the `key` above the plot, where they hide nothing, and find a font for every script."""
    if 0 < len(key) <= MOST_NAMED + 4:
        labels = [str(artist.get_label()) for artist in key]
        widths = [6 + width_of(label) for label in labels]
        ax.legend(
            key,
            labels,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=len(key) if sum(widths) <= _KEY_WIDTH else max(1, _KEY_WIDTH // max(widths)),
            frameon=False,
            fontsize="small",
            borderpad=0,
            handlelength=1.6,
            handletextpad=0.5,
            columnspacing=1.2,
        )
    installed = font_manager.get_font_names()
    fallback = [name for name in _WIDE_FONTS if name in installed][:1]
    for label in ax.findobj(Text):
        if not label.get_text().isascii():
            label.set_fontfamily([*label.get_fontfamily(), *fallback])
    return ax

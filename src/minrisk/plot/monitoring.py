"""A policy in service, over time. Dashed lines are the figures when it was fitted, and shades give the verdicts."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from minrisk.data.names import Label
from minrisk.monitoring.record import Monitoring
from minrisk.monitoring.text import commonest, money
from minrisk.monitoring.window import FEWEST_JUDGED
from minrisk.plot.style import action_colour, as_percent, axes, finish, mark_zero, name_periods, text
from minrisk.summary.record import Interval

_MOST_LINES, _MOST_MARKED = 6, 40
_SHADES = {"not ok": "#ffe6c7", "unknown": "#eef0f3"}

_Line = tuple[str, Sequence[float | None], float | Interval | None]
"""A name, a value for each period, and the value or the range when fitted."""


def action_shares(result: Monitoring, *, ax: Axes | None = None) -> Axes:
    if result.overall.action_mean is not None:
        name, means = f"mean {result.actions[0]}", [span.action_mean for span in result.periods]
        return _over_time(result, [(name, means, result.fitted_action_mean)], text(name), ax, 1)
    lines = _shares([span.action_share for span in result.periods], result.fitted_action_share)
    return _over_time(result, lines, "share of the rows", ax)


def class_shares(result: Monitoring, *, ax: Axes | None = None) -> Axes:
    lines = _shares([span.estimated_prior or {} for span in result.periods], result.fitted_prior)
    return _over_time(result, lines, "estimated share of the rows", ax)


def losses(result: Monitoring, *, ax: Axes | None = None) -> Axes:
    lines: list[_Line] = [("expected", [span.expected_loss for span in result.periods], result.fitted_expected_loss)]
    if result.overall.risk is not None:
        lines.append(("real", [span.risk for span in result.periods], result.fitted_risk))
    noun, sign = money(result)
    return _over_time(result, lines, f"{noun} per row{f' ({text(result.unit)})' if result.unit else ''}", ax, sign)


def moved_columns(result: Monitoring, *, ax: Axes | None = None) -> Axes:
    lines: list[_Line] = []
    for one in result.findings:
        if one.column and one.periods:
            shares = [span.moved_columns.get(one.column) if span.start in one.periods else 0 for span in result.periods]
            lines.append((one.column, shares, None))
    return _over_time(result, lines[:_MOST_LINES], "decisions changed", ax)


def _shares(periods: Sequence[Mapping[Label, float]], fitted: Mapping[Label, float | Interval] | None) -> list[_Line]:
    names = commonest({name: max(shares[name] for shares in periods) for name in periods[0]})
    return [(str(name), [shares[name] for shares in periods], fitted[name] if fitted else None) for name in names]


def _over_time(result: Monitoring, lines: list[_Line], label: str, ax: Axes | None, sign: int | None = None) -> Axes:
    """Shares have no `sign`. Periods of very few rows get no point, which would only be noise."""
    ax, places = axes(ax), np.arange(len(result.periods))
    key: list[Artist] = []
    scale = np.where([span.rows >= FEWEST_JUDGED for span in result.periods], sign or 1, np.nan)
    for position, (name, values, fitted) in enumerate(lines):
        colour, marks = action_colour(position), "o-" if len(places) <= _MOST_MARKED else "-"
        key += ax.plot(
            places, scale * np.array(values, dtype=float), marks, color=colour, markersize=4, label=text(name)
        )
        if fitted is not None:
            low, high = (sign or 1) * np.array([np.min(fitted), np.max(fitted)])
            ax.axhline((low + high) / 2, color=colour, linestyle="--", linewidth=1)
            ax.axhspan(low, high, color=colour, alpha=0.12, linewidth=0)
    for verdict, shade in _SHADES.items():
        shaded = places[[span.verdict == verdict for span in result.periods]]
        for place in shaded:
            ax.axvspan(place - 0.5, place + 0.5, color=shade, linewidth=0, zorder=0)
        if len(shaded):
            key.append(Patch(fc=shade, label=verdict))
    mark_zero(ax)
    name_periods(ax, [str(span.start).replace("T", "\n") for span in result.periods])
    ax.set(xlim=(-0.5, len(places) - 0.5), ylabel=label)
    ax.set_ylim(bottom=min(ax.dataLim.ymin * 1.05, 0), top=ax.dataLim.ymax + 0.08 * (abs(ax.dataLim.ymax) or 1))
    if sign is None:
        as_percent(ax.yaxis)
    return finish(ax, key)

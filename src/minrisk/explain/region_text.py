"""A rule in terms of one observation x: its boundaries, and its regions in words."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.data.names import Label
from minrisk.evidence.known.classes import KnownClasses
from minrisk.evidence.known.split import SplitByX, Stretches
from minrisk.exact.populations.changes import local_widths, rounded
from minrisk.summary.record import Summary
from minrisk.summary.text.phrases import first_of

MOST_STRETCHES = 12


def with_intervals(
    summary: Summary, column: str, parts: list[tuple[Floats, Ints]], shares: Floats, grid: Floats
) -> Summary:
    """A continuous x. `parts` are the cuts and the intervals' actions of each part of the rule; −1 is no action."""
    parts = [(rounded(cuts, grid), actions) for cuts, actions in parts]
    cuts = np.unique(np.concatenate([cuts for cuts, _ in parts]))
    if len(parts) > 1:
        # The parts of a random rule differ by a hair wherever nothing ties.
        cuts = cuts[np.diff(cuts, prepend=-np.inf) > 1e-7 * np.abs(cuts) + 1e-9 * np.abs(cuts).max(initial=0)]
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    inside = np.clip(edges[:-1], grid[0], None) / 2 + np.clip(edges[1:], None, grid[-1]) / 2
    chances = _chances([actions[np.searchsorted(own, inside)] for own, actions in parts], shares, len(summary.actions))
    starts = _run_starts(chances)
    edges, chances = np.append(edges[starts], np.inf), chances[starts]
    possible = np.flatnonzero(chances.any(axis=1))
    # Where no class can produce x, any place in the gap would do; the middle is the safest.
    boundaries = [
        float(edges[left + 1] / 2 + edges[right] / 2)
        for left, right in pairwise(possible)
        if (chances[left] != chances[right]).any()
    ]
    texts = ["", *_cut_texts(edges[1:-1], grid), ""]
    stretches = [(chances[m], between(column, texts[m], texts[m + 1], "<")) for m in possible]
    return summary.replace(boundaries=boundaries, regions=_sentences(stretches, summary.actions))


def with_values(summary: Summary, column: str, values: Floats, parts: list[Ints], shares: Floats) -> Summary:
    """A discrete x. `parts` are the actions that each part of the rule takes at the ascending `values`."""
    chances = _chances(parts, shares, len(summary.actions))
    runs = pairwise([*_run_starts(chances), len(values)])
    stretches = [(chances[start], among(column, values, start, stop)) for start, stop in runs]
    return summary.replace(regions=_sentences(stretches, summary.actions))


def with_outcomes(summary: Summary, known: KnownClasses, values: Floats, parts: list[Ints], shares: Floats) -> Summary:
    """The same where x is a word or a vector, whose `values` have no order."""
    chances = _chances(parts, shares, len(summary.actions))
    name = known.columns[0] if len(known.columns) == 1 else f"({', '.join(known.columns)})"
    places = [(chances[at], f"{name} = {words}") for at, words in spelt_outcomes(known, values).items()]
    return summary.replace(regions=_sentences(places, summary.actions))


def spelt_outcomes(known: KnownClasses, values: Floats) -> dict[int, str]:
    """Each one's text, by its position. Words come in the order in which they were given."""
    order = {word: place for place, word in enumerate(known.words[0].values())}
    return dict(sorted(enumerate(map(known.spelt, values.tolist())), key=lambda item: order.get(item[1], -1)))


def with_split_described(summary: Summary, split: SplitByX, columns: Sequence[str]) -> Summary:
    """No threshold on the posteriors gives such a rule, so its regions are its words, if they are few enough."""
    if isinstance(split, Stretches):
        cuts = first_of([f"{cut:.7g}" for cut in split.cuts], MOST_STRETCHES)
        words = f"take the action of least adjusted loss, and split ties by {columns[split.axis]}, at {cuts}"
    else:
        words = f"take the action that the policy lists for the outcome ({len(split.actions):,} are listed)"
    return summary.replace(rule=summary.regions or (words,), likelihood_ratio_threshold=None)


def with_no_observation(summary: Summary, parts: list[Ints], shares: Floats) -> Summary:
    """Without x there are no posteriors to set a threshold on, so the rule is put in these words alone."""
    chances = _chances(parts, shares, len(summary.actions))[0]
    rule = f"{'always ' if np.count_nonzero(chances) == 1 else ''}{_choice(chances, summary.actions)}"
    return summary.replace(rule=(rule,), likelihood_ratio_threshold=None)


def _chances(parts: list[Ints], shares: Floats, actions: int) -> Floats:
    """P(action|x), places × actions."""
    return np.tensordot(shares, np.array(parts)[:, :, None] == np.arange(actions), 1)


def _run_starts(chances: Floats) -> Ints:
    return np.flatnonzero(np.append(True, (chances[1:] != chances[:-1]).any(axis=1)))


def _cut_texts(cuts: Floats, grid: Floats) -> list[str]:
    """Seven digits; more where the cuts lie close together, or far from 0 beside the classes' spread."""
    least = 3 + int(np.log10((np.abs(cuts) / local_widths(cuts, grid)).max(initial=1e4)))
    digits = next((n for n in range(least, 17) if len({f"{cut:.{n}g}" for cut in cuts}) == len(cuts)), 17)
    return [f"{cut:.{digits}g}" for cut in cuts]


def between(column: str, low: str, high: str, less: str) -> str:
    """An end is empty where there is none. `less` is < or ≤."""
    if low and high:
        return f"{low} {less} {column} {less} {high}"
    if low:
        return f"{column} {'>' if less == '<' else '≥'} {low}"
    return f"{column} {less} {high}" if high else f"{column} has any value"


def among(column: str, values: Floats, start: int, stop: int) -> str:
    """A slice of all the ascending `values` that the column can have."""
    low, high = f"{values[start]:.12g}", f"{values[stop - 1]:.12g}"
    if low == high:
        return f"{column} = {low}"
    return between(column, low if start else "", high if stop < len(values) else "", "≤")


def _sentences(stretches: list[tuple[Floats, str]], actions: Sequence[Label]) -> tuple[str, ...]:
    """One sentence for each choice, naming everywhere that it is made. None if they would be too many to read."""
    if len(stretches) > max(MOST_STRETCHES, 2 * len(actions)):
        return ()
    places: dict[str, list[str]] = {}
    for chances, place in stretches:
        places.setdefault(_choice(chances, actions), []).append(place)
    return tuple(f"{choice} when {' or '.join(where)}" for choice, where in places.items())


def _choice(chances: Floats, actions: Sequence[Label]) -> str:
    first, *others = np.flatnonzero(chances).tolist()
    drawn = ", ".join(f"{actions[i]} with probability {chances[i]:.5g}" for i in others)
    return f"{drawn}, else {actions[first]}" if others else str(actions[first])

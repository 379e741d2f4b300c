"""The model 'auto': which candidates to try, and what to make of their out-of-fold scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import Message, option
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.calibration.maps import Calibration
from minrisk.evidence.calibration.select import design_effect, fit_calibration, log_losses
from minrisk.evidence.features import in_order
from minrisk.evidence.models.average import Average, Member, averaged
from minrisk.evidence.models.logistic.fit import fit_logistic
from minrisk.evidence.models.patches import fit_patches
from minrisk.evidence.models.registry import MODELS, Fitter
from minrisk.evidence.models.trees.fit import load_lightgbm
from minrisk.evidence.thinning import capped_by_class
from minrisk.summary.record import Candidate

_MOST_JOINT_COLUMNS = 100
_MOST_KERNEL_ROWS = 20_000
_MOST_CURVE_VALUES = 2_000_000
CLEAR_SHARE_GAINED = 0.02
_CLEAR_NATS_GAINED = 8.0
YARDSTICK = "kernel"
"""It would store the rows, so it is never chosen. It is tried only to tell the user what that costs."""
BULKY = "patches"
"""It makes a large policy that has no SQL, so it has to win clearly."""
LEAST_SHARE = 0.1
_PRIOR_ROWS = 1.0


def candidates(training: Training, need_densities: bool) -> dict[str, Fitter]:
    """Models that err in different ways, the simplest first, less those that do not suit the table's size."""
    # The candidates run in threads, where importing packages that import each other can deadlock.
    for library in ("sklearn.linear_model", "sklearn.cluster"):
        import_module(library)
    rows, n, c = training.rows, len(training.labels), training.class_count
    numeric = [name for name in training.features if rows.is_numeric(name)]
    joint = 0 < len(numeric) <= _MOST_JOINT_COLUMNS
    plain = joint and len(numeric) == len(training.features) and not np.isnan(rows.matrix(numeric)).any()
    curve_values = n * len(numeric) * (1 if c == 2 else c)
    suitable = {
        "logistic": not need_densities,
        "naive-bayes": True,
        "gaussian-shared": plain and need_densities,
        "gaussian": plain,
        "logistic with curves": not need_densities and 0 < curve_values <= _MOST_CURVE_VALUES,
        "mixture": joint and need_densities,
        YARDSTICK: joint and n <= _MOST_KERNEL_ROWS,
        BULKY: joint and n <= _MOST_KERNEL_ROWS,
        "boosted-trees": not need_densities and _trees_can_be_fitted(),
    }
    unnamed: dict[str, Fitter] = {"logistic with curves": partial(fit_logistic, curves=True), BULKY: fit_patches}
    fitters = MODELS | unnamed
    return {name: fitters[name] for name, suits in suitable.items() if suits}


def _trees_can_be_fitted() -> bool:
    try:
        load_lightgbm()
    except InputError as error:
        warn(f"Boosted trees, often the best model, were not tried. {error}")
        return False
    return True


@dataclass(frozen=True, eq=False)
class Selection:
    """One candidate as it is, or an average of several after a calibration of each."""

    members: dict[str, Calibration]
    shares: Floats
    candidates: list[Candidate]
    notes: list[str]

    def scores(self, scores: Mapping[str, Floats]) -> Floats:
        if len(self.members) == 1:
            return scores[next(iter(self.members))]
        return averaged([calibration.apply(scores[name]) for name, calibration in self.members.items()], self.shares)

    def evidence(self, fitted: Mapping[str, Evidence], features: Sequence[str]) -> Evidence:
        if len(self.members) == 1:
            return fitted[next(iter(self.members))]
        members = tuple(Member(evidence=fitted[name], calibration=one) for name, one in self.members.items())
        inputs = in_order((name for member in members for name in member.evidence.columns), features)
        return Average(inputs=inputs, members=members, weights=self.shares)


@dataclass(frozen=True, eq=False)
class LogLosses:
    """Each candidate's log loss on some rows, after a calibration of its own."""

    calibrations: dict[str, Calibration]
    by_row: Floats
    """Candidates × rows."""
    weights: Floats
    """With a mean of 1."""
    rows_per_draw: float

    @classmethod
    def of(cls, scores: Mapping[str, Floats], training: Training, rows: Ints, may_calibrate: bool) -> "LogLosses":
        most = max(50_000 // training.class_count, 100)
        weights = None if training.weights is None else training.weights[rows]
        kept, weights = capped_by_class(training.labels[rows], weights, most, training.seed)
        rows, method = rows[kept], "auto" if may_calibrate else "none"
        some = replace(training.take(rows), weights=weights)
        calibrations, by_row = {}, np.empty((len(scores), len(rows)))
        for m, name in enumerate(scores):
            own = np.asfortranarray(scores[name][rows])
            calibrations[name] = fit_calibration(method, own, some, slice(None), training.seed)
            by_row[m] = log_losses(calibrations[name].apply(own), some.labels)
        weights = weights / weights.mean()
        leader = list(scores)[int(np.argmin(by_row @ weights))]
        effect = design_effect(calibrations[leader].apply(scores[leader][rows]), some.labels, weights, some.groups)
        return cls(calibrations, by_row, weights, rows_per_draw=effect)

    @cached_property
    def means(self) -> Floats:
        return self.by_row @ self.weights / len(self.weights)

    def is_clearly_less(self, loss: float, other: float) -> bool:
        by_chance = _CLEAR_NATS_GAINED * self.rows_per_draw / len(self.weights)
        return other - loss >= max(CLEAR_SHARE_GAINED * loss, by_chance)

    @cached_property
    def likelihoods(self) -> Floats:
        return np.exp(-np.minimum(self.by_row, 500.0))


def choose(
    scores: Mapping[str, Floats], training: Training, rows: Ints, *, may_average: bool, may_calibrate: bool
) -> Selection:
    """The least log loss on `rows`, each candidate calibrated first. No other row's label is read."""
    losses, names = LogLosses.of(scores, training, rows, may_calibrate), list(scores)
    allowed = np.flatnonzero(np.array(names) != YARDSTICK)
    members, shares, loss = best_blend(losses, allowed, may_average)
    if len(allowed) > 1 and BULKY in (names[m] for m in members):
        without = best_blend(losses, allowed[allowed != names.index(BULKY)], may_average)
        if not losses.is_clearly_less(loss, without[2]):
            members, shares, loss = without
    compared = [
        Candidate(model=name, log_loss=losses.means[m], chosen=members.tolist() == [m]) for m, name in enumerate(names)
    ]
    chosen, notes = {names[m]: losses.calibrations[names[m]] for m in members}, list[str]()
    if len(members) > 1:
        compared.append(Candidate(model="average", log_loss=loss, chosen=True))
        ranked = sorted(zip(shares, chosen, strict=True), reverse=True)
        parts = ", ".join(f"{share:.0%} {name}" for share, name in ranked)
        notes.append(Message(f"The average is {parts}.", "method"))
    yardstick = float(losses.means[names.index(YARDSTICK)]) if YARDSTICK in names else np.inf
    if losses.is_clearly_less(yardstick, loss):
        words = (
            f"{option('model', 'kernel')} would lower the log loss by {1 - yardstick / loss:.0%}, from {loss:.3g} to "
            f"{yardstick:.3g}. It stores the training rows in the policy, so it is used only if you name it."
        )
        notes.append(Message(words))
    return Selection(chosen, shares, compared, notes)


def best_blend(losses: LogLosses, among: Ints, may_average: bool) -> tuple[Ints, Floats, float]:
    """The members, their shares and their mean log loss. A tie goes to the first single model."""
    alone, weights = losses.means[among], losses.weights
    best = int(np.argmin(alone.round(9)))
    if may_average:
        likelihoods = losses.likelihoods[among]
        members, shares = _stacked(likelihoods, weights / losses.rows_per_draw)
        together = float(-np.log(shares @ likelihoods[members]) @ weights / len(weights))
        if len(members) > 1 and together < alone[best] - 1e-9:
            return among[members], shares, together
    return among[[best]], np.ones(1), float(alone[best])


def _stacked(likelihoods: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """The shares π that maximise Σ w log Σ_m π_m P_m(label|x), by EM, dropping the members that add little.

    A prior row for each member keeps the shares near equal where the rows cannot tell the members apart.
    """
    members, shares = np.arange(len(likelihoods)), np.full(len(likelihoods), 1 / len(likelihoods))
    while True:
        for _ in range(200):
            mass = shares * (likelihoods @ (weights / (shares @ likelihoods))) + _PRIOR_ROWS
            last, shares = shares, mass / mass.sum()
            if np.abs(shares - last).max() < 1e-4:
                break
        if shares.min() >= LEAST_SHARE:
            return members, shares
        keep = np.arange(len(members)) != shares.argmin()
        members, likelihoods, shares = members[keep], likelihoods[keep], shares[keep] / shares[keep].sum()

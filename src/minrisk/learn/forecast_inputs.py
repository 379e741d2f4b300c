"""What `fit` checks where the unknown is a number, or the action changes it."""

from collections.abc import Sequence

import numpy as np

from minrisk.assess.roles import Roles
from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import option
from minrisk.basics.size_limits import MAX_CLASSES
from minrisk.data.cases import Cases
from minrisk.data.names import Label, listed, matches
from minrisk.data.rows import Categories, Rows
from minrisk.theory.loss import Loss

_MANY_VALUES = 12
_ROUGHNESS = 0.8
"""The mean squared step between counts, over their variance. It is 2 where their order means nothing."""


def about_target(loss: Loss, roles: Roles, rows: Rows, in_limits: Sequence[str]) -> Loss:
    """The unknown is the target's column or, where the target has no name, the one name that is no column's."""
    names = loss.about(()).columns
    if isinstance(roles.y, str):
        target = rows.resolve(roles.y)
        unknowns = [name for name in dict.fromkeys([*names, *in_limits]) if matches(name, [target])]
        if not unknowns:
            raise InputError(
                f"The loss reads {listed(names) or 'nothing'}, and not the target {target!r}. Write that name in its "
                "formulas; or, if the target holds classes, give a loss for each class."
            )
    else:
        unknowns = [name for name in names if not matches(name, rows.columns)]
    if len(unknowns) != 1:
        raise InputError(
            f"One name in the loss must be the unknown number, but that could be {listed(unknowns or names)}. "
            f"Name its column with {option('y', ...)}, and spell it in one way."
        )
    return loss.about(unknowns)


def refuse_class_options(loss: Loss, roles: Roles, **options: object) -> None:
    for name, given in options.items():
        if given is not None:
            why = "the action changes the class" if loss.classes else "the unknown is a number"
            raise InputError(f"{option(name)} needs fixed classes, and here {why}. Leave it out.")
    if roles.taken is not None and loss.choice is not None:
        raise InputError(
            f"{option('taken')} needs named actions, since a log shows too little of any one {loss.choice.name}. "
            f"Name a few amounts as actions; or, if the {loss.choice.name} leaves the unknown as it is, compare with "
            f"the log by {option('against')}."
        )
    if roles.taken is not None and roles.y is None:
        raise InputError(f"What an action brings is learnt from outcomes. Give {option('y', ...)}.")


def require_variety(cases: Cases, loss: Loss) -> None:
    if cases.values is not None and not np.ptp(cases.values):
        raise InputError(f"The target is {cases.values[0]:g} in every row, so there is nothing to forecast. Check it.")
    if cases.taken is not None and not np.ptp(cases.taken):
        raise nothing_to_learn(f"Every row got {str(loss.actions[cases.taken[0]])!r}")


def nothing_to_learn(finding: str) -> InputError:
    return InputError(
        f"{finding}, so the log cannot show what an action changes, and there is nothing to learn. Run a policy that "
        f"tries other actions on some rows, with {option('explore', ...)}, and fit on its log."
    )


def check_not_a_quantity(labels: Categories, seen: Sequence[Label], loss: Loss | None, has_scores: bool) -> None:
    """A target of many numbers, which neither the loss nor a model's scores name as classes."""
    if len(seen) < _MANY_VALUES or any(isinstance(label, str) for label in seen):
        return
    finding = f"The target holds {len(seen):,} different numbers, so it looks like a quantity"
    remedy = (
        f"Write the loss as a formula of the number: one for each action, or with {option('choose')} if the action "
        "is a number too. See 'A number as the unknown' in the manual."
    )
    some = seen[: 10 * _MANY_VALUES]
    if loss is not None and 2 * sum(bool(matches(label, loss.classes)) for label in some) < len(some):
        raise InputError(f"{finding}, and the loss is by class. {remedy}")
    if loss is None and not has_scores and _is_spread_like_a_quantity(labels):
        words = f"{finding}, and without a loss each is a class. {remedy}"
        if len(seen) > MAX_CLASSES or any(label != int(label) for label in seen):
            raise InputError(words)
        warn(words)


def _is_spread_like_a_quantity(labels: Categories) -> bool:
    """Its values hardly repeat; or neighbours are about as common, with a hump or gaps. Class numbers do neither."""
    codes, counts = np.unique(labels.codes[labels.codes >= 0], return_counts=True)
    values = np.array([labels.values[code] for code in codes], dtype=float)
    if len(values) < 2 * _MANY_VALUES:
        return False
    if 2 * len(values) > counts.sum():
        return True
    order = np.argsort(values)
    heights, steps = np.sqrt(counts[order]), np.diff(values[order])
    is_smooth = np.mean(np.diff(heights) ** 2) < _ROUGHNESS * heights.var()
    has_hump = 2 * max(heights[0], heights[-1]) < heights.max()
    return bool(is_smooth and (has_hump or steps.max() > 1.5 * steps.min()))

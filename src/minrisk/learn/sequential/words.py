"""What a summary says of a policy whose tests were learnt."""

from collections.abc import Sequence
from math import isclose

from minrisk.basics.arrays import Bools
from minrisk.basics.messages import Message
from minrisk.summary.text.phrases import short

METHODS = ("the best fixed set", "a threshold cascade", "looking ahead")


def choice_note(risks: Sequence[float], chosen: int) -> str:
    compared = ", ".join(f"{name} {short(risk, 4)}" for name, risk in zip(METHODS, risks, strict=True))
    why = "" if isclose(risks[chosen], min(risks)) else ", chosen by the mean of its observed and expected loss"
    return Message(
        f"Loss per row out of fold: {compared}. The policy goes by {METHODS[chosen]}{why}. Each fold chose again "
        "without its own rows, so the figures may mix these.",
        "method",
    )


def lacking_note(is_complete: Bools) -> list[str]:
    if is_complete.all():
        return []
    return [
        f"{(~is_complete).sum():,} of the {len(is_complete):,} rows lack a test's result. They were left out wherever "
        f"it was needed, and the figures are for the other {is_complete.sum():,}. If tests were done for a reason, "
        "such as a suspicion, the policy and its figures may not carry over to all rows."
    ]

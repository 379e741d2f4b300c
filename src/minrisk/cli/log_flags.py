"""The flags, shared by `fit` and `evaluate`, that say what a real log holds besides features and labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import minrisk as mr
from minrisk.basics.errors import InputError
from minrisk.cli.flags import flag

if TYPE_CHECKING:
    from minrisk.tables.options import ReadOptions

LOGS = "Real logs"
GROUP_HELP = "Rows that belong together, such as a patient's; none if the rows are independent."
TAKEN_HELP = "The action that each row got, where that changes its outcome."
PROPENSITY_HELP = "The chance that the log gave to that action. Default: estimated."


def groups_of(group: str | None) -> str | Literal[False] | None:
    """A column that is called `none` answers to `NONE` too."""
    return False if group == "none" else group


@dataclass(frozen=True)
class LogFlags:
    weight: Annotated[str | None, flag("--weight", "COLUMN", "How much each row matters. It stays one case.", LOGS)]
    count: Annotated[str | None, flag("--count", "COLUMN", "How many independent cases each line stands for.", LOGS)]
    group: Annotated[str | None, flag("--group", "COLUMN", GROUP_HELP, LOGS)]
    time: Annotated[str | None, flag("--time", "COLUMN", "When each row happened: measure period by period.", LOGS)]
    against: Annotated[
        str | None, flag("--against", "NAME", "Compare with a column of logged actions, or with one action.", LOGS)
    ]
    against_policy: Annotated[Path | None, flag("--against-policy", "FILE", "Compare with another policy.", LOGS)]
    realised_loss: Annotated[
        Path | None,
        flag("--realised-loss", "FILE", "Measure by this loss. It may read what is known only later.", LOGS),
    ]
    taken: Annotated[str | None, flag("--taken", "COLUMN", TAKEN_HELP, LOGS)]
    propensity: Annotated[str | None, flag("--propensity", "COLUMN", PROPENSITY_HELP, LOGS)]
    skip_unlabelled: Annotated[bool, flag("--skip-unlabelled", None, "Leave out rows with no label yet.", LOGS)] = False
    at_random: Annotated[
        bool, flag("--unlabelled-at-random", None, "The same, where labels are missing by pure chance.", LOGS)
    ] = False

    def arguments(self, loss_options: "ReadOptions", loss: "mr.Loss | None") -> dict[str, Any]:
        """What `fit` and `evaluate` take. The classes of `loss` tell which way round the realised loss is."""
        from minrisk.tables.loss_file import read_loss_with

        if self.against is not None and self.against_policy is not None:
            raise InputError("--against and --against-policy each name the rule to compare with. Give one of them.")
        realised = None
        if self.realised_loss is not None:
            classes, choice = (None, None) if loss is None else (loss.classes, loss.choice)
            realised = read_loss_with(self.realised_loss, loss_options, classes, choice)
        return {
            "sample_weight": self.weight,
            "counts": self.count,
            "groups": groups_of(self.group),
            "time": self.time,
            "against": self.against if self.against_policy is None else mr.load(self.against_policy),
            "realised_loss": realised,
            "taken": self.taken,
            "propensity": self.propensity,
            "unlabelled": "random" if self.at_random else "skip" if self.skip_unlabelled else "error",
        }

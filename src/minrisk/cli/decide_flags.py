"""What `minrisk decide` is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from minrisk.cli import flags
from minrisk.cli.flags import Repeated, flag

PRIOR_FORM = "CLASS=P or as 'estimate' alone"


@dataclass(frozen=True, kw_only=True)
class DecideFlags:
    output: Annotated[
        Path | None, flag("--output -o", "FILE", "Write CSV or Parquet here. Default: CSV on standard output.")
    ]
    details: Annotated[bool, flag("--details", None, "Add each class's posterior and each action's risk.")] = False
    reasons: Annotated[
        int | None, flag("--reasons", "N", "Add the N features that pushed each row most towards its action.")
    ]
    prior: Annotated[
        Repeated, flag("--prior", "CLASS=P|estimate", "New class shares, or estimate them from these rows.")
    ]
    hard_capacity: Annotated[
        bool, flag("--hard-capacity", None, "Keep the capacity on this input exactly, not on average.")
    ] = False
    limit: Annotated[
        Repeated, flag("--limit", "QUOTA", "A count or a sum for this run, in place of the policy's like it.")
    ]
    after: Annotated[
        Path | None,
        flag("--after", "FILE", "Rows already decided, with their action. Their places in a quota are used."),
    ]
    id: Annotated[str | None, flag("--id", "COLUMN", "The key for random draws and for ties. Default: the row.")]
    seed: flags.Seed = 0
    on_missing: Annotated[
        str | None, flag("--on-missing", "ACTION", "The action for a row that lacks a score or a loss's column.")
    ]
    explain: Annotated[
        int | None, flag("--explain", "ROW", "Print the worked steps for one row instead; the first is 1.")
    ]

    @property
    def estimates_prior(self) -> bool:
        return self.prior == ["estimate"]

    @property
    def reads_whole(self) -> bool:
        """Whether all the rows are held at once. A new prior then waits for them, to price any capacity on them."""
        return self.estimates_prior or self.hard_capacity

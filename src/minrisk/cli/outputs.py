"""What several commands print and write."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import minrisk as mr
from minrisk.cli.flags import Json, Report, Title, Unit, flag

_OF_THE_OUTPUT = {"--output", "--report", "--title", "--unit", "--json"}
_OF_THE_LOSS = {"--loss", "--reject", "--loss-encoding", "--loss-sheet", "--loss-separator", "--loss-decimal"}
_OF_FILES = {"--encoding", "--sheet", "--separator", "--decimal"}


def report_names(title: str | None, unit: str | None, data: str) -> dict[str, Any]:
    """A report is passed on to others, so it names the data's file but not its folder."""
    return {"title": title, "unit": unit, "data_name": None if data == "-" else Path(data).name}


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def print_summary(summary: "mr.Summary", as_json: bool) -> None:
    from minrisk.summary.text.terminal import summary_text

    if as_json:
        print_json(summary.to_dict())
    else:
        print(summary_text(summary, warnings=False))


def tell(message: str) -> None:
    """News that is no result goes to standard error, after the results so far."""
    sys.stdout.flush()
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class OutputFlags:
    """Where a new policy goes."""

    output: Annotated[Path | None, flag("--output -o", "POLICY", "Save the policy here.", "Output")]
    report: Report
    title: Title = None
    unit: Unit = None
    json: Json = False

    def deliver(
        self, context: typer.Context, policy: "mr.Policy", rows: Any = None, target: str | None = None, data: str = "-"
    ) -> None:
        if self.report is not None:
            names = report_names(self.title, self.unit, data)
            mr.write_report(
                policy, self.report, rows, target, summary=policy.summary, command=_given_command(context), **names
            )
        if self.output is not None:
            policy.save(self.output)
        print_summary(policy.summary, self.json)
        if self.output is not None:
            tell(f"Saved the policy to {self.output}")
        if self.report is not None:
            tell(f"Wrote the report to {self.report}")


def _given_command(context: typer.Context) -> list[str]:
    """The running command, for a report to offer again: less its words on the loss, the prior and the output.

    Files lose their folders, as reports are shared.
    """
    left_out = {*_OF_THE_OUTPUT, *_OF_THE_LOSS, "--prior"}
    if context.command.name == "solve":
        # There the only file that they describe is the loss.
        left_out |= _OF_FILES
    words = [str(context.command.name)]
    for parameter in context.command.params:
        flag, given = parameter.opts[0], context.params.get(str(parameter.name))
        # With a loss file, min-error is the min-risk that is then the default.
        if flag in left_out or given == parameter.default or (flag, given) == ("--criterion", "min-error"):
            continue
        for value in given if isinstance(given, list | tuple) else [given]:
            if not flag.startswith("--"):
                words.append("DATA" if value == "-" else Path(str(value)).name)
            elif value is True:
                words.append(flag)
            elif value is not None:
                words += [flag, Path(str(value)).name if parameter.metavar == "FILE" else str(value)]
    return words

"""What several commands print and write."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import minrisk as mr
from minrisk.cli.flags import Json, flag

if TYPE_CHECKING:
    from minrisk.monitoring.record import Monitoring

_OF_THE_OUTPUT = {"--output", "--report", "--title", "--unit", "--json"}
_OF_THE_LOSS = {"--loss", "--reject", "--loss-encoding", "--loss-sheet", "--loss-separator", "--loss-decimal"}
_OF_FILES = {"--encoding", "--sheet", "--separator", "--decimal"}


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def print_result(result: "mr.Summary | Monitoring", as_json: bool) -> None:
    from minrisk.summary.text.terminal import summary_text

    if as_json:
        print_json(result.to_dict())
    else:
        print(summary_text(result, warnings=False) if isinstance(result, mr.Summary) else result)


def tell(message: str) -> None:
    """News that is no result goes to standard error, after the results so far."""
    sys.stdout.flush()
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class OutputFlags:
    """How a command gives its figures."""

    report: Annotated[Path | None, flag("--report", "HTML", "Write a report for the decision's owner.", "Output")]
    title: Annotated[str | None, flag("--title", "TEXT", "The report's heading.", "Output")]
    unit: Annotated[str | None, flag("--unit", "TEXT", "What the report's losses are in, such as minutes.", "Output")]
    json: Json = False

    def report_names(self, data: str) -> dict[str, Any]:
        """A report is passed on to others, so it names the data's file but not its folder."""
        return {"title": self.title, "unit": self.unit, "data_name": None if data == "-" else Path(data).name}

    def show(self, result: "mr.Summary | Monitoring", saved_to: Path | None = None) -> None:
        """Print the figures, and say which files were written."""
        print_result(result, self.json)
        if saved_to is not None:
            tell(f"Saved the policy to {saved_to}")
        if self.report is not None:
            tell(f"Wrote the report to {self.report}")

    def deliver(
        self, context: typer.Context, policy: "mr.Policy", output: Path | None, data: str = "-", **fitted_on: Any
    ) -> None:
        """Report, save and print a new policy. `fitted_on` holds the report's `X` and `y`."""
        if self.report is not None:
            names = self.report_names(data)
            mr.write_report(
                policy, self.report, **fitted_on, summary=policy.summary, command=_given_command(context), **names
            )
        if output is not None:
            policy.save(output)
        self.show(policy.summary, output)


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

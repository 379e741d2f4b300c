"""The command that is running, for a report to offer again with another loss."""

from pathlib import Path

import typer

_OF_THE_OUTPUT = {"--output", "--report", "--title", "--unit", "--json"}
_OF_THE_LOSS = {"--loss", "--reject", "--loss-encoding", "--loss-sheet", "--loss-separator", "--loss-decimal"}
_OF_FILES = {"--encoding", "--sheet", "--separator", "--decimal"}


def given_command(context: typer.Context) -> list[str]:
    """Its words, less those on the loss, the prior and the output. Files lose their folders, as reports are shared."""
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

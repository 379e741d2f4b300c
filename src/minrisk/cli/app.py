"""The commands. They reach the library through `mr`, which loads it on first use, so `--help` starts at once."""

from typing import Annotated, Any, cast

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from minrisk import __version__
from minrisk.basics.messages import on_command_line
from minrisk.cli.decide import decide
from minrisk.cli.demo import demo
from minrisk.cli.evaluate import evaluate
from minrisk.cli.export import export
from minrisk.cli.fit import fit
from minrisk.cli.flags import with_families
from minrisk.cli.monitor import monitor
from minrisk.cli.overwriting import check_files, refuse_repeated_files
from minrisk.cli.show import show
from minrisk.cli.solve import solve


class _PlainHelp:
    """Typer would show `{DATA}` in the usage, and a Python type beside each argument and switch."""

    def collect_usage_pieces(self, context: Any) -> list[str]:
        return [piece.strip("{}") for piece in cast(Any, super()).collect_usage_pieces(context)]

    def get_params(self, context: Any) -> list[Any]:
        parameters = cast(Any, super()).get_params(context)
        for parameter in parameters:
            if isinstance(parameter, TyperArgument) or parameter.is_flag:
                vars(parameter)["display_type_rich"] = lambda ctx: None
        return parameters


class _Command(_PlainHelp, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        refuse_repeated_files(self.make_parser(ctx).parse_args(list(args))[2])
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        check_files(ctx)
        with on_command_line():
            return super().invoke(ctx)


class _Fit(_Command):
    """`fit` has some fifty flags, so its help opens with the few that most people need."""

    _FIRST = ("--target", "--loss", "--limit", "--ignore", "--proba", "--output", "--report")

    def get_params(self, context: Any) -> list[Any]:
        parameters = super().get_params(context)
        for parameter in parameters:
            if parameter.opts[0] in self._FIRST:
                parameter.rich_help_panel = None
            elif parameter.opts[0] == "--seed":
                parameter.rich_help_panel = "Fitting"
        return sorted(parameters, key=lambda parameter: parameter.opts[0] == "--seed")


class _Group(_PlainHelp, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"minrisk {__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version.")


@app.callback()
def _introduce(version: Annotated[bool, _VERSION] = False) -> None:
    """A classifier says what is probable; minrisk says what to do. Start with: minrisk demo"""


for command in (demo, fit, solve, decide, evaluate, monitor, show, export):
    app.command(cls=_Fit if command is fit else _Command)(with_families(command))

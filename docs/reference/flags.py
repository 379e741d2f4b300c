"""Fills commands.md with each command's flags, read from the program itself."""

from html import escape

from typer.main import get_command

from minrisk.cli.app import app


def define_env(env):
    env.macro(flags)


def flags():
    lines = []
    for name, command in get_command(app).commands.items():
        lines += [f"### minrisk {name}", "", command.help, "", "| Argument or flag | Meaning |", "|---|---|"]
        for parameter in command.params:
            names = ", ".join(option for option in parameter.opts if option.startswith("-"))
            usage = f"{names} {parameter.metavar or ''}".strip()
            lines.append(f"| <code>{cell(usage)}</code> | {cell(parameter.help)} |")
        lines.append("")
    return "\n".join(lines)


def cell(text):
    return escape(text).replace("|", "&#124;")

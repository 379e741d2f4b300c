"""Putting the report together."""

import os
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from minrisk import __version__
from minrisk.assess.curve_inputs import summary_of
from minrisk.assess.evaluate import evaluate
from minrisk.basics.atomic import atomic_file
from minrisk.basics.errors import InputError
from minrisk.plot.style import action_colour
from minrisk.policy.policy import Policy, checked_policy
from minrisk.report import sections
from minrisk.report.charts import charts
from minrisk.report.panel import panel_data
from minrisk.summary.record import Summary
from minrisk.summary.text import findings, phrases
from minrisk.summary.text.loss_table import loss_table


def write_report(
    policy: Policy, path: str | os.PathLike[str], X: Any = None, y: Any = None, *, summary: Summary | None = None
) -> None:
    """Write one HTML file that works offline, and holds aggregates but no row.

    The figures are `summary`'s if it is given, else those of `evaluate(policy, X, y)` if `y` is, else the policy's own.
    Rows `X` add plots of the features. For the rows that the policy was fitted on, pass `summary=policy.summary`.
    """
    checked_policy(policy)
    if y is not None and X is None:
        raise InputError("y was given without X. Pass both, or neither.")
    if summary is None:
        summary = policy.summary if y is None else evaluate(policy, X, y)
    if not isinstance(summary, Summary) or _problem(summary) != _problem(policy.summary):
        raise InputError(
            "summary does not describe this policy. Pass policy.summary, or what evaluate(policy, …) gave."
        )
    is_own = summary is policy.summary
    summary = summary_of(policy) if is_own else summary
    page = _template().render(
        policy=policy,
        summary=summary,
        warnings=list(dict.fromkeys([*summary.warnings, *(() if is_own else sections.fitting_warnings(policy))])),
        notes=list(dict.fromkeys([*summary.notes, *policy.summary.notes * bool(policy.summary.measured_on)])),
        charts=charts(policy, summary, X, y),
        panel=panel_data(policy, summary),
    )
    with atomic_file(path) as stream:
        stream.write(page.encode(errors="replace"))


def _problem(summary: Summary) -> tuple[object, ...]:
    return summary.criterion, summary.classes, summary.actions, summary.rule


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("minrisk.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    assets = {name: files("minrisk.report").joinpath(f"report.{name}").read_text("utf-8") for name in ("css", "js")}
    helpers = {"findings": findings, "phrases": phrases, "sections": sections, "colour": action_colour}
    return environment.get_template(
        "report.html.j2", globals={**assets, **helpers, "loss_table": loss_table, "version": __version__}
    )

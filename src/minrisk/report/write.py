"""Putting the report together."""

import os
from collections.abc import Sequence
from typing import Any

from minrisk.assess.curve_inputs import summary_of
from minrisk.assess.evaluate import evaluate
from minrisk.basics.errors import InputError
from minrisk.basics.privacy import FEWEST_ROWS
from minrisk.explain.importance import importance_table
from minrisk.monitoring.record import Monitoring
from minrisk.policy.policy import Policy, checked_policy
from minrisk.report import opening, sections
from minrisk.report.charts import charts
from minrisk.report.command import refit_command, unrecorded_flags
from minrisk.report.monitor import write_monitoring_report
from minrisk.report.panel import panel_data
from minrisk.report.refits import figures, refits
from minrisk.report.templates import write_page
from minrisk.report.textbook import distribution_words, frames
from minrisk.summary.record import Summary
from minrisk.summary.text import findings, forecasts
from minrisk.summary.text.alternatives import comparison_words
from minrisk.summary.text.loss_table import loss_table

_HELPERS = {
    "sections": sections,
    "opening": opening,
    "forecasts": forecasts,
    "loss_table": loss_table,
    "comparison_words": comparison_words,
    "refit_figures": figures,
    "distribution_words": distribution_words,
}


def write_report(
    policy: Policy | Monitoring,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    summary: Summary | None = None,
    title: str | None = None,
    unit: str | None = None,
    data_name: str | None = None,
    command: Sequence[str] | None = None,
) -> None:
    """Write one HTML file that works offline, and holds aggregates but no row.

    The figures are `summary`'s if it is given, else those of `evaluate(policy, X, y)` if `y` is, else the policy's own.
    Rows `X` add plots of the features. For the rows that the policy was fitted on, pass `summary=policy.summary`.
    With its own figures, a policy that is fresh from `fit` or `solve` is also made again at other bounds and prices.

    Parameters
    ----------
    policy : Policy or Monitoring
        The policy to report on; or what `monitor` gave, whose page takes only `title`, `unit` and `data_name`.
    path : str or path
        The file to write. It is replaced only once the report is complete.
    X : table or array, optional
        Rows to plot the features from, and with `y` to measure on.
    y : array or str, optional
        Each row's class or number, or the column of `X` that holds it.
    summary : Summary, optional
        Figures already measured for this policy.
    title : str, optional
        The report's heading, such as "Small-business loans".
    unit : str, optional
        What the losses are counted in, such as "€" or "minutes".
    data_name : str, optional
        What to call the rows that the figures come from, such as their file's name.
    command : list of str, optional
        The words after `minrisk` that make this policy, less the loss, the prior and the output. The what-if panel
        offers them with its own loss. Without them it offers what the policy records, and says what is lacking.

    Raises
    ------
    InputError
        If `y` comes without `X`, or `summary` describes another policy.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"p": [0.2] * 50 + [0.8] * 50, "y": [0] * 40 + [1] * 50 + [0] * 10}
    >>> policy = mr.fit(mr.MinError(), rows, "y", model=mr.Scores(proba={1: "p"}), calibrate="none")
    >>> mr.write_report(policy, "report.html")
    >>> from pathlib import Path
    >>> "What it costs" in Path("report.html").read_text("utf-8")
    True
    """
    if isinstance(policy, Monitoring):
        write_monitoring_report(policy.replace(title=title or policy.title, unit=unit or policy.unit), path, data_name)
        return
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
    warnings = list(summary.warnings)
    if not is_own:
        warnings += [f"When the policy was made: {warning}" for warning in policy.summary.warnings]
    if small := sum(group.rows < FEWEST_ROWS for group in summary.groups):
        summary = summary.replace(groups=tuple(group for group in summary.groups if group.rows >= FEWEST_ROWS))
        summary = summary.with_notes(
            f"Groups of under {FEWEST_ROWS} rows are not shown, so that no row can be told: {small:,} of them."
        )
    notes = summary.notes + policy.summary.notes if policy.summary.measured_on else summary.notes
    summary = summary.replace(profile=summary.aggregates.replace(fine_cells=None))
    # Rows that the policy was only evaluated on are not the ones to fit it on again.
    refit = refit_command(policy, command, data_name if is_own else None, y if isinstance(y, str) else None)
    write_page(
        "report.html.j2",
        path,
        **_HELPERS,
        policy=policy,
        summary=summary,
        rule=opening.rule_words(policy),
        warnings=list(dict.fromkeys(warnings)),
        notes=list(dict.fromkeys(notes)),
        importance=importance_table(policy.summary.feature_importance),
        charts=charts(policy, summary, X, y),
        refits=refits(policy, refit) if is_own else [],
        frames=frames(policy),
        title=title or findings.title(summary),
        unit=unit,
        data_name=data_name,
        panel=panel_data(policy, summary, refit, unit),
        lacking=[] if command else unrecorded_flags(policy),
    )


def _problem(summary: Summary) -> tuple[object, ...]:
    return summary.criterion, summary.classes, summary.actions, summary.rule

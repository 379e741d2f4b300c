"""The report on a policy in service."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from minrisk.monitoring import text
from minrisk.monitoring.record import Monitoring
from minrisk.plot import monitoring as plots
from minrisk.report.charts import Plot, drawn, of_belief
from minrisk.report.templates import write_page


def write_monitoring_report(
    result: Monitoring, path: str | os.PathLike[str], data_name: str | None, policy_name: str | None = None
) -> None:
    """One HTML file that works offline, and holds no row."""
    names = {"data_name": data_name, "policy_name": policy_name, "today": datetime.now(UTC).date()}
    write_page("monitor.html.j2", path, result=result, text=text, charts=drawn(_plots(result)), **names)


def _plots(result: Monitoring) -> Iterator[Plot]:
    if len(result.periods) > 1:
        dashed = "Dashed lines and their bands are the figures when the policy was fitted."
        yield "What it decides", partial(plots.action_shares, result), dashed
        title = "What it gains" if text.money(result)[1] < 0 else "What it costs"
        yield title, partial(plots.losses, result), f"The expected figure trusts the probabilities. {dashed}"
        if any(finding.column and finding.periods for finding in result.findings):
            caption = "The decisions that would differ had the column not moved; 0 where that does not matter."
            yield "Which columns moved", partial(plots.moved_columns, result), caption
        if any(finding.kind == "prior" for finding in result.findings):
            caption = "Estimated without labels, and right only if each class's rows are as they were."
            yield "Class shares", partial(plots.class_shares, result), caption
    if result.evaluation is not None:
        yield from of_belief(result.evaluation, with_gain=result.overall.gain is not None)

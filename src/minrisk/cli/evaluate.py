"""`minrisk evaluate`."""

from contextlib import closing
from typing import Annotated

from minrisk.cli import flags
from minrisk.cli.flags import flag
from minrisk.cli.outputs import check_outputs, print_summary, tell_written
from minrisk.cli.pairs import shares


def evaluate(
    policy_path: flags.PolicyPath,
    data: flags.Data,
    target: Annotated[str, flag("--target", "COLUMN", "The column that holds each row's class.")],
    weight: flags.Weight = None,
    by: Annotated[str | None, flag("--by", "COLUMN", "Break the figures down by this column's values.")] = None,
    prior: flags.NewPrior = None,
    reweight: Annotated[
        list[str] | None, flag("--reweight", "CLASS=P", "Count the rows as these class shares, and keep the rule.")
    ] = None,
    report: flags.Report = None,
    json: flags.Json = False,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    missing: flags.Missing = None,
) -> None:
    """Measure a policy on labelled rows, and check its promises."""
    from minrisk.assess.evaluate import evaluate_batches
    from minrisk.policy.policy import load
    from minrisk.tables.options import ReadOptions
    from minrisk.tables.read import read_batches

    check_outputs([report], [policy_path, data])
    policy, options = load(policy_path), ReadOptions(encoding, sheet, separator, decimal, missing or ())
    if priors := shares(prior, "--prior", "CLASS=P"):
        policy = policy.with_prior(priors)
    needed = list(dict.fromkeys([*policy.columns, *filter(None, [target, weight, by])]))
    with closing(read_batches(data, options, needed=needed, only_needed=True, description="Evaluating")) as batches:
        summary = evaluate_batches(
            policy, batches, target, weight=weight, by=by, reweight=shares(reweight, "--reweight", "CLASS=P")
        )
    if report is not None:
        from minrisk.report.write import write_report

        write_report(policy, report, summary=summary)
    print_summary(summary, json)
    tell_written(None, report)

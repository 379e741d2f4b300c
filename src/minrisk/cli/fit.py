"""`minrisk fit`."""

from typing import Annotated

from minrisk.cli import flags
from minrisk.cli.flags import flag
from minrisk.cli.outputs import check_outputs, print_summary, tell, tell_written
from minrisk.cli.pairs import shares

_FEATURES, _SCORES, _FITTING = "Evidence from features", "Evidence from another model's scores", "Fitting"
_MODELS = (
    "auto (the default), gaussian, gaussian-shared, gaussian-diagonal, naive-bayes, mixture, kernel, logistic or "
    "boosted-trees."
)
_Repeated = list[str] | None


def fit(
    data: flags.Data,
    target: Annotated[str | None, flag("--target", "COLUMN", "The column that holds each row's class.")] = None,
    weight: flags.Weight = None,
    seed: flags.Seed = 0,
    criterion: flags.CriterionName = None,
    loss: flags.LossPath = None,
    reject: flags.Reject = None,
    prior: flags.Prior = None,
    prior_range: flags.PriorRange = None,
    max_error: flags.MaxError = None,
    confidence: flags.Confidence = None,
    capacity: flags.Capacity = None,
    randomize: flags.Randomize = False,
    model: Annotated[str | None, flag("--model", "NAME", _MODELS, _FEATURES)] = None,
    shrinkage: Annotated[
        float | None, flag("--shrinkage", "S", "Gaussian models: steady the covariances, from 0 to 1.", _FEATURES)
    ] = None,
    ignore: Annotated[_Repeated, flag("--ignore", "COLUMN", "Leave a column out.", _FEATURES)] = None,
    novel: Annotated[
        _Repeated, flag("--novel", "ACTION=RATE", "The action for rows unlike every class.", _FEATURES)
    ] = None,
    proba: Annotated[
        _Repeated, flag("--proba", "CLASS=COLUMN", "Probabilities; or a pattern, such as 'p_{class}'.", _SCORES)
    ] = None,
    logit: Annotated[_Repeated, flag("--logit", "CLASS=COLUMN", "Logits or log posteriors.", _SCORES)] = None,
    loglik: Annotated[_Repeated, flag("--loglik", "CLASS=COLUMN", "Log-likelihoods.", _SCORES)] = None,
    score: Annotated[
        _Repeated, flag("--score", "CLASS=COLUMN", "Two classes, any scale; higher means this class.", _SCORES)
    ] = None,
    trained_prior: Annotated[
        _Repeated, flag("--trained-prior", "CLASS=P", "The prior that the scores were trained under.", _SCORES)
    ] = None,
    calibrate: Annotated[
        str, flag("--calibrate", "NAME", "auto (the default), none, affine, temperature or isotonic.", _FITTING)
    ] = "auto",
    folds: Annotated[int, flag("--folds", "N", "Folds of cross-validation; 0 skips it. Default: 5.", _FITTING)] = 5,
    output: flags.Output = None,
    report: flags.Report = None,
    json: flags.Json = False,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    missing: flags.Missing = None,
    text: flags.Text = None,
    loss_encoding: flags.LossEncoding = None,
    loss_sheet: flags.LossSheet = None,
    loss_separator: flags.LossSeparator = None,
    loss_decimal: flags.LossDecimal = None,
) -> None:
    """Find the best policy from labelled rows or a model's scores, and say how good it is."""
    from minrisk.cli.criterion import CriterionFlags
    from minrisk.cli.fit_inputs import chosen_model, read_inputs
    from minrisk.learn.fit import fit as fit_policy
    from minrisk.tables.options import ReadOptions

    check_outputs([output, report], [data, loss])
    columns = {"proba": proba, "logit": logit, "loglik": loglik, "score": score}
    evidence = chosen_model(model, shrinkage, columns, trained_prior)
    options = ReadOptions(encoding, sheet, separator, decimal, missing or (), text or ())
    loss_options = ReadOptions(loss_encoding or encoding, loss_sheet, loss_separator, loss_decimal or decimal)
    rows, table, classes = read_inputs(data, options, loss, loss_options, evidence, target, [weight, *(ignore or ())])
    wanted = CriterionFlags(criterion, reject, prior_range, max_error, confidence, capacity, randomize)
    policy = fit_policy(
        wanted.criterion(table, classes),
        rows,
        target,
        model=evidence,
        calibrate=calibrate,
        prior=shares(prior, "--prior", "CLASS=P"),
        sample_weight=weight,
        ignore=ignore or (),
        novel=shares(novel, "--novel", "ACTION=RATE"),
        folds=folds,
        seed=seed,
    )
    if report is not None:
        from minrisk.report.write import write_report

        write_report(policy, report, rows, target, summary=policy.summary)
    if output is not None:
        policy.save(output)
    print_summary(policy.summary, json)
    tell_written(output, report)
    if output is None and not json:
        tell("The policy was not saved. To decide with it, add -o policy.json")

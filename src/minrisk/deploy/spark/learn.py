"""Fitting to a Spark DataFrame: a sample comes to the driver, and mergeable statistics stand for the other rows."""

from collections.abc import Iterable
from dataclasses import fields, replace
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np

from minrisk.assess.quota_checks import Competitors
from minrisk.assess.roles import Roles
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError, held_warnings
from minrisk.basics.size_limits import MAX_CLASSES
from minrisk.criteria.base import Criterion, checked_criterion
from minrisk.data.labels import class_index, classes_of, read_labels
from minrisk.data.names import Label, listed, matches
from minrisk.data.reading import Reading
from minrisk.data.rows import Rows
from minrisk.data.splits import splitter_of
from minrisk.deploy.spark.batches import BatchRows, column, header_of, resolved, with_plain_names
from minrisk.deploy.spark.pooled import Labelling, PooledGaussian, PooledNaiveBayes
from minrisk.evidence.calibration.select import check_method
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.models.registry import Fitter, fitter_of
from minrisk.evidence.scores import Scores
from minrisk.learn.dependence import with_dependence_found
from minrisk.learn.fit import fit as fit_in_memory
from minrisk.learn.fit import fit_task
from minrisk.learn.inputs import Task, read_task, scores_of
from minrisk.learn.screen import screened
from minrisk.policy.policy import Policy

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_KEYS = 2**53


def fit(
    criterion: Criterion,
    frame: "DataFrame",
    y: str | None = None,
    *,
    model: Any = "auto",
    sample: int = 200_000,
    id: str | None = None,
    calibrate: str = "auto",
    ignore: Iterable[str] = (),
    folds: int = 5,
    seed: int = 0,
    **options: Any,
) -> Policy:
    """Fit a policy to a Spark DataFrame, bringing only about `sample` random rows to the driver.

    Gaussian and naive Bayes models learn from the other rows too. The calibration, the rule and the figures come
    from the sample, as does any other model.

    Parameters
    ----------
    criterion : Criterion
        What to minimise, such as `MinRisk(loss)`.
    frame : pyspark.sql.DataFrame
        The rows. It is read up to three times, so cache one that is costly or not repeatable.
    y : str, optional
        The column of true classes or numbers. Only another model's output can do without it.
    model : str, Scores, Gaussian, Forecast or dict, default "auto"
        A model's name, or the columns that another model has filled, as in `minrisk.fit`.
    sample : int, default 200_000
        About how many rows come to the driver. A table no larger is fitted whole.
    id : str, optional
        A column of unique keys, which is no feature. With it, partitioning cannot change the sample.
    calibrate : str, default "auto"
        The method of calibration, as in `minrisk.fit`.
    ignore : iterable of str, default ()
        Columns that are not features.
    folds : int, default 5
        The number of folds of cross-validation.
    seed : int, default 0
        The seed of the sample and of the folds.
    **options
        The other arguments of `minrisk.fit`, with columns given by name. The sample takes whole groups. With
        `counts`, `groups`, `time`, `unlabelled` or `tests`, every model learns from the sample alone.

    Returns
    -------
    Policy
        The policy. Its summary's notes say how many rows the sample had.

    Raises
    ------
    InputError
        If a column is absent or nested, a class is missing in some row, or the sample holds no row of some class.
    InfeasibleError
        If the criterion's limits cannot be met.

    Examples
    --------
    >>> import minrisk as mr
    >>> from minrisk.deploy import spark as mrs
    >>> policy = mr.load("screening.json")  # doctest: +SKIP
    >>> refitted = mrs.fit(mr.MinRisk(policy.loss), train, "diagnosis", model="naive-bayes")  # doctest: +SKIP
    """
    criterion, header = checked_criterion(criterion), header_of(frame)
    signature(fit_in_memory).bind(criterion, frame, **options)
    splitter_of(folds, seed)
    check_method(calibrate)
    if isinstance(sample, bool) or not isinstance(sample, int | np.integer) or sample < 1:
        raise InputError(f"sample is {sample!r}. Give a number of rows, such as 200_000.")
    scores, tests = scores_of(model), options.get("tests")
    reading = Reading.of(*(options.pop(name, None) for name in ("text", "missing", "not_missing")))
    id, y, weight = (next(iter(resolved(header, [name])), None) for name in (id, y, options.get("sample_weight")))
    roles = Roles(y=y, **{role.name: options[role.name] for role in fields(Roles) if role.name in options})
    loss = criterion.given_loss
    is_number = loss is not None and not loss.classes
    spec = None if is_number or roles.taken else _mergeable(model)
    if roles.counts or roles.groups or roles.time or roles.skips or tests:
        # Statistics of the other rows would count lines as cases, reach across groups and periods, and hide no test.
        spec = None
    ignored = resolved(header, [id, *([ignore] if isinstance(ignore, str) else ignore)])
    inputs = scores.named_columns(header).values() if scores else (n for n in header.columns if n not in ignored)
    if tests or (scores and y and roles.groups is None):
        # A test's price or scores, or a key, may be in columns that no model is given.
        nested = _nested(frame)
        inputs = (name for name in header.columns if name not in nested or not (scores or name in ignored))
    # Of a number, some of these names are the unknown and the action.
    read = [
        name
        for name in (*(loss.columns if loss else ()), *criterion.columns)
        if not is_number or matches(name, header.columns)
    ]
    for_roles = [*roles.columns, *roles.optional_in(header.columns), *roles.unnamed]
    frame = _flat(frame, resolved(header, [id, *inputs, *read, *for_roles]))
    totals = _class_counts(frame, None if is_number else y, weight, roles.skips, reading)
    rows = int(totals.numbers("rows").sum())
    # EM runs without the sample, so at least half of the rows stay outside it.
    largest_share = 0.5 if spec else 1
    share, key = min(sample / rows, largest_share) if rows else 1, header.resolve(roles.groups) if roles.groups else id
    drawn, rest = (frame, None) if rows <= sample else _split(frame, share, key, seed)
    table = drawn.toArrow() if id is None else drawn.toArrow().sort_by(id)
    if y is not None and rest is not None and not is_number:
        _require_every_class(totals, BatchRows.of(table), y)
    options |= {"ignore": set(ignored) & set(frame.columns), "seed": seed, "reading": reading}
    task = read_task(criterion, BatchRows.of(table), y, model, calibrate=calibrate, folds=folds, **options)
    if rest is None:
        return fit_task(task)

    notes = [f"The rule and the figures come from a random sample of {len(table):,} of the {rows:,} rows."]
    task = replace(task, competitors=Competitors(task.rows, len(table) / rows))
    prior_given = task.given_prior is not None
    if spec is not None and y is not None and _is_independent(task):
        labelling, left_out = _labelling(task, y, weight)
        notes += [f"The model's statistics include the other {rows - len(table):,}.", *left_out]
        fitter = (
            PooledGaussian(rest, labelling, spec) if isinstance(spec, Gaussian) else PooledNaiveBayes(rest, labelling)
        )
        shares = task.given_prior if prior_given else _shares(totals, labelling.classes)
        task = replace(task, model=fitter, features=labelling.features, given_prior=shares)
    policy = fit_task(task)
    summary = policy.summary.replace(prior_given=prior_given, notes=(*notes, *policy.summary.notes))
    return replace(policy, summary=summary)


def _is_independent(task: Task) -> bool:
    """If not, the rows outside the sample would give a model the answers to those within it."""
    with held_warnings():
        return with_dependence_found(task)[0] is task


def _mergeable(model: str | Scores | Gaussian) -> Fitter | None:
    """The model's fitter, if its statistics merge."""
    if isinstance(model, Scores) or model == "auto":
        return None
    fitter = fitter_of(model)
    return fitter if isinstance(fitter, Gaussian) or model == "naive-bayes" else None


def _nested(frame: "DataFrame") -> list[str]:
    from pyspark.sql.types import AtomicType, NullType

    return [field.name for field in frame.schema if not isinstance(field.dataType, AtomicType | NullType)]


def _flat(frame: "DataFrame", names: list[str]) -> "DataFrame":
    chosen = frame.select(*map(column, names))
    if nested := _nested(chosen):
        raise InputError(
            f"A model takes plain values, and {listed(nested)} holds arrays, maps, structs or vectors. Split it into "
            "columns, or leave it out with ignore=."
        )
    return with_plain_names(chosen).toDF(*names)


def _class_counts(
    frame: "DataFrame", y: str | None, weight: str | None, skips_unlabelled: bool, reading: Reading
) -> Rows:
    """One row for each `label`, with its `rows` and `weight`."""
    from pyspark.sql import functions as f

    weights = f.lit(1.0) if weight is None else column(weight).try_cast("double")
    groups = frame.groupBy((f.lit("") if y is None else column(y)).alias("label"))
    counts = groups.agg(f.count("*").alias("rows"), f.sum(weights).alias("weight"))
    # The allowance is for several spellings of a class. A target with more values is refused below.
    rows = BatchRows.of(counts.limit(10 * MAX_CLASSES).toArrow())
    if y is not None and len(rows):
        rows = rows.read_as(Reading.of(missing={"label": reading.missing_in(y)}))
        labels = rows.labels("label")
        if not skips_unlabelled and (missing := int(rows.numbers("rows")[labels.codes < 0].sum())):
            raise InputError(
                f"The class (column {y!r}) is missing in {missing:,} row(s). Filter them out, or skip them."
            )
        classes_of(labels.take(np.flatnonzero(labels.codes >= 0)))
    return rows


def _split(frame: "DataFrame", share: float, id: str | None, seed: int) -> list["DataFrame"]:
    if id is None:
        return frame.randomSplit([share, 1 - share], seed)
    from pyspark.sql import functions as f

    drawn = f.pmod(f.xxhash64(column(id).cast("string"), f.lit(str(seed))), f.lit(_KEYS)) < int(share * _KEYS)
    return [frame.where(drawn), frame.where(~drawn)]


def _require_every_class(counts: Rows, sample: Rows, y: str) -> None:
    sampled, labels = sample.labels(y).values, counts.labels("label")
    if absent := [
        label for label in classes_of(labels.take(np.flatnonzero(labels.codes >= 0))) if not matches(label, sampled)
    ]:
        raise InputError(f"The sample of {len(sample):,} rows holds none of class {listed(absent)}. Raise sample=.")


def _labelling(task: Task, y: str, weight: str | None) -> tuple[Labelling, list[str]]:
    """Columns are screened on the sample, before an identifier's values could be counted across the cluster."""
    cases, classes = task.cases, task.goal.loss.classes
    training, notes = screened(task.training)
    scale = float(training.row_weights[0] / cases.row_weights[0])
    numeric = frozenset(filter(training.rows.is_numeric, training.features))
    return Labelling(training.features, classes, y, weight, scale, task.lines.rows.reading, numeric), notes


def _shares(counts: Rows, classes: tuple[Label, ...]) -> Floats:
    """The classes' shares of all the rows, which are surer than the sample's."""
    labels = class_index(read_labels("label", counts), classes, counts)
    mass = np.bincount(labels, counts.numbers("weight"), len(classes))
    return mass / mass.sum()

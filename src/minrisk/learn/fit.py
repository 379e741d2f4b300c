"""`fit`: from rows to a policy, with figures that the rows' own labels have not flattered."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from minrisk.assess.summarise import measure
from minrisk.basics.errors import InputError, held_warnings, warn
from minrisk.basics.parallel import one_blas_thread
from minrisk.criteria.base import Criterion
from minrisk.criteria.idle import warn_of_idle_actions
from minrisk.data.splits import Split, Splitter, splitter_of
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.scores import Scores
from minrisk.explain.boundaries import with_boundaries
from minrisk.learn.assemble import problem_summary
from minrisk.learn.inputs import Task, read_task
from minrisk.learn.procedures import cross_validated, with_guarantee, without_labels
from minrisk.policy.policy import Policy
from minrisk.solver.dispatch import warn_if_indiscriminate
from minrisk.summary.record import Candidate


def fit(
    criterion: Criterion,
    X: Any,
    y: Any = None,
    *,
    model: str | Scores | Gaussian = "auto",
    calibrate: str = "auto",
    prior: Mapping[Any, float] | None = None,
    sample_weight: Any = None,
    ignore: Iterable[Any] = (),
    novel: Mapping[Any, float] | None = None,
    folds: int = 5,
    seed: int = 0,
) -> Policy:
    """Find the best policy from labelled rows or a model's scores, and measure it on rows that it has not seen.

    Parameters
    ----------
    criterion : MinError, MinRisk, Minimax or NeymanPearson
        What makes one rule better than another.
    X : table, dict of columns or array
        The features, or the scores.
    y : array or str, optional
        Each row's class, or the name of its column. Probabilities from another model need none.
    model : str, Scores or Gaussian
        The name of a model to fit, or `Scores` for columns that another model has filled.
    calibrate : str
        `auto`, `none`, `affine`, `temperature` or `isotonic`.
    prior : dict, optional
        The class shares in deployment, if they differ from the labels'.
    sample_weight : array or str, optional
        How much each row counts, or the name of the column that says so.
    ignore : list of str
        Columns that are no features.
    novel : dict, optional
        `{"reject": 0.01}` gives that action to rows less likely under every class than all but 1% of rows.
    folds : int
        The folds of cross-validation; 0 skips it.
    seed : int
        The seed of every random choice.

    Returns
    -------
    Policy
        Its `summary` has the figures.

    Raises
    ------
    InputError
        If the data or an argument cannot be used.
    InfeasibleError
        If the limits cannot be met, or cannot be guaranteed on so few rows.

    Examples
    --------
    >>> import minrisk as mr
    >>> rows = {"size": [1, 2, 3, 4, 6, 5, 7, 8, 9, 10], "kind": ["small"] * 5 + ["large"] * 5}
    >>> policy = mr.fit(mr.MinError(), rows, "kind", model="gaussian-shared")
    >>> policy.decide({"size": [2, 9]}).tolist()
    ['small', 'large']
    """
    if not isinstance(model, str | Scores | Gaussian):
        raise InputError(
            f"model must be a name such as 'gaussian', or Scores(...), not {type(model).__name__}. For a scikit-learn "
            "classifier, use DecisionClassifier(criterion, model=...)."
        )
    scores = model if isinstance(model, Scores) else None
    task = read_task(
        criterion, X, y, scores, prior=prior, sample_weight=sample_weight, ignore=ignore, novel=novel, seed=seed
    )
    return fit_task(task, model, calibrate, splitter_of(folds, task.seed))


@one_blas_thread
def fit_task(task: Task, model: Any, calibrate: str, splitter: Splitter, held: Split | None = None) -> Policy:
    """`model` may also be any function from a `Training` to an `Evidence`.

    A caller that fits the model behind `Scores` itself passes as `held` the `certifying_split` that it kept to.
    """
    goal = task.goal
    with held_warnings() as warnings:
        warn_of_idle_actions(goal, task.cases.losses, None if task.novel is None else task.novel[0])
        if task.cases.labels is None:
            found = without_labels(task, model, calibrate)
        elif goal.confidence is not None:
            found = with_guarantee(task, model, calibrate, splitter, held)
        else:
            found = cross_validated(task, model, calibrate, splitter(task.cases))
        warn_if_indiscriminate(goal, found.solution.outcome)
    decider = replace(found.decider, array_columns=task.array_columns)
    summary = problem_summary(task.criterion, goal, found.solution, decider, task.given_prior is not None).replace(
        candidates=tuple(
            Candidate(model=name, log_loss=loss, chosen=won) for name, loss, won in found.fitted.comparison
        ),
        warnings=tuple(warnings),
    )
    if found.measured_on is not None:
        # Held-out rows have other class shares than the whole.
        prior = decider.prior if found.measured_on == "held-out" else task.given_prior
        summary = measure(summary, found.batches, found.measured_on, prior=prior, seed=task.seed)
    summary = with_boundaries(summary, decider, task.cases.rows)
    summary = summary.replace(notes=(*found.fitted.notes, *found.notes, *summary.notes))
    for message in summary.warnings:
        warn(message)
    return Policy(decider, summary)

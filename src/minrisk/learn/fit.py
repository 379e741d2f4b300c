"""`fit`: from rows to a policy, with figures that the rows' own labels have not flattered."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from minrisk.assess.decided_batch import Judged
from minrisk.assess.summarise import measure
from minrisk.basics.arrays import Ints
from minrisk.basics.errors import InfeasibleError, InputError, held_warnings, warn
from minrisk.basics.parallel import one_blas_thread
from minrisk.criteria.base import Criterion
from minrisk.criteria.idle import warn_of_idle_actions
from minrisk.evidence.models.gaussian.model import Gaussian
from minrisk.evidence.scores import Scores
from minrisk.explain.boundaries import with_boundaries
from minrisk.learn.assemble import problem_summary
from minrisk.learn.crossfit import CrossFit, outside
from minrisk.learn.holdout import Splitter, certifying_rows, stratified
from minrisk.learn.inputs import Task, read_task, with_cases
from minrisk.learn.posterior_model import Beliefs, Scored
from minrisk.learn.score_rows import score_labelled, score_unlabelled
from minrisk.policy.policy import Policy
from minrisk.solver.dispatch import find_rule, takes_thresholds, warn_if_indiscriminate
from minrisk.solver.dual import plain_solution
from minrisk.solver.goal import Solution
from minrisk.solver.guarantee.certify import refuse_unequal_weights
from minrisk.solver.roc import fence_doubt
from minrisk.summary.record import Candidate, MeasuredOn
from minrisk.theory.posterior import posterior
from minrisk.theory.prior import weights_for_prior

# Beyond this, scoring the rows again would take longer than fitting to them did.
_MOST_ROWS_RESCORED = 50_000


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
    """Find the best policy under `criterion` from the rows `X`, and measure it.

    `y` and `sample_weight` hold one value per row, or name a column of `X`. `model` is a model's name, or `Scores`
    for columns that another model has filled. `prior` gives the deployment's class shares, if they differ from the
    labels'. `novel={"reject": 0.01}` gives that action to rows less likely under every class than all but 1% of rows.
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
    return fit_task(task, model, calibrate, stratified(folds))


@dataclass(frozen=True, eq=False)
class _Found:
    fitted: CrossFit
    beliefs: Beliefs
    solution: Solution
    measured_on: MeasuredOn | None = None
    judged: Iterable[Judged] = ()
    notes: list[str] = field(default_factory=list)


@one_blas_thread
def fit_task(task: Task, model: Any, calibrate: str, splitter: Splitter, held: Ints | None = None) -> Policy:
    """`model` may also be any function from a `Training` to an `Evidence`.

    A caller that fits the model behind `Scores` itself keeps `rows_to_certify` from it, and passes them as `held`.
    """
    goal = task.goal
    with held_warnings() as warnings:
        warn_of_idle_actions(goal, task.cases.losses, None if task.novel is None else task.novel[0])
        if task.cases.labels is None:
            found = _without_labels(task, model, calibrate)
        elif goal.confidence is not None:
            found = _with_guarantee(task, model, calibrate, splitter, held)
        else:
            found = _cross_validated(task, model, calibrate, splitter(task))
        warn_if_indiscriminate(goal, found.solution.outcome)
    decider = found.beliefs.decider(goal, found.solution)
    summary = problem_summary(task.criterion, goal, found.solution, decider, task.given_prior is not None).replace(
        candidates=tuple(
            Candidate(model=name, log_loss=loss, chosen=won) for name, loss, won in found.fitted.comparison
        ),
        warnings=tuple(warnings),
    )
    if found.measured_on is not None:
        # Held-out rows have other class shares than the whole.
        prior = decider.prior if found.measured_on == "held-out" else task.given_prior
        summary = measure(summary, found.judged, found.measured_on, prior=prior, seed=task.seed)
    summary = with_boundaries(summary, decider, task.cases.rows)
    summary = summary.replace(notes=(*found.fitted.notes, *found.notes, *summary.notes))
    for message in summary.warnings:
        warn(message)
    return Policy(decider, summary, task.array_columns)


def _without_labels(task: Task, model: Scores, calibrate: str) -> _Found:
    if task.goal.confidence is not None:
        raise InputError(
            "A guarantee is checked on labels, and there are none. Give --target COLUMN (y in Python), or take the "
            "scores on trust with --confidence none."
        )
    fitted, source_prior = score_unlabelled(task, model, calibrate)
    assert fitted.scores is not None
    cases, prior = task.cases, source_prior if task.given_prior is None else task.given_prior
    # A capacity alone counts the rows as they come, unless another prior is asked for.
    counts_rows = task.given_prior is None and task.goal.limits and not task.goal.error_limits
    if prior is not None and source_prior is not None and not counts_rows:
        weights = weights_for_prior(posterior(fitted.scores), source_prior, prior, cases.weights)
        cases = replace(cases, weights=weights)
    scored = Scored(cases, fitted.scores, fitted.log_likelihood)
    beliefs = Beliefs(fitted.evidence, fitted.calibration, source_prior, prior).with_novelty(task.novel, scored)
    solution = find_rule(task.goal, beliefs.sample(scored))
    note = "The policy decides under the trained prior. If deployment has other class shares, give them with --prior."
    notes = [note] if source_prior is not None and task.given_prior is None else []
    return _Found(fitted, beliefs, solution, "model", [scored.judged(beliefs.decider(task.goal, solution))], notes)


def _cross_validated(task: Task, model: Any, calibrate: str, folds: list[Ints]) -> _Found:
    goal = task.goal
    fitted, beliefs = _learn(task, task, model, calibrate, folds)
    if fitted.scores is None and goal.is_plain and len(task.cases) > _MOST_ROWS_RESCORED:
        note = f"With no folds and over {_MOST_ROWS_RESCORED:,} rows, nothing is measured. Run evaluate for figures."
        return _Found(fitted, beliefs, plain_solution(goal, task.cases.shares), notes=[note])
    scored = _own_scores(task, fitted)
    beliefs = beliefs.with_novelty(task.novel, scored)
    solution = find_rule(goal, beliefs.sample(scored), seed=task.seed)
    if not folds:
        return _Found(fitted, beliefs, solution, "training", [scored.judged(beliefs.decider(goal, solution))])
    notes: list[str] = []

    def each_fold() -> Iterator[Judged]:
        for fold, (raw, calibration) in zip(folds, fitted.by_fold, strict=True):
            whole, own, rule = replace(scored, raw=raw), replace(beliefs, calibration=calibration), solution
            if task.novel is not None or not goal.is_plain or takes_thresholds(goal, own.ranks_only):
                rest = whole.take(outside(fold, len(task.cases)))
                own = own.with_novelty(task.novel, rest)
                rule = _fold_rule(task, own, rest, solution, notes)
            yield whole.take(fold).judged(own.decider(goal, rule))

    return _Found(fitted, beliefs, solution, "cross-validation", each_fold(), notes)


def _fold_rule(task: Task, beliefs: Beliefs, rest: Scored, overall: Solution, notes: list[str]) -> Solution:
    """The rule that would have been found without one fold's labels."""
    try:
        if rest.cases.shares.all():
            with held_warnings():
                return find_rule(task.goal, beliefs.sample(rest), seed=task.seed, start=overall.start)
    except InfeasibleError:
        pass
    notes[:] = ["Some folds had too few rows for a rule of their own, so the figures may be a little optimistic."]
    return overall


def rows_to_certify(task: Task) -> Ints:
    """The cases that a model must not see, if they are to certify the task's guarantee."""
    goal, labels = task.goal, task.cases.labels
    assert labels is not None
    assert goal.confidence is not None
    doubt = fence_doubt(goal) if takes_thresholds(goal, ranks_only=False) else 1 - goal.confidence
    return certifying_rows(goal, labels, doubt, task.seed)


def _with_guarantee(task: Task, model: Any, calibrate: str, splitter: Splitter, held: Ints | None) -> _Found:
    goal, cases = task.goal, task.cases
    assert cases.labels is not None
    assert goal.confidence is not None
    refuse_unequal_weights(goal, cases.labels, cases.weights)
    from_outside, thresholds = isinstance(model, Scores) and held is None, takes_thresholds(goal, ranks_only=False)
    notes = [
        "The guarantee assumes that each class's certifying rows and its future rows are independent draws from one "
        "distribution" + (", and that the scores' model was not trained on these rows." if from_outside else ".")
    ]
    measured_on: MeasuredOn
    if from_outside and thresholds and task.novel is None:
        fitted, beliefs = _learn(task, task, model, calibrate, [])
        certifying, measured_on = _own_scores(task, fitted), "training"
        solution = find_rule(goal, beliefs.sample(certifying), seed=task.seed)
    else:
        held = rows_to_certify(task) if held is None else held
        rest = with_cases(task, outside(held, len(cases)))
        fitted, beliefs = _learn(rest, task, model, calibrate, splitter(rest))
        scored = _own_scores(rest, fitted)
        beliefs = beliefs.with_novelty(task.novel, scored)
        certifying, measured_on = Scored.by(fitted.evidence, cases.take(held), task.novel is not None), "held-out"
        solution = find_rule(goal, beliefs.sample(scored), beliefs.sample(certifying), task.seed)
        notes.append(f"{len(held):,} of the {len(cases):,} rows were held out to certify it, and nothing was refitted.")
    if goal.randomize and not solution.rule.is_random:
        notes.append("The rule is deterministic: no random rule that the guarantee covers was better.")
    return _Found(fitted, beliefs, solution, measured_on, [certifying.judged(beliefs.decider(goal, solution))], notes)


def _learn(part: Task, whole: Task, model: Any, calibrate: str, folds: list[Ints]) -> tuple[CrossFit, Beliefs]:
    fitted = score_labelled(part, model, calibrate, folds, whole.cases.shares)
    prior = whole.cases.shares if whole.given_prior is None else whole.given_prior
    return fitted, Beliefs(fitted.evidence, fitted.calibration, part.cases.shares, prior)


def _own_scores(task: Task, fitted: CrossFit) -> Scored:
    """Out of fold where there were folds."""
    if fitted.scores is None:
        return Scored.by(fitted.evidence, task.cases, with_densities=False)
    return Scored(task.cases, fitted.scores, fitted.log_likelihood)

"""The body of `minrisk decide`: rows in, the same rows and their actions out."""

import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.cli.decide_flags import PRIOR_FORM, DecideFlags
from minrisk.cli.pairs import shares
from minrisk.data.names import Label
from minrisk.data.rows import Categories
from minrisk.decision.actions import actions_for, draws_of, propensities
from minrisk.decision.batches import incomplete, read_rows, risks_of
from minrisk.decision.earlier import ACTION, PROPENSITY, SECOND_ACTION, earlier_columns, read_earlier
from minrisk.decision.input_check import InputCheck
from minrisk.decision.quota import Earlier
from minrisk.policy.policy import Policy
from minrisk.tables.file_rows import FileRows
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import NoRowsError, read_whole
from minrisk.tables.whole_periods import ALL_CELLS, read_whole_periods
from minrisk.tables.write import Added, table_writer
from minrisk.theory.choice import Choice

# With many classes, the details of one batch would be far larger than the batch.
_CELLS_PER_WRITE = 2**21


def decide_file(policy: Policy, data: str, options: ReadOptions, asked: DecideFlags) -> Counter[Label]:
    """Write each row of `data` with its action, and count the rows of each."""
    earlier = None if asked.after is None else _earlier(policy, asked.after, options)
    counts = np.zeros(len(policy.decider.steps), np.intp)
    # A progress bar would be drawn over rows that go to the terminal.
    description = None if asked.output is None and sys.stdout.isatty() else "Deciding"
    beside = None if earlier is None else earlier.rows
    cells = ALL_CELLS if asked.reads_whole else 0
    batches = read_whole_periods(
        data, options, _wanted(policy, asked.id), policy.decider, description, beside=beside, first_cells=cells
    )
    added_width = 1 + len(policy.classes) + len(policy.actions) if asked.details else 1
    if asked.reasons is not None:
        from minrisk.explain.reasons import check_count

        check_count(policy.decider, asked.reasons)
        added_width += 3 * asked.reasons + 4
    check = InputCheck(policy.decider)
    how: dict[str, Any] = {name: getattr(asked, name) for name in ("id", "seed", "hard_capacity", "on_missing")}
    with table_writer(asked.output) as write, closing(batches):
        for rows in batches:
            if asked.estimates_prior:
                policy = _with_estimated_prior(policy, rows)
            elif asked.reads_whole and (prior := shares(asked.prior, "--prior", PRIOR_FORM)):
                policy = policy.with_prior(prior, rows)
            read = read_rows(policy.decider, rows)
            taken = actions_for(policy.decider, read, **how, first_row=rows.offset, earlier=earlier, stream=check)
            if policy.loss.choice is None:
                counts += np.bincount(taken, minlength=len(counts))
            else:
                taken = _as_written(taken, policy.loss.choice)
                counts += len(rows)
            size = max(_CELLS_PER_WRITE // (rows.frame.width + added_width), 1)
            for start in range(0, len(rows), size):
                part = rows.part(start, start + size)
                write(part, _added(policy, part, taken[start : start + size], asked))
    check.warn()
    return Counter(dict(zip(policy.decider.steps, counts.tolist(), strict=True)))


def explain_row(policy: Policy, data: str, options: ReadOptions, row: int, asked: DecideFlags) -> str:
    """The worked steps for one row, the first being 1."""
    seen = 0
    with closing(read_whole_periods(data, options, _wanted(policy, asked.id), policy.decider, None)) as batches:
        for rows in batches:
            if 0 < row - seen <= len(rows):
                return _explained(policy, rows, row - seen - 1, asked)
            seen += len(rows)
    raise InputError(f"--explain is {row}, but {data} has {seen:,} rows. Give a number from 1 to {seen}.")


def _explained(policy: Policy, rows: FileRows, index: int, asked: DecideFlags) -> str:
    from minrisk.explain.steps import explain

    decider, one = policy.decider, rows.part(index, index + 1)
    steps = explain(decider.without_quotas, policy.summary, one, asked.id, asked.seed, one.offset)
    if not decider.quotas:
        return str(steps)
    how: dict[str, Any] = {"id": asked.id, "seed": asked.seed, "on_missing": asked.on_missing}
    taken = actions_for(decider, read_rows(decider, rows), **how, first_row=rows.offset)[index]
    action = f"{taken:.6g}" if policy.loss.choice else decider.steps[taken]
    return f"{steps}\n\nThat is before the quota. Among the other rows of this input, it gets {action}."


def _wanted(policy: Policy, id: str | None) -> Wanted:
    needed = policy.decider.deciding_columns
    return Wanted(needed if id is None else [*needed, id], for_policy=policy.columns)


def _earlier(policy: Policy, path: Path, options: ReadOptions) -> Earlier | None:
    decider = policy.decider
    wanted = Wanted(earlier_columns(decider), optional=[SECOND_ACTION], only=not decider.tests)
    try:
        # What describes the layout of the data is no part of the file that `decide` wrote.
        return read_earlier(decider, read_whole(path, ReadOptions(decimal=options.decimal), wanted))
    except NoRowsError:
        return None


def _with_estimated_prior(policy: Policy, rows: FileRows) -> Policy:
    policy = policy.with_prior("estimate", rows)
    listed = ", ".join(f"{label} {share:.4g}" for label, share in (policy.summary.prior or {}).items())
    print(f"Estimated priors: {listed}", file=sys.stderr)
    return policy


def _as_written(amounts: Floats, choice: Choice) -> np.ndarray:
    """Whole numbers, if no others can be chosen."""
    is_whole = choice.step is not None and choice.step % 1 == (choice.low or 0) % 1 == 0
    return amounts.astype(np.int64) if is_whole and (amounts == amounts.round()).all() else amounts


def _added(policy: Policy, rows: FileRows, taken: np.ndarray, asked: DecideFlags) -> Added:
    """`taken` are these rows' actions: their positions, or the numbers themselves."""
    decider = policy.decider
    added: Added = {ACTION: taken if policy.loss.choice else Categories(taken, decider.steps)}
    if decider.explore:
        added[PROPENSITY] = propensities(decider, read_rows(decider, rows), taken, asked.on_missing)
    if asked.details:
        added |= _details(policy, rows, taken)
    if asked.reasons is not None:
        from minrisk.explain.reasons import reasons

        draws = draws_of(decider, rows, asked.id, asked.seed, rows.offset)
        columns = reasons(decider, policy.summary, rows, asked.reasons, taken, draws).to_dict()
        added |= {name: values for name, values in columns.items() if name != ACTION}
    return added


def _details(policy: Policy, rows: FileRows, taken: np.ndarray) -> dict[str, Floats]:
    after = [f"_if_{action}" for action in policy.actions] if policy.summary.changes_outcome else [""]
    names = [f"posterior_{label}{words}" for words in after for label in policy.classes]
    names += [f"risk_{action}" for action in policy.actions]
    values = np.full((len(names), len(rows)), np.nan)
    complete = ~incomplete(policy.decider, rows)
    if complete.any():
        usable = rows.where(complete)
        risks = risks_of(policy.decider, usable, taken[complete]) if policy.loss.choice else policy.risks(usable)
        posteriors = [policy.posterior(usable).reshape(len(usable), -1)] if policy.classes else []
        values[:, complete] = np.column_stack([*posteriors, risks]).T
    return dict(zip(names, values, strict=True))

"""The body of `minrisk decide`: rows in, the same rows and their actions out."""

import sys
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.names import Label
from minrisk.decision.batches import incomplete
from minrisk.policy.policy import Policy
from minrisk.tables.file_rows import FileRows
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_batches, read_whole
from minrisk.tables.write import Named, table_writer

# With many classes, the details of one batch would be far larger than the batch.
_CELLS_PER_WRITE = 2**21


def decide_file(
    policy: Policy,
    data: str,
    output: Path | None,
    options: ReadOptions,
    *,
    details: bool,
    estimate_prior: bool,
    hard_capacity: bool,
    id: str | None,
    seed: int,
    on_missing: str | None,
) -> Counter[Label]:
    """Write each row of `data` with its action, and count the rows of each action."""
    needed = [*policy.columns, *([] if id is None else [id])]
    counts = np.zeros(len(policy.actions), np.intp)
    if estimate_prior or hard_capacity:
        batches = _one_batch(data, options, needed)
    else:
        # A progress bar would be drawn over rows that go to the terminal.
        on_screen = output is None and sys.stdout.isatty()
        batches = read_batches(data, options, needed=needed, description=None if on_screen else "Deciding")
    with table_writer(output) as write, closing(batches):
        for rows in batches:
            if estimate_prior:
                policy = _with_estimated_prior(policy, rows)
            index = policy.action_index(
                rows, id=id, seed=seed, hard_capacity=hard_capacity, on_missing=on_missing, first_row=rows.offset
            )
            counts += np.bincount(index, minlength=len(counts))
            width = rows.frame.width + 1 + details * (len(policy.classes) + len(policy.actions))
            size = max(_CELLS_PER_WRITE // width, 1)
            for start in range(0, len(rows), size):
                part = rows.part(start, start + size)
                action = Named(index[start : start + size], policy.actions)
                write(part, {"action": action, **(_details(policy, part) if details else {})})
    return Counter(dict(zip(policy.actions, counts.tolist(), strict=True)))


def _one_batch(data: str, options: ReadOptions, needed: list[str]) -> Generator[FileRows, None, None]:
    yield read_whole(data, options, Wanted(needed))


def _with_estimated_prior(policy: Policy, rows: FileRows) -> Policy:
    policy = policy.with_prior("estimate", rows)
    shares = ", ".join(f"{label} {share:.4g}" for label, share in (policy.summary.prior or {}).items())
    print(f"Estimated priors: {shares}", file=sys.stderr)
    return policy


def _details(policy: Policy, rows: FileRows) -> dict[str, Floats]:
    names = [*(f"posterior_{label}" for label in policy.classes), *(f"risk_{action}" for action in policy.actions)]
    values = np.full((len(names), len(rows)), np.nan)
    complete = np.flatnonzero(~incomplete(policy.decider, rows))
    if len(complete):
        usable = rows if len(complete) == len(rows) else rows.take(complete)
        values[:, complete] = np.hstack([policy.posterior(usable), policy.risks(usable)]).T
    return dict(zip(names, values, strict=True))

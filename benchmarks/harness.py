"""Timing minrisk and a peer side by side."""

import gc
import io
import subprocess
import tarfile
import tempfile
import time
import timeit
import tracemalloc
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np

from minrisk.basics.parallel import map_blocks

ROOT = Path(__file__).parent.parent
HEADER = (
    "| work | minrisk | peer | ratio | target | floor | peak MB, minrisk / peer | answers |\n"
    "|---|--:|--:|--:|--:|--:|--:|---|"
)


@dataclass(frozen=True)
class Race:
    work: str
    ours: float
    theirs: float
    target: float
    floor: float
    peaks: tuple[float, float]
    agree: bool

    def __str__(self):
        ratio = self.theirs / self.ours
        cells = [
            self.work,
            duration(self.ours),
            duration(self.theirs),
            f"{ratio:.1f}×" + " (short)" * (ratio < self.target),
            f"{self.target:g}×",
            duration(self.floor),
            " / ".join(f"{peak:,.0f}" for peak in self.peaks),
            "agree" if self.agree else "DIFFER",
        ]
        return f"| {' | '.join(cells)} |"


def race(work, ours, theirs, agree, *, target, floor, repeats=5):
    """Medians of alternating runs, after one run of each that is checked, and one that is traced for memory."""
    agreed = bool(agree(ours(), theirs()))
    peaks = peak_megabytes(ours), peak_megabytes(theirs)
    times = [(seconds(ours), seconds(theirs)) for _ in range(repeats)]
    return Race(work, *map(median, zip(*times, strict=True)), target, floor, peaks, agreed)


def seconds(work):
    """The time of one call; a quick one is repeated for 20 ms."""
    # BLAS's threads spin for a while after a call, and would take a core from whatever is timed next.
    time.sleep(0.3)
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < 0.02 or not calls:
        work()
        calls += 1
    return elapsed / calls


def median_seconds(work, repeats=5):
    work()
    return median(seconds(work) for _ in range(repeats))


def least_processor_time(work, repeats):
    """Of all the threads together. A busy machine changes it less than it does the time on the clock."""
    return min(timeit.repeat(work, gc.enable, timer=time.process_time, number=1, repeat=repeats))


@contextmanager
def source_at(commit):
    """A folder that holds the package as it was then."""
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
        yield Path(folder, "src")


def peak_megabytes(work):
    """What Python and NumPy allocate at the peak, the result included."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def duration(taken):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if taken >= size:
            return f"{taken / size:.{2 if taken < 10 * size else 1 if taken < 100 * size else 0}f} {unit}"
    return "< 1 µs"


@cache
def bandwidth():
    """Bytes read from memory per second, by every core."""
    values = np.ones(50_000_000)
    return values.nbytes / median_seconds(lambda: map_blocks(lambda a, b: values[a:b].max(), len(values), 2**20))


@cache
def multiply_rate():
    """Floating-point operations per second in a large matrix product."""
    matrix = np.ones((1500, 1500))
    return 2 * len(matrix) ** 3 / median_seconds(lambda: matrix @ matrix)


def floor(*inputs, operations=0):
    """The time to read these arrays once, or to do so many operations, whichever is longer."""
    return max(sum(array.nbytes for array in inputs) / bandwidth(), operations / multiply_rate())

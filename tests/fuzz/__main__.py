"""Feed damaged input to our parsers: `python -m tests.fuzz --cases 50000`. Exits with 1 if anything goes wrong.

Each case must work, or be refused with a short message. Any other error, a warning that is not ours, and passing a cap
on time or memory are faults. A case depends on its name alone, so `--replay NAME` repeats it.
"""

import argparse
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter, defaultdict
from itertools import cycle, islice
from pathlib import Path
from random import Random

import minrisk as mr
from tests.fuzz.targets import TARGETS

_LONGEST_MESSAGE = 2_000


class OutOfTime(BaseException):
    """No `except Exception` of a library can swallow it."""


def _out_of_time(number, frame):
    raise OutOfTime


def input_of(name):
    return TARGETS[name.partition(":")[0]].make(Random(name))


def outcome_of(name, path, seconds):
    """Whether the input was accepted or refused. A fault is raised."""
    text = input_of(name)
    # The second cap kills the process, should it be stuck in compiled code where no signal is handled.
    _, ceiling = resource.getrlimit(resource.RLIMIT_CPU)
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time() + 3 * seconds) + 1, ceiling))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        TARGETS[name.partition(":")[0]].use(text, path)
    except (mr.InputError, mr.InfeasibleError) as error:
        if not 0 < len(str(error)) <= _LONGEST_MESSAGE:
            raise AssertionError(f"the message has {len(str(error)):,} characters: {str(error)[:60]!r}") from error
        return "refused"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "accepted"


def kind_of(fault):
    """Faults of one type that pass through the same last line of ours are of one kind."""
    frames = traceback.extract_tb((fault.__cause__ or fault).__traceback__)
    ours = [frame for frame in frames if "minrisk" in Path(frame.filename).parts[-5:]] or frames
    return f"{type(fault).__name__} at {'/'.join(Path(ours[-1].filename).parts[-2:])}:{ours[-1].lineno}"


def fuzz(names, path, seconds):
    counts, faults = defaultdict(Counter), defaultdict(list)
    for name in names:
        target, started = name.partition(":")[0], time.process_time()
        try:
            counts[target][outcome_of(name, path, seconds)] += 1
        except (Exception, OutOfTime) as fault:
            counts[target]["faults"] += 1
            faults[kind_of(fault)].append(f"{name} {str(fault)[:120]!r}")
        counts[target]["seconds"] += time.process_time() - started
    for target, count in counts.items():
        print(
            f"{target}: " + ", ".join(f"{count[key]:.0f} {key}" for key in ("accepted", "refused", "faults", "seconds"))
        )
    for kind, cases in faults.items():
        print(f"{len(cases)} × {kind}, as in {cases[0]}")
    return bool(faults)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS), help="these parsers alone")
    parser.add_argument("--seconds", type=float, default=30, help="the most CPU time for one case")
    parser.add_argument("--gigabytes", type=float, default=2, help="the most memory")
    parser.add_argument("--replay", metavar="NAME", help="print one case's input, and run it")
    options = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_DATA, (int(options.gigabytes * 2**30),) * 2)
    signal.signal(signal.SIGPROF, _out_of_time)
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", mr.MinriskWarning)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        if options.replay:
            print(ascii(input_of(options.replay)))
            print(outcome_of(options.replay, path, options.seconds))
            return False
        one_round = [target for target in options.only for _ in range(TARGETS[target].share)]
        targets = islice(cycle(one_round), options.cases)
        return fuzz((f"{target}:{options.seed}:{case}" for case, target in enumerate(targets)), path, options.seconds)


if __name__ == "__main__":
    sys.exit(main())

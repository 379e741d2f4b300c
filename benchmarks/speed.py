"""minrisk and its peers side by side, in one run. Exits with 1 if any answers differ."""

import sys
from itertools import chain

from benchmarks import speed_gaussian, speed_rules, streams
from benchmarks.harness import HEADER, bandwidth, multiply_rate


def main():
    print(f"Memory: {bandwidth() / 1e9:.0f} GB/s. Matrix product: {multiply_rate() / 1e9:.0f} GFLOP/s.\n\n{HEADER}")
    agree = True
    for race in chain(speed_rules.races(), speed_gaussian.races(), streams.races()):
        print(race, flush=True)
        agree &= race.agree
    streams.print_start_up()
    sys.exit(not agree)


if __name__ == "__main__":
    main()

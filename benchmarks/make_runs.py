"""Writes synthetic runs of the model of make_trace.py, each with its own jitter."""

import argparse
from itertools import islice
from pathlib import Path

from make_trace import HEADER, TREES_PER_PASS, Replay, draw_passes, write_events


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--events", type=int, default=2000, help="of each; default: %(default)s")
    arguments = parser.parse_args()
    passes = draw_passes(Replay(1).rng, TREES_PER_PASS)
    for number in reversed(range(arguments.runs)):
        events = islice(Replay(number).steps(passes), arguments.events)
        write_events(arguments.folder / f"run-{number}.json", HEADER, events)


if __name__ == "__main__":
    main()

"""A stand-in for a nightly job, which writes its own cProfile recording.

Each stage spins for a set CPU time with 2 % of jitter, so that a busy machine does not disturb it.
"""

import cProfile
import random
import sys
from time import process_time

BATCH = range(20_000)


def deadline(seconds):
    return process_time() + random.gauss(seconds, 0.02 * seconds)


def load():
    end = deadline(0.05)
    while process_time() < end:
        for _ in BATCH:
            pass


def solve(seconds):
    end = deadline(seconds)
    while process_time() < end:
        for _ in BATCH:
            pass


def store():
    end = deadline(0.03)
    while process_time() < end:
        for _ in BATCH:
            pass


def main(slow):
    load()
    solve(0.18 if slow else 0.12)
    store()


profile = cProfile.Profile(process_time)
profile.runcall(main, "--slow" in sys.argv)
profile.dump_stats(sys.argv[1])

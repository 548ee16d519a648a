"""Measures the regression gate on simulated runs, and exits with 1 when a goal is missed.

Each trial draws a program of 50 functions and five runs a side. Most trials hand their numbers
straight to the comparison; a few more go the whole way, as files through `load` and `compare`.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import reportgen
from reportgen.analysis.compare.difference import Difference
from reportgen.analysis.compare.measurements import PathCosts, RunMeasurements, TimeMeasure
from reportgen.analysis.compare.symbol_matching import Symbol
from reportgen.model.profile import TIME

FUNCTIONS, RUNS, NOISE, SLOWDOWN, THRESHOLD = 50, 5, 0.03, 0.15, 0.1
MAX_FALSE_ALARMS, MAX_MISSED = 0.01, 0.05
TRIALS, SEED = 1000, 5
TRIALS_PER_FILE_TRIAL = 50

NAMES = [f"function_{number}" for number in range(FUNCTIONS)]
# Whether each function has noise of its own, and whether the whole run has.
NOISES = {"independent": (1, 0), "run-wide": (0, 1), "both": (1, 1)}

Judge = Callable[[np.ndarray, np.ndarray], pd.DataFrame]


@dataclass(frozen=True)
class Rates:
    name: str
    trials: int
    false_alarms: float
    # Not caught, or caught with another function ranked first.
    missed: float

    @property
    def met(self) -> bool:
        return self.false_alarms <= MAX_FALSE_ALARMS and self.missed <= MAX_MISSED


def program(random: np.random.Generator) -> np.ndarray:
    """Seconds by function, falling off as in real profiles: the largest has 15 % to 45 %."""
    sizes = np.arange(1, FUNCTIONS + 1) ** -random.uniform(0.8, 1.6)
    return random.permutation(10 * sizes / sizes.sum())


def repetitions(
    random: np.random.Generator, sizes: np.ndarray, noise: tuple[int, int]
) -> np.ndarray:
    own = random.normal(1, NOISE * noise[0], (RUNS, FUNCTIONS))
    return sizes * own * random.normal(1, NOISE * noise[1], (RUNS, 1))


def from_numbers(baseline: np.ndarray, candidate: np.ndarray) -> pd.DataFrame:
    symbols, nodes = [Symbol(name) for name in NAMES], np.arange(FUNCTIONS)

    def run(times: np.ndarray) -> RunMeasurements:
        paths = PathCosts(np.full(FUNCTIONS, -1), nodes, times, times)
        return RunMeasurements(times.sum(), times.sum(), symbols, {TIME: times}, paths)

    sides = ([run(times) for times in side] for side in (baseline, candidate))
    return Difference(*sides, TimeMeasure("elapsed_s", "s", TIME), THRESHOLD).table


def from_files(baseline: np.ndarray, candidate: np.ndarray) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        for side, runs in (("baseline", baseline), ("candidate", candidate)):
            Path(scratch, side).mkdir()
            for number, seconds in enumerate(runs):
                micros = np.round(seconds * 1e6)
                events = {"name": NAMES, "ts": np.cumsum(micros) - micros, "dur": micros}
                trace = pd.DataFrame(events).assign(ph="X", pid=1, tid=1)
                trace.to_json(Path(scratch, side, f"{number}.json"), orient="records")
        sides = (reportgen.load(Path(scratch, side)) for side in ("baseline", "candidate"))
        return reportgen.compare(*sides, threshold=THRESHOLD).tables["comparison"]


def simulate(name: str, noise: tuple[int, int], judge: Judge, trials: int, seed: int) -> Rates:
    random = np.random.default_rng([seed, *noise])
    false_alarms = missed = 0
    for _ in range(trials):
        sizes = program(random)
        baseline = repetitions(random, sizes, noise)
        same = judge(baseline, repetitions(random, sizes, noise))
        false_alarms += bool(same["fails"].any() or (same["verdict"] == "regressed").any())

        culprit = random.integers(FUNCTIONS)
        sizes[culprit] += SLOWDOWN * sizes.sum()
        slower = judge(baseline, repetitions(random, sizes, noise))
        first = slower[slower["scope"] == "function"].iloc[0]
        missed += not (first["fails"] and first["name"] == NAMES[culprit])
    return Rates(name, trials, false_alarms / trials, missed / trials)


def measure_gate(trials: int = TRIALS, seed: int = SEED) -> list[Rates]:
    rates = [simulate(name, noise, from_numbers, trials, seed) for name, noise in NOISES.items()]
    few = max(1, trials // TRIALS_PER_FILE_TRIAL)
    return [*rates, simulate("both, from trace files", NOISES["both"], from_files, few, seed + 1)]


def print_markdown(rates: list[Rates]) -> None:
    print("| Noise | Trials | False alarms | Caught and ranked first | Result |")
    print("| --- | ---: | ---: | ---: | --- |")
    for one in rates:
        result = "met" if one.met else "**missed**"
        shares = f"{one.false_alarms:.1%} | {1 - one.missed:.1%}".replace("%", " %")
        print(f"| {one.name} | {one.trials:,} | {shares} | {result} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=TRIALS, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=SEED, help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.trials < 1 or arguments.seed < 0:
        parser.error("--trials must be at least 1, and --seed at least 0")
    rates = measure_gate(arguments.trials, arguments.seed)
    print_markdown(rates)
    return 0 if all(one.met for one in rates) else 1


if __name__ == "__main__":
    sys.exit(main())

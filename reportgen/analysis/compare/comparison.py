"""A baseline against a candidate, size by size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.checks import Check
from reportgen.analysis.compare.difference import Difference
from reportgen.analysis.compare.entries import FIGURE
from reportgen.analysis.compare.gate import NOISE, REMOVED
from reportgen.analysis.compare.instances import PYTORCH_STEP, Instances, Per, find_instances
from reportgen.analysis.compare.measured import common_measure, measured, tells_time
from reportgen.analysis.compare.sides import Sides, cautions_about, pair_sizes
from reportgen.analysis.compare.wording import checks_of, headline, hundredths, regressed_figure
from reportgen.analysis.prose import Name, Prose
from reportgen.analysis.report import RunReport
from reportgen.model.columns import Array
from reportgen.units import counted


@dataclass(frozen=True)
class Part:
    """The comparison at one size."""

    size: int | None
    sides: Sides
    difference: Difference
    # For each of `sides.runs`, or empty where whole runs are compared.
    instances: Sequence[Instances]
    # The baseline's and the candidate's run of median time.
    typical: tuple[RunReport, RunReport]
    is_time: bool
    headline: Prose
    checks: Sequence[Check]
    cautions: Sequence[str]

    @property
    def per(self) -> str | None:
        return self.instances[0].name if self.instances else None

    @property
    def basis(self) -> Prose:
        """What was compared, and what is known of the noise."""
        old, new = len(self.sides.baseline), len(self.sides.candidate)
        threshold = f"threshold of {hundredths(self.difference.threshold)} %"
        text = f"With one run a side, noise is unknown: the {threshold} decides alone."
        if self.difference.knows_noise:
            test = "Welch's t-test" if min(old, new) > 1 else "a prediction interval"
            text = (
                f"{counted(old, 'baseline run')} against {counted(new, 'candidate run')}, "
                f"with a {threshold} and {test} for the noise."
            )
        if not self.instances:
            return (text,)
        used = _span_of([one.count for one in self.instances])
        skipped = _span_of([one.left_out for one in self.instances])
        counts = f": the mean of {used} in each run, after {skipped} left out as warm-up."
        return (f"{text} Values are per ", Name(self.per), counts)


def _span_of(counts: Sequence[int]) -> str:
    return " to ".join(map(str, sorted({min(counts), max(counts)})))


@dataclass(frozen=True)
class Comparison:
    sides: Sides
    parts: Sequence[Part]
    cautions: Sequence[str]

    @property
    def lead(self) -> Part:
        """The size that fares worst or, if all gain, the one that gains most."""

        def weight(part: Part) -> tuple[bool, bool, float]:
            change = float(np.nan_to_num(part.difference.change))
            fails = not all(check.passed for check in part.checks)
            return fails, change > part.difference.threshold, abs(change)

        return max(self.parts, key=weight)

    @property
    def checks(self) -> list[Check]:
        return [check for part in self.parts for check in part.checks]

    @property
    def first_instances(self) -> dict[RunReport, int]:
        """When each run's first compared instance starts, in nanoseconds from its own start."""
        return {
            run: int(instances.start[0]) - (run._details.analysed.run.extent or (0,))[0]
            for part in self.parts
            for run, instances in zip(part.sides.runs, part.instances, strict=False)
        }

    @property
    def table(self) -> pd.DataFrame:
        tables = [part.difference.table.assign(size=part.size, per=part.per) for part in self.parts]
        return pd.concat(tables, ignore_index=True).astype({"size": "Int64"})


def _median_run(runs: Sequence[RunReport], times: Array) -> RunReport:
    return runs[int(np.argsort(times, kind="stable")[(len(times) - 1) // 2])]


def _part(size: int | None, sides: Sides, threshold: float, per: Per, at: str) -> Part:
    runs, split = [run._details.analysed for run in sides.runs], len(sides.baseline)
    cautions = list(cautions_about(sides))
    instances = [found for run in runs if (found := find_instances(run.run, per))]
    if 0 < len(instances) < len(runs):
        cautions.append(f"Only some runs have a {PYTORCH_STEP}, so whole runs are compared.")
        instances = []
    measure = common_measure(runs)
    numbers = [
        measured(run, measure, instances[n] if instances else None)
        for n, run in enumerate(sides.runs)
    ]
    difference = Difference(numbers[:split], numbers[split:], measure, threshold)
    cautions += [
        f"The candidate lacks the figure {row['name']}, so it is not checked."
        for row in difference.rows(FIGURE).to_dict("records")
        if row["verdict"] == REMOVED
    ]
    if (row := difference.time_row) and row["reason"] == NOISE and row["change"] > 0:
        cautions.append(
            f"The slowdown{at} exceeds the threshold, but the runs are too few or too unsteady "
            "to tell it from noise. More repetitions would decide."
        )
    if len({bool(one.left_out) for one in instances}) > 1:
        cautions.append("Only some runs had a warm-up left out, so the others may look slower.")
    times = difference.times
    is_time = tells_time(measure, runs[0])
    return Part(
        size,
        sides,
        difference,
        instances,
        (_median_run(sides.baseline, times[:split]), _median_run(sides.candidate, times[split:])),
        is_time,
        headline(difference, is_time=is_time, per=instances[0].name if instances else None, at=at)
        + regressed_figure(difference),
        list(checks_of(difference, at)),
        cautions,
    )


def compare_runs(
    baseline: Sequence[RunReport], candidate: Sequence[RunReport], threshold: float, per: Per
) -> Comparison:
    sides = Sides(baseline, candidate)
    pairs, cautions = pair_sizes(sides)
    several = len(pairs) > 1
    parts = [
        _part(size, pair, threshold, per, f" at size {size or 'unknown'}" if several else "")
        for size, pair in pairs.items()
    ]
    cautions += [caution for part in parts for caution in part.cautions]
    return Comparison(sides, parts, list(dict.fromkeys(cautions)))

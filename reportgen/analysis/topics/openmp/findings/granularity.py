"""Parallel regions too short to pay for their fork and join."""

from collections.abc import Iterator

import pandas as pd

from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.findings.savings import (
    breakdown_for_rules,
    describe_other_regions,
    losses_by_cause,
    potential_saving,
    rank_qualifier,
    region_function,
    region_name,
)
from reportgen.units import format_count, percent, seconds

_SAMPLE = """\
// Before: a fork and a join for each row
for (int i = 0; i < rows; i++) {
  #pragma omp parallel for
  for (int j = 0; j < columns; j++) update(i, j);
}
// After: one for all rows
#pragma omp parallel for
for (int i = 0; i < rows; i++)
  for (int j = 0; j < columns; j++) update(i, j);"""


def fine_grained_regions(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if not (found := breakdown_for_rules(analysis)):
        return
    threshold = FINE_GRAINED_REGIONS.threshold(thresholds)
    rows = losses_by_cause(analysis)
    sums = rows.groupby(["process", "region"])[["fine", "elapsed_s"]].transform("sum")
    rows = rows[(sums["fine"] > 0) & (sums["fine"] >= threshold * sums["elapsed_s"])]
    if not (saving := potential_saving(analysis, rows, "fine")):
        return
    gain, worst = saving
    region, count = region_name(found, worst), worst["forks"].iat[0]
    lost, elapsed = worst["fine"].sum(), worst["elapsed_s"].sum()
    rank = rank_qualifier(analysis, found, worst["process"].iat[0])
    yield Finding(
        id=FINE_GRAINED_REGIONS.id,
        severity=severity_of(analysis, gain),
        title=("Fine-grained region: ", region, " is too short to pay for its threads"),
        value=lost / elapsed,
        threshold=threshold,
        measured=(
            f"Many samples{rank} fall into the code that starts its team."
            if pd.isna(count)
            else (
                f"It ran {format_count(count, 'time')}{rank}, "
                f"{seconds(elapsed / count)} on average."
            ),
            f" Starting, joining and waiting take {seconds(lost)} of its {seconds(elapsed)}, or "
            f"{percent(lost / elapsed)}.",
            *describe_other_regions(rows, worst, "fine"),
        ),
        place=region_function(region) or region,
        next_step=(
            "Parallelise an outer loop, join neighbouring regions into one, or keep small cases "
            "serial with an if clause.",
        ),
        evidence=Evidence("openmp", "See the regions"),
        gain_s=gain,
        assumption="if the same work ran in a few long regions; measuring also slows short ones",
        problem=(
            "The parallel region ",
            region,
            " is too short for its overhead",
        ),
        remedy=("fewer, longer instances",),
        sample=_SAMPLE,
    )


FINE_GRAINED_REGIONS = RunRule(
    id="fine_grained_regions",
    default_threshold=0.2,
    looks_for="fine-grained parallel regions",
    description=(
        "A parallel region runs 100 times or more and loses 20 % of its time or more. It lasts "
        "under 100 µs on average, or under 1 ms with over 20 % spent on starting its team; for "
        "samples, that last share decides."
    ),
    check=fine_grained_regions,
)

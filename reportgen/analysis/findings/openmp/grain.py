"""Parallel regions too short to pay for their fork and join."""

from collections.abc import Iterator

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.openmp.stakes import (
    at_stake,
    judged,
    on_rank,
    other_regions,
    region_name,
    stakes,
)
from reportgen.analysis.findings.thresholds import USUAL, Thresholds
from reportgen.units import counted, percent, seconds

LOST = 0.2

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


def fine_grained_regions(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    if not (found := judged(analysed)):
        return
    threshold = thresholds.of("fine_grained_regions", LOST)
    rows = stakes(analysed)
    sums = rows.groupby(["process", "region"])[["fine", "elapsed_s"]].transform("sum")
    rows = rows[(sums["fine"] > 0) & (sums["fine"] >= threshold * sums["elapsed_s"])]
    if not (stake := at_stake(analysed, rows, "fine")):
        return
    gain, worst = stake
    region, count = region_name(found, worst), worst["forks"].iat[0]
    lost, elapsed = worst["fine"].sum(), worst["elapsed_s"].sum()
    rank = on_rank(analysed, found, worst["process"].iat[0])
    yield Finding(
        id="fine_grained_regions",
        severity=severity_of(analysed, gain),
        title=("Fine-grained region: ", region, " is too short to pay for its threads"),
        value=lost / elapsed,
        threshold=threshold,
        measured=(
            f"Many samples{rank} fall into the code that starts its team."
            if pd.isna(count)
            else f"It ran {counted(count, 'time')}{rank}, {seconds(elapsed / count)} on average.",
            f" Starting, joining and waiting take {seconds(lost)} of its {seconds(elapsed)}, or "
            f"{percent(lost / elapsed)}.",
            *other_regions(rows, worst, "fine"),
        ),
        place=region,
        next_step=(
            "Parallelise an outer loop, join neighbouring regions into one, or keep small cases "
            "serial with an if clause.",
        ),
        evidence=Evidence("openmp", "See the regions"),
        gain_s=gain,
        assumption="if the same work ran in a few long regions; measuring also slows short ones",
        advice=("Fewer, longer instances of ", region, f" would save about {seconds(gain)}."),
        sample=_SAMPLE,
    )

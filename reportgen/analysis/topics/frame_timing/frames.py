"""Each frame's time, what limited it, and whether it stands out from its neighbours."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.timeline_links import timeline_origin_ns
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array, column, not_null
from reportgen.model.schema import NS_PER_S

CPU, GPU, DISPLAY = BOUNDS = ("CPU", "GPU", "display")
STUTTER_FACTOR = 2.5
_NEIGHBOURS = 21
# At hundreds of frames a second, a frame of thrice the usual time is still not seen.
_MIN_STUTTER_S = 0.008
# A processor that is busy for this much of a frame sets its pace.
_SATURATED = 0.85
# Up to this many budgets a frame keeps the display's pace.
_ON_PACE = 1.25


@cached_per_run
def frames_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each frame, by `series` (a number) and time. What is unknown is NaN."""
    table = analysis.run["presents"]

    def seconds(name: str, origin: int = 0) -> Array:
        return np.where(not_null(table, name), (column(table, name, 0) - origin) / NS_PER_S, np.nan)

    def flag(name: str) -> Array:
        return np.where(not_null(table, name), column(table, name, False), np.nan)

    origin = timeline_origin_ns(analysis)
    rows = pd.DataFrame(
        {
            "track": column(table, "track"),
            "layer": table["series"].fill_null("").to_pandas(),
            "start_s": seconds("time", origin),
            "duration_s": seconds("duration"),
            "budget_s": seconds("budget"),
            "cpu_s": seconds("cpu_busy"),
            "gpu_s": seconds("gpu_busy"),
            "latency_s": seconds("displayed", origin) - seconds("time", origin),
            "dropped": flag("dropped"),
            "late": flag("late"),
            "cause": table["cause"].to_pandas(),
            "skipped": flag("skipped") == 1,
            "compositor": flag("compositor") == 1,
        }
    )
    rows["series"] = rows.groupby(["track", "layer"]).ngroup()
    rows = rows.sort_values(["series", "start_s"], kind="stable", ignore_index=True)
    rows["number"] = rows.groupby("series").cumcount() + 1
    rows["time_s"] = _frame_times(rows)
    rows["bound"] = _limiting_processors(rows)
    around = rows.groupby("series")["time_s"].rolling(_NEIGHBOURS, min_periods=1, center=True)
    usual = around.median().to_numpy()
    excess = rows["time_s"] - usual
    stutters = (rows["time_s"] > STUTTER_FACTOR * usual) & (excess >= _MIN_STUTTER_S)
    rows["stutter_s"] = excess.where(stutters, 0.0)
    return rows


def _frame_times(rows: pd.DataFrame) -> Array:
    """A frame lasts on through the skipped ones after it, which have no time of their own."""
    start, duration, skipped = (
        rows[key].to_numpy() for key in ("start_s", "duration_s", "skipped")
    )
    follows = (np.diff(rows["series"]) == 0) & (np.diff(start) <= duration[:-1] + 1e-6)
    owner = np.cumsum(~(skipped & np.append(False, follows))) - 1
    return np.where(skipped, np.nan, np.bincount(owner, duration)[owner])


def _limiting_processors(rows: pd.DataFrame) -> "pd.Categorical[str]":
    time, budget, cpu, gpu = (
        rows[key].to_numpy() for key in ("time_s", "budget_s", "cpu_s", "gpu_s")
    )
    # Work that does not fit between two refreshes then waits for the next, but is the cause.
    limit = np.fmin(_SATURATED * time, budget)
    on_pace = (time <= _ON_PACE * budget) & (rows["late"] != 1).to_numpy()
    both_known = ~np.isnan(cpu) & ~np.isnan(gpu)
    # The GPU comes first, since a CPU that waits for it often counts as busy.
    cases = [
        (np.isnan(time), -1),
        (gpu >= _SATURATED * time, BOUNDS.index(GPU)),
        (on_pace, BOUNDS.index(DISPLAY)),
        ((gpu >= limit) & ~(cpu > gpu), BOUNDS.index(GPU)),
        (cpu >= limit, BOUNDS.index(CPU)),
        # A CPU and a GPU that take turns fill the frame between them.
        ((cpu + gpu >= limit) & (gpu > cpu), BOUNDS.index(GPU)),
        (cpu + gpu >= limit, BOUNDS.index(CPU)),
        (both_known, BOUNDS.index(DISPLAY)),
    ]
    codes = np.select([case for case, _ in cases], [code for _, code in cases], -1)
    return pd.Categorical.from_codes(codes, pd.Index(BOUNDS))

"""The breakdown from samples: outlined functions give regions, and runtime symbols losses."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.categories import (
    LOSSES,
    SPIN,
    TimeCategory,
    constructs,
    nearest_marked,
    node_categories,
    nodes_of,
    topmost_marked,
)
from reportgen.analysis.topics.openmp.time_breakdown import (
    TimeBreakdown,
    add_concurrency,
    concurrency_histogram,
    measured_main_threads,
    sum_cells,
)
from reportgen.model.columns import Array, follow, not_null
from reportgen.model.openmp_constructs import Construct, region_name
from reportgen.model.operations import Op
from reportgen.model.profile import Metric, unit_divisor
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.model.symbols import module_label

UNKNOWN_REGION = "[unknown region]"
_NOTE = "All times are estimates from samples, which hold no instances and no segments."
_OFF_CPU_NOTE = (
    "A thread that sleeps leaves no samples, so its wait counts as off CPU. Record with "
    "OMP_WAIT_POLICY=active and a core for each thread to see what it waits for."
)
_INTERRUPTED_NOTE = (
    "Whole teams were often off the CPU in the midst of their work, as on a busy machine. Samples "
    "then do not tell how long a region lasted, so only its CPU time is given."
)
# Of the time in which a process was sampled in regions.
_MAX_INTERRUPTED_SHARE = 0.1
_UNNAMED_NOTE = (
    "The runtime's library has no symbols. Time in it is taken as spinning, with no way to tell "
    "barriers from locks. Install its debug symbols to see them apart."
)
_ONE_TRACK_NOTE = "The input does not tell threads apart, so only their summed time is known."
_UNTIMED_NOTE = (
    "The samples have no timestamps. A region's length is its busiest thread's time in it, and a "
    "worker's wait outside all regions is left out, since it may be idle."
)


def _region_names(analysis: RunAnalysis, functions: Array) -> list[str]:
    """With the first line that is known of a function which the compiler made of a region."""
    frames = analysis.run["frames"].select(["function", "file", "line"]).to_pandas().dropna()
    frames = frames[frames["function"].isin(functions) & (frames["line"] > 0)]
    first = frames.sort_values("line").drop_duplicates("function").itertuples(index=False)
    places = {function: f"{module_label(file)}:{int(line)}" for function, file, line in first}
    is_outlined = constructs(analysis) == Construct.OUTLINED
    return [
        region_name(name, None, places.get(one)) if is_outlined[one] else name
        for one, name in zip(functions.tolist(), map(analysis.name_of, functions), strict=True)
    ]


def _node_regions(analysis: RunAnalysis) -> tuple[Array, list[str]]:
    """Each node's region or NONE, and the names. The last is for losses in no known region."""
    tree, kinds = analysis.tree, node_categories(analysis)
    opens = topmost_marked(tree.parent, nodes_of(analysis, Construct.OUTLINED, Construct.REGION))
    # GCC outlines tasks as it does regions. One that a barrier runs is part of a region.
    in_runtime = (
        nearest_marked(tree.parent, np.isin(kinds, [TimeCategory.IMBALANCE, TimeCategory.TASKING]))
        != NONE
    )
    opens &= ~in_runtime
    functions, code = np.unique(tree.function[opens], return_inverse=True)
    region = np.full(len(opens), NONE)
    region[opens] = code
    region = follow(nearest_marked(tree.parent, opens), region)
    is_inside = nearest_marked(tree.parent, (constructs(analysis) != "")[tree.function]) != NONE
    region[(region == NONE) & is_inside] = len(functions)
    return region, [*_region_names(analysis, functions), UNKNOWN_REGION]


def _sample_rows(analysis: RunAnalysis, metric: Metric) -> pd.DataFrame:
    """`track`, `node` and `self_s` of each sample in order of `time`, or else of each call path."""
    samples, tree = analysis.run["samples"], analysis.tree
    scale = analysis.seconds_per_unit or 0.0
    chosen = analysis.sample_rows(metric)
    rows: pd.DataFrame
    if chosen.any() and not_null(samples, "time")[chosen].all():
        rows = samples.select(["track", "time", "stack", "weight"]).to_pandas()[chosen]
        rows = rows.sort_values("time", kind="stable", ignore_index=True).astype({"time": np.int64})
        rows["node"] = tree.node_of_stack[rows["stack"]]
        rows["self_s"] = rows["weight"] / unit_divisor(metric) * scale
    else:
        rows = tree.values[metric].assign(self_s=lambda values: values["self"] * scale)
    rows = rows[(rows["self_s"] > 0) & ~tree.is_of(Op.IDLE)[rows["node"]]]
    return rows.assign(process=analysis.tracks["process"].to_numpy()[rows["track"]])


def _assign_regions_by_time(rows: pd.DataFrame, unknown: int) -> "pd.Series[int]":
    """Runtime code outside outlined functions is in the region that its process last ran.

    That ends when the main thread is seen in serial code, and the workers are then idle.
    """
    known = rows["region"].where(rows["region"] != unknown)
    current = known.groupby(rows["process"]).ffill()
    # After serial code, the main thread enters the runtime for the region that follows.
    coming = known.where(known != NONE).groupby(rows["process"]).bfill().fillna(unknown)
    is_inside = rows["is_main"] | (rows["kind"] == TimeCategory.WORK)
    current = current.where(current >= 0, coming.where(is_inside, NONE))
    return known.fillna(current).astype(np.int64)


def _sample_intervals(rows: pd.DataFrame) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """Each sample's own interval, on an axis on which processes follow one another."""
    reach = float(rows["time"].max() - rows["time"].min() + rows["self_s"].max() * NS_PER_S + 1)
    end = rows["time"] + pd.factorize(rows["process"])[0] * reach
    start = np.fmax(end - rows["self_s"] * NS_PER_S, end.groupby(rows["track"]).shift())
    return pd.Series(start), end


def _elapsed_by_region(rows: pd.DataFrame) -> "pd.Series[float]":
    """By process and region: the time in which it was sampled, with serial code as NONE."""
    keys = ["process", "region"]
    busiest = rows.groupby([*keys, "track"])["self_s"].sum().groupby(keys).max()
    if "time" not in rows:
        return busiest
    start, end = _sample_intervals(rows)
    covered = (end - np.fmax(start, end.groupby(rows["process"]).shift())) / NS_PER_S
    return covered.groupby([rows[key] for key in keys]).sum().clip(lower=busiest)


def _is_interrupted(rows: pd.DataFrame) -> bool:
    """Whether a process has long pauses with work in regions on both sides.

    Its threads lost their cores there, or it slept in serial code; the samples look the same.
    """
    start, end = _sample_intervals(rows)
    process, in_region = rows["process"], rows["region"] != NONE
    works = in_region & (rows["kind"] == TimeCategory.WORK)
    pause = start - end.groupby(process).shift()
    # Periods vary, so a pause shorter than one is none.
    counts = works & works.groupby(process).shift(fill_value=False) & (pause > end - start)
    unseen = pause.where(counts, 0).groupby(process).sum() / NS_PER_S
    seen = _elapsed_by_region(rows[in_region]).groupby("process").sum().reindex(unseen.index)
    return bool((unseen > _MAX_INTERRUPTED_SHARE * seen).any())


def breakdown_from_samples(analysis: RunAnalysis, metric: Metric) -> TimeBreakdown:
    region, names = _node_regions(analysis)
    unknown, rows = len(names) - 1, _sample_rows(analysis, metric)
    rows = rows.assign(
        region=region[rows["node"]],
        kind=node_categories(analysis)[rows["node"]],
        is_main=rows["track"].isin(measured_main_threads(analysis)),
    )
    # Other threads and processes have nothing to do with OpenMP.
    teams = rows.loc[rows["region"] != NONE, ["process", "track"]].drop_duplicates()
    rows = rows[
        rows["process"].isin(teams["process"]) & (rows["is_main"] | (rows["region"] != NONE))
    ]
    size = rows.groupby("process")["track"].nunique()
    has_threads = analysis.tracks["ident"][teams["track"]].notna().all()
    if "time" in rows:
        rows = rows.assign(region=_assign_regions_by_time(rows, unknown))
        rows = rows[rows["is_main"] | (rows["region"] != NONE)]
    else:
        rows = rows[rows["is_main"] | (rows["region"] != unknown) | ~rows["kind"].isin(SPIN)]
    rows = rows.assign(
        kind=rows["kind"].where(rows["region"] != NONE, TimeCategory.WORK),
        segment=rows["region"],
        wall_s=rows["self_s"] / rows["process"].map(size).where(rows["region"] != NONE, 1),
    )

    elapsed = _elapsed_by_region(rows)
    times = elapsed.groupby("process").sum()
    if "time" in rows:
        lifetimes = rows.groupby("process").agg(a=("time", "min"), b=("time", "max"))
        times = times.clip(lower=(lifetimes["b"] - lifetimes["a"]) / NS_PER_S)
    lengths = elapsed.drop(NONE, level="region", errors="ignore").rename("elapsed_s").reset_index()
    lengths = lengths.assign(
        segment=lengths["region"], count=np.nan, team_size=lengths["process"].map(size)
    )
    lengths["thread_time_s"] = lengths["elapsed_s"] * lengths["team_size"]
    cells = sum_cells(analysis, [rows])
    is_stripped = _is_stripped(cells)
    kinds = (
        {TimeCategory.UNNAMED_SPIN} if is_stripped else set(LOSSES) - {TimeCategory.UNNAMED_SPIN}
    )
    kinds |= set(map(TimeCategory, cells["kind"].unique()))
    notes = [_NOTE, _OFF_CPU_NOTE if "time" in rows else _UNTIMED_NOTE]
    is_interrupted = has_threads and "time" in rows and len(lengths) > 0 and _is_interrupted(rows)
    if has_threads and not is_interrupted:
        cells = pd.concat([cells, _off_cpu_cells(cells, lengths)], ignore_index=True)
        kinds.add(TimeCategory.OFF_CPU)
    else:
        # Only the threads' summed time is known, and nothing on the wall clock.
        keys = ["process", "segment"]
        lengths["thread_time_s"] = lengths.join(cells.groupby(keys)["self_s"].sum(), keys)["self_s"]
        lengths["elapsed_s"] = cells["wall_s"] = times[:] = np.nan
        kinds.discard(TimeCategory.OFF_CPU)
        notes[1] = _INTERRUPTED_NOTE if has_threads else _ONE_TRACK_NOTE
    if not has_threads:
        lengths["team_size"] = np.nan
    usage = None
    if "time" in rows and has_threads and not is_interrupted:
        start, end = (
            edge[rows["kind"] == TimeCategory.WORK].to_numpy() for edge in _sample_intervals(rows)
        )
        usage = concurrency_histogram(add_concurrency(np.zeros(1), start, end), times.sum())
    return TimeBreakdown(
        "samples",
        pd.DataFrame({"name": names, "level": 0}),
        pd.DataFrame({"region": range(len(names)), "name": None}),
        lengths[["process", "region", "count", "team_size"]],
        lengths,
        cells,
        times,
        frozenset(kinds),
        sorted(set(size.tolist())) if has_threads else [],
        usage,
        [*notes, _UNNAMED_NOTE] if is_stripped else notes,
    )


def _is_stripped(cells: pd.DataFrame) -> bool:
    """Whether most of the time in the runtime has no name."""
    lost = cells[cells["kind"] != TimeCategory.WORK]
    return bool(
        lost.loc[lost["kind"] == TimeCategory.UNNAMED_SPIN, "self_s"].sum()
        > lost["self_s"].sum() / 2
    )


def _off_cpu_cells(cells: pd.DataFrame, lengths: pd.DataFrame) -> pd.DataFrame:
    keys = ["process", "segment"]
    rows = lengths.join(cells.groupby(keys)["self_s"].sum(), keys)
    missing = (rows["thread_time_s"] - rows["self_s"]).clip(lower=0)
    return rows[keys].assign(
        track=NONE,
        node=NONE,
        kind=TimeCategory.OFF_CPU,
        self_s=missing,
        wall_s=missing / rows["team_size"],
    )

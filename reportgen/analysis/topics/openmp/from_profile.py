"""The time breakdown from an instrumented profile, with totals by call path and thread."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.categories import (
    TimeCategory,
    constructs,
    nearest_marked,
    node_categories,
    nodes_of,
    topmost_marked,
)
from reportgen.analysis.topics.openmp.instances import JOIN
from reportgen.analysis.topics.openmp.time_breakdown import (
    TimeBreakdown,
    measured_main_threads,
    sum_cells,
)
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, follow
from reportgen.model.openmp_constructs import Construct, source_lines
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE
from reportgen.model.thread_lifetimes import stated_thread_lengths

_NOTES = (
    "A profile holds no order of events, so the segments' times are estimates: work counts "
    "towards the next barrier in the source. Each barrier's imbalance is measured.",
)


def _node_regions(analysis: RunAnalysis) -> tuple[Array, Array, list[str]]:
    """Each node's outermost region or NONE, whether it opens that, and the regions' names."""
    tree, names = analysis.tree, analysis.functions["name"]
    # TAU times a region from fork to join on the master, and from begin to end on each thread.
    forks = names.str.contains("parallel fork/join", regex=False).to_numpy(bool)[tree.function]
    opens = topmost_marked(tree.parent, nodes_of(analysis, Construct.REGION) | forks)
    numbers = Interner[str]()
    region = np.full(len(opens), NONE)
    for node in np.flatnonzero(opens):
        name = names.iat[tree.function[node]]
        name = name.replace("fork/join", "begin/end").replace("Implicit_Task", "Parallel_Region")
        region[node] = numbers[name]
    region = follow(nearest_marked(tree.parent, opens), region)
    # Without call paths, a construct belongs to the region whose source lines hold it.
    places = [(number, place) for name, number in numbers.items() if (place := source_lines(name))]
    is_construct = (constructs(analysis) != "")[tree.function]
    for node in np.flatnonzero(is_construct & (region == NONE)):
        if own := source_lines(names.iat[tree.function[node]]):
            around = (n for n, (file, a, b) in places if file == own[0] and a <= own[1] <= b)
            region[node] = next(around, NONE)
    return region, opens, list(numbers)


def _node_segments(analysis: RunAnalysis, region: Array) -> tuple[Array, pd.DataFrame]:
    """Each node's segment or NONE, and the segments."""
    tree = analysis.tree
    places = [source_lines(name) for name in analysis.functions["name"]]
    is_barrier = nodes_of(analysis, Construct.BARRIER)
    is_placed = np.array([place is not None for place in places], bool)[tree.function]
    marks = (is_placed & ~nodes_of(analysis, Construct.REGION, Construct.CREATION)) | is_barrier
    # A task is run by the barrier that it lies in, wherever its code stands.
    anchor = nearest_marked(tree.parent, topmost_marked(tree.parent, is_barrier))
    anchor = np.where(anchor == NONE, nearest_marked(tree.parent, marks), anchor)
    anchor = follow(anchor, tree.function)
    segment, rows = np.full(len(region), NONE), list[tuple[int, str]]()
    inside = pd.DataFrame({"region": region, "anchor": anchor})[region != NONE]
    for _, nodes in inside.groupby("region"):
        owner, anchors = int(nodes["region"].iat[0]), nodes["anchor"].unique().tolist()
        home = next((p[0] for f in tree.function[nodes.index] if (p := places[f])), "")
        ends = {f: places[f] or ("", 0, 0) for f in anchors if f != NONE}
        barriers = [f for f in ends if constructs(analysis)[f] == Construct.BARRIER]
        barriers.sort(key=lambda f: (ends[f][0] == home, ends[f][2], -ends[f][1]))
        number = {f: len(rows) + position for position, f in enumerate(barriers)}
        rows += [(owner, analysis.name_of(f)) for f in barriers] or [(owner, JOIN)]
        for function, (file, first, _last) in ends.items():
            later = (number[f] for f in barriers if ends[f][0] == file and ends[f][2] >= first)
            number.setdefault(function, next(later, len(rows) - 1))
        segment[nodes.index] = nodes["anchor"].map(number).fillna(len(rows) - 1)
    return segment, pd.DataFrame(rows, columns=["region", "name"])


def _instances(analysis: RunAnalysis, rows: pd.DataFrame, main: "pd.Series[int]") -> pd.DataFrame:
    """By process and region, from the rows that open one. The master tells count and length."""
    rows = rows.assign(function=analysis.tree.function[rows["node"]])
    keys = ["process", "region", "track"]
    each = (
        rows.groupby([*keys, "function"])[["total", "calls"]].sum(min_count=1).groupby(keys).max()
    )
    each = each[(each["total"] > 0) | (each["calls"] > 0)].reset_index()
    each["is_main"] = each["track"].isin(main)
    teams = each.sort_values(["is_main", "total"]).groupby(keys[:2])
    found = teams.agg(
        count=("calls", "last"), elapsed_s=("total", "last"), team_size=("track", "size")
    )
    # Teams may differ in size from one instance to the next.
    mean_size = teams["calls"].sum() / found["count"].where(found["count"] > 0)
    return found.assign(size=mean_size.fillna(found["team_size"]).clip(1, found["team_size"]))


def breakdown_from_profile(analysis: RunAnalysis) -> TimeBreakdown:
    region, opens, names = _node_regions(analysis)
    segment, segments = _node_segments(analysis, region)
    main = measured_main_threads(analysis)
    rows = analysis.tree.values[TIME]
    node = rows["node"].to_numpy()
    rows = rows.assign(
        process=analysis.tracks["process"].to_numpy()[rows["track"]],
        region=region[node],
        segment=segment[node],
        kind=np.where(region == NONE, TimeCategory.WORK, node_categories(analysis))[node],
        self_s=rows["self"],
    )
    is_main = rows["track"].isin(main)
    whole = rows[is_main].groupby("track")["self"].sum()
    whole = stated_thread_lengths(analysis.run).reindex(whole.index).fillna(whole)
    times = whole.groupby(analysis.tracks["process"].to_numpy()[whole.index]).sum()
    times = times.rename_axis("process")
    instances = _instances(analysis, rows[opens[node]], main)
    rows = rows[is_main | (rows["region"] != NONE)].join(instances["size"], ["process", "region"])
    rows["wall_s"] = rows["self_s"] / rows["size"].fillna(1)

    inside = rows[rows["region"] != NONE]
    is_barrier = topmost_marked(analysis.tree.parent, nodes_of(analysis, Construct.BARRIER))
    inside = inside.assign(passes=inside["calls"] * is_barrier[inside["node"]])
    groups = inside.groupby(["process", "region", "segment"], as_index=False)[["self_s", "passes"]]
    lengths = groups.sum().join(instances, ["process", "region"], how="inner")
    siblings = lengths.groupby(["process", "region"])["self_s"]
    share = (lengths["self_s"] / siblings.transform("sum")).fillna(1 / siblings.transform("size"))
    lengths["elapsed_s"] *= share
    lengths["thread_time_s"] = lengths["elapsed_s"] * lengths["size"]
    passes = (lengths["passes"] / lengths["size"]).round()
    lengths["count"] = passes.where(passes > 0, lengths["count"])

    # While the master forks and joins, the rest of its team does no work either.
    forks = rows[rows["kind"] == TimeCategory.CREATION]
    others = forks["self_s"] - forks["wall_s"]
    waiting = forks.assign(node=NONE, self_s=others * forks["size"], wall_s=others)
    cells = sum_cells(analysis, [rows[rows["self_s"] != 0], waiting])
    return TimeBreakdown(
        "profile",
        pd.DataFrame({"name": names, "level": 0}),
        segments,
        instances.reset_index(),
        lengths,
        cells,
        times,
        frozenset(
            {TimeCategory.IMBALANCE, TimeCategory.LOCK, *map(TimeCategory, cells["kind"].unique())}
        ),
        sorted(set(instances["team_size"].tolist())),
        notes=_NOTES if segments["region"].duplicated().any() else (),
    )

"""Which ranks behave alike and which stand out, as tables and charts."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.prose import Prose
from reportgen.analysis.core.row_statistics import bin_width
from reportgen.analysis.topics.ranks.clustering import MAX_GROUPS, MIN_MEMBERS
from reportgen.analysis.topics.ranks.features import DEVICE_CLASSES, MIN_DIFFERENCE, UNTRACED
from reportgen.analysis.topics.ranks.groups import MAX_SHOWN_OUTLIERS, RankGrouping, group_ranks
from reportgen.analysis.topics.ranks.wording import describe_differences, format_ranks_briefly
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Column,
    Link,
    SectionContent,
    Series,
    StackedChart,
    Table,
    Text,
)
from reportgen.sections.colours import BLUE, OPERATION_COLOURS, OTHER, PALETTE, RED, Colours, tint
from reportgen.sections.context import Context
from reportgen.sections.labels import number_duplicates
from reportgen.sections.topics.gpu.common import DEVICE_PARTS
from reportgen.units import compact, format_count, percent

_CLASS_COLOURS = (
    OPERATION_COLOURS
    | {UNTRACED: tint(BLUE, 0.45)}
    | {name: DEVICE_PARTS[key][1] for key, name in DEVICE_CLASSES.items()}
)
# Red is the outliers'.
_GROUP_COLOURS = [
    tint(colour, share) for share in (0, 0.5) for colour in PALETTE[:8] if colour != RED
]
_MAX_FUNCTIONS, _MAX_NAME_LENGTH, _MAX_COLUMNS = 7, 32, 64

_GUIDE = (
    "Ranks are compared by their time in each function and class, on the host and on their "
    "devices, without MPI_Init and MPI_Finalize. Groups part where their times have a clear gap of "
    f"{percent(MIN_DIFFERENCE)} of a rank's time or more; a smooth slope stays one group. A "
    "representative is the rank nearest to its group's median. An outlier is far from every "
    f"group, and it takes {MIN_MEMBERS} ranks or more to make one. Ranks that wait less than "
    "the rest are often those that the rest wait for."
)
_GROUPS = (
    Column("name", "Representative", "The rank nearest to the group's median", "word"),
    Column("group", "Group", "The largest comes first", "count"),
    Column("size", "Size", "How many ranks it has, without outliers", "count"),
    Column("ranks", "Ranks", "The first of its ranges. The JSON output has all."),
    Column("description", "What sets it apart", "Its medians against those of group 1"),
)
_NODE = Column("node", "Node", "The machine that it ran on", "word")
_OUTLIERS = (
    Column("name", "Outlier", "A rank that is far from every group", "word"),
    _NODE,
    Column("against_group", "Against group", "The largest of the groups near it", "count"),
    Column("excess_share", "By", "Its first difference, of a typical rank's time", "change"),
    Column("description", "How it differs", "Its times against that group's medians"),
)
_MEMBERS = (
    Column("name", "Rank", "Its place in the job", "word"),
    _NODE,
    Column("role", "Group", "Its group, unless it is an outlier", "word"),
    Column(
        "distance_share",
        "Distance",
        "Its largest difference from the group's medians, of a typical rank's time",
        "share",
        bar=True,
    ),
)


def _time_charts(found: RankGrouping, colours: Colours, on_device: bool) -> list[StackedChart]:
    times = found.shown_times(_MAX_FUNCTIONS, on_device=on_device)
    if not times.by_class:
        return []
    labels = number_duplicates(compact(name, _MAX_NAME_LENGTH) for name, _ in times.by_function)
    by_function = [
        Series(label, values.tolist(), colours.function(name))
        for label, (name, values) in zip(labels, times.by_function, strict=True)
    ]
    by_class = [
        Series(name, values.tolist(), _CLASS_COLOURS[name]) for name, values in times.by_class
    ]
    if on_device:
        caption = "Each instant of a device counts once."
        variants = {
            "Device, by class": (by_class, caption),
            "Device, by kernel": (by_function, "The kernels that differ most, or take longest."),
        }
    else:
        if times.rest.any():
            by_function.append(Series("all else", times.rest.tolist(), OTHER))
        caption = "Self time, summed over the rank's threads."
        variants = {"By function": (by_function, caption), "By class": (by_class, caption)}
    labels = [f"{role}: rank {rank}" for rank, role in found.shown.items()]
    return [
        StackedChart("bars", "s", "", labels, series, caption, choice)
        for choice, (series, caption) in variants.items()
        if series
    ]


def times_panel(found: RankGrouping, colours: Colours) -> ChartPanel | None:
    charts = _time_charts(found, colours, True) + _time_charts(found, colours, False)
    if len(found.shown) < 2 or not charts:
        return None
    title = "Representatives and outliers" if found.outliers else "Representatives"
    return ChartPanel("rank-roles", title, {(): charts}, wide=True, choice_label="Show")


def group_distribution_panel(found: RankGrouping) -> ChartPanel | None:
    if len(found.members) < 2:
        return None
    ranks = found.behaviour.ranks
    width = bin_width(len(ranks), _MAX_COLUMNS)
    labels = [str(rank) for rank in ranks[::width]]
    parts = [(f"group {n + 1}", rows, _GROUP_COLOURS[n]) for n, rows in enumerate(found.members)]
    parts += [("outliers", np.array(found.outliers), RED)] if found.outliers else []
    series = [
        Series(name, found.count_by_bin(rows, width).tolist(), colour)
        for name, rows, colour in parts
    ]
    caption = f"A column counts {width} ranks, from its label on." if width > 1 else ""
    chart = StackedChart("columns", "count", "Rank", labels, series, caption)
    return ChartPanel("rank-places", "Where the groups lie", {(): [chart]}, wide=True)


def _opening(found: RankGrouping) -> Prose:
    count, groups, outliers = len(found.group), len(found.members), len(found.outliers)
    if groups > 1:
        text = f"The {count:,} ranks fall into {groups} groups"
        text += f" and {format_count(outliers, 'outlier')}." if outliers else "."
        text += f" The largest has {percent(len(found.members[0]) / count)} of them."
    elif outliers:
        text = f"The {count:,} ranks form one group, but for {format_count(outliers, 'outlier')}."
    else:
        text = f"The {count:,} ranks form one group, and none stands out."
    if outliers:
        row = found.outliers[0]
        verb = "stands out most" if outliers > 1 else "stands out"
        who = f" Rank {found.behaviour.ranks[row]} {verb}, with "
        return (text + who, *describe_differences(found.outlier_differences(row)), ".")
    return (
        (text, " Group 2 spends ", *describe_differences(found.group_differences(1)), ".")
        if groups > 1
        else (text,)
    )


def _function_links(context: Context, ranks: list[int]) -> dict[int, Link]:
    """The function view names a process by the position of its first thread."""
    analysis = context.analysis
    of_thread = analysis.tracks["rank"].to_numpy(np.int64, na_value=-1)[analysis.threads]
    return {
        rank: Link(f"rank {rank}", "functions", {"scope": f"p{threads[0]}"})
        for rank in ranks
        if len(threads := np.flatnonzero(of_thread == rank))
    }


def _with_rank_links(context: Context, rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Each rank leads to its row in the timeline, or else to its functions."""
    ranks = rows[key].tolist()
    links = (
        {rank: Link(f"rank {rank}", "timeline", {"tl.rank": str(rank)}) for rank in ranks}
        if context.analysis.run.extent and context.events
        else _function_links(context, ranks)
    )
    column = pd.Series([links.get(rank) for rank in ranks], rows.index, object)
    return rows.assign(name=[f"rank {rank}" for rank in ranks], link=column)


def _navigation_note(context: Context, found: RankGrouping) -> list[Block]:
    links = _function_links(context, list(found.shown))
    if not links or not (context.analysis.run.extent and context.events):
        return []
    parts = [part for link in links.values() for part in (", ", link)][1:]
    lead = "A rank in these tables leads to its row in the timeline. Open the function view of "
    return [Text((lead, *parts, "."))]


def _groups_table(context: Context, found: RankGrouping) -> Table:
    ranges = [format_ranks_briefly(found.behaviour.ranks[rows]) for rows in found.members]
    rows = _with_rank_links(context, context.table("rank_groups"), "representative").assign(
        ranks=ranges
    )
    note = "Differences are those of the medians, against group 1." if len(rows) > 1 else ""
    if len(rows) == MAX_GROUPS:
        note += f" No more than {MAX_GROUPS} groups are told apart."
    return Table("rank-groups", "Groups", _GROUPS, rows, MAX_GROUPS, interactive=False, note=note)


def _outliers_table(context: Context, found: RankGrouping) -> Table:
    rows = _with_rank_links(
        context, context.table("rank_outliers").head(MAX_SHOWN_OUTLIERS), "rank"
    )
    skipped = {"against_group"} if len(found.members) == 1 else set()
    columns = [column for column in _OUTLIERS if column.key not in skipped]
    note = ""
    if len(found.outliers) > len(rows):
        note = f"The {len(rows)} furthest of {len(found.outliers):,}. The JSON output has all."
    return Table(
        "rank-outliers", "Outliers", columns, rows, len(rows), interactive=False, note=note
    )


def _members_table(context: Context) -> Table:
    rows = context.table("rank_members")
    rows = rows.assign(
        name=[f"rank {rank}" for rank in rows["rank"]],
        role=["outlier" if pd.isna(group) else f"group {group}" for group in rows["group"]],
    )
    rows = rows.sort_values("distance_share", ascending=False, kind="stable")
    nearest = rows.loc[rows["group"].isna(), "distance_share"].min()
    note = ""
    if (rows.loc[rows["group"].notna(), "distance_share"] > nearest).any():
        note = "A rank can be far and yet no outlier, where its group's times vary widely anyway."
    return Table("rank-members", "Every rank", _MEMBERS, rows, shown=5, note=note)


def section(context: Context) -> SectionContent | None:
    if (found := group_ranks(context.analysis)) is None:
        return None
    blocks: list[Block] = [Text(_opening(found), "verdict"), _groups_table(context, found)]
    blocks += [_outliers_table(context, found)] if found.outliers else []
    blocks += _navigation_note(context, found)
    if context.analysis.primary and context.analysis.primary.sampled:
        blocks.append(Text(("Times on the host are estimated from samples.",)))
    if panels := [
        one for one in (times_panel(found, context.colours), group_distribution_panel(found)) if one
    ]:
        blocks += [Charts(panels), _members_table(context)]
    return SectionContent(_GUIDE, blocks)

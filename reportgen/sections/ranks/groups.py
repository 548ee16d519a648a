"""Which ranks behave alike, and which stand out."""

import numpy as np
import pandas as pd

from reportgen.analysis.prose import Prose
from reportgen.analysis.ranks.behaviour import LEAST_DIFFERENCE
from reportgen.analysis.ranks.clusters import FEWEST_MEMBERS, MOST_GROUPS
from reportgen.analysis.ranks.groups import MOST_SHOWN_OUTLIERS, Grouping, grouping
from reportgen.analysis.ranks.wording import few_ranges, in_words
from reportgen.sections.blocks import Block, Charts, Column, Link, Section, Table, Text
from reportgen.sections.context import Context
from reportgen.sections.ranks.charts import places_panel, times_panel
from reportgen.units import counted, percent

_GUIDE = (
    "Ranks are compared by their time in each function and class, on the host and on their "
    "devices, without MPI_Init and MPI_Finalize. Groups part where their times have a clear gap of "
    f"{percent(LEAST_DIFFERENCE)} of a rank's time or more; a smooth slope stays one group. A "
    "representative is the rank nearest to its group's median. An outlier is far from every "
    f"group, and it takes {FEWEST_MEMBERS} ranks or more to make one. Ranks that wait less than "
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


def _opening(found: Grouping) -> Prose:
    count, groups, outliers = len(found.group), len(found.members), len(found.outliers)
    if groups > 1:
        text = f"The {count:,} ranks fall into {groups} groups"
        text += f" and {counted(outliers, 'outlier')}." if outliers else "."
        text += f" The largest has {percent(len(found.members[0]) / count)} of them."
    elif outliers:
        text = f"The {count:,} ranks form one group, but for {counted(outliers, 'outlier')}."
    else:
        text = f"The {count:,} ranks form one group, and none stands out."
    if outliers:
        row = found.outliers[0]
        who = f" Rank {found.behaviour.ranks[row]} stands out{' most' * (outliers > 1)}, with "
        return (text + who, *in_words(found.of_outlier(row)), ".")
    return (text, " Group 2 spends ", *in_words(found.of_group(1)), ".") if groups > 1 else (text,)


def _function_links(context: Context, ranks: list[int]) -> dict[int, Link]:
    """The function view names a process by the position of its first thread."""
    analysed = context.analysed
    of_thread = analysed.tracks["rank"].to_numpy(np.int64, na_value=-1)[analysed.threads]
    return {
        rank: Link(f"rank {rank}", "functions", {"scope": f"p{threads[0]}"})
        for rank in ranks
        if len(threads := np.flatnonzero(of_thread == rank))
    }


def _linked(context: Context, rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Each rank leads to its row in the timeline, or else to its functions."""
    ranks = rows[key].tolist()
    links = (
        {rank: Link(f"rank {rank}", "timeline", {"tl.rank": str(rank)}) for rank in ranks}
        if context.analysed.run.extent and context.events
        else _function_links(context, ranks)
    )
    column = pd.Series([links.get(rank) for rank in ranks], rows.index, object)
    return rows.assign(name=[f"rank {rank}" for rank in ranks], link=column)


def _ways_on(context: Context, found: Grouping) -> list[Block]:
    links = _function_links(context, list(found.shown))
    if not links or not (context.analysed.run.extent and context.events):
        return []
    parts = [part for link in links.values() for part in (", ", link)][1:]
    lead = "A rank in these tables leads to its row in the timeline. Open the function view of "
    return [Text((lead, *parts, "."))]


def _groups_table(context: Context, found: Grouping) -> Table:
    ranges = [few_ranges(found.behaviour.ranks[rows]) for rows in found.members]
    rows = _linked(context, context.table("rank_groups"), "representative").assign(ranks=ranges)
    note = "Differences are those of the medians, against group 1." * (len(rows) > 1)
    if len(rows) == MOST_GROUPS:
        note += f" No more than {MOST_GROUPS} groups are told apart."
    return Table("rank-groups", "Groups", _GROUPS, rows, MOST_GROUPS, interactive=False, note=note)


def _outliers_table(context: Context, found: Grouping) -> Table:
    rows = _linked(context, context.table("rank_outliers").head(MOST_SHOWN_OUTLIERS), "rank")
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
    note = "A rank can be far and yet no outlier, where its group's times vary widely anyway."
    nearest = rows.loc[rows["group"].isna(), "distance_share"].min()
    is_mixed = bool((rows.loc[rows["group"].notna(), "distance_share"] > nearest).any())
    return Table("rank-members", "Every rank", _MEMBERS, rows, shown=5, note=note * is_mixed)


def section(context: Context) -> Section | None:
    if (found := grouping(context.analysed)) is None:
        return None
    blocks: list[Block] = [Text(_opening(found), "verdict"), _groups_table(context, found)]
    blocks += [_outliers_table(context, found)] if found.outliers else []
    blocks += _ways_on(context, found)
    if context.analysed.primary and context.analysed.primary.sampled:
        blocks.append(Text(("Times on the host are estimated from samples.",)))
    if panels := [one for one in (times_panel(found, context.colours), places_panel(found)) if one]:
        blocks += [Charts(panels), _members_table(context)]
    return Section("ranks", "Rank groups", _GUIDE, blocks)

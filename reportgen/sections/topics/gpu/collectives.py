"""Collectives of NCCL, RCCL, PCCL and Gloo: operations, sizes, bandwidth, and who waits."""

import pandas as pd

from reportgen.analysis.core.prose import Name
from reportgen.analysis.core.row_statistics import shares_of
from reportgen.analysis.topics.gpu.collectives import waiting_share, with_time_parts
from reportgen.model.operations import Op
from reportgen.sections.blocks import Block, ChartPanel, Charts, Column, SectionContent, Table, Text
from reportgen.sections.colours import GREY, OPERATION_COLOURS
from reportgen.sections.context import Context
from reportgen.sections.topics.gpu.common import (
    MAX_BARS,
    SeriesStyles,
    member_labels,
    stacked_chart,
)
from reportgen.units import format_count, percent, seconds

_GUIDE = (
    "A collective cannot finish until its last member begins, so the rank that spends the least "
    "time in collectives is often the one that the others wait for. Bus bandwidth is defined as "
    "in NCCL's own tests, so that it can be held against the speed of a link whatever the number "
    "of ranks. A call's time includes its waiting, so the fastest call says most about the network."
)
_PARTS: SeriesStyles = {
    "own_s": ("Transferring", OPERATION_COLOURS[Op.COMMUNICATION_KERNEL]),
    "wait_s": ("Waiting for the last", GREY),
    "unmatched_s": ("Calls not matched", OPERATION_COLOURS[Op.COMMUNICATION]),
}
_OPERATION = Column("operation", "Operation", "From the arguments, or else the name", "word")
_CALLS = Column("calls", "Calls", "Summed over ranks", "count")
_TIME = Column("time_s", "Time", "Summed over calls and ranks, waiting included", "s")
_BUS = Column("bus_bytes_per_s", "Bus bandwidth", "Bytes over each link, by time", "bytes/s")
_OPERATIONS = (
    *(_OPERATION, _CALLS, _TIME),
    Column("share", "Time %", "As a share of all time in collectives", "share", bar=True),
    Column("wait_s", "Waiting", "Time until the last member began, where members were found", "s"),
    Column("bytes", "Size", "Summed over the calls whose size is known", "bytes"),
    _BUS,
)
_SIZES = (
    _OPERATION,
    Column("message_bytes", "Size", "The whole buffer of one call", "bytes"),
    Column("datatype", "Type", "Of the buffer's elements", "word"),
    Column("group_size", "Ranks", "How many take part", "count"),
    *(_CALLS, _TIME),
    Column("mean_s", "Mean", "The mean time of a call", "s"),
    _BUS,
    Column("max_bus_bytes_per_s", "Fastest call", "Its bus bandwidth", "bytes/s"),
)
_MEMBERS = (
    Column("name", "Member", "A device, or a rank for collectives on the host", "word"),
    Column("late_s", "Late by", "Where it was last: its delay after the others' median", "s"),
    Column("last_share", "Last %", "How often it began last", "share", bar=True),
    Column("matched_calls", "Matched", "Its calls whose partners were found", "count"),
    Column("time_s", "Time", "Its time in all collectives", "s"),
    Column("wait_s", "Waiting", "The part of that before the last member began", "s"),
    Column("exposed_wait_s", "Exposed", "Waiting with no compute beside it", "s"),
)


def _member_wait_blocks(members: pd.DataFrame) -> list[Block]:
    members = with_time_parts(members).assign(weight=members["late_s"])
    ranked = members.sort_values("late_s", ascending=False, kind="stable")
    latest = ranked.iloc[0]
    waiting = percent(waiting_share(members))
    sentence = (
        f"Waiting for the last member takes {waiting} of the time in collectives. The latest is ",
        Name(latest["name"]),
        f": it is last in {latest['last_calls']:,} of "
        f"{format_count(latest['matched_calls'], 'matched call')}, "
        f"by {seconds(latest['late_s'])} in all.",
    )
    caption = "A member that waits much less than the others holds them up."
    chart = stacked_chart(members, *member_labels(members), _PARTS, caption)
    note = (
        "Calls are matched by their order and arguments. Broadcasts, reductions to one rank, "
        "sends and receives are not, as their members need not wait for each other."
    )
    return [
        *([Text(sentence, "verdict")] if latest["late_s"] else []),
        Charts([ChartPanel("collective-waits", "Time in collectives", {(): [chart]}, wide=True)]),
        Table("collective-ranks", "Who is late", _MEMBERS, ranked, MAX_BARS, note=note),
    ]


def _unmatched_note(context: Context) -> Text:
    if len(context.analysis.run.ranks) < 2 and len(context.table("devices")) < 2:
        return Text(("To see which rank the others wait for, give the traces of all ranks.",))
    sentence = (
        "No calls of different ranks could be matched, so waiting is not told apart. The ranks "
        "may be of different groups, or their clocks may differ in a way that was not corrected."
    )
    return Text((sentence,))


def _missing_fields(sizes: pd.DataFrame) -> str:
    needs = {"message_bytes": "size", "group_size": "number of ranks"}
    return " and ".join([needs[key] for key in needs if sizes[key].isna().all()] or needs.values())


def _opening(operations: pd.DataFrame) -> Text:
    """`operations` have their shares, the largest first."""
    top, calls = operations.iloc[0], operations["calls"].sum()
    verb = "takes" if calls == 1 else "take"
    text = (
        f"{format_count(calls, 'collective')} {verb} {seconds(operations['time_s'].sum())} in all."
    )
    if len(operations) == 1 or pd.isna(top["share"]):
        return Text((text,), "verdict")
    share = f" has {percent(top['share'])} of that."
    return Text((f"{text} ", Name(top["operation"]), share), "verdict")


def section(context: Context) -> SectionContent | None:
    operations, sizes, members = (
        context.table(f"collective_{name}") for name in ("operations", "sizes", "ranks")
    )
    if not len(operations):
        return None
    note = ""
    if operations["bus_bytes_per_s"].isna().all():
        note = f"Bus bandwidth needs each call's {_missing_fields(sizes)}, which is not recorded."
    rows = operations.assign(share=shares_of(operations["time_s"]))
    blocks: list[Block] = [
        Table(
            "collectives",
            "By operation",
            _OPERATIONS,
            rows,
            note=note,
            explained_gaps=[_BUS.key, "bytes"],
        )
    ]
    if sizes[["message_bytes", "datatype"]].notna().to_numpy().any():
        blocks.append(Table("collective-sizes", "By size and type", _SIZES, sizes, 10))
    if len(members):
        blocks = _member_wait_blocks(members) + blocks
    else:
        blocks = [_opening(rows), *blocks, _unmatched_note(context)]
    return SectionContent(_GUIDE, blocks)

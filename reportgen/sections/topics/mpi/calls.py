"""MPI calls: how much time they take, in which functions and on which ranks."""

from dataclasses import replace

import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.topics.mpi.call_paths import call_metric, time_noun, unnamed_call_times
from reportgen.analysis.topics.mpi.groupings import costliest_call
from reportgen.analysis.topics.mpi.rank_times import rank_times
from reportgen.analysis.topics.mpi.time_shares import (
    RankTotals,
    bytes_sent,
    compared_mpi_time,
    mean_mpi_time_s,
    rank_totals,
    startup_dominates,
)
from reportgen.analysis.topics.mpi.transfers import unrecorded_calls
from reportgen.sections.blocks import (
    Absent,
    Block,
    Charts,
    Column,
    Control,
    Figure,
    Figures,
    SectionContent,
    Switch,
    Table,
    Text,
    Widget,
)
from reportgen.sections.context import Context
from reportgen.sections.topics.mpi.charts import (
    message_size_panel,
    rank_time_panel,
)
from reportgen.sections.topics.ranks.representatives import representatives_first
from reportgen.units import format_value, percent, seconds

_OF_TIME = "as a share of rank time"
_CLASS_SHARES = (
    Column("point_to_point_share", "P2P %", f"Point-to-point calls {_OF_TIME}", "share"),
    Column("collective_share", "Coll %", f"Collective calls {_OF_TIME}", "share"),
    Column("one_sided_share", "1-sided %", f"One-sided calls {_OF_TIME}", "share"),
    Column("sync_share", "Sync %", f"Barriers and window synchronisation {_OF_TIME}", "share"),
    Column("single_io_share", "I/O %", f"Single MPI-IO reads and writes {_OF_TIME}", "share"),
    Column("collective_io_share", "Coll I/O %", f"Collective MPI-IO {_OF_TIME}", "share"),
)
_TIMES = (
    Column("time_s", "Time", "Time inside these MPI calls, summed over ranks", "s"),
    Column("share", "Time %", f"That time {_OF_TIME}", "share", bar=True),
    Column("wait_share", "Wait %", f"Wait rate: calls that can block {_OF_TIME}", "share"),
)
_AMOUNTS = (
    Column("calls", "Calls", "How many calls there were", "count"),
    Column("mean_s", "Mean", "Time divided by calls", "s"),
    Column(
        "bytes_sent", "Sent", "Bytes sent. A message counts at the call that starts it", "bytes"
    ),
    Column("bytes_received", "Received", "Bytes received, at the call that asks for them", "bytes"),
    Column("sent_to", "Sent to", "The world ranks that their messages went to", "word"),
    Column("received_from", "From", "The world ranks that their messages came from", "word"),
)
_CLASS = Column("operation", "Class", "The function's class of operation", "word")
_MEMBERS = Column("members", "Members", "Its world ranks", "word")
# By the end of the table's name: the heading and its help.
_GROUPINGS = {
    "functions": ("Function", "An MPI function, whatever its spelling in the input"),
    "ranks": ("Rank", "A rank of MPI_COMM_WORLD. Its shares are of its own time"),
    "callers": ("Caller", "The nearest function or region around the MPI call"),
    "communicators": ("Communicator", "The communicator of the messages and collectives"),
    "send_sizes": ("Send size", "The bytes of one send, or of one rank's part in a collective"),
    "receive_sizes": ("Receive size", "The bytes of one receive, or of a part in a collective"),
    "send_datatypes": ("Send datatype", "The MPI datatype of what was sent"),
    "receive_datatypes": ("Receive datatype", "The MPI datatype of what was received"),
}
_OTHER_DIRECTION = {
    "send": ("bytes_received", "received_from"),
    "receive": ("bytes_sent", "sent_to"),
}
_COMPLETE_GROUPINGS = ("functions", "ranks", "callers")
_PRINTED_GROUPINGS = ("callers", "communicators", "send_sizes", "send_datatypes")
_PRINTED_ROWS = 8

_GUIDE = (
    "MPI time is the time inside MPI calls, and shares are of rank time: a rank's first event to "
    "its last, summed over the ranks. The wait rate counts all calls that can block, whether or "
    "not they had to wait. A call made inside another counts for the outer one. A rank with "
    "little MPI time is often the one that the others wait for."
)
_NOTABLE_STARTUP = 0.05


def _grouping_columns(key: str, rows: pd.DataFrame) -> list[Column]:
    label, help_text = _GROUPINGS[key]
    names = key in ("functions", "callers", "communicators") or key.endswith("datatypes")
    columns = [Column("name", label, help_text, "name" if names else "word")]
    if key == "functions":
        # A function has one class, so its share would only stand twice.
        return [*columns, *_TIMES, *_AMOUNTS, _CLASS]
    if key == "communicators":
        columns.append(_MEMBERS)
    used = [column for column in _CLASS_SHARES if (rows[column.key] > 0).any()]
    unasked = _OTHER_DIRECTION.get(key.partition("_")[0], ())
    return [*columns, *_TIMES, *used, *(c for c in _AMOUNTS if c.key not in unasked)]


def _grouping_table(key: str, rows: pd.DataFrame, mpi_time_s: float) -> Table:
    rows = rows.rename(columns={"mpi_time_s": "time_s"})
    if key == "functions":
        rows = rows.assign(operation=rows["operation"].str.removeprefix("MPI "))
    label, note = _GROUPINGS[key][0].lower(), ""
    if key not in _COMPLETE_GROUPINGS and mpi_time_s > 0:
        note = (
            f"These rows hold {percent(rows['time_s'].sum() / mpi_time_s)} of the MPI time: that "
            f"of calls with a recorded {label}. A call for several messages "
            "gives each an equal part."
        )
    name = f"mpi-{key.replace('_', '-')}"
    return Table(name, f"By {label}", _grouping_columns(key, rows), rows, note=note)


def call_table_blocks(context: Context) -> list[Block]:
    """One table with a switch. Paper has no switch, so there more groupings follow it."""
    mpi_time_s = rank_totals(context.analysis).mpi_time_s
    tables = {
        key: representatives_first(context.analysis, _grouping_table(key, rows, mpi_time_s))
        for key in _GROUPINGS
        if len(rows := context.table(f"mpi_{key}"))
    }
    options = [(key, _GROUPINGS[key][0]) for key in tables]
    control = Control("mpi.group", "Group by", options, options[0][0])
    further = [
        replace(table, shown=_PRINTED_ROWS, interactive=False)
        for key, table in tables.items()
        if key in _PRINTED_GROUPINGS and len(table.rows) > 1
    ]
    switch = Switch(control, {key: [table] for key, table in tables.items()})
    return [switch, Widget("further-groupings", further)]


def _opening(context: Context, totals: RankTotals) -> Prose:
    times, functions = rank_times(context.analysis), context.table("mpi_functions")
    if totals.time_s > 0:
        share = percent(totals.mpi_share)
        text = f"MPI calls take {share} of the ranks' {time_noun(context.analysis)}"
    else:
        text = f"MPI calls take {seconds(totals.mpi_time_s)}, summed over the ranks"
    mentions_startup = (
        totals.startup_s >= _NOTABLE_STARTUP * totals.time_s and totals.time_after_startup_s != 0
    )
    if mentions_startup:
        text += f", or {percent(totals.mpi_share_after_startup)} without start-up and shut-down"
    parts = [f"{text}."]
    if (top := costliest_call(context.analysis, functions)) is not None:
        other = "other " if mentions_startup else ""
        scope = " over all ranks" if len(times) > 1 else ""
        parts += [f" The costliest {other}call is ", Name(top["name"])]
        parts.append(f", with {seconds(top['time_s'])}{scope}.")
    return tuple(parts)


def _figures(context: Context, totals: RankTotals) -> list[Figure]:
    ranks, sizes = context.table("mpi_ranks"), context.table("message_sizes")
    times = rank_times(context.analysis)
    own = compared_mpi_time(times).set_axis(ranks["name"]).dropna()
    label = "MPI time after start-up" if startup_dominates(times) else "MPI time"
    figures = [Figure(label, seconds(mean_mpi_time_s(context.analysis)), "mean per rank")]
    if seconds(own.min()) != seconds(own.max()):
        figures.append(Figure("Least", seconds(own.min()), f"on {own.idxmin()}"))
        figures.append(Figure("Most", seconds(own.max()), f"on {own.idxmax()}"))
    waits = None if pd.isna(totals.wait_rate) else format_value(totals.wait_rate, "share")
    detail = "in calls that can block"
    if waits and startup_dominates(times) and totals.time_after_startup_s > 0:
        detail += f"; {percent(totals.wait_rate_after_startup)} after start-up"
    figures.append(Figure("Wait rate", waits, detail))
    calls = None if pd.isna(totals.calls) else format_value(round(totals.calls), "count")
    figures.append(Figure("Calls", calls, "on all ranks"))
    sent = bytes_sent(ranks)
    kinds = "with collectives" if "collective" in set(sizes.get("kind", ())) else "on all ranks"
    figures.append(Figure("Sent", None if sent is None else format_value(sent, "bytes"), kinds))
    return figures


def _caveats(context: Context, totals: RankTotals) -> list[str]:
    notes = []
    if (metric := call_metric(context.analysis)) and metric.sampled:
        noun = time_noun(context.analysis)
        notes.append(f"All times are {noun}, estimated from samples, which do not count calls.")
    if unnamed := unnamed_call_times(context.analysis).sum():
        notes.append(
            f"{seconds(unnamed)} was sampled in the MPI library with no call on the stack. It is "
            "in the ranks' MPI time, but in no function's."
        )
    if context.analysis.run.is_pooled:
        notes.append("The input holds only sums over all ranks.")
    is_trace = len(context.analysis.run["spans"]) > 0
    if (
        is_trace
        and context.table("message_sizes").empty
        and len(unrecorded_calls(context.analysis))
    ):
        notes.append("The trace holds calls that move data, but not the sizes of their messages.")
    if totals.other_threads_s > 0:
        notes.append(
            f"{seconds(totals.other_threads_s)} of the MPI time is on threads beside the main "
            "one, so shares of rank time can add up to more than 100 %."
        )
    return notes


def section(context: Context) -> SectionContent | Absent:
    totals = rank_totals(context.analysis)
    if pd.isna(totals.mpi_time_s):
        return Absent()
    blocks: list[Block] = [
        Text(_opening(context, totals), "verdict"),
        Figures(_figures(context, totals)),
    ]
    if notes := _caveats(context, totals):
        blocks.append(Text((" ".join(notes),)))
    panels = [panel for panel in (rank_time_panel(context), message_size_panel(context)) if panel]
    if panels:
        blocks.append(Charts([replace(panel, wide=len(panels) == 1) for panel in panels]))
    return SectionContent(_GUIDE, [*blocks, *call_table_blocks(context)])

"""The table of MPI calls in each of its groupings."""

from dataclasses import replace

import pandas as pd

from reportgen.sections.blocks import Block, Column, Control, Switch, Table, Widget
from reportgen.sections.context import Context
from reportgen.sections.ranks.leading import leading_first
from reportgen.units import percent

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
_OF_EVERY_CALL = ("functions", "ranks", "callers")
_ON_PAPER = ("callers", "communicators", "send_sizes", "send_datatypes")
_ROWS_ON_PAPER = 8


def _columns(key: str, rows: pd.DataFrame) -> list[Column]:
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


def _table(key: str, rows: pd.DataFrame, mpi_time_s: float) -> Table:
    rows = rows.rename(columns={"mpi_time_s": "time_s"})
    if key == "functions":
        rows = rows.assign(operation=rows["operation"].str.removeprefix("MPI "))
    label, note = _GROUPINGS[key][0].lower(), ""
    if key not in _OF_EVERY_CALL and mpi_time_s > 0:
        note = (
            f"These rows hold {percent(rows['time_s'].sum() / mpi_time_s)} of the MPI time: that "
            f"of calls with a recorded {label}. A call for several messages "
            "gives each an equal part."
        )
    name = f"mpi-{key.replace('_', '-')}"
    return Table(name, f"By {label}", _columns(key, rows), rows, note=note)


def grouped_calls(context: Context) -> list[Block]:
    """One table with a switch. Paper has no switch, so there more groupings follow it."""
    mpi_time_s = context.table("mpi_ranks")["mpi_time_s"].sum()
    tables = {
        key: leading_first(context.analysed, _table(key, rows, mpi_time_s))
        for key in _GROUPINGS
        if len(rows := context.table(f"mpi_{key}"))
    }
    options = [(key, _GROUPINGS[key][0]) for key in tables]
    control = Control("mpi.group", "Group by", options, options[0][0])
    further = [
        replace(table, shown=_ROWS_ON_PAPER, interactive=False)
        for key, table in tables.items()
        if key in _ON_PAPER and len(table.rows) > 1
    ]
    switch = Switch(control, {key: [table] for key, table in tables.items()})
    return [switch, Widget("further-groupings", further)]

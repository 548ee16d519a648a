"""Communication: who sends how much to whom."""

import numpy as np

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.row_statistics import bin_width
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.locality import rank_places
from reportgen.analysis.topics.mpi.traffic import traffic
from reportgen.analysis.topics.mpi.traffic_sums import (
    binned_matrix,
    kind_with_most_bytes,
    kinds_with_bytes,
    nodes_of_ranks,
    sum_messages,
)
from reportgen.analysis.topics.mpi.transfers import (
    COLLECTIVE,
    KINDS,
    POINT_TO_POINT,
    has_events,
    unrecorded_calls,
)
from reportgen.model.columns import Array
from reportgen.sections.blocks import (
    Absent,
    Block,
    Column,
    Heatmap,
    SectionContent,
    Table,
    Text,
    Widget,
)
from reportgen.sections.context import Context
from reportgen.sections.topics.mpi.charts import kind_label
from reportgen.sections.topics.mpi.traffic_data import traffic_data
from reportgen.units import Unit, format_count, format_value, percent

_GUIDE = (
    "A row is a sender and a column a receiver. Exchanges between neighbours lie along the "
    "diagonal; a full row or column is a rank that all others depend on. Traffic between nodes is "
    "the slowest kind, and placing partners on one node avoids it. Collectives are estimates, "
    "since a trace does not tell how the library routes them."
)

_LOCALITY = (
    Column("label", "Traffic", "The kind of operation", "word"),
    Column("bytes", "Bytes", "Between ranks whose nodes are known", "bytes"),
    Column("local_share", "Local", "Bytes that cross none of the borders shown", "share", bar=True),
    Column("cross_die_share", "Cross-die", "Between dies of one socket", "share", bar=True),
    Column("cross_socket_share", "Cross-socket", "Between sockets of one node", "share", bar=True),
    Column("cross_node_share", "Cross-node", "Between nodes", "share", bar=True),
)
_MAX_BINS = 128
_MAX_NAMED = 4


def _heatmap(
    analysis: RunAnalysis, kind: int, place: Array, names: list[str], noun: str
) -> Heatmap:
    """The traffic between ranks or nodes, summed in blocks if they are many."""
    flows = traffic(analysis)
    width = bin_width(len(names), _MAX_BINS)
    labels = names[::width]
    unit: Unit = "bytes" if kind in kinds_with_bytes(flows) else "count"
    values = binned_matrix(flows, kind, unit, place, width)
    caption = f"{'Bytes' if unit == 'bytes' else 'Messages'} between {noun}s."
    if width > 1:
        caption += f" A cell sums {width} by {width} {noun}s."
    if kind == COLLECTIVE:
        caption += " An estimate: each rank's bytes are spread over the ranks that they reach."
    title = f"{kind_label(KINDS[kind])}, {noun} to {noun}"
    return Heatmap(title, caption, unit, "Sender", "Receiver", labels, labels, values)


def _heatmaps(analysis: RunAnalysis) -> list[Block]:
    """The first kind of traffic between ranks and nodes, and a kind that carries more unevenly."""
    flows = traffic(analysis)
    ranks = [str(rank) for rank in range(flows.size)]
    first, *others = (
        _heatmap(analysis, kind, np.arange(flows.size), ranks, "rank")
        for kind in dict.fromkeys([flows.kinds[0], kind_with_most_bytes(flows)])
    )
    pictures: list[Block] = [
        first,
        *(p for p in others if not np.allclose(p.values, p.values[0, 0])),
    ]
    node_of, hosts = nodes_of_ranks(analysis)
    if 1 < len(hosts) < flows.size:
        pictures.append(_heatmap(analysis, flows.kinds[0], node_of, hosts, "node"))
    return pictures


def _opening(context: Context) -> Prose:
    pairs, flows = context.table("messages"), traffic(context.analysis)
    if not len(pairs):
        kinds = " and ".join(kind_label(KINDS[kind]).lower() for kind in flows.kinds)
        return (f"The trace holds {kinds} traffic, and no point-to-point messages.",)
    totals = sum_messages(pairs)
    text = f"{format_count(totals.senders, 'rank')} {'send' if totals.senders > 1 else 'sends'} "
    if totals.bytes is not None:
        text += f"{format_value(totals.bytes, 'bytes')} in "
    text += f"{format_count(totals.count, 'point-to-point message')}, to "
    if totals.min_peers < totals.max_peers:
        text += "at most "
    text += format_count(totals.max_peers, "peer")
    text += " each." if totals.senders > 1 else "."
    locality = context.table("mpi_locality")
    if len(locality) and (row := locality.iloc[0])["kind"] == KINDS[POINT_TO_POINT]:
        if row["cross_node_share"]:
            text += f" {percent(row['cross_node_share'])} of the bytes cross between nodes."
        else:
            text += " No bytes leave their node."
    return (text,)


def _unrecorded_calls_note(analysis: RunAnalysis) -> list[Block]:
    missing = unrecorded_calls(analysis)
    if missing.empty:
        return []
    parts = ["No message was recorded for "]
    for name, calls in missing.head(_MAX_NAMED).items():
        parts += [f"{format_count(calls, 'call')} of ", Name(name), ", "]
    rest = len(missing) - _MAX_NAMED
    parts[-1] = f" and calls of {format_count(rest, 'other function')}" if rest > 0 else ""
    parts.append(
        ". Unless they went to MPI_PROC_NULL, their traffic is missing here and in the MPI tables."
    )
    return [Text(tuple(parts))]


def _locality_table(context: Context) -> list[Block]:
    rows, places = context.table("mpi_locality"), rank_places(context.analysis)
    # On one node without known sockets, all that it could say is that everything is local.
    if not len(rows) or (places["host"].nunique() < 2 and places["socket"].isna().all()):
        return []
    label = rows["kind"].map(kind_label).replace({"Collective": "Collective (estimate)"})
    known = (part for part in ("die", "socket") if rows[f"cross_{part}_share"].notna().any())
    note = f"Local means inside one {next(known, 'node')}."
    rows = rows.assign(label=label)
    return [Table("locality", "How far bytes travel", _LOCALITY, rows, note=note)]


def section(context: Context) -> SectionContent | Absent:
    analysis = context.analysis
    if not has_events(analysis) or not traffic(analysis).kinds:
        return Absent()
    blocks = [
        Text(_opening(context), "verdict"),
        *_unrecorded_calls_note(analysis),
        Widget("heatmap", _heatmaps(analysis)),
        *_locality_table(context),
    ]
    data = {"traffic": traffic_data(analysis)}
    return SectionContent(_GUIDE, blocks, data)

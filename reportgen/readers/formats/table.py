"""reportgen's own table of spans, messages and counters (docs/reference/formats/tables.md)."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array, column, follow
from reportgen.model.messages import WORLD
from reportgen.model.nesting import span_at
from reportgen.model.operations import MPI_OPS, Op, classify
from reportgen.model.schema import NONE, Collective, Level, MessageKind, MessageOpening, TrackKind
from reportgen.readers.signatures.table import START, header_of
from reportgen.readers.source import Source
from reportgen.readers.tabular import split_heading
from reportgen.readers.tabular.numbers import nanoseconds, numbers
from reportgen.readers.tabular.rows import InputTable, as_text_column, read_table
from reportgen.units import natural_order

CALL_KINDS = ("span", *MessageKind, "collective", "read", "write", "parallel")
_KINDS = (*CALL_KINDS, "counter", "rank", "communicator")
_OTHER_SPELLINGS = {"recv": "receive"}
_DEFAULT_NAMES = {
    "send": "MPI_Send",
    "receive": "MPI_Recv",
    "put": "MPI_Put",
    "get": "MPI_Get",
    "read": "read",
    "write": "write",
    "parallel": "parallel region",
}
TIME_HEADINGS = {
    "start": START,
    "end": ("end", "end_time", "stop"),
    "duration": ("duration", "dur"),
    "completed": ("completed",),
}
_COUNTS = ("rank", "ranks", "peer", "root", "socket", "die", "bytes", "received_bytes", "tag")
_NUMBERS = ("value", "cycles", "instructions")
_TEXTS = (
    *("kind", "name", "thread", "host", "communicator", "members"),
    *("datatype", "received_datatype", "file", "unit", "cumulative"),
)
MAX_RANKS = 2**24
# What a row of each kind cannot do without.
_NEEDED = {
    "start": (*CALL_KINDS, "counter"),
    "name": (*CALL_KINDS, "counter", "communicator"),
    "peer": tuple(MessageKind),
    "rank": (*MessageKind, "collective", "rank"),
    "value": ("counter",),
    "members": ("communicator",),
}


_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


# In the order of trial, since "allreduce" holds "reduce".
_COLLECTIVES = {
    "neighbor": Collective.OTHER,
    "barrier": Collective.BARRIER,
    "reduce.?scatter": Collective.REDUCE_SCATTER,
    "all.?reduce": Collective.ALLREDUCE,
    "all.?gather": Collective.ALLGATHER,
    "all.?to.?all": Collective.ALLTOALL,
    "bcast|broadcast": Collective.BROADCAST,
    "scatter": Collective.SCATTER,
    "gather": Collective.GATHER,
    "reduce": Collective.REDUCE,
    "scan": Collective.SCAN,
}
_RETURNS_AT_ONCE = r"(?i)p?mpi_i"

# Times from the year 2001 on are taken to count from 1970.
_WALL_CLOCK_NS = 10**18
# For calls whose names do not tell their class.
_CLASS_OF_KIND = {
    "send": Op.MPI_POINT_TO_POINT,
    "receive": Op.MPI_POINT_TO_POINT,
    "put": Op.MPI_ONE_SIDED,
    "get": Op.MPI_ONE_SIDED,
    "collective": Op.MPI_COLLECTIVE,
    "read": Op.IO,
    "write": Op.IO,
}
_TRUE = ("1", "true", "yes", "y")


def parse_rows(table: InputTable) -> pd.DataFrame:
    """Every column of the format, indexed by line. Times are nanoseconds."""
    rows = _parse_columns(table)
    rows["kind"] = _row_kinds(table, rows)
    rows["name"] = rows["name"].fillna(rows["kind"].map(_DEFAULT_NAMES))
    for name, kinds in _NEEDED.items():
        reject_rows(table, rows, rows["kind"].isin(kinds) & rows[name].isna(), f'has no "{name}"')
    for name in ("rank", "ranks", "peer", "root", "socket", "die"):
        reject_rows(table, rows, ~rows[name].between(0, MAX_RANKS), f'has an impossible "{name}"')
    for name in ("bytes", "received_bytes"):
        reject_rows(table, rows, rows[name] < 0, f'has negative "{name}"')
    rows["end"] = rows["end"].fillna(rows["start"] + rows["duration"])
    reject_rows(table, rows, rows["end"] < rows["start"], "ends before it starts")
    reject_rows(table, rows, rows["completed"] < rows["start"], "is completed before it starts")
    is_call = rows["kind"].isin(CALL_KINDS)
    if rows["end"].isna().all():
        reject_rows(table, rows, is_call, 'has no "end" or "duration"')
    if rows["rank"].notna().any():
        reject_rows(table, rows, is_call & rows["rank"].isna(), 'has no "rank", as other rows do')
    return rows


def reject_rows(table: InputTable, rows: pd.DataFrame, wrong: "pd.Series[Any]", cause: str) -> None:
    found = np.flatnonzero(wrong.fillna(False).to_numpy(bool))
    if len(found):
        line, kind = rows.index[found[0]], rows["kind"].iat[found[0]]
        raise table.source.error(f"{table.place(line)}: this {kind} row {cause}")


def _parse_columns(table: InputTable) -> pd.DataFrame:
    cells = {name: table.column(*spellings) for name, spellings in TIME_HEADINGS.items()}
    cells |= {name: table.column(name) for name in (*_COUNTS, *_NUMBERS, *_TEXTS)}
    given = {name: column for name, column in cells.items() if column is not None}
    used = {column.name for column in given.values()}
    if unknown := [f'"{heading}"' for heading in table.rows if heading and heading not in used]:
        table.builder.note(Level.INFO, f"{MessageOpening.UNREAD_COLUMNS}{', '.join(unknown)}.")

    # One heading's unit stands for the times whose headings have none.
    units = (split_heading(str(given[name].name))[1] for name in TIME_HEADINGS if name in given)
    unit = next(filter(None, units), "s")
    beside = [cells[name] for name in (*TIME_HEADINGS, "value")]
    columns = {}
    for name, given_cells in cells.items():
        if given_cells is None:
            kind = (
                pa.string() if name in _TEXTS else pa.float64() if name in _NUMBERS else pa.int64()
            )
            columns[name] = pa.nulls(len(table.rows), kind)
        elif name in TIME_HEADINGS:
            columns[name] = nanoseconds(table, given_cells, unit, beside=beside)
        elif name in _TEXTS:
            columns[name] = as_text_column(given_cells)
        else:
            values = numbers(table, given_cells, whole=name in _COUNTS, beside=beside)
            columns[name] = values if name in _COUNTS else values.cast(pa.float64(), safe=False)
    rows: pd.DataFrame = pa.table(columns).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return rows.set_axis(table.rows.index)


def _row_kinds(table: InputTable, rows: pd.DataFrame) -> "pd.Series[str]":
    """As stated, or else as the name and the filled cells imply."""
    stated = rows["kind"].str.lower().replace(_OTHER_SPELLINGS)
    if (wrong := stated.notna() & ~stated.isin(_KINDS)).any():
        cells = table.columns("kind")[0]
        raise table.error(cells, wrong, f"is no kind of row; use one of {', '.join(_KINDS)}")
    by_name = rows["name"].map({name: _kind_of(name) for name in rows["name"].dropna().unique()})
    lacks = (by_name.isin(tuple(MessageKind)) & rows["peer"].isna()) | rows["rank"].isna()
    implied = by_name.astype("str").mask(lacks).fillna("span")
    is_reading = rows["value"].notna() & rows["end"].isna() & rows["duration"].isna()
    return stated.fillna(implied.mask(is_reading, "counter"))


def _kind_of(name: str) -> str:
    op, lower = classify(name), name.lower()
    if op == Op.MPI_COLLECTIVE or (op == Op.MPI_SYNC and "barrier" in lower):
        return "collective"
    if op == Op.MPI_POINT_TO_POINT and (word := re.findall("send|recv", lower)) in (
        ["send"],
        ["recv"],
    ):
        return _OTHER_SPELLINGS.get(word[0], word[0])
    if op in (Op.MPI_ONE_SIDED, Op.GET, Op.PUT):
        return "get" if op == Op.GET or "get" in lower else "put"
    return "span"


def assign_tracks(table: InputTable, rows: pd.DataFrame) -> Array:
    """Each row's track: a call's thread, and a counter's thread, rank or host."""
    builder = table.builder
    rank = rows["rank"].fillna(NONE)
    # A counter without a rank belongs to its node and says nothing of where the program ran.
    placed = rows[rows["rank"].notna() | rows["kind"].isin(CALL_KINDS)]
    about = placed.groupby(rank)[["host", "socket", "die"]]
    for name in ("host", "socket", "die"):
        moved = placed[name].notna() & (placed[name] != about.transform("first")[name])
        reject_rows(
            table, placed, moved, f'gives its rank another "{name}" than an earlier row does'
        )
    if rows["ranks"].notna().any():
        builder.world_size = int(rows["ranks"].max())
        for name in ("rank", "peer", "root"):
            reject_rows(
                table, rows, rows[name] >= builder.world_size, f'has a "{name}" beyond "ranks"'
            )

    def host(name: object) -> int:
        return builder.track(TrackKind.HOST, name, name) if isinstance(name, str) else NONE

    places = about.first()
    processes = {
        number: builder.track(TrackKind.PROCESS, None, parent=host(name))
        if number == NONE
        else builder.track(TrackKind.PROCESS, number, parent=host(name), rank=number)
        for number, name in zip(places.index.tolist(), places["host"], strict=True)
    }
    known = places.dropna(subset=["socket", "die"], how="all")
    track = [processes[number] for number in known.index]
    builder.set_table("placements", track=track, socket=known["socket"], die=known["die"])

    thread = rows["thread"].mask(rows["thread"].isna() & rows["kind"].isin(CALL_KINDS), "0")
    keys = pd.DataFrame({"rank": rank, "thread": thread.fillna(""), "host": rows["host"]})
    keys["host"] = keys["host"].where((rank == NONE) & thread.isna()).fillna("")
    codes = keys.groupby(list(keys), sort=False).ngroup().to_numpy(np.int64)
    distinct = list(keys.drop_duplicates().itertuples(index=False, name=None))
    tracks = np.full(len(distinct), NONE, np.int32)
    # A rank's first thread is its main one.
    for code in sorted(range(len(distinct)), key=lambda n: natural_order(distinct[n][:2])):
        number, ident, name = distinct[code]
        process = processes.get(number, NONE)
        if ident and process != NONE:
            tracks[code] = builder.track(TrackKind.THREAD, ident, parent=process)
        else:
            tracks[code] = host(name) if name else process
    return tracks.take(codes)


def communicator_lookup(table: InputTable, rows: pd.DataFrame) -> Memo[str, int]:
    """By name. One that no row defines gets its members when all files are read."""
    builder = table.builder
    defining = rows[rows["kind"] == "communicator"]
    members = {WORLD: list(range(builder.world_size or 0))}
    for line, name, text in zip(defining.index, defining["name"], defining["members"], strict=True):
        ranks = _parse_ranks(text)
        if not ranks or len(set(ranks)) < len(ranks):
            cause = 'has "members" that are not distinct ranks, as in "0-3 8 9"'
            reject_rows(table, defining, pd.Series(defining.index == line), cause)
        members[name] = ranks
    return Memo(lambda name: builder.communicator(name, members.get(name, ())))


def _parse_ranks(text: str) -> list[int]:
    """Empty if the text is no list of ranks and ranges."""
    ranks: list[int] = []
    for word in re.split(r"[\s,;]+", text.strip("[] ")):
        if not (match := _RANGE.fullmatch(word)):
            return []
        first, last = int(match[1]), int(match[2] or match[1])
        if max(first, last) > MAX_RANKS or len(ranks) > MAX_RANKS:
            return []
        ranks += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return ranks


def _collective_of(name: str) -> Collective:
    found = (kind for rule, kind in _COLLECTIVES.items() if re.search(rule, name.lower()))
    return next(found, Collective.OTHER)


def _common_columns(
    table: InputTable, calls: pd.DataFrame, numbers: Memo[str, int]
) -> dict[str, Array]:
    track, span = calls["track"].to_numpy(), calls["span"].to_numpy()
    completed = calls["completed"].fillna(calls["start"]).to_numpy(np.int64)
    later = (calls["completed"] > calls["end"]).fillna(False).to_numpy(bool)
    unknown = calls["name"].str.match(_RETURNS_AT_ONCE) & calls["completed"].isna()
    # The end of a wait may also be the start of the next call.
    done = np.where(later, span_at(table.builder.spans, track, completed - 1), span)
    reject_rows(table, calls, pd.Series(done == NONE), 'is "completed" at a time outside any call')
    return {
        "track": track,
        "span": span,
        "done": np.where(unknown, NONE, done),
        "rank": calls["rank"].to_numpy(np.int32),
        "communicator": calls["communicator"].fillna(WORLD).map(numbers).to_numpy(np.int32),
    }


def set_messages(table: InputTable, calls: pd.DataFrame, numbers: Memo[str, int]) -> None:
    calls = calls[calls["kind"].isin(tuple(MessageKind))]
    if calls.empty:
        return
    columns = _common_columns(table, calls, numbers)
    arrival = calls["completed"].fillna(calls["end"])
    table.builder.set_table(
        "messages",
        **columns,
        time=calls["start"].mask(calls["kind"] == MessageKind.RECEIVE, arrival),
        tag=calls["tag"].fillna(0),
        **{name: calls[name] for name in ("kind", "peer", "bytes", "datatype")},
    )


def set_collectives(table: InputTable, calls: pd.DataFrame, numbers: Memo[str, int]) -> None:
    calls = calls[calls["kind"] == "collective"]
    if calls.empty:
        return
    table.builder.set_table(
        "collectives",
        **_common_columns(table, calls, numbers),
        time=calls["start"],
        operation=calls["name"].map(Memo(_collective_of)),
        root=calls["root"],
        sent=calls["bytes"],
        received=calls["received_bytes"],
        send_datatype=calls["datatype"],
        receive_datatype=calls["received_datatype"].fillna(calls["datatype"]),
    )


def set_file_operations(table: InputTable, calls: pd.DataFrame) -> None:
    calls = calls[calls["kind"].isin(["read", "write"])]
    if calls.empty:
        return
    layers = Memo[str, str | None](lambda name: "MPI-IO" if classify(name) in MPI_OPS else None)
    table.builder.set_table(
        "file_operations",
        time=calls["start"],
        duration=calls["end"] - calls["start"],
        layer=calls["name"].map(layers).astype("str"),
        mode=calls["kind"],
        **{name: calls[name] for name in ("track", "span", "file", "bytes")},
    )


def set_regions(table: InputTable, calls: pd.DataFrame) -> None:
    """A rank's rows that overlap in time are one instance, which its first thread forks."""
    rows = calls[calls["kind"] == "parallel"].fillna({"rank": NONE})
    if rows.empty:
        return
    rows = rows.sort_values(["rank", "start"], kind="stable")
    reach = rows.groupby("rank")["end"].cummax().groupby(rows["rank"]).shift()
    rows["region"] = (rows["start"] >= reach).fillna(True).astype(int).cumsum() - 1
    cause = "overlaps another on its thread; nested regions cannot be stated"
    reject_rows(table, rows, rows.duplicated(["region", "track"]), cause)
    regions = rows.sort_values("track", kind="stable").groupby("region")
    start, forks = regions["start"].min(), regions[["track", "span", "name"]].first()
    spans = table.builder.spans
    table.builder.set_table(
        "regions",
        track=forks["track"],
        start=start,
        duration=regions["end"].max() - start,
        name=forks["name"],
        stack=follow(column(spans, "parent")[forks["span"]], column(spans, "stack")),
        level=np.zeros(len(start), np.int32),
    )
    columns = {name: rows[name] for name in ("region", "track", "start")}
    table.builder.set_table("teams", **columns, duration=rows["end"] - rows["start"])


def read(source: Source, builder: RunBuilder) -> None:
    header = header_of(source)
    if header is None:
        raise source.error('has no header with "start" and one of "name", "rank" and "kind"')
    table = read_table(source, header, builder)
    rows = parse_rows(table)
    if rows["start"].isna().all():
        return
    rows["track"] = assign_tracks(table, rows)
    first, last = int(rows["start"].min()), int(rows[["start", "end"]].max().max())
    builder.extent = (first, last)
    if first >= _WALL_CLOCK_NS:
        builder.epoch_offset_ns = 0
    _set_counters(builder, rows[rows["kind"] == "counter"])

    calls = rows[rows["kind"].isin(CALL_KINDS)]
    if calls.empty:
        return
    calls["unfinished"] = calls["end"].isna()
    builder.repaired("Calls without an end last until the last event.", calls["unfinished"].sum())
    calls["end"] = calls["end"].fillna(last)
    calls["span"] = _set_spans(builder, calls)
    _set_span_values(builder, calls)
    numbers = communicator_lookup(table, rows)
    set_messages(table, calls, numbers)
    set_collectives(table, calls, numbers)
    set_file_operations(table, calls)
    set_regions(table, calls)


def _set_spans(builder: RunBuilder, calls: pd.DataFrame) -> Array:
    """Each row's span. The rows of one call, such as both halves of MPI_Sendrecv, share one."""
    operating = calls[calls["kind"].isin(_CLASS_OF_KIND)].drop_duplicates("name")
    kinds = dict(zip(operating["name"], operating["kind"], strict=True))

    def frame(name: str) -> int:
        op, kind = classify(name), kinds.get(name)
        is_plain = op == Op.COMPUTE or (kind in tuple(MessageKind) and op == Op.IO)
        if kind and is_plain:
            is_barrier = kind == "collective" and "barrier" in name.lower()
            op = Op.MPI_SYNC if is_barrier else _CLASS_OF_KIND[kind]
        return builder.frame(builder.function(name, op=op))

    codes, names = pd.factorize(calls["name"])
    columns = {
        "track": calls["track"].to_numpy(),
        "start": calls["start"].to_numpy(np.int64),
        "duration": (calls["end"] - calls["start"]).to_numpy(np.int64),
        "frame": np.array([frame(name) for name in names], np.int32)[codes],
    }
    # Equal plain spans stay apart: they are a function that calls itself.
    plain = np.where(calls["name"].isin(kinds), NONE, np.arange(len(calls)))
    same = (
        pd.DataFrame(columns | {"plain": plain}).groupby([*columns, "plain"], sort=False).ngroup()
    )
    firsts = np.flatnonzero(~same.duplicated())
    span = builder.set_linked_spans(
        **{name: values[firsts] for name, values in columns.items()},
        bytes=calls["bytes"].iloc[firsts],
        unfinished=calls["unfinished"].iloc[firsts],
    )
    return span[same.to_numpy()]


def _set_span_values(builder: RunBuilder, calls: pd.DataFrame) -> None:
    """Rows state a counter's gain with all that they contain; the model keeps their own part."""
    parent, parts = column(builder.spans, "parent"), []
    for name in ("cycles", "instructions"):
        stated = calls.dropna(subset=name).drop_duplicates("span")
        if stated.empty:
            continue
        span, total = stated["span"].to_numpy(), stated[name].to_numpy()
        position = np.full(len(parent) + 1, NONE)
        position[span] = np.arange(len(span))
        above = parent[span]
        while len(climbing := np.flatnonzero((above != NONE) & (position[above] == NONE))):
            above[climbing] = parent[above[climbing]]
        inside = above != NONE
        own = total - np.bincount(position[above[inside]], total[inside], len(span))
        builder.repaired(f"Spans count fewer {name} than those inside them.", (own < 0).sum())
        metric = builder.metric(name, "count", sampled=False)
        parts.append(pd.DataFrame({"span": span, "metric": metric, "self": np.maximum(own, 0)}))
    if parts:
        builder.set_table("span_values", **dict(pd.concat(parts)))


def _set_counters(builder: RunBuilder, readings: pd.DataFrame) -> None:
    builder.set_table(
        "counters",
        time=readings["start"],
        series=["value"] * len(readings),
        cumulative=readings["cumulative"].str.lower().isin(_TRUE),
        **{name: readings[name] for name in ("track", "name", "value", "unit")},
    )

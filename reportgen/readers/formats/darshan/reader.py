"""Fills the model from a log's modules, and counts what is damaged or was dropped."""

import json
from collections.abc import Callable, Container

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, Columns, follow, joint_key, null_where, take_rows
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, NS_PER_S, FactGroup, Level, StatedKey, TrackKind
from reportgen.model.schema.file_io import DIRECTIONS, LAYERS, MPI_IO, POSIX, STDIO
from reportgen.readers.formats.darshan.counters import LAYOUTS, UNKNOWN, Records, decode_records
from reportgen.readers.formats.darshan.log import Log
from reportgen.readers.formats.darshan.over_time import TimedRecords, decode_heatmap, decode_trace
from reportgen.readers.source import Source

_TRACE_VERSIONS = {POSIX: (1,), MPI_IO: (1, 2)}
_HEATMAP_LAYERS = {"heatmap:POSIX": POSIX, "heatmap:MPIIO": MPI_IO, "heatmap:STDIO": STDIO}
# Ranks start their clocks at slightly different times, and old logs round the job's.
_CLOCK_SLACK_S = 2
# No sum over ranks comes near it, and sums of such values still fit the tables.
_MAX_COUNTER = 2**60


def read(source: Source, builder: RunBuilder) -> None:
    _LogReader(Log(source), builder).read()


def _concatenate(parts: list[Columns]) -> Columns:
    """The parts' rows, with UNKNOWN in the columns that one lacks."""
    names = dict.fromkeys(name for part in parts for name in part)
    blanks = [np.full(len(part["layer"]), UNKNOWN) for part in parts]
    return {
        name: np.concatenate([p.get(name, blank) for p, blank in zip(parts, blanks, strict=True)])
        for name in names
    }


class _LogReader:
    def __init__(self, log: Log, builder: RunBuilder) -> None:
        self.log, self.builder = log, builder
        self.job, self.names = log.read_job(), log.read_names()
        self.hosts: dict[int, str] = {}
        self.unnamed: set[int] = set()

    def read(self) -> None:
        builder = self.builder
        self._describe_job()
        records = [found for layer in LAYERS if (found := self._read_counters(layer))]
        traces = [rows for layer in _TRACE_VERSIONS if (rows := self._read_trace(layer))]
        traffic = self._read_heatmap()
        # Ranks that only shared files have no record of their own, and are ranks all the same.
        processes = np.array([self._process(rank) for rank in range(self.job.ranks)])
        if records:
            self._write_records(records, processes)
        if traces:
            self._write_trace(_concatenate(traces), processes)
        if traffic:
            builder.set_table(
                "file_traffic",
                track=processes[traffic["rank"]],
                mode=pa.array(DIRECTIONS).take(traffic["direction"]),
                bytes=traffic["bytes"].astype(float),
                **{name: traffic[name] for name in ("start", "duration", "layer")},
            )
        if self.log.has_whole_seconds and records:
            builder.state(StatedKey.ELAPSED_ERROR, 2)
            message = "The log has whole seconds, so the elapsed time is up to 2 s too long."
            builder.note(Level.INFO, message)
        builder.repaired("Files without a name in the log go by their id.", len(self.unnamed))

    def _describe_job(self) -> None:
        log, builder, job = self.log, self.builder, self.job
        builder.world_size, builder.epoch_offset_ns = job.ranks, job.start_ns
        if job.elapsed_ns:
            builder.extent = (0, job.elapsed_ns)
        else:
            builder.incomplete("The log has no end time, so the job did not shut down in order.")
        if log.has_unclaimed_data:
            builder.incomplete("The log holds data that its header does not list.")
        if {"DFS", "DAOS"} & log.modules.keys():
            builder.note(Level.WARNING, "I/O through DAOS and DFS is not read, and is in no sum.")
        producer = f"Darshan {job.metadata.get('lib_ver', '')}".strip()
        for group, key, value in (
            (FactGroup.LAUNCH, "Command", job.command),
            (FactGroup.LAUNCH, "Job", job.id),
            (FactGroup.SESSION, "Producer", producer),
            (FactGroup.SESSION, "Log version", log.version),
            (FactGroup.SESSION, "Modules", ", ".join(log.modules)),
        ):
            if value:
                builder.fact(group, key, value)

    def _process(self, rank: int) -> int:
        host = self.hosts.get(rank)
        parent = self.builder.track(TrackKind.HOST, host, host) if host else NONE
        return self.builder.track(TrackKind.PROCESS, rank, parent=parent, rank=rank)

    def _file_names(self, idents: list[int]) -> Array:
        self.unnamed.update(ident for ident in idents if ident not in self.names)
        return np.array([self.names.get(n) or f"record {n % 2**64}" for n in idents], object)

    def _unpack(self, module: str, versions: Container[int]) -> bytearray | None:
        """A module's sound content. Only the loss of counters makes the totals wrong."""
        if not (region := self.log.modules.get(module)):
            return None
        if region.is_partial:
            message = (
                f"Darshan ran out of memory for its {module} records and dropped some, so they "
                "show too little. Raise DARSHAN_MODMEM, or MAX_RECORDS in its configuration."
            )
            if module in LAYERS:
                self.builder.incomplete(message)
            else:
                self.builder.note(Level.WARNING, message)
        if not region.length:
            return None
        if region.version not in versions:
            message = f"The {module} records have the unknown version {region.version}."
            self._report_loss(module, f"{message} They are left out.")
            return None
        content, is_whole = self.log.unpack(region)
        if not is_whole:
            self._report_loss(module)
        return content

    def _report_loss(self, module: str, message: str = "") -> None:
        report = self.builder.incomplete if module in LAYERS else self.builder.repaired
        report(message or f"The {module} records are damaged or cut off, and some are missing.")

    def _read_counters(self, layer: str) -> Records | None:
        if not (content := self._unpack(layer, LAYOUTS[layer])):
            return None
        version = self.log.modules[layer].version
        records, is_whole = decode_records(content, layer, version, self.log.order)
        if not is_whole:
            self._report_loss(layer)
        keep = (records.rank >= NONE) & (records.rank < self.job.ranks)
        message = f"{layer} records of ranks that the job did not have are left out."
        self.builder.incomplete(message, (~keep).sum())
        columns = take_rows(records.columns, keep)
        return Records(records.ident[keep], records.rank[keep], columns, records.sizes[keep])

    def _read_timed(
        self,
        module: str,
        versions: Container[int],
        decode: Callable[[bytearray, str], TimedRecords],
    ) -> TimedRecords | None:
        """With `rank`, `start` and `duration`, and without the rows that cannot be."""
        if not (self.job.elapsed_ns and (content := self._unpack(module, versions))):
            return None
        heads, rows, is_whole = decode(content, self.log.order)
        if not is_whole:
            self._report_loss(module)
        rank = np.array([head[1] for head in heads], np.int64)[rows["record"]]
        length_s = self.job.elapsed_ns / NS_PER_S
        start, end = rows.pop("start_s"), rows.pop("end_s")
        keep = (start >= -_CLOCK_SLACK_S) & (start <= end) & (start <= length_s + _CLOCK_SLACK_S)
        keep &= (rank >= 0) & (rank < self.job.ranks)
        keep &= (rows["bytes"] >= 0) & (rows["bytes"] < _MAX_COUNTER)
        message = (
            f"Entries of the {module} records with an impossible time, size or rank are left out."
        )
        self.builder.repaired(message, (~keep).sum())
        start, end = (
            np.rint(np.clip(times[keep], 0, length_s) * NS_PER_S).astype(np.int64)
            for times in (start, end)
        )
        rows = take_rows(rows | {"rank": rank}, keep) | {"start": start, "duration": end - start}
        return TimedRecords(heads, rows, is_whole) if keep.any() else None

    def _read_trace(self, layer: str) -> Columns | None:
        if not (found := self._read_timed(f"DXT {layer}", _TRACE_VERSIONS[layer], decode_trace)):
            return None
        for _, rank, host, *_ in found.heads:
            self.hosts[rank] = host.partition(b"\0")[0].decode(errors="replace")
        record = found.rows["record"]
        files = self._file_names([head[0] for head in found.heads])
        return found.rows | {"file": files[record], "layer": np.full(len(record), layer, object)}

    def _read_heatmap(self) -> Columns | None:
        if not (found := self._read_timed("heatmap", (1,), decode_heatmap)):
            return None
        layers = [_HEATMAP_LAYERS.get(self.names.get(head[0], ""), "") for head in found.heads]
        layer = np.array(layers, object)[found.rows["record"]]
        return take_rows(found.rows | {"layer": layer}, layer != "")

    def _write_records(self, parts: list[Records], processes: Array) -> None:
        columns = _concatenate([part.columns for part in parts])
        rank = np.concatenate([part.rank for part in parts])
        if self.job.ranks == 1:
            rank[:] = 0
        layer, slowest = columns.pop("layer"), columns.pop("slowest")
        has_slowest = (rank == NONE) & (slowest >= 0) & (slowest < self.job.ranks)
        for name in ("slowest_bytes", "slowest_s"):
            columns[name] = np.where(has_slowest, columns[name], UNKNOWN)
        for name, values in columns.items():
            is_known = (values >= 0) & (values < _MAX_COUNTER)
            if name.endswith(("_calls", "_bytes", "_s")):
                message = "Counters with an impossible value count as not recorded."
                self.builder.repaired(message, (~is_known & (values != UNKNOWN)).sum())
            columns[name] = null_where(values, ~is_known)
        self.builder.set_table(
            "file_records",
            track=follow(rank, processes),
            ranks=np.where(rank == NONE, self.job.ranks, 1),
            file=self._file_names([ident for part in parts for ident in part.ident.tolist()]),
            layer=layer,
            slowest=follow(np.where(has_slowest, slowest, NONE), processes),
            **columns,
        )
        sizes = np.concatenate([part.sizes for part in parts])
        record, direction, size_class = np.nonzero((sizes > 0) & (sizes < _MAX_COUNTER))
        self.builder.set_table(
            "request_sizes",
            record=record,
            mode=pa.array(DIRECTIONS).take(direction),
            size_class=size_class,
            calls=sizes[record, direction, size_class],
        )

    def _write_trace(self, rows: Columns, processes: Array) -> None:
        """The spans stand beside the threads: they are no call tree, and the layers overlap."""
        builder = self.builder
        layer, layers = pd.factorize(rows["layer"])
        file, files = pd.factorize(rows["file"])
        lane, lanes = pd.factorize(rows["rank"] * len(layers) + layer)
        tracks = [
            builder.track(TrackKind.ASYNC, layers[number], layers[number], int(processes[rank]))
            for rank, number in (divmod(key, len(layers)) for key in lanes.tolist())
        ]
        frames = [
            builder.frame(builder.function(f"{name} {direction}", op=Op.IO))
            for name in layers
            for direction in DIRECTIONS
        ]
        args = pd.factorize(joint_key(file, pd.factorize(rows["bytes"])[0]))[0]
        firsts = np.unique(args, return_index=True)[1]
        described = zip(files[file[firsts]], rows["bytes"][firsts].tolist(), strict=True)
        builder.set_table(
            "arguments", json=[json.dumps({"file": name, "bytes": n}) for name, n in described]
        )
        track = np.array(tracks)[lane]
        spans = builder.set_linked_spans(
            track=track,
            frame=np.array(frames)[layer * len(DIRECTIONS) + rows["direction"]],
            args=args,
            **{name: rows[name] for name in ("start", "duration", "bytes")},
        )
        builder.set_table(
            "file_operations",
            track=track,
            time=rows["start"],
            span=spans,
            mode=pa.array(DIRECTIONS).take(rows["direction"]),
            **{name: rows[name] for name in ("duration", "file", "layer", "bytes")},
        )

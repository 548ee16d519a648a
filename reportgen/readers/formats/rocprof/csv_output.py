"""The CSV files: rocprofv3 writes one for each kind of record, the older tools one for kernels."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
from reportgen.readers.formats.rocprof.records import (
    BLOCK,
    GRID,
    Agent,
    Process,
    RocprofRecords,
    gpu_facts,
    parse_address,
)
from reportgen.readers.signatures.rocprof import header_of
from reportgen.readers.source import Source
from reportgen.readers.tabular import find_header
from reportgen.readers.tabular.numbers import nanoseconds, numbers
from reportgen.readers.tabular.rows import InputTable, as_text_column, read_table

_AGENT = re.compile(r"(?:(agent|gpu|cpu)\s*)?(\d{1,9})(?:[.,]0*)?", re.IGNORECASE)
# Keys of agents that are numbered within their type.
_OF_TYPE = {"gpu": 10**9, "cpu": 2 * 10**9}
_KERNEL_NUMBERS = {
    "queue": ("queue_id",),
    "stream": ("stream_id",),
    **{key: (f"grid_size_{key[-1]}",) for key in GRID},
    **{key: (f"workgroup_size_{key[-1]}",) for key in BLOCK},
    "grid_x": ("grid_size_x", "grid_size", "grd"),
    "block_x": ("workgroup_size_x", "workgroup_size", "wgr"),
    "registers": ("vgpr_count", "arch_vgpr", "vgpr"),
    "shared": ("lds_block_size", "group_segment_size", "lds_per_workgroup", "lds"),
}


def _cells(table: InputTable, *spellings: str) -> "pd.Series[Any] | None":
    """Under the first of these names that the table has."""
    return next((cells for one in spellings if (cells := table.column(one)) is not None), None)


def _numbers(table: InputTable, *spellings: str) -> Array:
    if (cells := _cells(table, *spellings)) is None:
        return np.full(len(table.rows), NONE)
    result: Array = numbers(table, cells, whole=True).fill_null(NONE).to_numpy()
    return result


def _texts(table: InputTable, *spellings: str) -> "pd.Series[str]":
    if (cells := _cells(table, *spellings)) is None:
        return pd.Series([""] * len(table.rows), dtype="str")
    result: pd.Series[str] = as_text_column(cells).fill_null("").to_pandas().astype("str")
    return result.str.replace("\N{NO-BREAK SPACE}", " ")


def _times(table: InputTable, *spellings: str) -> Array:
    if (cells := _cells(table, *spellings)) is None:
        raise table.source.error(
            "holds no times of kernels; record with `rocprofv3 --kernel-trace`, "
            "or `rocprof --timestamp on`"
        )
    rounded = pc.match_substring_regex(as_text_column(cells), r"^\d(?:[.,]\d{0,9})?[eE]\+?1\d$")
    if pc.any(rounded).as_py():
        cause = "has lost its last digits in a spreadsheet; pass the file that rocprof wrote"
        raise table.error(cells, rounded.fill_null(False), cause)
    result: Array = nanoseconds(table, cells, "ns").fill_null(NONE).to_numpy()
    return result


def _agents(table: InputTable, process: Process, *spellings: str) -> Array:
    """From "2", "Agent 2" or "GPU 0"."""
    codes, spelled = pd.factorize(_texts(table, *spellings))
    keys = []
    for code, text in enumerate(spelled):
        if not (found := _AGENT.fullmatch(text)):
            if text and (cells := _cells(table, *spellings)) is not None:
                raise table.error(cells, codes == code, "is no agent")
            keys.append(NONE)
            continue
        kind, number = (found[1] or "").lower(), int(found[2])
        keys.append(_OF_TYPE.get(kind, 0) + number)
        if kind in _OF_TYPE:
            process.agents.setdefault(keys[-1], Agent(number if kind == "gpu" else None))
    return np.array(keys, np.int64)[codes]


def _describe_agents(table: InputTable, process: Process) -> None:
    nodes = _numbers(table, "logical_node_id", "node_id")
    kinds, models, names = (_texts(table, key) for key in ("agent_type", "product_name", "name"))
    units, count = _numbers(table, "cu_count"), 0
    for row in np.argsort(nodes).tolist():
        agent = Agent(None)
        if kinds[row].upper() == "GPU":
            agent = Agent(count, gpu_facts(models[row], names[row], max(0, units[row])))
            process.agents[_OF_TYPE["gpu"] + count], count = agent, count + 1
        process.agents[int(nodes[row])] = agent


def _kernels(table: InputTable, process: Process) -> dict[str, Any]:
    return {key: _numbers(table, *names) for key, names in _KERNEL_NUMBERS.items()} | {
        "name": _texts(table, "kernel_name"),
        "agent": _agents(table, process, "agent_id", "gpu_id"),
    }


def _records(table: InputTable, process: Process) -> tuple[str, dict[str, Any]] | None:
    if table.column("kernel_name") is not None:
        return "kernels", _kernels(table, process)
    if table.column("function") is not None:
        domain = _texts(table, "domain").str.upper()
        return "calls", {"name": _texts(table, "function"), "domain": domain}
    if table.column("direction") is not None:
        return "copies", {
            "name": _texts(table, "direction"),
            "source": _agents(table, process, "source_agent_id"),
            "target": _agents(table, process, "destination_agent_id"),
            "stream": _numbers(table, "stream_id"),
            "bytes": _numbers(table, "bytes", "size"),
        }
    if table.column("address") is None:
        return None
    return "allocations", {
        "operation": _texts(table, "operation").str.upper(),
        "agent": _agents(table, process, "agent_id"),
        "bytes": _numbers(table, "allocation_size"),
        "address": np.fromiter(map(parse_address, _texts(table, "address")), np.int64),
    }


def _drop_unnamed_rows(table: InputTable) -> InputTable:
    """A spreadsheet's row of totals has numbers, but no name."""
    named = (_texts(table, "kernel_name", "function", "direction", "operation") != "").to_numpy()
    table.builder.repaired("Rows without a name, such as totals, were skipped.", (~named).sum())
    return table if named.all() else replace(table, rows=table.rows[named])


def _add_table(table: InputTable, recording: RocprofRecords) -> None:
    if table.column("counter_name") is not None:
        # A kernel has a row for each counter.
        recording.unread["hardware counters"] += len(table.rows)
        if recording.has("kernels"):
            return
        rows = table.rows[~pd.Index(_numbers(table, "dispatch_id")).duplicated()]
        table = replace(table, rows=rows)
    pids = _numbers(table, "process_id", "pid")
    # Only the older tool puts several processes into one file, and only its kernels name theirs.
    key = pids if table.column("pid") is not None else np.zeros_like(pids)
    for own, pid in set(zip(key.tolist(), pids.tolist(), strict=True)):
        recording.processes[own].pid = recording.processes[own].pid if pid == NONE else pid
    if not (found := _records(table, recording.processes[0])):
        recording.unread["scratch memory"] += len(table.rows)
        return
    common = {
        "process": key,
        "thread": _numbers(table, "thread_id", "tid"),
        "start": _times(table, "start_timestamp", "begin", "begin_ns"),
        "end": _times(table, "end_timestamp", "end", "end_ns"),
        "correlation": _numbers(table, "correlation_id"),
    }
    recording.add(found[0], found[1] | common)


def read_tables(source: Source, recording: RocprofRecords, builder: RunBuilder) -> None:
    if not header_of(source):
        raise source.error("is no output of rocprof: no line has the headings of one of its traces")
    folder = source.label.removesuffix(source.path.name)
    beside = [Source(path, folder + path.name, source.progress) for path in source.companions]
    for one in sorted([source, *beside], key=lambda one: "counter_collection" in one.path.name):
        if header := header_of(one):
            _add_table(_drop_unnamed_rows(read_table(one, header, builder)), recording)
        elif header := find_header(one, lambda names: {"node_id", "agent_type"} <= names):
            _describe_agents(read_table(one, header, builder), recording.processes[0])
        elif "_trace." in one.path.name:
            builder.incomplete(f"{one.path.name} has no header of a trace and was skipped.")
        if one.damage and one is not source:
            builder.incomplete(f"Only the first part of {one.path.name} was read: {one.damage}.")

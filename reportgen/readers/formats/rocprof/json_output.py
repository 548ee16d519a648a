"""rocprofv3's JSON, decoded in batches. Names and agents are listed once for each process."""

import shlex
from collections import defaultdict
from itertools import chain
from operator import attrgetter
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
from reportgen.readers.common.text import note_bad_bytes
from reportgen.readers.formats.rocprof.json_splitter import JsonSplitter
from reportgen.readers.formats.rocprof.records import (
    BLOCK,
    GRID,
    Agent,
    RocprofRecords,
    gpu_facts,
    parse_address,
)
from reportgen.readers.source import Source
from reportgen.units import format_value

Int64 = Annotated[int, msgspec.Meta(ge=NONE, le=2**63 - 1)]

T = TypeVar("T")
_GPU = 2


_COMMON = {
    "start": "start_timestamp",
    "end": "end_timestamp",
    "correlation": "correlation_id.internal",
    "thread": "thread_id",
    "kind": "kind",
    "operation": "operation",
}
# By list: the kind of its records, and where each column's value is.
_LISTS = {
    "kernel_dispatch": (
        "kernels",
        {
            "kernel": "dispatch_info.kernel_id",
            "agent": "dispatch_info.agent_id.handle",
            "queue": "dispatch_info.queue_id.handle",
            "stream": "stream_id.handle",
            "shared": "dispatch_info.group_segment_size",
            **{key: f"dispatch_info.grid_size.{key[-1]}" for key in GRID},
            **{key: f"dispatch_info.workgroup_size.{key[-1]}" for key in BLOCK},
        },
    ),
    "memory_copy": (
        "copies",
        {
            "source": "src_agent_id.handle",
            "target": "dst_agent_id.handle",
            "stream": "stream_id.handle",
            "bytes": "bytes",
        },
    ),
    "memory_allocation": (
        "allocations",
        {"agent": "agent_id.handle", "bytes": "allocation_size", "address": "place"},
    ),
}


class _FrozenStruct(msgspec.Struct, frozen=True, gc=False):
    pass


class _Id(_FrozenStruct, frozen=True):
    handle: Int64 = NONE
    internal: Int64 = NONE


class _Size(_FrozenStruct, frozen=True):
    x: Int64 = NONE
    y: Int64 = NONE
    z: Int64 = NONE


class _Dispatch(_FrozenStruct, frozen=True):
    agent_id: _Id = _Id()
    queue_id: _Id = _Id()
    kernel_id: Int64 = NONE
    group_segment_size: Int64 = NONE
    workgroup_size: _Size = _Size()
    grid_size: _Size = _Size()


class BufferRecord(_FrozenStruct, frozen=True):
    kind: Int64 = NONE
    operation: Int64 = NONE
    thread_id: Int64 = NONE
    correlation_id: _Id = _Id()
    start_timestamp: Int64 = NONE
    end_timestamp: Int64 = NONE
    stream_id: _Id = _Id()
    dispatch_info: _Dispatch = _Dispatch()
    agent_id: _Id = _Id()
    src_agent_id: _Id = _Id()
    dst_agent_id: _Id = _Id()
    bytes: Int64 = NONE
    allocation_size: Int64 = NONE
    address: _Id | Int64 | str = NONE

    @property
    def place(self) -> int:
        given = self.address
        if isinstance(given, str):
            return parse_address(given)
        return given.handle if isinstance(given, _Id) else given


class KernelSymbol(_FrozenStruct, frozen=True):
    kernel_id: int = NONE
    kernel_name: str = ""
    formatted_kernel_name: str = ""
    arch_vgpr_count: Int64 = NONE


class _Bank(_FrozenStruct, frozen=True):
    size_in_bytes: int = 0


class _Agent(_FrozenStruct, frozen=True):
    id: _Id = _Id()
    type: int = 0
    name: str = ""
    product_name: str = ""
    cu_count: int = 0
    logical_node_id: int = 0
    mem_banks: tuple[_Bank, ...] = ()


class RecordKind(_FrozenStruct, frozen=True):
    kind: str = ""
    operations: tuple[str, ...] = ()


class _Message(_FrozenStruct, frozen=True):
    key: int = NONE
    value: str = ""


class _Strings(_FrozenStruct, frozen=True):
    buffer_records: tuple[RecordKind, ...] = ()
    marker_api: tuple[_Message, ...] = ()


class _Node(_FrozenStruct, frozen=True):
    hostname: str = ""


class _Metadata(_FrozenStruct, frozen=True):
    pid: int | None = None
    command: tuple[str, ...] = ()
    node: _Node = _Node()


class ProcessInfo(_FrozenStruct, frozen=True):
    metadata: _Metadata = _Metadata()
    agents: tuple[_Agent, ...] = ()
    strings: _Strings = _Strings()
    kernel_symbols: tuple[KernelSymbol, ...] = ()


class Document(_FrozenStruct, frozen=True):
    processes: tuple[ProcessInfo, ...] = msgspec.field(name="rocprofiler-sdk-tool")


def _decode_json(source: Source, builder: RunBuilder, text: bytes, kind: type[T], place: str) -> T:
    note_bad_bytes(text, builder)
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        cause = str(error).partition(" (byte")[0].partition(" - at `$[")[0]
        raise source.error(f"{place} cannot be read: {cause}") from error


def _describe_process(about: ProcessInfo, recording: RocprofRecords, number: int) -> None:
    process, metadata = recording.processes[number], about.metadata
    process.pid, process.host = metadata.pid, metadata.node.hostname
    process.command = shlex.join(metadata.command)
    process.agents = {agent.id.handle: Agent(None) for agent in about.agents}
    gpus = sorted(
        (one for one in about.agents if one.type == _GPU), key=lambda a: a.logical_node_id
    )
    for index, gpu in enumerate(gpus):
        facts = gpu_facts(gpu.product_name, gpu.name, gpu.cu_count)
        if 0 < (memory := sum(bank.size_in_bytes for bank in gpu.mem_banks)) < 2**63:
            facts["Memory"] = format_value(memory, "bytes")
        process.agents[gpu.id.handle] = Agent(index, facts)


def _resolve_names(kind: str, rows: dict[str, Array], about: ProcessInfo) -> dict[str, Any]:
    """The columns that the records hold as numbers of the process's lists."""
    if kind == "kernels":
        symbols = {symbol.kernel_id: symbol for symbol in about.kernel_symbols}
        code, ids = pd.factorize(rows["kernel"])
        used = [symbols.get(one, KernelSymbol(kernel_name=f"kernel {one}")) for one in ids.tolist()]
        names = pd.array([one.formatted_kernel_name or one.kernel_name for one in used], "str")
        registers = np.array([one.arch_vgpr_count for one in used])
        return {"name": pd.Categorical(names)[code], "registers": registers[code]}
    kinds = dict(enumerate(about.strings.buffer_records))
    code, pairs = pd.MultiIndex.from_arrays([rows["kind"], rows["operation"]]).factorize()
    described = [(kinds.get(number, RecordKind()), operation) for number, operation in pairs]
    domain = np.array([one.kind for one, _ in described], object)[code]
    operations = [dict(enumerate(one.operations)).get(op, f"call {op}") for one, op in described]
    operation = name = np.array(operations, object)[code]
    if kind == "calls" and about.strings.marker_api:
        messages = {one.key: one.value for one in about.strings.marker_api}
        is_marker = np.array([one.kind.startswith("MARKER") for one, _ in described])[code]
        name = operation.copy()
        name[is_marker] = [*map(messages.get, rows["correlation"][is_marker], name[is_marker])]
    return {"name": name, "domain": domain, "operation": operation}


def read_document(source: Source, recording: RocprofRecords, builder: RunBuilder) -> None:
    splitter, parts = JsonSplitter(source), defaultdict[tuple[int, str], list[Array]](list)
    for process, key, text in splitter.batches():
        if key not in _LISTS and not key.endswith("_api"):
            recording.unread[key] += len(
                _decode_json(source, builder, text, list[msgspec.Raw], key)
            )
            continue
        fields = _COMMON | _LISTS.get(key, ("", {}))[1]
        if records := _decode_json(source, builder, text, list[BufferRecord], f"a record of {key}"):
            values = chain.from_iterable(map(attrgetter(*fields.values()), records))
            parts[process, key].append(np.fromiter(values, np.int64).reshape(-1, len(fields)))
    if splitter.is_cut_off:
        builder.incomplete("The file is cut off. The records before the cut are shown.")
    document = _decode_json(source, builder, bytes(splitter.rest), Document, "its JSON")
    for number, about in enumerate(document.processes):
        _describe_process(about, recording, number)
    for process, key in list(parts):
        kind, own = _LISTS.get(key, ("calls", {}))
        rows = dict(zip(_COMMON | own, np.concatenate(parts.pop((process, key))).T, strict=True))
        about = dict(enumerate(document.processes)).get(process, ProcessInfo())
        recording.add(kind, {**rows, **_resolve_names(kind, rows, about), "process": process})

"""The parts of rocprofv3's JSON that are read."""

from typing import Annotated

import msgspec

from reportgen.model.schema import NONE
from reportgen.readers.rocprof.records import address_of

Whole = Annotated[int, msgspec.Meta(ge=NONE, le=2**63 - 1)]


class _Part(msgspec.Struct, frozen=True, gc=False):
    pass


class _Id(_Part, frozen=True):
    handle: Whole = NONE
    internal: Whole = NONE


class _Size(_Part, frozen=True):
    x: Whole = NONE
    y: Whole = NONE
    z: Whole = NONE


class _Dispatch(_Part, frozen=True):
    agent_id: _Id = _Id()
    queue_id: _Id = _Id()
    kernel_id: Whole = NONE
    group_segment_size: Whole = NONE
    workgroup_size: _Size = _Size()
    grid_size: _Size = _Size()


class Record(_Part, frozen=True):
    kind: Whole = NONE
    operation: Whole = NONE
    thread_id: Whole = NONE
    correlation_id: _Id = _Id()
    start_timestamp: Whole = NONE
    end_timestamp: Whole = NONE
    stream_id: _Id = _Id()
    dispatch_info: _Dispatch = _Dispatch()
    agent_id: _Id = _Id()
    src_agent_id: _Id = _Id()
    dst_agent_id: _Id = _Id()
    bytes: Whole = NONE
    allocation_size: Whole = NONE
    address: _Id | Whole | str = NONE

    @property
    def place(self) -> int:
        given = self.address
        if isinstance(given, str):
            return address_of(given)
        return given.handle if isinstance(given, _Id) else given


class Symbol(_Part, frozen=True):
    kernel_id: int = NONE
    kernel_name: str = ""
    formatted_kernel_name: str = ""
    arch_vgpr_count: Whole = NONE


class _Bank(_Part, frozen=True):
    size_in_bytes: int = 0


class _Agent(_Part, frozen=True):
    id: _Id = _Id()
    type: int = 0
    name: str = ""
    product_name: str = ""
    cu_count: int = 0
    logical_node_id: int = 0
    mem_banks: tuple[_Bank, ...] = ()


class Kind(_Part, frozen=True):
    kind: str = ""
    operations: tuple[str, ...] = ()


class _Message(_Part, frozen=True):
    key: int = NONE
    value: str = ""


class _Strings(_Part, frozen=True):
    buffer_records: tuple[Kind, ...] = ()
    marker_api: tuple[_Message, ...] = ()


class _Node(_Part, frozen=True):
    hostname: str = ""


class _Metadata(_Part, frozen=True):
    pid: int | None = None
    command: tuple[str, ...] = ()
    node: _Node = _Node()


class Listing(_Part, frozen=True):
    metadata: _Metadata = _Metadata()
    agents: tuple[_Agent, ...] = ()
    strings: _Strings = _Strings()
    kernel_symbols: tuple[Symbol, ...] = ()


class Document(_Part, frozen=True):
    processes: tuple[Listing, ...] = msgspec.field(name="rocprofiler-sdk-tool")

"""The events that are read, as columns, whether they come from the binary file or from JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from reportgen.model.columns import Array

# No real time, duration or size is larger, and sums of a few still fit into 64 bits.
MAX_VALUE = 2**61
# In place of a constant that the file refers to and lacks.
MISSING: Any = object()


class Kind(Enum):
    """How a field's value is given to the reader."""

    # Arrays of nanoseconds, since 1970 for a time, or of plain numbers.
    TIME = auto()
    DURATION = auto()
    INTEGER = auto()
    FLOAT = auto()
    # These are `Coded`, and their values may be None.
    TEXT = auto()
    CLASS = auto()
    THREAD = auto()
    STACK = auto()


class Thread(NamedTuple):
    name: str
    os_id: int
    java_id: int
    is_virtual: bool


class Frame(NamedTuple):
    # As the JVM spells it, with slashes.
    class_name: str
    method: str
    descriptor: str
    line: int
    # Such as "Inlined" or "Kernel".
    type: str


class Stack(NamedTuple):
    # The innermost first, as keys of `Chunk.frames`.
    frames: Sequence[Any]
    is_truncated: bool


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values, and each row's place among them."""

    codes: Array
    values: Sequence[Any]

    def __getitem__(self, rows: Array) -> "Coded":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Coded(codes, [self.values[code] for code in used.tolist()])

    def map(
        self, convert: Callable[[Any], Any] = lambda value: value, dtype: Any = object
    ) -> Array:
        converted: Array = np.fromiter(map(convert, self.values), dtype, len(self.values))
        result: Array = converted[self.codes]
        return result


# By field: an array or a `Coded`. A field that the file's version lacks is 0 or None.
Events = dict[str, Any]


@dataclass
class Chunk:
    """A part of a recording that stands on its own."""

    # Only types of which there are events.
    events: dict[str, Events]
    frames: Mapping[Any, Frame]
    class_names: Sequence[str]
    # The times that its header gives.
    bounds: tuple[int, ...] = ()
    # By id, which is how settings name an event.
    type_names: Mapping[int, str] = field(default_factory=dict)


def take_events(events: Events, keep: Array) -> Events:
    return events if keep.all() else {name: values[keep] for name, values in events.items()}


_AT = {"startTime": Kind.TIME}
_SAMPLE = _AT | {"sampledThread": Kind.THREAD, "stackTrace": Kind.STACK}
_IN_CODE = _AT | {"eventThread": Kind.THREAD, "stackTrace": Kind.STACK}
_ALLOCATION = _IN_CODE | {"objectClass": Kind.CLASS}
_WAIT = _IN_CODE | {"duration": Kind.DURATION}
_COLLECTION = _AT | {"duration": Kind.DURATION, "gcId": Kind.INTEGER}

# Nothing else is decoded. Other events hold the environment, system properties and the command
# lines of all processes, and other fields hold paths and addresses of hosts.
FIELDS: Mapping[str, Mapping[str, Kind]] = {
    "jdk.ExecutionSample": _SAMPLE | {"state": Kind.TEXT},
    "jdk.NativeMethodSample": _SAMPLE,
    "jdk.CPUTimeSample": _IN_CODE | {"samplingPeriod": Kind.DURATION},
    "profiler.WallClockSample": _SAMPLE | {"samples": Kind.INTEGER},
    "jdk.ObjectAllocationSample": _ALLOCATION | {"weight": Kind.INTEGER},
    "jdk.ObjectAllocationInNewTLAB": _ALLOCATION
    | {"allocationSize": Kind.INTEGER, "tlabSize": Kind.INTEGER},
    "jdk.ObjectAllocationOutsideTLAB": _ALLOCATION | {"allocationSize": Kind.INTEGER},
    "jdk.JavaMonitorEnter": _WAIT | {"monitorClass": Kind.CLASS, "previousOwner": Kind.THREAD},
    "jdk.JavaMonitorWait": _WAIT | {"monitorClass": Kind.CLASS},
    "jdk.ThreadPark": _WAIT | {"parkedClass": Kind.CLASS},
    **dict.fromkeys(("jdk.ThreadSleep", "jdk.ZAllocationStall", "jdk.FileForce"), _WAIT),
    **dict.fromkeys(("jdk.FileRead", "jdk.FileWrite", "jdk.SocketRead", "jdk.SocketWrite"), _WAIT),
    "jdk.GarbageCollection": _COLLECTION
    | {"name": Kind.TEXT, "cause": Kind.TEXT, "sumOfPauses": Kind.DURATION},
    "jdk.GCPhasePause": _COLLECTION,
    "jdk.GCHeapSummary": _AT | {"when": Kind.TEXT, "heapUsed": Kind.INTEGER},
    "jdk.GCHeapConfiguration": _AT | {"maxSize": Kind.INTEGER},
    "jdk.CPULoad": _AT | dict.fromkeys(("jvmUser", "jvmSystem", "machineTotal"), Kind.FLOAT),
    "jdk.CPUInformation": _AT | {"hwThreads": Kind.INTEGER},
    "jdk.ContainerConfiguration": _AT | {"effectiveCpuCount": Kind.INTEGER},
    "jdk.JVMInformation": _AT
    | {"jvmVersion": Kind.TEXT, "javaArguments": Kind.TEXT, "pid": Kind.INTEGER},
    "jdk.ThreadStart": _AT | {"thread": Kind.THREAD, "parentThread": Kind.THREAD},
    "jdk.ActiveSetting": _AT | {"id": Kind.INTEGER, "name": Kind.TEXT, "value": Kind.TEXT},
    "jdk.DataLoss": _AT,
}

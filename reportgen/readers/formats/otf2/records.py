"""The event records that are read, and their fields."""

from enum import IntEnum


class EventType(IntEnum):
    TIMESTAMP = 5
    ATTRIBUTES = 6
    BUFFER_FLUSH = 10
    MEASUREMENT = 11
    ENTER = 12
    LEAVE = 13
    SEND = 14
    ISEND = 15
    ISEND_COMPLETE = 16
    IRECV_REQUEST = 17
    RECV = 18
    IRECV = 19
    CANCELLED = 21
    COLLECTIVE_BEGIN = 22
    COLLECTIVE_END = 23
    METRIC = 31
    UNSIGNED_PARAMETER = 34
    RMA_COLLECTIVE_END = 38
    PUT = 46
    GET = 47
    ATOMIC = 48
    RMA_COMPLETE = 49
    RMA_COMPLETE_LATER = 50
    FORK = 53
    JOIN = 54
    TEAM_BEGIN = 55
    TEAM_END = 56
    TASK_SWITCH = 60
    CONTEXT_ENTER = 66
    CONTEXT_LEAVE = 67
    SAMPLE = 68
    IO_BEGIN = 75
    IO_COMPLETE = 78
    IO_CANCELLED = 79
    PROGRAM_BEGIN = 83
    ICOLLECTIVE_REQUEST = 85
    ICOLLECTIVE_COMPLETE = 86
    PROBE = 89
    MRECV = 90
    IMRECV_REQUEST = 91
    IMRECV = 92


# These have no length byte: they hold one compressed integer.
SHORT_EVENTS = (12, 13, 16, 17, 20, 21, 24, 28, 29, 30)
UNDEFINED = -1

_MESSAGE = "peer communicator tag bytes"
_COLLECTIVE = "operation:b communicator root sent received"
# A field is a compressed integer, or with `:b` one byte. Those after a slash repeat `count`
# times, and each repetition gives a row. Fields that nothing needs are left off.
LAYOUTS: dict[EventType, str] = {
    EventType.ATTRIBUTES: "count / attribute type:b value:typed",
    EventType.BUFFER_FLUSH: "",
    EventType.MEASUREMENT: "mode:b",
    EventType.ENTER: "region",
    EventType.LEAVE: "region",
    EventType.SEND: _MESSAGE,
    EventType.ISEND: f"{_MESSAGE} request",
    EventType.ISEND_COMPLETE: "request",
    EventType.IRECV_REQUEST: "request",
    EventType.RECV: _MESSAGE,
    EventType.IRECV: f"{_MESSAGE} request",
    EventType.CANCELLED: "request",
    EventType.COLLECTIVE_BEGIN: "",
    EventType.COLLECTIVE_END: _COLLECTIVE,
    EventType.METRIC: "metric count:b / type:b value",
    EventType.UNSIGNED_PARAMETER: "parameter value",
    EventType.RMA_COLLECTIVE_END: "operation:b level window root sent received",
    EventType.PUT: "window peer bytes request",
    EventType.GET: "window peer bytes request",
    EventType.ATOMIC: "window peer type:b bytes received request",
    EventType.RMA_COMPLETE: "window request",
    EventType.RMA_COMPLETE_LATER: "window request",
    EventType.FORK: "paradigm:b",
    EventType.JOIN: "paradigm:b",
    EventType.TEAM_BEGIN: "communicator",
    EventType.TEAM_END: "communicator",
    EventType.TASK_SWITCH: "communicator creator generation",
    EventType.CONTEXT_ENTER: "context",
    EventType.CONTEXT_LEAVE: "context",
    EventType.SAMPLE: "context distance generator",
    EventType.IO_BEGIN: "handle mode:b flags bytes request",
    EventType.IO_COMPLETE: "handle bytes request",
    EventType.IO_CANCELLED: "handle request",
    EventType.PROGRAM_BEGIN: "string count / argument",
    EventType.ICOLLECTIVE_REQUEST: "request",
    EventType.ICOLLECTIVE_COMPLETE: f"{_COLLECTIVE} request",
    EventType.PROBE: "peer communicator tag message",
    EventType.MRECV: "message bytes",
    EventType.IMRECV_REQUEST: "message request",
    EventType.IMRECV: "request bytes",
}
# The fields that hold a location's own ids, with the kind of table that makes them global.
MAPPED_FIELDS = {
    "string": 0,
    "argument": 0,
    "attribute": 1,
    "region": 3,
    "metric": 5,
    "communicator": 6,
    "parameter": 7,
    "window": 8,
    "context": 10,
    "generator": 11,
    "handle": 13,
}


class Paradigm(IntEnum):
    OPENMP = 3
    MPI = 4
    CUDA = 5
    GASPI = 11
    UPC = 12
    SHMEM = 13
    OPENCL = 19
    HIP = 23


class RegionRole(IntEnum):
    FILE_IO = 27
    DATA_TRANSFER = 30
    ALLOCATE = 35
    DEALLOCATE = 36
    REALLOCATE = 37
    FILE_METADATA = 38


DEVICE_PARADIGMS = frozenset({Paradigm.CUDA, Paradigm.HIP, Paradigm.OPENCL})

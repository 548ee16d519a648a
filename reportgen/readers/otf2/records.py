"""The event records that are read, and their fields."""

from enum import IntEnum


class Event(IntEnum):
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
LAYOUTS: dict[Event, str] = {
    Event.ATTRIBUTES: "count / attribute type:b value:typed",
    Event.BUFFER_FLUSH: "",
    Event.MEASUREMENT: "mode:b",
    Event.ENTER: "region",
    Event.LEAVE: "region",
    Event.SEND: _MESSAGE,
    Event.ISEND: f"{_MESSAGE} request",
    Event.ISEND_COMPLETE: "request",
    Event.IRECV_REQUEST: "request",
    Event.RECV: _MESSAGE,
    Event.IRECV: f"{_MESSAGE} request",
    Event.CANCELLED: "request",
    Event.COLLECTIVE_BEGIN: "",
    Event.COLLECTIVE_END: _COLLECTIVE,
    Event.METRIC: "metric count:b / type:b value",
    Event.UNSIGNED_PARAMETER: "parameter value",
    Event.RMA_COLLECTIVE_END: "operation:b level window root sent received",
    Event.PUT: "window peer bytes request",
    Event.GET: "window peer bytes request",
    Event.ATOMIC: "window peer type:b bytes received request",
    Event.RMA_COMPLETE: "window request",
    Event.RMA_COMPLETE_LATER: "window request",
    Event.FORK: "paradigm:b",
    Event.JOIN: "paradigm:b",
    Event.TEAM_BEGIN: "communicator",
    Event.TEAM_END: "communicator",
    Event.TASK_SWITCH: "communicator creator generation",
    Event.CONTEXT_ENTER: "context",
    Event.CONTEXT_LEAVE: "context",
    Event.SAMPLE: "context distance generator",
    Event.IO_BEGIN: "handle mode:b flags bytes request",
    Event.IO_COMPLETE: "handle bytes request",
    Event.IO_CANCELLED: "handle request",
    Event.PROGRAM_BEGIN: "string count / argument",
    Event.ICOLLECTIVE_REQUEST: "request",
    Event.ICOLLECTIVE_COMPLETE: f"{_COLLECTIVE} request",
    Event.PROBE: "peer communicator tag message",
    Event.MRECV: "message bytes",
    Event.IMRECV_REQUEST: "message request",
    Event.IMRECV: "request bytes",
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


class Role(IntEnum):
    FILE_IO = 27
    DATA_TRANSFER = 30
    ALLOCATE = 35
    DEALLOCATE = 36
    REALLOCATE = 37
    FILE_METADATA = 38


DEVICE_PARADIGMS = frozenset({Paradigm.CUDA, Paradigm.HIP, Paradigm.OPENCL})

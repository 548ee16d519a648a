"""Messages and collectives. `call` starts an operation, and `done` is the call that ends it."""

import numpy as np
import pyarrow as pa

from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE, Collective, Level, MessageKind
from reportgen.readers.formats.otf2.communicators import Communicators
from reportgen.readers.formats.otf2.events import EventRows, concat_in_file_order, concat_rows
from reportgen.readers.formats.otf2.pairing import invert_matches, match_ends
from reportgen.readers.formats.otf2.records import UNDEFINED, EventType, Paradigm
from reportgen.readers.formats.otf2.regions import map_ids
from reportgen.readers.formats.otf2.trace import Otf2Trace, mask_undefined
from reportgen.readers.formats.otf2.tracks import RANKED_PARADIGMS

KINDS = list(MessageKind)
_SEND, _RECEIVE = KINDS.index(MessageKind.SEND), KINDS.index(MessageKind.RECEIVE)
# By OTF2's number. Higher ones make or free a handle.
_OPERATIONS = [
    *(Collective.BARRIER, Collective.BROADCAST, Collective.GATHER, Collective.GATHER),
    *(Collective.SCATTER, Collective.SCATTER, Collective.ALLGATHER, Collective.ALLGATHER),
    *(Collective.ALLTOALL, Collective.ALLTOALL, Collective.ALLTOALL, Collective.ALLREDUCE),
    *(Collective.REDUCE, Collective.REDUCE_SCATTER, Collective.SCAN, Collective.SCAN),
    *(Collective.REDUCE_SCATTER, Collective.OTHER),
]
_ROOT_IS_SELF = 2**32 - 2
# MPI_PROC_NULL and MPI_ANY_SOURCE are negative, which EZTrace writes as they are.
_FIRST_NEGATIVE = 2**31


def _as_blocking(rows: EventRows) -> EventRows:
    return rows.having(done=rows["call"])


def _sends(trace: Otf2Trace) -> list[EventRows]:
    started = trace.in_calls(EventType.ISEND)
    completed, cancelled = (
        trace.in_calls(EventType.ISEND_COMPLETE),
        trace.in_calls(EventType.CANCELLED),
    )
    ends = concat_rows([completed, cancelled])
    end = match_ends(started, ends, trace.layout.process, "request")
    started = started.having(done=follow(end, ends["call"])).take(end < len(completed))
    return [_as_blocking(trace.in_calls(EventType.SEND)), started]


def _start_rows(
    trace: Otf2Trace, starts: EventRows, ends: EventRows, name: str = "request"
) -> Array:
    """For each end, the row of its start or NONE."""
    return invert_matches(match_ends(starts, ends, trace.layout.process, name), len(ends))


def _pair_with_starts(
    trace: Otf2Trace, starts: EventRows, ends: EventRows
) -> tuple[EventRows, Array]:
    start = _start_rows(trace, starts, ends)
    return ends.having(done=ends["call"], call=follow(start, starts["call"])), start


def _receives(trace: Otf2Trace) -> list[EventRows]:
    posted = trace.in_calls(EventType.IRECV_REQUEST)
    completed, _ = _pair_with_starts(trace, posted, trace.in_calls(EventType.IRECV))
    trace.builder.note(
        Level.INFO,
        "Non-blocking receives have no recorded completion, so their sender is unknown and no "
        "wait state is found for them. Their messages still count at the sender.",
        max(0, len(posted) - len(completed) - len(trace.events[EventType.CANCELLED])),
    )
    return [_as_blocking(trace.in_calls(EventType.RECV)), completed, _matched_receives(trace)]


def _matched_receives(trace: Otf2Trace) -> EventRows:
    """MPI_Mprobe takes a message, and the receive that follows names only its handle."""
    requests = trace.in_calls(EventType.IMRECV_REQUEST)
    later, start = _pair_with_starts(trace, requests, trace.in_calls(EventType.IMRECV))
    later = later.having(message=follow(start, requests["message"])).take(start != NONE)
    receives = concat_rows([_as_blocking(trace.in_calls(EventType.MRECV)), later])
    probes = trace.events[EventType.PROBE]
    probe = _start_rows(trace, probes, receives, "message")
    envelope = {name: follow(probe, probes[name]) for name in ("peer", "communicator", "tag")}
    return receives.having(**envelope).take(probe != NONE)


def one_sided_operations(trace: Otf2Trace, communicators: Communicators) -> EventRows:
    """Puts and gets, with the time of their `end`. Score-P records copies to a GPU as such too."""
    put, get = KINDS.index(MessageKind.PUT), KINDS.index(MessageKind.GET)
    atomic = trace.in_calls(EventType.ATOMIC)
    only_reads = atomic["bytes"] == 0
    atomic = atomic.having(
        kind=np.where(only_reads, get, put),
        bytes=np.where(only_reads, atomic["received"], atomic["bytes"]),
    )
    puts, gets = trace.in_calls(EventType.PUT), trace.in_calls(EventType.GET)
    rows = concat_in_file_order([puts.having(kind=put), gets.having(kind=get), atomic])
    ends = concat_rows(
        [trace.in_calls(EventType.RMA_COMPLETE), trace.in_calls(EventType.RMA_COMPLETE_LATER)]
    )
    end = match_ends(rows, ends, trace.layout.process, "window", "request")
    communicator = communicators.of_windows(rows["window"])
    return rows.having(
        communicator=communicator,
        is_remote=np.isin(map_ids(communicator, communicators.paradigm), RANKED_PARADIGMS),
        done=follow(end, ends["call"]),
        end=np.where(end == NONE, rows["time"], follow(end, ends["time"])),
        tag=UNDEFINED,
    )


def _common_columns(trace: Otf2Trace, rows: EventRows, row_of: Array) -> dict[str, Array]:
    return {
        "track": trace.layout.track.take(rows["location"]),
        "time": rows["time"],
        "span": follow(rows["call"], row_of),
        "done": follow(rows["done"], row_of),
        "rank": trace.layout.rank.take(rows["location"]),
        "communicator": rows["communicator"].astype(np.int32),
    }


def write_messages(
    trace: Otf2Trace, communicators: Communicators, remote: EventRows, row_of: Array
) -> None:
    parts = [rows.having(kind=_SEND) for rows in _sends(trace)]
    parts += [rows.having(kind=_RECEIVE) for rows in _receives(trace)]
    rows = concat_rows([*parts, remote])
    rank = trace.layout.rank.take(rows["location"])
    communicator, peer = communicators.resolve(rows["communicator"], rank, rows["peer"])
    names_no_one = (rows["peer"] < 0) | (rows["peer"] >= _FIRST_NEGATIVE)
    _note_dropped(trace, "Messages", ((peer == NONE) & ~names_no_one).sum())
    rows = rows.having(communicator=communicator, peer=peer).take(peer != NONE)
    trace.builder.set_table(
        "messages",
        **_common_columns(trace, rows, row_of),
        kind=pa.array(KINDS, pa.string()).take(rows["kind"]),
        peer=rows["peer"],
        tag=mask_undefined(rows["tag"]),
        bytes=mask_undefined(rows["bytes"]),
    )


def _note_dropped(trace: Otf2Trace, what: str, count: int) -> None:
    message = f"{what} with a communicator or rank that is not defined were left out."
    if trace.definitions.is_eztrace:
        # It misses some ways of making a communicator, which is no damage to the file.
        trace.builder.note(Level.WARNING, message, count)
    else:
        trace.builder.repaired(message, count)


def _collectives(trace: Otf2Trace, communicators: Communicators) -> EventRows:
    """With the time at which each began."""
    requests = trace.in_calls(EventType.ICOLLECTIVE_REQUEST)
    later, start = _pair_with_starts(
        trace, requests, trace.in_calls(EventType.ICOLLECTIVE_COMPLETE)
    )
    later = later.having(
        time=np.where(start == NONE, later["time"], follow(start, requests["time"]))
    )

    # SHMEM has no other collectives. For MPI these are fences, which are no barriers.
    on_windows = trace.in_calls(EventType.RMA_COLLECTIVE_END)
    on_windows = on_windows.having(communicator=communicators.of_windows(on_windows["window"]))
    paradigm = map_ids(on_windows["communicator"], communicators.paradigm)
    on_windows = on_windows.take(np.isin(paradigm, RANKED_PARADIGMS) & (paradigm != Paradigm.MPI))

    on_windows = on_windows.having(
        time=np.where(
            on_windows["call"] == NONE,
            on_windows["time"],
            follow(on_windows["call"], trace.spans["time"]),
        )
    )
    return concat_rows(
        [_as_blocking(_blocking_collectives(trace)), _as_blocking(on_windows), later]
    )


def _blocking_collectives(trace: Otf2Trace) -> EventRows:
    begins, ends = (
        trace.in_calls(EventType.COLLECTIVE_BEGIN),
        trace.in_calls(EventType.COLLECTIVE_END),
    )
    begin = np.searchsorted(begins["position"], ends["position"]) - 1
    is_own = follow(begin, begins["location"]) == ends["location"]
    is_own &= follow(begin, begins["call"]) == ends["call"]
    ends = ends.having(time=np.where(is_own, follow(begin, begins["time"]), ends["time"]))
    if not trace.definitions.is_eztrace:
        return ends
    # It ends a non-blocking one in any later wait, or twice, or never. That would put the members
    # out of step for all collectives that follow.
    trace.builder.note(
        Level.INFO,
        "EZTrace does not record when non-blocking collectives complete; only their calls count.",
        max(0, len(begins) - is_own.sum()),
    )
    return ends.take(is_own)


def write_collectives(trace: Otf2Trace, communicators: Communicators, row_of: Array) -> None:
    rows = _collectives(trace, communicators)
    rank = trace.layout.rank.take(rows["location"])
    communicator, root = communicators.resolve(rows["communicator"], rank, rows["root"])
    root = np.where(rows["root"] == _ROOT_IS_SELF, rank, root)
    _note_dropped(trace, "Collectives", (communicator == NONE).sum())
    rows = rows.having(communicator=communicator, root=root).take(communicator != NONE)
    operation = np.where(rows["operation"] < 0, len(_OPERATIONS), rows["operation"])
    trace.builder.set_table(
        "collectives",
        **_common_columns(trace, rows, row_of),
        operation=pa.array(_OPERATIONS, pa.string()).take(operation.clip(0, len(_OPERATIONS) - 1)),
        root=mask_undefined(rows["root"]),
        sent=mask_undefined(rows["sent"]),
        received=mask_undefined(rows["received"]),
    )

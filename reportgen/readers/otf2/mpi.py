"""Messages and collectives. `call` starts an operation, and `done` is the call that ends it."""

import numpy as np
import pyarrow as pa

from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE, Collective, Level, MessageKind
from reportgen.readers.otf2.communicators import Communicators
from reportgen.readers.otf2.events import Rows, in_order, joined
from reportgen.readers.otf2.layout import RANKED_PARADIGMS
from reportgen.readers.otf2.pairing import completions, inverse
from reportgen.readers.otf2.records import UNDEFINED, Event, Paradigm
from reportgen.readers.otf2.regions import look_up
from reportgen.readers.otf2.trace import Trace, known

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


def _blocking(rows: Rows) -> Rows:
    return rows.having(done=rows["call"])


def _sends(trace: Trace) -> list[Rows]:
    started = trace.in_calls(Event.ISEND)
    completed, cancelled = trace.in_calls(Event.ISEND_COMPLETE), trace.in_calls(Event.CANCELLED)
    ends = joined([completed, cancelled])
    end = completions(started, ends, trace.layout.process, "request")
    started = started.having(done=follow(end, ends["call"])).take(end < len(completed))
    return [_blocking(trace.in_calls(Event.SEND)), started]


def _posted(trace: Trace, starts: Rows, ends: Rows, name: str = "request") -> Array:
    """For each end, the row of its start or NONE."""
    return inverse(completions(starts, ends, trace.layout.process, name), len(ends))


def _completed(trace: Trace, starts: Rows, ends: Rows) -> tuple[Rows, Array]:
    start = _posted(trace, starts, ends)
    return ends.having(done=ends["call"], call=follow(start, starts["call"])), start


def _receives(trace: Trace) -> list[Rows]:
    posted = trace.in_calls(Event.IRECV_REQUEST)
    completed, _ = _completed(trace, posted, trace.in_calls(Event.IRECV))
    trace.builder.note(
        Level.INFO,
        "Non-blocking receives have no recorded completion, so their sender is unknown and no "
        "wait state is found for them. Their messages still count at the sender.",
        max(0, len(posted) - len(completed) - len(trace.events[Event.CANCELLED])),
    )
    return [_blocking(trace.in_calls(Event.RECV)), completed, _matched_receives(trace)]


def _matched_receives(trace: Trace) -> Rows:
    """MPI_Mprobe takes a message, and the receive that follows names only its handle."""
    requests = trace.in_calls(Event.IMRECV_REQUEST)
    later, start = _completed(trace, requests, trace.in_calls(Event.IMRECV))
    later = later.having(message=follow(start, requests["message"])).take(start != NONE)
    receives = joined([_blocking(trace.in_calls(Event.MRECV)), later])
    probes = trace.events[Event.PROBE]
    probe = _posted(trace, probes, receives, "message")
    envelope = {name: follow(probe, probes[name]) for name in ("peer", "communicator", "tag")}
    return receives.having(**envelope).take(probe != NONE)


def one_sided(trace: Trace, communicators: Communicators) -> Rows:
    """Puts and gets, with the time of their `end`. Score-P records copies to a GPU as such too."""
    put, get = KINDS.index(MessageKind.PUT), KINDS.index(MessageKind.GET)
    atomic = trace.in_calls(Event.ATOMIC)
    only_reads = atomic["bytes"] == 0
    atomic = atomic.having(
        kind=np.where(only_reads, get, put),
        bytes=np.where(only_reads, atomic["received"], atomic["bytes"]),
    )
    puts, gets = trace.in_calls(Event.PUT), trace.in_calls(Event.GET)
    rows = in_order([puts.having(kind=put), gets.having(kind=get), atomic])
    ends = joined([trace.in_calls(Event.RMA_COMPLETE), trace.in_calls(Event.RMA_COMPLETE_LATER)])
    end = completions(rows, ends, trace.layout.process, "window", "request")
    communicator = communicators.of_windows(rows["window"])
    return rows.having(
        communicator=communicator,
        is_remote=np.isin(look_up(communicator, communicators.paradigm), RANKED_PARADIGMS),
        done=follow(end, ends["call"]),
        end=np.where(end == NONE, rows["time"], follow(end, ends["time"])),
        tag=UNDEFINED,
    )


def _common_columns(trace: Trace, rows: Rows, row_of: Array) -> dict[str, Array]:
    return {
        "track": trace.layout.track.take(rows["location"]),
        "time": rows["time"],
        "span": follow(rows["call"], row_of),
        "done": follow(rows["done"], row_of),
        "rank": trace.layout.rank.take(rows["location"]),
        "communicator": rows["communicator"].astype(np.int32),
    }


def write_messages(trace: Trace, communicators: Communicators, remote: Rows, row_of: Array) -> None:
    parts = [rows.having(kind=_SEND) for rows in _sends(trace)]
    parts += [rows.having(kind=_RECEIVE) for rows in _receives(trace)]
    rows = joined([*parts, remote])
    rank = trace.layout.rank.take(rows["location"])
    communicator, peer = communicators.resolve(rows["communicator"], rank, rows["peer"])
    names_no_one = (rows["peer"] < 0) | (rows["peer"] >= _FIRST_NEGATIVE)
    _left_out(trace, "Messages", ((peer == NONE) & ~names_no_one).sum())
    rows = rows.having(communicator=communicator, peer=peer).take(peer != NONE)
    trace.builder.set_table(
        "messages",
        **_common_columns(trace, rows, row_of),
        kind=pa.array(KINDS, pa.string()).take(rows["kind"]),
        peer=rows["peer"],
        tag=known(rows["tag"]),
        bytes=known(rows["bytes"]),
    )


def _left_out(trace: Trace, what: str, count: int) -> None:
    message = f"{what} with a communicator or rank that is not defined were left out."
    if trace.definitions.is_eztrace:
        # It misses some ways of making a communicator, which is no damage to the file.
        trace.builder.note(Level.WARNING, message, count)
    else:
        trace.builder.repaired(message, count)


def _collectives(trace: Trace, communicators: Communicators) -> Rows:
    """With the time at which each began."""
    requests = trace.in_calls(Event.ICOLLECTIVE_REQUEST)
    later, start = _completed(trace, requests, trace.in_calls(Event.ICOLLECTIVE_COMPLETE))
    later = later.having(
        time=np.where(start == NONE, later["time"], follow(start, requests["time"]))
    )

    # SHMEM has no other collectives. For MPI these are fences, which are no barriers.
    on_windows = trace.in_calls(Event.RMA_COLLECTIVE_END)
    on_windows = on_windows.having(communicator=communicators.of_windows(on_windows["window"]))
    paradigm = look_up(on_windows["communicator"], communicators.paradigm)
    on_windows = on_windows.take(np.isin(paradigm, RANKED_PARADIGMS) & (paradigm != Paradigm.MPI))

    on_windows = on_windows.having(
        time=np.where(
            on_windows["call"] == NONE,
            on_windows["time"],
            follow(on_windows["call"], trace.spans["time"]),
        )
    )
    return joined([_blocking(_begun_and_ended(trace)), _blocking(on_windows), later])


def _begun_and_ended(trace: Trace) -> Rows:
    begins, ends = trace.in_calls(Event.COLLECTIVE_BEGIN), trace.in_calls(Event.COLLECTIVE_END)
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


def write_collectives(trace: Trace, communicators: Communicators, row_of: Array) -> None:
    rows = _collectives(trace, communicators)
    rank = trace.layout.rank.take(rows["location"])
    communicator, root = communicators.resolve(rows["communicator"], rank, rows["root"])
    root = np.where(rows["root"] == _ROOT_IS_SELF, rank, root)
    _left_out(trace, "Collectives", (communicator == NONE).sum())
    rows = rows.having(communicator=communicator, root=root).take(communicator != NONE)
    operation = np.where(rows["operation"] < 0, len(_OPERATIONS), rows["operation"])
    trace.builder.set_table(
        "collectives",
        **_common_columns(trace, rows, row_of),
        operation=pa.array(_OPERATIONS, pa.string()).take(operation.clip(0, len(_OPERATIONS) - 1)),
        root=known(rows["root"]),
        sent=known(rows["sent"]),
        received=known(rows["received"]),
    )

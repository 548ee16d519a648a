"""Workarounds for the ways in which EZTrace's traces differ from Score-P's."""

import numpy as np

from reportgen.model.columns import Array, follow
from reportgen.model.schema import Level
from reportgen.readers.formats.otf2.events import DecodedEvents, EventRows
from reportgen.readers.formats.otf2.records import EventType
from reportgen.readers.formats.otf2.regions import EZTRACE_THREAD, OMPT_PARALLEL, OMPT_TASK, Regions
from reportgen.readers.formats.otf2.trace import Otf2Trace
from reportgen.readers.formats.otf2.tracks import Otf2Tracks

_EXPLICIT_TASK = "OpenMP task"
# Calls by the start of their name, with the level and text of what is amiss.
_GAPS = {
    ("mpi_sendrecv",): (
        Level.INFO,
        "EZTrace does not record the messages of MPI_Sendrecv; only the calls' time is known.",
    ),
    ("mpi_put", "mpi_get", "mpi_accumulate"): (
        Level.INFO,
        "EZTrace does not record the target or size of one-sided calls; only their time is known.",
    ),
    ("mpi_intercomm_create",): (
        Level.WARNING,
        "EZTrace records an inter-communicator as a copy of its local group, so the messages on "
        "such copies are left out.",
    ),
}


def uses_ompt(regions: Regions) -> bool:
    return regions.is_eztrace and bool(regions.named(OMPT_TASK).any())


def drop_artificial_calls(
    records: EventRows, events: DecodedEvents, layout: Otf2Tracks, regions: Regions
) -> EventRows:
    """Without the enters and leaves that stand for no work."""

    def named(*names: str) -> Array:
        result: Array = regions.named(*names).take(records["region"])
        return result

    location = records["location"]
    is_worker = np.zeros(len(layout.track), bool)
    is_worker[events[EventType.TEAM_BEGIN]["location"]] = True
    is_worker[location[named(OMPT_TASK)]] = True
    is_worker &= ~layout.is_main
    # All of a thread's lifetime is `Working`, but a worker sleeps between parallel regions.
    drop = named(EZTRACE_THREAD) & is_worker.take(location)
    if uses_ompt(regions):
        # The serial part of the program is a task too, begun before any region.
        rows = np.flatnonzero(named(OMPT_TASK, OMPT_PARALLEL) & layout.is_main.take(location))
        firsts = rows[np.unique(location[rows], return_index=True)[1]]
        drop[firsts[named(OMPT_TASK)[firsts]]] = True
        rows = np.flatnonzero(named(_EXPLICIT_TASK))
        drop[rows] = ~_is_explicit_task(records.take(rows), events[EventType.TASK_SWITCH])
    return records.take(~drop)


def _is_explicit_task(records: EventRows, switches: EventRows) -> Array:
    """Each switch leaves and enters `task`, also the one back to the thread's implicit task."""
    switch = np.searchsorted(switches["position"], records["position"]) - 1
    is_own = follow(switch, switches["location"]) == records["location"]
    result: Array = is_own & (follow(switch, switches["generation"]) != 0)
    return result


def note_gaps(trace: Otf2Trace) -> None:
    names = [code.name.lower().removesuffix("_") for code in trace.regions.codes]
    counts = np.bincount(trace.spans["region"], minlength=len(names))
    for starts, (level, message) in _GAPS.items():
        matching = [name.startswith(starts) and not name.startswith("mpi_get_") for name in names]
        trace.builder.note(level, message, counts[np.array(matching, bool)].sum())

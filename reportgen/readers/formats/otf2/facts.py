"""What an archive says of the run as a whole, and of the measurement."""

import shlex
from datetime import UTC, datetime

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.operations import Op
from reportgen.model.schema import FactGroup, Level
from reportgen.model.sync_points import OWN_CLOCKS
from reportgen.model.unrecorded import MEASUREMENT_OFF, MEASUREMENT_ON, UNRECORDED, format_ops
from reportgen.readers.formats.otf2.archive import Otf2Archive
from reportgen.readers.formats.otf2.definitions import Definitions
from reportgen.readers.formats.otf2.encoding import DamagedFileError
from reportgen.readers.formats.otf2.records import EventType
from reportgen.readers.formats.otf2.trace import Otf2Trace

# From 2001 to 2096.
_DATES_NS = range(10**18, 4 * 10**18)
_MODE_ON = 1
_NOT_IN_EZTRACE = (Op.MPI_SINGLE_IO, Op.MPI_COLLECTIVE_IO)


def write_facts(archive: Otf2Archive, trace: Otf2Trace) -> None:
    builder, definitions = trace.builder, trace.definitions
    session = {
        "Producer": archive.creator or ("EZTrace" if definitions.is_eztrace else ""),
        "OTF2 version": archive.version,
        "Machine": archive.machine,
        "Description": archive.description,
        "Recorded": _set_wall_clock(definitions, builder),
        "Host": trace.layout.host_names[0] if len(trace.layout.host_names) == 1 else "",
    }
    for key, value in session.items():
        if value:
            builder.fact(FactGroup.SESSION, key, value)
    if definitions.is_eztrace and len(trace.layout.world):
        builder.fact(FactGroup.SESSION, UNRECORDED, format_ops(_NOT_IN_EZTRACE))
    if definitions.is_eztrace and len(trace.layout.world) > 1:
        builder.fact(FactGroup.SESSION, *OWN_CLOCKS)
    if command := _command(trace):
        builder.fact(FactGroup.LAUNCH, "Command", command)
    for name, value in _scorep_settings(archive).items():
        builder.fact(FactGroup.ENVIRONMENT, name, value)
    _write_marks(trace)


def _set_wall_clock(definitions: Definitions, builder: RunBuilder) -> str:
    clock = definitions.clock
    # Some timers, such as gettimeofday, count from 1970 themselves.
    for date_ns in (clock.date_ns, clock.origin * 10**9 // clock.ticks_per_s):
        if date_ns in _DATES_NS:
            builder.epoch_offset_ns = date_ns
            return f"{datetime.fromtimestamp(date_ns // 10**9, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return ""


def _command(trace: Otf2Trace) -> str:
    """That of the first process."""
    definitions, begins = trace.definitions, trace.events[EventType.PROGRAM_BEGIN]
    if len(begins):
        first = begins.take(begins["position"] == begins["position"][0])
        words = [first["string"][0], *first["argument"][first["count"] > 0]]
        return shlex.join(definitions.text(word) for word in words) if words[0] >= 0 else ""
    # EZTrace names the root of the system tree after the program.
    roots = [node.name for node in definitions.nodes.values() if node.name == node.kind]
    return definitions.text(roots[0]) if roots and definitions.is_eztrace else ""


def _scorep_settings(archive: Otf2Archive) -> dict[str, str]:
    """From the folder's scorep.cfg, without the settings that are empty."""
    try:
        text = archive.content("scorep.cfg") if archive.name == "traces" else b""
    except DamagedFileError:
        return {}
    pairs = (line.partition("=") for line in text.decode(errors="replace").splitlines())
    # Each item of a list has quotes of its own.
    values = {name: text.replace("'", "") for name, _, text in pairs if name.startswith("SCOREP_")}
    return {name: value for name, value in values.items() if value}


def _write_marks(trace: Otf2Trace) -> None:
    switches, flushes = trace.events[EventType.MEASUREMENT], trace.events[EventType.BUFFER_FLUSH]
    is_on = switches["mode"] == _MODE_ON
    names = np.where(is_on, MEASUREMENT_ON, MEASUREMENT_OFF).tolist()
    trace.builder.set_table(
        "marks",
        track=trace.layout.track[np.append(switches["location"], flushes["location"])],
        time=np.append(switches["time"], flushes["time"]),
        name=names + ["Trace buffer flush"] * len(flushes),
    )
    message = "The program switched the measurement off; what ran meanwhile is not in the trace."
    trace.builder.note(Level.INFO, message, (~is_on).sum())
    trace.builder.note(
        Level.WARNING,
        "The trace buffer was written out during the run, which delays one rank and makes others "
        "wait. Record with a larger SCOREP_TOTAL_MEMORY, or with a filter.",
        len(flushes),
    )

"""All of a recording but its profile: settings, host, logs, and the use of the machine."""

import csv
import math
import shlex
from collections.abc import Iterator, Mapping

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NONE, NS_PER_S, FactGroup, TrackKind
from reportgen.readers.logs import read_log
from reportgen.readers.recording.manifest import LOGS, USAGE, Host, Manifest
from reportgen.readers.source import Source
from reportgen.units import counted, format_value, seconds

_MOST_BINDINGS = 16

Reading = tuple[int, str, str, float, str]


def _topology(host: Host) -> str:
    parts: dict[str, set[object]] = {
        "socket": {cpu.socket for cpu in host.cpus},
        "NUMA node": {cpu.node for cpu in host.cpus},
        "core": {None if c.core is None else (c.socket, c.die, c.core) for c in host.cpus},
    }
    return ", ".join(counted(len(ids), noun) for noun, ids in parts.items() if ids - {None})


def write_facts(manifest: Manifest, builder: RunBuilder) -> None:
    host, ranks = manifest.host, manifest.ranks
    bindings = [f"rank {r.rank}: CPUs {r.cpus} of {r.host}" for r in ranks[:_MOST_BINDINGS]]
    bindings += [f"and {len(ranks) - _MOST_BINDINGS} more"] * (len(ranks) > _MOST_BINDINGS)
    launch = {
        "Command": shlex.join(manifest.command),
        "Working folder": manifest.working_folder,
        "Profiler": manifest.tool,
        **manifest.settings,
        "Rank binding": "; ".join(bindings),
        "Launched as": shlex.join(manifest.launched),
    }
    session = {
        "Collection ended": manifest.ended,
        "Exit status": manifest.exit_status,
        "From launch to end": seconds(max(manifest.end_ns - manifest.start_ns, 0) / NS_PER_S),
        "Host": host.name,
        "System": host.system,
        "Processor": host.processor,
        "Logical CPUs": len(host.cpus) or None,
        "Topology": _topology(host),
        "Memory": host.memory_bytes and format_value(host.memory_bytes, "bytes"),
    }
    groups: dict[FactGroup, Mapping[str, object]] = {
        FactGroup.LAUNCH: launch,
        FactGroup.SESSION: session,
        FactGroup.ENVIRONMENT: manifest.environment,
    }
    for group, facts in groups.items():
        for key, value in facts.items():
            if value not in (None, ""):
                builder.fact(group, key, value)


def write_logs(files: Mapping[str, Source], builder: RunBuilder) -> None:
    names = [name for name in LOGS if name in files]
    builder.set_rows("logs", [read_log(NONE, n.removesuffix(".txt"), files[n]) for n in names])


def _readings(source: Source, builder: RunBuilder) -> Iterator[Reading]:
    lines = (line for chunk in source.line_chunks() for line in chunk.splitlines())
    next(lines, None)
    for line in filter(bytes.strip, lines):
        try:
            time, name, series, value, unit = next(csv.reader([line.decode()]))
            if not (math.isfinite(float(value)) and 0 <= int(time) < 2**62):
                raise ValueError(line)
        except (ValueError, csv.Error):
            builder.repaired(f"Lines of {USAGE} that are no readings were skipped.")
        else:
            yield int(time), name, series, float(value), unit


def write_usage(source: Source, host: str, builder: RunBuilder) -> None:
    """Within the builder's extent: the profiler's own start and end are no part of the run."""
    first, last = builder.extent or (0, 0)
    series: dict[tuple[str, str, str], dict[int, float]] = {}
    for time, name, part, value, unit in sorted(_readings(source, builder)):
        if time < last:
            # A reading holds until the next one, so the last before the start stands there.
            series.setdefault((name, part, unit), {})[max(time, first)] = value
    rows = [(key, *one) for key, own in series.items() if any(own.values()) for one in own.items()]
    if rows:
        track = builder.track(TrackKind.HOST, host, host)
        builder.set_rows(
            "counters",
            [(track, time, name, part, v, unit, False) for (name, part, unit), time, v in rows],
        )

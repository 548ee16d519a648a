"""The JSON summaries of DLB's TALP: times, counts and efficiencies, without any functions."""

import math
from collections.abc import Iterable
from typing import Any

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NONE, NS_PER_S, FactGroup, Level, StatedKey
from reportgen.readers.common.aggregate_profiles import (
    parse_number,
    parse_whole_number,
    pooled_thread,
    process_track,
    set_elapsed,
)
from reportgen.readers.common.json_document import as_dict, dicts_in, read_json_object
from reportgen.readers.source import Source

TalpRecord = dict[str, Any]

# The whole run's region in 3.5 and later, in 3.5a, and before.
_WHOLE_RUN = ("Global", "Application", "MPI Execution")
# Each figure's names, the newest first.
_TIMES = {
    StatedKey.ELAPSED: ("elapsedTime",),
    StatedKey.USEFUL: ("usefulTime", "useful", "usefulCpuTotal"),
    StatedKey.MPI: ("mpiTime", "notUsefulMPI"),
    StatedKey.OMP_IMBALANCE: ("ompLoadImbalanceTime", "notUsefulOMPLoadBalance"),
    StatedKey.OMP_SCHEDULING: ("ompSchedulingTime", "notUsefulOMPScheduling"),
    StatedKey.OMP_SERIAL: ("ompSerializationTime", "notUsefulOMPSerialization"),
}
_COUNTS = {
    StatedKey.CPUS: ("numCpus",),
    StatedKey.NODES: ("numNodes",),
    StatedKey.MPI_CALLS: ("numMpiCalls", "numMPICalls"),
    StatedKey.OMP_REGIONS: ("numOmpParallels",),
    StatedKey.OMP_TASKS: ("numOmpTasks",),
    StatedKey.CYCLES: ("cycles",),
    StatedKey.INSTRUCTIONS: ("instructions",),
}
_FACTORS = {
    StatedKey.PARALLEL_EFFICIENCY: ("parallelEfficiency",),
    StatedKey.MPI_EFFICIENCY: ("mpiParallelEfficiency",),
    StatedKey.COMMUNICATION_EFFICIENCY: ("mpiCommunicationEfficiency", "communicationEfficiency"),
    StatedKey.LOAD_BALANCE: ("mpiLoadBalance", "loadBalance"),
    StatedKey.LOAD_BALANCE_IN_NODE: ("mpiLoadBalanceIn", "lbIn"),
    StatedKey.LOAD_BALANCE_ACROSS_NODES: ("mpiLoadBalanceOut", "lbOut"),
    StatedKey.OMP_EFFICIENCY: ("ompParallelEfficiency",),
    StatedKey.OMP_LOAD_BALANCE: ("ompLoadBalance",),
    StatedKey.OMP_SCHEDULING_EFFICIENCY: ("ompSchedulingEfficiency",),
    StatedKey.OMP_SERIALISATION: ("ompSerializationEfficiency",),
}
_DEVICE_FACTORS = (
    StatedKey.OFFLOAD_EFFICIENCY.value,
    "gpuParallelEfficiency",
    "gpuLoadBalance",
    "gpuCommunicationEfficiency",
    "gpuOrchestrationEfficiency",
)
_NODE_BALANCES = {StatedKey.LOAD_BALANCE_IN_NODE, StatedKey.LOAD_BALANCE_ACROSS_NODES}
_OPENMP = {key for key in StatedKey if key.name.startswith("OMP_")}
_MPI = {key for key in StatedKey if key.name.startswith(("MPI", "LOAD_BALANCE", "COMMUNICATION"))}
# TALP writes 0 for these where it did not measure them.
_NEVER_ZERO = (StatedKey.CYCLES, StatedKey.INSTRUCTIONS, StatedKey.CPUS, StatedKey.NODES)
# A factor rounded to two decimals.
_MAX_FACTOR = 1.011
# Times are summed over threads, which may share a CPU, but not this many of them.
_THREADS_PER_CPU = 64


def _regions(document: TalpRecord) -> dict[str, TalpRecord]:
    regions = {name: as_dict(row) for name, row in as_dict(document.get("Application")).items()}
    for row in (*dicts_in(document.get("popMetrics")), *dicts_in(document.get("popRaw"))):
        regions.setdefault(str(row.get("name")), {}).update(row)
    return regions


def _processes(document: TalpRecord) -> dict[str, list[TalpRecord]]:
    older = {str(row.get("name")): row.get("process") for row in dicts_in(document.get("region"))}
    return {
        name: dicts_in(rows) for name, rows in (older | as_dict(document.get("Process"))).items()
    }


def _max_plausible(key: StatedKey, record: TalpRecord) -> float:
    if key in _FACTORS:
        return _MAX_FACTOR
    elapsed, cpus = parse_number(record.get("elapsedTime")), parse_number(record.get("numCpus"))
    if key in _TIMES and elapsed and cpus and min(elapsed, cpus) > 0:
        return _THREADS_PER_CPU * cpus * elapsed
    return math.inf


def _valid_metrics(record: TalpRecord, builder: RunBuilder) -> dict[str, float]:
    """Those that can be right."""
    found: dict[str, float] = {}
    wrong = set()
    for key, names in (_TIMES | _COUNTS | _FACTORS).items():
        if (name := next((name for name in names if name in record), None)) is None:
            continue
        value = parse_number(record[name])
        if value is None or not 0 <= value <= _max_plausible(key, record):
            builder.note(Level.WARNING, f"TALP's {name} has an impossible value and was left out.")
            wrong.add(key)
        elif value or key not in _NEVER_ZERO:
            found[key] = (
                value / NS_PER_S if key in _TIMES else min(value, 1) if key in _FACTORS else value
            )
    if wrong & _NODE_BALANCES:
        # One is worked out from the other.
        found = {key: value for key, value in found.items() if key not in _NODE_BALANCES}
    if parse_number(record.get("numGpus")) or parse_number(record.get("gpuRuntimeTime")):
        stated = ((name, parse_number(record.get(name))) for name in _DEVICE_FACTORS)
        found |= {name: value for name, value in stated if value is not None and 0 <= value <= 1}
    return found


def _fix_serial_time(
    region: dict[str, float], processes: list[dict[str, float]], builder: RunBuilder
) -> None:
    """Version 3.5a prints the scheduling time in its place."""
    if not region.get(StatedKey.OMP_SERIAL) or region[StatedKey.OMP_SERIAL] != region.get(
        StatedKey.OMP_SCHEDULING
    ):
        return
    del region[StatedKey.OMP_SERIAL]
    outcome = "was left out"
    if processes and all(StatedKey.OMP_SERIAL in process for process in processes):
        region[StatedKey.OMP_SERIAL] = sum(process[StatedKey.OMP_SERIAL] for process in processes)
        outcome = "was summed from the processes instead"
    message = f"TALP's ompSerializationTime only repeats ompSchedulingTime, and {outcome}."
    builder.note(Level.WARNING, message)


def _is_used(keys: Iterable[StatedKey], figures: list[dict[str, float]]) -> bool:
    return any(row.get(key) for row in figures for key in keys if key not in _FACTORS)


def read(source: Source, builder: RunBuilder) -> None:
    document = read_json_object(source, builder)
    records, process_records = _regions(document), _processes(document)
    names = list({**records, **process_records})
    if not names:
        raise source.error("has no TALP regions; record with --talp-summary=pop-metrics or all")
    whole = next((name for name in _WHOLE_RUN if name in names), None)
    # A region that was never entered has only zeros, or nan.
    regions = {
        name: _valid_metrics(row, builder)
        for name, row in records.items()
        if row.get("elapsedTime") != 0
    }
    processes = {
        name: [_valid_metrics(row, builder) for row in rows]
        for name, rows in process_records.items()
    }
    everything = [*regions.values(), *(row for rows in processes.values() for row in rows)]

    about = records.get(whole or names[0], {}) | as_dict(document.get("resources"))
    ranks = parse_whole_number(about.get("numMpiRanks", about.get("numRanks")))
    has_mpi = (
        bool(ranks) if ranks is not None else _is_used(_MPI, everything) or "popMetrics" in document
    )
    unused = (set() if has_mpi else _MPI) | (set() if _is_used(_OPENMP, everything) else _OPENMP)

    def state(figures: dict[str, float], track: int, name: str) -> None:
        for key, value in figures.items():
            if key not in unused:
                builder.state(key, value, track, "" if name == whole else name or "[unnamed]")

    for name, figures in regions.items():
        _fix_serial_time(figures, processes.get(name, []), builder)
        state(figures, NONE, name)
    tracks: dict[int, int] = {}
    for name, rows in process_records.items():
        for position, (row, figures) in enumerate(zip(rows, processes[name], strict=True)):
            rank = parse_whole_number(row.get("rank", position))
            if rank is None and has_mpi:
                builder.incomplete("Processes without a valid rank were left out.")
                continue
            key = position if rank is None else rank
            if key not in tracks:
                host, pid = str(row.get("hostname") or ""), parse_whole_number(row.get("pid"))
                # Containers give the same pid to several ranks.
                ident = key if has_mpi or pid is None else pid
                tracks[key] = process_track(builder, host, ident, rank if has_mpi else None)
            state(figures, tracks[key], name)
    if not tracks:
        pooled_thread(builder, ranks or 0)
    elif has_mpi:
        builder.world_size = max(ranks or 0, max(tracks) + 1)
    overall = [regions.get(whole, {}), *processes.get(whole, [])] if whole else []
    set_elapsed(
        builder, max((row.get(StatedKey.ELAPSED, 0) for row in overall), default=0) * NS_PER_S
    )
    _add_facts(document, builder)


def _add_facts(document: TalpRecord, builder: RunBuilder) -> None:
    producer = f"TALP, DLB {document['dlbVersion']}" if "dlbVersion" in document else "TALP"
    builder.fact(FactGroup.SESSION, "Producer", producer)
    if "timestamp" in document:
        builder.fact(FactGroup.SESSION, "Recorded", document["timestamp"])
    # TALP-Pages adds these.
    metadata = as_dict(document.get("metadata"))
    for key, value in metadata.items():
        builder.fact(FactGroup.SESSION, key, value)
    if isinstance(commit := metadata.get("gitCommit"), str) and commit:
        builder.labels["revision"] = commit[:8]

"""Reads the parts of an export in order, and finds each process's rank."""

import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import Level
from reportgen.readers.common.launchers import MAX_RANKS, rank_and_size
from reportgen.readers.formats.nsys import api_calls, cpu, diagnostics
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.device_work import DeviceWork, read_device_work
from reportgen.readers.formats.nsys.export import export_report
from reportgen.readers.formats.nsys.hardware import Hardware
from reportgen.readers.formats.nsys.memory import Allocations
from reportgen.readers.formats.nsys.mpi import MpiWriter, read_mpi
from reportgen.readers.formats.nsys.nccl import Nccl
from reportgen.readers.formats.nsys.nvtx import Nvtx
from reportgen.readers.formats.nsys.openmp import OpenMpWriter
from reportgen.readers.formats.nsys.settings import CaptureSettings
from reportgen.readers.formats.nsys.system_calls import write_system_calls
from reportgen.readers.formats.nsys.tables import ColumnArrays, ExportTables
from reportgen.readers.formats.nsys.tracks import NsysTracks, process_key
from reportgen.readers.signatures.nsys import is_report
from reportgen.readers.source import Source
from reportgen.readers.sqlite import open_database

_THREAD_NAME = re.compile(r"MPI Rank (\d{1,7})")

# Times above this count from 1970 already, as with `--ts-normalize`.
_EPOCH_NS = 10**18
_MAX_LISTED = 40


def find_ranks(
    tables: ExportTables,
    environment: dict[str, str],
    thread_names: dict[int, str],
    nccl_ranks: dict[int, tuple[int, int]],
    workers: list[Array],
) -> tuple[dict[int, int], int | None]:
    """Ranks by process key, and the job's size.

    `workers` are the global ids in several tables, those that tell most of a process first.
    """
    named = {
        tid: int(m[1]) for tid, name in thread_names.items() if (m := _THREAD_NAME.match(name))
    }
    named |= dict(tables.records("MPI_RANKS", "globalTid", "rank"))
    keys = process_key(np.array(list(named), np.int64)).tolist()
    ranks = {k: rank for k, rank in zip(keys, named.values(), strict=True) if 0 <= rank < MAX_RANKS}
    own, size = rank_and_size(environment)
    if ranks:
        sizes = tables.records("MPI_COMMUNICATORS", "parentHandle", "size")
        stated = [count for parent, count in sizes if parent == 0 and count <= MAX_RANKS]
        # The variables may be those of the batch script that called mpirun.
        size = max(stated, default=size if set(ranks.values()) == {own} else None)
        return ranks, size if size and size > max(ranks.values()) else None
    busiest = next((ids for ids in workers if len(ids)), np.zeros(0, np.int64))
    processes = np.unique(process_key(busiest)).tolist()
    if own is not None and len(processes) == 1 and (size is None or size > max(own, 1)):
        return {processes[0]: own}, size
    ranks = {key: rank for key, (rank, _) in nccl_ranks.items()}
    counts = {count for _, count in nccl_ranks.values()}
    if len(counts) == 1 and len(set(ranks.values())) == len(ranks):
        return ranks, counts.pop()
    return {}, None


def read(source: Source, builder: RunBuilder) -> None:
    with ExitStack() as cleanup:
        path = None
        if is_report(source):
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="reportgen-"))
            path = export_report(source, Path(folder))
        database = cleanup.enter_context(open_database(source, path))
        if "StringIds" not in database.tables:
            cause = source.damage or "it has no table StringIds"
            raise source.error(f"is no export of Nsight Systems or Asight: {cause}")
        _read_tables(ExportTables(database, builder), builder)


def _read_tables(tables: ExportTables, builder: RunBuilder) -> None:
    settings, work, runtime = (
        CaptureSettings(tables),
        read_device_work(tables),
        api_calls.read_runtime(tables),
    )
    nvtx, mpi_rows, samples = Nvtx(tables), read_mpi(tables), cpu.read_samples(tables)
    nccl = Nccl(nvtx)
    traced = [runtime["globalTid"], nvtx.rows["globalTid"]]
    traced = traced if mpi_rows is None else [mpi_rows["globalTid"].to_numpy(), *traced]
    workers = [work["KERNEL"]["globalPid"], *traced, samples["globalTid"]]
    workers = [pd.unique(ids[ids >= 0]) for ids in workers]
    ranks, builder.world_size = find_ranks(
        tables, settings.environment, nvtx.thread_names, nccl.ranks, workers
    )
    layout = NsysTracks(tables, builder, settings.host, ranks, nvtx.thread_names)
    for key in sorted(ranks, key=ranks.__getitem__):
        layout.process(key)
    capture = Capture(tables, builder, layout)

    # Callers come before what they may call.
    nvtx.write(
        capture, next((row[0] for row in tables.records("ANALYSIS_DETAILS", "duration")), None)
    )
    openmp = OpenMpWriter(capture)
    mpi = None if mpi_rows is None else MpiWriter(capture, mpi_rows)
    traced += [openmp.threads, *api_calls.write_libraries(capture)]
    runtime_calls = api_calls.write_runtime(capture, runtime)
    write_system_calls(capture, np.concatenate([pd.unique(ids) for ids in traced]))
    devices = DeviceWork(capture, runtime_calls, nccl)
    devices.write(work)
    allocations = Allocations(capture, runtime_calls)
    cpu.write_samples(capture, samples)
    cpu.write_switches(capture)
    hardware = Hardware(capture)
    hardware.write_metrics()
    api_calls.write_overhead(capture)

    row_of = capture.store_spans()
    devices.write_flows(row_of)
    allocations.write(row_of)
    openmp.write_teams()
    if mpi:
        mpi.write(row_of)
    hardware.write_facts()
    settings.write_facts(builder)
    diagnostics.write_logs(capture)
    diagnostics.write_diagnostics(capture, len(samples["start"]) > 0)
    _set_clock(capture)
    _explain_omissions(capture, work, runtime)


def _set_clock(capture: Capture) -> None:
    builder, tables = capture.builder, capture.tables
    builder.extent = capture.extent
    origins = tables.records("TARGET_INFO_SESSION_START_TIME", "utcEpochNs")
    origin = next((time for (time,) in origins if 0 < time < 4 * _EPOCH_NS), None)
    builder.epoch_offset_ns = 0 if (tables.typical_time or 0) >= _EPOCH_NS else origin


def _explain_omissions(
    capture: Capture, work: dict[str, ColumnArrays], runtime: ColumnArrays
) -> None:
    builder, tables = capture.builder, capture.tables
    if not (len(work["KERNEL"]["start"]) or len(work["GRAPH_TRACE"]["start"])):
        names = map(tables.text, pd.unique(runtime["nameId"]).tolist())
        if tables.is_asight and (capture.extent or tables.has("CUPTI_ACTIVITY_KIND_KERNEL")):
            builder.note(
                Level.WARNING,
                "The export holds no kernels. Asight leaves them out when it cannot calibrate the "
                "device's clock, so this does not show that the device was idle.",
            )
        elif any("Launch" in name for name in names):
            builder.note(
                Level.WARNING,
                "Kernels were launched, but the export holds none, so the device was busier than "
                "it seems. The profiler's own messages may say why.",
            )
    if unread := tables.unread():
        more = f" and {len(unread) - _MAX_LISTED} more" if len(unread) > _MAX_LISTED else ""
        message = f"These tables were not understood: {', '.join(unread[:_MAX_LISTED])}{more}."
        builder.note(Level.WARNING if tables.is_asight else Level.INFO, message)

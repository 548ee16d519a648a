"""The order in which the parts of an export are read."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import Level
from reportgen.readers.nsys import calls, cpu, output
from reportgen.readers.nsys.capture import Capture
from reportgen.readers.nsys.device_work import DeviceWork, read_device_work
from reportgen.readers.nsys.exporting import export
from reportgen.readers.nsys.hardware import Hardware
from reportgen.readers.nsys.layout import Layout
from reportgen.readers.nsys.memory import Allocations
from reportgen.readers.nsys.mpi import Mpi, read_mpi
from reportgen.readers.nsys.nccl import Nccl
from reportgen.readers.nsys.nvtx import Nvtx
from reportgen.readers.nsys.openmp import OpenMp
from reportgen.readers.nsys.ranks import find_ranks
from reportgen.readers.nsys.settings import Settings
from reportgen.readers.nsys.system_calls import write_system_calls
from reportgen.readers.nsys.tables import Rows, Tables
from reportgen.readers.signatures.nsys import is_report
from reportgen.readers.source import Source
from reportgen.readers.sqlite import open_database

# Times above this count from 1970 already, as with `--ts-normalize`.
_EPOCH_NS = 10**18
_MOST_LISTED = 40


def read(source: Source, builder: RunBuilder) -> None:
    with ExitStack() as cleanup:
        path = None
        if is_report(source):
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="reportgen-"))
            path = export(source, Path(folder))
        database = cleanup.enter_context(open_database(source, path))
        if "StringIds" not in database.tables:
            cause = source.damage or "it has no table StringIds"
            raise source.error(f"is no export of Nsight Systems or Asight: {cause}")
        _read_tables(Tables(database, builder), builder)


def _read_tables(tables: Tables, builder: RunBuilder) -> None:
    settings, work, runtime = Settings(tables), read_device_work(tables), calls.read_runtime(tables)
    nvtx, mpi_rows, samples = Nvtx(tables), read_mpi(tables), cpu.read_samples(tables)
    nccl = Nccl(nvtx)
    traced = [runtime["globalTid"], nvtx.rows["globalTid"]]
    traced = traced if mpi_rows is None else [mpi_rows["globalTid"].to_numpy(), *traced]
    workers = [work["KERNEL"]["globalPid"], *traced, samples["globalTid"]]
    workers = [pd.unique(ids[ids >= 0]) for ids in workers]
    ranks, builder.world_size = find_ranks(
        tables, settings.environment, nvtx.thread_names, nccl.ranks, workers
    )
    layout = Layout(tables, builder, settings.host, ranks, nvtx.thread_names)
    for key in sorted(ranks, key=ranks.__getitem__):
        layout.process(key)
    capture = Capture(tables, builder, layout)

    # Callers come before what they may call.
    nvtx.write(
        capture, next((row[0] for row in tables.records("ANALYSIS_DETAILS", "duration")), None)
    )
    openmp = OpenMp(capture)
    mpi = None if mpi_rows is None else Mpi(capture, mpi_rows)
    traced += [openmp.threads, *calls.write_libraries(capture)]
    runtime_calls = calls.write_runtime(capture, runtime)
    write_system_calls(capture, np.concatenate([pd.unique(ids) for ids in traced]))
    devices = DeviceWork(capture, runtime_calls, nccl)
    devices.write(work)
    allocations = Allocations(capture, runtime_calls)
    cpu.write_samples(capture, samples)
    cpu.write_switches(capture)
    hardware = Hardware(capture)
    hardware.write_metrics()
    calls.write_overhead(capture)

    row_of = capture.store_spans()
    devices.write_flows(row_of)
    allocations.write(row_of)
    openmp.write_teams()
    if mpi:
        mpi.write(row_of)
    hardware.write_facts()
    settings.write_facts(builder)
    output.write_logs(capture)
    output.write_diagnostics(capture, len(samples["start"]) > 0)
    _set_clock(capture)
    _explain_omissions(capture, work, runtime)


def _set_clock(capture: Capture) -> None:
    builder, tables = capture.builder, capture.tables
    builder.extent = capture.extent
    origins = tables.records("TARGET_INFO_SESSION_START_TIME", "utcEpochNs")
    origin = next((time for (time,) in origins if 0 < time < 4 * _EPOCH_NS), None)
    builder.epoch_offset_ns = 0 if (tables.typical_time or 0) >= _EPOCH_NS else origin


def _explain_omissions(capture: Capture, work: dict[str, Rows], runtime: Rows) -> None:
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
        more = f" and {len(unread) - _MOST_LISTED} more" * (len(unread) > _MOST_LISTED)
        message = f"These tables were not understood: {', '.join(unread[:_MOST_LISTED])}{more}."
        builder.note(Level.WARNING if tables.is_asight else Level.INFO, message)

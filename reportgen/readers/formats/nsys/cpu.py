"""Samples of the processors, and which thread ran when."""

import numpy as np

from reportgen.model.columns import Array, null_where
from reportgen.model.schema import NONE
from reportgen.readers.formats.nsys.call_chains import CallChains
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tables import ColumnArrays, ExportTables, take_rows


def _cores(cpu: Array) -> Array:
    return null_where(cpu.astype(np.int32), (cpu < 0) | (cpu >= 1 << 20))


def read_samples(tables: ExportTables) -> ColumnArrays:
    rows = tables.events("COMPOSITE_EVENTS", "id", "cpu", "globalTid", "cpuCycles")
    # A row without cycles is a call stack that was taken when the thread left its core.
    return take_rows(rows, rows["cpuCycles"] != 0)


def write_samples(capture: Capture, rows: ColumnArrays) -> None:
    """What triggers a sample is not stated as data, so they are counted and not timed."""
    builder, count = capture.builder, len(rows["start"])
    stack = CallChains(capture, "SAMPLING_CALLCHAINS", sampled=True).stacks(rows["id"])
    if not count:
        return
    if (stack == NONE).any():
        stack[stack == NONE] = builder.stack([capture.frame("[no stack]", "")])
    capture.cover(rows["start"])
    builder.set_table(
        "samples",
        track=capture.layout.threads(rows["globalTid"]),
        time=rows["start"],
        stack=stack,
        metric=np.full(count, builder.metric("samples", "count", sampled=True)),
        weight=np.ones(count),
        core=_cores(rows["cpu"]),
    )


def write_switches(capture: Capture) -> None:
    rows = capture.tables.events("SCHED_EVENTS", "cpu", "isSchedIn", "globalTid")
    if capture.layout.processes:
        rows = take_rows(rows, capture.layout.is_known(rows["globalTid"]))
    rows = take_rows(rows, np.argsort(rows["start"], kind="stable"))
    capture.cover(rows["start"])
    capture.builder.set_table(
        "switches",
        track=capture.layout.threads(rows["globalTid"]),
        time=rows["start"],
        core=_cores(rows["cpu"]),
        running=rows["isSchedIn"] > 0,
    )

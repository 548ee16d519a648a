"""From PresentMon's rows to frames, each with a span on its swap chain's track."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, unless
from reportgen.model.operations import Op
from reportgen.model.schema import FactGroup, Level, TrackKind
from reportgen.readers.pacing import VSYNC, distinct_refreshes
from reportgen.readers.presentmon.columns import Columns
from reportgen.readers.presentmon.refresh import periods
from reportgen.readers.signatures.graphics import presentmon_header
from reportgen.readers.source import Source
from reportgen.readers.tabular.rows import Table, read_table

_FRAME_TIME = ("MsBetweenAppStart", "FrameTime")
_OWN_FRAMES = ("", "application", "notset", "unspecified", "unknown", "na")
_COMPOSITOR = "dwm.exe"
# A frame that follows the last by this many budgets has missed a refresh.
_MISSED = 1.5
_FACTS = {"Graphics API": ("PresentRuntime", "Runtime"), "Present mode": ("PresentMode",)}


def read(source: Source, builder: RunBuilder) -> None:
    if (header := presentmon_header(source)) is None:
        raise source.error("has no header with the columns ProcessID and SwapChainAddress")
    columns = Columns(_whole_rows(read_table(source, header, builder)))
    if not columns.has(*_FRAME_TIME, "MsBetweenPresents"):
        raise source.error(
            f"line {header.line}: no column holds the frame time; "
            "MsBetweenAppStart, FrameTime or MsBetweenPresents is needed"
        )
    frames = _identities(columns)
    frames = frames.assign(**_times(columns, frames["number"].to_numpy(), builder))
    usable = (frames["time"].abs() < 2.0**61) & frames["duration"].notna() & (frames["pid"] != "")
    builder.skipped("Rows without a process or a time were skipped.", (~usable).sum(), len(usable))
    if usable.any():
        _store(frames[usable].sort_values(["number", "time"], kind="stable"), builder)
    builder.fact(FactGroup.SESSION, "Producer", "PresentMon")
    for label, names in _FACTS.items():
        if values := sorted(set(columns.text(*names).unique()) - {""}):
            builder.fact(FactGroup.SESSION, label, ", ".join(values[:20]))


def _whole_rows(table: Table) -> Table:
    """PresentMon fills every cell, and leaves half a line when it is killed."""
    rows = table.rows
    filled = rows.iloc[:-1].notna().all().to_numpy()
    if len(rows) < 2 or not filled.any():
        return table
    last = rows.iloc[-1, np.flatnonzero(filled)[-1]]
    if pd.isna(last) or str(last) == "N":
        table.builder.incomplete(f"Line {rows.index[-1]}, the last, is cut off and was skipped.")
        return replace(table, rows=rows.iloc[:-1])
    return table


def _identities(columns: Columns) -> pd.DataFrame:
    address = columns.text("SwapChainAddress").str.replace(r"^0[xX]0*(?=.)", "0x", regex=True)
    kind = columns.text("FrameType")
    # Frames that a driver generates have no CPU work, and would hide the program's own pace.
    generated = (" (" + kind + ")").where(~kind.str.casefold().isin(_OWN_FRAMES), "")
    frames = pd.DataFrame(
        {
            "application": columns.text("Application"),
            "pid": columns.text("ProcessID").str.replace(r"[.,]0{1,2}$|\W", "", regex=True),
            "series": "swap chain " + address + generated,
            "interval": np.nan_to_num(columns.number("SyncInterval")).clip(0, 4),
            "composed": columns.text("PresentMode").str.casefold().str.startswith("composed"),
        }
    )
    return frames.assign(number=frames.groupby(["pid", "series"]).ngroup())


def _either(*choices: Array | None) -> Array:
    """For each row, the first value that is known."""
    result, *others = (choice for choice in choices if choice is not None)
    for other in others:
        result = np.where(np.isnan(result), other, result)
    return result


def _times(columns: Columns, series: Array, builder: RunBuilder) -> dict[str, Array]:
    def previous(values: Array) -> Array:
        return pd.Series(values).groupby(series).shift().to_numpy()

    own, between = columns.duration(*_FRAME_TIME), columns.duration("MsBetweenPresents")
    busy, in_present = columns.duration("MsCPUBusy", "CPUBusy"), columns.duration("MsInPresentAPI")
    start = columns.clock(series, previous(own), of_cpu=True)
    presented = columns.clock(series, between, of_cpu=False)
    duration = _either(own, between)
    if start is None and presented is None:
        message = (
            "No column gives usable times, as when a spreadsheet has rounded them. Each swap "
            "chain's frames are laid end to end from 0; their lengths are exact."
        )
        builder.note(Level.WARNING, message)
        start = pd.Series(duration).groupby(series).cumsum().to_numpy() - duration
    # Without a CPU start, a frame runs from one present call to the next. It then holds the
    # wait in the call before its own.
    from_presents = np.maximum(between - _either(previous(in_present), in_present), 0)
    lead = np.where(np.isnan(own), between, _either(busy, own))
    start = _either(start, None if presented is None else presented - lead)
    presented = _either(presented, start + lead)

    gpu_start = _either(
        start + columns.duration("MsGPULatency", "GPULatency", signed=True),
        presented + columns.duration("MsUntilRenderStart", signed=True),
    )
    gpu_end = presented + columns.duration("MsUntilRenderComplete", signed=True)
    displayed = _either(
        presented + columns.duration("MsUntilDisplayed"), start + columns.duration("DisplayLatency")
    )
    if columns.has("Dropped"):
        dropped = columns.text("Dropped").str.casefold().isin(["1", "1.0", "true"]).to_numpy(float)
    elif columns.has("MsUntilDisplayed", "DisplayLatency"):
        dropped = np.isnan(displayed).astype(float)
    else:
        dropped = np.full(len(series), np.nan)
    return {
        "time": start,
        "duration": duration,
        "cpu_busy": np.where(np.isnan(own), from_presents, busy),
        "presented": presented,
        "gpu_start": gpu_start,
        "gpu_duration": _either(
            columns.duration("MsGPUTime", "GPUTime"), np.maximum(gpu_end - gpu_start, 0)
        ),
        "gpu_busy": columns.duration("MsGPUBusy", "GPUBusy", "MsGPUActive"),
        "displayed": np.where(dropped == 1, np.nan, displayed),
        "dropped": dropped,
    }


def _whole(values: "Array | pd.Series[float]") -> Array:
    values = np.asarray(values)
    absent = ~(np.abs(values) < 2.0**62)
    return unless(np.rint(np.where(absent, 0, values)).astype(np.int64), absent)


def _store(frames: pd.DataFrame, builder: RunBuilder) -> None:
    series, shown, interval = (
        frames[key].to_numpy() for key in ("number", "displayed", "interval")
    )
    processes, chains = np.zeros((2, series.max() + 1), np.int32)
    for row in frames.drop_duplicates("number").to_dict("records"):
        process = builder.track(TrackKind.PROCESS, row["pid"], row["application"])
        processes[row["number"]] = process
        chains[row["number"]] = builder.track(TrackKind.THREAD, row["series"], "", process)

    on_refresh = ~np.isnan(shown) & ((interval > 0) | frames["composed"].to_numpy())
    period = periods(series, shown, on_refresh, interval)
    budget = np.where(interval > 0, period * interval, np.nan)
    is_compositor = (frames["application"].str.casefold() == _COMPOSITOR).to_numpy()
    before = frames.groupby("number")["displayed"].ffill().groupby(series).shift().to_numpy()
    # The compositor draws only when something has changed, so its pauses are no delays.
    unjudged = np.isnan(budget) | is_compositor
    times = ("time", "duration", "cpu_busy", "presented", "displayed")
    values = {key: _whole(frames[key]) for key in (*times, "gpu_start", "gpu_duration", "gpu_busy")}
    builder.set_table(
        "presents",
        track=processes[series],
        series=frames["series"].tolist(),
        budget=_whole(budget),
        dropped=unless((frames["dropped"] == 1).to_numpy(), frames["dropped"].isna().to_numpy()),
        late=unless(shown - before > _MISSED * budget, unjudged),
        compositor=is_compositor,
        **values,
    )
    start, duration = np.asarray(values["time"]), np.asarray(values["duration"])
    # Rounding lets a frame end a moment after the next one starts.
    room = np.where(np.diff(series, append=-1) == 0, np.diff(start, append=0), duration)
    frame = builder.frame(builder.function("Frame", op=Op.ANNOTATION))
    builder.set_spans(
        track=chains[series],
        start=start,
        duration=np.minimum(duration, room),
        frame=np.full(len(start), frame, np.int32),
    )
    refreshes = distinct_refreshes(np.ma.compressed(_whole(shown[on_refresh & ~np.isnan(period)])))
    builder.set_table("marks", time=refreshes, name=[VSYNC] * len(refreshes))
    last = np.concatenate([start + duration, np.ma.compressed(values["displayed"])])
    builder.extent = int(start.min()), int(last.max())

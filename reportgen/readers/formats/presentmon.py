"""PresentMon's CSV files: a frame for each row, with a span on its swap chain's track."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, null_where
from reportgen.model.operations import Op
from reportgen.model.schema import FactGroup, Level, TrackKind
from reportgen.readers.common.frame_pacing import VSYNC, distinct_refreshes
from reportgen.readers.signatures.graphics import presentmon_header
from reportgen.readers.source import Source
from reportgen.readers.tabular.numbers import numbers
from reportgen.readers.tabular.rows import InputTable, as_text_column, read_table

_NS_PER_MS = 1e6
_MAX_DURATION_NS = 1e16
# Each with the nanoseconds that one of its units usually is.
_CPU_CLOCKS = {
    **dict.fromkeys(("CPUStartTime", "CPUStartTimeInMs"), 1e6),
    **dict.fromkeys(("CPUStartQPCTime", "CPUStartQPCTimeInMs"), 1e6),
    "CPUStartTimeInSeconds": 1e9,
    "CPUStartQPC": 100.0,
    "CPUStartDateTime": 1.0,
}
_PRESENT_CLOCKS = {
    "TimeInSeconds": 1e9,
    "TimeInMs": 1e6,
    "TimeInQPC": 100.0,
    "QPCTime": 100.0,
    "TimeInDateTime": 1.0,
}
_CLOCK_TOLERANCE = 0.02


_MIN_GAPS = 5
# The share of a period by which a refresh may be off, and the share of gaps that must fit.
_JITTER, _FITTING = 0.08, 0.85
_MAX_PERIOD_NS = 1e9 / 23

_FRAME_TIME = ("MsBetweenAppStart", "FrameTime")
_OWN_FRAMES = ("", "application", "notset", "unspecified", "unknown", "na")
_COMPOSITOR = "dwm.exe"
# A frame that follows the last by this many budgets has missed a refresh.
_MISSED = 1.5
_FACTS = {"Graphics API": ("PresentRuntime", "Runtime"), "Present mode": ("PresentMode",)}


def _heading_key(heading: object) -> str:
    return re.sub(r"[\W_]", "", str(heading)).casefold()


class PresentMonColumns:
    """The columns of all versions under one set of names. Times are nanoseconds, or NaN."""

    def __init__(self, table: InputTable) -> None:
        self._table = table
        self._cells = {_heading_key(heading): cells for heading, cells in table.rows.items()}
        self._length = len(table.rows)

    def cells(self, *names: str) -> "pd.Series[Any] | None":
        return next(
            (self._cells[key] for key in map(_heading_key, names) if key in self._cells), None
        )

    def has(self, *names: str) -> bool:
        return self.cells(*names) is not None

    def text(self, *names: str) -> "pd.Series[str]":
        cells = self.cells(*names)
        values = (
            [""] * self._length
            if cells is None
            else as_text_column(cells).fill_null("").to_pandas()
        )
        return pd.Series(values, dtype="str")

    def number(self, *names: str) -> Array:
        if (cells := self.cells(*names)) is None:
            return np.full(self._length, np.nan)
        beside = [self.cells("MsBetweenPresents", "FrameTime"), self.cells("MsGPUBusy", "GPUBusy")]
        values = numbers(self._table, cells, beside=beside).cast("float64", safe=False)
        return np.array(values.to_numpy())

    def duration(self, *names: str, signed: bool = False) -> Array:
        with np.errstate(over="ignore"):
            values = self.number(*names) * _NS_PER_MS
        wrong = (np.abs(values) > _MAX_DURATION_NS) | ((values < 0) & (not signed))
        message = "Durations that are negative or last for months were left out."
        self._table.builder.repaired(message, wrong.sum())
        return np.where(wrong, np.nan, values)

    def clock(self, series: Array, since_previous: Array, *, of_cpu: bool) -> Array | None:
        """When each frame's CPU work starts, or when it is presented.

        The file tells neither the rate of its ticks nor, reliably, the unit. Both follow from
        `since_previous`, the time since the same moment of the row before in the series.
        """
        for name, usual in (_CPU_CLOCKS if of_cpu else _PRESENT_CLOCKS).items():
            if not self.has(name) or np.isnan(values := self._readings(name)).all():
                continue
            steps = pd.Series(values).groupby(series).diff().to_numpy()
            known = ~np.isnan(steps) & (since_previous > 0)
            if not known.any():
                if "QPC" in name:
                    message = "The rate of the QPC ticks is taken to be 10 MHz."
                    self._table.builder.note(Level.INFO, message)
                return values * usual
            rates = since_previous[known] / np.where(steps[known] > 0, steps[known], np.inf)
            rate = float(np.median(rates))
            if rate > 0 and (np.abs(rates / rate - 1) < _CLOCK_TOLERANCE).mean() >= 0.5:
                power = 10.0 ** round(np.log10(rate))
                return values * (power if abs(rate / power - 1) < _CLOCK_TOLERANCE / 4 else rate)
        return None

    def _readings(self, name: str) -> Array:
        if "DateTime" not in name:
            values = self.number(name)
            return np.where(np.abs(values) < 2.0**63, values, np.nan)
        dates = pd.to_datetime(self.text(name), format="%Y-%m-%d %H:%M:%S.%f", errors="coerce")
        return ((dates - dates.min()).dt.total_seconds() * 1e9).to_numpy()


def refresh_period(shown: Array, interval: float = 1) -> float:
    """The period of which the gaps are multiples. NaN if there is none, as with a variable rate.

    `interval` is the least number of refreshes between two of these frames.
    """
    gaps = np.diff(distinct_refreshes(shown))
    if len(gaps) < _MIN_GAPS:
        return np.nan
    shortest = np.quantile(gaps, 0.1, method="lower")
    period = float(np.median(gaps[np.abs(gaps / shortest - 1) < 2 * _JITTER])) / interval
    counts = gaps / period
    fits = (np.abs(counts - np.round(counts)) < _JITTER) & (counts > 0.5)
    return period if fits.mean() >= _FITTING and period <= _MAX_PERIOD_NS else np.nan


def refresh_periods(series: Array, shown: Array, on_refresh: Array, interval: Array) -> Array:
    """Each frame's period: that of all programs together, or with several displays its own."""
    result = np.full(len(series), np.nan)
    common = refresh_period(shown[on_refresh], max(1, interval[on_refresh].min(initial=4)))
    if not np.isnan(common):
        return np.full(len(series), common)
    for number in np.unique(series[on_refresh]).tolist():
        own = on_refresh & (series == number)
        result[series == number] = refresh_period(shown[own], max(1, interval[own].min()))
    return result


def read(source: Source, builder: RunBuilder) -> None:
    if (header := presentmon_header(source)) is None:
        raise source.error("has no header with the columns ProcessID and SwapChainAddress")
    columns = PresentMonColumns(_drop_cut_off_row(read_table(source, header, builder)))
    if not columns.has(*_FRAME_TIME, "MsBetweenPresents"):
        raise source.error(
            f"line {header.line}: no column holds the frame time; "
            "MsBetweenAppStart, FrameTime or MsBetweenPresents is needed"
        )
    frames = _swap_chains(columns)
    frames = frames.assign(**_frame_times(columns, frames["number"].to_numpy(), builder))
    usable = (frames["time"].abs() < 2.0**61) & frames["duration"].notna() & (frames["pid"] != "")
    builder.skipped("Rows without a process or a time were skipped.", (~usable).sum(), len(usable))
    if usable.any():
        _store_frames(frames[usable].sort_values(["number", "time"], kind="stable"), builder)
    builder.fact(FactGroup.SESSION, "Producer", "PresentMon")
    for label, names in _FACTS.items():
        if values := sorted(set(columns.text(*names).unique()) - {""}):
            builder.fact(FactGroup.SESSION, label, ", ".join(values[:20]))


def _drop_cut_off_row(table: InputTable) -> InputTable:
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


def _swap_chains(columns: PresentMonColumns) -> pd.DataFrame:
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


def _coalesce(*choices: Array | None) -> Array:
    """For each row, the first value that is known."""
    result, *others = (choice for choice in choices if choice is not None)
    for other in others:
        result = np.where(np.isnan(result), other, result)
    return result


def _frame_times(
    columns: PresentMonColumns, series: Array, builder: RunBuilder
) -> dict[str, Array]:
    def previous(values: Array) -> Array:
        return pd.Series(values).groupby(series).shift().to_numpy()

    own, between = columns.duration(*_FRAME_TIME), columns.duration("MsBetweenPresents")
    busy, in_present = columns.duration("MsCPUBusy", "CPUBusy"), columns.duration("MsInPresentAPI")
    start = columns.clock(series, previous(own), of_cpu=True)
    presented = columns.clock(series, between, of_cpu=False)
    duration = _coalesce(own, between)
    if start is None and presented is None:
        message = (
            "No column gives usable times, as when a spreadsheet has rounded them. Each swap "
            "chain's frames are laid end to end from 0; their lengths are exact."
        )
        builder.note(Level.WARNING, message)
        start = pd.Series(duration).groupby(series).cumsum().to_numpy() - duration
    # Without a CPU start, a frame runs from one present call to the next. It then holds the
    # wait in the call before its own.
    from_presents = np.maximum(between - _coalesce(previous(in_present), in_present), 0)
    lead = np.where(np.isnan(own), between, _coalesce(busy, own))
    start = _coalesce(start, None if presented is None else presented - lead)
    presented = _coalesce(presented, start + lead)

    gpu_start = _coalesce(
        start + columns.duration("MsGPULatency", "GPULatency", signed=True),
        presented + columns.duration("MsUntilRenderStart", signed=True),
    )
    gpu_end = presented + columns.duration("MsUntilRenderComplete", signed=True)
    displayed = _coalesce(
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
        "gpu_duration": _coalesce(
            columns.duration("MsGPUTime", "GPUTime"), np.maximum(gpu_end - gpu_start, 0)
        ),
        "gpu_busy": columns.duration("MsGPUBusy", "GPUBusy", "MsGPUActive"),
        "displayed": np.where(dropped == 1, np.nan, displayed),
        "dropped": dropped,
    }


def _round_to_int64(values: "Array | pd.Series[float]") -> Array:
    values = np.asarray(values)
    absent = ~(np.abs(values) < 2.0**62)
    return null_where(np.rint(np.where(absent, 0, values)).astype(np.int64), absent)


def _store_frames(frames: pd.DataFrame, builder: RunBuilder) -> None:
    series, shown, interval = (
        frames[key].to_numpy() for key in ("number", "displayed", "interval")
    )
    processes, chains = np.zeros((2, series.max() + 1), np.int32)
    for row in frames.drop_duplicates("number").to_dict("records"):
        process = builder.track(TrackKind.PROCESS, row["pid"], row["application"])
        processes[row["number"]] = process
        chains[row["number"]] = builder.track(TrackKind.THREAD, row["series"], "", process)

    on_refresh = ~np.isnan(shown) & ((interval > 0) | frames["composed"].to_numpy())
    period = refresh_periods(series, shown, on_refresh, interval)
    budget = np.where(interval > 0, period * interval, np.nan)
    is_compositor = (frames["application"].str.casefold() == _COMPOSITOR).to_numpy()
    before = frames.groupby("number")["displayed"].ffill().groupby(series).shift().to_numpy()
    # The compositor draws only when something has changed, so its pauses are no delays.
    unjudged = np.isnan(budget) | is_compositor
    times = ("time", "duration", "cpu_busy", "presented", "displayed")
    values = {
        key: _round_to_int64(frames[key])
        for key in (*times, "gpu_start", "gpu_duration", "gpu_busy")
    }
    builder.set_table(
        "presents",
        track=processes[series],
        series=frames["series"].tolist(),
        budget=_round_to_int64(budget),
        dropped=null_where(
            (frames["dropped"] == 1).to_numpy(), frames["dropped"].isna().to_numpy()
        ),
        late=null_where(shown - before > _MISSED * budget, unjudged),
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
    refreshes = distinct_refreshes(
        np.ma.compressed(_round_to_int64(shown[on_refresh & ~np.isnan(period)]))
    )
    builder.set_table("marks", time=refreshes, name=[VSYNC] * len(refreshes))
    last = np.concatenate([start + duration, np.ma.compressed(values["displayed"])])
    builder.extent = int(start.min()), int(last.max())

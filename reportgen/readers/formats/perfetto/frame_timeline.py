"""Android's frame timeline: when each frame was due, and what became of it."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.columns import Array, null_where
from reportgen.model.schema import Level
from reportgen.readers.common.frame_pacing import paced_durations, period_at
from reportgen.readers.common.protobuf import Message
from reportgen.readers.formats.chrome.events import TraceEvents
from reportgen.readers.formats.chrome.pairing import Intervals
from reportgen.readers.formats.perfetto.event_store import EventStore
from reportgen.readers.formats.perfetto.schema import decode_text
from reportgen.readers.formats.perfetto.tracks import PerfettoTracks

_LATE, _DROPPED = 2, 4
# Android's words, by their bit.
_JANK = {
    2: "SurfaceFlinger Scheduling",
    4: "Prediction Error",
    8: "Display HAL",
    16: "SurfaceFlinger CPU Deadline Missed",
    32: "SurfaceFlinger GPU Deadline Missed",
    64: "App Deadline Missed",
    128: "Buffer Stuffing",
    256: "Unknown Jank",
    512: "SurfaceFlinger Stuffing",
    1024: "Dropped Frame",
    4096: "App Resynced Jitter",
}
# Stuffing delays every frame alike, so that the picture stays smooth.
_VISIBLE_JANK = sum(_JANK) - 128 - 512
_COLUMNS = ("kind", "cookie", "time", "token", "display_token", "pid", "layer", "present", "jank")
_DRAWING = ("DrawFrame", "DrawFrames")


class FrameTimeline:
    def __init__(self, recording: EventStore) -> None:
        self._recording = recording
        self._starts: list[tuple[Any, ...]] = []
        self._ends: dict[int, int] = {}

    def add(self, event: Message, time: int) -> None:
        for field, frame in event.ListFields():
            if field.name == "end":
                self._ends[frame.cookie] = time
                continue
            is_surface = "surface" in field.name
            shown_in = frame.display_token if is_surface else frame.token
            layer = decode_text(frame.layer).removeprefix("TX - ") if is_surface else "display"
            about = (frame.token, shown_in, frame.pid, layer, frame.present, frame.jank)
            self._starts.append((field.name, frame.cookie, time, *about))
            if field.name == "display":
                self._recording.process_names.setdefault(frame.pid, "SurfaceFlinger")

    def finished(self) -> pd.DataFrame:
        """The expected and actual frames that have an end."""
        rows = [(*row, self._ends[row[1]]) for row in self._starts if row[1] in self._ends]
        message = "Frames that had not ended when the trace did were left out."
        self._recording.builder.note(Level.INFO, message, len(self._starts) - len(rows))
        return pd.DataFrame(rows, columns=[*_COLUMNS, "end"])


def predicted_refreshes(timeline: pd.DataFrame) -> Array:
    """SurfaceFlinger expects each of its frames to end at a refresh."""
    return timeline.loc[timeline["kind"] == "expected_display", "end"].to_numpy(np.int64)


def _render_thread_times(events: TraceEvents, intervals: Intervals) -> pd.DataFrame:
    """By process and token: when the render thread finished, and how long it awaited a buffer."""

    def named(*names: str) -> pd.DataFrame:
        chosen = np.array([kind.name in names for kind in events.kinds], bool)
        part = intervals.take(chosen[events.kind[intervals.event]] & ~intervals.unfinished)
        columns = {"row": events.row, "time": events.time, "token": events.ident}
        rows = pd.DataFrame({name: values[part.event] for name, values in columns.items()})
        return rows.assign(drawn=part.end).sort_values("time").reset_index(drop=True)

    draws, waits = named(*_DRAWING), named("dequeueBuffer")
    # The wait has a slice of the same name inside it.
    reach = waits.groupby("row")["drawn"].cummax()
    waits = waits[waits["drawn"] > reach.groupby(waits["row"]).shift(fill_value=0)]
    around = pd.merge_asof(waits, draws.reset_index(), on="time", by="row", suffixes=("", "_draw"))
    around = around[around["drawn"] <= around["drawn_draw"]]
    waited = (around["drawn"] - around["time"]).groupby(around["index"].astype(np.int64)).sum()
    draws["waited"] = waited.reindex(draws.index, fill_value=0)
    draws["pid"] = np.array([int(events.rows[row].pid or 0) for row in draws["row"]], np.int64)
    found = draws.groupby(["pid", "token"]).agg({"drawn": "max", "waited": "sum"})
    return found.astype("Int64")


def frames_of(
    timeline: pd.DataFrame,
    refreshes: Array,
    events: TraceEvents,
    intervals: Intervals,
    layout: PerfettoTracks,
) -> dict[str, Any]:
    """Columns of `presents`, if there are frames."""
    frames = timeline[timeline["kind"].isin(["display", "surface"])]
    if frames.empty:
        return {}
    frames = frames.sort_values(["pid", "layer", "time"])
    frames = frames.join(_render_thread_times(events, intervals), on=["pid", "token"])
    is_display = (frames["kind"] == "display").to_numpy()
    shown = frames[is_display].groupby("token")["end"].max().astype("Int64")
    start, end, jank = (frames[name].to_numpy(np.int64) for name in ("time", "end", "jank"))
    dropped = (frames["present"] == _DROPPED).to_numpy()
    is_visible = (jank & _VISIBLE_JANK) > 0
    period = period_at(refreshes, start)
    series = frames.groupby(["pid", "layer"]).ngroup().to_numpy()
    # An app's frame ends when both its render thread and the GPU have finished.
    drawn = frames["drawn"].where((frames["drawn"] >= start).fillna(False))
    gpu_time = (end - drawn).clip(lower=0).where(~dropped)
    tracks = {pid: layout.process(pid) for pid in frames["pid"].unique().tolist()}
    causes = {
        bits: ", ".join(word for bit, word in _JANK.items() if bits & bit) or None
        for bits in np.unique(jank).tolist()
    }
    return {
        "track": [tracks[pid] for pid in frames["pid"].tolist()],
        "series": frames["layer"].tolist(),
        "time": start,
        "duration": paced_durations(series, start, end, period),
        "budget": null_where(period, period == 0),
        "cpu_busy": (drawn - start - frames["waited"]).clip(lower=0),
        "presented": drawn.fillna(frames["end"]),
        "gpu_start": drawn.where(~dropped),
        "gpu_duration": gpu_time,
        "gpu_busy": gpu_time,
        "displayed": shown.reindex(frames["display_token"]).where(~dropped),
        "dropped": dropped,
        "late": (frames["present"] == _LATE).to_numpy() & is_visible,
        "cause": [causes[bits] for bits in jank.tolist()],
        "compositor": is_display,
    }

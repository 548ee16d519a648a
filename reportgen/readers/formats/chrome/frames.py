"""Chromium's frames, from its PipelineReporter spans, and the display's refreshes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, null_where
from reportgen.model.numbers import as_whole_number
from reportgen.readers.common.frame_pacing import (
    VSYNC,
    distinct_refreshes,
    paced_durations,
    period_at,
)
from reportgen.readers.formats.chrome.events import MISSING, EventKind, PidTid, TraceEvents
from reportgen.readers.formats.chrome.pairing import Intervals

_REPORTER = "PipelineReporter"
_TICKS = (
    *("ExternalBeginFrameSource::OnBeginFrame", "DelayBasedBeginFrameSource::OnTimerTick"),
    *("DisplayScheduler::BeginFrame", "BeginFrame"),
)
_CPU_STAGES = ("SendBeginMainFrameToCommit", "Commit", "EndCommitToActivation", "Activation")
_LAST_STAGE = "SubmitCompositorFrameToPresentationCompositorFrame"
# Of several reports on one frame, the last in this order gives its outcome.
_STATES = ("STATE_DROPPED", "STATE_PRESENTED_PARTIAL", "STATE_PRESENTED_ALL")
_DROPPED, _PARTIAL, _WHOLE = range(3)
_MAX_DELAY_NS = 10**9


def _has_name(events: TraceEvents, *names: str) -> Array:
    """True for the events with one of these names."""
    result: Array = np.array([kind.name in names for kind in events.kinds], bool)[events.kind]
    return result


def _nested_arguments(args: dict[str, Any], *keys: str) -> dict[str, Any]:
    return next((args[key] for key in keys if isinstance(args.get(key), dict)), args)


def has_frames(events: TraceEvents) -> bool:
    return any(kind.name == _REPORTER or kind.name in _TICKS[:3] for kind in events.kinds)


def refresh_times(events: TraceEvents) -> Array:
    """A tick is handled some time after its refresh, whose time its arguments tell."""
    begins = events.having("X", "B", "b", "i", "I")
    times = events.time[begins[_has_name(events, _REPORTER)[begins]]].tolist()
    unstated = []
    for position in begins[_has_name(events, *_TICKS)[begins]].tolist():
        args = _nested_arguments(events.args_of(position), "begin_frame_args", "args")
        stated = as_whole_number(args.get("frame_time_us", args.get("frame_time")))
        time = int(events.time[position])
        if stated and 0 <= time - stated * 1000 < _MAX_DELAY_NS:
            times.append(stated * 1000)
        else:
            unstated.append(time)
    return distinct_refreshes(np.array(times or unstated, np.int64))


def add_vsync_events(events: TraceEvents, times: Array) -> None:
    """Append a global instant for each refresh."""
    added = {"kind": len(events.kinds), "row": 0, "args": len(events.arguments), "time": times}
    events.kinds.append(EventKind("I", "", VSYNC, None, "g"))
    events.arguments.append(b"{}")
    for name in ("kind", "row", "args", "time", "duration", "cpu_time", "ident"):
        old = getattr(events, name)
        new = np.full(len(times), added.get(name, MISSING), old.dtype)
        setattr(events, name, np.append(old, new))


def _frame_reports(events: TraceEvents, intervals: Intervals) -> pd.DataFrame:
    """A row for each report on a frame that was wanted."""
    rows = []
    chosen = _has_name(events, _REPORTER)[intervals.event] & ~intervals.unfinished
    for event, end in np.stack([intervals.event, intervals.end], axis=1)[chosen].tolist():
        args = _nested_arguments(events.args_of(event), "frame_reporter", "chrome_frame_reporter")
        if args.get("state") in _STATES:
            reason = str(args.get("reason", "")).removeprefix("REASON_").replace("_", " ").lower()
            rows.append(
                {
                    "event": event,
                    "row": int(events.row[event]),
                    "pid": events.rows[events.row[event]].pid,
                    "tree": str(args.get("layer_tree_host_id", "")),
                    "time": int(events.time[event]),
                    "end": end,
                    "state": _STATES.index(args["state"]),
                    "smoothness": args.get("affects_smoothness") is True,
                    "reason": None if reason in ("", "unspecified") else reason,
                }
            )
    return pd.DataFrame(rows)


def _frame_stages(events: TraceEvents, intervals: Intervals, reports: pd.DataFrame) -> pd.DataFrame:
    """For each of these reports: its CPU work, its submission and its longest stage."""
    inside = intervals.take(np.isin(intervals.outer_event, reports["event"]))
    start = events.time[inside.event]
    stages = pd.DataFrame(
        {
            "name": [events.kinds[kind].name for kind in events.kind[inside.event].tolist()],
            "start": pd.array(start, "Int64"),
            "length": pd.array(inside.end - start, "Int64"),
        },
        index=inside.outer_event,
    ).sort_values("length")
    columns = {
        "cpu_busy": stages["length"][stages["name"].isin(_CPU_STAGES)].groupby(level=0).sum(),
        "presented": stages["start"][stages["name"] == _LAST_STAGE].groupby(level=0).min(),
        "longest": stages["name"].groupby(level=0).last(),
    }
    return pd.DataFrame(columns).reindex(reports["event"]).set_axis(reports.index)


def frames_of(
    events: TraceEvents,
    intervals: Intervals,
    refreshes: Array,
    process: Callable[[PidTid], tuple[int, str]],
) -> dict[str, Any]:
    """Columns of `presents`, if there are frames. `process` gives a row's track and its name."""
    reports = _frame_reports(events, intervals)
    if reports.empty:
        return {}
    keys = ["pid", "tree", "time"]
    # A frame whose main thread is slow is reported twice: without its update, and later with it.
    reports["missed"] = (reports["state"] == _DROPPED) | (
        (reports["state"] == _PARTIAL) & reports["smoothness"]
    )
    groups = reports.groupby(keys)
    reports["missed"] = groups["missed"].transform("any")
    reports["reason"] = groups["reason"].transform("first")
    frames = reports.sort_values([*keys, "state"]).drop_duplicates(keys, keep="last")
    stages = _frame_stages(events, intervals, frames)

    start, state = frames["time"].to_numpy(), frames["state"].to_numpy()
    dropped = state == _DROPPED
    late = ~dropped & (frames["missed"].to_numpy() | (state != _WHOLE))
    period = period_at(refreshes, start)
    series = frames.groupby(["pid", "tree"]).ngroup().to_numpy()
    # Every refresh at which a frame is wanted has a report, so a frame takes one period.
    end = np.where(period > 0, start, frames["end"])
    owners = {row: process(events.rows[row]) for row in frames["row"].unique().tolist()}
    # A frame is dropped if an earlier one is still on its way, and that one's stages tell why.
    finish = frames["end"].to_numpy()
    last_drawn = np.maximum.accumulate(np.where(dropped, 0, np.arange(len(start))))
    is_held_up = dropped & ~dropped[last_drawn] & (series[last_drawn] == series)
    is_held_up &= finish[last_drawn] > start + period
    late[last_drawn[is_held_up]] = True
    longest = stages["longest"].iloc[np.where(is_held_up, last_drawn, np.arange(len(start)))]
    longest = longest.set_axis(frames.index)
    causes = frames["reason"].astype(object).fillna(longest).where(late | dropped)
    return {
        "track": [owners[row][0] for row in frames["row"]],
        "series": [f"layer tree {tree}".strip() for tree in frames["tree"]],
        "time": start,
        "duration": paced_durations(series, start, end, period),
        "budget": null_where(period, period == 0),
        "cpu_busy": stages["cpu_busy"].astype("Int64"),
        "presented": stages["presented"].astype("Int64"),
        "displayed": null_where(finish, dropped),
        "dropped": dropped,
        "late": late,
        "cause": [cause if isinstance(cause, str) else None for cause in causes],
        "skipped": dropped,
        "compositor": [owners[row][1] == "Browser" for row in frames["row"]],
    }


def write_frames(
    events: TraceEvents,
    intervals: Intervals,
    builder: RunBuilder,
    process: Callable[[PidTid], tuple[int, str]],
) -> None:
    refreshes = refresh_times(events)
    builder.set_table("presents", **frames_of(events, intervals, refreshes, process))
    add_vsync_events(events, refreshes[refreshes >= (builder.extent or (0, 0))[0]])

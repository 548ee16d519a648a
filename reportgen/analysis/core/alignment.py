"""Where each run lies on the time axis that all runs share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.model.columns import column
from reportgen.model.reduction.reading import with_spans_of
from reportgen.model.run import Run
from reportgen.model.schema import Level

Align = Literal["auto", "start", "end", "wall"]

# A clock that reads more than this was not started by the recording: it counts from boot.
_BOOT_CLOCK_NS = 60 * 10**9
_MAX_OFFSET_NS = 2**62
_DESCRIPTIONS = {"start": "by their starts", "end": "by their ends", "wall": "by the wall clock"}


@dataclass(frozen=True)
class Alignment:
    # Where each run's first timestamp lies, or None for a run without timestamps.
    offsets_ns: list[int | None]
    method: str
    description: str
    # The position of a run, and a warning for it.
    problems: list[tuple[int, str, str]]

    def table(self, runs: Sequence[Run]) -> pd.DataFrame:
        offsets = pd.array(self.offsets_ns, "Int64")
        return pd.DataFrame(
            {"run": [r.name for r in runs], "offset_ns": offsets, "method": self.method}
        )

    def noted_in(self, runs: Sequence[Run]) -> list[Run]:
        noted = list(runs)
        for position, option, message in self.problems:
            noted[position] = noted[position].with_diagnostic(Level.WARNING, option, message)
        return noted


@dataclass(frozen=True)
class _TimedRun:
    position: int
    run: Run
    first: int
    length: int

    @property
    def clock(self) -> int:
        return self.run.origin_ns + self.first


def _overlap_on_one_clock(runs: Sequence[_TimedRun]) -> bool:
    since_boot = all(not timed.run.wall_clock and timed.clock > _BOOT_CLOCK_NS for timed in runs)
    if not (since_boot or all(timed.run.wall_clock for timed in runs)):
        return False
    ordered = sorted(runs, key=lambda timed: timed.clock)
    reach = np.maximum.accumulate([timed.clock + timed.length for timed in ordered])
    return all(timed.clock < end for timed, end in zip(ordered[1:], reach, strict=False))


def _offsets_by_clock(runs: Sequence[_TimedRun], problems: list[tuple[int, str, str]]) -> list[int]:
    on_wall = [timed for timed in runs if timed.run.wall_clock]
    message = (
        "The input has no wall-clock time, so this run is placed at the first one's start."
        if on_wall
        else "No input has wall-clock time, so their own clocks are taken to be one."
    )
    problems += [
        (t.position, "--align", message) for t in runs if not t.run.wall_clock and len(runs) > 1
    ]
    if not on_wall:
        return [timed.clock - runs[0].clock for timed in runs]
    return [timed.clock - on_wall[0].clock if timed.run.wall_clock else 0 for timed in runs]


def _first_event_time(timed: _TimedRun, name: str, edge: str) -> int | None:
    """The start or end of the first span or mark of this name, from the run's first timestamp."""
    named = column(timed.run["functions"], "name") == name
    run = with_spans_of(timed.run, named)
    spans = np.flatnonzero(named[run.span_functions])
    marks = column(run["marks"], "time")[column(run["marks"], "name") == name]
    starts = np.append(column(run["spans"], "start")[spans], marks)
    if not len(starts):
        return None
    first = int(starts.argmin())
    length = column(run["spans"], "duration")[spans[first]] if first < len(spans) else 0
    return int(starts[first] + (length if edge == "end" else 0)) - timed.first


def _run_position(key: str | int, runs: Sequence[Run]) -> int:
    names = [run.name for run in runs]
    if key in names:
        return names.index(str(key))
    if str(key).isdecimal() and 1 <= int(key) <= len(runs):
        return int(key) - 1
    listed = ", ".join(f"{number} ({name})" for number, name in enumerate(names[:20], 1))
    raise InputError(f"--offset: there is no run {key}; the runs are {listed}")


def align_runs(
    runs: Sequence[Run], align: Align, on: str | None, shifts: Mapping[str | int, int]
) -> Alignment:
    if align not in get_args(Align):
        raise InputError(f"--align {align}: choose from {', '.join(get_args(Align))}")
    timed = [
        _TimedRun(n, run, run.extent[0], run.extent[1] - run.extent[0])
        for n, run in enumerate(runs)
        if run.extent
    ]
    problems: list[tuple[int, str, str]] = []
    method, reason = str(align), ""
    if align == "auto":
        method = "wall" if len(timed) > 1 and _overlap_on_one_clock(timed) else "start"
        reason = (
            ", since they overlap in time"
            if method == "wall"
            else ", since they are not known to overlap in time"
        )
    if method == "wall":
        offsets = _offsets_by_clock(timed, problems)
    else:
        offsets = [timed[0].length - one.length if method == "end" else 0 for one in timed]
    description = f"The runs are aligned {_DESCRIPTIONS[method]}{reason}."

    if on and timed:
        name, edge = (
            match.groups()
            if (match := re.fullmatch(r"(.+):(start|end)", on, re.DOTALL))
            else (on, "start")
        )
        times = [_first_event_time(one, name, edge) for one in timed]
        target = offsets[0] + (timed[0].length * (edge == "end") if times[0] is None else times[0])
        for index, (one, time) in enumerate(zip(timed, times, strict=True)):
            if time is not None:
                offsets[index] = target - time
            else:
                outcome = "it stays where it was" if index else f"its own {edge} serves instead"
                problems.append(
                    (one.position, "--align-on", f"This run has no event “{name}”, so {outcome}.")
                )
        method, description = (
            f"{name}:{edge}",
            f"The runs are aligned on the {edge} of their first “{name}”.",
        )

    placed = {one.position: offset for one, offset in zip(timed, offsets, strict=True)}
    for key, shift in shifts.items():
        if (position := _run_position(key, runs)) not in placed:
            raise InputError(f"--offset: run {key} has no timestamps")
        placed[position] += shift
    # The first run stays: a shift of it moves all others the opposite way.
    zero = next(iter(placed.values()), 0)
    if any(abs(offset - zero) >= _MAX_OFFSET_NS for offset in placed.values()):
        raise InputError("--offset: the shift is out of range")
    description += " Offsets were added by hand." if shifts else ""
    return Alignment(
        [placed[n] - zero if n in placed else None for n in range(len(runs))],
        method,
        description,
        problems,
    )

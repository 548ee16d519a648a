"""The instances of a repeated span, such as a training step, without those that warm up."""

import re
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.core.stable_names import source_name, split_position
from reportgen.errors import InputError, did_you_mean
from reportgen.model.columns import Array, column
from reportgen.model.nesting import span_bounds
from reportgen.model.reduction import fold_functions
from reportgen.model.reduction.reading import with_spans_of
from reportgen.model.run import Run
from reportgen.model.schema import NS_PER_S, TrackKind
from reportgen.model.select import Window, keep_window

PYTORCH_STEP, WHOLE_RUN = "ProfilerStep", "run"
_NUMBERED = re.compile(r"\s*[#_ ]\d+$")
# An early instance that takes this many times the median is still warming up.
_WARM_UP_FACTOR = 1.25


@dataclass(frozen=True)
class InstanceSelector:
    """None for `name` is PyTorch's step where there is one; for `warm_up`, what the times say."""

    name: str | None = None
    warm_up: int | None = None


@dataclass(frozen=True)
class Instances:
    name: str
    start: Array
    end: Array
    left_out: int

    @property
    def count(self) -> int:
        return len(self.start)

    @property
    def mean_s(self) -> float:
        return float((self.end - self.start).mean()) / NS_PER_S

    def part_of(self, run: Run) -> Run:
        first = run.extent[0] if run.extent else 0
        low, high = (float(time - first) for time in (self.start[0], self.end[-1]))
        return keep_window(run, Window(self.name, (low, "ns"), (high, "ns")))


def _spellings(name: str) -> set[str]:
    """`step` stands for `step#3`, and for `step (train.py:12)` as Python's tracers write it."""
    stem = split_position(source_name(name))[0]
    return {name, stem, _NUMBERED.sub("", name), name.partition(" (")[0], name.rpartition("): ")[2]}


def _spans_named(run: Run, named: Array) -> Array:
    """Return the outermost such spans on the track that has most, preferring a host thread."""
    spans = run["spans"]
    whole = ~column(spans, "unfinished", False).astype(bool) & (column(spans, "duration") > 0)
    rows = np.flatnonzero(named[run.span_functions] & whole)
    if not len(rows):
        return rows
    track = column(spans, "track")[rows]
    on_thread = run.tracks_of(TrackKind.THREAD)[track]
    rows = rows[track == np.bincount(track[on_thread] if on_thread.any() else track).argmax()]
    start, end = (times[rows] for times in span_bounds(spans))
    result: Array = rows[np.append(True, start[1:] >= np.maximum.accumulate(end)[:-1])]
    return result


def _count_warm_up(length: Array) -> int:
    """The first instance, and those right after it that are still slow, but at most half."""
    cold = length[1 : len(length) // 2] > _WARM_UP_FACTOR * np.median(length)
    return min(1 + int(np.append(cold, False).argmin()), len(length) - 1)


def find_instances(run: Run, per: InstanceSelector) -> Instances | None:
    """None if whole runs count. Raises InputError if the span that was asked for is missing."""
    if per.name == WHOLE_RUN:
        return None
    name = per.name or PYTORCH_STEP
    named = np.array([name in _spellings(n) for n in run["functions"]["name"].to_pylist()], bool)
    # Spans that were made from samples are no calls.
    named &= ~run.sampled_functions
    run = with_spans_of(run, named)
    rows = _spans_named(run, named)
    if not len(rows):
        if not per.name:
            return None
        called = np.append(run.span_functions, fold_functions(run))
        names = column(run["functions"], "name")[
            np.setdiff1d(called, np.flatnonzero(run.sampled_functions))
        ]
        hint = did_you_mean(name, {_NUMBERED.sub("", one) for one in names})
        cause = "has no finished span of this name" if len(names) else "has no spans, only sums"
        raise InputError(f"--per {name}: {run.name} {cause}.{hint}")
    start, end = (times[rows] for times in span_bounds(run["spans"]))
    skipped = _count_warm_up(end - start) if per.warm_up is None else per.warm_up
    if not 0 <= skipped < len(rows):
        raise InputError(f"--warm-up {skipped}: {run.name} has only {len(rows)} of {name}")
    return Instances(name, start[skipped:], end[skipped:], skipped)

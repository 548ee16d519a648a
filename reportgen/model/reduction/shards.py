"""A folded run in pieces that each fit in memory with all of their spans."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from reportgen.model.columns import column, with_columns
from reportgen.model.devices import device_identities
from reportgen.model.reduction.parts import FoldedPart
from reportgen.model.reduction.reading import (
    links_to_spans,
    part_batches,
    parts_with_rows,
    with_folded,
)
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind


class Shards:
    """Ranges of tracks, in order. None parts a process, or the processes that share a GPU.

    A run that is not folded is one shard.
    """

    def __init__(self, run: Run) -> None:
        self._run, track = run, column(run["folds"], "track")
        parts = list(parts_with_rows(run))
        ranges = [(int(track[rows].min()), int(track[rows].max())) for _, rows in parts]
        self._firsts = _first_tracks(run, ranges) if parts else [0]
        self._parts: list[list[tuple[FoldedPart, slice]]] = [[] for _ in self._firsts]
        for part, (first, _) in zip(parts, ranges, strict=True):
            self._parts[self.number_of(first)].append(part)
        self.tracks = [range(*ends) for ends in pairwise([*self._firsts, len(run["tracks"])])]

    def __len__(self) -> int:
        return len(self._firsts)

    def __iter__(self) -> Iterator[Run]:
        return map(self.load, range(len(self)))

    def number_of(self, track: int) -> int:
        return max(0, bisect_right(self._firsts, track) - 1)

    def load(self, number: int) -> Run:
        """The run with all spans and flows of one shard, and without those of the others.

        Tracks, functions and stacks keep their rows. Other tables that refer to spans are empty.
        """
        run, tracks = self._run, self.tracks[number]
        if not run.parts:
            return run
        bounds = np.array([tracks.start, tracks.stop], np.int32)
        low, high = column(run["spans"], "track").searchsorted(bounds).tolist()
        spans = run["spans"][low:high]
        parent = column(spans, "parent")
        source, target = (column(run["flows"], end) - low for end in ("source", "target"))
        own = np.flatnonzero((source >= 0) & (source < len(spans)))
        own = own[(target[own] >= 0) & (target[own] < len(spans))]
        tables = {name: run[name][:0] for name, _ in links_to_spans()}
        tables["spans"] = with_columns(spans, parent=np.where(parent == NONE, NONE, parent - low))
        tables["flows"] = with_columns(
            run["flows"].take(own), source=source[own], target=target[own]
        )
        batches = chain.from_iterable(part_batches(run, *part) for part in self._parts[number])
        return with_folded(run.with_tables(**tables), batches)


def _first_tracks(run: Run, parts: list[tuple[int, int]]) -> list[int]:
    """Where shards begin: at the last cut before each part, of those that part nothing."""
    process, gpus = run.ancestor(TrackKind.PROCESS), device_identities(run)
    works = run.tracks_of(TrackKind.THREAD, TrackKind.DEVICE, TrackKind.STREAM)
    owned = np.flatnonzero((process != NONE) | works)
    groups = pd.Series(owned).groupby(process[owned]).agg(["min", "max"])
    by_gpu: dict[object, list[int]] = {}
    for track, gpu in gpus.items():
        by_gpu.setdefault(gpu, []).append(track)
    ranges = [*parts, *groups.to_numpy().tolist(), *((min(t), max(t)) for t in by_gpu.values())]
    cuts, reach = [0], NONE
    for first, last in sorted(map(tuple, ranges)):
        cuts += [first] if first > reach else []
        reach = max(reach, last)
    return [0, *sorted({cuts[bisect_right(cuts, first) - 1] for first, _ in parts})[1:]]

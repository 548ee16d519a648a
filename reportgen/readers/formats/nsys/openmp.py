"""OpenMP as OMPT reported it: constructs, instances of regions, and their teams."""

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.columns import Array, column, follow
from reportgen.model.nesting import find_parents, span_at
from reportgen.model.schema import NONE
from reportgen.model.trees import depths
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tables import map_distinct
from reportgen.readers.formats.nsys.tracks import process_key

_IMPLICIT_TASK, _EXPLICIT_TASK = 2, 4
_ANY = -1
_BARRIERS = dict.fromkeys((1, 3), "barrier") | dict.fromkeys((2, 4, 8, 9, 10), "implicit barrier")
_WORK = {1: "for", 2: "sections", 3: "single", 4: "single", 5: "workshare", 6: "distribute"}
_LOCKS = dict.fromkeys((1, 3), "set lock") | dict.fromkeys((2, 4), "test lock")
# By table and kind, in the words that model.constructs knows.
_CONSTRUCTS: dict[str, dict[int, str]] = {
    "MASTER": {_ANY: "master"},
    "WORKSHARE": {**_WORK, 7: "loop of tasks", _ANY: "for"},
    "SYNC_REGION": {**_BARRIERS, 5: "taskwait", 6: "taskgroup sblock", 7: "reduction"},
    "REDUCTION": {_ANY: "reduction"},
    "MUTEX_WAIT": {**_LOCKS, 5: "critical", 6: "atomic", 7: "ordered"},
    # A lock may be held across other constructs, so holding one is no span.
    "CRITICAL_SECTION": {5: "critical sblock", 7: "ordered sblock"},
}
_TASK = ["globalTid", "taskId"]


def _read_events(capture: Capture, kind: str) -> pd.DataFrame:
    columns = ("end", "globalTid", "parallelId", "taskId", "kind")
    rows = capture.tables.events(f"OPENMP_EVENT_KIND_{kind}", *columns)
    return pd.DataFrame(rows | {"process": process_key(rows["globalTid"])})


def _join_resumed_rows(rows: pd.DataFrame, resumptions: pd.DataFrame) -> pd.DataFrame:
    """Join the rows of constructs that were split when their task was suspended."""
    keys = [*_TASK, "kind"]
    rows = rows.sort_values([*keys, "start"], ignore_index=True)
    resumes = pd.MultiIndex.from_frame(rows[[*_TASK, "start"]]).isin(
        pd.MultiIndex.from_frame(resumptions[[*_TASK, "start"]])
    )
    first = np.flatnonzero(~(resumes & rows.duplicated(keys).to_numpy()))
    return rows.iloc[first].assign(end=np.maximum.reduceat(rows["end"].to_numpy(), first))


def _clip_to_region_end(rows: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """Clip rows to their region: workers leave its last barrier only at the next one."""
    joins = members.drop_duplicates(_TASK)[[*_TASK, "join"]].astype({"join": "Int64"})
    join = rows[_TASK].merge(joins, how="left")["join"].to_numpy(np.int64, na_value=2**63 - 1)
    return rows.assign(start=np.minimum(rows["start"], join), end=np.minimum(rows["end"], join))


class OpenMpWriter:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self.threads = np.zeros(0, np.int64)
        if not capture.tables.has("OPENMP_EVENT_KIND_PARALLEL"):
            return
        regions = _read_events(capture, "PARALLEL").drop_duplicates(["process", "parallelId"])
        tasks = _read_events(capture, "TASK").sort_values("start")
        if regions.empty or tasks.empty:
            return
        resumptions = tasks[tasks.duplicated(_TASK)]
        tasks = _join_resumed_rows(tasks, resumptions)
        implicit = tasks[(tasks["kind"] > 0) & (tasks["kind"] & _IMPLICIT_TASK > 0)]
        place = ["process", "parallelId"]
        regions = regions.merge(implicit[[*place, "globalTid"]].drop_duplicates())
        self._regions = regions = regions.sort_values("start", ignore_index=True)
        instances = regions[place].assign(
            region=regions.index, fork=regions["start"], join=regions["end"]
        )
        members = implicit.merge(instances, on=place)
        self._members = members = members.assign(
            start=members["start"].clip(members["fork"], members["join"]),
            end=members["end"].clip(members["fork"], members["join"]),
        )
        self.threads = members["globalTid"].unique()
        self._add(members, {_ANY: "parallel"})
        for kind, names in _CONSTRUCTS.items():
            if len(rows := _read_events(capture, kind)):
                self._add(
                    _clip_to_region_end(_join_resumed_rows(rows, resumptions), members), names
                )
        self._add(tasks[(tasks["kind"] > 0) & (tasks["kind"] & _EXPLICIT_TASK > 0)], {_ANY: "task"})
        capture.cover(regions["start"].to_numpy(), regions["end"].to_numpy())

    def _add(self, rows: pd.DataFrame, names: dict[int, str]) -> None:
        capture = self._capture

        def frame(kind: int) -> int:
            name = names.get(kind, names.get(_ANY))
            return capture.frame(f"!$omp {name}", "OpenMP") if name else NONE

        frames = map_distinct(frame, rows["kind"].to_numpy())
        rows = rows[frames != NONE]
        times = {key: rows[key].to_numpy() for key in ("start", "end")}
        track = capture.layout.threads(rows["globalTid"].to_numpy())
        capture.add_spans(times, track, frames[frames != NONE])

    def _levels(self) -> Array:
        """An instance is nested in the one whose team its forking thread is in."""
        members = self._members.sort_values(
            ["globalTid", "start", "end"], ascending=[True, True, False]
        )
        tid, start, end, region = (
            members[key].to_numpy() for key in ("globalTid", "start", "end", "region")
        )
        around = follow(find_parents(tid, start, end), region)
        forks = (tid == self._regions["globalTid"].to_numpy()[region]) & (around < region)
        parent = np.full(len(self._regions), NONE)
        parent[region[forks]] = around[forks]
        return depths(parent)

    def write_teams(self) -> None:
        """After the spans are stored."""
        if not len(self.threads):
            return
        builder, layout = self._capture.builder, self._capture.layout
        regions, members = self._regions, self._members
        track, start = layout.threads(regions["globalTid"].to_numpy()), regions["start"].to_numpy()
        builder.set_table(
            "regions",
            track=track,
            start=start,
            duration=regions["end"].to_numpy() - start,
            name=pa.repeat("OpenMP parallel region", len(regions)),
            stack=follow(span_at(builder.spans, track, start), column(builder.spans, "stack")),
            level=self._levels(),
        )
        builder.set_table(
            "teams",
            region=members["region"].to_numpy(),
            track=layout.threads(members["globalTid"].to_numpy()),
            start=members["start"].to_numpy(),
            duration=(members["end"] - members["start"]).to_numpy(),
        )

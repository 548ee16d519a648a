"""Hosts, processes, threads and devices under the names that a report shows."""

import pandas as pd

from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind
from reportgen.units import shorten

_LONGEST_NAME = 80


def _label(kind: str, name: str, ident: str | None, rank: int | None) -> str:
    name = shorten(name, _LONGEST_NAME)
    if kind == TrackKind.PROCESS and rank is not None:
        return f"rank {rank}"
    if kind not in (TrackKind.PROCESS, TrackKind.THREAD) or (name and ident in (None, "", name)):
        return name
    if not ident:
        return f"unknown {kind}"
    if name:
        return f"{name} ({ident})"
    # An id in words, such as "swap chain 0x1", says what it is.
    return ident if " " in ident else f"{kind} {ident}"


def describe_tracks(run: Run) -> pd.DataFrame:
    """The tracks table with `label`, `process`, `host` and a `place` that is unique in the run."""
    rows = run["tracks"].to_pylist()
    tracks: pd.DataFrame = run["tracks"].to_pandas()
    labels = [_label(row["kind"], row["name"], row["ident"], row["rank"]) for row in rows]
    process = run.ancestor(TrackKind.PROCESS).tolist()
    working = (TrackKind.THREAD, TrackKind.STREAM)
    several = len({process[n] for n, row in enumerate(rows) if row["kind"] in working}) > 1
    places = [
        f"{labels[owner]} › {label}" if several and owner not in (NONE, track) else label
        for track, (label, owner) in enumerate(zip(labels, process, strict=True))
    ]
    ranks = [None if owner == NONE else rows[owner]["rank"] for owner in process]
    return tracks.assign(
        label=labels,
        place=places,
        process=process,
        host=run.ancestor(TrackKind.HOST),
        rank=pd.array(ranks, "Int64"),
    )

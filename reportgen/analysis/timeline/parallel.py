"""What MPI and OpenMP add to a timeline (see static/js/timeline/types.d.ts)."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.analysis.core.cpi import cycles_and_instructions
from reportgen.analysis.run_analysis import FINALIZE, INIT, RunAnalysis
from reportgen.analysis.timeline.phases import computing_tracks
from reportgen.analysis.topics.mpi.communicators import communicators
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, Columns, column, follow, in_track_order, take_rows
from reportgen.model.nesting import span_bounds
from reportgen.model.profile import stored_metrics
from reportgen.model.run import Run
from reportgen.model.schema import NONE

# Start-up and shut-down are out of the first view if they take more than this share of a run.
_MAX_STARTUP_SHARE = 0.3


def _intern_texts(values: pa.ChunkedArray, texts: Interner[str]) -> Array:
    coded = values.combine_chunks().dictionary_encode()
    known = np.array([texts[word] for word in coded.dictionary.to_pylist()], np.int32)
    return follow(coded.indices.fill_null(NONE).to_numpy(), known)


def _sort_by_span(table: Columns) -> Columns:
    rows = np.flatnonzero(table["span"] != NONE)
    return take_rows(table, rows[np.argsort(table["span"][rows], kind="stable")])


def _attach_to_both_calls(table: pa.Table, columns: Columns) -> Columns:
    """An operation belongs to the call that starts it, and to the one that completes it."""
    span, done = column(table, "span"), column(table, "done")
    later = np.flatnonzero(done != span)
    rows = np.append(np.arange(len(span)), later)
    calls = {"span": np.append(span, done[later]), "completes": np.arange(len(rows)) >= len(span)}
    return _sort_by_span(take_rows(columns, rows) | calls)


def _operations(table: pa.Table, texts: Interner[str], words: str, numbers: str) -> Columns:
    columns = {name: _intern_texts(table[name], texts) for name in words.split()}
    columns |= {name: column(table, name, NONE) for name in ("communicator", *numbers.split())}
    return _attach_to_both_calls(table, columns)


def _arrows(analysis: RunAnalysis) -> Columns:
    run = analysis.run
    messages = run["messages"]
    send, receive = analysis.matched_messages
    track, time = column(messages, "track"), column(messages, "time")
    table = {"track": track[send], "start": time[send], "duration": time[receive] - time[send]}
    # Most messages go to near ranks, so the distance packs better than the track does.
    return in_track_order(table | {"distance": track[receive] - track[send]})


def _waits_and_path(analysis: RunAnalysis, texts: Interner[str]) -> dict[str, Columns]:
    from reportgen.analysis.topics.mpi.critical_path import critical_path
    from reportgen.analysis.topics.mpi.waits import wait_events

    waits, path = wait_events(analysis), critical_path(analysis)
    kind, kinds = pd.factorize(waits["kind"])
    names = np.array(
        [texts[str(name).replace("_", " ").replace("nxn", "N × N")] for name in kinds], int
    )
    track, start, end = (np.asarray(path[name], np.int64) for name in ("track", "start", "end"))
    states = {
        "span": np.asarray(waits["span"]),
        "kind": names[kind],
        "time": np.asarray(waits["duration"], np.int64),
        "cause": np.asarray(waits["cause_rank"].fillna(NONE), np.int64),
        "inferred": np.asarray(waits["inferred"], bool),
    }
    steps = {"track": track, "start": start, "duration": end - start}
    return {"waits": _sort_by_span(states), "critical": in_track_order(steps)}


def _teams(run: Run, texts: Interner[str]) -> Columns:
    teams, regions = run["teams"], run["regions"]
    region = column(teams, "region")
    table = {name: column(teams, name) for name in ("track", "start", "duration")}
    table["region"] = _intern_texts(regions["name"], texts)[region]
    return in_track_order(table | {"threads": np.bincount(region)[region]})


def span_counts(analysis: RunAnalysis) -> Columns:
    """Cycles and instructions in each span's own code, or NONE."""
    values, stored = analysis.run["span_values"], stored_metrics(analysis.run)
    span, metric, own = (column(values, name) for name in ("span", "metric", "self"))
    counts = np.full((2, len(analysis.run["spans"])), NONE, np.int64)
    for row, one in zip(counts, cycles_and_instructions(analysis), strict=True):
        if one in stored:
            rows = (metric == stored.index(one)) & np.isfinite(own)
            row[span[rows]] = np.rint(own[rows])
    known = np.flatnonzero((counts != NONE).any(axis=0))
    return {"span": known, "cycles": counts[0, known], "instructions": counts[1, known]}


def _first_view(analysis: RunAnalysis) -> tuple[int, int] | None:
    """From the first return of MPI_Init to the last call of MPI_Finalize, where that helps."""
    run = analysis.run
    first, last = run.extent or (0, 0)
    start, end = span_bounds(run["spans"])
    begun = end[analysis.is_named(INIT)[run.span_functions]]
    done = start[analysis.is_named(FINALIZE)[run.span_functions]]
    low, high = int(begun.min() if len(begun) else first), int(done.max() if len(done) else last)
    if not 0 < high - low < (1 - _MAX_STARTUP_SHARE) * (last - first):
        return None
    margin = (high - low) // 50
    return max(0, low - margin - first), min(last, high + margin) - first


def parallel_events(analysis: RunAnalysis) -> tuple[dict[str, Columns], dict[str, Any]]:
    """Further tables, and the header that they refer to."""
    run, texts = analysis.run, Interner[str]()
    tables = {}
    if len(messages := run["messages"]):
        tables["messages"] = _operations(messages, texts, "kind datatype", "peer tag bytes")
        tables["arrows"] = _arrows(analysis)
    if len(collectives := run["collectives"]):
        words = "operation send_datatype receive_datatype"
        tables["collectives"] = _operations(collectives, texts, words, "root sent received")
    if analysis.has_mpi and len(run["spans"]):
        tables |= _waits_and_path(analysis, texts)
    if len(run["teams"]):
        tables["teams"] = _teams(run, texts)
    header = {
        "texts": list(texts),
        "communicators": communicators(analysis)[["name", "members"]].to_dict("records"),
        "computing": computing_tracks(analysis).tolist(),
        "firstView": _first_view(analysis),
    }
    return tables, header

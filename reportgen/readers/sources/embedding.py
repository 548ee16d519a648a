"""Putting lines, loops, source text and instructions into a run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.model.columns import column, table_of_rows, with_columns
from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.readers.sources.assembly import Assembly
from reportgen.readers.sources.binaries import Binary, lines_of, located_binaries
from reportgen.readers.sources.hot import weighed_frames
from reportgen.readers.sources.notes import Notes, recording_end
from reportgen.readers.sources.roots import Roots
from reportgen.readers.sources.texts import Texts, Wanted
from reportgen.readers.sources.tools import Place

MOST_FUNCTIONS, MOST_LINES, MOST_DISASSEMBLED = 100, 6000, 40
_MOST_TRIED, _MOST_FILES = 2000, 6


def embed(run: Run, roots: Roots) -> Run:
    notes = Notes()
    frames = weighed_frames(run)
    texts = Texts(roots, recording_end(run), notes)
    binaries = list(located_binaries(run, frames, roots, notes))

    places: dict[int, Place] = {}
    origins: dict[int, Binary] = {}
    for binary in binaries:
        found = lines_of(binary, frames, lambda file: bool(texts.candidates[file]), notes)
        places |= found
        origins |= dict.fromkeys(frames.loc[list(found), "function"].tolist(), binary)
    files = {frame: place.file for frame, place in places.items()}
    lines = {frame: place.line for frame, place in places.items()}

    addresses = {frame: at for binary in binaries for frame, at in binary.addresses.items()}
    shown = frames[frames["is_shown"]]
    located = shown[shown.index.isin(list(addresses))]
    located = located[located["function"].isin(located["function"].unique()[:MOST_DISASSEMBLED])]
    assembly = Assembly()
    for binary in binaries:
        assembly.add(binary, located, notes)

    table = _with_values(run["frames"], file=files, line=lines, in_loop=assembly.in_loop)
    sources = _source_rows(_wanted(shown, table, origins), texts, notes)
    if not sources and not assembly.rows and len(frames):
        notes.add(Level.WARNING, "No source or binary of a hot function was found under the roots")
    run = run.with_tables(
        frames=table,
        sites=_with_addresses(run["sites"], addresses | assembly.starts),
        sources=_renewed(run, "sources", sources),
        instructions=_renewed(run, "instructions", assembly.rows),
    )
    return notes.added_to(run)


def _wanted(
    shown: pd.DataFrame, table: pa.Table, origins: Mapping[int, Binary]
) -> Iterator[Wanted]:
    shown = shown[shown["function"].isin(shown["function"].unique()[:_MOST_TRIED])]
    places = table.select(["file", "line"]).take(shown.index.to_numpy()).to_pylist()
    lines: dict[int, dict[str, list[int]]] = {function: {} for function in shown["function"]}
    for function, place in zip(shown["function"], places, strict=True):
        files = lines[function]
        if place["file"] and place["line"] and (place["file"] in files or len(files) < _MOST_FILES):
            files.setdefault(place["file"], []).append(place["line"])
    about = shown.drop_duplicates("function")[["function", "name", "path", "defined"]]
    for function, name, path, line in about.itertuples(index=False, name=None):
        defined = (path, int(line)) if path and not pd.isna(line) and line > 0 else None
        files = ({path: []} if defined else {}) | lines[function]
        yield Wanted(function, name, files, defined, origins.get(function))


def _source_rows(wanted: Iterator[Wanted], texts: Texts, notes: Notes) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = []
    functions = lines = 0
    for one in wanted:
        own = list(texts.rows(one))
        if own and (functions >= MOST_FUNCTIONS or lines >= MOST_LINES):
            notes.add(Level.INFO, f"Source is kept for the {functions} costliest functions only")
            break
        rows += own
        functions += bool(own)
        lines += sum(text.count("\n") + 1 for *_, text, _ in own)
    return rows


def _with_values(table: pa.Table, **columns: Mapping[int, object]) -> pa.Table:
    """With new values in some rows."""
    for name, changes in columns.items():
        if changes:
            values = [changes.get(row, old) for row, old in enumerate(table[name].to_pylist())]
            table = with_columns(table, **{name: values})
    return table


def _with_addresses(sites: pa.Table, addresses: Mapping[int, int]) -> pa.Table:
    rows = {row["frame"]: (row["offset"], row["address"]) for row in sites.to_pylist()}
    rows |= {frame: (rows.get(frame, [None])[0], at) for frame, at in addresses.items() if at >= 0}
    return table_of_rows("sites", ((frame, *rest) for frame, rest in rows.items()))


def _renewed(run: Run, name: str, rows: Sequence[tuple[Any, ...]]) -> pa.Table:
    """A bundle keeps the text of the functions that were not found again."""
    kept = ~np.isin(column(run[name], "function"), [row[0] for row in rows])
    return pa.concat_tables([table_of_rows(name, rows), run[name].filter(kept)])

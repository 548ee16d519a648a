"""The folded spans of a large run, which a bundle keeps in the files that workers wrote."""

import os
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reportgen.model.columns import column
from reportgen.model.reduction.parts import (
    CORRELATION,
    SCHEMA,
    FoldedPart,
    ScratchFolder,
    store_part,
)
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind
from reportgen.readers.formats.bundle.container import BundleFile
from reportgen.readers.formats.bundle.manifest import DamagedBundleError, RunEntry


def with_parts(run: Run, entry: RunEntry, bundle: BundleFile) -> Run:
    """Copy the run's parts to scratch: the bundle may be a stream, or be replaced."""
    folds, listed = run["folds"], entry.parts or []
    if sum(part.folds for part in listed) != len(folds):
        raise DamagedBundleError(
            f"run {entry.name:.80}: its parts do not agree with the table folds"
        )
    has_stack, has_frame = (column(folds, name) != NONE for name in ("stack", "frame"))
    track, is_launched = column(folds, "track"), column(folds, "launched", False).astype(bool)
    is_call = has_stack & ~is_launched & run.tracks_of(TrackKind.THREAD)[track]
    is_work = has_frame & ~has_stack & run.tracks_of(TrackKind.STREAM)[track]
    if not (is_call | is_work).all() or not run.extent:
        raise DamagedBundleError(
            f"run {entry.name:.80}: folds holds what is neither a call nor a device's work"
        )
    scratch, parts, first = ScratchFolder(os.environ.get("REPORTGEN_SCRATCH") or None), [], 0
    for stated in listed:
        if stated.member not in bundle.manifest.members:
            raise DamagedBundleError(f"the manifest does not list {stated.member:.100}")
        part = FoldedPart(
            store_part(scratch.path, bundle.read(stated.member)), stated.folds, scratch
        )
        try:
            _check_part(part, folds.slice(first, part.folds), run.extent)
        except (pa.ArrowException, OSError, ValueError) as error:
            cause = str(error).partition("\n")[0][:150]
            raise DamagedBundleError(f"{stated.member} is no part of this run ({cause})") from error
        parts.append(part)
        first += part.folds
    return replace(run, parts=tuple(parts))


def _check_part(part: FoldedPart, folds: pa.Table, extent: tuple[int, int]) -> None:
    stated = np.array([column(folds, name) for name in ("count", "total")])
    with pq.ParquetFile(part.path) as file:
        if not any(map(file.schema_arrow.equals, (SCHEMA, SCHEMA.append(CORRELATION)))):
            raise ValueError("it has other columns")
        if not file.metadata.num_rows == stated[0].sum() > 0:
            raise ValueError("it has another number of rows")
    found = np.zeros_like(stated)
    for fold, offset, duration, _ in part.batches():
        if fold.min() < 0 or fold.max() >= part.folds:
            raise ValueError("it points outside folds")
        start, track = offset + column(folds, "zero")[fold], column(folds, "track")[fold]
        if ((start < extent[0]) | (duration < 0) | (duration > extent[1] - start)).any():
            raise ValueError("a span lies outside the run")
        if ((np.diff(track) < 0) | ((np.diff(track) == 0) & (np.diff(start) < 0))).any():
            raise ValueError("its spans are not sorted")
        np.add.at(found[0], fold, 1)
        np.add.at(found[1], fold, duration)
    if (found != stated).any():
        raise ValueError("its sums differ from those in folds")

"""Changing the times of folded spans, a part at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.model.columns import Array, column, with_columns
from reportgen.model.reduction.parts import FoldedPart, ScratchFolder, write_part
from reportgen.model.reduction.reading import FoldedBatch, batches_by_part
from reportgen.model.run import Run

# Gives the new start and end of each span, and whether it remains.
SpanRewrite = Callable[[FoldedBatch], tuple[Array, Array, Array]]


def rewrite_folded(run: Run, change: SpanRewrite) -> Run:
    scratch, parts = ScratchFolder(run.parts[0].path.parent.parent), []
    zero = column(run["folds"], "zero")
    count, total = np.zeros((2, len(zero)), np.int64)
    for _, rows, batches in batches_by_part(run):
        columns = []
        for batch in batches:
            start, end, keep = change(batch)
            columns.append([values[keep] for values in (batch.fold, start, end - start)])
        fold, start, duration = map(np.concatenate, zip(*columns, strict=True))
        if len(fold):
            np.add.at(count, fold, 1)
            np.add.at(total, fold, duration)
            number = np.cumsum(count[rows] > 0) - 1
            path = write_part(scratch.path, number[fold - rows.start], start - zero[fold], duration)
            parts.append(FoldedPart(path, int(number[-1]) + 1, scratch))
    folds = with_columns(run["folds"], count=count, total=total).filter(count > 0)
    return replace(run.with_tables(folds=folds), parts=tuple(parts))


def retime_folded(run: Run, clock: Callable[[Array, Array], Array], process_of: Array) -> Run:
    def moved(batch: FoldedBatch) -> tuple[Array, Array, Array]:
        process = process_of[batch.track]
        return clock(process, batch.start), clock(process, batch.end), np.ones(len(process), bool)

    return rewrite_folded(run, moved)


def clip_folded(run: Run, cut: Callable[[Array, Array], tuple[Array, ...]]) -> tuple[Run, int]:
    """Clips folded spans and counts those cut. `cut` returns start, end, keep and crosses."""
    crossing = 0

    def inside(batch: FoldedBatch) -> tuple[Array, Array, Array]:
        nonlocal crossing
        start, end, keep, crosses = cut(batch.start, batch.end)
        crossing += int((keep & crosses).sum())
        return start, end, keep

    return rewrite_folded(run, inside), crossing

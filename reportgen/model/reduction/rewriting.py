"""Changing the times of folded spans, a part at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.model.columns import Array, column, with_columns
from reportgen.model.reduction.folded import Folded, by_part
from reportgen.model.reduction.parts import Part, Scratch, write_part
from reportgen.model.run import Run

# Gives the new start and end of each span, and whether it remains.
Change = Callable[[Folded], tuple[Array, Array, Array]]


def rewritten(run: Run, change: Change) -> Run:
    scratch, parts = Scratch(run.parts[0].path.parent.parent), []
    zero = column(run["folds"], "zero")
    count, total = np.zeros((2, len(zero)), np.int64)
    for _, rows, batches in by_part(run):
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
            parts.append(Part(path, int(number[-1]) + 1, scratch))
    folds = with_columns(run["folds"], count=count, total=total).filter(count > 0)
    return replace(run.with_tables(folds=folds), parts=tuple(parts))


def on_clock(run: Run, clock: Callable[[Array, Array], Array], process_of: Array) -> Run:
    def moved(batch: Folded) -> tuple[Array, Array, Array]:
        process = process_of[batch.track]
        return clock(process, batch.start), clock(process, batch.end), np.ones(len(process), bool)

    return rewritten(run, moved)


def cut_to(run: Run, cut: Callable[[Array, Array], tuple[Array, ...]]) -> tuple[Run, int]:
    """With the number of spans that cross an edge. `cut` tells those after what a Change does."""
    crossing = 0

    def inside(batch: Folded) -> tuple[Array, Array, Array]:
        nonlocal crossing
        start, end, keep, crosses = cut(batch.start, batch.end)
        crossing += int((keep & crosses).sum())
        return start, end, keep

    return rewritten(run, inside), crossing

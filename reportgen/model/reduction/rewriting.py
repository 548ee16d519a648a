"""Changing the times of folded spans, or leaving some out, a part at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.model.columns import Array, column, follow, with_columns
from reportgen.model.reduction import fold_functions
from reportgen.model.reduction.parts import FoldedPart, ScratchFolder, write_part
from reportgen.model.reduction.reading import part_batches, parts_with_rows, unfold
from reportgen.model.run import Run
from reportgen.model.schema import NONE
from reportgen.model.trees import levels

# From each span's row of `folds`, start and end: its new start and end, and whether it remains.
SpanRewrite = Callable[[Array, Array, Array], tuple[Array, Array, Array]]


def rewrite_folded(run: Run, change: SpanRewrite) -> Run:
    scratch, parts = ScratchFolder(run.parts[0].path.parent.parent), []
    zero = column(run["folds"], "zero")
    count, total = np.zeros((2, len(zero)), np.int64)
    for part, rows in parts_with_rows(run):
        batches = []
        for batch in part_batches(run, part, rows):
            start, end, keep = change(batch.fold, batch.start, batch.start + batch.duration)
            changed = batch._replace(start=start - zero[batch.fold], duration=end - start).only(
                keep
            )
            np.add.at(count, changed.fold, 1)
            np.add.at(total, changed.fold, changed.duration)
            batches.append(changed)
        number = np.cumsum(count[rows] > 0) - 1
        if folds := int(number[-1]) + 1:
            batches = [batch._replace(fold=number[batch.fold - rows.start]) for batch in batches]
            parts.append(FoldedPart(write_part(scratch.path, batches), folds, scratch))
    table = with_columns(run["folds"], count=count, total=total).filter(count > 0)
    return replace(run.with_tables(folds=table), parts=tuple(parts))


def retime_folded(run: Run, clock: Callable[[Array, Array], Array], process_of: Array) -> Run:
    owner = process_of[column(run["folds"], "track")]

    def moved(fold: Array, start: Array, end: Array) -> tuple[Array, Array, Array]:
        process = owner[fold]
        return clock(process, start), clock(process, end), np.ones(len(process), bool)

    return rewrite_folded(run, moved)


def clip_folded(run: Run, cut: Callable[[Array, Array], tuple[Array, ...]]) -> tuple[Run, int]:
    """Clips folded spans and counts those cut. `cut` returns start, end, keep and crosses."""
    crossing = 0

    def inside(_: Array, start: Array, end: Array) -> tuple[Array, Array, Array]:
        nonlocal crossing
        start, end, keep, crosses = cut(start, end)
        crossing += int((keep & crosses).sum())
        return start, end, keep

    return rewrite_folded(run, inside), crossing


def filter_folded(run: Run, functions: Array, *, keeps_device_work: bool) -> Run:
    """Leaves out the folded calls of the functions that are False.

    The run is unfolded if a call that remains would lose a caller, since its path then changes.
    """
    stack, parent = column(run["folds"], "stack"), column(run["stacks"], "parent")
    keep = np.where(stack == NONE, keeps_device_work, functions[fold_functions(run)])
    is_intact = functions[run.stack_functions]
    for stacks in levels(parent)[1:]:
        is_intact[stacks] &= is_intact[parent[stacks]]
    if (keep & ~follow(stack, is_intact, True)).any():
        return unfold(run)
    if keep.all() or not keep.any():
        return run if keep.any() else run.without_folded()
    return rewrite_folded(run, lambda fold, start, end: (start, end, keep[fold]))

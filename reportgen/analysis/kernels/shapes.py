"""Operators by the shapes of their inputs, with the device time that they launched."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.kernels.arguments import amount, distinct_arguments, matching, whole_numbers
from reportgen.analysis.kernels.flops import COUNTABLE, flops_from_shapes
from reportgen.analysis.kernels.scopes import Scope
from reportgen.analysis.kernels.tensor_cores import tensor_core_use
from reportgen.analysis.kernels.work import WorkClass, device_work
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, column
from reportgen.model.schema import NONE, NS_PER_S

_HAS_SHAPE, _HAS_FLOPS = r'"Input Dims":[\[\], ]*\d', r'"flops": ?"?[1-9]'
# How much an operator tells of its work.
_SHAPED, _COUNTABLE, _STATED = 1, 2, 3
_MOST_SHAPES = 8
_COLUMNS: dict[str, Any] = {
    "name": "str",
    "shapes": "str",
    "dtype": "str",
    "flops": float,
    "derived": "boolean",
}


def _operators(analysed: Analysed) -> Array:
    """For each entry, the innermost of the spans around its launch that tell most, or NONE."""
    run, work = analysed.run, device_work(analysed)
    launch = work.launch
    best = np.full(len(launch), NONE, np.int32)
    shaped, stated = matching(run, _HAS_SHAPE), matching(run, _HAS_FLOPS)
    if not (shaped | stated).any():
        return best
    by_arguments = np.where(stated, _STATED, shaped * _SHAPED).astype(np.int8)
    countable = analysed.functions["name"].isin(COUNTABLE).to_numpy()
    parent, arguments = column(run["spans"], "parent"), column(run["spans"], "args")
    most = _STATED if stated.any() else _COUNTABLE if countable.any() else _SHAPED
    told = np.zeros(len(launch), np.int8)
    # Collectives have a table of their own, by the size of their messages.
    entries = np.flatnonzero((launch != NONE) & (work.kind != WorkClass.COMMUNICATION))
    span = launch[entries]
    while len(entries):
        tells = by_arguments[arguments[span]]
        tells[(tells == _SHAPED) & countable[run.span_functions[span]]] = _COUNTABLE
        more = tells > told[entries]
        best[entries[more]], told[entries[more]] = span[more], tells[more]
        span = parent[span]
        goes_on = (span != NONE) & (tells < most)
        entries, span = entries[goes_on], span[goes_on]
    return best


def _shape_text(dims: object) -> str | None:
    """Scalars, which have no dimensions, are left out, and lists of tensors are opened."""
    inputs = [
        shape
        for one in (dims if isinstance(dims, list) else ())
        if isinstance(one, list) and one
        for shape in (one if isinstance(one[0], list) else [one])
    ]
    shapes = [sizes for one in inputs if (sizes := whole_numbers(one))]
    texts = ["\N{MULTIPLICATION SIGN}".join(map(str, one)) for one in shapes[:_MOST_SHAPES]]
    more = f" and {len(shapes) - _MOST_SHAPES} more" if len(shapes) > _MOST_SHAPES else ""
    return ", ".join(texts) + more or None


def _described(name: str, values: dict[str, Any]) -> tuple[object, ...]:
    types = values.get("Input type")
    dtype = next((t for t in types if t and isinstance(t, str)), "") if type(types) is list else ""
    stated = amount(values.get("flops"))
    flops = stated or flops_from_shapes(name, values)
    shapes = _shape_text(values.get("Input Dims"))
    return name, shapes, dtype.removeprefix("c10::") or None, flops, flops and not stated


@shared
def _classes(analysed: Analysed) -> tuple[Array, Array, Array, pd.DataFrame]:
    """The entries that have an operator, its span, its row in a table, and that table."""
    run, operator = analysed.run, _operators(analysed)
    entries = np.flatnonzero(operator != NONE)
    span = operator[entries]
    position, values = distinct_arguments(run, column(run["spans"], "args")[span])
    pair, pairs = pd.factorize(run.span_functions[span].astype(np.int64) * len(values) + position)
    distinct = Interner[tuple[object, ...]]()
    rows = [
        distinct[_described(analysed.name_of(key // len(values)), values[key % len(values)])]
        for key in pairs.tolist()
    ]
    table = pd.DataFrame(list(distinct), columns=list(_COLUMNS)).astype(_COLUMNS)
    return entries, span, np.array(rows, np.int32)[pair], table


def operators_in(analysed: Analysed, scope: Scope) -> pd.DataFrame:
    work, (entries, span, row, table) = device_work(analysed), _classes(analysed)
    if not (inside := scope.holds(analysed)[entries]).any():
        return pd.DataFrame()
    entries, span, row = entries[inside], span[inside], row[inside]
    duration, use = work.duration[entries], tensor_core_use(analysed)[work.function[entries]]
    calls = np.bincount(row[~pd.Index(span).duplicated()], minlength=len(table))
    time, on_cores, told = (
        np.bincount(row, weights, len(table)) / NS_PER_S
        for weights in (duration, duration * (use == 1), ~np.isnan(use))
    )
    divisor = np.where(time > 0, time, np.nan)
    table = table[["name", "shapes", "dtype"]].assign(
        calls=calls,
        time_s=time,
        flops=table["flops"] * calls,
        flops_per_s=table["flops"] * calls / divisor,
        flops_derived=table["derived"],
        tensor_core_share=np.where(told > 0, on_cores / divisor, np.nan),
    )
    return table[calls > 0].sort_values("time_s", ascending=False, kind="stable")

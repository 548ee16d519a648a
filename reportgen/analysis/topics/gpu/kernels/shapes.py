"""Operators by input shape, with their device time, FLOPs (multiply-add: 2; no bias) and bytes."""

import re
from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, stored_per_shard
from reportgen.analysis.topics.gpu.kernels.arguments import (
    arguments_matching,
    as_amount,
    as_sizes,
    distinct_arguments,
)
from reportgen.analysis.topics.gpu.kernels.device_work import WorkClass, device_work
from reportgen.analysis.topics.gpu.kernels.scopes import ALL_DEVICES, DeviceScope
from reportgen.analysis.topics.gpu.kernels.tensor_cores import tensor_core_use
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, add_up, column
from reportgen.model.schema import NONE, NS_PER_S

# The position of the first of the two factors among the inputs.
_PRODUCTS = {
    **dict.fromkeys(("aten::mm", "aten::bmm", "aten::_scaled_mm"), 0),
    **dict.fromkeys(("aten::addmm", "aten::baddbmm", "aten::_addmm_activation"), 1),
}
_FORWARD, _BACKWARD = "aten::convolution", "aten::convolution_backward"
COUNTABLE_OPERATORS = (*_PRODUCTS, _FORWARD, _BACKWARD)

HAS_SHAPE, HAS_FLOPS = r'"Input Dims":[\[\], ]*\d', r'"flops": ?"?[1-9]'
# How much an operator tells of its work.
_SHAPED, _COUNTABLE, _STATED = 1, 2, 3
_MAX_SHAPES = 8
_COLUMNS: dict[str, Any] = {
    "name": "str",
    "shapes": "str",
    "dtype": "str",
    "flops": float,
    "derived": "boolean",
    "bytes": float,
}
_ELEMENT_BYTES = {"double": 8, "float": 4, "Half": 2, "BFloat16": 2}
# The values of _COLUMNS.
OperatorClass = tuple[object, ...]


def _matmul_flops(left: list[int], right: list[int]) -> int | None:
    fits = len(left) == len(right) >= 2 and left[-1] == right[-2]
    return 2 * prod(left) * right[-1] if fits else None


def _parse_setting(setting: str, count: int) -> list[int]:
    """Parse a text like "[1, 1]". A single number holds for every dimension."""
    numbers = [int(one) for one in re.findall(r"\d{1,9}", setting)]
    return numbers * count if len(numbers) == 1 else numbers


def _convolution_flops(data: list[int], weight: list[int], settings: list[str]) -> int | None:
    """`settings` are stride, padding, dilation, and whether it is transposed."""
    if len(data) != len(weight) or len(data) < 3 or len(settings) < 4:
        return None
    sizes = data[2:]
    if settings[3] != "True":
        strides, paddings, dilations = (_parse_setting(one, len(sizes)) for one in settings[:3])
        if not len(strides) == len(paddings) == len(dilations) == len(sizes) or 0 in strides:
            return None
        sizes = [
            max(0, (size + 2 * padding - dilation * (width - 1) - 1) // stride + 1)
            for size, width, stride, padding, dilation in zip(
                sizes, weight[2:], strides, paddings, dilations, strict=True
            )
        ]
    return 2 * data[0] * prod(sizes) * prod(weight)


def _convolution_backward_flops(
    output: list[int], data: list[int], weight: list[int], given: list[str]
) -> int | None:
    """The gradients of the input and of the weight each cost as much as the forward pass."""
    if not len(output) == len(data) == len(weight) >= 3 or len(given) < 11:
        return None
    positions = (data if given[7] == "True" else output)[2:]
    gradients = re.findall("True|False", given[10])[:2].count("True")
    return 2 * data[0] * prod(positions) * prod(weight) * gradients


def flops_from_shapes(operator: str, arguments: dict[str, Any]) -> float | None:
    """None where the operator is another, or the trace lacks a shape or setting."""
    dims, concrete = arguments.get("Input Dims"), arguments.get("Concrete Inputs")
    if operator not in COUNTABLE_OPERATORS or not isinstance(dims, list):
        return None
    shapes = [(as_sizes(one) or [])[:6] for one in (*dims[:3], None, None, None)]
    given = list(map(str, concrete)) if isinstance(concrete, list) else []
    if operator in _PRODUCTS:
        count = _matmul_flops(*shapes[_PRODUCTS[operator] :][:2])
    elif operator == _FORWARD:
        count = _convolution_flops(shapes[0], shapes[1], given[3:])
    else:
        count = _convolution_backward_flops(shapes[0], shapes[1], shapes[2], given)
    return float(count) if count else None


def _elements_moved(operator: str, arguments: dict[str, Any]) -> float | None:
    """The least: every operand is read once, and every result written once."""
    if not (flops := flops_from_shapes(operator, arguments)):
        return None
    shapes = [(as_sizes(one) or [])[:6] for one in (*arguments["Input Dims"][:3], None)]
    if operator in _PRODUCTS:
        first = _PRODUCTS[operator]
        return sum(map(prod, shapes[: first + 2])) + flops / (2 * shapes[first][-1])
    given = list(map(str, arguments["Concrete Inputs"]))
    if operator == _FORWARD:
        is_transposed = given[6] == "True"
        output = flops / (2 * prod(shapes[1][1:]))
        return None if is_transposed else prod(shapes[0]) + prod(shapes[1]) + output
    # The gradient of the input needs the weight, and that of the weight the input.
    gradients = re.findall("True|False", given[10])[:2].count("True")
    return float(prod(shapes[0]) + gradients * (prod(shapes[1]) + prod(shapes[2])))


@cached_per_run
def _told_by_arguments(analysis: RunAnalysis) -> Array:
    shaped, stated = (arguments_matching(analysis.run, one) for one in (HAS_SHAPE, HAS_FLOPS))
    return np.where(stated, _STATED, shaped * _SHAPED).astype(np.int8)


@cached_per_run
def is_countable(analysis: RunAnalysis) -> Array:
    """True for the functions whose FLOPs follow from their shapes."""
    names = analysis.run["functions"]["name"]
    found: Array = pc.is_in(names, pa.array(COUNTABLE_OPERATORS)).to_numpy()
    return found


def _operator_spans(shard: RunShard) -> Array:
    """For each entry, the innermost of the spans around its launch that tell most, or NONE."""
    analysis, run, work = shard.analysis, shard.run, device_work(shard)
    launch, by_arguments = work.launch, _told_by_arguments(analysis)
    best = np.full(len(launch), NONE, np.int32)
    countable = is_countable(analysis)
    parent, arguments = column(run["spans"], "parent"), column(run["spans"], "args")
    most = _STATED if _STATED in by_arguments else _COUNTABLE if countable.any() else _SHAPED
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
    shapes = [sizes for one in inputs if (sizes := as_sizes(one))]
    texts = ["\N{MULTIPLICATION SIGN}".join(map(str, one)) for one in shapes[:_MAX_SHAPES]]
    more = f" and {len(shapes) - _MAX_SHAPES} more" if len(shapes) > _MAX_SHAPES else ""
    return ", ".join(texts) + more or None


def _describe_operator(name: str, values: dict[str, Any]) -> tuple[object, ...]:
    types = values.get("Input type")
    dtype = next((t for t in types if t and isinstance(t, str)), "") if type(types) is list else ""
    stated = as_amount(values.get("flops"))
    flops = stated or flops_from_shapes(name, values)
    shapes = _shape_text(values.get("Input Dims"))
    dtype = dtype.removeprefix("c10::")
    size = _ELEMENT_BYTES.get(dtype)
    moved = size and (elements := _elements_moved(name, values)) and size * elements
    return name, shapes, dtype or None, flops, flops and not stated, moved


def operator_classes(shard: RunShard, span: Array) -> tuple[Array, list[OperatorClass]]:
    """For these spans a position in a list, which has the FLOPs and bytes of one call."""
    analysis, run = shard.analysis, shard.run
    position, values = distinct_arguments(run, column(run["spans"], "args")[span])
    pair, pairs = pd.factorize(run.span_functions[span].astype(np.int64) * len(values) + position)
    distinct = Interner[OperatorClass]()
    rows = [
        distinct[
            _describe_operator(analysis.name_of(key // len(values)), values[key % len(values)])
        ]
        for key in pairs.tolist()
    ]
    return np.array(rows, np.int32)[pair], list(distinct)


def classes_table(classes: Iterable[OperatorClass]) -> pd.DataFrame:
    return pd.DataFrame(list(classes), columns=list(_COLUMNS)).astype(_COLUMNS)


@stored_per_shard
def _shape_classes(shard: RunShard) -> tuple[Array, Array, Array, list[OperatorClass]]:
    """The entries that have an operator, its span, its position in a list, and that list."""
    operator = _operator_spans(shard)
    entries = np.flatnonzero(operator != NONE)
    return entries, operator[entries], *operator_classes(shard, operator[entries])


def operators_in(analysis: RunAnalysis, scope: DeviceScope) -> pd.DataFrame:
    if not _told_by_arguments(analysis).any():
        return pd.DataFrame()
    distinct = Interner[OperatorClass]()

    def amounts(shard: RunShard) -> tuple[Array, ...]:
        work, (entries, span, row, classes) = device_work(shard), _shape_classes(shard)
        inside = scope.holds(work.device[entries])
        entries, row = entries[inside], np.array([distinct[c] for c in classes], int)[row[inside]]
        duration, use = work.duration[entries], tensor_core_use(analysis)[work.function[entries]]
        is_first = ~pd.Index(span[inside]).duplicated()
        return row, is_first, duration, duration * (use == 1), ~np.isnan(use)

    row, calls, time, on_cores, told = add_up(map(amounts, scope.shards(analysis)), 1)
    if not len(row):
        return pd.DataFrame()
    table = classes_table(distinct).iloc[row]
    calls, time, on_cores = calls.astype(np.int64), time / NS_PER_S, on_cores / NS_PER_S
    divisor = np.where(time > 0, time, np.nan)
    table = table[["name", "shapes", "dtype"]].assign(
        calls=calls,
        time_s=time,
        flops=table["flops"] * calls,
        flops_per_s=table["flops"] * calls / divisor,
        flops_derived=table["derived"],
        min_bytes=table["bytes"] * calls,
        tensor_core_share=np.where(told > 0, on_cores / divisor, np.nan),
    )
    return table.sort_values("time_s", ascending=False, kind="stable")


@cached_per_run
def operators_table(analysis: RunAnalysis) -> pd.DataFrame:
    return operators_in(analysis, ALL_DEVICES)


def known_flops_share(operators: pd.DataFrame) -> float:
    """Return the share of the time in rows of `operators_in` whose FLOPs are known."""
    times = operators["time_s"]
    return float(times[operators["flops"].notna()].sum() / (times.sum() or 1))

"""What was measured of each region, kernel or operator, whichever input it comes from."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, run_shards
from reportgen.analysis.topics.gpu import kernels
from reportgen.analysis.topics.gpu.kernels.arguments import arguments_matching
from reportgen.analysis.topics.gpu.kernels.shapes import (
    HAS_FLOPS,
    HAS_SHAPE,
    OperatorClass,
    classes_table,
    is_countable,
    operator_classes,
    operators_table,
)
from reportgen.analysis.topics.gpu.kernels.tensor_cores import uses_tensor_cores
from reportgen.analysis.topics.gpu.kernels.totals import kernel_times
from reportgen.analysis.topics.roofline.flop_events import counted_program
from reportgen.model.builder import Interner
from reportgen.model.columns import Array, add_up, column
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE, NS_PER_S, SCHEMAS
from reportgen.model.schema.roofline import (
    ANY_PRECISION,
    COUNTED_PRECISIONS,
    MEMORY,
    PRECISIONS,
    WHOLE_PROGRAM,
    Device,
)

REGION, KERNEL, OPERATOR, PROGRAM = "region", "kernel", "operator", "program"
OPERATIONS = [*PRECISIONS, ANY_PRECISION]
_KEYS = ["name", "device"]
_FLAGS = ["is_partial", "uses_tensor_cores"]
_SUMMED = ["calls", "seconds"]
_MEANS = [name for name in SCHEMAS["throughputs"].names if name not in {*_KEYS, *_FLAGS, *_SUMMED}]
_PRECISION_OF_TYPE = {"double": "fp64", "float": "fp32", "Half": "fp16", "BFloat16": "fp16"}


@cached_per_run
def stated_points(analysis: RunAnalysis) -> pd.DataFrame:
    """The model's `throughputs` by name. A rate is the mean over the time that counted it."""
    rows = analysis.run["throughputs"].to_pandas()
    rows = rows[(rows["seconds"] > 0) & np.isfinite(rows["seconds"])]
    keys, values = [rows[key] for key in _KEYS], rows[_MEANS].astype(float)
    values = values.where(np.isfinite(values) & (values >= 0))
    times = values.notna().mul(rows["seconds"], axis=0).groupby(keys).sum()
    points = values.mul(rows["seconds"], axis=0).groupby(keys).sum(min_count=1) / times
    # Passes that count different things repeat the same calls, so they do not add up.
    counted = [MEMORY, *COUNTED_PRECISIONS, ANY_PRECISION]
    passes = [values[name].notna() for name in counted]
    sums = rows[_SUMMED].astype(float).groupby(keys + passes).sum(min_count=1)
    points[_SUMMED] = sums.groupby(level=_KEYS).max()
    points[_FLAGS] = rows[_FLAGS].astype(float).groupby(keys).max()
    points = points.reset_index()
    is_gpu = points["device"] == Device.GPU
    by_name = points["name"][is_gpu].map(uses_tensor_cores).astype(float)
    points["is_partial"] = points["is_partial"] == 1
    points["uses_tensor_cores"] = points["uses_tensor_cores"].fillna(by_name) == 1
    is_program = points["name"] == WHOLE_PROGRAM
    points["kind"] = np.where(is_program, PROGRAM, np.where(is_gpu, KERNEL, REGION))
    # The whole program holds its regions.
    whole = points["seconds"][is_program].max() if is_program.any() else points["seconds"].sum()
    result: pd.DataFrame = points.assign(whole_s=whole)
    return result


def _outermost_operators(shard: RunShard, is_shaped: Array, has_flops: Array) -> Array:
    """The spans whose FLOPs are known, given what each row of `arguments` tells."""
    analysis, run, spans = shard.analysis, shard.run, shard.run["spans"]
    arguments, parent = column(spans, "args"), column(spans, "parent")
    countable = is_countable(analysis)
    tells = is_shaped[arguments] & countable[run.span_functions]
    tells |= has_flops[arguments]
    tells &= ~column(spans, "unfinished").astype(bool)
    chosen = np.flatnonzero(tells)
    is_nested, above = np.zeros(len(chosen), bool), parent[chosen]
    while (is_inside := above != NONE).any():
        is_nested |= is_inside & tells[above]
        above = np.where(is_inside, parent[above], NONE)
    return chosen[~is_nested]


def _host_operators(analysis: RunAnalysis) -> pd.DataFrame:
    """The outermost operators whose FLOPs are known, with the columns of `operators_in`."""
    told = [arguments_matching(analysis.run, one) for one in (HAS_SHAPE, HAS_FLOPS)]
    distinct = Interner[OperatorClass]()

    def amounts(shard: RunShard) -> tuple[Array, ...]:
        chosen = _outermost_operators(shard, *told)
        row, classes = operator_classes(shard, chosen)
        row = np.array([distinct[one] for one in classes], int)[row]
        return row, np.ones(len(row)), column(shard.run["spans"], "duration")[chosen]

    row, calls, time = add_up(map(amounts, run_shards(analysis)), 1)
    if not len(row):
        return pd.DataFrame()
    table = classes_table(distinct).iloc[row]
    return table.assign(
        calls=calls.astype(np.int64),
        time_s=time / NS_PER_S,
        flops=table["flops"] * calls,
        min_bytes=table["bytes"] * calls,
        tensor_core_share=0.0,
    )


def _precision_of(dtype: str, tensor_core_share: float) -> str:
    precision = (
        "fp8" if dtype.startswith("Float8") else _PRECISION_OF_TYPE.get(dtype, ANY_PRECISION)
    )
    return "tf32" if precision == "fp32" and tensor_core_share > 0.5 else precision


def _operator_points(analysis: RunAnalysis) -> pd.DataFrame:
    if not len(analysis.run["arguments"]):
        return pd.DataFrame()
    is_on_device = kernels.applies(analysis)
    rows = operators_table(analysis) if is_on_device else _host_operators(analysis)
    if rows.empty or (rows := rows[(rows["flops"] > 0) & (rows["time_s"] > 0)]).empty:
        return pd.DataFrame()
    if is_on_device:
        whole = kernel_times(analysis)["time_s"].sum()
    else:
        whole = analysis.by_function[TIME]["self"].sum()
    shapes, dtypes = (rows[key].fillna("").tolist() for key in ("shapes", "dtype"))
    precision = np.array(list(map(_precision_of, dtypes, rows["tensor_core_share"].tolist())))
    details = ("; ".join(both).strip("; ") for both in zip(shapes, dtypes, strict=True))
    names = [
        f"{name} ({detail})" if detail else name
        for name, detail in zip(rows["name"].tolist(), details, strict=True)
    ]
    flops, calls, seconds, moved = (
        rows[key].to_numpy(float, na_value=np.nan)
        for key in ("flops", "calls", "time_s", "min_bytes")
    )
    amounts = [
        calls,
        seconds,
        moved,
        *(np.where(precision == p, flops, np.nan) for p in OPERATIONS),
    ]
    # Convolutions of one shape may differ in their stride.
    sums = pd.DataFrame(np.column_stack(amounts), pd.Index(names, name="name"))
    sums = sums.groupby(level="name").sum(min_count=1)
    values = sums.to_numpy(copy=True)
    values[:, 2:] /= values[:, 1:2]
    points = pd.DataFrame(values, sums.index, [*_SUMMED, MEMORY, *OPERATIONS]).reset_index()
    device = Device.GPU if is_on_device else Device.CPU
    return points.assign(device=device.value, kind=OPERATOR, whole_s=whole)


@cached_per_run
def measured_points(analysis: RunAnalysis) -> pd.DataFrame:
    """The longest first: the columns of `throughputs`, all precisions, `kind` and `time_share`."""
    stated = stated_points(analysis) if len(analysis.run["throughputs"]) else pd.DataFrame()
    parts = [stated, _operator_points(analysis)]
    if program := counted_program(analysis):
        own = {"name": WHOLE_PROGRAM, "device": Device.CPU.value, "kind": PROGRAM}
        parts.append(pd.DataFrame([program | own | {"whole_s": program["seconds"]}]))
    if not (parts := [part for part in parts if len(part)]):
        return pd.DataFrame()
    numbers = list(dict.fromkeys([*_SUMMED, *_MEANS, *OPERATIONS, "whole_s"]))
    points = pd.concat(parts, ignore_index=True).reindex(
        columns=[*_KEYS, "kind", *_FLAGS, *numbers]
    )
    flags, values = points[_FLAGS].astype(float) == 1, points[numbers].astype(float)
    points = pd.concat([points[[*_KEYS, "kind"]], flags, values], axis=1).drop_duplicates(_KEYS)
    points["time_share"] = (points["seconds"] / points["whole_s"]).clip(upper=1)
    return points.sort_values("seconds", ascending=False, kind="stable", ignore_index=True)

"""Copies and fills: by direction, by the kinds of memory at their ends, and by size."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.core.row_statistics import shares_of
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, cached_per_shard
from reportgen.analysis.topics.gpu.kernels.device_work import WorkClass, device_shards, device_work
from reportgen.analysis.topics.gpu.kernels.scopes import ALL_DEVICES, DeviceScope, device_columns
from reportgen.model.columns import Array
from reportgen.model.operations import transfer_kind
from reportgen.model.schema import NS_PER_S

_ENDS = re.compile(r"\((?:([\w ]{1,30}?) -> )?([\w ]{1,30})\)$")
_SIZE_LIMITS = 4 ** np.arange(32)


class TransferRoute(NamedTuple):
    kind: str
    source: str | None = None
    target: str | None = None


def _parse_route(name: str) -> TransferRoute:
    """Parse a name like `Memcpy HtoD (Pageable -> Device)`. A fill has only a target."""
    kind, ends = transfer_kind(name), _ENDS.search(name[-80:])
    if not ends or not (ends[1] or kind == "memset"):
        return TransferRoute(kind)
    return TransferRoute(
        kind, *(end.lower() if end and end != "Unknown" else None for end in ends.groups())
    )


@dataclass(frozen=True)
class Transfers:
    # Of the device work.
    entry: Array
    # NONE where it was not recorded.
    bytes: Array
    # A position in `routes`.
    route: Array
    routes: list[TransferRoute]


@cached_per_shard
def device_transfers(shard: RunShard) -> Transfers:
    work = device_work(shard)
    entry = np.flatnonzero(work.kind == WorkClass.MEMORY)
    route, functions = pd.factorize(work.function[entry])
    routes = [_parse_route(shard.analysis.name_of(one)) for one in functions]
    return Transfers(entry, work.transfer_bytes, route, routes)


@cached_per_run
def _cells(analysis: RunAnalysis) -> list[dict[str, Any]]:
    """Sums by device, route and class of size. They are few, so all tables are made from them."""
    return [cell for shard in device_shards(analysis) for cell in _cells_of(shard)]


def _cells_of(shard: RunShard) -> list[dict[str, Any]]:
    work, each = device_work(shard), device_transfers(shard)
    size_class = np.where(each.bytes < 0, 0, 1 + _SIZE_LIMITS[:-1].searchsorted(each.bytes))
    shape = (len(shard.analysis.tracks), max(1, len(each.routes)), 1 + len(_SIZE_LIMITS))
    key = np.ravel_multi_index((work.device[each.entry], each.route, size_class), shape)
    cell, keys = pd.factorize(key)
    amounts = (None, work.end[each.entry] - work.start[each.entry], each.bytes)
    columns = (*np.unravel_index(keys, shape), *(np.bincount(cell, one) for one in amounts))
    return [
        each.routes[route]._asdict()
        | {"track": track, "up_to_bytes": 4 ** (limit - 1) if limit else None}
        | {"calls": calls, "duration": duration, "bytes": size if limit else np.nan}
        for track, route, limit, calls, duration, size in zip(
            *(one.tolist() for one in columns), strict=True
        )
    ]


def _sum_transfers(analysis: RunAnalysis, scope: DeviceScope, *keys: str) -> pd.DataFrame:
    """The costliest first. A size is unknown if a part of it is, lest it pass for the whole."""
    groups = defaultdict[tuple[Any, ...], list[dict[str, Any]]](list)
    for cell in _cells(analysis):
        is_placed = cell["up_to_bytes"] or "up_to_bytes" not in keys
        if is_placed and (not scope.devices or cell["track"] in scope.devices):
            groups[tuple(cell[key] for key in keys)].append(cell)
    if not groups:
        return pd.DataFrame()
    calls, duration, size = (
        np.array([sum(cell[name] for cell in cells) for cells in groups.values()])
        for name in ("calls", "duration", "bytes")
    )
    order, time = np.argsort(-duration, kind="stable"), duration / NS_PER_S
    columns: dict[str, Any] = {
        key: pd.array(values, "str") if key in TransferRoute._fields else np.array(values)
        for key, values in zip(keys, zip(*groups, strict=True), strict=True)
    }
    columns |= {
        "calls": calls,
        "time_s": time,
        "bytes": pd.array(np.where(size < 2.0**63, size, np.nan), "Int64"),
        "bytes_per_s": size / np.where(time > 0, time, np.nan),
    }
    return pd.DataFrame({name: values[order] for name, values in columns.items()})


def transfers_table(analysis: RunAnalysis) -> pd.DataFrame:
    return _sum_transfers(analysis, ALL_DEVICES, "kind")


def routes_in(analysis: RunAnalysis, scope: DeviceScope) -> pd.DataFrame:
    """Sum transfers by route, with each one's `share` of the time and `mean_bytes`."""
    if not len(rows := _sum_transfers(analysis, scope, *TransferRoute._fields)):
        return rows
    return rows.assign(
        share=shares_of(rows["time_s"]), mean_bytes=rows["bytes"].astype(float) / rows["calls"]
    )


def sizes_in(analysis: RunAnalysis, scope: DeviceScope) -> pd.DataFrame:
    """Sum transfers by size, in classes whose limits are powers of four."""
    table = _sum_transfers(analysis, scope, "kind", "up_to_bytes")
    return table.sort_values("up_to_bytes", kind="stable") if len(table) else table


def device_transfers_table(analysis: RunAnalysis) -> pd.DataFrame:
    if not len(table := _sum_transfers(analysis, ALL_DEVICES, "track", *TransferRoute._fields)):
        return table
    table = table.sort_values("track", kind="stable", ignore_index=True)
    return pd.DataFrame(device_columns(analysis, table.pop("track").to_numpy())).join(table)

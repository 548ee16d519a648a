"""Copies and fills: by direction, by the kinds of memory at their ends, and by size."""

import re

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.kernels.scopes import ALL, Scope, device_columns
from reportgen.analysis.kernels.work import WorkClass, device_work
from reportgen.model.builder import Interner
from reportgen.model.operations import transfer_kind
from reportgen.model.schema import NS_PER_S

_ENDS = re.compile(r"\((?:([\w ]{1,30}?) -> )?([\w ]{1,30})\)$")
_ROUTE = ["kind", "source", "target"]


def _route(name: str) -> tuple[str, str | None, str | None]:
    """As in `Memcpy HtoD (Pageable -> Device)`. A fill has only a target."""
    kind, ends = transfer_kind(name), _ENDS.search(name[-80:])
    if not ends or not (ends[1] or kind == "memset"):
        return kind, None, None
    source, target = (end.lower() if end and end != "Unknown" else None for end in ends.groups())
    return kind, source, target


@shared
def each_transfer(analysed: Analysed) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each transfer, indexed by its entry of the device work, and their `route`s."""
    work, routes = device_work(analysed), Interner[tuple[str, str | None, str | None]]()
    entries = np.flatnonzero(work.kind == WorkClass.MEMORY)
    inverse, functions = pd.factorize(work.function[entries])
    route = np.array([routes[_route(analysed.name_of(one))] for one in functions], np.int32)
    size = analysed.run["spans"]["bytes"].take(work.span[entries])
    columns = {
        "track": work.device[entries],
        "route": route[inverse],
        "duration": work.end[entries] - work.start[entries],
        "bytes": size.fill_null(0).to_numpy(),
        "unsized": size.is_null().to_numpy(),
        "calls": 1,
    }
    return pd.DataFrame(columns, entries), pd.DataFrame(list(routes), columns=_ROUTE, dtype="str")


def _summed(analysed: Analysed, scope: Scope, keys: list[str]) -> pd.DataFrame:
    """Sums by columns of transfers or routes, or by `up_to_bytes`; the costliest first."""
    rows, routes = each_transfer(analysed)
    if scope.devices:
        rows = rows[rows["track"].isin(scope.devices)]
    if "up_to_bytes" in keys:
        rows = rows[~rows["unsized"]]
        doublings = np.ceil(np.log2(rows["bytes"].clip(1, 2**62)) / 2) * 2
        rows = rows.assign(up_to_bytes=2 ** doublings.astype(np.int64))
    if not len(rows):
        return pd.DataFrame()
    values = ["calls", "duration", "bytes", "unsized"]
    # By numbers first: there are few routes, and grouping by text is slow.
    sums = rows.groupby(["route", *(key for key in keys if key in rows)])[values].sum()
    sums = sums.reset_index().join(routes, on="route").groupby(keys, dropna=False)[values].sum()
    time = sums["duration"] / NS_PER_S
    # A sum over only some of the copies would pass for the whole.
    size = sums["bytes"].astype("Int64").where(sums["unsized"] == 0)
    rate = size.astype(float) / time.where(time > 0)
    table = pd.DataFrame(
        {"calls": sums["calls"], "time_s": time, "bytes": size, "bytes_per_s": rate}
    )
    return table.sort_values("time_s", ascending=False, kind="stable").reset_index()


def transfers_table(analysed: Analysed) -> pd.DataFrame:
    return _summed(analysed, ALL, ["kind"])


def routes_in(analysed: Analysed, scope: Scope) -> pd.DataFrame:
    return _summed(analysed, scope, _ROUTE)


def sizes_in(analysed: Analysed, scope: Scope) -> pd.DataFrame:
    """In classes whose limits are powers of four."""
    table = _summed(analysed, scope, ["kind", "up_to_bytes"])
    return table.sort_values(["kind", "up_to_bytes"]) if len(table) else table


def device_transfers_table(analysed: Analysed) -> pd.DataFrame:
    if not len(table := _summed(analysed, ALL, ["track", *_ROUTE])):
        return table
    table = table.sort_values("track", kind="stable", ignore_index=True)
    return pd.DataFrame(device_columns(analysed, table.pop("track").to_numpy())).join(table)

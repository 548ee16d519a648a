"""Kernels and transfers, summed."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.model.columns import Array, column
from reportgen.model.operations import Op, transfer_kind
from reportgen.model.run import Run
from reportgen.model.schema import NS_PER_S, TrackKind


def _work(run: Run, *ops: Op) -> Array:
    """The positions of the spans of these classes on streams."""
    chosen = np.isin(column(run["functions"], "op"), ops)[run.span_functions]
    return np.flatnonzero(chosen & run.spans_on(TrackKind.STREAM))


def kernels_table(analysed: Analysed) -> pd.DataFrame:
    run = analysed.run
    rows = _work(run, Op.KERNEL, Op.COMMUNICATION_KERNEL)
    if not len(rows):
        return pd.DataFrame()
    codes, names = pd.factorize(analysed.functions["name"])
    each = pd.Series(column(run["spans"], "duration")[rows]).groupby(
        codes[run.span_functions[rows]]
    )
    times = (
        each.agg(["sum", "mean", "max"]).set_axis(["time_s", "mean_s", "max_s"], axis=1) / NS_PER_S
    )
    table = pd.DataFrame({"name": names[times.index], "calls": each.size()}).join(times)
    return table.sort_values("time_s", ascending=False, kind="stable", ignore_index=True)


def transfers_table(analysed: Analysed) -> pd.DataFrame:
    run = analysed.run
    rows = _work(run, Op.TRANSFER)
    if not len(rows):
        return pd.DataFrame()
    functions, inverse = np.unique(run.span_functions[rows], return_inverse=True)
    kinds = np.array([transfer_kind(analysed.name_of(function)) for function in functions], object)
    spans = run["spans"].select(["duration", "bytes"]).take(rows).to_pandas()
    each = spans.astype({"bytes": "Int64"}).groupby(kinds[inverse])
    table = pd.DataFrame({"calls": each.size(), "time_s": each["duration"].sum() / NS_PER_S})
    # A sum over only some of the copies would pass for the whole.
    table["bytes"] = each["bytes"].sum().where(each["bytes"].count() == table["calls"])
    table = table.sort_values("time_s", ascending=False, kind="stable")
    return table.rename_axis("kind").reset_index()

"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.kernels import transfers
from reportgen.analysis.kernels.api_calls import api_calls_in
from reportgen.analysis.kernels.findings import RULES
from reportgen.analysis.kernels.launchers import launchers_in
from reportgen.analysis.kernels.queues import depth_rows, queues_table
from reportgen.analysis.kernels.scopes import ALL
from reportgen.analysis.kernels.shapes import operators_in
from reportgen.analysis.kernels.totals import device_kernels_table, kernels_table

__all__ = ["RULES", "figures", "tables", "timeline_rows"]


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    calls = {"api_calls": api_calls_in(analysed, ALL)}
    if not analysed.busy_intervals:
        return calls
    return calls | {
        "kernels": kernels_table(analysed),
        "device_kernels": device_kernels_table(analysed),
        "launchers": launchers_in(analysed, ALL),
        "operator_shapes": operators_in(analysed, ALL),
        "stream_queues": queues_table(analysed),
        "transfers": transfers.transfers_table(analysed),
        "device_transfers": transfers.device_transfers_table(analysed),
        "transfer_sizes": transfers.sizes_in(analysed, ALL),
    }


def figures(analysed: Analysed) -> dict[str, float | None]:
    return {}


def timeline_rows(analysed: Analysed) -> pd.DataFrame:
    return depth_rows(analysed)

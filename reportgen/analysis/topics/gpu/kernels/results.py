"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.gpu.kernels import transfers
from reportgen.analysis.topics.gpu.kernels.api_calls import api_calls_in
from reportgen.analysis.topics.gpu.kernels.findings import blocking, copies, launch_bound
from reportgen.analysis.topics.gpu.kernels.launchers import launchers_in
from reportgen.analysis.topics.gpu.kernels.queues import depth_rows, queues_table
from reportgen.analysis.topics.gpu.kernels.scopes import ALL_DEVICES
from reportgen.analysis.topics.gpu.kernels.shapes import operators_table
from reportgen.analysis.topics.gpu.kernels.totals import device_kernels_table, kernels_table


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    calls = {"api_calls": api_calls_in(analysis, ALL_DEVICES)}
    if not analysis.devices:
        return calls
    return calls | {
        "kernels": kernels_table(analysis),
        "device_kernels": device_kernels_table(analysis),
        "launchers": launchers_in(analysis, ALL_DEVICES),
        "operator_shapes": operators_table(analysis),
        "stream_queues": queues_table(analysis),
        "transfers": transfers.transfers_table(analysis),
        "device_transfers": transfers.device_transfers_table(analysis),
        "transfer_sizes": transfers.sizes_in(analysis, ALL_DEVICES),
    }


RESULTS = TopicResults(
    tables=tables,
    rules=rules_in(copies, blocking, launch_bound),
    timeline_rows=depth_rows,
)

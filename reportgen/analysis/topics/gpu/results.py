"""What this topic adds to a report."""

from typing import Any

import pandas as pd

from reportgen.analysis.core.declarations import Summary, TopicResults
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.gpu import collective_findings, idle_findings
from reportgen.analysis.topics.gpu.collectives import members_table, operations_table, sizes_table
from reportgen.analysis.topics.gpu.devices import devices_table, streams_table
from reportgen.analysis.topics.gpu.idle_tables import idle_functions_table, longest_gaps
from reportgen.analysis.topics.gpu.physical_devices import physical_devices, utilisation
from reportgen.analysis.topics.gpu.steps import median_step_s, steps_table
from reportgen.analysis.topics.gpu.time_parts import time_parts
from reportgen.analysis.topics.gpu.verdict import explains_time, sentence
from reportgen.units import percent

_TABLES = {
    "devices": devices_table,
    "stream_idle": streams_table,
    "device_gaps": longest_gaps,
    "idle_host_functions": idle_functions_table,
    "steps": steps_table,
    "collective_operations": operations_table,
    "collective_sizes": sizes_table,
    "collective_ranks": members_table,
}


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {name: make(analysis) for name, make in _TABLES.items()}


def summary_metrics(analysis: RunAnalysis) -> dict[str, float | None]:
    """Device times are means over the devices."""
    values: dict[str, Any] = {}
    if len(devices := devices_table(analysis)):
        values["gpu_utilisation"] = utilisation(analysis)
        values |= {f"gpu_{key}": devices[key].mean() for key in ("compute_s", "idle_s")}
        if (communication := devices["communication_s"].mean()) > 0:
            values["gpu_exposed_communication_s"] = devices["exposed_communication_s"].mean()
            values["gpu_overlap_efficiency"] = (
                1 - values["gpu_exposed_communication_s"] / communication
            )
    if len(steps_table(analysis)):
        values["time_per_step_s"] = median_step_s(analysis)
    return {key: float(value) for key, value in values.items() if pd.notna(value)}


def load_clause(analysis: RunAnalysis, summary: Summary) -> str:
    if summary["gpu_utilisation"] is None:
        return ""
    busy, count = percent(summary["gpu_utilisation"]), len(physical_devices(analysis))
    subject = "the GPU was" if count == 1 else f"its {count:,} GPUs were on average"
    return f"and {subject} busy for {busy} of that time"


RESULTS = TopicResults(
    tables=tables,
    summary_metrics=summary_metrics,
    rules=rules_in(idle_findings, collective_findings),
    time_parts=time_parts,
    load_clause=load_clause,
    sentence=sentence,
    explains_time=explains_time,
)

"""Who allocated and held memory."""

from reportgen.analysis.core.declarations import ComparedTable, GateMetric
from reportgen.analysis.run_analysis import RunAnalysis

KINDS = ("heap", "device", "pinned", "stack")
KEYS = tuple(f"peak_{kind}_bytes" for kind in KINDS)
# Who records memory and no costs wants to hear of its peak.
LEADING = {f"peak_{kind}_bytes": GateMetric(f"peak {kind} memory", always=False) for kind in KINDS}
FINDINGS = ("memory_leak", "memory_growth", "allocation_churn")
COMPARED: tuple[ComparedTable, ...] = (
    ComparedTable(
        "memory",
        "memory",
        "Memory",
        ("name", "kind"),
        ("total_bytes", "unreleased_bytes", "peak_bytes", "total_count"),
        "{} ({})",
    ),
)


def applies(analysis: RunAnalysis) -> bool:
    return any(len(analysis.run[t]) for t in ("allocations", "turnover", "holdings", "snapshots"))

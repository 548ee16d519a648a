"""Who allocated and held memory."""

from reportgen.analysis.core.declarations import ComparedTable, GateMetric, Topic
from reportgen.analysis.run_analysis import RunAnalysis

KINDS = ("heap", "device", "pinned", "stack")
KEYS = tuple(f"peak_{kind}_bytes" for kind in KINDS)


def applies(analysis: RunAnalysis) -> bool:
    tables = ("allocations", "turnover", "holdings", "snapshots", "object_samples")
    return any(len(analysis.run[name]) for name in tables)


TOPIC = Topic(
    package=__name__,
    title="Memory",
    applies=applies,
    summary_keys=KEYS,
    compared_tables=(
        ComparedTable(
            "memory",
            "memory",
            "Memory",
            ("name", "kind"),
            ("total_bytes", "unreleased_bytes", "peak_bytes", "total_count"),
            "{} ({})",
        ),
    ),
    # In a recording of memory alone, the peak is what a comparison is about.
    gate_metrics={
        f"peak_{kind}_bytes": GateMetric(f"peak {kind} memory", always=False) for kind in KINDS
    },
)

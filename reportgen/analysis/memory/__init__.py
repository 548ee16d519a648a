"""Who allocated and held memory."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed

KINDS = ("heap", "device", "pinned")
KEYS = tuple(f"peak_{kind}_bytes" for kind in KINDS)
FINDINGS = ("memory_leak", "memory_growth", "allocation_churn")
COMPARED: tuple[Keyed, ...] = (
    Keyed(
        "memory",
        "memory",
        "Memory",
        ("name", "kind"),
        ("total_bytes", "unreleased_bytes", "peak_bytes", "total_count"),
        "{} ({})",
    ),
)


def applies(analysed: Analysed) -> bool:
    return any(len(analysed.run[t]) for t in ("allocations", "turnover", "holdings", "snapshots"))

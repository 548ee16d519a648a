"""Who allocated and held memory."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed, Leading

KINDS = ("heap", "device", "pinned", "stack")
KEYS = tuple(f"peak_{kind}_bytes" for kind in KINDS)
# Who records memory and no costs wants to hear of its peak.
LEADING = {f"peak_{kind}_bytes": Leading(f"peak {kind} memory", always=False) for kind in KINDS}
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

"""Who allocated and held memory."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed

KEYS: tuple[str, ...] = ()
FINDINGS: tuple[str, ...] = ()
COMPARED: tuple[Keyed, ...] = (
    Keyed(
        "memory",
        "memory",
        "Memory",
        ("name", "kind"),
        ("total_bytes", "unreleased_bytes"),
        "{} ({})",
    ),
)


def applies(analysed: Analysed) -> bool:
    return any(len(analysed.run[t]) for t in ("allocations", "holdings", "snapshots"))

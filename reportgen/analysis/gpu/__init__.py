"""Where the time of devices goes."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed

KEYS: tuple[str, ...] = ()
FINDINGS: tuple[str, ...] = ("idle_device",)
COMPARED: tuple[Keyed, ...] = (
    Keyed(
        "devices",
        "device",
        "Devices",
        ("device", "rank"),
        ("busy_s",),
        "device {}, rank {}",
        sums_ranks=False,
    ),
)


def applies(analysed: Analysed) -> bool:
    return bool(analysed.busy_intervals)

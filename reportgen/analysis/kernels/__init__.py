"""What devices ran, and who launched it."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed
from reportgen.model.operations import Op

KEYS: tuple[str, ...] = ()
FINDINGS: tuple[str, ...] = ()
COMPARED: tuple[Keyed, ...] = (
    Keyed("kernels", "kernel", "Kernels", ("name",), ("time_s",), gates=True),
    Keyed("transfers", "transfer", "Transfers", ("kind",), ("time_s", "bytes")),
)


def applies(analysed: Analysed) -> bool:
    return bool(analysed.busy_intervals) or analysed.measures(Op.DEVICE_API)

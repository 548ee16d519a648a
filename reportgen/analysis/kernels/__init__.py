"""What devices ran, and who launched it."""

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed
from reportgen.model.operations import Op

KEYS: tuple[str, ...] = ()
FINDINGS = (
    *("pageable_copies", "synchronous_copies", "exposed_transfers"),
    *("blocking_calls", "launch_bound"),
)
COMPARED: tuple[Keyed, ...] = (
    Keyed("kernels", "kernel", "Kernels", ("name",), ("time_s",), gates=True),
    Keyed("transfers", "transfer", "Transfers", ("kind",), ("time_s", "bytes")),
    Keyed("launchers", "launcher", "Device time by operator", ("name",), ("self_s",)),
    Keyed("api_calls", "api_call", "Runtime calls", ("name",), ("time_s", "calls")),
)


def applies(analysed: Analysed) -> bool:
    return bool(analysed.busy_intervals) or analysed.measures(Op.DEVICE_API)

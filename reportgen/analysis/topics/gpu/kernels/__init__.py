"""What devices ran, and who launched it."""

from reportgen.analysis.core.declarations import ComparedTable, Topic
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.operations import Op


def applies(analysis: RunAnalysis) -> bool:
    return bool(analysis.devices) or analysis.measures(Op.DEVICE_API)


TOPIC = Topic(
    package=__name__,
    title="GPU kernels and transfers",
    applies=applies,
    compared_tables=(
        ComparedTable("kernels", "kernel", "Kernels", ("name",), ("time_s",), gates=True),
        ComparedTable("transfers", "transfer", "Transfers", ("kind",), ("time_s", "bytes")),
        ComparedTable("launchers", "launcher", "Device time by operator", ("name",), ("self_s",)),
        ComparedTable("api_calls", "api_call", "Runtime calls", ("name",), ("time_s", "calls")),
    ),
)

"""The rules for copies, blocking calls and launch overhead that leave a device idle."""

from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.topics.gpu.kernels.findings.blocking import blocking_calls
from reportgen.analysis.topics.gpu.kernels.findings.copies import (
    exposed_transfers,
    pageable_copies,
    synchronous_copies,
)
from reportgen.analysis.topics.gpu.kernels.findings.launch_bound import launch_bound

RULES: dict[str, Rule] = {
    "copies of pageable memory": pageable_copies,
    "synchronous copies": synchronous_copies,
    "copies that no kernel hides": exposed_transfers,
    "calls that block the host": blocking_calls,
    "launch-bound kernels": launch_bound,
}

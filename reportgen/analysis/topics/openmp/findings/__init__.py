"""Where OpenMP teams lose time."""

from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.topics.openmp.findings.granularity import fine_grained_regions
from reportgen.analysis.topics.openmp.findings.serial import serial_fraction
from reportgen.analysis.topics.openmp.findings.waiting import barrier_imbalance, lock_contention

RULES: dict[str, Rule] = {
    "serial code": serial_fraction,
    "imbalance at OpenMP barriers": barrier_imbalance,
    "lock contention": lock_contention,
    "fine-grained parallel regions": fine_grained_regions,
}

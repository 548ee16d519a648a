"""Where OpenMP teams lose time."""

from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.findings.openmp.grain import fine_grained_regions
from reportgen.analysis.findings.openmp.serial import serial_fraction
from reportgen.analysis.findings.openmp.waiting import barrier_imbalance, lock_contention

RULES: dict[str, Rule] = {
    "serial code": serial_fraction,
    "imbalance at OpenMP barriers": barrier_imbalance,
    "lock contention": lock_contention,
    "fine-grained parallel regions": fine_grained_regions,
}

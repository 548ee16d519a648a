"""The rules for runs that use MPI."""

from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.findings.mpi.imbalance import load_imbalance
from reportgen.analysis.findings.mpi.serial_io import serial_io
from reportgen.analysis.findings.mpi.traffic import small_messages

RULES: dict[str, Rule] = {
    "load imbalance across ranks": load_imbalance,
    "many small messages": small_messages,
    "serial I/O": serial_io,
}

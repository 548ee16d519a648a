"""The rules for runs that use MPI."""

from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.topics.mpi.findings.imbalance import load_imbalance
from reportgen.analysis.topics.mpi.findings.serial_io import serial_io
from reportgen.analysis.topics.mpi.findings.small_messages import small_messages
from reportgen.analysis.topics.mpi.findings.waiting import costly_collectives, late_partner

RULES: dict[str, Rule] = {
    "load imbalance across ranks": load_imbalance,
    "late senders and receivers": late_partner,
    "costly collectives": costly_collectives,
    "many small messages": small_messages,
    "serial I/O": serial_io,
}

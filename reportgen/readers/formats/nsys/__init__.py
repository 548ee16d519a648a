"""SQLite exports of NVIDIA Nsight Systems and T-Head Asight Systems."""

from reportgen.readers.formats.nsys.reader import read

__all__ = ["read"]

"""TAU's profile files, one for each thread and metric."""

from reportgen.readers.tau.reader import read

__all__ = ["read"]

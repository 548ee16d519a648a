"""TAU's profile files, one for each thread and metric."""

from reportgen.readers.formats.tau.reader import read

__all__ = ["read"]

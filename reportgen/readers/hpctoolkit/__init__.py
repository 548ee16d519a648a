"""HPCToolkit databases of format 4."""

from reportgen.readers.hpctoolkit.reader import read

__all__ = ["read"]

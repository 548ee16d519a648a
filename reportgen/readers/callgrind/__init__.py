"""The format of Valgrind's callgrind and cachegrind, which Xdebug and others write too."""

from reportgen.readers.callgrind.reader import read

__all__ = ["read"]

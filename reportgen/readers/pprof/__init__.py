"""pprof's profile.proto, as Go and many other profilers write it."""

from reportgen.readers.pprof.reader import read

__all__ = ["read"]

"""The output of `perf stat`, as text, CSV or JSON."""

from reportgen.readers.formats.perf_stat.reader import read_runs

__all__ = ["read_runs"]

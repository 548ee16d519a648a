"""The output of `perf stat`, as text, CSV or JSON."""

from reportgen.readers.perf_stat.reader import read_runs

__all__ = ["read_runs"]

"""Turns performance profiles into one self-contained HTML report and a PDF.

runs = reportgen.load("trace.json", "perf.txt")
report = reportgen.analyse(runs, title="Nightly")
report.runs[0].tables["functions"]  # a pandas DataFrame
reportgen.write(report, html="report.html", pdf="report.pdf")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen._version import __version__
from reportgen.errors import InputError, OutputError, ReportgenError

if TYPE_CHECKING:
    from reportgen.analysis.run_report import RunReport
    from reportgen.api import analyse, compare, house_style, load, write
    from reportgen.api.report import Report
    from reportgen.model.run import Run

__all__ = [
    "InputError",
    "OutputError",
    "Report",
    "ReportgenError",
    "Run",
    "RunReport",
    "__version__",
    "analyse",
    "compare",
    "house_style",
    "load",
    "write",
]

# Loaded on first use, so that `reportgen --help` does not wait for pandas.
_HOMES = {
    "Report": "api.report",
    "RunReport": "analysis.report",
    "Run": "model.run",
    "analyse": "api",
    "compare": "api",
    "house_style": "api",
    "load": "api",
    "write": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """With the names that are not loaded yet, for completion and `help`."""
    return sorted({*globals(), *__all__})

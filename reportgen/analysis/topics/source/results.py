"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.source.time_slices import slices_table
from reportgen.analysis.topics.source.tuned_libraries import tuned_library

RULES: dict[str, Rule] = {"routines that a tuned library does faster": tuned_library}


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {"time_slices": slices_table(analysis)}


def figures(analysis: RunAnalysis) -> dict[str, float | None]:
    return {}

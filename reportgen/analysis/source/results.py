"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.source.libraries import tuned_library
from reportgen.analysis.source.slices import slices_table

RULES: dict[str, Rule] = {"routines that a tuned library does faster": tuned_library}


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    return {"time_slices": slices_table(analysed)}


def figures(analysed: Analysed) -> dict[str, float | None]:
    return {}

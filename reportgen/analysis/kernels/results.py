"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.kernels.totals import kernels_table, transfers_table

RULES: dict[str, Rule] = {}


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    return {"kernels": kernels_table(analysed), "transfers": transfers_table(analysed)}


def figures(analysed: Analysed) -> dict[str, float | None]:
    return {}

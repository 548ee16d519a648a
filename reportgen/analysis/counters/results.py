"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Rule

RULES: dict[str, Rule] = {}


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    return {}


def figures(analysed: Analysed) -> dict[str, float | None]:
    return {}

"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Rule
from reportgen.analysis.gpu.devices import devices_table
from reportgen.analysis.gpu.idle_device import idle_device

RULES: dict[str, Rule] = {"idle devices": idle_device}


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    return {"devices": devices_table(analysed)}


def figures(analysed: Analysed) -> dict[str, float | None]:
    return {}

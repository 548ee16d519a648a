"""The figures that a user gave with a run, such as tokens/s."""

import pandas as pd

from reportgen.analysis.analysed import Analysed


def figures_table(analysed: Analysed) -> pd.DataFrame:
    """A row for each value: a figure may have been measured several times."""
    return pd.DataFrame(analysed.run["figures"].to_pydict())

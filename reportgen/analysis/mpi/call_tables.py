import pandas as pd

from reportgen.analysis.analysed import Analysed


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    return {}

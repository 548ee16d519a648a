"""The tables of who waits for whom."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.mpi.path_tables import path_by_function, path_by_rank
from reportgen.analysis.mpi.wait_causes import wait_causes
from reportgen.analysis.mpi.wait_sums import wait_coverage, wait_states
from reportgen.analysis.mpi.waits import has_traced_waits


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    if not has_traced_waits(analysed) and not len(analysed.run["measures"]):
        return {}
    return {
        "wait_states": wait_states(analysed),
        "wait_causes": wait_causes(analysed),
        "wait_coverage": wait_coverage(analysed),
        "critical_path": path_by_function(analysed),
        "critical_path_ranks": path_by_rank(analysed),
    }

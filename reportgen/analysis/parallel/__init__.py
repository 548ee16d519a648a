"""What MPI and OpenMP runs have in common: efficiencies, nodes, files and energy."""

import pandas as pd

from reportgen.analysis.analysed import Analysed


def is_parallel(analysed: Analysed) -> bool:
    return analysed.has_mpi or analysed.has_openmp


def uses_resources(analysed: Analysed) -> bool:
    return False


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    return {}

"""Hardware counters."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.keyed_table import Keyed


def _of_whole_run(counters: pd.DataFrame) -> pd.DataFrame:
    return counters[counters["readings"] == 1]


KEYS: tuple[str, ...] = ()
FINDINGS: tuple[str, ...] = ()
COMPARED: tuple[Keyed, ...] = (
    Keyed(
        "counters",
        "counter",
        "Counters",
        ("name",),
        ("value",),
        are_parts=False,
        compared=_of_whole_run,
    ),
)


def applies(analysed: Analysed) -> bool:
    return len(analysed.run["counts"]) > 0

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from reportgen.analysis.report import RunReport


@dataclass(frozen=True)
class Study:
    tables: dict[str, pd.DataFrame]


def study_of(runs: Sequence[RunReport], scaling: Literal["strong", "weak"] | None) -> Study | None:
    return None

"""What the rules on file I/O share: the part of the run that some of its I/O takes."""

from dataclasses import dataclass

import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import (
    MIN_GAIN_SHARE,
    Evidence,
    Severity,
    run_length_s,
    severity_of_share,
)
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.file_io.times import io_time, process_count, slowest_rank_s
from reportgen.units import format_count, percent, seconds

SEE_FILES = Evidence("io", "See the files")


@dataclass(frozen=True)
class Stake:
    """Rows of `accesses`, and the time that they take on the slowest rank."""

    rows: pd.DataFrame
    time_s: float
    share: float
    # Such as "12 s on the slowest rank, 40 % of the run".
    in_words: str
    # The file that takes the longest, or the function where files are not known.
    place: str
    files: int

    @property
    def where(self) -> Prose:
        others = f" and {format_count(self.files - 1, 'other file')}" if self.files > 1 else ""
        return (Name(self.place), others)

    @property
    def severity(self) -> Severity:
        """For a finding without an estimate. A fix is taken to remove half of the time."""
        return severity_of_share(self.share / 2)


def find_stake(
    analysis: RunAnalysis, rows: pd.DataFrame, weight: "pd.Series[float] | float" = 1
) -> Stake | None:
    """None unless the rows, of whose time the part `weight` counts, matter to the run's length."""
    whole, length = io_time(analysis), run_length_s(analysis)
    if rows.empty or not whole or not length:
        return None
    time_s = min(slowest_rank_s(rows, weight), whole.slowest_s)
    if time_s < MIN_GAIN_SHARE * length:
        return None
    places = rows["file"].fillna(rows["function"]).fillna(rows["layer"])
    place = str((rows["time_s"] * weight).groupby(places).sum().idxmax())
    who = " on the slowest rank" if process_count(analysis) > 1 else ""
    words = f"{seconds(time_s)}{who}, {percent(time_s / length)} of the run"
    return Stake(rows, time_s, time_s / length, words, place, rows["file"].nunique())

"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.source import tuned_libraries
from reportgen.analysis.topics.source.time_slices import slices_table


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {"time_slices": slices_table(analysis)}


RESULTS = TopicResults(
    tables=tables,
    rules=rules_in(tuned_libraries),
)

"""What this topic adds to a report: calls, traffic, wait states and the critical path."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi import groupings
from reportgen.analysis.topics.mpi.critical_path import path_by_function, path_by_rank
from reportgen.analysis.topics.mpi.findings import imbalance, serial_io, small_messages, waiting
from reportgen.analysis.topics.mpi.locality import locality_table
from reportgen.analysis.topics.mpi.rank_times import rank_times
from reportgen.analysis.topics.mpi.traffic import messages_table
from reportgen.analysis.topics.mpi.transfers import KINDS, has_events, sent_sizes, size_class
from reportgen.analysis.topics.mpi.wait_causes import wait_causes
from reportgen.analysis.topics.mpi.wait_states import wait_coverage, wait_states
from reportgen.analysis.topics.mpi.waits import has_traced_waits
from reportgen.analysis.topics.parallel.verdict import suggest_next_step


def build_wait_tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    if not has_traced_waits(analysis) and not len(analysis.run["measures"]):
        return {}
    return {
        "wait_states": wait_states(analysis),
        "wait_causes": wait_causes(analysis),
        "wait_coverage": wait_coverage(analysis),
        "critical_path": path_by_function(analysis),
        "critical_path_ranks": path_by_rank(analysis),
    }


def _sizes_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A histogram of what was sent, in classes that end at powers of two."""
    sent = sent_sizes(analysis)
    sent = sent.assign(
        up_to_bytes=2 ** size_class(sent["size"].to_numpy()) // 2,
        bytes=sent["size"] * sent["count"],
    )
    rows = sent.groupby(["kind", "up_to_bytes"])[["count", "bytes"]].sum()
    rows = rows.round().astype(np.int64).reset_index()
    return rows.assign(kind=np.array(KINDS)[rows["kind"]], estimated=not has_events(analysis))


def build_call_tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    # Samples of unknown period tell neither the time of calls nor their number.
    if rank_times(analysis)["mpi_time_s"].isna().all() and not has_events(analysis):
        return {}
    found = {
        "mpi_functions": groupings.by_function(analysis),
        "mpi_ranks": groupings.by_rank(analysis),
        "mpi_callers": groupings.by_caller(analysis),
        "mpi_communicators": groupings.by_communicator(analysis),
        "mpi_send_sizes": groupings.by_size(analysis, "sends", "bytes_sent"),
        "mpi_receive_sizes": groupings.by_size(analysis, "receives", "bytes_received"),
        "mpi_send_datatypes": groupings.by_datatype(analysis, "sends", "send_datatype"),
        "mpi_receive_datatypes": groupings.by_datatype(analysis, "receives", "receive_datatype"),
        "message_sizes": _sizes_table(analysis),
    }
    if has_events(analysis):
        found |= {"messages": messages_table(analysis), "mpi_locality": locality_table(analysis)}
    return found


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return build_call_tables(analysis) | build_wait_tables(analysis)


RESULTS = TopicResults(
    tables=tables,
    rules=rules_in(imbalance, waiting, small_messages, serial_io),
    fallback_sentence=suggest_next_step,
)

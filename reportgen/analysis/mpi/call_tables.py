"""The tables of MPI calls and traffic."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.mpi import groupings
from reportgen.analysis.mpi.locality import locality_table
from reportgen.analysis.mpi.rank_times import rank_times
from reportgen.analysis.mpi.traffic import messages_table
from reportgen.analysis.mpi.transfers import KINDS, has_events, sent_sizes, size_class


def _sizes_table(analysed: Analysed) -> pd.DataFrame:
    """A histogram of what was sent, in classes that end at powers of two."""
    sent = sent_sizes(analysed)
    sent = sent.assign(
        up_to_bytes=2 ** size_class(sent["size"].to_numpy()) // 2,
        bytes=sent["size"] * sent["count"],
    )
    rows = sent.groupby(["kind", "up_to_bytes"])[["count", "bytes"]].sum()
    rows = rows.round().astype(np.int64).reset_index()
    return rows.assign(kind=np.array(KINDS)[rows["kind"]], estimated=not has_events(analysed))


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    # Samples of unknown period tell neither the time of calls nor their number.
    if rank_times(analysed)["mpi_time_s"].isna().all() and not has_events(analysed):
        return {}
    found = {
        "mpi_functions": groupings.by_function(analysed),
        "mpi_ranks": groupings.by_rank(analysed),
        "mpi_callers": groupings.by_caller(analysed),
        "mpi_communicators": groupings.by_communicator(analysed),
        "mpi_send_sizes": groupings.by_size(analysed, "sends", "bytes_sent"),
        "mpi_receive_sizes": groupings.by_size(analysed, "receives", "bytes_received"),
        "mpi_send_datatypes": groupings.by_datatype(analysed, "sends", "send_datatype"),
        "mpi_receive_datatypes": groupings.by_datatype(analysed, "receives", "receive_datatype"),
        "message_sizes": _sizes_table(analysed),
    }
    if has_events(analysed):
        found |= {"messages": messages_table(analysed), "mpi_locality": locality_table(analysed)}
    return found

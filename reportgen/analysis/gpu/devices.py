"""The busy time of each device."""

import numpy as np
import pandas as pd

from reportgen.analysis.activity import bin_edges
from reportgen.analysis.analysed import Analysed
from reportgen.model.columns import Array
from reportgen.model.intervals import time_per_bin
from reportgen.model.schema import NS_PER_S, FactGroup


def devices_table(analysed: Analysed) -> pd.DataFrame:
    """A row for each device that did work. Its index is the track."""
    run = analysed.run
    busy = {
        track: int((end - start).sum()) / NS_PER_S
        for track, (start, end) in analysed.busy_intervals.items()
    }
    if not busy:
        return pd.DataFrame()
    devices = analysed.tracks.loc[list(busy)]
    facts = run["facts"].to_pylist()
    models = {
        f["track"]: f["value"]
        for f in facts
        if (f["group"], f["key"]) == (FactGroup.DEVICE, "Model")
    }
    numbers = [
        int(ident) if ident.isdecimal() and len(ident) < 10 else None for ident in devices["ident"]
    ]
    table = pd.DataFrame(
        {"rank": devices["rank"], "device": pd.array(numbers, "Int64"), "name": devices["place"]}
    )
    table["model"] = [models.get(track) for track in busy]
    table["busy_s"] = list(busy.values())
    table["busy_share"] = table["busy_s"] / (run.elapsed_s or np.nan)
    return table


def device_activity(analysed: Analysed) -> tuple[Array, dict[int, Array]] | None:
    """Bin edges in seconds, and by device track the busy share of each bin."""
    edges, busy = bin_edges(analysed.run), analysed.busy_intervals
    if edges is None or not busy:
        return None
    shares = {track: time_per_bin(*times, edges) / np.diff(edges) for track, times in busy.items()}
    return edges / NS_PER_S, shares

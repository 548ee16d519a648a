"""The longest gaps, and the host functions that fill the idle time."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.gpu.boards import boards
from reportgen.analysis.gpu.devices import devices_table
from reportgen.analysis.gpu.gaps import Cause, Gaps, device_gaps
from reportgen.analysis.gpu.host import doing_at, doing_while_idle, nodes_at, probes_in
from reportgen.analysis.instants import since_start
from reportgen.analysis.kernels.work import device_work
from reportgen.model.schema import NS_PER_S

MOST_GAPS, FEW_DEVICES = 20, 4
_PROBES = 100
_LEAST_SHARE = 0.03


def _longest(analysed: Analysed) -> list[tuple[int, Gaps]]:
    """With many devices, one gap stands for those that others have at the same time."""
    all_gaps, candidates = device_gaps(analysed), []
    for device, gaps in all_gaps.items():
        length = gaps.length
        longest = np.argpartition(-length, min(MOST_GAPS, len(length)) - 1)[:MOST_GAPS]
        candidates += [(-int(length[n]), int(gaps.start[n]), device, int(n)) for n in longest]
    chosen, middles = [], np.empty(0)
    for less, start, device, number in sorted(candidates):
        if (
            len(all_gaps) <= FEW_DEVICES
            or not ((start <= middles) & (middles < start - less)).any()
        ):
            chosen.append((device, all_gaps[device].only(np.array([number]))))
            middles = np.append(middles, start - less / 2)
        if len(chosen) == MOST_GAPS:
            break
    return chosen


def longest_gaps(analysed: Analysed) -> pd.DataFrame:
    chosen = _longest(analysed)
    if not chosen:
        return pd.DataFrame()
    times, entries = np.concatenate([probes_in(gap, _PROBES) for _, gap in chosen], axis=1)
    nodes = nodes_at(analysed, times, entries).reshape(-1, _PROBES)
    rows = []
    for (_, gap), own in zip(chosen, nodes, strict=True):
        doing = doing_at(analysed, own)
        function = doing.cause
        rows.append(
            {
                "start_s": (gap.start[0] - since_start(analysed)) / NS_PER_S,
                "duration_s": gap.length[0] / NS_PER_S,
                "cause": Cause(gap.cause[0]).name.lower(),
                "host_function": function,
                "host_share": np.nan if function is None else doing.shares[function],
                "next_work": analysed.name_of(device_work(analysed).function[gap.next[0]]),
            }
        )
    devices = devices_table(analysed).loc[[device for device, _ in chosen]]
    return devices[["rank", "device", "name"]].reset_index(drop=True).join(pd.DataFrame(rows))


def idle_functions_table(analysed: Analysed) -> pd.DataFrame:
    """Of the busiest GPU. A function's share includes those of its callees."""
    if (doing := doing_while_idle(analysed)) is None:
        return pd.DataFrame()
    shares = [
        (function, share)
        for function, share in reversed(doing.shares.items())
        if share >= _LEAST_SHARE and (function not in doing.wrappers or function == doing.cause)
    ]
    table = pd.DataFrame(shares, columns=["name", "share"])
    table["idle_s"] = table["share"] * boards(analysed)[0].gaps.total_s
    return table.sort_values("share", ascending=False, kind="stable")

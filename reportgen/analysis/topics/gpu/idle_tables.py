"""The longest gaps, and the host functions that fill the idle time."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.timeline_links import timeline_origin_ns
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.gpu.devices import devices_table
from reportgen.analysis.topics.gpu.gaps import GapCause, Gaps, device_gaps
from reportgen.analysis.topics.gpu.host_activity import (
    host_activity_at,
    host_activity_while_idle,
    nodes_at,
    probes_in,
)
from reportgen.analysis.topics.gpu.kernels.device_work import device_work
from reportgen.analysis.topics.gpu.physical_devices import physical_devices
from reportgen.model.schema import NS_PER_S

MAX_GAPS, FEW_DEVICES = 20, 4
_PROBES = 100
_MIN_FUNCTION_SHARE = 0.03


def _select_longest_gaps(analysis: RunAnalysis) -> list[tuple[int, Gaps]]:
    """Select the longest gaps. With many devices, simultaneous gaps are listed once."""
    all_gaps, candidates = device_gaps(analysis), []
    for device, gaps in all_gaps.items():
        length = gaps.length
        longest = np.argpartition(-length, min(MAX_GAPS, len(length)) - 1)[:MAX_GAPS]
        candidates += [(-int(length[n]), int(gaps.start[n]), device, int(n)) for n in longest]
    chosen, middles = [], np.empty(0)
    for less, start, device, number in sorted(candidates):
        if (
            len(all_gaps) <= FEW_DEVICES
            or not ((start <= middles) & (middles < start - less)).any()
        ):
            chosen.append((device, all_gaps[device].only(np.array([number]))))
            middles = np.append(middles, start - less / 2)
        if len(chosen) == MAX_GAPS:
            break
    return chosen


def longest_gaps(analysis: RunAnalysis) -> pd.DataFrame:
    chosen = _select_longest_gaps(analysis)
    if not chosen:
        return pd.DataFrame()
    times, entries = np.concatenate([probes_in(gap, _PROBES) for _, gap in chosen], axis=1)
    nodes = nodes_at(analysis, times, entries).reshape(-1, _PROBES)
    rows = []
    for (_, gap), own in zip(chosen, nodes, strict=True):
        doing = host_activity_at(analysis, own)
        function = doing.cause
        rows.append(
            {
                "start_s": (gap.start[0] - timeline_origin_ns(analysis)) / NS_PER_S,
                "duration_s": gap.length[0] / NS_PER_S,
                "cause": GapCause(gap.cause[0]).name.lower(),
                "host_function": function,
                "host_share": np.nan if function is None else doing.shares[function],
                "next_work": analysis.name_of(device_work(analysis).function[gap.next[0]]),
            }
        )
    devices = devices_table(analysis).loc[[device for device, _ in chosen]]
    return devices[["rank", "device", "name"]].reset_index(drop=True).join(pd.DataFrame(rows))


def idle_functions_table(analysis: RunAnalysis) -> pd.DataFrame:
    """Return the host's functions, with their callees, while the busiest GPU is idle."""
    if (doing := host_activity_while_idle(analysis)) is None:
        return pd.DataFrame()
    shares = [
        (function, share)
        for function, share in reversed(doing.shares.items())
        if share >= _MIN_FUNCTION_SHARE
        and (function not in doing.wrappers or function == doing.cause)
    ]
    table = pd.DataFrame(shares, columns=["name", "share"])
    table["idle_s"] = table["share"] * physical_devices(analysis)[0].gaps.total_s
    return table.sort_values("share", ascending=False, kind="stable")

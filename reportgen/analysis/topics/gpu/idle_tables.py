"""The longest gaps, and the host functions that fill the idle time."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.timeline_links import timeline_origin_ns
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_shards import run_shards
from reportgen.analysis.topics.gpu.devices import devices_table
from reportgen.analysis.topics.gpu.gaps import GapCause, Gaps, device_gaps
from reportgen.analysis.topics.gpu.host_activity import (
    host_activity_at,
    host_activity_while_idle,
    nodes_at,
    probes_in,
)
from reportgen.analysis.topics.gpu.kernels.device_work import device_shards, device_work
from reportgen.analysis.topics.gpu.physical_devices import busiest_gpu_work
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S

MAX_GAPS, FEW_DEVICES = 20, 4
_PROBES = 100
_MIN_FUNCTION_SHARE = 0.03


def _select_longest_gaps(analysis: RunAnalysis) -> list[Gaps]:
    """Select the longest gaps. With many devices, simultaneous gaps are listed once."""
    candidates = []
    for shard in device_shards(analysis) if analysis.devices else ():
        for gaps in device_gaps(shard).values():
            length = gaps.length
            longest = np.argpartition(-length, min(MAX_GAPS, len(length)) - 1)[:MAX_GAPS]
            own = gaps.only(longest)
            candidates += [
                (-int(length[n]), int(gaps.start[n]), gaps.device, at, own)
                for at, n in enumerate(longest)
            ]
    chosen, middles = [], np.empty(0)
    for less, start, _, number, own in sorted(candidates, key=lambda one: one[:3]):
        if (
            len(analysis.devices) <= FEW_DEVICES
            or not ((start <= middles) & (middles < start - less)).any()
        ):
            chosen.append(own.only(np.array([number])))
            middles = np.append(middles, start - less / 2)
        if len(chosen) == MAX_GAPS:
            break
    return chosen


def _describe_gap(analysis: RunAnalysis, gap: Gaps, nodes: Array) -> dict[str, object]:
    doing = host_activity_at(analysis, nodes)
    return {
        "start_s": (gap.start[0] - timeline_origin_ns(analysis)) / NS_PER_S,
        "duration_s": gap.length[0] / NS_PER_S,
        "cause": GapCause(gap.cause[0]).name.lower(),
        "host_function": doing.cause,
        "host_share": np.nan if doing.cause is None else doing.shares[doing.cause],
    }


def longest_gaps(analysis: RunAnalysis) -> pd.DataFrame:
    chosen = _select_longest_gaps(analysis)
    if not chosen:
        return pd.DataFrame()
    rows = {}
    for shard in run_shards(analysis, (gap.device for gap in chosen)):
        own = {place: gap for place, gap in enumerate(chosen) if gap.device in shard.tracks}
        times, entries = np.concatenate([probes_in(gap, _PROBES) for gap in own.values()], axis=1)
        probed = nodes_at(shard, times, entries).reshape(-1, _PROBES)
        for (place, gap), nodes in zip(own.items(), probed, strict=True):
            following = analysis.name_of(device_work(shard).function[gap.next[0]])
            rows[place] = _describe_gap(analysis, gap, nodes) | {"next_work": following}
    devices = devices_table(analysis).loc[[gap.device for gap in chosen]]
    about = pd.DataFrame([rows[place] for place in range(len(chosen))])
    return devices[["rank", "device", "name"]].reset_index(drop=True).join(about)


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
    table["idle_s"] = table["share"] * busiest_gpu_work(analysis).gaps.total_s
    return table.sort_values("share", ascending=False, kind="stable")

"""The parts of a run's device work that can be looked at alone: all, a rank's, a device's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, run_shards
from reportgen.analysis.topics.gpu.kernels.device_work import (
    busy_intervals,
    device_shards,
)
from reportgen.model.columns import Array
from reportgen.model.numbers import as_whole_number

MAX_DEVICES = 8
_MAX_RANKS = 4


@dataclass(frozen=True)
class DeviceScope:
    key: str
    label: str
    # Device tracks; none for the whole run.
    devices: tuple[int, ...] = ()

    def shards(self, analysis: RunAnalysis) -> list[RunShard]:
        return run_shards(analysis, self.devices) if self.devices else device_shards(analysis)

    def holds(self, device: Array) -> Array:
        """True for those of these device tracks that are its own."""
        return np.isin(device, self.devices) if self.devices else np.ones(len(device), bool)


ALL_DEVICES = DeviceScope("all", "All devices")


def device_label(analysis: RunAnalysis, track: int) -> str:
    return str(analysis.tracks["place"].iat[track])


def device_columns(analysis: RunAnalysis, tracks: Array) -> dict[str, object]:
    """`rank` and `device` of these device tracks, as in the table of devices."""
    distinct, inverse = np.unique(tracks, return_inverse=True)
    numbers = [
        as_whole_number(ident, 0, 2**31) for ident in analysis.tracks["ident"].array[distinct]
    ]
    return {
        "rank": analysis.tracks["rank"].array.take(tracks),
        "device": pd.array(numbers, "Int64").take(inverse),
    }


def _most_and_least_busy(busy: dict[int, int], most: int) -> list[int]:
    """All keys, or those of the largest and the smallest values."""
    ranked = sorted(busy, key=busy.__getitem__)
    return sorted(ranked if len(ranked) <= most else ranked[: most // 2] + ranked[-most // 2 :])


@cached_per_run
def device_scopes(analysis: RunAnalysis) -> list[DeviceScope]:
    """The whole run first. Of many devices or ranks, the most and the least busy ones."""
    if len(analysis.devices) < 2:
        return [ALL_DEVICES]
    busy = {
        device: int((end - start).sum())
        for shard in device_shards(analysis)
        for device, (start, end) in busy_intervals(shard).items()
    }
    process, labels = analysis.tracks["process"].to_numpy(), analysis.tracks["label"]
    owned: dict[int, list[int]] = {}
    for device in busy:
        owned.setdefault(int(process[device]), []).append(device)
    of_several = {p: sum(map(busy.__getitem__, own)) for p, own in owned.items() if len(own) > 1}
    ranks = _most_and_least_busy(of_several, _MAX_RANKS) if len(owned) > 1 else []
    return [
        ALL_DEVICES,
        *(DeviceScope(f"p{rank}", labels.iat[rank], tuple(owned[rank])) for rank in ranks),
        *(
            DeviceScope(f"d{d}", device_label(analysis, d), (d,))
            for d in _most_and_least_busy(busy, MAX_DEVICES)
        ),
    ]

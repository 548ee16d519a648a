"""The parts of a run's device work that can be looked at alone: all, a rank's, a device's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.kernels.work import device_work
from reportgen.model.columns import Array, group_slices
from reportgen.model.numbers import whole_number

MOST_DEVICES = 8
_MOST_RANKS = 4


@dataclass(frozen=True)
class Scope:
    key: str
    label: str
    # Device tracks; none for the whole run.
    devices: tuple[int, ...] = ()

    def holds(self, analysed: Analysed) -> Array:
        """True for its entries of the device work."""
        device = device_work(analysed).device
        return np.isin(device, self.devices) if self.devices else np.ones(len(device), bool)


ALL = Scope("all", "All devices")


@shared
def entries_by_device(analysed: Analysed) -> dict[int, Array]:
    device = device_work(analysed).device
    order = np.argsort(device, kind="stable").astype(np.int32)
    return {track: order[part] for track, part in group_slices(device[order])}


def device_label(analysed: Analysed, track: int) -> str:
    return str(analysed.tracks["place"].iat[track])


def device_columns(analysed: Analysed, tracks: Array) -> dict[str, object]:
    """`rank` and `device` of these device tracks, as in the table of devices."""
    distinct, inverse = np.unique(tracks, return_inverse=True)
    devices = analysed.tracks.iloc[distinct]
    numbers = [whole_number(ident, 0, 2**31) for ident in devices["ident"]]
    return {
        "rank": devices["rank"].array.take(inverse),
        "device": pd.array(numbers, "Int64").take(inverse),
    }


def _extremes(busy: dict[int, int], most: int) -> list[int]:
    """All keys, or those of the largest and the smallest values."""
    ranked = sorted(busy, key=busy.__getitem__)
    return sorted(ranked if len(ranked) <= most else ranked[: most // 2] + ranked[-most // 2 :])


@shared
def scopes(analysed: Analysed) -> list[Scope]:
    """The whole run first. Of many devices or ranks, the most and the least busy ones."""
    busy = {d: int((end - start).sum()) for d, (start, end) in analysed.busy_intervals.items()}
    if len(busy) < 2:
        return [ALL]
    process, labels = analysed.tracks["process"].to_numpy(), analysed.tracks["label"]
    owned: dict[int, list[int]] = {}
    for device in busy:
        owned.setdefault(int(process[device]), []).append(device)
    of_several = {p: sum(map(busy.__getitem__, own)) for p, own in owned.items() if len(own) > 1}
    ranks = _extremes(of_several, _MOST_RANKS) if len(owned) > 1 else []
    return [
        ALL,
        *(Scope(f"p{rank}", labels.iat[rank], tuple(owned[rank])) for rank in ranks),
        *(Scope(f"d{d}", device_label(analysed, d), (d,)) for d in _extremes(busy, MOST_DEVICES)),
    ]

"""What the input says of its devices."""

from reportgen.model.run import Run
from reportgen.model.schema import NONE, FactGroup, TrackKind


def device_facts(run: Run, key: str) -> dict[int, str]:
    """Return the value of one fact, by device track."""
    facts = (f for f in run["facts"].to_pylist() if f["group"] == FactGroup.DEVICE)
    return {f["track"]: f["value"] for f in facts if f["key"] == key and f["track"] != NONE}


def device_identities(run: Run) -> dict[int, object]:
    """Map device tracks to a key that is equal for one physical GPU, where the input tells.

    A process numbers only the devices that it sees, so its own number does not tell.
    """
    hosts, buses = run.ancestor(TrackKind.HOST), device_facts(run, "Bus")
    known = {track: bus for track, bus in buses.items() if hosts[track] != NONE}
    known |= device_facts(run, "System number")
    return {track: (hosts[track], value) for track, value in known.items()}

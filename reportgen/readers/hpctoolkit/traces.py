"""trace.db: when a thread was in which context."""

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, follow, group_slices
from reportgen.model.schema import NONE
from reportgen.readers.hpctoolkit.binary import Database
from reportgen.readers.summaries import LARGEST_VALUE

_SAMPLE = np.dtype([("time", "<u8"), ("context", "<u4")])


def traces(database: Database, builder: RunBuilder) -> dict[int, Array]:
    """By the number of the thread's profile. Context 0 means that the thread did not run."""
    start, count, stride = database.at(database.section(0), "QIB")
    found = {}
    for offset in database.records(start, count, stride):
        profile, first, end = database.at(offset, "IxxxxQQ")
        length = max(min(end, len(database)) - first, 0) // _SAMPLE.itemsize
        samples = database.array(first, length, _SAMPLE)
        sound = (samples["time"] > 0) & (samples["time"] < LARGEST_VALUE)
        if end > len(database) or not sound.all():
            builder.incomplete("trace.db is cut off or damaged, so the timeline lacks samples.")
        found[profile] = samples[sound]
    return found


def shared_out(sampled: Array, paths: Array, values: Array) -> tuple[Array, Array]:
    """For each sample the value that it is a part of, or NONE; and that part.

    The trace and the profile hold the same samples, so moving a value to its samples keeps every
    sum and counts nothing twice. `sampled` and `paths` are call paths. A trace knows no lines, so a
    path's samples are dealt out to its values in proportion to them.
    """
    chosen = np.full(len(sampled), NONE)
    by_path = np.argsort(paths, kind="stable")
    places = {path: by_path[part] for path, part in group_slices(paths[by_path])}
    order = np.argsort(sampled, kind="stable")
    for path, part in group_slices(sampled[order]):
        if path in places:
            count, edges = part.stop - part.start, np.cumsum(values[places[path]])
            middles = (np.arange(count) + 0.5) / count * edges[-1]
            # Shuffled, so that no line seems to run before another.
            dealt = np.random.default_rng(path).permutation(np.searchsorted(edges, middles))
            chosen[order[part]] = places[path][dealt]
    counts = np.bincount(chosen[chosen != NONE], minlength=len(values))
    return chosen, follow(chosen, values / np.maximum(counts, 1), 0)

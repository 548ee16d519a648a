"""From the texts of many stacks, as `a;b;c`, to their distinct entries and their tree."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.limits import check_depth
from reportgen.model.columns import Array, first_rows, follow
from reportgen.model.runtimes.names import MARKER_FRAMES
from reportgen.model.schema import NONE

_NO_STACK = b"[no stack]"


class StackTexts:
    """Keeps a number for each entry of a stack, and no Python object."""

    def __init__(self, source: str) -> None:
        self._source = source
        # By batch: its distinct entries, those of its distinct stacks in a row, and their depths.
        self._entries: list[pa.Array] = []
        self._numbers: list[Array] = []
        self._depths: list[Array] = []
        self._count = 0
        # By batch: the places of its entries among those of all batches.
        self._entry_numbers: list[Array] = []

    def add(self, texts: Sequence[bytes]) -> Array:
        """Each one's number. A marker is left out, since its weight is its caller's."""
        stacks = pa.array(texts, pa.large_binary()).dictionary_encode()
        lists = pc.split_pattern(stacks.dictionary, ";")
        entries = lists.flatten().dictionary_encode()
        markers = pa.array(["", *MARKER_FRAMES], pa.large_binary())
        is_marker = pc.is_in(entries.dictionary, markers).to_numpy(zero_copy_only=False)
        numbers, stack = entries.indices.to_numpy(), stacks.indices.to_numpy()
        is_kept = ~is_marker[numbers]
        depths = np.add.reduceat(is_kept, lists.offsets.to_numpy()[:-1], dtype=np.int32)
        if not depths.all():
            pairs = zip(texts, depths[stack].tolist(), strict=True)
            return self.add([text if depth else _NO_STACK for text, depth in pairs])
        check_depth(int(depths.max(initial=0)), self._source)
        self._entries.append(entries.dictionary.filter(~is_marker))
        renumbered = (np.cumsum(~is_marker) - 1).astype(np.min_scalar_type(len(is_marker)))
        self._numbers.append(renumbered[numbers[is_kept]])
        self._depths.append(depths)
        self._count += len(depths)
        result: Array = stack + (self._count - len(depths))
        return result

    def distinct_entries(self) -> pa.Array:
        """In the order in which they first appear. No stack may be added after this."""
        ends = np.cumsum([len(part) for part in self._entries])
        entries = pa.concat_arrays(self._entries).dictionary_encode()
        self._entries = []
        self._entry_numbers = np.split(entries.indices.to_numpy(), ends[:-1])
        return entries.dictionary

    def tree(self, frame_of_entry: Array) -> tuple[Array, Array, Array]:
        """Each node's parent and frame, in the order of first appearance, and each stack's node."""
        batches = zip(self._entry_numbers, self._numbers, strict=True)
        depth = np.concatenate(self._depths)
        frames = np.empty(depth.sum(), np.min_scalar_type(len(frame_of_entry)))
        start = 0
        for entry, numbers in batches:
            frames[start : start + len(numbers)] = frame_of_entry[entry][numbers]
            start += len(numbers)
        self._numbers = []

        node = np.full(len(depth), NONE, np.int32)
        stacks, place = np.arange(len(depth)), np.cumsum(depth) - depth
        parents, places, count = [node[:0]], [place[:0]], 0
        while len(stacks):
            above = node[stacks]
            group = pd.factorize(above * np.int64(len(frame_of_entry)) + frames[place])[0]
            firsts = first_rows(group)
            parents.append(above[firsts])
            places.append(place[firsts])
            node[stacks] = group + count
            count += len(firsts)
            goes_on = depth[stacks] >= len(parents)
            stacks, place = stacks[goes_on], place[goes_on] + 1
        order = np.argsort(place := np.concatenate(places), kind="stable")
        number = np.empty(count, np.int32)
        number[order] = np.arange(count)
        return follow(np.concatenate(parents)[order], number), frames[place[order]], number[node]

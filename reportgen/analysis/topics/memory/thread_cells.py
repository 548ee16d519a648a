"""A pool's values, and their changes over time, by thread and call path."""

import numpy as np
import pandas as pd

from reportgen.analysis.topics.memory.allocation_tree import AllocationTree
from reportgen.analysis.topics.memory.binned_history import max_held_bytes
from reportgen.analysis.topics.memory.pools import MemoryPool
from reportgen.model.columns import Array

_MAX_THREADS = 64


class ThreadCells:
    """A cell is a node of the tree on a thread. If they would be too many, threads are joined."""

    def __init__(self, pool: MemoryPool, tree: AllocationTree, max_cells: float) -> None:
        self._pool, self._tree = pool, tree
        tracks = np.unique(pool.sums["track"])
        self._by_thread = len(tracks) <= _MAX_THREADS and len(pool.sums) <= max_cells
        self.tracks = tracks if self._by_thread else tracks[:1]
        self._keys = np.union1d(self._keys_of(pool.sums), [tree.smaller])
        self._cell_of_sum = self._cells_of(pool.sums)
        # By cell: a position in `tracks`, and a node.
        self.thread, self.node = np.divmod(self._keys, len(tree.parent))

    def sums(self, value: str) -> Array:
        amounts = self._pool.sums[value].fillna(0)
        return np.bincount(self._cell_of_sum, amounts, len(self._keys)).clip(0)

    def sum_changes(self, changes: pd.DataFrame, max_rows: int) -> tuple[pd.DataFrame, bool]:
        """Sum `bytes` by `moment` and `cell`, and tell whether cells had to be joined.

        Those that never hold much become the root of the smaller call paths.
        """
        changes = _sum_by_moment(changes.assign(cell=self._cells_of(changes)))
        if len(changes) <= max_rows:
            return changes, False
        cell = changes["cell"]
        order = max_held_bytes(changes, cell.to_numpy()).sort_values(ascending=False).index
        kept = order[cell.value_counts()[order].cumsum().to_numpy() <= max_rows]
        smaller = int(np.searchsorted(self._keys, self._tree.smaller))
        return _sum_by_moment(changes.assign(cell=cell.where(cell.isin(kept), smaller))), True

    def _keys_of(self, rows: pd.DataFrame) -> Array:
        thread = np.searchsorted(self.tracks, rows["track"]) if self._by_thread else 0
        keys: Array = thread * len(self._tree.parent) + self._tree.node_of_stack[rows["stack"]]
        return keys

    def _cells_of(self, rows: pd.DataFrame) -> Array:
        return np.searchsorted(self._keys, self._keys_of(rows))


def _sum_by_moment(changes: pd.DataFrame) -> pd.DataFrame:
    rows = changes.groupby(["moment", "cell"])[["bytes"]].sum().reset_index()
    return rows[rows["bytes"] != 0]

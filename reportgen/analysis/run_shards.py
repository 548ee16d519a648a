"""A run a shard at a time, for analyses that need single spans, which may be folded."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.reduction.parts import ScratchFolder, scratch_error
from reportgen.model.reduction.shards import Shards
from reportgen.model.run import Run

T = TypeVar("T")

# So many shards have their results in memory.
_MAX_OPEN_SHARDS = 2


class _ShardResults:
    def __init__(self, run: Run) -> None:
        self.shards = Shards(run)
        self._open: dict[int, dict[object, Any]] = {}
        self._files: dict[tuple[int, object], Path] = {}
        is_large = len(self.shards) > _MAX_OPEN_SHARDS
        self._scratch = ScratchFolder(run.parts[0].path.parent.parent) if is_large else None

    def in_memory(self, number: int) -> dict[object, Any]:
        results = self._open[number] = self._open.pop(number, {})
        if len(self._open) > _MAX_OPEN_SHARDS:
            del self._open[next(iter(self._open))]
        return results

    def on_disk(self, number: int, key: object, compute: Callable[[], T]) -> T:
        if self._scratch is None:
            return compute()
        try:
            if path := self._files.get((number, key)):
                result: T = pickle.loads(path.read_bytes())
                return result
            result = compute()
            path = self._scratch.path / str(len(self._files))
            path.write_bytes(pickle.dumps(result, pickle.HIGHEST_PROTOCOL))
        except OSError as error:
            raise scratch_error(self._scratch.path.parent, error) from error
        self._files[number, key] = path
        return result


@cached_per_run
def _shard_results(analysis: RunAnalysis) -> _ShardResults:
    return _ShardResults(analysis.run)


@dataclass(frozen=True)
class RunShard:
    """Whole processes with their threads and devices. A run that is not folded is one shard.

    Rows of tracks, functions and stacks are those of the whole run. Rows of spans are its own.
    """

    analysis: RunAnalysis
    number: int

    @property
    def run(self) -> Run:
        """With all spans of this shard and no others, which may have to be read."""
        return _load(self) if self.analysis.run.parts else self.analysis.run

    @property
    def tracks(self) -> range:
        return _shard_results(self.analysis).shards.tracks[self.number]


def run_shards(analysis: RunAnalysis, tracks: Iterable[int] = ()) -> list[RunShard]:
    """The shards that hold these tracks, or else all, in the order of tracks."""
    shards = _shard_results(analysis).shards
    numbers = sorted(set(map(shards.number_of, tracks))) or range(len(shards))
    return [RunShard(analysis, number) for number in numbers]


def shard_of(analysis: RunAnalysis, track: int) -> RunShard:
    return run_shards(analysis, [track])[0]


def cached_per_shard(compute: Callable[[RunShard], T]) -> Callable[[RunShard], T]:
    """Cache a function's result while its shard is in use. Callers must not change that result."""

    @wraps(compute)
    def cached(shard: RunShard) -> T:
        results = _shard_results(shard.analysis).in_memory(shard.number)
        if compute not in results:
            results[compute] = compute(shard)
        result: T = results[compute]
        return result

    return cached


def stored_per_shard(compute: Callable[[RunShard], T]) -> Callable[[RunShard], T]:
    """The same, and in a scratch file afterwards: for what reads `shard.run` and is used again."""

    @wraps(compute)
    def stored(shard: RunShard) -> T:
        return _shard_results(shard.analysis).on_disk(shard.number, compute, lambda: compute(shard))

    return cached_per_shard(stored)


@cached_per_shard
def _load(shard: RunShard) -> Run:
    return _shard_results(shard.analysis).shards.load(shard.number)

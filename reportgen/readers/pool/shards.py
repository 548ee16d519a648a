"""Handing the shards of all inputs out, and taking their results back in order."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from reportgen import limits
from reportgen.model.run import Run
from reportgen.progress import Progress, silent
from reportgen.readers.pool.plan import Planned, longest_kept, useful_workers
from reportgen.readers.pool.tasks import Result, Task, perform, result_of
from reportgen.readers.source import Source

if TYPE_CHECKING:
    from reportgen.model.reduction.parts import Scratch


class Pool(Protocol):
    def submit(self, task: Task) -> Any:
        """Returns a future."""

    def reply(self, future: Any, label: str) -> bytes:
        """Waits for it. Raises PoolError if it will never be done."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Workers:
    # The most local processes, or None for one on each available core.
    jobs: int | None = 1
    scheduler: str | None = None

    def pool_for(self, inputs: Sequence[Planned]) -> Pool | None:
        if self.scheduler is not None:
            from reportgen.readers.pool.cluster import ClusterPool

            return ClusterPool(self.scheduler)
        if self.jobs == 1 or (useful := useful_workers(inputs)) == 1:
            return None
        from reportgen.readers.pool.cores import available_cores
        from reportgen.readers.pool.local import LocalPool

        size = min(useful, self.jobs or available_cores())
        return LocalPool(size) if size > 1 else None


class ShardReader:
    def __init__(self, workers: Workers, *, strict: bool, progress: Progress) -> None:
        self._workers, self._strict, self._progress = workers, strict, progress
        self._pool: Pool | None = None
        self._futures: dict[int, list[Any]] = {}
        self._scratch: Scratch | None = None
        self._longest = self._work = self._done = 0

    def start(self, inputs: Sequence[Planned]) -> None:
        if (longest := longest_kept(inputs)) is not None:
            from reportgen.model.reduction.parts import Scratch

            # Workers on other machines do not share the temporary folder.
            default = None if self._workers.scheduler is None else Path.cwd()
            self._scratch = Scratch(os.environ.get("REPORTGEN_SCRATCH") or default)
            self._longest = longest
        self._work = sum(one.work for one in inputs)
        self._pool = pool = self._workers.pool_for(inputs)
        for one in inputs if pool else ():
            assert pool
            self._futures[id(one)] = [pool.submit(task) for task in self._tasks(one)]

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _tasks(self, one: Planned) -> Iterator[Task]:
        folding = (self._scratch.path, self._longest) if self._scratch else None
        for number in range(one.shards):
            # Only the first shard needs them, for the checksum.
            about = one.path, one.label, [] if number else one.companions, one.format
            yield Task(*about, self._strict, limits.current(), (number, one.shards), folding)

    def _results(self, one: Planned) -> Iterator[Result]:
        futures = self._futures.pop(id(one), [])
        for task in self._tasks(one):
            if futures or one.shards > 1:
                self._progress("Reading", min(1, self._done / max(1, self._work)))
            if self._pool and futures:
                result = result_of(self._pool.reply(futures.pop(0), one.label))
            else:
                result = perform(task, self._progress if one.shards == 1 else silent)
            self._done += one.work // one.shards
            yield result._replace(runs=[(part, self._owning(run)) for part, run in result.runs])

    def _owning(self, run: Run) -> Run:
        if not run.parts:
            return run
        return replace(run, parts=tuple(replace(p, scratch=self._scratch) for p in run.parts))

    def read(self, one: Planned) -> list[tuple[str, Run]]:
        """As `read_source`. An input that was not among those at the start is read here."""
        results = list(self._results(one))
        if one.shards == 1:
            return results[0].runs
        from reportgen.readers.otf2.groups import joined

        assert results[0].fingerprint
        runs = [result.runs.pop()[1] for result in results]
        repairs = [repair for result in results for repair in result.repairs]
        source = Source(one.path, one.label)
        return [("", joined(source, runs, repairs, results[0].fingerprint, strict=self._strict))]

"""Handing the shards of all inputs out, and taking their results back in order."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from reportgen import limits
from reportgen.model.run import Run
from reportgen.progress import Progress, no_progress
from reportgen.readers.formats.chrome.helpers import decoding_ahead
from reportgen.readers.pool.plan import InputPlan, kept_spans_per_shard, useful_workers
from reportgen.readers.pool.processes import available_cores
from reportgen.readers.pool.tasks import ShardResult, ShardTask, decode_reply, run_task
from reportgen.readers.source import Source

if TYPE_CHECKING:
    from reportgen.model.reduction.parts import ScratchFolder


class Pool(Protocol):
    def submit(self, task: ShardTask) -> Any:
        """Returns a future."""

    def reply(self, future: Any, label: str) -> bytes:
        """Waits for it. Raises PoolError if it will never be done."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class WorkerOptions:
    # The most local processes, or None for one on each available core.
    jobs: int | None = 1
    scheduler: str | None = None

    def pool_for(self, inputs: Sequence[InputPlan]) -> Pool | None:
        if self.scheduler is not None:
            from reportgen.readers.pool.cluster import ClusterPool

            return ClusterPool(self.scheduler)
        if self.jobs == 1 or (useful := useful_workers(inputs)) == 1:
            return None
        from reportgen.readers.pool.local import LocalPool

        size = min(useful, self.jobs or available_cores())
        return LocalPool(size) if size > 1 else None


class ShardReader:
    def __init__(self, workers: WorkerOptions, *, strict: bool, progress: Progress) -> None:
        self._workers, self._strict, self._progress = workers, strict, progress
        self._pool: Pool | None = None
        self._futures: dict[int, list[Any]] = {}
        self._scratch: ScratchFolder | None = None
        self._longest = self._work = self._done = 0

    def start(self, inputs: Sequence[InputPlan]) -> None:
        if (longest := kept_spans_per_shard(inputs)) is not None:
            from reportgen.model.reduction.parts import ScratchFolder

            # Workers on other machines do not share the temporary folder.
            default = None if self._workers.scheduler is None else Path.cwd()
            self._scratch = ScratchFolder(os.environ.get("REPORTGEN_SCRATCH") or default)
            self._longest = longest
        self._work = sum(one.work for one in inputs)
        self._pool = pool = self._workers.pool_for(inputs)
        for one in inputs if pool else ():
            assert pool
            self._futures[id(one)] = [pool.submit(task) for task in self._tasks(one)]

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _tasks(self, one: InputPlan) -> Iterator[ShardTask]:
        folding = (self._scratch.path, self._longest) if self._scratch else None
        for number in range(one.shards):
            # Only the first shard needs them, for the checksum.
            about = one.path, one.label, [] if number else one.companions, one.format
            yield ShardTask(
                *about, self._strict, limits.current_limits(), (number, one.shards), folding
            )

    def _results(self, one: InputPlan) -> Iterator[ShardResult]:
        futures = self._futures.pop(id(one), [])
        for task in self._tasks(one):
            if futures or one.shards > 1:
                self._progress("Reading", min(1, self._done / max(1, self._work)))
            if self._pool and futures:
                result = decode_reply(self._pool.reply(futures.pop(0), one.label))
            else:
                jobs = self._workers.jobs if one.format == "chrome-trace" else 1
                with decoding_ahead(one.path, jobs):
                    result = run_task(task, self._progress if one.shards == 1 else no_progress)
            self._done += one.work // one.shards
            yield result._replace(
                runs=[(part, self._attach_scratch(run)) for part, run in result.runs]
            )

    def _attach_scratch(self, run: Run) -> Run:
        if not run.parts:
            return run
        return replace(run, parts=tuple(replace(p, scratch=self._scratch) for p in run.parts))

    def read(self, one: InputPlan) -> list[tuple[str, Run]]:
        """As `read_source`. An input that was not among those at the start is read here."""
        results = list(self._results(one))
        if one.shards == 1:
            return results[0].runs
        from reportgen.readers.formats.otf2.rank_groups import merge_groups

        assert results[0].fingerprint
        runs = [result.runs.pop()[1] for result in results]
        repairs = [repair for result in results for repair in result.repairs]
        source = Source(one.path, one.label)
        return [
            ("", merge_groups(source, runs, repairs, results[0].fingerprint, strict=self._strict))
        ]

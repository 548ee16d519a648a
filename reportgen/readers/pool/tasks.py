"""Reading one shard, wherever that happens."""

import pickle
import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from reportgen.errors import InputError
from reportgen.limits import Limits, use_limits
from reportgen.model.columns import empty_table
from reportgen.model.run import Run
from reportgen.model.schema import SCHEMAS
from reportgen.progress import Progress, no_progress
from reportgen.readers.registry import reader_named
from reportgen.readers.single_file import read_source
from reportgen.readers.source import Source


class PoolError(InputError):
    """The workers failed. That is no fault of an input, so none is skipped for it."""


@dataclass(frozen=True)
class ShardTask:
    path: Path
    label: str
    companions: list[Path]
    format: str
    strict: bool
    limits: Limits
    # Which of how many shards of the input.
    shard: tuple[int, int]
    # The folder for parts and how many long spans stay, if spans are folded.
    folding: tuple[Path, int] | None


class ShardResult(NamedTuple):
    # With their names, as `read_source` gives them.
    runs: list[tuple[str, Run]]
    # Of a group of ranks: its damaged files, and for the first the archive's size and checksum.
    repairs: tuple[str, ...] = ()
    fingerprint: tuple[int, str] | None = None


def run_task(task: ShardTask, progress: Progress = no_progress) -> ShardResult:
    source = Source(task.path, task.label, progress)
    source.companions = task.companions
    with use_limits(task.limits):
        if task.shard[1] == 1:
            result = ShardResult(read_source(source, reader_named(task.format), strict=task.strict))
        else:
            from reportgen.readers.formats.otf2.rank_groups import read_group

            run, repairs = read_group(source, *task.shard)
            fingerprint = None if task.shard[0] else (source.size, source.sha256)
            result = ShardResult([("", run)], tuple(repairs), fingerprint)
        if not task.folding:
            return result
        from reportgen.model.reduction.folding import fold

        return result._replace(runs=[(part, fold(run, *task.folding)) for part, run in result.runs])


def _check_worker_environment(task: ShardTask) -> None:
    if not task.path.is_file():
        raise PoolError(
            f"{task.label}: a worker cannot see {task.path}. Inputs must lie on a file system "
            "that all workers share, under the same path"
        )
    if task.folding and not task.folding[0].is_dir():
        raise PoolError(
            f"{task.folding[0].parent}: a worker cannot see this folder for scratch files. Set "
            "REPORTGEN_SCRATCH to one that all workers share"
        )
    try:
        reader_named(task.format)
    except InputError as error:
        raise PoolError(f"{task.label}: a worker lacks the plug-in for {task.format}") from error


def handle_request(request: bytes) -> bytes:
    """Run a pickled task in a worker, and return the pickled result or error."""
    try:
        task: ShardTask = pickle.loads(request)
        _check_worker_environment(task)
        result = run_task(task)
        # Most tables are empty, and each would take as long to send as a small one.
        runs = [
            (part, replace(run, tables={name: t for name, t in run.tables.items() if len(t)}))
            for part, run in result.runs
        ]
        return pickle.dumps(result._replace(runs=runs), pickle.HIGHEST_PROTOCOL)
    except InputError as error:
        return pickle.dumps(error)
    except MemoryError:
        return pickle.dumps(MemoryError())
    except Exception:
        return pickle.dumps(RuntimeError(f"in a worker:\n{traceback.format_exc()}"))


def decode_reply(reply: bytes) -> ShardResult:
    result: ShardResult | Exception = pickle.loads(reply)
    if isinstance(result, Exception):
        raise result
    empty = {name: empty_table(name) for name in SCHEMAS}
    runs = [(part, replace(run, tables={**empty, **run.tables})) for part, run in result.runs]
    return result._replace(runs=runs)

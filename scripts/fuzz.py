"""Feed damaged inputs to every parser, for longer than the tests do.

    python scripts/fuzz.py --seconds 600 [--only otf2] [FOLDER...]

Each FOLDER holds a further sound input. The input behind each distinct fault is kept in --keep.
"""

import argparse
import io
import math
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from reportgen import Run

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path[:0] = [str(TESTS / "support"), str(TESTS / "readers" / "formats")]

from fuzzing import ANALYSE, LOAD, RENDER, TARGETS, damaged, use_profile  # noqa: E402

MEMORY_BYTES, CPU_SECONDS_PER_ROUND = 3 << 30, 8


def _stop(*_: object) -> None:
    raise RuntimeError(f"a round took more than {CPU_SECONDS_PER_ROUND} s")


def _place(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "/reportgen/" in frame.filename] or frames
    places = (f"{one.filename.rpartition('/reportgen/')[2]}:{one.lineno}" for one in own[:-4:-1])
    return f"{type(error).__name__} at {' < '.join(places)}"


def _traits(run: Run) -> Iterator[tuple]:
    """For each column whether it has gaps, and the order of size of its extremes."""
    for name, table in run.tables.items():
        yield name, min(len(table), 2)
        for key in table.column_names if len(table) else ():
            cells = table[key]
            yield name, key, cells.null_count > 0, cells.null_count == len(cells)
            if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
                for end, value in pc.min_max(cells).as_py().items():
                    yield name, key, end, value and (value > 0, math.frexp(value)[1] // 15)


def _use_if_new(seen: set, folder: Path, stage: int) -> None:
    """Reading is quick and a report is not, so only a run unlike all before gets one."""
    runs = use_profile(folder, LOAD)
    if not seen.issuperset(traits := {trait for run in runs for trait in _traits(run)}):
        seen |= traits
        use_profile(folder, RENDER)
    elif stage == RENDER:
        use_profile(folder, ANALYSE)


def fuzz(targets: dict, options: argparse.Namespace, scratch: Path) -> int:
    """Every target gets the same processor time. Returns the number of distinct faults."""
    folders = {name: scratch / str(number) / "seed" for number, name in enumerate(targets)}
    for name, (write, _) in targets.items():
        folders[name].mkdir(parents=True)
        write(folders[name])
    spent, rounds, faults = Counter(dict.fromkeys(targets, 0.0)), Counter(), set()
    use_if_new = partial(_use_if_new, set())
    while spent.total() < options.seconds:
        name = min(spent, key=spent.__getitem__)
        rounds[name] += 1
        rng = random.Random(f"{options.seed} {name} {rounds[name]}")
        (stage,) = rng.choices((LOAD, ANALYSE, RENDER), (8, 1, 1))
        use = targets[name][1]
        kept, start = options.keep / f"{options.seed}-{len(faults)}", _cpu_seconds()
        shutil.rmtree(kept, ignore_errors=True)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_ROUND)
        try:
            said = io.StringIO()
            with redirect_stdout(said), redirect_stderr(said), damaged(folders[name], rng, kept):
                (use_if_new if use is use_profile else use)(folders[name], stage)
        except Exception as error:
            if (place := _place(error)) not in faults:
                faults.add(place)
                print(f"{kept} ({name}): {place}: {str(error)[:150]!r}", flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
        spent[name] += _cpu_seconds() - start
    print(f"{rounds.total():,} rounds on {len(targets)} inputs, {len(faults)} distinct faults")
    return len(faults)


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=600, help="of processor time")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--only", action="append", help="inputs whose name holds this text")
    parser.add_argument("--keep", type=Path, default=Path("build", "faults"))
    options = parser.parse_args()
    targets = TARGETS | {
        str(folder): (partial(shutil.copytree, folder, dirs_exist_ok=True), use_profile)
        for folder in options.folders
    }
    chosen = {k: v for k, v in targets.items() if any(part in k for part in options.only or [""])}
    warnings.simplefilter("error", RuntimeWarning)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, _stop)
    with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        sys.exit(bool(fuzz(chosen, options, Path(scratch))))


if __name__ == "__main__":
    main()

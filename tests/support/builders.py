"""Small inputs written from a few lines, and short ways to read the results."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import reportgen

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
DATA = ROOT / "tests" / "data"
# One microsecond, the unit of trace times, in seconds.
US = 1e-6

Event = dict[str, Any]


def event(phase: str, name: str, ts: Any, **fields: Any) -> Event:
    return {"ph": phase, "name": name, "pid": 100, "tid": 1, "ts": ts} | fields


def span(name: str, ts: Any, dur: Any, **fields: Any) -> Event:
    return event("X", name, ts, dur=dur, **fields)


def process_name(pid: Any, name: str) -> Event:
    return event("M", "process_name", 0, pid=pid, args={"name": name})


def thread_name(tid: Any, name: str, pid: Any = 100) -> Event:
    return event("M", "thread_name", 0, pid=pid, tid=tid, args={"name": name})


def gpu_span(
    name: str,
    ts: float,
    dur: float,
    cat: str = "kernel",
    device: int = 0,
    stream: int = 7,
    **args: Any,
) -> Event:
    """Device work as PyTorch writes it."""
    args = {"device": device, "stream": stream} | args
    return span(name, ts, dur, cat=cat, pid=device, tid=stream, args=args)


def trace_text(events: Iterable[Event], **header: Any) -> str:
    """A trace with one event a line."""
    lines = ",\n".join(json.dumps(item, ensure_ascii=False) for item in events)
    keys = "".join(f"{json.dumps(key)}: {json.dumps(value)}, " for key, value in header.items())
    return f'{{{keys}"traceEvents": [\n{lines}\n]}}\n'


def perf_sample(
    stack: str | Sequence[str],
    time: float = 1.0,
    *,
    comm: str = "app",
    pid: int = 100,
    tid: int = 100,
    period: int = 1_000_000,
    event: str = "cpu-clock",
    module: str = "/opt/app",
) -> str:
    """One sample of `perf script -F +pid`. The stack is outermost first, as in "main;work"."""
    names = stack.split(";") if isinstance(stack, str) else stack
    frames = "".join(f"\t{0x1000:16x} {name} ({module})\n" for name in reversed(names))
    return f"{comm} {pid:5}/{tid:<5} {time:12.6f}: {period:10} {event}: \n{frames}\n"


def perf_thread(counts: dict[str, int], start: float = 1.0, **fields: Any) -> str:
    """Samples of one thread, a millisecond apart: so many of each stack."""
    stacks = [stack for stack, count in counts.items() for _ in range(count)]
    return "".join(perf_sample(s, start + n / 1000, **fields) for n, s in enumerate(stacks))


def write_file(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def load_one(folder: Path, content: str | bytes, **options: Any) -> reportgen.Run:
    """The run in a file with this content. The options are those of `reportgen.load`."""
    (run,) = reportgen.load(write_file(folder / "input", content), **options)
    return run


def analysed(run: reportgen.Run) -> reportgen.RunReport:
    return reportgen.analyse([run]).runs[0]


def report_of(folder: Path, content: str | bytes, **options: Any) -> reportgen.RunReport:
    return analysed(load_one(folder, content, **options))


def rows(report: reportgen.RunReport, table: str, *columns: str) -> list[tuple[Any, ...]]:
    """These columns of a table, with None for what was not recorded."""
    found = report.tables.get(table, pd.DataFrame(columns=list(columns)))[list(columns)]
    return [tuple(None if pd.isna(v) else v for v in row) for row in found.to_numpy(object)]


def values(
    report: reportgen.RunReport, column: str = "self", metric: str = "time"
) -> dict[str, float]:
    """One column of the functions table by name. Metric `time` comes in microseconds."""
    found: dict[str, float] = {}
    for name, its_metric, value in rows(report, "functions", "name", "metric", column):
        if its_metric == metric:
            found[name] = found.get(name, 0) + value
    in_seconds = metric == "time" and column != "calls"
    return {name: round(value / US if in_seconds else value, 9) for name, value in found.items()}


def messages(run: reportgen.Run, *, repairs: bool = False) -> str:
    """The text of a run's diagnostics, or only of its repairs."""
    notes = run["diagnostics"].to_pylist()
    return "\n".join(note["message"] for note in notes if note["repair"] or not repairs)

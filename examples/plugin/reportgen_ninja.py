"""A reportgen plug-in for `.ninja_log`: a reader, a section and a finding rule."""

from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from reportgen import RunReport
from reportgen.plugin import Bars, Figures, Finding, Reader, Recording, Rule, Section, Source, Table

NS_PER_MS = 1_000_000


def _steps_of_last_build(source: Source, recording: Recording) -> list[tuple[int, int, str]]:
    """A line is start and end in milliseconds, a file time, an output and the command's hash."""
    steps: dict[tuple[int, int, str], str] = {}
    last_end = 0
    for chunk in source.line_chunks():
        for line in chunk.decode(errors="replace").splitlines():
            if line.startswith("#"):
                continue
            try:
                first, last, _, output, command = line.split("\t")
                start, end = int(first), int(last)
            except ValueError:
                recording.repaired("Lines that are no build step were skipped.")
                continue
            # Steps are logged as they end, so an earlier end belongs to the next build.
            if end < last_end:
                steps.clear()
                recording.note("Earlier builds in the log are left out.")
            last_end = end
            # A command with several outputs has a line for each.
            steps.setdefault((start, end, command), output)
    return sorted((start, end, output) for (start, end, _), output in steps.items())


def _read(source: Source, recording: Recording) -> None:
    # The log does not say which job ran a step, so each goes to the first that is free.
    busy_until: list[int] = []
    for start, end, output in _steps_of_last_build(source, recording):
        job = next((n for n, until in enumerate(busy_until) if until <= start), len(busy_until))
        busy_until[job : job + 1] = [end]
        kind = PurePosixPath(output).suffix or "no suffix"
        length = (end - start) * NS_PER_MS
        recording.span(output, start * NS_PER_MS, length, module=kind, thread=job + 1)


reader = Reader(lambda source: source.head.startswith(b"# ninja log v"), _read)


def _steps(run: RunReport) -> pd.DataFrame | None:
    is_build = run.format == "ninja" and run.summary["elapsed_s"]
    return run.tables["functions"].sort_values("self", ascending=False) if is_build else None


def build_steps(run: RunReport) -> Section | None:
    if (steps := _steps(run)) is None:
        return None
    jobs = steps["self"].sum() / run.summary["elapsed_s"]
    by_kind = steps.groupby("module")["self"].sum().sort_values(ascending=False)
    slowest = pd.DataFrame({"Output": steps["name"], "Time": steps["self"]})
    return Section(
        "Build steps",
        [
            Figures({"Steps": (len(steps), "count"), "Jobs at a time": (jobs, "ratio")}),
            Bars("Time by kind of output", by_kind, "s"),
            Table("Slowest steps", slowest, {"Time": "s"}),
        ],
        help="Steps run side by side, so their times add up to more than the build took.",
    )


def _check(run: RunReport, threshold: float) -> Iterator[Finding]:
    if (steps := _steps(run)) is None:
        return
    name, seconds = steps["name"].iloc[0], steps["self"].iloc[0]
    if (share := seconds / run.summary["elapsed_s"]) >= threshold:
        yield Finding(
            f"{name} takes {share * 100:.0f} % of the build",
            value=share,
            measured=f"This one step runs for {seconds:.1f} s, however many jobs there are.",
            next_step="Split it into several files, or include fewer headers in it.",
            place=name,
            section="build_steps",
        )


slow_build_step = Rule(_check, threshold=0.5)

"""Analysing run after run, without paying in full for each row of a timings table."""

from collections.abc import Iterable, Iterator

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.identity import other_labels, revision_of, stated_size
from reportgen.analysis.report import Details, RunReport, analyse_run
from reportgen.model.labels import is_bare_time
from reportgen.model.run import Run
from reportgen.units import seconds


def analyse_each(runs: Iterable[Run]) -> Iterator[RunReport]:
    """Runs of one file that hold only a time have the same tables, which are made once."""
    patterns: dict[object, RunReport] = {}
    for run in runs:
        has_own_tables = len(run["diagnostics"]) or len(run["figures"])
        if has_own_tables or not is_bare_time(run):
            yield analyse_run(run)
            continue
        if run.paths not in patterns:
            patterns[run.paths] = analyse_run(run.with_tables(facts=run["facts"][:0]))
        yield _like(patterns[run.paths], run)


def _like(pattern: RunReport, run: Run) -> RunReport:
    verdict = f"The run took {seconds(run.elapsed_s)}."
    summary = {
        **pattern.summary,
        "elapsed_s": run.elapsed_s,
        "revision": revision_of(run),
        "size": stated_size(run),
        "labels": other_labels(run),
        "verdict": verdict,
    }
    details = Details(Analysed(run), [], (verdict,))
    return RunReport(run.name, run.format, summary, pattern.tables, details)

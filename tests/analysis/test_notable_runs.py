"""Of many runs, the typical and the outlying ones get a page."""

from dataclasses import replace

import pytest
from comparing import calls

import reportgen
from reportgen.analysis.core.prose import to_plain_text
from reportgen.analysis.findings.finding import Evidence, Finding
from reportgen.analysis.notable_runs import MAX_RUN_PAGES, choose_runs
from reportgen.model.schema import Level, RunState
from reportgen.sections import build_pages
from reportgen.sections.blocks import RunCards, Table

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report():
    """Runs of 1,000 to 1,039 ms, but for one of 3 s, one of 0.5 s, and a failed one of 10 ms."""
    times = {n: 1000 + n for n in range(40)} | {30: 3000, 31: 500, 32: 10}
    runs = [calls({"solve": time}, name=f"job-{n}") for n, time in times.items()]
    runs[32] = runs[32].with_diagnostic(Level.WARNING, "outcome", "Exit 1.", state=RunState.FAILED)
    return reportgen.analyse(runs)


def reasons(report):
    choice = choose_runs(report)
    return {run.name: to_plain_text(choice.reasons.get(run, ())) for run in choice.paged}


def test_the_median_the_failed_and_the_outlying_runs_are_chosen(report):
    assert list(reasons(report).items()) == [
        ("job-18", "Typical of 39 similar runs in its elapsed time."),
        ("job-32", "It failed."),
        ("job-30", "Its elapsed time is 2.9 times the median of 1.02 s."),
        ("job-31", "Its elapsed time is 51 % below the median of 1.02 s."),
    ]


def test_the_overview_lists_all_runs_and_has_cards_for_the_chosen(report):
    overview, *pages = build_pages(report)
    assert [page.anchor for page in pages] == ["run19", "run31", "run32", "run33"]
    blocks = overview.sections[0].blocks
    (cards,), (table,) = ([b for b in blocks if isinstance(b, kind)] for kind in (RunCards, Table))
    assert [card.anchor for card in cards.items] == ["run19", "run33", "run31", "run32"]
    assert (len(table.rows), table.shown, table.rows["link"].count()) == (40, 40, 4)


def test_a_rare_finding_and_a_missing_one_make_outliers(report):
    usual, rare = (
        Finding(id, "high", (id,), 1, 0, (), "", (), Evidence("hotspots", ""))
        for id in ("usual", "rare")
    )
    findings = {5: [usual, rare], 6: [], 7: [replace(usual, severity="low")]}
    runs = [replace(run, findings=findings.get(n, [usual])) for n, run in enumerate(report.runs)]
    found = reasons(replace(report, runs=runs))
    assert found["job-5"] == "A finding in only 1 of 39 similar runs: rare."
    assert found["job-6"] == "It lacks a finding that 38 of 39 similar runs have: “usual”."
    assert "job-7" not in found


def test_another_program_is_no_outlier_but_has_its_own_page(report):
    (other,) = reportgen.analyse([calls({"parse": 9000}, name="job-40")]).runs
    assert (
        reasons(replace(report, runs=[*report.runs, other]))["job-40"]
        == "The only run of its kind."
    )


def test_runs_without_labels_all_have_a_page_while_there_is_room(report):
    few = replace(report, runs=report.runs[:MAX_RUN_PAGES])
    assert set(choose_runs(few).paged) == set(few.runs)


def test_a_tight_limit_takes_the_details_of_only_some_runs_and_warns(report, tmp_path):
    few = reportgen.analyse([run.analysis.run for run in report.runs[:10]])
    path = tmp_path / "r.html"
    reportgen.write(few, html=path, max_size=450_000)
    limit, warnings = path.stat().st_size - 30_000, []
    reportgen.write(few, html=path, max_size=limit, warn=warnings.append)
    text = path.read_text()
    assert limit - 30_000 < path.stat().st_size <= limit
    assert 'id="run1-hotspots"' in text
    assert 'id="run10-hotspots"' not in text
    assert any(one.startswith("The details of") and one in text for one in warnings)


def test_a_run_among_many_has_the_tables_that_it_has_alone(report):
    among = report.runs[3]
    (alone,) = reportgen.analyse([among.analysis.run]).runs
    assert "kernels" not in among.tables
    assert list(among.tables) == list(alone.tables)
    assert all(rows.equals(among.tables[name]) for name, rows in alone.tables.items())


def test_of_a_series_of_revisions_the_last_has_a_page():
    runs = [
        replace(calls({"solve": 1000}, name=f"job-{n}"), labels={"revision": f"v{n}"})
        for n in range(MAX_RUN_PAGES + 1)
    ]
    assert reasons(reportgen.analyse(runs))["job-32"] == "The last of 33 revisions."

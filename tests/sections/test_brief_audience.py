"""The brief: two pages at most, even where every part is as long as it can be."""

import pytest
from builders import span, trace_text, write_file
from reading import pdf_pages
from scaling_builders import table_runs

import reportgen
from reportgen.model.schema import Level
from reportgen.sections import build_pages

pytestmark = pytest.mark.slow

LONG = "W" * 300


def crowded_run(folder, name, slowdown=1):
    """Long names, many warnings, a dominant function and uneven threads."""
    events = [
        span(
            f"{LONG}{number}",
            number * 10**6,
            (900 if number == 0 else 20) * 1000 * slowdown // tid,
            tid=tid,
        )
        for number in range(0, 24, 2)
        for tid in (1, 5, 9)
    ]
    (run,) = reportgen.load(write_file(folder / f"{name}{LONG[:200]}.json", trace_text(events)))
    return with_warnings(run)


def with_warnings(run):
    for number in range(6):
        run = run.with_diagnostic(Level.WARNING, LONG, f"{number} {LONG}")
    return run


def crowded_report(kind, folder):
    notes = write_file(folder / "notes.md", "A long line of the team's own notes. " * 24)
    style = reportgen.house_style(
        audience="brief", footer="Footer " * 34, section_notes={"summary": "x\n\n" * 50}
    )
    budgets = [f"functions[{LONG}{number}].self<1ns" for number in range(8)]
    options = {"title": LONG, "notes": notes, "style": style, "budgets": budgets}
    if kind == "study":
        rows = [
            f"{LONG[:80]}{r},{size},{10 + r + size}" for r in range(12) for size in (1, 2, 4, 8)
        ]
        first, *rest = table_runs(folder, "\n".join(["revision,size,time", *rows]))
        return reportgen.analyse([with_warnings(first), *rest], scaling="strong", **options)
    runs = [
        crowded_run(folder, n, n + 1) for n in range({"one": 1, "many": 11, "compared": 2}[kind])
    ]
    if kind == "compared":
        return reportgen.compare(runs[:1], runs[1:], **options)
    return reportgen.analyse(runs, **options)


@pytest.mark.parametrize("kind", ["one", "many", "study", "compared"])
def test_a_brief_has_two_pages_at_most(kind, tmp_path):
    reportgen.write(crowded_report(kind, tmp_path), pdf=tmp_path / "brief.pdf", paper="Letter")
    pages = pdf_pages(tmp_path / "brief.pdf")
    assert len(pages) <= 2
    text = " ".join(pages)
    for words in ("This is a brief", "too long for a brief", "more warnings", "more checks"):
        assert words in text
    assert "team's own notes" in text
    assert "Contents" not in text


def test_a_brief_has_the_verdict_its_pictures_and_findings_without_code(tmp_path):
    uneven = [span("solve", 0, length, tid=tid) for tid, length in ((1, 900), (2, 100))]
    runs = reportgen.load(write_file(tmp_path / "a.json", trace_text(uneven)))
    full = reportgen.analyse(runs)
    assert any(finding.sample for finding in full.runs[0].findings)
    brief = reportgen.analyse(runs, style=reportgen.house_style(audience="brief"))
    reportgen.write(brief, html=tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text()
    # The bar, the picture of the threads, and a chart. One function alone gets no chart.
    assert (html.count('class="verdict"'), html.count("<figure"), html.count("<pre")) == (1, 3, 0)
    assert html.count('<li class="finding') == len(full.runs[0].tables["findings"])
    assert len(html) < 100_000
    assert brief.runs[0].tables.keys() == full.runs[0].tables.keys()


def test_a_brief_of_several_runs_gives_their_median(tmp_path):
    runs = table_runs(tmp_path, "revision,size,time\na,1,2\nb,1,9\nc,1,4\nd,1,3\n")
    (page,) = build_pages(reportgen.analyse(runs, style=reportgen.house_style(audience="brief")))
    figures = {figure.label: figure.value for figure in page.sections[0].blocks[1].items}
    assert figures == {"Runs": "4", "Shortest": "2.00 s", "Median": "3.50 s", "Longest": "9.00 s"}

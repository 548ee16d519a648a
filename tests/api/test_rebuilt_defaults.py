"""A bundle's title, notes and options are the defaults of its rebuilt report."""

from dataclasses import replace

import pytest
from builders import write_file
from bundling import render_bundle
from scaling_builders import table_study

import reportgen

pytestmark = pytest.mark.slow


def stored(report, folder):
    return reportgen.load(write_file(folder / "run.zip", render_bundle(report, b"", None, b"{}")))


def test_stored_choices_hold_unless_others_are_given(tmp_path):
    notes = write_file(tmp_path / "notes.md", "*Tuesday*")
    options = {"title": "Nightly", "notes": notes, "aggregate": "max"}
    runs = stored(table_study(tmp_path, "size,time\n1,8\n2,5\n", **options), tmp_path)
    again = reportgen.analyse(runs)
    assert (again.title, again.aggregate) == ("Nightly", "max")
    assert again.notes.html == "<p><em>Tuesday</em></p>"
    assert again.tables["scaling"]["efficiency"].tolist() == pytest.approx([1, 8 / 5 / 2])
    other = reportgen.analyse(runs, title="Weekly", aggregate="sum", scaling="weak")
    assert (other.title, other.aggregate) == ("Weekly", "sum")
    assert other.tables["scaling"]["efficiency"].tolist() == pytest.approx([1, 8 / 5])
    assert reportgen.analyse(runs[:1]).title != "Nightly"


def test_stored_notes_are_cleaned_again_and_read_no_file(tmp_path, small_trace):
    image = write_file(tmp_path / "private.png", b"\x89PNG")
    report = reportgen.analyse(reportgen.load(small_trace))
    notes = replace(report.notes, html=f'<p onclick="x()">Hi</p><img src="{image}">')
    again = reportgen.analyse(stored(replace(report, notes=notes), tmp_path))
    assert again.notes.html == "<p>Hi</p><img>"


def test_a_stored_comparison_is_rebuilt_as_one(tmp_path):
    old, new = (
        reportgen.load(write_file(tmp_path / f"{time}.csv", f"size,time\n1,{time}\n"))
        for time in (10, 12)
    )
    again = reportgen.analyse(stored(reportgen.compare(old, new, threshold=0.3), tmp_path))
    row = again.tables["comparison"].iloc[0]
    assert (row["change"], row["verdict"], again.passed) == (pytest.approx(0.2), "unchanged", True)

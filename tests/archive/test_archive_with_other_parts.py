"""The archive together with bundles, redaction, scaling studies and the house style."""

import json
import zipfile
from pathlib import Path

import pytest
from archive_builders import entries, snapshot
from bundling import render_bundle

import reportgen

SMALL = ("--max-size", "1MB")
STUDY = "revision,size,time_s\nold,1,8\nold,2,4\nnew,1,6\nnew,2,3\n"


def _timed(path, seconds):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"size,time_s\n1,{seconds}\n")
    return path


def _times(folder):
    points = entries(Path(folder))[-1].points
    return {(point.series, point.kind.size): point.time.value for point in points}


def _compared():
    rows = json.loads(Path("r.json").read_text())["tables"]["comparison"]
    return {(row["baseline"], row["candidate"]) for row in rows if row["scope"] == "run"}


@pytest.mark.slow
def test_a_stored_comparison_is_added_as_its_candidate(cli):
    sides = reportgen.load(_timed("a.csv", 2)), reportgen.load(_timed("b.csv", 4))
    Path("c.zip").write_bytes(render_bundle(reportgen.compare(*sides), b"", None, b"{}"))
    assert cli("archive", "add", "perf", "c.zip", *SMALL).returncode == 0
    assert _times("perf") == {(None, 1): 4}
    assert entries(Path("perf"))[0].status == "passed"


@pytest.mark.slow
def test_a_baseline_bundle_in_the_folder_of_the_candidate_is_no_part_of_it(cli):
    _timed("out/t.csv", 4)
    report = reportgen.analyse(reportgen.load(_timed("a.csv", 2)))
    Path("out/old.zip").write_bytes(render_bundle(report, b"", None, b"{}"))
    result = cli("compare", "out/old.zip", "out", *SMALL)
    assert (result.returncode, "100 % slower" in result.stderr) == (1, True)
    assert cli("compare", "out/old.zip", "out/old.zip", *SMALL).returncode == 0


def test_a_plain_baseline_in_the_folder_of_the_candidate_is_refused(cli):
    _timed("out/new.csv", 4)
    result = cli("compare", str(_timed("out/old.csv", 2)), "out")
    assert (result.returncode, "a part of the candidate" in result.stderr) == (2, True)


def test_an_archive_is_no_candidate(cli):
    cli("archive", "index", "perf")
    result = cli("compare", str(_timed("t.csv", 2)), "perf")
    assert (result.returncode, "can only be the baseline" in result.stderr) == (2, True)


@pytest.mark.parametrize("given", ["out", "out/*", "."])
def test_an_input_that_holds_the_archive_is_refused(cli, given):
    _timed("out/t.csv", 2)
    cli("archive", "index", "out/perf")
    for command in (("compare",), ("archive", "add")):
        result = cli(*command, "out/perf", given)
        assert (result.returncode, "takes in the archive" in result.stderr) == (2, True)


@pytest.mark.slow
def test_a_hidden_archive_may_lie_in_the_input(cli):
    _timed("out/t.csv", 2)
    assert cli("archive", "add", "out/.perf", "out", *SMALL).returncode == 0


@pytest.mark.slow
def test_revisions_stay_apart_under_a_series_label(cli):
    Path("t.csv").write_text(STUDY)
    cli("archive", "add", "perf", "t.csv", "--label", "series=x", *SMALL)
    assert _times("perf") == {("x/old", 1): 8, ("x/old", 2): 4, ("x/new", 1): 6, ("x/new", 2): 3}


@pytest.mark.slow
def test_a_study_is_compared_with_the_series_of_its_revision(cli):
    Path("t.csv").write_text(STUDY)
    cli("archive", "add", "perf", "t.csv", *SMALL)
    Path("one.csv").write_text("revision,size,time_s\nnew,1,9\nnew,2,5\n")
    assert cli("compare", "perf", "one.csv", "--json", "r.json", *SMALL).returncode == 1
    assert _compared() == {(6, 9), (3, 5)}
    Path("both.csv").write_text(STUDY.replace("new,1,6", "new,1,7"))
    assert "choose with --revisions" in cli("compare", "perf", "both.csv").stderr
    cli("compare", "perf", "both.csv", "--revisions", "old,new", "--json", "r.json", *SMALL)
    assert _compared() == {(8, 7), (4, 3)}


@pytest.mark.slow
def test_redaction_covers_given_labels_and_the_problems_of_notes(cli):
    Path("zebra.md").write_text("![chart](/home/zebra/lost.png)")
    labels = ("host=zebra", "log=/home/zebra/log", "job=https://zebra.example.com/", "cc=gcc")
    options = ["--redact", "--notes", "zebra.md", *SMALL, *(f"--label={one}" for one in labels)]
    cli("archive", "add", "perf", _timed("a.csv", 2), "--label", "branch=a/b.c", *options)
    cli("compare", "perf", _timed("b.csv", 2.1), "--json", "r.json", *options)
    with zipfile.ZipFile(next(Path("perf/runs").glob("*.zip"))) as bundle:
        members = [bundle.read(name) for name in bundle.namelist()]
    outputs = [*members, *snapshot(Path("perf")).values(), Path("r.json").read_bytes()]
    assert not any(b"zebra" in content for content in outputs)
    kept = entries(Path("perf"))[0].labels
    assert (kept["branch"], kept["cc"], "job" in kept) == ("a/b.c", "gcc", False)
    assert _compared() == {(2, 2.1)}


def test_the_index_keeps_the_house_style_and_has_its_styles_beside_it(cli):
    style = ("--accent", "#0b7a5f", "--footer", "R&D <only>")
    cli("archive", "add", "perf", _timed("a.csv", 2), *style, *SMALL)
    for name in ("index.html", "index.css"):
        Path("perf", name).unlink()
    cli("archive", "index", "perf")
    index, styles = (Path("perf", name).read_text() for name in ("index.html", "index.css"))
    assert "--brand: #0b7a5f" in styles
    assert f"<style>{styles}</style>" in index
    assert 'href="index.css"' in index
    assert "R&amp;D &lt;only&gt;" in index

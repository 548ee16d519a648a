import pytest
from builders import messages, span, trace_text, write_file

import reportgen

PATTERN = "{revision}/np{size}"


def load(folder, names, **options):
    for name in names:
        write_file(folder / name, trace_text([span("work", 0, 10)]))
    return reportgen.load(*(folder / name for name in names), **options)


@pytest.mark.parametrize(
    ("name", "pattern", "labels"),
    [
        ("old/np4/trace.json", PATTERN, {"revision": "old", "size": "4"}),
        ("old/np004/run2/trace.json", PATTERN, {"revision": "old", "size": "4"}),
        ("v1.2/np16.json", PATTERN, {"revision": "v1.2", "size": "16"}),
        ("p4/rep3/trace.json", "p{size}", {"size": "4"}),
        ("job_np8/trace.json", "np{size}", {"size": "8"}),
        ("gcc-O2_t2.json", "{compiler}_t{size}.json", {"compiler": "gcc-O2", "size": "2"}),
        ("a/monday/np2/t.json", "{revision}/*/np{size}", {"revision": "a", "size": "2"}),
        ("lu.p64.size30.r2/t.json", None, {"size": "64", "problem_size": "30", "repetition": "2"}),
    ],
)
def test_labels_come_from_the_path(tmp_path, name, pattern, labels):
    assert load(tmp_path, [name], pattern=pattern)[0].labels == labels


def test_a_second_extra_p_parameter_parts_the_revisions(tmp_path):
    runs = load(tmp_path, ["lu.p2.n10.r1/t.json", "lu.p2.n20.r1/t.json"])
    assert [run.labels["revision"] for run in runs] == ["lu.n10", "lu.n20"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("t{size}", "matches no run.*old/np4/trace.json"),
        ("np{size", "each brace needs its partner"),
        ("np4", "name a label in braces"),
        ("{a}{b}", "something must stand between"),
        ("{a b}", "one word"),
    ],
)
def test_a_useless_pattern_is_refused(tmp_path, pattern, message):
    with pytest.raises(reportgen.InputError, match=message):
        load(tmp_path, ["old/np4/trace.json"], pattern=pattern)


def test_a_run_that_the_pattern_misses_says_so(tmp_path):
    matched, missed = load(tmp_path, ["a/np1/t.json", "a/serial/t.json"], pattern=PATTERN)
    assert "matches 1 of 2 runs" in messages(missed)
    assert "pattern" not in messages(matched)


def test_entries_win_and_cover_files_folders_and_globs(tmp_path):
    entries = [
        {"path": str(tmp_path / "a"), "revision": 7, "labels": {"lto": True}},
        {"path": str(tmp_path / "*/np2"), "size": 16},
        {"path": str(tmp_path / "b/np2/t.json"), "name": "best"},
        {"path": str(tmp_path / "gone"), "size": 1},
    ]
    first, second = load(
        tmp_path, ["a/np1/t.json", "b/np2/t.json"], pattern=PATTERN, descriptions=entries
    )
    assert first.labels == {"revision": "7", "size": "1", "lto": "true"}
    assert (second.name, second.labels) == ("best", {"revision": "b", "size": "16"})
    assert "gone matches no run" in messages(first)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"size": 0}, "size must be a whole number above 0"),
        ({"size": 2.5}, "size must be a whole number above 0"),
        ({"revison": "a"}, "no such key: revison"),
        ({"labels": ["a"]}, "labels must be a table"),
        ({"name": ["a"]}, "name must be a text"),
        ({"path": None}, "needs a path"),
    ],
)
def test_a_wrong_entry_is_refused(tmp_path, entry, message):
    with pytest.raises(reportgen.InputError, match=message):
        load(tmp_path, ["t.json"], descriptions=[{"path": str(tmp_path)} | entry])


def test_a_table_takes_a_revision_but_not_one_size(tmp_path):
    path = write_file(tmp_path / "old-4.csv", "size,time\n1,2\n2,1\n")
    assert {run.labels["revision"] for run in reportgen.load(path, pattern="{revision}-4")} == {
        "old"
    }
    with pytest.raises(reportgen.InputError, match="holds several"):
        reportgen.load(path, pattern="{revision}-{size}")

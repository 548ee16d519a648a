"""Ctrl-C, a full disk, a read-only folder and a closed pipe leave no half-written output."""

import gzip

import pytest
from archive_builders import snapshot
from builders import DATA, write_file
from nsys_builders import Export

import reportgen
from reportgen.readers.sqlite import Database

pytestmark = pytest.mark.slow

SMALL = ("--max-size=150kB", "--quiet")
MAIL = ("mail", "input", "--from=a@example.org", "--to=b@example.org", "--attach=html", *SMALL)
BUILD = ("build", "input", *SMALL, "--audience=brief", "-o", "/dev/null")
OUTPUTS = {
    "html": ("build", "input", *SMALL, "-o", "out/old"),
    "json": (*BUILD, "--json=out/old"),
    "tables": (*BUILD, "--tables=out/new/tables"),
    "eml": (*MAIL, "--eml=out/old"),
    "archive": ("archive", "add", "out/new", "input", *SMALL),
}
# The exit code and the cause.
MISHAPS = {
    "full 200": (3, "cannot be written: File too large"),
    "read_only": (3, "cannot be written: Permission denied"),
    "interrupted os.rename 1": (130, ""),
}


@pytest.fixture
def out(tmp_path):
    write_file(tmp_path / "input", "main;work 3\nmain 1\n")
    yield write_file(tmp_path / "out" / "old", "yesterday's").parent
    (tmp_path / "out").chmod(0o755)


def assert_untouched(out):
    assert [path.name for path in out.rglob("*")] == ["old"]
    assert (out / "old").read_text() == "yesterday's"


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("output", OUTPUTS)
def test_the_old_output_stays(suffering, out, output, mishap):
    code, said = suffering(mishap, *OUTPUTS[output])
    assert code == MISHAPS[mishap][0], said
    assert MISHAPS[mishap][1] in said
    assert_untouched(out)


def test_pdf_and_bundle_on_a_full_disk(suffering, out):
    code, said = suffering("full 2000", *BUILD, "--pdf=out/old", "--bundle=out/run.zip")
    assert (code, said.count("cannot be written: File too large")) == (3, 2)
    assert_untouched(out)


def test_tables_are_replaced_all_or_not_at_all(suffering, out):
    assert suffering("capped", *BUILD, "--tables=out")[0] == 0
    before = snapshot(out)
    write_file(out.parent / "input", "other 5\n")
    assert suffering("interrupted open 3", *BUILD, "--tables=out")[0] == 130
    assert snapshot(out) == before


def packed_database(folder):
    return gzip.compress(Export().kernel("k", 0, 5).write(folder / "run.sqlite").read_bytes())


def packed_bundle(_folder):
    return gzip.compress((DATA / "bundles" / "v1.zip").read_bytes())


@pytest.mark.parametrize(
    ("name", "content"),
    [("-", lambda _: "main 1\n" * 100), ("input", packed_database), ("input", packed_bundle)],
    ids=["standard input", "database", "bundle"],
)
def test_temporary_copies_are_removed(suffering, out, name, content):
    write_file(out.parent / "input", content(out.parent))
    code, said = suffering("full 200", "build", name, "-o", "out/old")
    assert code == 2
    assert "temporary folder: File too large" in said
    assert suffering("interrupted open 1", "build", name, "-o", "out/old") == (130, "")
    assert_untouched(out)


def test_sigterm_tidies_up_as_ctrl_c_does(suffering, out):
    assert suffering("interrupted open 1 SIGTERM", "build", "-", "-o", "out/old") == (143, "")
    assert_untouched(out)


@pytest.mark.parametrize("words", [("inspect", "input"), (*BUILD, "--json=/dev/stdout")])
@pytest.mark.parametrize(("mishap", "cause"), [("closed 1", ""), ("no_room 1", "No space left")])
def test_standard_output_that_takes_nothing(suffering, out, words, mishap, cause):
    code, said = suffering(mishap, *words)
    assert code == 3
    assert cause in said


def test_messages_that_no_one_reads_cost_no_output(suffering, out):
    write_file(out.parent / "reportgen.toml", 'max-size = "150kB"')
    assert suffering("closed 2", "build", "input", "-o", "out/old")[0] == 0
    assert (out / "old").read_text().rstrip().endswith("</html>")


def test_ctrl_c_in_a_query_is_no_damage(tmp_path, monkeypatch):
    def interrupt(_database):
        monkeypatch.undo()
        raise KeyboardInterrupt

    export = Export()
    for start in range(20_000):
        export.kernel("k", start, start + 1)
    monkeypatch.setattr(Database, "_is_spent", interrupt)
    with pytest.raises(KeyboardInterrupt):
        reportgen.load(export.write(tmp_path / "run.sqlite"))

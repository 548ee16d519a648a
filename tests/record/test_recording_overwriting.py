"""--overwrite deletes last, and only what `record` wrote."""

import shutil
import sys

import pytest
from builders import DATA, write_file
from recorded import files_in, manifest_in, record_here

import reportgen

FAILED = DATA / "recordings" / "format-1"


def run(folder, code="pass", **more):
    return record_here(folder, sys.executable, "-c", code, overwrite=True, **more)


@pytest.fixture
def out(tmp_path):
    return run(tmp_path / "out", "print('earlier')")


def test_the_earlier_recording_stands_while_the_new_one_runs(out):
    assert run(out, f"print(open('{out}/data/stdout.txt').read().upper())") == out
    assert (out / "data" / "stdout.txt").read_text() == "EARLIER\n\n"
    assert sorted(path.name for path in out.iterdir()) == ["data", "recording.json"]


@pytest.mark.parametrize("code", ["raise SystemExit(3)", "import os; os._exit(0)", "no syntax !"])
def test_a_failure_does_not_replace_a_success(out, code):
    earlier = files_in(out)
    failed = run(out, code)
    assert failed == out / ".incomplete" and manifest_in(failed)["ended"] == "failure"
    assert files_in(out).items() > earlier.items()
    assert [one["logs"]["text"][0].as_py() for one in reportgen.load(out)] == ["earlier\n"]
    assert run(out) == out and not failed.exists()


def test_a_failure_with_a_profile_replaces_a_failure(tmp_path):
    out = shutil.copytree(FAILED, tmp_path / "out")
    assert run(out, "import os; os._exit(5)") == out / ".incomplete"
    assert run(out, "raise SystemExit(7)") == out and manifest_in(out)["exit_status"] == 7


def test_a_series_is_replaced_as_a_whole(out):
    earlier = files_in(out)
    assert run(out, "raise SystemExit({threads} - 1)", threads=[1, 2]) == out / ".incomplete"
    assert files_in(out).items() > earlier.items()
    run(out, repeat=2)
    assert sorted(path.name for path in out.iterdir()) == ["run-1", "run-2"]


def test_a_profiler_that_cannot_start_costs_nothing(out, tmp_path):
    earlier = files_in(out)
    write_file(tmp_path / "bin" / "heaptrack", "#!/bin/sh\nexit 1\n").chmod(0o755)
    assert run(out, tool="heaptrack", env={"PATH": f"{tmp_path}/bin:/bin:/usr/bin"}) != out
    with pytest.raises(reportgen.InputError, match="no such program"):
        record_here(out, "./absent", overwrite=True)
    assert files_in(out).items() > earlier.items()


def test_a_killed_recorder_costs_nothing(out, start):
    earlier = files_in(out)
    code = "import time; print('runs', flush=True); time.sleep(600)"
    process = start("--overwrite", "--tool", "cprofile", "--", "python", "-c", code)
    assert process.stdout.readline() == "runs\n"
    process.kill()
    process.wait()
    assert all((out / name).read_bytes() == content for name, content in earlier.items())


def test_the_report_of_a_failure_lies_beside_it(out, record):
    report = write_file(out / "report.html", "earlier")
    done = record("--overwrite", "--tool", "cprofile", "--", "python", "-c", "exit(3)")
    assert done.returncode == 4 and "the earlier one stays in out" in done.stderr
    assert report.read_text() == "earlier"
    assert "failed with exit status 3" in (out / ".incomplete" / "report.html").read_text()


def test_what_is_not_this_recording_is_spared(tmp_path):
    for name in ("ranks-2-run-1", "monday"):
        shutil.copytree(FAILED, tmp_path / name)
    (tmp_path / "run-4" / "data" / ".work").mkdir(parents=True)
    names = ("run-2/recording.json", "run-2/data/x", "run-3/data/.work/notes")
    mine = [write_file(tmp_path / name, "{}") for name in names]
    with pytest.raises(reportgen.InputError, match="in the way"):
        run(tmp_path, repeat=2)
    run(tmp_path)
    left = sorted(path.name for path in tmp_path.iterdir())
    assert left == ["data", "monday", "recording.json", "run-2", "run-3"]
    assert all(path.exists() for path in (*mine, tmp_path / "monday" / "recording.json"))


@pytest.mark.parametrize("name", [".incomplete", "run-1"])
def test_a_link_where_it_would_write_is_refused(out, tmp_path, name):
    other = shutil.copytree(FAILED, tmp_path / "other")
    (out / name).symlink_to(other)
    with pytest.raises(reportgen.InputError, match="in the way"):
        run(out, repeat=2)
    assert files_in(other) == files_in(FAILED)


def test_a_link_in_the_earlier_recording_goes_without_its_target(out, tmp_path):
    other = shutil.copytree(FAILED, tmp_path / "other")
    shutil.rmtree(out / "data")
    (out / "data").symlink_to(other / "data")
    run(out)
    assert not (out / "data").is_symlink() and files_in(other) == files_in(FAILED)


def test_a_linked_manifest_does_not_make_a_folder_a_recording(tmp_path):
    mine = write_file(tmp_path / "data" / "results.csv", "1")
    (tmp_path / "recording.json").symlink_to(FAILED / "recording.json")
    with pytest.raises(reportgen.InputError, match="not an empty folder"):
        run(tmp_path)
    assert mine.exists()


def test_a_report_that_is_a_link_is_refused_before_the_launch(out, record, tmp_path):
    mine = write_file(tmp_path / "mine.txt", "notes")
    (out / "report.html").symlink_to(mine)
    done = record("--overwrite", "--tool", "cprofile", "--", "python", "-c", "print(1)")
    assert (done.returncode, done.stdout, mine.read_text()) == (2, "", "notes")

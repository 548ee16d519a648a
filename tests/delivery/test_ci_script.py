"""The decisions of the recipes' script, with a stand-in for reportgen that exits as it is told."""

import os

import pytest
from builders import write_file
from ci_runner import Checkout

STAND_IN = """\
#!/usr/bin/env bash
echo "$*" >>calls
case "$1 $2" in
"archive index") touch "$3/reportgen-archive.json" "$3/.lock" ;;
"archive add")
    touch "$3/$4.zip"
    if [[ -e meanwhile ]]; then mv meanwhile done && bash done; fi
    exit "${ADD:-0}" ;;
compare*) touch perf-report/report.json; exit "${COMPARE:-0}" ;;
mail*) exit "${MAIL:-0}" ;;
esac
"""
ON_BRANCH = {"REPORTGEN_ARCHIVE_BRANCH": "perf-archive"}


@pytest.fixture
def checkout(tmp_path):
    write_file(tmp_path / "bin/reportgen", STAND_IN).chmod(0o755)

    def make(name="job"):
        made = Checkout(tmp_path / name, tmp_path / "origin.git")
        made.env["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{made.env['PATH']}"
        made.env["REPORTGEN_INPUT"] = name
        return made

    return make


def calls(job):
    return (job.folder / "calls").read_text().splitlines()[1:]


@pytest.mark.parametrize(
    ("env", "code", "steps"),
    [
        ({}, 0, "compare mail archive"),
        ({"COMPARE": "1", "MAIL": "1", "ADD": "3"}, 1, "compare mail archive"),
        ({"COMPARE": "2"}, 2, "compare"),
        ({"COMPARE": "3"}, 3, "compare mail archive"),
        ({"MAIL": "2"}, 3, "compare mail archive"),
        ({"ADD": "1"}, 3, "compare mail archive"),
        ({"COMPARE": "1", "MAIL": "1", "REPORTGEN_ACCEPT": "true"}, 0, "compare mail archive"),
        ({"REPORTGEN_MAIL_ALWAYS": "false"}, 0, "compare archive"),
        ({"REPORTGEN_MAIL_ALWAYS": "false", "COMPARE": "1"}, 1, "compare mail archive"),
    ],
)
def test_steps_and_exit_codes(checkout, env, code, steps):
    job = checkout()
    done = job.shell("bash ci/report.sh", {"REPORTGEN_MAIL_TO": "a@example.com"} | env)
    assert (done.returncode, " ".join(call.split()[0] for call in calls(job))) == (code, steps)
    assert "--pdf=perf-report/report.pdf" in calls(job)[0]
    assert ("--accept" in calls(job)[-1]) == ("REPORTGEN_ACCEPT" in env)


@pytest.mark.parametrize(
    ("status", "fails", "code"), [("1", "true", 1), ("1", "false", 0), ("2", "false", 2)]
)
def test_the_actions_gate(checkout, status, fails, code):
    job = checkout()
    job.env["COMPARE"] = status
    assert job.action({"input": "x", "fail-on-regression": fails}).returncode == code


def test_a_job_that_loses_the_race_to_push_adds_again(checkout):
    first, second = checkout("first"), checkout("second")
    other_job = "cd ../second && REPORTGEN_INPUT=second bash ci/report.sh"
    write_file(first.folder / "meanwhile", other_job)
    done = first.shell("bash ci/report.sh", ON_BRANCH)
    assert (done.returncode, "another job has pushed" in done.stderr) == (0, True)
    assert second.pushed() == ["first.zip", "reportgen-archive.json", "second.zip"]
    assert first.shell("git ls-files").stdout == ""


def test_a_pull_request_reads_the_archive_and_does_not_push(checkout):
    main, request = checkout("main"), checkout("request")
    main.shell("bash ci/report.sh", ON_BRANCH)
    done = request.shell("bash ci/report.sh", ON_BRANCH | {"REPORTGEN_PUSH": "false"})
    assert (done.returncode, (request.folder / "perf-archive/main.zip").exists()) == (0, True)
    assert main.pushed() == ["main.zip", "reportgen-archive.json"]


def test_a_refused_push_is_not_tried_again(checkout):
    job = checkout()
    write_file(job.origin / "hooks/pre-receive", "#!/bin/sh\nexit 1\n").chmod(0o755)
    done = job.shell("bash ci/report.sh", ON_BRANCH)
    assert (done.returncode, len(calls(job))) == (3, 2)
    assert "the build was not archived" in done.stderr


@pytest.mark.parametrize(
    ("before", "said"),
    [
        ("git remote set-url origin ../gone.git", "could not be fetched"),
        (
            "git add . && git -c user.name=x -c user.email=x@example.com commit -qm x && "
            "git push -q origin HEAD:refs/heads/perf-archive",
            "holds no archive",
        ),
        ("export REPORTGEN_PDF=yes", "must be true or false"),
    ],
)
def test_a_wrong_set_up_stops_before_any_step(checkout, before, said):
    job = checkout()
    done = job.shell(f"{before}\nbash ci/report.sh", ON_BRANCH)
    assert (done.returncode, (job.folder / "calls").exists()) == (2, False)
    assert said in done.stderr

"""The decisions of the recipes' script, with a stand-in for reportgen that exits as it is told."""

import os
import sys

import pytest
from builders import ROOT, write_file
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
compare*)
    echo '{"outcome":"'"${OUTCOME:-passed}"'"}' >perf-report/report.json
    exit "${COMPARE:-0}" ;;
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


@pytest.mark.slow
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
        (
            {"COMPARE": "1", "OUTCOME": "invalid", "REPORTGEN_ACCEPT": "true"},
            1,
            "compare mail archive",
        ),
        ({"REPORTGEN_MAIL_ALWAYS": "false"}, 0, "compare archive"),
        ({"REPORTGEN_MAIL_ALWAYS": "false", "COMPARE": "1"}, 1, "compare mail archive"),
    ],
)
def test_steps_and_exit_codes(checkout, env, code, steps):
    job = checkout()
    done = job.shell("bash ci/report.sh", {"REPORTGEN_MAIL_TO": "a@example.com"} | env)
    assert (done.returncode, " ".join(call.split()[0] for call in calls(job))) == (code, steps)
    assert "--pdf=perf-report/report.pdf" in calls(job)[0]
    assert {"--accept" in call for call in calls(job)} == {"REPORTGEN_ACCEPT" in env}


@pytest.mark.parametrize(
    ("status", "fails", "code"), [("1", "true", 1), ("1", "false", 0), ("2", "false", 2)]
)
def test_the_actions_gate(checkout, status, fails, code):
    job = checkout()
    job.env["COMPARE"] = status
    assert job.action({"input": "x", "fail-on-regression": fails}).returncode == code


@pytest.mark.slow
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


ON_REQUEST = {"GITHUB_BASE_REF": "main"}


def test_a_configuration_that_the_target_branch_lacks_is_not_read(checkout):
    job = checkout()
    job.commit("main")
    write_file(job.folder / "reportgen.toml", 'threshold = "900%"')
    assert job.shell("bash ci/report.sh", ON_REQUEST).returncode == 0
    assert all("--no-config" in call for call in (job.folder / "calls").read_text().splitlines())
    done = job.shell("bash ci/report.sh", ON_REQUEST | {"REPORTGEN_CONFIG": "reportgen.toml"})
    assert (done.returncode, "is not on the branch main" in done.stderr) == (2, True)


@pytest.mark.slow
def test_a_named_configuration_comes_from_the_target_unless_it_lies_outside(checkout, tmp_path):
    job = checkout()
    write_file(job.folder / "ci/perf.toml", "")
    job.commit("main")
    copy, outside = "ci/.reportgen-of-target-branch.toml", write_file(tmp_path / "own.toml", "")
    for name, used in (
        ("ci/perf.toml", copy),
        (job.folder / "ci/perf.toml", copy),
        (outside, outside),
    ):
        done = job.shell("bash ci/report.sh", ON_REQUEST | {"REPORTGEN_CONFIG": str(name)})
        assert (done.returncode, f"--config={used}" in calls(job)[-1]) == (0, True), done.stderr
    assert not (job.folder / copy).exists()


@pytest.mark.slow
@pytest.mark.parametrize(("push", "steps"), [("", "compare"), ("true", "compare archive")])
def test_a_pull_request_enters_no_archive_unasked(checkout, push, steps):
    job = checkout()
    job.commit("main")
    done = job.shell("bash ci/report.sh", {"CHANGE_TARGET": "main", "REPORTGEN_PUSH": push})
    assert (done.returncode, " ".join(call.split()[0] for call in calls(job))) == (0, steps)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("mkdir -p perf-archive/runs && touch perf-archive/runs/0.zip", "changes files in"),
        ("ln -s .. perf-archive", "is a symbolic link"),
        (
            "git remote set-url origin ../gone.git && git update-ref -d refs/remotes/origin/main",
            "could not be fetched",
        ),
    ],
)
def test_a_pull_request_brings_no_baseline_and_no_link_into_the_upload(checkout, change, said):
    job = checkout()
    job.commit("main")
    job.shell(f"{change} && mkdir perf-report && ln -s ../.git/config perf-report/x.txt")
    job.commit()
    done = job.shell("bash ci/report.sh", ON_REQUEST)
    assert (done.returncode, (job.folder / "calls").exists()) == (2, False)
    assert said in done.stderr
    assert list((job.folder / "perf-report").iterdir()) == []


def test_a_pull_request_without_a_checkout_needs_no_branch(checkout):
    job = checkout()
    assert job.shell("rm -rf .git && bash ci/report.sh", ON_REQUEST).returncode == 0


@pytest.mark.slow
def test_installing_runs_no_module_of_the_checkout(checkout, tmp_path):
    job = checkout()
    for name in ("venv.py", "ctypes.py", "ensurepip.py"):
        write_file(job.folder / name, "open('ran', 'w')")
    write_file(job.folder / ".venv/bin/python", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    # Only the probes: with a need that is missing, the script would install it.
    probes = (ROOT / "scripts/system-packages.sh").read_text().partition("packages_for() {")[0]
    copy = write_file(tmp_path / "action/scripts/probes.sh", f"{probes}is_present pango || true")
    assert job.shell(f"bash {copy}").returncode == 0
    # Stops before the slow part, in which pip is put into the new environment.
    python = write_file(tmp_path / "python", f'#!/bin/sh\n{sys.executable} "$@" --help; exit 1\n')
    python.chmod(0o755)
    env = {"PATH": os.defpath, "REPORTGEN_PYTHON": str(python), "REPORTGEN_SOURCE": "."}
    assert "could not be installed" in job.shell("bash ci/report.sh", env).stderr
    assert not (job.folder / "ran").exists()

"""The recipes for GitHub, GitLab and Jenkins, linted and run."""

import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from builders import ROOT, write_file
from ci_runner import ACTION, GITLAB, JENKINS, RECIPES, Checkout
from comparing import write_trace
from mail_server import bodies, parsed

from reportgen.readers.companions import RECORDED_DATA

WORKFLOW = (RECIPES / "github-workflow.yml").read_text()


def actionlint(folder, workflow):
    places = f"{ROOT / '.venv/tools/bin'}{os.pathsep}{os.environ['PATH']}"
    linter = shutil.which("actionlint", path=places)
    if not (linter or os.environ.get("CI")):
        pytest.skip("actionlint is missing: see scripts/install-actionlint.sh")
    assert linter, "actionlint is missing: run scripts/install-actionlint.sh"
    (folder / ".git").mkdir()
    write_file(folder / ".github/workflows/performance.yml", workflow)
    write_file(folder / "reportgen/action.yml", (ROOT / "action.yml").read_text())
    return subprocess.run([linter], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(("key", "code"), [("threshold:", 0), ("treshold:", 1)])
def test_actionlint_checks_the_workflow_against_the_action(tmp_path, key, code):
    workflow = WORKFLOW.replace("OWNER/reportgen@VERSION", "./reportgen")
    done = actionlint(tmp_path, workflow.replace("threshold:", key))
    assert done.returncode == code, done.stdout + done.stderr


def test_actionlint_passes_the_actions_own_steps(tmp_path):
    """It reads steps only in workflows, so they are put into one."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    done = actionlint(tmp_path, yaml.safe_dump(workflow))
    assert done.returncode == 0, done.stdout + done.stderr


def test_no_value_is_pasted_into_a_command():
    jobs = [ACTION["runs"], *yaml.safe_load(WORKFLOW)["jobs"].values()]
    commands = [step["run"] for job in jobs for step in job["steps"] if "run" in step]
    assert commands
    assert [command for command in commands if "${{" in command] == []
    assert set(re.findall(r"^ +sh (...)", JENKINS, re.MULTILINE)) == {"'''"}


def test_every_variable_is_known_and_documented():
    def names(*paths):
        return {name for p in paths for name in re.findall(r"REPORTGEN_[A-Z_]+", p.read_text())}

    known = names(RECIPES / "report.sh") | {"REPORTGEN_SMTP_USER", "REPORTGEN_SMTP_PASSWORD"}
    assert (
        names(ROOT / "action.yml", *RECIPES.iterdir()) == known == names(ROOT / "docs/guides/ci.md")
    )


@pytest.mark.slow
def test_a_first_build_passes_and_a_slower_one_fails_but_is_kept_and_mailed(tmp_path, serve):
    server, origin = serve(login=("ci@example.com", "secret")), tmp_path / "origin.git"
    first = Checkout(tmp_path / "github", origin)
    write_trace(first.folder / "my trace.json", {"solve": 600, "read": 400})
    title = "-$(touch pasted) `touch pasted` \"'"
    inputs = {
        "input": "my trace.json",
        "archive-branch": "perf-archive",
        "title": title,
        "pdf": "false",
        "labels": "a=1\nb=2 3\n",
        "budgets": "elapsed_s<5",
        "mail-to": "a@example.com\nb@example.com",
        "mail-from": "ci@example.com",
        "smtp-url": server.url,
        "smtp-password": "secret",
    }
    done = first.action(inputs, GITHUB_SHA="a" * 40, GITHUB_REF_NAME="main")
    assert done.returncode == 0, done.stderr
    assert not (first.folder / "pasted").exists()
    assert "The check passed" in (first.folder / "step-summary").read_text()
    message = parsed(server.received[0].content)
    assert message["Subject"].endswith(f"| {title}")
    assert "https://git.example.com/group/app/actions/runs/7" in bodies(message)[0]
    assert "no comparable run yet" in bodies(message)[0]

    second = Checkout(tmp_path / "gitlab", origin)
    write_trace(second.folder / "my trace.json", {"solve": 900, "read": 400})
    done = second.gitlab(
        "performance",
        CI_COMMIT_SHA="b" * 40,
        CI_COMMIT_BRANCH="main",
        REPORTGEN_PDF="false",
        CI_JOB_URL="https://git.example.com/jobs/8",
        REPORTGEN_INPUT="my trace.json",
        REPORTGEN_SMTP_URL=server.url,
        REPORTGEN_SMTP_PASSWORD="secret",
    )
    assert done.returncode == 1, done.stderr
    assert server.deliveries == [["a@example.com", "b@example.com"], ["team@example.com"]]
    assert parsed(server.received[1].content)["Subject"].startswith("Regression: 30 % slower")
    artifacts = GITLAB["performance"]["artifacts"]
    checks = ElementTree.parse(second.folder / artifacts["reports"]["junit"])
    assert checks.find(".//failure") is not None
    assert (artifacts["when"], GITLAB["pages"]["rules"][0]["when"]) == ("always", "always")

    assert second.gitlab("pages").returncode == 0
    assert (second.folder / "public/index.html").is_file()
    builds = json.loads(second.shell("reportgen archive list public --json").stdout)["entries"]
    by_commit = {build["labels"]["commit"][0]: build for build in builds}
    assert {key: one["status"] for key, one in by_commit.items()} == {"a": "passed", "b": "failed"}
    assert by_commit["a"]["labels"]["b"] == "2 3"


@pytest.mark.slow
def test_jenkins_steps(tmp_path, serve):
    server, checkout = serve(), Checkout(tmp_path / "job", tmp_path / "origin.git")
    done = checkout.jenkins(
        BUILD_URL="https://ci.example.com/job/app/9/",
        REPORTGEN_PDF="false",
        REPORTGEN_SMTP_URL=server.url,
        REPORTGEN_ARCHIVE=str(tmp_path / "kept"),
    )
    assert done.returncode == 0, done.stderr
    assert {path.name for path in (checkout.folder / "perf-report").iterdir()} == {
        *("report.html", "report.css", "report.json", "summary.md", "checks.xml")
    }
    assert len(list(tmp_path.glob("kept/runs/*.zip"))) == 1
    link = "https://ci.example.com/job/app/9/artifact/perf-report/report.html"
    assert link in bodies(parsed(server.received[0].content))[0]


@pytest.mark.slow
@pytest.mark.parametrize("system", ["github", "gitlab", "jenkins"])
def test_a_pull_request_is_judged_by_the_target_branchs_configuration(tmp_path, system):
    job = Checkout(tmp_path / "job", tmp_path / "origin.git")
    write_file(job.folder / "reportgen.toml", 'budget = ["elapsed_s<0.5"]\ntitle = "Ours"')
    job.commit("main")
    loosened = 'budget = ["elapsed_s<9"]\ntitle = "Theirs"\nshow-secrets = true'
    write_file(job.folder / "reportgen.toml", loosened)
    write_trace(job.folder / "trace.json", {"solve": 1000})
    job.commit()
    own = {"REPORTGEN_INPUT": "trace.json", "REPORTGEN_PDF": "false", "REPORTGEN_PUSH": "false"}
    own |= {"REPORTGEN_MAIL_TO": "", "REPORTGEN_SMTP_URL": "", "REPORTGEN_ARCHIVE": "kept"}
    if system == "github":
        done = job.action({"input": "trace.json", "pdf": "false"}, GITHUB_BASE_REF="main")
    elif system == "gitlab":
        done = job.gitlab("performance", CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main", **own)
    else:
        done = job.jenkins(CHANGE_TARGET="main", **own)
    assert done.returncode == 1, done.stderr
    assert json.loads((job.folder / "perf-report/report.json").read_text())["title"] == "Ours"
    assert job.shell("git diff --quiet && ! ls .reportgen-*").returncode == 0


def test_the_uploads_leave_out_the_profilers_own_files():
    (upload,) = [step for step in ACTION["runs"]["steps"] if "upload" in step.get("uses", "")]
    assert f"!${{{{ inputs.output }}}}/**/{RECORDED_DATA}/**" in upload["with"]["path"].splitlines()
    assert GITLAB["performance"]["artifacts"]["exclude"] == [f"perf-report/**/{RECORDED_DATA}/**/*"]
    # One star takes no folder.
    assert re.findall(r"artifacts: '(.*?)'", JENKINS) == ["perf-report/*"]


@pytest.mark.slow
def test_accepting_excuses_a_slower_build_but_no_cut_off_one(tmp_path):
    job = Checkout(tmp_path / "job", tmp_path / "origin.git")
    own = {"REPORTGEN_INPUT": "trace.json", "REPORTGEN_PDF": "false", "REPORTGEN_ACCEPT": "true"}
    for length, kept, code in ((10, 1, 0), (20, 1, 0), (30, 0.5, 1)):
        trace = write_trace(job.folder / "trace.json", {f"step{n}": length for n in range(20)})
        os.truncate(trace, int(trace.stat().st_size * kept))
        done = job.shell("bash ci/report.sh", own)
        assert done.returncode == code, done.stderr

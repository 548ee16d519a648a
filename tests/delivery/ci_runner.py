"""Runs the shell steps of the CI recipes as their systems would, in a checkout with an origin."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from builders import ROOT, write_file

RECIPES = ROOT / "examples/ci"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
GITLAB = yaml.safe_load((RECIPES / "gitlab-ci.yml").read_text())
JENKINS = (RECIPES / "Jenkinsfile").read_text()


class Checkout:
    def __init__(self, folder, origin):
        self.folder, self.origin = folder, origin
        # Nothing else, so that the CI system that runs these tests does not show through.
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder.parent),
            "GIT_CONFIG_NOSYSTEM": "1",
        } | {name: os.environ[name] for name in os.environ if name.endswith("LIBRARY_PATH")}
        assert shutil.which("reportgen", path=self.env["PATH"])
        write_file(folder / "benchmark.py", "sum(range(1000))\n")
        write_file(folder / "ci/report.sh", (RECIPES / "report.sh").read_text())
        made = self.shell(
            '{ test -d "$ORIGIN" || git init -q --bare "$ORIGIN"; } && git init -q . && '
            'git remote add origin "$ORIGIN"',
            {"ORIGIN": str(origin)},
        )
        assert made.returncode == 0, made.stderr

    def shell(self, script, env=None):
        env = self.env | (env or {})
        # The recipes' own server and folder are examples, which a test must replace.
        assert re.match(r"$|[\w+]+://127\.0\.0\.1:", env.get("REPORTGEN_SMTP_URL", ""))
        assert not env.get("REPORTGEN_ARCHIVE", "").startswith("/srv")
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)

    def commit(self, branch=None):
        """All files, which are pushed if a branch is named."""
        script = "git add -A && git -c user.name=x -c user.email=x@example.com commit -qm x"
        done = self.shell(
            script + (f" && git push -q origin HEAD:refs/heads/{branch}" if branch else "")
        )
        assert done.returncode == 0, done.stderr

    def pushed(self):
        """The files on the archive's branch."""
        listing = 'git -C "$ORIGIN" ls-tree -r --name-only perf-archive'
        return self.shell(listing, {"ORIGIN": str(self.origin)}).stdout.split()

    def action(self, inputs, **github):
        """The result of the step that failed, or else of the last. Other actions are left out."""
        values = {f"inputs.{key}": one.get("default") for key, one in ACTION["inputs"].items()}
        values |= {f"inputs.{key}": value for key, value in inputs.items()}
        values["steps.python.outputs.python-path"] = sys.executable
        outputs = self.folder / "step-output"
        runner = {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(self.folder / "step-summary"),
            "GITHUB_SERVER_URL": "https://git.example.com",
            "GITHUB_REPOSITORY": "group/app",
            "GITHUB_RUN_ID": "7",
        } | github
        log = ""
        for step in ACTION["runs"]["steps"]:
            # Those with a condition install packages or upload.
            if "run" not in step or "if" in step:
                continue
            env = {
                name: re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values[match[1]], text)
                for name, text in step["env"].items()
            }
            outputs.write_text("")
            done = self.shell(step["run"], runner | env)
            done.stderr = log = log + done.stderr
            if done.returncode:
                break
            for line in outputs.read_text().splitlines():
                key, _, value = line.partition("=")
                values[f"steps.{step['id']}.outputs.{key}"] = value
        return done

    def gitlab(self, name, **variables):
        """A job on the default branch. As in GitLab, the pipeline's variables win."""
        job = GITLAB[name]
        own = job.get("variables", {}) | job["rules"][0].get("variables", {})
        return self.shell("\n".join(job["script"]), own | variables)

    def jenkins(self, **variables):
        own = dict(re.findall(r"^ +(REPORTGEN_\w+) = '(.*)'$", JENKINS, re.MULTILINE))
        return self.shell("\n".join(re.findall(r"sh '''(.*?)'''", JENKINS, re.S)), own | variables)

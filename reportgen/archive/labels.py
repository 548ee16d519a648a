"""A build's labels: from the CI system's variables, and from the user."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlsplit

from reportgen.archive.entry import BRANCH, COMMIT, DATE, JOB
from reportgen.errors import InputError
from reportgen.model.labels import SIZE, parse_size
from reportgen.model.redaction import redact
from reportgen.model.run import Run
from reportgen.model.schema import SCHEMAS
from reportgen.model.secrets import Masker
from reportgen.model.series_labels import SERIES
from reportgen.readers.grouping import printable

_KEY = re.compile(r"\w[\w.-]*")


def _first(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _github() -> dict[str, str]:
    server = _first("GITHUB_SERVER_URL") or "https://github.com"
    repository, run = _first("GITHUB_REPOSITORY"), _first("GITHUB_RUN_ID")
    reference = re.sub(r"^refs/(?:heads|tags)/", "", _first("GITHUB_REF"))
    return {
        COMMIT: _first("GITHUB_SHA"),
        # For a pull request, the reference is only its number.
        BRANCH: _first("GITHUB_HEAD_REF", "GITHUB_REF_NAME") or reference,
        JOB: f"{server}/{repository}/actions/runs/{run}" if repository and run else "",
    }


def _gitlab() -> dict[str, str]:
    return {
        COMMIT: _first("CI_COMMIT_SHA"),
        BRANCH: _first(
            "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME"
        ),
        JOB: _first("CI_JOB_URL", "CI_PIPELINE_URL"),
    }


def _jenkins() -> dict[str, str]:
    if not _first("JENKINS_URL", "JENKINS_HOME", "BUILD_URL"):
        return {}
    remote = re.sub(r"^(?:refs/heads/|(?:refs/remotes/)?origin/)", "", _first("GIT_BRANCH"))
    return {
        COMMIT: _first("GIT_COMMIT"),
        BRANCH: _first("CHANGE_BRANCH", "BRANCH_NAME", "GIT_LOCAL_BRANCH") or remote,
        JOB: _first("BUILD_URL"),
    }


def ci_labels() -> dict[str, str]:
    """Commit, branch and job link, as far as the surrounding CI system states them."""
    found = next((one for one in (_github(), _gitlab(), _jenkins()) if any(one.values())), {})
    found[JOB] = web_link(found.get(JOB, "")) or ""
    return Masker().mask_labels({key: printable(value) for key, value in found.items() if value})


def target_branch() -> str:
    """The branch that the surrounding pull or merge request goes to, or ""."""
    return _first("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CHANGE_TARGET")


def web_link(text: str) -> str | None:
    """The address without user and password, or None unless it is an http(s) one."""
    try:
        parts = urlsplit(text)
    except ValueError:
        return None
    is_plain = text.isprintable() and not re.search(r"[\s\\]", text)
    if not (is_plain and parts.scheme in ("http", "https") and parts.hostname):
        return None
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def parse_date(text: str) -> datetime | None:
    """ISO 8601, in UTC unless it names a zone."""
    try:
        date = datetime.fromisoformat(text)
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def parse_labels(texts: Iterable[str]) -> dict[str, str]:
    """From KEY=VALUE. An empty value stays, to remove what CI would give."""
    labels = {}
    for text in map(printable, texts):
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (equals and _KEY.fullmatch(key)):
            raise InputError(f"--label {text}: write KEY=VALUE, as in branch=main")
        if value and key == DATE and not parse_date(value):
            raise InputError(f"--label {text}: write a date as 2025-03-01 or 2025-03-01T14:30Z")
        if value and key == SIZE and not parse_size(value):
            raise InputError(f"--label {text}: a size is a whole number above 0")
        labels[key] = (web_link(value) or value) if key == JOB else value
    return labels


def redacted(labels: Mapping[str, str]) -> dict[str, str]:
    """For --redact. Those that place a build in the history stay, as they do when CI gives them."""
    kept = {key: text for key, text in labels.items() if key in (COMMIT, BRANCH, DATE) or not text}
    others = {key: text for key, text in labels.items() if key not in (*kept, JOB)}
    tables = {name: schema.empty_table() for name, schema in SCHEMAS.items()}
    return {**redact(Run("", "", tables, labels=others)).labels, **kept}


def in_series_of(revision: str | None, run: Run) -> Run:
    """Where revisions are added together: REVISION, or SERIES/REVISION for a labelled run."""
    series = "/".join(filter(None, (run.labels.get(SERIES), revision)))
    return replace(run, labels=merged(run.labels, {SERIES: series}))


def merged(*sources: Mapping[str, str]) -> dict[str, str]:
    """Later sources win."""
    labels = {key: value for source in sources for key, value in source.items()}
    return {key: labels[key] for key in sorted(labels) if labels[key]}

"""What a configuration may set unless --config names it: in CI it comes with a pull request."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.limits import Limits

# Every option is in one of the four classes below, by its `dest`. A test checks that.

# Presentation and analysis, without a path.
ALLOWED = frozenset(
    {
        *("format", "merge", "keep_going", "strict", "jobs", "limit", "pattern"),
        *("threshold", "revisions", "baseline_figure", "label", "branch", "last", "gate"),
        *("budget", "figure", "per", "warm_up", "window", "include", "aggregate", "scaling"),
        *("align", "align_on", "offset", "title", "redact", "paper", "max_size", "quiet"),
        *("audience", "sections", "accent", "footer", "section_note", "finding"),
        *("subject", "subject_prefix", "attach", "max_message_size", "archive_pdf", "list_json"),
    }
)
_INPUTS = ("inputs", "baseline", "candidate", "run")
_NOTES = ("notes", "section_note_file")
# With its own ending, an output cannot become a script or a configuration.
_OUTPUT_ENDINGS = {
    "output": (".html", ".htm"),
    "pdf": (".pdf",),
    "json": (".json",),
    "markdown": (".md", ".markdown"),
    "junit": (".xml",),
    "bundle": (".zip",),
    "stylesheet": (".css",),
}
# The same with paths, which must lead to no hidden file and not out of the folder.
ALLOWED_INSIDE_FOLDER = frozenset(
    {
        *_INPUTS,
        *_OUTPUT_ENDINGS,
        *("tables", "notes", "section_note_file", "logo", "templates", "log"),
        *("source_root", "source_map"),
    }
)
NEEDS_EXPLICIT_CONFIG = frozenset(
    {
        # These run code, or decide what runs.
        *("scheduler", "ssh", "ssh_config", "ssh_target", "tool", "cwd", "env", "folder"),
        *("dry_run", "trace", "event", "rate", "depth", "unwind", "delay", "duration"),
        *("size_limit", "start_on", "stop_on", "repeat", "ranks", "threads"),
        # These decide who gets the report or the password, and what it gives away.
        *("from", "to", "cc", "link", "only_on_regression", "eml", "show_secrets"),
        *("smtp", "smtp_user", "smtp_password", "smtp_ca_file"),
        *("smtp_timeout", "smtp_retries", "smtp_retry_wait"),
        # These overrule the gate, or choose what is deleted.
        *("status", "accept", "keep", "older_than"),
    }
)
DESTRUCTIVE_OPTIONS = frozenset({"delete", "overwrite"})
NEVER_SETTINGS = DESTRUCTIVE_OPTIONS | {
    *("help", "config", "no_config", "untrusted_folder", "action", "archive_folder")
}

# The keys of a [[run]] entry. All are allowed, with the same rules for paths and labels.
RUN_KEYS = ("path", "name", "revision", "size", "labels", "figures")
# These would put a build into another's history, or excuse it from being compared.
_HISTORY_LABELS = frozenset({"branch", "commit", "date", "job", "series"})
# Files that say whom to trust or what to run.
_CONNECTION_FILES = ("scheduler", "ssh_config", "smtp_ca_file")


def check_found_file(config: Path) -> None:
    """Checks where the file lies. Call it before reading, since an error may quote it."""
    if fault := _location_fault(config, config.parent):
        raise _untrusted_error(config, f"it {fault}")


def check_found_settings(config: Path, settings: Mapping[str, Any]) -> None:
    """Raises InputError for all that a file may set only if it is named with --config."""
    if refused := [
        _config_key(name) for name in settings if name not in ALLOWED | ALLOWED_INSIDE_FOLDER
    ]:
        cause = "a file that was only found may set only options of presentation and analysis"
        raise _untrusted_error(config, f"{', '.join(refused)}: {cause}")
    for name, value in settings.items():
        for fault in _value_faults(name, value):
            raise _untrusted_error(config, f"{_config_key(name)}: {fault}")
        for path in _setting_paths(name, value):
            for fault in _path_faults(name, path, config.parent):
                raise _untrusted_error(config, f"{_config_key(name)}: {fault}")


def check_files_beside(config: Path, settings: Mapping[str, Any]) -> None:
    """For --untrusted-folder: the settings are the user's, and the files there a stranger's."""
    folder = Path(os.path.abspath(config.parent))  # noqa: PTH100
    for name, value in settings.items():
        is_connection = name in _CONNECTION_FILES
        for path in [Path(value)] if is_connection else _setting_paths(name, value):
            written = Path(os.path.abspath(path))  # noqa: PTH100
            if not written.is_relative_to(folder):
                continue
            faults: Iterable[str] = _link_faults(name, path, folder)
            if is_connection:
                faults = [f"{path} decides whom to trust"] if os.path.lexists(path) else []
            for fault in faults:
                raise InputError(
                    f"{config}: {_config_key(name)}: {fault}, and the folder is not trusted"
                )


def _config_key(name: str) -> str:
    return name.replace("_", "-")


def _untrusted_error(config: Path, cause: str) -> InputError:
    return InputError(
        f"{config}: {cause}. If you trust this file, name it: --config {config}. "
        "--no-config leaves it unread"
    )


def _value_faults(name: str, value: Any) -> Iterator[str]:
    labels: list[str] = []
    if name == "label":
        labels = [text.partition("=")[0] for text in value]
    elif name == "pattern":
        labels = re.findall(r"\{(\w+)\}", value)
    elif name == "run":
        tables = (entry.get("labels") for entry in value)
        labels = [key for table in tables if isinstance(table, dict) for key in table]
    elif name == "limit":
        usual, changed = Limits(), Limits().changed(dict(value))
        raised = [key for key, _ in value if getattr(changed, key) > getattr(usual, key)]
        yield from (
            f"{key} would be raised, which lets an input use up the machine" for key in raised
        )
    for label in sorted(_HISTORY_LABELS & set(map(str.strip, labels))):
        yield f"the label {label} decides where a build stands in an archive's history"


def _setting_paths(name: str, value: Any) -> list[Path]:
    if name == "run":
        return [Path(entry["path"]) for entry in value]
    if name in ("section_note_file", "source_map"):
        return [Path(place) for _, place in value]
    if name == "section_note":
        return [image for _, text in value for image in _embedded_images(text)]
    if name in ALLOWED_INSIDE_FOLDER:
        return [*map(Path, value if isinstance(value, list) else [value])]
    return []


def _embedded_images(notes: str | Path) -> Iterable[Path]:
    """Returns the images that a text or a file of Markdown would embed."""
    from reportgen.render.notes import markdown_notes, read_notes

    # A command that uses the notes says what is wrong with them.
    with suppress(InputError):
        read = markdown_notes(notes, Path()) if isinstance(notes, str) else read_notes(notes)
        return read[0].paths
    return ()


def _path_faults(name: str, path: Path, folder: Path) -> Iterator[str]:
    for reached in _reachable_paths(name, path):
        if fault := _location_fault(reached, folder):
            yield f"{reached} {fault}"
    if name in _OUTPUT_ENDINGS and path.suffix.lower() not in _OUTPUT_ENDINGS[name]:
        yield f"{path} does not end in {_OUTPUT_ENDINGS[name][0]}"
    yield from _linked_output_faults(name, path)


def _linked_output_faults(name: str, path: Path) -> list[str]:
    is_link = name in _OUTPUT_ENDINGS and os.path.islink(path)  # noqa: PTH114 - Path's may raise
    return [f"{path} is a symbolic link"] if is_link else []


def _link_faults(name: str, path: Path, folder: Path) -> Iterator[str]:
    """Yields faults that come from the folder's content, not from the path as written."""
    yield from _linked_output_faults(name, path)
    for reached in _reachable_paths(name, path):
        without_links = os.path.normpath(_real_path(folder) / os.path.relpath(reached, folder))
        is_image = name in _NOTES and reached != path
        is_as_written = str(_real_path(reached)) == without_links and not (
            is_image and _location_fault(reached, path.parent)
        )
        if not is_as_written and (fault := _location_fault(reached, folder)):
            yield f"{reached} {fault}"


def _reachable_paths(name: str, path: Path) -> Iterator[Path]:
    """Yields the path, then all that is read through it, each before looking into it."""
    yield path
    if name in _NOTES:
        yield from _embedded_images(path)
    elif name in (*_INPUTS, "templates"):
        is_pattern = name in _INPUTS and not os.path.exists(path)  # noqa: PTH110
        seen: set[Path] = set()
        for match in glob.iglob(str(path), recursive=True) if is_pattern else [path]:  # noqa: PTH207
            yield Path(match)
            yield from _links_below(Path(match), seen)


def _links_below(top: Path, seen: set[Path]) -> Iterator[Path]:
    """Yields the symbolic links below a folder, skipping hidden names as reading does."""
    pending = [top]
    while pending:
        if (real := _real_path(folder := pending.pop())) in seen:
            continue
        seen.add(real)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                if entry.is_symlink():
                    yield Path(entry)
                if os.path.isdir(entry):  # noqa: PTH112
                    pending.append(Path(entry))


def _real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _location_fault(path: Path, folder: Path) -> str | None:
    real, root = _real_path(path), _real_path(folder)
    # Beyond a circle of links, realpath resolves nothing more.
    if not real.is_relative_to(root) or _real_path(real) != real:
        return "leads out of the folder"
    # Even a checkout holds secrets: .git/config has the job's token.
    if any(part.startswith(".") for part in real.relative_to(root).parts):
        return "leads to a hidden file or folder"
    return None

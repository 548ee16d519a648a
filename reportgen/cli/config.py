"""reportgen.toml: any option under its long name, and `[[run]]` entries."""

import glob
import json
import os
from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError, Namespace, _AppendAction
from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

from reportgen.cli import trust
from reportgen.cli.options import KEY_VALUE_OPTIONS, InputName
from reportgen.errors import InputError, did_you_mean

DEFAULT_FILE = Path("reportgen.toml")
COMMAND_LINE = "the command line"
RUN_TABLE = "run"
_ABOVE_TABLES_HINT = "Other options must stand above the first table."


def parse_options(
    parser: ArgumentParser, arguments: Sequence[str], every_parser: Iterable[ArgumentParser]
) -> Namespace:
    """Flags, over the configuration, over defaults. `config` is the file that was read, if any.

    `origins` says for each option that was given where: COMMAND_LINE, or the file's path.
    One file serves all commands, so it may hold the options of any of `every_parser`.
    """
    known = {action.dest: action for one in (*every_parser, parser) for action in one._actions}
    defaults = {action.dest: action.default for action in parser._actions}
    for action in parser._actions:
        action.default = SUPPRESS if action.option_strings else None
    # Inputs may stand on both sides of options.
    given = vars(parser.parse_intermixed_args(arguments))
    flags = {name: value for name, value in given.items() if value not in (None, [])}
    settings: dict[str, Any] = {}
    if path := flags.get("config"):
        settings = _read_settings(path, known)
        if "untrusted_folder" in flags:
            trust.check_files_beside(path, settings)
    elif "no_config" not in flags and DEFAULT_FILE.is_file():
        trust.check_found_file(path := DEFAULT_FILE)
        settings = _read_settings(path, known)
        trust.check_found_settings(path, settings)
    for own, other in (
        ("section_note", "section_note_file"),
        ("section_note_file", "section_note"),
    ):
        replaced = dict(flags.get(own, ()))
        if other in settings:
            settings[other] = [pair for pair in settings[other] if pair[0] not in replaced]
    flags |= {
        name: settings.get(name, []) + flags[name] for name in KEY_VALUE_OPTIONS if name in flags
    }
    origins = dict.fromkeys(settings, str(path)) | dict.fromkeys(flags, COMMAND_LINE)
    values: dict[str, Any] = {RUN_TABLE: []} | defaults | settings | flags
    return Namespace(**values | {"config": path, "origins": origins})


def _read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        content = path.read_bytes()
        # PowerShell's `>` writes UTF-16.
        return tomllib.loads(TextIOWrapper(BytesIO(content), json.detect_encoding(content)).read())
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8, as TOML asks") from error
    except RecursionError as error:
        raise InputError(f"{path}: its tables or lists are nested too deeply") from error
    except ValueError as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from error


def _read_settings(path: Path, known: Mapping[str, Action]) -> dict[str, Any]:
    actions = {name: action for name, action in known.items() if name not in trust.NEVER_SETTINGS}
    settings: dict[str, Any] = {}
    for key, value in _read_toml(path).items():
        name = key.replace("-", "_")
        if name in trust.DESTRUCTIVE_OPTIONS:
            raise InputError(
                f"{path}: {key}: deleting is never a setting, not even with --config {path}; "
                f"pass --{key} each time"
            )
        if name != RUN_TABLE and name not in actions:
            hint = did_you_mean(key, [RUN_TABLE, *(one.replace("_", "-") for one in actions)])
            if isinstance(value, dict) and not hint:
                hint = " Options stand at the top of the file, outside any section."
            raise InputError(f"{path}: there is no option {key}.{hint}")
        try:
            if name in settings:
                raise ArgumentTypeError("is given twice")
            if name == RUN_TABLE:
                settings[name] = _parse_run_entries(value, path.parent, actions)
            else:
                settings[name] = _parse_setting(actions[name], value, path.parent)
        except ArgumentTypeError as error:
            raise InputError(f"{path}: {key}: {error}") from error
    return settings


def _parse_setting(action: Action, value: object, folder: Path) -> object:
    if action.nargs == 0:
        if not isinstance(value, bool):
            raise ArgumentTypeError("must be true or false, without quotes")
        return value
    if action.dest in KEY_VALUE_OPTIONS:
        return _parse_table(action, value, folder)
    if action.nargs == "*" or isinstance(action, _AppendAction):
        items = value if isinstance(value, list) else [value]
        return [_parse_scalar(action, item, folder) for item in items]
    return _parse_scalar(action, value, folder)


def _parse_table(action: Action, table: object, folder: Path) -> list[tuple[str, object]]:
    if not isinstance(table, dict):
        raise ArgumentTypeError(f"must be a table, under [{action.dest.replace('_', '-')}]")
    assert callable(action.type)
    pairs = []
    for key, value in table.items():
        if action.dest == "finding" and type(value) in (bool, int, float):
            value = "off" if value is False else str(value)
        if action.dest in ("limit", "env") and type(value) in (int, float):
            value = str(value)
        if not isinstance(value, str) or "\0" in value:
            raise ArgumentTypeError(f"{key} must be a text in quotes. {_ABOVE_TABLES_HINT}")
        try:
            _, parsed = action.type(f"{key}={value}")
        except ArgumentTypeError as error:
            raise ArgumentTypeError(f"{key} = {error}. {_ABOVE_TABLES_HINT}") from error
        pairs.append((key, _resolve_path(value, folder) if isinstance(parsed, Path) else parsed))
    return pairs


def _resolve_path(text: str, folder: Path) -> Path:
    return folder / os.path.expanduser(text)  # noqa: PTH111 - Path's raises for unknown users


def _parse_scalar(action: Action, value: object, folder: Path) -> object:
    takes_numbers = action.type not in (None, Path, InputName)
    if type(value) not in ((str, int, float) if takes_numbers else (str,)) or "\0" in str(value):
        raise ArgumentTypeError(f"must be {'a number or ' * takes_numbers}a text in quotes")
    text = str(value)
    if action.choices and text not in action.choices:
        choices = ", ".join(action.choices)
        raise ArgumentTypeError(
            f"{text}: choose from {choices}.{did_you_mean(text, action.choices)}"
        )
    if action.type is InputName:
        return _resolve_input(text, folder)
    if action.type is Path:
        return _resolve_path(text, folder)
    return action.type(text) if callable(action.type) else text


def _resolve_input(text: str, folder: Path) -> str:
    if text in ("", "-"):
        return text
    text = os.path.expanduser(text)  # noqa: PTH111
    is_pattern = glob.has_magic(text) and not os.path.exists(folder / text)  # noqa: PTH110
    return str(Path(glob.escape(str(folder)) if is_pattern else folder, text))


def _parse_run_entries(
    entries: object, folder: Path, options: Iterable[str]
) -> list[dict[str, object]]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ArgumentTypeError("start each entry with [[run]], in double brackets")
    for number, entry in enumerate(entries, 1):
        for key in sorted(entry.keys() - trust.RUN_KEYS):
            hint = did_you_mean(key, trust.RUN_KEYS)
            if key.replace("-", "_") in options:
                hint += " Options must stand above the first [[run]]."
            raise ArgumentTypeError(f"entry {number} has no key {key}.{hint}")
        if not isinstance(entry.get("path"), str) or not entry["path"] or "\0" in entry["path"]:
            raise ArgumentTypeError(f"entry {number} needs a path, in quotes")
    return [entry | {"path": _resolve_input(entry["path"], folder.absolute())} for entry in entries]


def run_entries_for_inputs(
    entries: Sequence[Mapping[str, Any]], inputs: Iterable[str]
) -> list[Mapping[str, Any]]:
    """Returns the `[[run]]` entries for these inputs; others may be for other commands."""

    def places(text: str) -> list[Path]:
        return [Path(one).resolve() for one in (text, *glob.glob(text, recursive=True))]  # noqa: PTH207

    read = [place for given in inputs for place in places(given)] if entries else []
    return [
        entry
        for entry in entries
        if any(
            one.is_relative_to(other) or other.is_relative_to(one)
            for one in places(entry["path"])
            for other in read
        )
    ]

"""One round of fuzzing. Whatever it raises is a fault: a refusal is an outcome."""

import json
import shutil
import tomllib
from contextlib import chdir, contextmanager

from builders import DATA, write_file
from mutations import mutated
from seed_inputs import BUDGETS, CONFIGURATION, SEEDS, TRACE

import reportgen
from reportgen.cli.commands import run_command

LOAD, ANALYSE, RENDER = range(3)


@contextmanager
def damaged(folder, rng, keep=None):
    """Meanwhile, one of the folder's files is. `keep` gets a copy if that shows a fault."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    (path,) = rng.choices(files, [(one.stat().st_size + 1) ** 0.5 for one in files])
    sound = path.read_bytes()
    path.write_bytes(mutated(sound, rng))
    try:
        yield
    except reportgen.InputError:
        pass
    except Exception:
        if keep:
            shutil.copytree(folder, keep, dirs_exist_ok=True)
        raise
    finally:
        path.write_bytes(sound)


def _refuse_constant(name):
    raise AssertionError(f"the JSON holds {name}")


def use_profile(folder, stage):
    runs = reportgen.load(folder)
    if stage > LOAD:
        html, data = folder.parent / "report.html", folder.parent / "report.json"
        reportgen.write(reportgen.analyse(runs), html=html if stage == RENDER else None, json=data)
        json.loads(data.read_text(), parse_constant=_refuse_constant)
    return runs


def _command(folder, *words):
    with chdir(folder.parent):
        return run_command([*map(str, words)])


def _build(folder, *options):
    write_file(folder.parent / "input", TRACE)
    return _command(folder, "build", "input", "--quiet", "-o", "report.html", *options)


def _use_configuration(folder, _stage):
    shutil.copy(folder / "reportgen.toml", folder.parent / "options.toml")
    return _build(folder, "--config", "options.toml")


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return str(value) if isinstance(value, float) else json.dumps(value)


def _use_configuration_as_json(folder, _stage):
    """Its values are damaged as JSON, which also changes their types."""
    try:
        options = dict(json.loads((folder / "options.json").read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise reportgen.InputError("there is no configuration to make of it") from error
    text = "".join(f"{key} = {_toml(value)}\n" for key, value in options.items())
    write_file(folder.parent / "options.toml", text.encode(errors="replace"))
    return _build(folder, "--config", "options.toml")


def _use_budgets(folder, _stage):
    budgets = (folder / "budgets").read_text(errors="surrogateescape").splitlines()
    runs = reportgen.load(write_file(folder.parent / "input", TRACE))
    files = {name: folder.parent / name for name in ("json", "markdown", "junit")}
    return reportgen.write(reportgen.analyse(runs, budgets=budgets), **files)


def _archive(folder):
    pages = shutil.ignore_patterns("*.html", "*.svg")
    shutil.copytree(DATA / "archives" / "format-1", folder, dirs_exist_ok=True, ignore=pages)


def _use_archive(folder, stage):
    copy = folder.parent / "archive"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(folder, copy)
    _command(folder, "archive", "list", copy)
    if stage == ANALYSE:
        return _command(folder, "archive", "index", copy)
    newest = DATA / "archives" / "format-1" / "runs" / "980a82f0ce56e56e.zip"
    adding = ("archive", "add", copy, newest, "--label=commit=new", "--max-size=150kB")
    return stage == RENDER and _command(folder, *adding)


def _one_file(name, text):
    return lambda folder: write_file(folder / name, text)


# How each sound input is written into a folder, and how that folder is used up to a stage.
TARGETS = {
    **{name: (write, use_profile) for name, write in SEEDS.items()},
    "configuration": (_one_file("reportgen.toml", CONFIGURATION), _use_configuration),
    "configuration's types": (
        _one_file("options.json", json.dumps(tomllib.loads(CONFIGURATION))),
        _use_configuration_as_json,
    ),
    "budgets": (_one_file("budgets", "\n".join(BUDGETS)), _use_budgets),
    "archive": (_archive, _use_archive),
}

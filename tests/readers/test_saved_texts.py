"""Every text reads the same, however Windows or an editor has saved it."""

import json

import pytest
from builders import write_file
from seed_inputs import CONFIGURATION, SEEDS, TEXTS

import reportgen
from reportgen.cli.config import resolve_options


def windows(text):
    return text.replace("\n", "\r\n")


FORMS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: windows(text).encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: windows(text).encode("utf-16"),
    "UTF-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "final blank line": lambda text: (text + "\n\n").encode(),
}


def assert_all_forms_agree(folder, read):
    # What a program printed is shown with its size in bytes.
    files = [path for path in folder.rglob("*") if path.is_file() and "std" not in path.name]
    texts, expected = {path: path.read_text() for path in files}, read()
    for form, save in FORMS.items():
        for path, text in texts.items():
            path.write_bytes(save(text))
        assert read() == expected, form


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TEXTS, "tau", "rocprof", "recording", "folded with figures"])
def test_profiles(tmp_path, name):
    def read():
        return [
            (run.labels, run.extent, {key: str(one) for key, one in content(run).items()})
            for run in reportgen.load(tmp_path)
        ]

    def content(run):
        return {key: one.to_pydict() for key, one in run.tables.items() if key != "files"}

    SEEDS[name](tmp_path)
    assert_all_forms_agree(tmp_path, read)


def test_a_recording_with_sorted_keys(tmp_path):
    SEEDS["recording"](tmp_path)
    manifest = tmp_path / "recording.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()), sort_keys=True))
    assert reportgen.load(tmp_path)[0].labels["size"] == "2"


def test_the_configuration(tmp_path):
    def read():
        return resolve_options("build", {"config": path})

    path = write_file(tmp_path / "reportgen.toml", CONFIGURATION)
    assert read().title == "Größe"
    assert_all_forms_agree(tmp_path, read)

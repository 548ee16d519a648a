"""Checking a command's output paths before it spends minutes on reading or recording."""

from argparse import Namespace
from pathlib import Path

from reportgen.render.files import check_outputs, refuse_links
from reportgen.render.replacing import check_replaceable

_FILES = ("output", "stylesheet", "pdf", "json", "markdown", "junit", "bundle", "eml")
# What the options name to be read. The profiles' own files are known only later.
_READ = ("config", "notes", "ssh_config", "smtp_ca_file")


def check_output_options(options: Namespace, own: set[str]) -> None:
    """`own` holds the command's options: a configuration also has those of the others."""
    outputs = {name: path for name in _FILES if name in own and (path := getattr(options, name))}
    if "folder" in own and options.folder:
        outputs.setdefault("output", options.folder / "report.html")
    if "output" in outputs and "output" not in options.origins:
        refuse_links([outputs["output"]])
    read: list[Path] = [path for name in _READ if (path := getattr(options, name, None))]
    check_outputs(outputs.values(), [*read, *getattr(options, "log", ())])
    for name, path in outputs.items():
        check_replaceable(path, name)

#!/usr/bin/env bash
# Writes constraints.txt anew, with the latest releases that pyproject.toml allows.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The oldest Python that is supported: what installs there also installs on the later ones.
"${PYTHON:-python3.11}" -m venv "$scratch"
pip=("$scratch/bin/pip" --disable-pip-version-check)
# hatchling asks for editables when it makes an editable install.
"${pip[@]}" install --quiet --no-compile --editable ".[dev]" editables
{
    echo "# The versions that the Makefile installs. scripts/pin-versions.sh writes this file."
    "${pip[@]}" list --format freeze --exclude-editable --exclude pip --exclude setuptools
} >constraints.txt

#!/usr/bin/env bash
# Puts actionlint, with which the tests lint the CI recipes, into .venv/tools unless it is on PATH.
set -euo pipefail
tools=$(cd "$(dirname "$0")/.." && pwd)/.venv/tools

on_path() { command -v "$1" >/dev/null; }

if on_path actionlint || [[ -x $tools/bin/actionlint ]]; then
    exit 0
fi
for conda in micromamba mamba conda; do
    if on_path $conda; then
        exec $conda create --quiet --yes --prefix "$tools" --channel conda-forge actionlint
    fi
done
if on_path go; then
    GOBIN=$tools/bin exec go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
elif on_path brew; then
    exec brew install actionlint
fi
# The other tests can run all the same.
echo "actionlint is missing, so its tests are skipped, or fail in CI. Install micromamba or Go." >&2

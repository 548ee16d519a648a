#!/usr/bin/env bash
# Prints the path of a Python that is new enough: $PYTHON if set, otherwise the first on PATH.
set -euo pipefail

candidates=(python3 python3.14 python3.13 python3.12 python3.11)
if [[ -n ${PYTHON:-} ]]; then
    candidates=("$PYTHON")
fi

for candidate in "${candidates[@]}"; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        command -v "$candidate"
        exit
    fi
done

echo "Python 3.11 or later is needed (tried: ${candidates[*]}). Install it, or set PYTHON." >&2
exit 1

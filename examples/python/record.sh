#!/usr/bin/env bash
# Records the log analysis with cProfile and with py-spy, which must be on PATH.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# The system's Python and a neutral folder, because cProfile stores the path of every file.
python=${PYTHON:-/usr/bin/python3}
mkdir -p /tmp/demo
cp "$here/logstats.py" /tmp/demo
cd /tmp/demo

"$python" -m cProfile -o "$here/profile.prof" logstats.py >/dev/null
py-spy record --format raw --threads --rate 500 -o "$here/stacks.folded" -- "$python" logstats.py

#!/usr/bin/env bash
# Records ten builds with cProfile. In the eighth, solve takes half as long again.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# The system's Python and a neutral folder, because cProfile stores the path of every file.
python=${PYTHON:-/usr/bin/python3}
mkdir -p /tmp/demo
cp "$here/pipeline.py" /tmp/demo
cd /tmp/demo

for build in 01 02 03 04 05 06 07 09 10; do
    "$python" pipeline.py "$here/build-$build.prof"
done
"$python" pipeline.py "$here/build-08.prof" --slow

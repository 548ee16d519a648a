#!/usr/bin/env bash
# Records the program's hot line and its leak. Needs gcc, perf and heaptrack.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# A neutral folder, because both tools write the binary's path into every frame.
mkdir -p /tmp/demo
cp "$here/hotline.c" /tmp/demo
cd /tmp/demo

# No inlining, so that the stacks show the functions of the source.
gcc -O1 -g -fno-omit-frame-pointer -fno-inline hotline.c -o hotline

# Frame pointers would miss the caller of a function that calls nothing, so stacks are unwound.
# With `+srcline` the text holds its lines, so the report needs no binary.
# The host name is the only thing changed in perf's output.
perf record -e cpu-clock:u -F 249 --call-graph dwarf,1024 -o hotline.data ./hotline
perf script -i hotline.data --no-inline --header -F +pid,+srcline --full-source-path |
    sed 's/^# hostname : .*/# hostname : demo-host/' |
    gzip -9n >"$here/perf.txt.gz"

# heaptrack compresses with zstd where that is installed, and else with gzip.
rm -f heaptrack.gz heaptrack.zst
heaptrack -o heaptrack ./hotline
if [ -f heaptrack.zst ]; then zstd -dc heaptrack.zst; else gzip -dc heaptrack.gz; fi |
    gzip -9n >"$here/heaptrack.gz"

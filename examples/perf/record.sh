#!/usr/bin/env bash
# Records the ray tracer with and without its imbalance. Needs g++ and perf.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
test_data=$here/../../tests/data

# A neutral folder, because perf writes the binary's path into every frame.
mkdir -p /tmp/demo
cp "$here/raytrace.cpp" /tmp/demo
cd /tmp/demo

# Little inlining, so that the stacks show the functions of the source.
g++ -std=c++17 -O1 -g -fno-omit-frame-pointer -fno-inline-functions-called-once -pthread \
    raytrace.cpp -o raytrace

perf record -e cpu-clock -F 249 -g -o perf.data ./raytrace
perf record -e cpu-clock -F 249 -g -o perf-balanced.data ./raytrace --balanced

for name in perf perf-balanced; do
    # The host name is the only thing changed in perf's output.
    perf script -i "$name.data" --header -F +pid |
        sed 's/^# hostname : .*/# hostname : demo-host/' |
        gzip -9n >"$here/$name.txt.gz"
done

# perf's own figures for the same recording: the tests compare reportgen's with them.
report() { perf report -i perf.data --stdio -n -g none --sort symbol "$@" | sed 's/ *$//; /^$/d'; }
report --no-children >"$test_data/perf-report-self.txt"
report --children >"$test_data/perf-report-total.txt"

#!/usr/bin/env bash
# Records three seconds of the animation with Chromium's own tracing.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# A neutral folder, because the trace holds the command line and the page's URL.
mkdir -p /tmp/demo
cp "$here/stutter.html" /tmp/demo
cd /tmp/demo
rm -f stutter.pftrace

# The browser stays open as long as the debugging pipe on descriptor 3 does.
chromium-headless-shell --no-sandbox --disable-background-networking --remote-debugging-pipe \
    --trace-startup=benchmark,viz --trace-startup-duration=3 --trace-startup-format=proto \
    --trace-startup-file=stutter.pftrace file:///tmp/demo/stutter.html 3< <(sleep 8) 4>/dev/null
gzip -9n <stutter.pftrace >"$here/stutter.pftrace.gz"

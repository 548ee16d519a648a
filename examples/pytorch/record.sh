#!/usr/bin/env bash
# `record.sh cpu` records two gloo ranks on loopback, `record.sh gpu` one process on a CUDA device.
# Needs a python3 with PyTorch.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# A neutral folder, because the trace stores its own path and those of Python frames.
mkdir -p /tmp/demo
cp "$here/train.py" /tmp/demo
cd /tmp/demo

# The host name is the only thing changed in the profiler's output.
store() {
    mkdir -p "$here/$2"
    sed -E 's/("host_name": *)"[^"]*"/\1"demo-host"/' "$1" | gzip -9n >"$here/$2/$1.gz"
}

case ${1:-} in
cpu)
    export GLOO_SOCKET_IFNAME=lo WORLD_SIZE=2 OMP_NUM_THREADS=1
    rm -f rendezvous
    RANK=0 python3 train.py rank-0.json &
    RANK=1 python3 train.py rank-1.json
    wait $!
    store rank-0.json cpu
    store rank-1.json cpu
    ;;
gpu)
    python3 train.py --device cuda trace.json
    store trace.json gpu
    ;;
*)
    echo "usage: $0 cpu|gpu" >&2
    exit 2
    ;;
esac

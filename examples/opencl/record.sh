#!/usr/bin/env bash
# The program writes its own trace. Needs Debian's pocl-opencl-icd and ocl-icd-opencl-dev.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

mkdir -p /tmp/demo/opencl
gcc -O2 -Wall -pthread "$here/blur.c" -o /tmp/demo/opencl/blur -lOpenCL
/tmp/demo/opencl/blur >"$here/trace.json"

#!/usr/bin/env bash
# Records 4 ranks of 2 threads, with and without the imbalance.
# Needs Debian's eztrace, openmpi-bin and libopenmpi-dev.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# A neutral folder, because EZTrace writes paths into the trace.
rm -rf /tmp/demo/mpi
mkdir -p /tmp/demo/mpi
cp "$here/particles.c" /tmp/demo/mpi
cd /tmp/demo/mpi
eztrace_cc mpicc -O2 -fopenmp particles.c -o particles

# Waiting threads and ranks must give way, as there may be fewer cores than threads.
export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive
record() {
    mpirun --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 \
        --mca btl self,vader -np 4 eztrace -t "openmpi openmp" ./particles "${@:2}"
    rm -rf "${here:?}/$1"
    mv particles_trace "$here/$1"
}
record imbalanced
record balanced --balanced

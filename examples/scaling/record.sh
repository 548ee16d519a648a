#!/usr/bin/env bash
# Records two revisions at 1, 2, 4 and 8 ranks, three times each, with the program's own timings.
# Needs Debian's eztrace, openmpi-bin and libopenmpi-dev.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# A neutral folder, because EZTrace writes paths into the trace.
rm -rf /tmp/demo/scaling "$here/traces"
mkdir -p /tmp/demo/scaling
cp "$here/heat.c" /tmp/demo/scaling
cd /tmp/demo/scaling
mpicc -O2 heat.c -o heat

echo revision,ranks,rank,region,seconds >"$here/timings.csv"
for repetition in 1 2 3; do
    for revision in gather tiles; do
        for ranks in 1 2 4 8; do
            # Waiting ranks must give way, as there may be fewer cores than ranks.
            mpirun --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 \
                --mca btl self,vader -np $ranks eztrace -t openmpi ./heat "--$revision" |
                grep "^$revision," >>"$here/timings.csv"
            mkdir -p "$here/traces/$revision/np$ranks"
            mv heat_trace "$here/traces/$revision/np$ranks/run$repetition"
        done
    done
done

"""Programs to record, and the command in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from recorded import need

SPIN = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static double cpu(void) { return (double)clock() / CLOCKS_PER_SEC; }
#define SPIN(seconds) for (double end = cpu() + seconds; cpu() < end;) \
    for (volatile int i = 0; i < 200000; i++)
void early(double seconds) { SPIN(seconds); }
void late(double seconds) { SPIN(seconds); }
void *volatile kept;
void leak(void) { for (int i = 0; i < 10; i++) kept = malloc(1000); }
int main(int count, char **words) {
    leak();
    early(atof(words[1]));
    puts("half");
    fflush(stdout);
    late(atof(words[2]));
    if (count > 3) abort();
}
"""
NAP = r"""
#include <mpi.h>
#include <time.h>
#include <unistd.h>
void work(void) { for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;); }
int main(int count, char **words) {
    MPI_Init(&count, &words);
    work();
    sleep(2);
    MPI_Finalize();
}
"""
RING = r"""
#include <mpi.h>
int main(int count, char **words) {
    int rank, size;
    char out[1000] = {0}, in[1000];
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < 5; i++) {
        MPI_Request request;
        MPI_Isend(out, 1000, MPI_CHAR, (rank + 1) % size, 0, MPI_COMM_WORLD, &request);
        MPI_Recv(in, 1000, MPI_CHAR, (rank + size - 1) % size, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}
"""


def _compiled(factory, compiler, name, code):
    need(compiler)
    program = factory.mktemp(name) / name
    flags = ["-O0", "-g", "-fno-omit-frame-pointer", "-x", "c", "-", "-o", program]
    subprocess.run([compiler, *flags], input=code.encode(), check=True)
    return str(program)


@pytest.fixture(scope="session")
def spin(tmp_path_factory):
    """`spin A B` leaks 10 times 1,000 bytes, then uses A seconds in `early` and B in `late`."""
    return _compiled(tmp_path_factory, "cc", "spin", SPIN)


@pytest.fixture(scope="session")
def ring(tmp_path_factory):
    """Each rank sends 5 messages of 1,000 bytes to the next."""
    return _compiled(tmp_path_factory, "mpicc", "ring", RING)


@pytest.fixture(scope="session")
def nap(tmp_path_factory):
    """Each rank uses 0.1 s in `work`, and then sleeps for 2 s in `main`."""
    return _compiled(tmp_path_factory, "mpicc", "nap", NAP)


@pytest.fixture
def start(tmp_path):
    """Starts `reportgen record -o out` with these arguments."""
    started = []

    def start_(*arguments, env=None):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        process = subprocess.Popen(
            [sys.executable, "-m", "reportgen", "record", "-o", "out", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"PATH": path} | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        started.append(process)
        return process

    yield start_
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def record(start):
    def run(*arguments, env=None, input=""):
        process = start(*arguments, env=env)
        stdout, stderr = process.communicate(input, timeout=180)
        assert "Traceback" not in stderr or "KeyboardInterrupt" in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    return run

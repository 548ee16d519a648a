/* Particles settle in a column of cells, so the lowest cells hold most of them.
 *
 * The flaw: each rank gets the same number of cells, and the last rank the crowded ones.
 * The fix (--balanced): each rank gets the same number of particles.
 *
 * A sleep stands for the force calculation, so that eight threads can be recorded on two cores.
 */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { CELLS = 256, STEPS = 12, HALO = 4096, NS_PER_PARTICLE = 20000 };

static long particles_in(int cell) { return 8 + (long)cell * cell / 512; }

static void push(long particles) {
    long ns = particles * NS_PER_PARTICLE;
    struct timespec pause = {ns / 1000000000, ns % 1000000000};
    nanosleep(&pause, NULL);
}

static int first_cell(int rank, int ranks, int balanced) {
    if (!balanced || rank == ranks) return CELLS * rank / ranks;
    long all = 0, before = 0;
    for (int cell = 0; cell < CELLS; cell++) all += particles_in(cell);
    int cell = 0;
    while (before + particles_in(cell) / 2 < all * rank / ranks) before += particles_in(cell++);
    return cell;
}

static void exchange(int rank, int ranks, double *out, double *in) {
    for (int side = 0; side < 2; side++) {
        int peer = (rank + side) % 2 ? rank - 1 : rank + 1;
        if (peer < 0 || peer == ranks) continue;
        if (rank < peer) MPI_Send(out, HALO, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
        MPI_Recv(in, HALO, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank > peer) MPI_Send(out, HALO, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv) {
    static double out[HALO], in[HALO];
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int balanced = argc > 1 && !strcmp(argv[1], "--balanced");
    int first = first_cell(rank, ranks, balanced), end = first_cell(rank + 1, ranks, balanced);

    long moved = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < STEPS; step++) {
        long own = 0;
#pragma omp parallel reduction(+ : own)
        {
#pragma omp for schedule(static, 1) nowait
            for (int cell = first; cell < end; cell++) own += particles_in(cell);
            push(own * 2);
        }
        MPI_Allreduce(&own, &moved, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        exchange(rank, ranks, out, in);
    }
    if (rank == 0) printf("%ld particles, %d steps\n", moved, STEPS);
    MPI_Finalize();
    return 0;
}

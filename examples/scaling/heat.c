/* Heat spreads through a plate of fixed size, which the ranks share in strips.
 *
 * The flaw: in each step rank 0 gathers the plate and draws a picture of it, while the rest wait.
 * The fix (--tiles): each rank draws its own strip, and rank 0 only joins the tiles.
 *
 * Sleeps stand for the work, so that eight ranks can be recorded on two cores.
 * Each rank's time in each phase is printed as rows of a timings table.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { STEPS = 4, CELLS = 4096, MOST_RANKS = 64 };
enum { DIFFUSE, RESIDUAL, DRAW, TOTAL, PHASES };
static const char *const NAMES[PHASES] = {"diffuse", "residual", "draw", "total"};
/* The work of one step on one rank. */
static const double DIFFUSE_S = 0.4, DRAW_S = 0.08, JOIN_S = 0.006;

static void work(double seconds) {
    struct timespec pause = {0, (long)(seconds * 1e9)};
    nanosleep(&pause, NULL);
}

static void draw(int rank, int ranks, int tiles) {
    static double strip[CELLS], plate[CELLS];
    int drawn = 1;
    if (tiles) work(DRAW_S / ranks);
    MPI_Gather(strip, CELLS / ranks, MPI_DOUBLE, plate, CELLS / ranks, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (rank == 0) work(tiles ? JOIN_S : DRAW_S);
    MPI_Bcast(&drawn, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > MOST_RANKS) MPI_Abort(MPI_COMM_WORLD, 1);
    int tiles = argc > 1 && !strcmp(argv[1], "--tiles");
    double spent[PHASES] = {0}, all[MOST_RANKS][PHASES];

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int step = 0; step < STEPS; step++) {
        for (int phase = 0; phase < TOTAL; phase++) {
            double before = MPI_Wtime(), residual = 1.0 / (step + 1), worst;
            if (phase == DIFFUSE) work(DIFFUSE_S / ranks);
            if (phase == RESIDUAL) MPI_Allreduce(&residual, &worst, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
            if (phase == DRAW) draw(rank, ranks, tiles);
            spent[phase] += MPI_Wtime() - before;
        }
    }
    spent[TOTAL] = MPI_Wtime() - start;

    MPI_Gather(spent, PHASES, MPI_DOUBLE, all, PHASES, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int r = 0; rank == 0 && r < ranks; r++)
        for (int phase = 0; phase < PHASES; phase++)
            printf("%s,%d,%d,%s,%.6f\n", tiles ? "tiles" : "gather", ranks, r, NAMES[phase], all[r][phase]);
    MPI_Finalize();
}

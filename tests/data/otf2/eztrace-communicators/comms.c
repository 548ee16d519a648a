#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* Four ranks: duplicate, Cartesian and inter-communicators, and less common calls. */
int main(int argc, char **argv) {
  int rank, in[8] = {0}, out[8] = {0}, dims[1] = {4}, open[1] = {0}, left, right;
  MPI_Comm first, second, line, half, inter;
  MPI_Request request;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &first);
  MPI_Comm_dup(MPI_COMM_WORLD, &second);
  MPI_Barrier(first);
  MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, second);
  MPI_Cart_create(MPI_COMM_WORLD, 1, dims, open, 0, &line);
  MPI_Cart_shift(line, 0, 1, &left, &right);
  MPI_Send(out, 1, MPI_INT, right, 1, line);
  MPI_Recv(in, 1, MPI_INT, left, 1, line, MPI_STATUS_IGNORE);
  if (rank == 3) MPI_Send(out, 2, MPI_INT, 0, 2, MPI_COMM_WORLD);
  if (rank == 0) MPI_Recv(in, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  MPI_Bcast(out, 3, MPI_INT, 0, half);
  MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send_init(out, 4, MPI_INT, 2, 3, MPI_COMM_WORLD, &request);
  if (rank == 2) MPI_Recv_init(in, 4, MPI_INT, 1, 3, MPI_COMM_WORLD, &request);
  for (int i = 0; i < 2 && (rank == 1 || rank == 2); i++) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  free(realloc(calloc(3, 100), 777));
  FILE *f = fopen("/dev/null", "w"); fwrite(out, 4, 8, f); fclose(f);
  MPI_Barrier(MPI_COMM_SELF);
  if (argc > 1) {
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank % 2 ? 2 : 3, 9, &inter);
  if (rank == 2) MPI_Send(out, 5, MPI_INT, 1, 4, inter);
  if (rank == 1) MPI_Recv(in, 5, MPI_INT, 0, 4, inter, MPI_STATUS_IGNORE);
  MPI_Win_create(in, 32, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 6, MPI_INT, (rank + 1) % 4, 0, 6, MPI_INT, window);
  MPI_Win_fence(0, window);
  }
  MPI_Finalize();
}

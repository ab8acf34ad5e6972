/* The whole runtime as one translation unit: `mpicc -c shardwright_mpi.c`. */
#include "internal.h"

/* Each file uses only those above it. */
#include "job.c"
#include "grid.c"
#include "elements.c"
#include "collectives.c"
#include "messages.c"
#include "support.c"

void shardwright_mpi_start(MPI_Comm devices, const char *grid_shape) {
  join_job(devices);
  connect_groups(grid_shape);
  CHECK(MPI_Op_create(combine, 1, &custom.op));
  open_post();
}

void shardwright_mpi_finish(void) {
  close_post();
  CHECK(MPI_Op_free(&custom.op));
  free_groups();
  CHECK(MPI_Comm_free(&job.world));
  job.size = 0;
}

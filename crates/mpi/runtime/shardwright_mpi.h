/* The runtime of a module that Shardwright lowered to MPI. It needs MPI 3.0 and C11. */
#ifndef SHARDWRIGHT_MPI_H
#define SHARDWRIGHT_MPI_H

#include <mpi.h>

/* Makes the module's communicators. Every rank of `devices` calls it once, after MPI_Init and
 * before any function of the module. Rank r is device r of every grid, in row-major order.
 * `grid_shape`, such as "2x4", sizes a grid that has several `?`; otherwise it may be NULL. */
void shardwright_mpi_start(MPI_Comm devices, const char *grid_shape);

/* Completes the module's sends and frees its communicators. Every rank calls it. */
void shardwright_mpi_finish(void);

#endif

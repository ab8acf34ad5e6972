/* Grids, and one communicator for each list of axes that a collective names. */
#include "internal.h"

typedef struct {
  int rank;
  /* Negative for `?` until the job starts. */
  int64_t shape[MAX_GRID_RANK];
} Grid;

/* Axes of a grid, the most significant first. */
typedef struct {
  int count;
  int list[MAX_GRID_RANK];
} Axes;

typedef struct {
  int grid;
  Axes axes;
  MPI_Comm comm;
  int position, size;
} Group;

static Grid *grids;
static Group *groups;
static int grid_count, group_count;

/* In the module. It calls the four functions below; grids and groups count from 0. */
void shardwright_mpi_declare(void);

void shardwright_mpi_declare_grid(void) {
  grids = reallocate(grids, (size_t)(grid_count + 1) * sizeof *grids);
  grids[grid_count++] = (Grid){0};
}

void shardwright_mpi_declare_grid_axis(int64_t size) {
  Grid *grid = &grids[grid_count - 1];
  grid->shape[grid->rank++] = size;
}

void shardwright_mpi_declare_group(int64_t grid) {
  groups = reallocate(groups, (size_t)(group_count + 1) * sizeof *groups);
  groups[group_count++] = (Group){.grid = (int)grid};
}

void shardwright_mpi_declare_group_axis(int64_t axis) {
  Axes *axes = &groups[group_count - 1].axes;
  axes->list[axes->count++] = (int)axis;
}

int64_t shardwright_mpi_axis_size(int64_t grid, int64_t axis) { return grids[grid].shape[axis]; }

static int64_t axis_stride(const Grid *grid, int axis) {
  return (int64_t)product(grid->shape + axis + 1, grid->rank - axis - 1);
}

static int64_t coordinate(const Grid *grid, int axis, int rank) {
  return rank / axis_stride(grid, axis) % grid->shape[axis];
}

static int64_t group_size(const Grid *grid, const Axes *axes) {
  int64_t size = 1;
  for (int i = 0; i < axes->count; i++) size *= grid->shape[axes->list[i]];
  return size;
}

static int64_t group_position(const Grid *grid, const Axes *axes, int rank) {
  int64_t position = 0;
  for (int i = 0; i < axes->count; i++)
    position = position * grid->shape[axes->list[i]] + coordinate(grid, axes->list[i], rank);
  return position;
}

/* How far `rank` lies from the first rank of its group. */
static int64_t group_offset(const Grid *grid, const Axes *axes, int rank) {
  int64_t offset = 0;
  for (int i = 0; i < axes->count; i++)
    offset += coordinate(grid, axes->list[i], rank) * axis_stride(grid, axes->list[i]);
  return offset;
}

static bool apply_shape(Grid *grid, const char *shape) {
  const char *at = shape;
  int64_t devices = 1;
  for (int axis = 0; axis < grid->rank; axis++) {
    char *end;
    int64_t size = strtoll(at, &end, 10);
    bool fits = size > 0 && (grid->shape[axis] < 0 || grid->shape[axis] == size);
    if (!fits || *end != (axis + 1 < grid->rank ? 'x' : '\0'))
      return object("the shape %s does not fit the program's grid of %d axes", shape, grid->rank);
    if (size > job.size / devices)
      return object("a grid of %s needs more than the %d ranks that started", shape, job.size);
    devices *= grid->shape[axis] = size;
    at = end + 1;
  }
  return true;
}

static bool size_grid(Grid *grid, const char *shape) {
  int unknowns = 0, unknown = 0;
  int64_t known = 1;
  for (int axis = 0; axis < grid->rank; axis++) {
    if (grid->shape[axis] < 0) unknowns++, unknown = axis;
    else known *= grid->shape[axis];
  }
  if (unknowns > 0 && shape) return apply_shape(grid, shape) && size_grid(grid, NULL);
  if (unknowns > 1)
    return object("the grid has %d axes of unknown size: give its shape, as in --grid 2x4",
                  unknowns);
  if (unknowns == 1 && job.size % known == 0) known *= grid->shape[unknown] = job.size / known;
  if (known == job.size) return true;
  return object("this program needs %s%" PRId64 " rank%s, but was started on %d%s",
                unknowns ? "a multiple of " : "", known, known == 1 ? "" : "s", job.size,
                job.size == 1 ? "; start it with the launcher of the MPI that it was built with"
                              : "");
}

/* Splitting involves every rank, so it cannot wait for a collective that only some reach. */
static void connect_groups(const char *shape) {
  shardwright_mpi_declare();
  for (int i = 0; i < grid_count; i++) size_grid(&grids[i], shape);
  settle_objections();
  for (Group *group = groups; group < groups + group_count; group++) {
    const Grid *grid = &grids[group->grid];
    group->size = (int)group_size(grid, &group->axes);
    group->position = (int)group_position(grid, &group->axes, job.rank);
    int first = job.rank - (int)group_offset(grid, &group->axes, job.rank);
    CHECK(MPI_Comm_split(job.world, first, group->position, &group->comm));
  }
}

static void free_groups(void) {
  for (int i = 0; i < group_count; i++) CHECK(MPI_Comm_free(&groups[i].comm));
  free(groups);
  free(grids);
  groups = NULL, grids = NULL;
  group_count = grid_count = 0;
}

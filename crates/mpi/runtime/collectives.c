/* The collectives. Each fills a result that the module has allocated, and leaves its input alone.
 * A result that the dialect leaves undefined is zero. */
#include "internal.h"

/* A tensor as one block for each member of a group. Their runs of `run` bytes alternate. */
typedef struct {
  char *data;
  size_t members, run, block_bytes;
  /* Room for one piece of each block. NULL if MPI can use `data` itself. */
  char *packed;
} Blocks;

/* The bytes of each block that one call moves: a whole number of elements of any type. */
static size_t piece_bytes(size_t members) {
  size_t bytes = SHARDWRIGHT_PIECE_BYTES / members / 16 * 16;
  return bytes ? bytes : 16;
}

/* Visits each piece of a block of `total` bytes, as `start` and `bytes`. */
#define FOR_PIECES(total, members)                                                                 \
  for (size_t start = 0, bytes; (bytes = least((total) - start, piece_bytes(members)));            \
       start += bytes)

static size_t bytes_from(Tensor tensor, int64_t dim) {
  return product(tensor.shape + dim, tensor.rank - (int)dim) * tensor.element.bytes;
}

static Blocks cut(Tensor tensor, int64_t dim, int devices) {
  if (tensor.shape[dim] % devices)
    fail("a dimension of size %" PRId64 " cannot be split over %d devices", tensor.shape[dim],
         devices);
  size_t members = (size_t)devices;
  Blocks blocks = {tensor.data, members, bytes_from(tensor, dim) / members, tensor.bytes / members,
                   NULL};
  if (blocks.run != blocks.block_bytes || blocks.block_bytes > piece_bytes(members))
    blocks.packed = allocate(members * least(blocks.block_bytes, piece_bytes(members)));
  return blocks;
}

static char *piece_buffer(Blocks blocks) { return blocks.packed ? blocks.packed : blocks.data; }

typedef enum { PACK, UNPACK } Direction;

/* Copies one piece of each block to or from `piece_buffer`, which it returns. */
static char *move_piece(Blocks blocks, size_t start, size_t bytes, Direction direction) {
  for (size_t done = 0, step; blocks.packed && done < bytes; done += step) {
    size_t row = (start + done) / blocks.run, within = (start + done) % blocks.run;
    step = least(blocks.run - within, bytes - done);
    for (size_t member = 0; member < blocks.members; member++) {
      char *spread = blocks.data + (row * blocks.members + member) * blocks.run + within;
      char *packed = blocks.packed + member * bytes + done;
      memcpy(direction == PACK ? packed : spread, direction == PACK ? spread : packed, step);
    }
  }
  return piece_buffer(blocks);
}

static void expect_bytes(size_t found, size_t declared) {
  if (found != declared)
    fail("a collective gives %zu bytes, but the type of its result has %zu", found, declared);
}

/* Copies `count` indices of dimension `dim` between two tensors that agree in the other dimensions.
 */
static void copy_rows(Tensor from, int64_t from_row, Tensor to, int64_t to_row, int64_t dim,
                      int64_t count) {
  size_t row = bytes_from(from, dim + 1), outer = product(from.shape, (int)dim);
  for (size_t i = 0; count && row && i < outer; i++)
    memcpy(to.data + i * bytes_from(to, dim) + (size_t)to_row * row,
           from.data + i * bytes_from(from, dim) + (size_t)from_row * row, (size_t)count * row);
}

/* A new tensor like `model`, with `size` in dimension `dim`. `shape` is room for its shape. */
static Tensor resized(Tensor model, int64_t dim, int64_t size, int64_t *shape) {
  memcpy(shape, model.shape, (size_t)model.rank * sizeof *shape);
  shape[dim] = size;
  return dense_tensor(allocate(product(shape, model.rank) * model.element.bytes), model.rank, shape,
                      model.element);
}

/* In place of a root: every member gets the result. */
enum { EVERYONE = -1 };

static void gather(Tensor in, Tensor out, const Group *group, int64_t dim, int root) {
  expect_bytes(in.bytes * (size_t)group->size, out.bytes);
  bool receives = root == EVERYONE || root == group->position;
  Blocks to = cut(out, dim, group->size);
  FOR_PIECES (in.bytes, to.members) {
    int count = (int)bytes;
    if (root == EVERYONE)
      CHECK(MPI_Allgather(in.data + start, count, MPI_BYTE, piece_buffer(to), count, MPI_BYTE,
                          group->comm));
    else
      CHECK(MPI_Gather(in.data + start, count, MPI_BYTE, piece_buffer(to), count, MPI_BYTE, root,
                       group->comm));
    if (receives) move_piece(to, start, bytes, UNPACK);
  }
  if (!receives) memset(out.data, 0, out.bytes);
  free(to.packed);
}

/* Each member's size in the dimension that is gathered next. NULL if that size is static. */
static int64_t *gathered_sizes;

/* Gives the shape of a gather along a dynamic dimension, in which the members may differ. */
void shardwright_mpi_gather_shape(BUFFER(in), BUFFER(shape), int64_t id, int64_t dim) {
  Tensor in = TENSOR(in), shape = TENSOR(shape);
  const Group *group = &groups[id];
  gathered_sizes = allocate((size_t)group->size * sizeof *gathered_sizes);
  CHECK(MPI_Allgather(&in.shape[dim], 1, MPI_INT64_T, gathered_sizes, 1, MPI_INT64_T, group->comm));
  int64_t *sizes = memcpy(shape.data, in.shape, shape.bytes);
  sizes[dim] = 0;
  for (int member = 0; member < group->size; member++) sizes[dim] += gathered_sizes[member];
}

/* Parts of different sizes are padded to the largest. */
static void gather_any(Tensor in, Tensor out, const Group *group, int64_t dim, int root) {
  int64_t largest = in.shape[dim], shapes[2][MAX_RANK];
  for (int member = 0; gathered_sizes && member < group->size; member++)
    if (gathered_sizes[member] > largest) largest = gathered_sizes[member];
  if (!gathered_sizes || largest * group->size == out.shape[dim]) {
    gather(in, out, group, dim, root);
  } else {
    Tensor part = resized(in, dim, largest, shapes[0]);
    Tensor all = resized(in, dim, largest * group->size, shapes[1]);
    memset(part.data, 0, part.bytes);
    copy_rows(in, 0, part, 0, dim, in.shape[dim]);
    gather(part, all, group, dim, root);
    for (int64_t member = 0, row = 0; member < group->size; row += gathered_sizes[member++])
      copy_rows(all, member * largest, out, row, dim, gathered_sizes[member]);
    free(part.data);
    free(all.data);
  }
  free(gathered_sizes);
  gathered_sizes = NULL;
}

void shardwright_mpi_allgather(BUFFER(in), BUFFER(out), int64_t id, int64_t dim) {
  gather_any(TENSOR(in), TENSOR(out), &groups[id], dim, EVERYONE);
}

void shardwright_mpi_gather(BUFFER(in), BUFFER(out), int64_t id, int64_t dim, int64_t root) {
  gather_any(TENSOR(in), TENSOR(out), &groups[id], dim, (int)root);
}

void shardwright_mpi_alltoall(BUFFER(in), BUFFER(out), int64_t id, int64_t split, int64_t concat) {
  const Group *group = &groups[id];
  Blocks from = cut(TENSOR(in), split, group->size), to = cut(TENSOR(out), concat, group->size);
  expect_bytes(TENSOR(in).bytes, TENSOR(out).bytes);
  FOR_PIECES (from.block_bytes, from.members) {
    char *sent = move_piece(from, start, bytes, PACK);
    CHECK(MPI_Alltoall(sent, (int)bytes, MPI_BYTE, piece_buffer(to), (int)bytes, MPI_BYTE,
                       group->comm));
    move_piece(to, start, bytes, UNPACK);
  }
  free(from.packed);
  free(to.packed);
}

/* Gives the shape of the root's input. */
void shardwright_mpi_root_shape(BUFFER(in), BUFFER(shape), int64_t id, int64_t root) {
  Tensor in = TENSOR(in), shape = TENSOR(shape);
  memcpy(shape.data, in.shape, shape.bytes);
  CHECK(MPI_Bcast(shape.data, in.rank, MPI_INT64_T, (int)root, groups[id].comm));
}

void shardwright_mpi_bcast(BUFFER(in), BUFFER(out), int64_t id, int64_t root) {
  Tensor in = TENSOR(in), out = TENSOR(out);
  if (groups[id].position == root) {
    expect_bytes(in.bytes, out.bytes);
    memcpy(out.data, in.data, out.bytes);
  }
  FOR_PIECES (out.bytes, 1)
    CHECK(MPI_Bcast(out.data + start, (int)bytes, MPI_BYTE, (int)root, groups[id].comm));
}

void shardwright_mpi_scatter(BUFFER(in), BUFFER(out), int64_t id, int64_t dim, int64_t root) {
  Tensor out = TENSOR(out);
  const Group *group = &groups[id];
  Blocks from = {0};
  if (group->position == root) {
    from = cut(TENSOR(in), dim, group->size);
    expect_bytes(from.block_bytes, out.bytes);
  }
  FOR_PIECES (out.bytes, (size_t)group->size) {
    char *sent = move_piece(from, start, bytes, PACK);
    CHECK(MPI_Scatter(sent, (int)bytes, MPI_BYTE, out.data + start, (int)bytes, MPI_BYTE, (int)root,
                      group->comm));
  }
  free(from.packed);
}

static void reduce(Tensor given, Tensor out, const Group *group, Reduction kind, int root) {
  Tensor in = converted(given, out.element);
  expect_bytes(in.bytes, out.bytes);
  Reducer how = reducer(out.element, kind);
  FOR_PIECES (out.bytes, 1) {
    int count = (int)(bytes / out.element.bytes);
    if (root == EVERYONE)
      CHECK(MPI_Allreduce(in.data + start, out.data + start, count, how.type, how.op, group->comm));
    else
      CHECK(MPI_Reduce(in.data + start, out.data + start, count, how.type, how.op, root,
                       group->comm));
  }
  if (root != EVERYONE && root != group->position) memset(out.data, 0, out.bytes);
  if (kind == AVERAGE) divide(out, group->size);
  if (in.data != given.data) free(in.data);
}

void shardwright_mpi_allreduce(BUFFER(in), BUFFER(out), int64_t id, int64_t kind) {
  reduce(TENSOR(in), TENSOR(out), &groups[id], (Reduction)kind, EVERYONE);
}

void shardwright_mpi_reduce(BUFFER(in), BUFFER(out), int64_t id, int64_t kind, int64_t root) {
  reduce(TENSOR(in), TENSOR(out), &groups[id], (Reduction)kind, (int)root);
}

void shardwright_mpi_reduce_scatter(BUFFER(given), BUFFER(out), int64_t id, int64_t kind,
                                    int64_t dim) {
  Tensor given = TENSOR(given), out = TENSOR(out), in = converted(given, out.element);
  const Group *group = &groups[id];
  Blocks from = cut(in, dim, group->size);
  expect_bytes(from.block_bytes, out.bytes);
  Reducer how = reducer(out.element, (Reduction)kind);
  FOR_PIECES (out.bytes, from.members) {
    char *sent = move_piece(from, start, bytes, PACK);
    int count = (int)(bytes / out.element.bytes);
    CHECK(MPI_Reduce_scatter_block(sent, out.data + start, count, how.type, how.op, group->comm));
  }
  if (kind == AVERAGE) divide(out, group->size);
  free(from.packed);
  if (in.data != given.data) free(in.data);
}

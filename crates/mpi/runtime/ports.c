/* The arguments and results of the entry function, and which part of each a rank holds. */
#include "internal.h"

typedef struct {
  /* Negative if it is dynamic. */
  int64_t size;
  Axes axes;
  int64_t low_halo, high_halo;
  /* Where each shard starts and the last ends, or NULL for shards of one size. */
  const int64_t *offsets;
} Dimension;

typedef struct {
  /* The names that it may have in a file, the best first, and then NULL. */
  const char *const *names;
  const char *dtype;
  int64_t element;
  int grid, rank;
  const Dimension *dims;
  /* Of a partial argument: along these axes, only the first device gets the data, and the others
   * get the bit pattern `neutral`. */
  Axes partial;
  uint64_t neutral;
} Port;

/* In signature.c. Each list ends with a port that has no names. */
extern const Port shardwright_arguments[], shardwright_results[];

static int count_ports(const Port *ports) {
  int count = 0;
  while (ports[count].names) count++;
  return count;
}

/* One rank's shard, and the box of real data in it. */
typedef struct {
  int64_t shape[MAX_RANK];
  int64_t extent[MAX_RANK], in_whole[MAX_RANK], in_shard[MAX_RANK];
} Shard;

static int64_t shard_count(const Port *port, int dim) {
  return group_size(&grids[port->grid], &port->dims[dim].axes);
}

/* The box holds the halos only if `with_halos`. */
static Shard shard_of(const Port *port, const int64_t *whole, int rank, bool with_halos) {
  Shard shard;
  for (int d = 0; d < port->rank; d++) {
    const Dimension *dim = &port->dims[d];
    int64_t count = shard_count(port, d),
            index = group_position(&grids[port->grid], &dim->axes, rank);
    int64_t block = (whole[d] + count - 1) / count;
    int64_t start = dim->offsets ? dim->offsets[index] : index * block;
    int64_t end = dim->offsets ? dim->offsets[index + 1] : start + block;
    int64_t origin = start - dim->low_halo;
    shard.shape[d] = end + dim->high_halo - origin;
    if (with_halos) start = origin < 0 ? 0 : origin, end += dim->high_halo;
    if (end > whole[d]) end = whole[d];
    shard.extent[d] = end > start ? end - start : 0;
    shard.in_whole[d] = start;
    shard.in_shard[d] = start - origin;
  }
  return shard;
}

typedef void Transfer(char *data, size_t bytes, int64_t file_offset);

/* Calls `transfer` on each run of the box that is contiguous both in `data` and in the file. */
static void for_each_run(const Port *port, const int64_t *whole, const Shard *shard, char *data,
                         int64_t file_offset, Transfer *transfer) {
  int64_t width = (int64_t)element_of(port->element).bytes;
  int outer = port->rank > 0 ? port->rank - 1 : 0;
  while (outer > 0 && shard->extent[outer] == whole[outer] &&
         shard->extent[outer] == shard->shape[outer])
    outer--;
  size_t bytes = product(shard->extent + outer, port->rank - outer) * (size_t)width;
  size_t runs = bytes ? product(shard->extent, outer) : 0;
  for (size_t run = 0; run < runs; run++) {
    int64_t rest = (int64_t)run, in_file = 0, in_data = 0, file_stride = width, data_stride = width;
    for (int d = port->rank - 1; d >= 0; d--) {
      int64_t index = 0;
      if (d < outer) index = rest % shard->extent[d], rest /= shard->extent[d];
      in_file += (shard->in_whole[d] + index) * file_stride;
      in_data += (shard->in_shard[d] + index) * data_stride;
      file_stride *= whole[d], data_stride *= shard->shape[d];
    }
    transfer(data + in_data, bytes, file_offset + in_file);
  }
}

/* Room for a shape as text. */
typedef struct {
  char text[MAX_RANK * 22 + 3];
} ShapeText;

static ShapeText shape_text(const int64_t *shape, int rank) {
  ShapeText out = {"["};
  char *at = out.text + 1;
  for (int d = 0; d < rank; d++) {
    if (d) at += sprintf(at, ", ");
    at += shape[d] < 0 ? sprintf(at, "?") : sprintf(at, "%" PRId64, shape[d]);
  }
  strcpy(at, "]");
  return out;
}

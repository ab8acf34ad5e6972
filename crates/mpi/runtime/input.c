/* Each rank reads its own shard of each argument from the file, and no more. */
#include "internal.h"

static Archive inputs;
/* The entry of each argument. */
static const Entry **arguments;
/* The file as it was when it was opened. */
static struct stat opened;

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

static bool holds_its_shape(const Entry *entry, Element element) {
  int64_t bytes = (int64_t)element.bytes;
  bool empty = false;
  for (int d = 0; d < entry->rank; d++) {
    if (entry->shape[d] == 0) empty = true;
    else if (entry->shape[d] > (INT64_MAX / 4) / bytes) return false;
    else bytes *= entry->shape[d];
  }
  return (empty ? 0 : bytes) == entry->end - entry->begin;
}

static bool check_argument(const Port *port, const Entry *entry) {
  int64_t wanted[MAX_RANK];
  bool fits = entry->rank == port->rank && !strcmp(entry->dtype, port->dtype);
  for (int d = 0; d < port->rank; d++) {
    const Dimension *dim = &port->dims[d];
    wanted[d] = dim->offsets ? dim->offsets[shard_count(port, d)] : dim->size;
    fits = fits && (wanted[d] < 0 || wanted[d] == entry->shape[d]);
  }
  if (!fits)
    return object("`%s` in %s is %s %s, but the program takes %s %s", entry->name, inputs.path,
                  entry->dtype, shape_text(entry->shape, entry->rank).text, port->dtype,
                  shape_text(wanted, port->rank).text);
  if (!holds_its_shape(entry, element_of(port->element)))
    return object("the data of `%s` in %s does not have the size of its shape", entry->name,
                  inputs.path);
  /* The program takes a dynamic size to be its shard's times their number, without padding. */
  for (int d = 0; d < port->rank; d++)
    if (wanted[d] < 0 && entry->shape[d] % shard_count(port, d))
      return object("dimension %d of `%s` in %s has size %" PRId64
                    ", but must be a multiple of %" PRId64 ", the number of its shards",
                    d, entry->name, inputs.path, entry->shape[d], shard_count(port, d));
  return true;
}

static bool object_to_absence(const Port *port, int index) {
  char names[1024] = "";
  for (const char *const *name = port->names; *name; name++) {
    size_t used = strlen(names);
    snprintf(names + used, sizeof names - used, "%s`%s`", used ? " or " : "", *name);
  }
  return object("%s has no tensor %s for argument %d", inputs.path, names, index);
}

/* `path` may be NULL for a function without arguments. */
static bool open_inputs(const char *path) {
  int count = count_ports(shardwright_arguments);
  if (!path)
    return count == 0 || object("the program has arguments: name their file with --inputs");
  if (!open_archive(&inputs, path)) return false;
  fstat(inputs.file, &opened);
  arguments = allocate((size_t)count * sizeof *arguments);
  for (int i = 0; i < count; i++) {
    const Port *port = &shardwright_arguments[i];
    arguments[i] = NULL;
    for (const char *const *name = port->names; *name && !arguments[i]; name++)
      arguments[i] = find_entry(&inputs, *name);
    if (!arguments[i]) return object_to_absence(port, i);
    if (!check_argument(port, arguments[i])) return false;
  }
  return true;
}

static void close_inputs(void) {
  struct stat now;
  if (inputs.path && !fstat(inputs.file, &now) &&
      memcmp(&now.st_mtim, &opened.st_mtim, sizeof now.st_mtim))
    fail("%s has changed during the run", inputs.path);
  if (inputs.path) close(inputs.file);
  free(inputs.text), free(inputs.entries), free(arguments);
}

int64_t shardwright_argument_size(int64_t index, int64_t dim) {
  return shard_of(&shardwright_arguments[index], arguments[index]->shape, job.rank, true)
      .shape[dim];
}

static void read_run(char *data, size_t bytes, int64_t offset) {
  if (!read_at(inputs.file, data, bytes, offset))
    fail("cannot read %s: %s", inputs.path, errno ? strerror(errno) : "it has become shorter");
}

/* Padding, and a halo past the edge of the tensor, are zero. */
void shardwright_read_argument(BUFFER(out), int64_t index) {
  Tensor out = TENSOR(out);
  const Port *port = &shardwright_arguments[index];
  const Entry *entry = arguments[index];
  Shard shard = shard_of(port, entry->shape, job.rank, true);
  if (memcmp(shard.shape, out.shape, (size_t)out.rank * sizeof *out.shape))
    fail("the type of argument %" PRId64 " does not match its layout", index);
  if (group_position(&grids[port->grid], &port->partial, job.rank) != 0) {
    for (size_t at = 0; at < out.bytes; at += out.element.bytes)
      memcpy(out.data + at, &port->neutral, out.element.bytes);
    return;
  }
  if (product(shard.extent, out.rank) != out.count) memset(out.data, 0, out.bytes);
  for_each_run(port, entry->shape, &shard, out.data, entry->begin, read_run);
  for (size_t i = 0; out.element.bits == 1 && i < out.count; i++) out.data[i] = out.data[i] != 0;
}

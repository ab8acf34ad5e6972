/* Each rank reads its own shard of each argument from the files, and no more. */
#include "internal.h"

/* The entry of each argument. */
static const Entry **arguments;

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

/* Floats of another width are converted. */
static bool has_type(const Entry *entry, const Port *port) {
  return !strcmp(entry->dtype->name, port->dtype) ||
         (entry->dtype->float_code && is_float(element_of(port->element)));
}

static bool check_argument(const Port *port, const Entry *entry) {
  const char *path = entry->file->path;
  int64_t wanted[MAX_RANK];
  if (entry->rank > MAX_RANK || entry->is_huge)
    return object("the shape of `%s` in %s is too large", entry->name, path);
  bool fits = (int)entry->rank == port->rank && has_type(entry, port);
  for (int d = 0; d < port->rank; d++) {
    const Dimension *dim = &port->dims[d];
    wanted[d] = dim->offsets ? dim->offsets[shard_count(port, d)] : dim->size;
    fits = fits && (wanted[d] < 0 || wanted[d] == entry->shape[d]);
  }
  if (!fits)
    return object("`%s` in %s is %s %s, but the program takes %s %s", entry->name, path,
                  entry->dtype->name, shape_text(entry->shape, (int)entry->rank).text, port->dtype,
                  shape_text(wanted, port->rank).text);
  /* The program takes a dynamic size to be its shard's times their number, without padding. */
  for (int d = 0; d < port->rank; d++)
    if (wanted[d] < 0 && entry->shape[d] % shard_count(port, d))
      return object("dimension %d of `%s` in %s has size %" PRId64
                    ", but must be a multiple of %" PRId64 ", the number of its shards",
                    d, entry->name, path, entry->shape[d], shard_count(port, d));
  return true;
}

static bool is_argument_name(const char *key) {
  for (const Port *port = shardwright_arguments; port->names; port++)
    for (const char *const *name = port->names; *name; name++)
      if (!strcmp(*name, key)) return true;
  return false;
}

/* An exact name goes before one with another prefix, and then the first checkpoint wins. */
static const Entry *find_argument(const Port *port, Checkpoint *checkpoints, int count) {
  const Entry *found = NULL;
  for (int pass = 0; pass < 2 * count; pass++)
    for (const char *const *name = port->names; *name && !found; name++)
      found = pass < count ? find_entry(&checkpoints[pass], *name)
                           : find_shifted(&checkpoints[pass - count], *name, is_argument_name);
  return found;
}

static bool object_to_absence(int index, const Checkpoint *checkpoints, int count) {
  const char *const *all = shardwright_arguments[index].names, *nearest = NULL;
  char names[1024] = "";
  for (const char *const *name = all; *name; name++) {
    size_t used = strlen(names);
    snprintf(names + used, sizeof names - used, "%s`%s`", used ? " or " : "", *name);
  }
  for (int c = 0; c < count; c++)
    for (size_t i = 0; i < checkpoints[c].entries.count; i++) {
      const char *key = checkpoints[c].entries.all[i].name;
      if (!nearest || distance(key, all[0]) < distance(nearest, all[0])) nearest = key;
    }
  return object("%s no tensor %s for argument %d%s%s%s",
                count > 1 ? "the inputs have" : "the input has", names, index,
                nearest ? "; the nearest key is `" : "", nearest ? nearest : "",
                nearest ? "`" : "");
}

static bool open_inputs(const char **paths, int count) {
  int ports = count_ports(shardwright_arguments);
  if (!count) return !ports || object("the program has arguments: name their file with --inputs");
  Checkpoint *checkpoints = allocate((size_t)count * sizeof *checkpoints);
  for (int c = 0; c < count; c++)
    if (!open_checkpoint(&checkpoints[c], paths[c])) return false;
  arguments = allocate((size_t)ports * sizeof *arguments);
  for (int i = 0; i < ports; i++) {
    arguments[i] = find_argument(&shardwright_arguments[i], checkpoints, count);
    if (!arguments[i]) return object_to_absence(i, checkpoints, count);
    if (!check_argument(&shardwright_arguments[i], arguments[i])) return false;
  }
  return true;
}

static void close_inputs(void) {
  struct stat now;
  for (const File *file = open_files; file; file = file->next) {
    if (!fstat(file->descriptor, &now) &&
        memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim))
      fail("%s has changed during the run", file->path);
    close(file->descriptor);
  }
}

int64_t shardwright_argument_size(int64_t index, int64_t dim) {
  return shard_of(&shardwright_arguments[index], arguments[index]->shape, job.rank, true)
      .shape[dim];
}

/* The file of the argument that is being read. */
static const File *reading;

static void read_run(char *data, size_t bytes, int64_t offset) {
  if (!read_at(reading, data, bytes, offset))
    fail("cannot read %s: %s", reading->path, errno ? strerror(errno) : "it has become shorter");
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
  Port stored = *port;
  if (entry->dtype->float_code) stored.element = entry->dtype->float_code;
  Tensor in = dense_tensor(out.data, out.rank, out.shape, element_of(stored.element));
  if (stored.element != port->element) in.data = allocate(in.bytes);
  if (product(shard.extent, out.rank) != out.count) memset(in.data, 0, in.bytes);
  reading = entry->file;
  for_each_run(&stored, entry->shape, &shard, in.data, (int64_t)entry->begin, read_run);
  if (in.data != out.data) convert(in, out), free(in.data);
  for (size_t i = 0; out.element.bits == 1 && i < out.count; i++) out.data[i] = out.data[i] != 0;
}

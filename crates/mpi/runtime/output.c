/* Rank 0 writes the results, one shard at a time, so only it needs to reach the file. The file gets
 * its name when it is complete. */
#include "internal.h"

static struct {
  const char *path;
  /* Where it is just before it is complete. */
  char *temporary;
  int file;
  /* The header has room for any shapes, and is written last. */
  char *header;
  size_t header_room, header_bytes;
  int64_t data_bytes;
} output;

static _Noreturn void fail_to_write(void) {
  fail("cannot write %s: %s", output.path, strerror(errno));
}

/* A file without a name vanishes even if the rank is killed. Not every file system has them. */
static int open_unnamed(const char *path) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", F_OK)) return -1;
  const char *slash = strrchr(path, '/');
  char *directory = slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
  int file = directory ? open(directory, O_TMPFILE | O_WRONLY, 0666) : -1;
  free(directory);
  return file;
#else
  (void)path;
  return -1;
#endif
}

/* Where the links from `path` end, whether a file is there or not. NULL if they never do. */
static const char *behind_links(const char *path) {
  char target[4096];
  for (int links = 0; links < 40; links++) {
    ssize_t length = readlink(path, target, sizeof target);
    if (length < 0) return path;
    const char *slash = strrchr(path, '/');
    int folder = slash && target[0] != '/' ? (int)(slash - path) + 1 : 0;
    char *next = allocate((size_t)folder + (size_t)length + 1);
    sprintf(next, "%.*s%.*s", folder, path, (int)length, target);
    path = next;
  }
  return NULL;
}

/* Whether `file` is the program, or open in it, as the inputs and a log of its messages are. */
static bool is_in_use(const struct stat *file, const char *program) {
  struct stat other;
  for (int descriptor = -1; descriptor < 1024; descriptor++) {
    if (descriptor < 0 ? stat(program, &other) : fstat(descriptor, &other)) continue;
    if (other.st_dev == file->st_dev && other.st_ino == file->st_ino) return true;
  }
  return false;
}

static bool open_output(const char *name, const char *program) {
  struct stat status;
  if (job.rank != 0) return true;
  bool exists = !stat(name, &status);
  if (exists && !S_ISREG(status.st_mode))
    return object("cannot write %s: it is not a regular file", name);
  if (exists && is_in_use(&status, program))
    return object("cannot write %s: it is the program, its input or its log", name);
  const char *path = output.path = behind_links(name);
  if (!path) return object("cannot write %s: %s", name, strerror(ELOOP));
  output.temporary = allocate(strlen(path) + 64);
  sprintf(output.temporary, "%s.%ld-%ld.partial", path, (long)getpid(), (long)time(NULL));
  if ((output.file = open_unnamed(path)) < 0) {
    output.file = open(output.temporary, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (output.file < 0) return object("cannot write %s: %s", path, strerror(errno));
    job.unfinished = output.temporary;
  }
  if (exists) fchmod(output.file, status.st_mode & 0777);
  output.header_room = 8;
  for (const Port *port = shardwright_results; port->names; port++)
    output.header_room += (strlen(port->names[0]) + 22 * (size_t)port->rank + 112) / 8 * 8;
  output.header = allocate(output.header_room);
  output.header[output.header_bytes++] = '{';
  return true;
}

static void write_run(char *data, size_t bytes, int64_t offset) {
  for (size_t done = 0; done < bytes;) {
    ssize_t count =
        pwrite(output.file, data + done, least(bytes - done, 1 << 30), offset + (int64_t)done);
    if (count >= 0) done += (size_t)count;
    else if (errno != EINTR) fail_to_write();
  }
}

/* Adds a result to the header, and returns where its data goes. Its name needs no escapes. */
static int64_t add_entry(const Port *port, const int64_t *whole) {
  int64_t begin = output.data_bytes;
  output.data_bytes += (int64_t)(product(whole, port->rank) * element_of(port->element).bytes);
  output.header_bytes += (size_t)sprintf(
      output.header + output.header_bytes,
      "%s\"%s\":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[%" PRId64 ",%" PRId64 "]}",
      output.header_bytes > 1 ? "," : "", port->names[0], port->dtype,
      shape_text(whole, port->rank).text, begin, output.data_bytes);
  return 8 + (int64_t)output.header_room + begin;
}

/* Of the ranks that hold the same shard, the first delivers it. */
static bool delivers(const Port *port, int rank) {
  int64_t offset = 0;
  for (int d = 0; d < port->rank; d++)
    offset += group_offset(&grids[port->grid], &port->dims[d].axes, rank);
  return offset == rank;
}

static void write_shard(const Port *port, const int64_t *whole, int rank, Tensor own,
                        int64_t offset) {
  Shard shard = shard_of(port, whole, rank, false);
  int64_t shape[MAX_RANK];
  size_t shape_bytes = (size_t)own.rank * sizeof *shape;
  memcpy(shape, own.shape, shape_bytes);
  int source = rank ? rank : MPI_PROC_NULL;
  exchange(NULL, 0, MPI_PROC_NULL, shape, shape_bytes, source, TAG_RESULT, job.world);
  if (memcmp(shape, shard.shape, shape_bytes))
    fail("the shard of `%s` on rank %d has the shape %s, but its layout needs %s", port->names[0],
         rank, shape_text(shape, own.rank).text, shape_text(shard.shape, own.rank).text);
  size_t bytes = product(shape, own.rank) * own.element.bytes;
  /* LLVM leaves the upper bits of a Boolean undefined, and a result may lie in read-only memory. */
  bool is_boolean = own.element.bits == 1;
  char *data = rank || is_boolean ? allocate(bytes) : own.data;
  exchange(NULL, 0, MPI_PROC_NULL, data, bytes, source, TAG_RESULT, job.world);
  for (size_t i = 0; is_boolean && i < bytes; i++) data[i] = (rank ? data : own.data)[i] & 1;
  for_each_run(port, whole, &shard, data, offset, write_run);
  if (data != own.data) free(data);
}

void shardwright_write_result(BUFFER(own), int64_t index) {
  Tensor own = TENSOR(own);
  const Port *port = &shardwright_results[index];
  if (job.rank != 0) {
    int destination = delivers(port, job.rank) ? 0 : MPI_PROC_NULL;
    exchange(own.shape, (size_t)own.rank * sizeof *own.shape, destination, NULL, 0, MPI_PROC_NULL,
             TAG_RESULT, job.world);
    exchange(own.data, own.bytes, destination, NULL, 0, MPI_PROC_NULL, TAG_RESULT, job.world);
    return;
  }
  int64_t whole[MAX_RANK] = {0};
  for (int d = 0; d < port->rank; d++) {
    const Dimension *dim = &port->dims[d];
    int64_t count = shard_count(port, d), core = own.shape[d] - dim->low_halo - dim->high_halo;
    whole[d] = dim->offsets ? dim->offsets[count] : dim->size >= 0 ? dim->size : core * count;
  }
  int64_t offset = add_entry(port, whole);
  for (int rank = 0; rank < job.size; rank++)
    if (delivers(port, rank)) write_shard(port, whole, rank, own, offset);
}

/* Every rank calls this, and the file appears only if all of them do. */
static void commit_output(void) {
  CHECK(MPI_Barrier(job.world));
  if (job.rank != 0) return;
  uint64_t length = output.header_room;
  output.header[output.header_bytes++] = '}';
  memset(output.header + output.header_bytes, ' ', output.header_room - output.header_bytes);
  write_run((char *)&length, 8, 0);
  write_run(output.header, output.header_room, 8);
  if (fsync(output.file) && errno != EINVAL) fail_to_write();
  if (!job.unfinished) {
    char unnamed[64];
    sprintf(unnamed, "/proc/self/fd/%d", output.file);
    if (linkat(AT_FDCWD, unnamed, AT_FDCWD, output.temporary, AT_SYMLINK_FOLLOW)) fail_to_write();
    job.unfinished = output.temporary;
  }
  if (close(output.file) || rename(output.temporary, output.path)) fail_to_write();
  job.unfinished = NULL;
  free(output.temporary), free(output.header);
}

/* The ranks of the job, and how it ends on an error. */
#include "internal.h"

static struct {
  MPI_Comm world;
  int rank, size;
  /* A file to remove if the job fails, or NULL. */
  char *volatile unfinished;
} job;

static void remove_unfinished(void) {
  if (job.unfinished) unlink(job.unfinished);
}

/* Ends the job for an error that the other ranks may not know of. */
__attribute__((format(printf, 1, 2))) static _Noreturn void fail(const char *format, ...) {
  char message[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "error: rank %d: %s\n", job.rank, message);
  remove_unfinished();
  /* A launcher drops the output that it has not forwarded when the abort reaches it. */
  nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
  MPI_Abort(MPI_COMM_WORLD, 1);
  _exit(1);
}

static void check_mpi(int code, const char *call) {
  if (code == MPI_SUCCESS) return;
  char reason[MPI_MAX_ERROR_STRING] = "unknown error";
  int length;
  MPI_Error_string(code, reason, &length);
  fail("%.*s failed: %s", (int)strcspn(call, "("), call, reason);
}

#define CHECK(call) check_mpi(call, #call)

/* The first reason that this rank found not to start. */
static char objection[2048];

/* Notes a reason not to start, for `settle_objections`. Returns false. */
__attribute__((format(printf, 1, 2))) static bool object(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!objection[0]) vsnprintf(objection, sizeof objection, format, arguments);
  va_end(arguments);
  return false;
}

/* Every rank calls this. If any has an objection, the first prints it and all exit. */
static void settle_objections(void) {
  int own = objection[0] ? job.rank : job.size, first;
  CHECK(MPI_Allreduce(&own, &first, 1, MPI_INT, MPI_MIN, job.world));
  if (first == job.size) return;
  if (first == job.rank && first == 0) fprintf(stderr, "error: %s\n", objection);
  if (first == job.rank && first != 0) fprintf(stderr, "error: rank %d: %s\n", first, objection);
  remove_unfinished();
  MPI_Finalize();
  exit(1);
}

static void *reallocate(void *memory, size_t bytes) {
  memory = realloc(memory, bytes ? bytes : 1);
  if (!memory) fail("out of memory: cannot allocate %zu bytes", bytes);
  return memory;
}

static void *allocate(size_t bytes) { return reallocate(NULL, bytes); }

/* Works on a copy of `devices`, so that no message meets one of the host program. */
static void join_job(MPI_Comm devices) {
  if (job.size) return;
  CHECK(MPI_Comm_dup(devices, &job.world));
  CHECK(MPI_Comm_set_errhandler(job.world, MPI_ERRORS_RETURN));
  CHECK(MPI_Comm_rank(job.world, &job.rank));
  CHECK(MPI_Comm_size(job.world, &job.size));
}

int64_t shardwright_mpi_rank(void) { return job.rank; }

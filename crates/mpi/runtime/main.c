/* The program that `shardwright build` makes, as one translation unit. */
#include "shardwright_mpi.c"

#include "contract.c"
#include "json.c"
#include "safetensors.c"
#include "checkpoint.c"
#include "ports.c"
#include "input.c"
#include "output.c"
#include "signature.c"

/* In the module: reads the arguments, calls the entry function and writes its results. */
void shardwright_run(void);

typedef struct {
  const char **inputs, *output, *grid;
  int input_count;
  bool stats;
} Options;

static Options parse_options(int count, char **words) {
  Options options = {.inputs = allocate((size_t)count * sizeof *options.inputs)};
  bool valid = true;
  for (int i = 1; valid && i < count; i++) {
    const char *word = words[i];
    bool has_value = i + 1 < count;
    if (!strcmp(word, "--stats")) options.stats = true;
    else if (has_value && !strcmp(word, "--inputs"))
      options.inputs[options.input_count++] = words[++i];
    else if (has_value && !strcmp(word, "--grid")) options.grid = words[++i];
    else if (has_value && (!strcmp(word, "-o") || !strcmp(word, "--output")))
      options.output = words[++i];
    else valid = false;
  }
  if (!valid || !options.output)
    object("usage: mpirun -n RANKS %s --inputs FILE|FOLDER... -o OUT.safetensors [--grid 2x4] "
           "[--stats]",
           words[0]);
  return options;
}

static char last_words[64];

static void say(const char *text) {
  if (write(STDERR_FILENO, text, strlen(text)) < 0) return;
}

/* The launcher ends the other ranks when this one dies. */
static void on_fatal_signal(int number) {
  remove_unfinished();
  if (number != SIGTERM && number != SIGINT) {
    say(last_words);
    say(number == SIGABRT  ? "a check in the model failed\n"
        : number == SIGFPE ? "an integer division by zero, or one that overflows\n"
        : number == SIGILL ? "an illegal instruction; build for this machine with --cpu\n"
                           : "a bad memory access: an index is out of range, or memory ran out\n");
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
  }
  raise(number);
}

static void catch_fatal_signals(void) {
  static const int numbers[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM};
  struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND};
  sprintf(last_words, "error: rank %d died of ", job.rank);
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    sigaction(numbers[i], &action, NULL);
  /* A failed `cf.assert` prints its message to the standard output, and aborts without flushing. */
  dup2(STDERR_FILENO, STDOUT_FILENO);
  setvbuf(stdout, NULL, _IOLBF, 0);
}

/* When the run started, the arguments were read, and the entry function returned. */
static double moments[3];

void shardwright_note_time(int64_t moment) { moments[moment] = MPI_Wtime(); }

static void print_stats(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  usage.ru_maxrss /= 1024;
#endif
  fprintf(stderr, "rank %d: read %.3f s, compute %.3f s, write %.3f s, peak memory %ld KiB\n",
          job.rank, moments[1] - moments[0], moments[2] - moments[1], MPI_Wtime() - moments[2],
          usage.ru_maxrss);
}

/* The next layer wants buffers like those that this one has freed, and new pages cost faults. */
static void keep_freed_memory(void) {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
}

int main(int count, char **words) {
  if (MPI_Init(&count, &words) != MPI_SUCCESS) return fputs("error: MPI_Init failed\n", stderr), 1;
  join_job(MPI_COMM_WORLD);
  catch_fatal_signals();
  keep_freed_memory();
  Options options = parse_options(count, words);
  shardwright_mpi_start(MPI_COMM_WORLD, options.grid);
  if (open_inputs(options.inputs, options.input_count)) open_output(options.output, words[0]);
  settle_objections();

  shardwright_note_time(0);
  shardwright_run();
  close_inputs();
  commit_output();
  if (options.stats) print_stats();
  shardwright_mpi_finish();
  return MPI_Finalize() != MPI_SUCCESS;
}

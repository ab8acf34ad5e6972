/* Shifts, halos, `send` and `recv`. None of them relies on MPI to buffer a message. */
#include "internal.h"

enum { TAG_EXCHANGE, TAG_HEADER, TAG_DATA, TAG_RESULT };

/* Sends and receives at once. Either peer may be MPI_PROC_NULL, and the sizes may differ. */
static void exchange(const void *sent, size_t sent_bytes, int destination, void *received,
                     size_t received_bytes, int source, int tag, MPI_Comm comm) {
  if (destination == MPI_PROC_NULL) sent_bytes = 0;
  if (source == MPI_PROC_NULL) received_bytes = 0;
  while (sent_bytes || received_bytes) {
    int out = (int)least(sent_bytes, piece_bytes(1)),
        in = (int)least(received_bytes, piece_bytes(1)), count;
    MPI_Status status;
    CHECK(MPI_Sendrecv(sent, out, MPI_BYTE, out ? destination : MPI_PROC_NULL, tag, received, in,
                       MPI_BYTE, in ? source : MPI_PROC_NULL, tag, comm, &status));
    CHECK(MPI_Get_count(&status, MPI_BYTE, &count));
    if (in) expect_bytes((size_t)count, (size_t)in);
    if (out) sent = (const char *)sent + out, sent_bytes -= (size_t)out;
    if (in) received = (char *)received + in, received_bytes -= (size_t)in;
  }
}

/* The member `offset` places ahead (`sign` is 1) or behind (-1). */
static int neighbor(const Group *group, int sign, int64_t offset, bool rotate) {
  if (rotate)
    return (int)((group->position + sign * (offset % group->size) + group->size) % group->size);
  if (offset <= -group->size || offset >= group->size) return MPI_PROC_NULL;
  int64_t position = group->position + sign * offset;
  return position < 0 || position >= group->size ? MPI_PROC_NULL : (int)position;
}

/* Returns whether anything arrived. */
static bool shift(const void *sent, size_t sent_bytes, Tensor out, const Group *group,
                  int64_t offset, bool rotate) {
  int source = neighbor(group, -1, offset, rotate),
      destination = neighbor(group, 1, offset, rotate);
  exchange(sent, sent_bytes, destination, out.data, out.bytes, source, TAG_EXCHANGE, group->comm);
  return source != MPI_PROC_NULL;
}

/* Gives the shape that the shift brings, or the input's if it brings nothing. */
void shardwright_mpi_shift_shape(BUFFER(in), BUFFER(shape), int64_t id, int64_t offset,
                                 int64_t rotate) {
  Tensor in = TENSOR(in), shape = TENSOR(shape);
  if (!shift(in.shape, shape.bytes, shape, &groups[id], offset, rotate))
    memcpy(shape.data, in.shape, shape.bytes);
}

void shardwright_mpi_shift(BUFFER(in), BUFFER(out), int64_t id, int64_t offset, int64_t rotate) {
  Tensor in = TENSOR(in), out = TENSOR(out);
  if (!shift(in.data, in.bytes, out, &groups[id], offset, rotate)) memset(out.data, 0, out.bytes);
}

/* Updates the halos of one dimension. `in` may be `out`. */
void shardwright_mpi_halo(BUFFER(in), BUFFER(out), int64_t id, int64_t dim, int64_t low,
                          int64_t high) {
  Tensor in = TENSOR(in), out = TENSOR(out);
  int64_t size = in.shape[dim], shapes[4][MAX_RANK];
  if (low < 0 || high < 0 || low > size || high > size - low)
    fail("halos of %" PRId64 " and %" PRId64 " do not fit a dimension of size %" PRId64, low, high,
         size);
  if (in.data != out.data) memcpy(out.data, in.data, in.bytes);
  Tensor last = resized(in, dim, low, shapes[0]), below = resized(in, dim, low, shapes[1]);
  Tensor first = resized(in, dim, high, shapes[2]), above = resized(in, dim, high, shapes[3]);
  copy_rows(in, size - high - low, last, 0, dim, low);
  copy_rows(in, low, first, 0, dim, high);
  if (shift(last.data, last.bytes, below, &groups[id], 1, false))
    copy_rows(below, 0, out, 0, dim, low);
  if (shift(first.data, first.bytes, above, &groups[id], -1, false))
    copy_rows(above, 0, out, size - high, dim, high);
  free(last.data), free(below.data), free(first.data), free(above.data);
}

/* What precedes the data of a `send`. */
typedef struct {
  int64_t element, bytes, rank, shape[MAX_RANK];
} Header;

/* A copy of one message, kept until MPI has sent it. */
typedef struct Outgoing {
  struct Outgoing *next;
  MPI_Request request;
  char data[];
} Outgoing;

static struct {
  Outgoing *oldest, *newest;
  /* The number of sends to each rank, and of receives here. */
  int64_t *sent, received;
  /* The header that was received ahead of its data, and its sender. */
  bool has_header;
  Header header;
  int sender;
} post;

static void release_sent(bool wait) {
  while (post.oldest) {
    int done = 1;
    if (wait) CHECK(MPI_Wait(&post.oldest->request, MPI_STATUS_IGNORE));
    else CHECK(MPI_Test(&post.oldest->request, &done, MPI_STATUS_IGNORE));
    if (!done) return;
    Outgoing *next = post.oldest->next;
    free(post.oldest);
    post.oldest = next;
  }
}

static void send_copy(const void *data, size_t bytes, int destination, int tag) {
  Outgoing *message = allocate(sizeof *message + bytes);
  message->next = NULL;
  memcpy(message->data, data, bytes);
  CHECK(MPI_Isend(message->data, (int)bytes, MPI_BYTE, destination, tag, job.world,
                  &message->request));
  *(post.oldest ? &post.newest->next : &post.oldest) = message;
  post.newest = message;
}

/* Does not block. Peers are ranks of the job, as the two ends may name different grids. */
void shardwright_mpi_isend(BUFFER(in), int64_t destination) {
  Tensor in = TENSOR(in);
  release_sent(false);
  Header header = {in_code, (int64_t)in.bytes, in.rank, {0}};
  memcpy(header.shape, in.shape, (size_t)in.rank * sizeof *in.shape);
  send_copy(&header, sizeof header, (int)destination, TAG_HEADER);
  FOR_PIECES (in.bytes, 1) send_copy(in.data + start, bytes, (int)destination, TAG_DATA);
  post.sent[destination]++;
}

/* A negative `source` is any rank. */
static const Header *next_header(int64_t source) {
  if (!post.has_header) {
    MPI_Status status;
    int from = source < 0 ? MPI_ANY_SOURCE : (int)source;
    CHECK(MPI_Recv(&post.header, (int)sizeof post.header, MPI_BYTE, from, TAG_HEADER, job.world,
                   &status));
    post.sender = status.MPI_SOURCE;
    post.has_header = true;
  }
  return &post.header;
}

static void receive_data(char *data) {
  exchange(NULL, 0, MPI_PROC_NULL, data, (size_t)post.header.bytes, post.sender, TAG_DATA,
           job.world);
  post.has_header = false;
  post.received++;
}

/* Gives the shape of the tensor that is received next. */
void shardwright_mpi_recv_shape(BUFFER(shape), int64_t source) {
  Tensor shape = TENSOR(shape);
  memcpy(shape.data, next_header(source)->shape, shape.bytes);
}

void shardwright_mpi_recv(BUFFER(out), int64_t source) {
  Tensor out = TENSOR(out);
  const Header *header = next_header(source);
  if (header->element != out_code || header->rank != out.rank ||
      memcmp(header->shape, out.shape, (size_t)out.rank * sizeof *out.shape))
    fail("rank %d sent a tensor of another type than `recv` has", post.sender);
  receive_data(out.data);
  release_sent(false);
}

static void open_post(void) {
  size_t bytes = (size_t)job.size * sizeof *post.sent;
  post.sent = memset(allocate(bytes), 0, bytes);
  post.received = 0;
}

/* A send that nothing receives would never complete, so what is left is received and dropped. */
static void close_post(void) {
  int64_t expected;
  CHECK(MPI_Reduce_scatter_block(post.sent, &expected, 1, MPI_INT64_T, MPI_SUM, job.world));
  while (post.received < expected) {
    char *dropped = allocate((size_t)next_header(-1)->bytes);
    receive_data(dropped);
    free(dropped);
  }
  release_sent(true);
  free(post.sent);
}

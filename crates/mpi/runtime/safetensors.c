/* Reads the header of a safetensors file: its length in 8 bytes, and a JSON object. */
#include "internal.h"

/* The format's own limit. */
enum { MAX_HEADER_BYTES = 100000000 };

typedef struct {
  const char *name, *dtype;
  int rank;
  int64_t shape[MAX_RANK];
  /* Where its data lies in the file. */
  int64_t begin, end;
} Entry;

typedef struct {
  const char *path;
  int file;
  /* The header, which holds the entries' strings. */
  char *text;
  /* Sorted by name. */
  Entry *entries;
  size_t count;
} Archive;

static bool eat(char **at, char token) {
  *at += strspn(*at, " \t\r\n");
  if (**at != token) return false;
  ++*at;
  return true;
}

static bool parse_code_unit(char **at, uint32_t *unit) {
  if (strncmp(*at, "\\u", 2) || strspn(*at + 2, "0123456789abcdefABCDEF") < 4) return false;
  char digits[5] = {0};
  *unit = (uint32_t)strtoul(memcpy(digits, *at + 2, 4), NULL, 16);
  *at += 6;
  return true;
}

static char *put_utf8(char *to, uint32_t point) {
  /* No name of ours holds a NUL, and this byte is in none either. */
  if (point == 0) return *to = (char)0xff, to + 1;
  int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  *to++ = (char)((more ? 0xff80u >> more : 0) | point >> 6 * more);
  while (more--) *to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
  return to;
}

/* Decodes a string in place. NULL if there is none. */
static const char *parse_string(char **at) {
  static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
  if (!eat(at, '"')) return NULL;
  char *start = *at, *to = start;
  while (**at != '"') {
    uint32_t point, second;
    if (!**at) return NULL;
    if (**at != '\\') {
      *to++ = *(*at)++;
    } else if (parse_code_unit(at, &point)) {
      if (point >> 10 == 0x36 && parse_code_unit(at, &second))
        point = 0x10000 + ((point & 0x3ff) << 10 | (second & 0x3ff));
      to = put_utf8(to, point);
    } else {
      const char *escape = (*at)[1] ? strchr(escapes, (*at)[1]) : NULL;
      if (!escape) return NULL;
      *to++ = meanings[escape - escapes];
      *at += 2;
    }
  }
  ++*at;
  *to = '\0';
  return start;
}

/* A list of at most `room` sizes. Returns their number, or -1. */
static int parse_sizes(char **at, int64_t *sizes, int room) {
  if (!eat(at, '[')) return -1;
  if (eat(at, ']')) return 0;
  int count = 0;
  do {
    char *start = *at;
    errno = 0;
    int64_t size = strtoll(start, at, 10);
    if (*at == start || errno || size < 0 || count == room) return -1;
    sizes[count++] = size;
  } while (eat(at, ','));
  return eat(at, ']') ? count : -1;
}

/* An object of strings. */
static bool skip_metadata(char **at) {
  if (!eat(at, '{')) return !strncmp(*at, "null", 4) && (*at += 4);
  if (eat(at, '}')) return true;
  do {
    if (!parse_string(at) || !eat(at, ':') || !parse_string(at)) return false;
  } while (eat(at, ','));
  return eat(at, '}');
}

static bool parse_entry(char **at, Entry *entry) {
  int64_t offsets[2];
  int offset_count = 0;
  entry->dtype = NULL, entry->rank = -1;
  if (!eat(at, '{')) return false;
  do {
    const char *key = parse_string(at);
    if (!key || !eat(at, ':')) return false;
    if (!strcmp(key, "dtype")) entry->dtype = parse_string(at);
    else if (!strcmp(key, "shape")) entry->rank = parse_sizes(at, entry->shape, MAX_RANK);
    else if (!strcmp(key, "data_offsets")) offset_count = parse_sizes(at, offsets, 2);
    else return false;
  } while (eat(at, ','));
  if (!eat(at, '}') || !entry->dtype || entry->rank < 0 || offset_count != 2) return false;
  entry->begin = offsets[0], entry->end = offsets[1];
  return entry->begin <= entry->end;
}

static bool parse_header(Archive *archive) {
  char *at = archive->text;
  size_t room = 0;
  if (!eat(&at, '{')) return false;
  if (eat(&at, '}')) return true;
  do {
    Entry entry = {.name = parse_string(&at)};
    if (!entry.name || !eat(&at, ':')) return false;
    if (!strcmp(entry.name, "__metadata__")) {
      if (!skip_metadata(&at)) return false;
      continue;
    }
    if (!parse_entry(&at, &entry)) return false;
    if (archive->count == room)
      archive->entries = reallocate(archive->entries, (room = 2 * room + 16) * sizeof entry);
    archive->entries[archive->count++] = entry;
  } while (eat(&at, ','));
  return eat(&at, '}');
}

/* False with `errno` 0 means that the file ends too early. */
static bool read_at(int file, void *data, size_t bytes, int64_t offset) {
  for (size_t done = 0; done < bytes;) {
    errno = 0;
    ssize_t count =
        pread(file, (char *)data + done, least(bytes - done, 1 << 30), offset + (int64_t)done);
    if (count > 0) done += (size_t)count;
    else if (errno != EINTR) return false;
  }
  return true;
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const Entry *)a)->name, ((const Entry *)b)->name);
}

static bool open_archive(Archive *archive, const char *path) {
  struct stat status;
  uint64_t length = 0;
  *archive = (Archive){.path = path, .file = open(path, O_RDONLY)};
  if (archive->file < 0 || fstat(archive->file, &status) ||
      (!read_at(archive->file, &length, 8, 0) && errno))
    return object("cannot read %s: %s", path, strerror(errno));
  if (status.st_size < 8 || length > MAX_HEADER_BYTES || length > (uint64_t)status.st_size - 8)
    return object("%s is not a safetensors file", path);
  archive->text = allocate(length + 1);
  archive->text[length] = '\0';
  if (!read_at(archive->file, archive->text, length, 8) || !parse_header(archive))
    return object("%s is not a safetensors file: its header is malformed", path);
  int64_t data = 8 + (int64_t)length;
  for (Entry *entry = archive->entries; entry < archive->entries + archive->count; entry++) {
    if (entry->end > status.st_size - data)
      return object("%s ends before the data of `%s` does", path, entry->name);
    entry->begin += data, entry->end += data;
  }
  if (archive->count) qsort(archive->entries, archive->count, sizeof(Entry), by_name);
  for (size_t i = 1; i < archive->count; i++)
    if (!by_name(&archive->entries[i - 1], &archive->entries[i]))
      return object("%s has two tensors called `%s`", path, archive->entries[i].name);
  return true;
}

static const Entry *find_entry(const Archive *archive, const char *name) {
  Entry key = {.name = name};
  return archive->count ? bsearch(&key, archive->entries, archive->count, sizeof key, by_name)
                        : NULL;
}

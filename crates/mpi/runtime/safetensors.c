/* Reads the header of a safetensors file: its length in 8 bytes, and a JSON object. It takes and
 * refuses the same files as the safetensors library. */
#include "internal.h"

/* The format's own limit. */
enum { MAX_HEADER_BYTES = 100000000 };

typedef struct {
  const char *name;
  int bits;
  /* The code of the element type, if it is a float that can be converted. */
  int64_t float_code;
} Dtype;

#define FLOAT_DTYPE(name, class, bits)                                                             \
  { name, bits, class * 1000 + bits }
/* clang-format off */
static const Dtype dtypes[] = {
    FLOAT_DTYPE("F16", IEEE_FLOAT, 16), FLOAT_DTYPE("BF16", BRAIN_FLOAT, 16),
    FLOAT_DTYPE("F32", IEEE_FLOAT, 32), FLOAT_DTYPE("F64", IEEE_FLOAT, 64),
    {"I8", 8, 0}, {"I16", 16, 0}, {"I32", 32, 0}, {"I64", 64, 0}, {"BOOL", 8, 0},
    {"U8", 8, 0}, {"U16", 16, 0}, {"U32", 32, 0}, {"U64", 64, 0}, {"C64", 64, 0},
    {"F4", 4, 0}, {"F6_E2M3", 6, 0}, {"F6_E3M2", 6, 0}, {"F8_E4M3", 8, 0}, {"F8_E5M2", 8, 0},
    {"F8_E8M0", 8, 0}, {"F8_E4M3FNUZ", 8, 0}, {"F8_E5M2FNUZ", 8, 0}};
/* clang-format on */

/* A file that stays open for the whole run, so that no output can take its place. */
typedef struct File {
  const char *path;
  int descriptor;
  /* As it was when it was opened. */
  struct stat status;
  struct File *next;
} File;

static File *open_files;

typedef struct {
  const char *name;
  const Dtype *dtype;
  /* Past `MAX_RANK` the sizes are only counted. */
  size_t rank;
  int64_t shape[MAX_RANK];
  uint64_t count;
  /* Whether its size overflows here, or does not fit in an `int64_t` with its zeros left out. */
  bool overflows, is_huge;
  const File *file;
  /* Where its data lies. */
  uint64_t begin, end;
} Entry;

typedef struct {
  Entry *all;
  size_t count, room;
} Entries;

static void add_to(Entries *entries, const Entry *entry) {
  if (entries->count == entries->room)
    entries->all =
        reallocate(entries->all, (entries->room = 2 * entries->room + 16) * sizeof *entry);
  entries->all[entries->count++] = *entry;
}

static void parse_dtype(Json *json, Entry *entry) {
  /* An object with one `null` is another way to write a case of an enumeration. */
  bool is_object = peek(json) == '{';
  const char *name = is_object ? next_key(json, 0) : parse_string(json);
  require(json, !is_object || (name && eat(json, "null") && !next_key(json, 1)));
  for (size_t i = 0; name && i < sizeof dtypes / sizeof *dtypes; i++)
    if (!strcmp(name, dtypes[i].name)) entry->dtype = &dtypes[i];
}

static void parse_shape(Json *json, Entry *entry) {
  int64_t bytes = 32;
  for (entry->count = 1; next_item(json, "[]", entry->rank); entry->rank++) {
    uint64_t size = parse_unsigned(json);
    entry->overflows |= __builtin_mul_overflow(entry->count, size, &entry->count);
    entry->is_huge |= size && __builtin_mul_overflow(bytes, size, &bytes);
    if (entry->rank < MAX_RANK) entry->shape[entry->rank] = (int64_t)size;
  }
}

static void parse_offsets(Json *json, Entry *entry) {
  size_t count = 0;
  while (next_item(json, "[]", count))
    *(count++ ? &entry->end : &entry->begin) = parse_unsigned(json);
  require(json, count == 2);
}

/* An object that has each field once, or a list of the fields. */
static void parse_entry(Json *json, Entry *entry) {
  enum { FIELDS = 3 };
  static const char *const names[FIELDS] = {"dtype", "shape", "data_offsets"};
  void (*const parsers[FIELDS])(Json *, Entry *) = {parse_dtype, parse_shape, parse_offsets};
  bool is_list = peek(json) == '[', seen[FIELDS] = {0};
  const char *key = NULL;
  for (size_t i = 0; is_list ? next_item(json, "[]", i) : !!(key = next_key(json, i)); i++) {
    size_t field = is_list ? i : 0;
    while (key && field < FIELDS && strcmp(key, names[field])) field++;
    if (field >= FIELDS) require(json, !is_list), skip_value(json);
    else require(json, !seen[field]), seen[field] = true, parsers[field](json, entry);
  }
  require(json, entry->dtype && seen[1] && seen[2]);
}

static bool parse_header(char *text, size_t bytes, const File *file, Entries *entries) {
  Json json = json_of(text, bytes);
  const char *key;
  int notes = 0;
  for (size_t i = 0; (key = next_key(&json, i)); i++) {
    Entry entry = {.name = key, .file = file};
    if (strcmp(key, "__metadata__")) parse_entry(&json, &entry), add_to(entries, &entry);
    else if (require(&json, !notes++) && !eat(&json, "null"))
      for (size_t j = 0; next_key(&json, j); j++) parse_string(&json);
  }
  return json_ends(&json);
}

/* False with `errno` 0 means that the file ends too early. */
static bool read_at(const File *file, void *data, size_t bytes, int64_t offset) {
  for (size_t done = 0; done < bytes;) {
    errno = 0;
    ssize_t count = pread(file->descriptor, (char *)data + done, least(bytes - done, 1 << 30),
                          offset + (int64_t)done);
    if (count > 0) done += (size_t)count;
    else if (errno != EINTR) return false;
  }
  return true;
}

/* NULL after an objection. */
static const File *open_file(const char *path) {
  File *file = allocate(sizeof *file);
  *file = (File){.path = path, .descriptor = open(path, O_RDONLY), .next = open_files};
  if (file->descriptor >= 0 && !fstat(file->descriptor, &file->status)) return open_files = file;
  return object("cannot read %s: %s", path, strerror(errno)), NULL;
}

/* Some bytes of a file, and a NUL. NULL after an objection. */
static char *read_text(const File *file, size_t bytes, int64_t offset) {
  char *text = allocate(bytes + 1);
  text[bytes] = '\0';
  if (read_at(file, text, bytes, offset)) return text;
  return object("cannot read %s: %s", file->path, strerror(errno)), NULL;
}

/* Names lie in the order of the header, so of two equal ones the later comes last. */
static int by_name_and_place(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  int order = strcmp(a->name, b->name);
  return order ? order : (a->name > b->name) - (a->name < b->name);
}

static int by_offsets(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
  return (a->end > b->end) - (a->end < b->end);
}

static void sort(Entries *entries, int (*order)(const void *, const void *)) {
  if (entries->count) qsort(entries->all, entries->count, sizeof(Entry), order);
}

/* Adds the tensors of the file at `path` to `entries`. They must fill it without gaps. */
static bool read_safetensors(const char *path, Entries *entries) {
  const File *file = open_file(path);
  uint64_t length = 0, size = file ? (uint64_t)file->status.st_size : 0, filled = 0;
  if (!file || (!read_at(file, &length, 8, 0) && errno))
    return object("cannot read %s: %s", path, strerror(errno));
  if (size < 8 || length > MAX_HEADER_BYTES || length > size - 8)
    return object("%s is not a safetensors file", path);
  char *text = read_text(file, length, 8);
  Entries listed = {0}, own = {0};
  if (!text || !parse_header(text, length, file, &listed))
    return object("%s is not a safetensors file: its header is malformed", path);
  sort(&listed, by_name_and_place);
  for (size_t i = 0; i < listed.count; i++)
    if (i + 1 == listed.count || strcmp(listed.all[i].name, listed.all[i + 1].name))
      add_to(&own, &listed.all[i]);
  sort(&own, by_offsets);
  for (size_t i = 0; i < own.count; i++) {
    Entry entry = own.all[i];
    uint64_t bits;
    if (entry.begin != filled || entry.end < entry.begin)
      return object("the data of `%s` in %s does not follow that before it", entry.name, path);
    if (entry.overflows || __builtin_mul_overflow(entry.count, entry.dtype->bits, &bits) ||
        bits % 8 || bits / 8 != entry.end - entry.begin)
      return object("the data of `%s` in %s does not have the size of its shape", entry.name, path);
    if ((filled = entry.end) > size - 8 - length)
      return object("%s ends before the data of `%s` does", path, entry.name);
    entry.begin += 8 + length, entry.end += 8 + length;
    add_to(entries, &entry);
  }
  free(listed.all), free(own.all);
  return filled == size - 8 - length || object("%s has bytes after its last tensor", path);
}

/* What one `--inputs` names: a file, an index of files, or a folder. `check` follows the same
 * rules. */
#include "internal.h"

typedef struct {
  const char *path;
  /* Sorted by name. */
  Entries entries;
  /* The first tensor that was taken with a prefix added or removed, and the name that it stands
   * for. */
  const char *shifted_key, *shifted_name;
} Checkpoint;

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* The path of `name` in the folder that the first `bytes` of `folder` name. */
static char *path_in(const char *folder, size_t bytes, const char *name) {
  char *path = allocate(bytes + strlen(name) + 2);
  sprintf(path, "%.*s%s%s", (int)bytes, folder, bytes && folder[bytes - 1] != '/' ? "/" : "", name);
  return path;
}

/* Reads each file that the `weight_map` of an index names. */
static bool read_index(const char *path, Entries *entries) {
  const File *index = open_file(path);
  if (!index) return false;
  size_t bytes = (size_t)index->status.st_size;
  char *text = read_text(index, bytes, 0);
  if (!text) return false;
  size_t mark = strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
  const char *slash = strrchr(path, '/'), *key;
  Json json = json_of(text + mark, bytes - mark);
  bool has_map = false;
  for (size_t i = 0; (key = next_key(&json, i)); i++) {
    bool is_map = !strcmp(key, "weight_map");
    if (!is_map) skip_value(&json);
    has_map |= is_map;
    for (size_t j = 0; is_map && next_key(&json, j); j++) {
      const char *name = parse_string(&json);
      if (!require(&json, *name && !strchr(name, '/'))) break;
      char *part = path_in(path, slash ? (size_t)(slash - path) + 1 : 0, name);
      const File *known = open_files;
      while (known != index && strcmp(known->path, part)) known = known->next;
      if (known != index) free(part);
      else if (!read_safetensors(part, entries)) return false;
    }
  }
  return (has_map && json_ends(&json)) ||
         object("%s is no index: it needs a `weight_map` to the names of files beside it", path);
}

static int is_safetensors(const struct dirent *file) {
  return file->d_name[0] != '.' && ends_with(file->d_name, ".safetensors");
}

static bool read_folder(const char *path, Entries *entries) {
  char *index = path_in(path, strlen(path), "model.safetensors.index.json");
  if (!access(index, F_OK)) return read_index(index, entries);
  struct dirent **files;
  int count = scandir(path, &files, is_safetensors, alphasort);
  if (count < 0) return object("cannot read %s: %s", path, strerror(errno));
  for (int i = 0; i < count; i++)
    if (!read_safetensors(path_in(path, strlen(path), files[i]->d_name), entries)) return false;
  return count > 0 || object("%s has no .safetensors file", path);
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const Entry *)a)->name, ((const Entry *)b)->name);
}

static bool open_checkpoint(Checkpoint *checkpoint, const char *path) {
  struct stat status;
  *checkpoint = (Checkpoint){.path = path};
  bool is_folder = !stat(path, &status) && S_ISDIR(status.st_mode);
  bool is_read = (is_folder                  ? read_folder
                  : ends_with(path, ".json") ? read_index
                                             : read_safetensors)(path, &checkpoint->entries);
  sort(&checkpoint->entries, by_name);
  return is_read;
}

/* The tensor called `name`. It objects if two files have one. */
static const Entry *find_entry(const Checkpoint *checkpoint, const char *name) {
  const Entry key = {.name = name}, *all = checkpoint->entries.all;
  size_t count = checkpoint->entries.count;
  const Entry *found = count ? bsearch(&key, all, count, sizeof key, by_name) : NULL;
  while (found && found > all && !by_name(found - 1, found)) found--;
  if (found && found + 1 < all + count && !by_name(found, found + 1))
    object("`%s` is ambiguous: both %s and %s have it", name, found->file->path,
           found[1].file->path);
  return found;
}

/* Whether `longer` is `shorter` after one more word and a dot. */
static bool has_prefix(const char *longer, const char *shorter) {
  const char *dot = strchr(longer, '.');
  return dot && !strcmp(dot + 1, shorter);
}

/* Whether two keys differ in the same way from the names that they stand for. */
static bool is_same_shift(const char *key, const char *name, const char *other_key,
                          const char *other_name) {
  bool is_added = has_prefix(key, name);
  const char *own = is_added ? key : name, *other = is_added ? other_key : other_name;
  return is_added == has_prefix(other_key, other_name) &&
         !strncmp(own, other, strcspn(own, ".") + 1);
}

/* The tensor that is `name` with or without the base model's prefix, of those that no argument is
 * called like. It objects unless the prefix is the same throughout the checkpoint. */
static const Entry *find_shifted(Checkpoint *checkpoint, const char *name,
                                 bool (*is_taken)(const char *)) {
  const Entry *found = NULL;
  for (size_t i = 0; strchr(name, '.') && i < checkpoint->entries.count; i++) {
    const char *key = checkpoint->entries.all[i].name;
    if (!(has_prefix(key, name) || has_prefix(name, key)) || is_taken(key)) continue;
    if (!checkpoint->shifted_key) checkpoint->shifted_key = key, checkpoint->shifted_name = name;
    if (!is_same_shift(key, name, checkpoint->shifted_key, checkpoint->shifted_name))
      object("`%s` is ambiguous in %s: it could be `%s`, but `%s` is taken for `%s`", name,
             checkpoint->path, key, checkpoint->shifted_key, checkpoint->shifted_name);
    found = find_entry(checkpoint, key);
  }
  return found;
}

/* The edits that turn one name into the other. Only their first 255 bytes count. */
static size_t distance(const char *a, const char *b) {
  size_t row[256], width = strnlen(b, 255);
  for (size_t j = 0; j <= width; j++) row[j] = j;
  for (size_t i = 0; a[i] && i < 255; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < width; j++) {
      size_t best = least(diagonal + (a[i] != b[j]), least(row[j], row[j + 1]) + 1);
      diagonal = row[j + 1], row[j + 1] = best;
    }
  }
  return row[width];
}

/* Reads JSON in place. It takes what `serde_json` takes, as the safetensors library uses that. */
#include "internal.h"

enum { MAX_JSON_DEPTH = 127 };

typedef struct {
  char *at;
  int depth;
  bool failed;
} Json;

static bool is_utf8(const char *text, size_t bytes) {
  static const uint32_t lowest[] = {0, 0x80, 0x800, 0x10000};
  for (const unsigned char *at = (const unsigned char *)text, *end = at + bytes; at < end;) {
    uint32_t point = *at++;
    int more = (point >= 0xc0) + (point >= 0xe0) + (point >= 0xf0);
    if (point < 0x80) continue;
    if (!more || point >= 0xf8 || end - at < more) return false;
    point &= 0x3fu >> more;
    for (int i = 0; i < more; i++, at++) {
      if (*at >> 6 != 2) return false;
      point = point << 6 | (*at & 0x3f);
    }
    if (point < lowest[more] || point > 0x10ffff || point >> 11 == 0x1b) return false;
  }
  return true;
}

/* `text` has a NUL after its `bytes`. */
static Json json_of(char *text, size_t bytes) {
  return (Json){text, 0, strlen(text) != bytes || !is_utf8(text, bytes)};
}

/* Once it has failed, it finds no more tokens. Returns `holds`. */
static bool require(Json *json, bool holds) {
  json->failed |= !holds;
  return holds;
}

static char peek(Json *json) {
  json->at += strspn(json->at, " \t\r\n");
  return json->failed ? '\0' : *json->at;
}

static bool eat(Json *json, const char *token) {
  if (!peek(json) || strncmp(json->at, token, strlen(token))) return false;
  json->at += strlen(token);
  return true;
}

/* Whether all was well formed, and nothing follows. */
static bool json_ends(Json *json) { return !peek(json) && !json->failed; }

/* Goes to item number `index` of the list or the object with these `brackets`, if there is one. */
static bool next_item(Json *json, const char *brackets, size_t index) {
  char open[] = {brackets[0], '\0'};
  if (index == 0) require(json, eat(json, open) && ++json->depth <= MAX_JSON_DEPTH);
  if (eat(json, brackets + 1)) return json->depth--, false;
  return require(json, index == 0 || eat(json, ",")) && !json->failed;
}

static bool parse_code_unit(char **at, uint32_t *unit) {
  if (strncmp(*at, "\\u", 2)) return false;
  char digits[5] = {0};
  if (strspn(strncpy(digits, *at + 2, 4), "0123456789abcdefABCDEF") < 4) return false;
  *unit = (uint32_t)strtoul(digits, NULL, 16);
  *at += 6;
  return true;
}

static char *put_utf8(char *to, uint32_t point) {
  /* This byte is in no UTF-8, so it can stand for a NUL. */
  if (point == 0) return *to = (char)0xff, to + 1;
  int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  *to++ = (char)((more ? 0xff80u >> more : 0) | point >> 6 * more);
  while (more--) *to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
  return to;
}

static const char *parse_string(Json *json) {
  static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
  if (!require(json, eat(json, "\""))) return "";
  char *start = json->at, *to = start, **at = &json->at;
  while (**at != '"') {
    uint32_t point, second = 0;
    if (!require(json, (unsigned char)**at >= ' ')) return "";
    if (**at != '\\') {
      *to++ = *(*at)++;
    } else if (parse_code_unit(at, &point)) {
      if (point >> 10 == 0x36 && parse_code_unit(at, &second) && second >> 10 == 0x37)
        point = 0x10000 + ((point & 0x3ff) << 10 | (second & 0x3ff));
      if (!require(json, point >> 11 != 0x1b)) return "";
      to = put_utf8(to, point);
    } else {
      const char *escape = (*at)[1] ? strchr(escapes, (*at)[1]) : NULL;
      if (!require(json, escape)) return "";
      *to++ = meanings[escape - escapes];
      *at += 2;
    }
  }
  ++*at;
  *to = '\0';
  return start;
}

/* The key of member number `index` of an object, which its value follows, or NULL after the last.
 */
static const char *next_key(Json *json, size_t index) {
  if (!next_item(json, "{}", index)) return NULL;
  const char *key = parse_string(json);
  return require(json, eat(json, ":")) ? key : NULL;
}

/* Only those of a fraction or an exponent may start with a zero. */
static void skip_digits(Json *json, bool is_whole) {
  size_t count = strspn(json->at, "0123456789");
  require(json, count > 0 && !(is_whole && count > 1 && *json->at == '0'));
  json->at += count;
}

static uint64_t parse_unsigned(Json *json) {
  peek(json);
  errno = 0;
  uint64_t number = strtoull(json->at, NULL, 10);
  require(json, !errno);
  skip_digits(json, true);
  return number;
}

static void skip_value(Json *json) {
  char first = peek(json);
  if (first == '{') {
    for (size_t i = 0; next_key(json, i); i++) skip_value(json);
  } else if (first == '[') {
    for (size_t i = 0; next_item(json, "[]", i); i++) skip_value(json);
  } else if (first == '"') {
    parse_string(json);
  } else if (!eat(json, "true") && !eat(json, "false") && !eat(json, "null")) {
    require(json, !isinf(strtod(json->at, NULL)));
    json->at += first == '-';
    skip_digits(json, true);
    if (*json->at == '.') json->at++, skip_digits(json, false);
    if (*json->at != 'e' && *json->at != 'E') return;
    json->at += json->at[1] == '+' || json->at[1] == '-' ? 2 : 1;
    skip_digits(json, false);
  }
}

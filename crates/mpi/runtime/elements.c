/* Arithmetic on elements, for the reductions that MPI lacks or defines in another way. */
#include "internal.h"

static bool is_float(Element element) {
  return element.class == IEEE_FLOAT || element.class == BRAIN_FLOAT;
}

/* A float of 16 bits, `fraction` of them after the point. */
static double widen(uint16_t bits, int fraction) {
  int top = (1 << (15 - fraction)) - 1, exponent = bits >> fraction & top;
  int digits = bits & ((1 << fraction) - 1), scale = -(top / 2) - fraction;
  double size = exponent == top ? (digits ? NAN : INFINITY)
                : exponent == 0 ? ldexp(digits, 1 + scale)
                                : ldexp(digits + (1 << fraction), exponent + scale);
  return bits >> 15 ? -size : size;
}

/* The inverse of `widen`. It rounds to the nearest, and ties to even. */
static uint16_t narrow(double value, int fraction) {
  int top = (1 << (15 - fraction)) - 1, bias = top / 2, infinity = top << fraction;
  int sign = signbit(value) ? 0x8000 : 0;
  if (isnan(value)) return (uint16_t)(sign | infinity | 1 << (fraction - 1));
  double size = fabs(value);
  if (size >= ldexp(1, bias + 1)) return (uint16_t)(sign | infinity);
  int exponent = size < ldexp(1, 1 - bias) ? 1 - bias : ilogb(size);
  /* The leading digit carries into the exponent, and so does rounding up. */
  int digits = (int)nearbyint(ldexp(size, fraction - exponent));
  return (uint16_t)(sign | (((exponent + bias - 1) << fraction) + digits));
}

static int fraction_bits(Element element) { return element.class == BRAIN_FLOAT ? 7 : 10; }

/* Extends by the sign, if the type has one. */
static uint64_t load_integer(const char *at, Element element) {
  uint64_t bits = 0;
  memcpy(&bits, at, element.bytes);
  int unused = 64 - element.bits;
  bits <<= unused;
  return element.class == SIGNED ? (uint64_t)((int64_t)bits >> unused) : bits >> unused;
}

static void store_integer(char *at, Element element, uint64_t value) {
  value &= UINT64_MAX >> (64 - element.bits);
  memcpy(at, &value, element.bytes);
}

static double load_float(const char *at, Element element) {
  if (!is_float(element)) {
    uint64_t value = load_integer(at, element);
    return element.class == SIGNED ? (double)(int64_t)value : (double)value;
  }
  union {
    uint16_t half;
    float single;
    double full;
  } value;
  memcpy(&value, at, element.bytes);
  if (element.bits == 16) return widen(value.half, fraction_bits(element));
  return element.bits == 32 ? value.single : value.full;
}

static void store_float(char *at, Element element, double number) {
  if (!is_float(element)) {
    bool fits = number >= -0x1p63 && number < 0x1p64;
    store_integer(at, element,
                  !fits        ? 0
                  : number < 0 ? (uint64_t)(int64_t)number
                               : (uint64_t)number);
    return;
  }
  union {
    uint16_t half;
    float single;
    double full;
  } value;
  if (element.bits == 16) value.half = narrow(number, fraction_bits(element));
  else if (element.bits == 32) value.single = (float)number;
  else value.full = number;
  memcpy(at, &value, element.bytes);
}

/* Fills `out` with the elements of `in`, which have another type. */
static void convert(Tensor in, Tensor out) {
  Element element = out.element;
  /* Most checkpoints are widened like this, and a bf16 is the upper half of an f32. */
  if (in.element.class == BRAIN_FLOAT && element.class == IEEE_FLOAT && element.bits == 32) {
    for (size_t i = 0; i < in.count; i++)
      ((uint32_t *)out.data)[i] = (uint32_t)((const uint16_t *)in.data)[i] << 16;
    return;
  }
  for (size_t i = 0; i < in.count; i++) {
    const char *from = in.data + i * in.element.bytes;
    char *to = out.data + i * element.bytes;
    if (is_float(in.element) || is_float(element))
      store_float(to, element, load_float(from, in.element));
    else store_integer(to, element, load_integer(from, in.element));
  }
}

/* `in` with elements of another type. Unless they are the same, the caller frees its data. */
static Tensor converted(Tensor in, Element element) {
  if (in.element.class == element.class && in.element.bits == element.bits) return in;
  Tensor out = dense_tensor(allocate(in.count * element.bytes), in.rank, in.shape, element);
  convert(in, out);
  return out;
}

/* As `arith.maximumf` and `arith.minimumf`: a NaN wins, and -0 is below 0. */
static double combine_floats(Reduction kind, double a, double b) {
  if (kind == PRODUCT) return a * b;
  if ((kind != MAXIMUM && kind != MINIMUM) || isnan(a) || isnan(b)) return a + b;
  bool below = a == b ? signbit(a) != 0 : a < b;
  return below == (kind == MINIMUM) ? a : b;
}

static uint64_t combine_integers(Reduction kind, bool has_sign, uint64_t a, uint64_t b) {
  bool below = has_sign ? (int64_t)a < (int64_t)b : a < b;
  switch (kind) {
  case MAXIMUM: return below ? b : a;
  case MINIMUM: return below ? a : b;
  case PRODUCT: return a * b;
  case AND: return a & b;
  case OR: return a | b;
  case XOR: return a ^ b;
  default: return a + b;
  }
}

/* A user-defined MPI operation takes no context, so the running reduction is noted here. */
static struct {
  Element element;
  Reduction kind;
  MPI_Op op;
} custom;

static void combine(void *in, void *in_out, int *count, MPI_Datatype *type) {
  (void)type;
  Element element = custom.element;
  const char *a = in;
  char *b = in_out;
  for (int i = 0; i < *count; i++, a += element.bytes, b += element.bytes) {
    if (is_float(element) && custom.kind < AND) {
      store_float(b, element,
                  combine_floats(custom.kind, load_float(a, element), load_float(b, element)));
    } else {
      uint64_t x = load_integer(a, element), y = load_integer(b, element);
      store_integer(b, element, combine_integers(custom.kind, element.class == SIGNED, x, y));
    }
  }
}

typedef struct {
  MPI_Datatype type;
  MPI_Op op;
} Reducer;

/* MPI's own operations serve only where they are sure to mean the same. It has no 16-bit floats or
 * odd widths and says nothing of NaN or signed overflow, and some libraries saturate narrow sums or
 * compare unsigned numbers as signed ones. */
static Reducer reducer(Element element, Reduction kind) {
  const MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_MIN, MPI_PROD, MPI_SUM, MPI_BAND, MPI_BOR, MPI_BXOR};
  bool compares = kind == MAXIMUM || kind == MINIMUM, wide = element.bits == 64;
  MPI_Datatype word = element.bytes == 1   ? MPI_UINT8_T
                      : element.bytes == 2 ? MPI_UINT16_T
                      : element.bytes == 4 ? MPI_UINT32_T
                                           : MPI_UINT64_T;
  if (element.class == COMPLEX)
    return (Reducer){wide ? MPI_C_FLOAT_COMPLEX : MPI_C_DOUBLE_COMPLEX, ops[kind]};
  if (element.bits == 32 || wide) {
    if (kind >= AND || (!is_float(element) && !compares)) return (Reducer){word, ops[kind]};
    if (is_float(element) && !compares) return (Reducer){wide ? MPI_DOUBLE : MPI_FLOAT, ops[kind]};
    if (element.class == SIGNED) return (Reducer){wide ? MPI_INT64_T : MPI_INT32_T, ops[kind]};
  }
  custom.element = element;
  custom.kind = kind;
  return (Reducer){word, custom.op};
}

/* Turns the sum over `members` devices into their average. */
static void divide(Tensor sum, int members) {
  Element element = sum.element;
  if (element.class == COMPLEX)
    element = (Element){IEEE_FLOAT, element.bits / 2, element.bytes / 2};
  for (char *at = sum.data; at < sum.data + sum.bytes; at += element.bytes) {
    if (is_float(element)) store_float(at, element, load_float(at, element) / members);
    else if (element.class == UNSIGNED)
      store_integer(at, element, load_integer(at, element) / (uint64_t)members);
    else store_integer(at, element, (uint64_t)((int64_t)load_integer(at, element) / members));
  }
}

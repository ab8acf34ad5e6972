/* Functions that LLVM's output calls, so that a program needs no library of LLVM's. */
#include "internal.h"

typedef struct {
  int64_t rank;
  const Descriptor *descriptor;
} Unranked;

/* The dimensions from `dense` on are one run of `run` bytes in both memrefs. */
typedef struct {
  const int64_t *sizes, *from_strides, *to_strides;
  int64_t element, dense, run;
} StridedCopy;

static void copy_strided(const StridedCopy *copy, int64_t dim, const char *from, char *to) {
  if (dim == copy->dense) {
    memmove(to, from, (size_t)copy->run);
    return;
  }
  for (int64_t i = 0; i < copy->sizes[dim]; i++)
    copy_strided(copy, dim + 1, from + i * copy->from_strides[dim] * copy->element,
                 to + i * copy->to_strides[dim] * copy->element);
}

__attribute__((weak)) void memrefCopy(int64_t element, const Unranked *source,
                                      const Unranked *target) {
  const Descriptor *from = source->descriptor, *to = target->descriptor;
  int64_t rank = source->rank, count = 1;
  StridedCopy copy = {from->sizes, from->sizes + rank, to->sizes + rank, element, rank, 0};
  while (copy.dense > 0 && copy.from_strides[copy.dense - 1] == count &&
         copy.to_strides[copy.dense - 1] == count)
    count *= copy.sizes[--copy.dense];
  copy.run = count * element;
  copy_strided(&copy, 0, from->aligned + from->offset * element,
               to->aligned + to->offset * element);
}

/* A bf16 is returned in the low bits of a floating-point register. GCC has these from version 13.
 */
static float in_register(uint32_t bits) {
  float result;
  memcpy(&result, &bits, sizeof result);
  return result;
}

__attribute__((weak)) float __truncsfbf2(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return in_register(isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

__attribute__((weak)) float __truncdfbf2(double value) { return in_register(narrow(value, 7)); }

/* What the files of the runtime share. They are compiled as one unit, so all of it is static. */
#ifndef SHARDWRIGHT_INTERNAL_H
#define SHARDWRIGHT_INTERNAL_H

#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "shardwright_mpi.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the runtime needs a little-endian machine"
#endif

/* The most bytes that one MPI call moves. MPI's counts are `int`, so a larger tensor goes in
 * pieces. That also bounds the memory for packing. */
#ifndef SHARDWRIGHT_PIECE_BYTES
#define SHARDWRIGHT_PIECE_BYTES (16 << 20)
#endif

/* As `RANK` and `GRID_RANK` in the limits of the IR. */
enum { MAX_RANK = 32, MAX_GRID_RANK = 8 };

/* As `Class` in element.rs. */
typedef enum { SIGNED, UNSIGNED, IEEE_FLOAT, BRAIN_FLOAT, COMPLEX, OPAQUE } Class;

/* As `ReductionKind` in the IR. */
typedef enum { SUM, MAXIMUM, MINIMUM, PRODUCT, AVERAGE, AND, OR, XOR } Reduction;

typedef struct {
  Class class;
  int bits;
  size_t bytes;
} Element;

/* MLIR's descriptor of a ranked memref. The sizes are followed by the strides. */
typedef struct {
  char *allocated, *aligned;
  int64_t offset;
  int64_t sizes[];
} Descriptor;

/* A dense, row-major tensor. */
typedef struct {
  char *data;
  int rank;
  const int64_t *shape;
  Element element;
  size_t count, bytes;
} Tensor;

/* The module passes a tensor as an unranked memref and the code of its element type. */
#define BUFFER(name) int64_t name##_rank, const Descriptor *name##_memref, int64_t name##_code
#define TENSOR(name) tensor_of(name##_rank, name##_memref, name##_code)

static inline Element element_of(int64_t code) {
  Element element = {(Class)(code / 1000), (int)(code % 1000), 1};
  while (element.bytes * 8 < (size_t)element.bits) element.bytes *= 2;
  return element;
}

static inline size_t product(const int64_t *sizes, int count) {
  size_t total = 1;
  for (int i = 0; i < count; i++) total *= (size_t)sizes[i];
  return total;
}

static inline Tensor dense_tensor(char *data, int rank, const int64_t *shape, Element element) {
  size_t count = product(shape, rank);
  return (Tensor){data, rank, shape, element, count, count * element.bytes};
}

__attribute__((format(printf, 1, 2))) static _Noreturn void fail(const char *format, ...);

static inline bool is_dense(int64_t rank, const Descriptor *memref) {
  bool dense = true;
  int64_t stride = 1;
  for (int64_t d = rank - 1; d >= 0; stride *= memref->sizes[d--])
    dense = dense && (memref->sizes[d] == 1 || memref->sizes[rank + d] == stride);
  return dense || stride == 0;
}

static inline Tensor tensor_of(int64_t rank, const Descriptor *memref, int64_t code) {
  if (!is_dense(rank, memref)) fail("the module has passed a buffer that is not contiguous");
  Element element = element_of(code);
  char *data = memref->aligned + memref->offset * (int64_t)element.bytes;
  return dense_tensor(data, (int)rank, memref->sizes, element);
}

static inline size_t least(size_t a, size_t b) { return a < b ? a : b; }

#endif

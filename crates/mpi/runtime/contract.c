/* Matrix products, and all that is one in another shape: batched products, einsums and
 * convolutions. Blocks of the factors are packed for the caches, and a tile of the result is summed
 * in registers. Each element's terms are added in order. */
#include "internal.h"

/* One loop of a product: its trip count, and its step in each factor and in the result. */
enum { LEFT, RIGHT, RESULT, OPERANDS };
typedef struct {
  int64_t size, strides[OPERANDS];
} Loop;

/* Some loops taken as one: where each of its points lies in each operand. */
typedef struct {
  int64_t size, *offsets[OPERANDS];
} Range;

enum { BATCH, ROWS, COLUMNS, TERMS, RANGES };
enum { TILE_ROWS = 6, MAX_TILE_COLUMNS = 32 };
/* A panel of the right factor stays in the first cache, and a block of the left one in the second.
 */
enum { BLOCK_TERMS = 256, BLOCK_ROWS = 24 * TILE_ROWS, BLOCK_COLUMNS = 2048 };

/* Adds `terms` products of a packed column and a packed row to a tile. `from` and `to` have its
 * rows. */
typedef void Kernel(int64_t terms, const float *left, const float *right, const float *const *from,
                    float *const *to);

#define KERNEL kernel_128
#define LANES 4
#include "kernel.c"

#ifdef __x86_64__
#define KERNEL __attribute__((target("avx2,fma"))) kernel_256
#define LANES 8
#include "kernel.c"

#define KERNEL __attribute__((target("avx512f"))) kernel_512
#define LANES 16
#include "kernel.c"
#endif

typedef struct {
  Kernel *kernel;
  /* The columns of its tile. */
  int64_t width;
} Unit;

/* The widest that this processor has, whichever the program was built on. */
static Unit vector_unit(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return (Unit){kernel_512, 32};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return (Unit){kernel_256, 16};
#endif
  return (Unit){kernel_128, 8};
}

static int range_of(const Loop *loop) {
  if (!loop->strides[RESULT]) return TERMS;
  return !loop->strides[RIGHT] ? ROWS : !loop->strides[LEFT] ? COLUMNS : BATCH;
}

static Range join_loops(const Loop *loops, int64_t count, int kind) {
  Range range = {.size = 1};
  for (int64_t l = 0; l < count; l++) range.size *= range_of(&loops[l]) == kind ? loops[l].size : 1;
  for (int operand = 0; operand < OPERANDS; operand++) {
    int64_t *offsets = range.offsets[operand] =
        allocate((size_t)(range.size + 1) * sizeof *offsets);
    int64_t known = 1;
    offsets[0] = 0;
    for (int64_t l = count - 1; l >= 0 && range.size; l--) {
      if (range_of(&loops[l]) != kind) continue;
      for (int64_t i = known; i < known * loops[l].size; i++)
        offsets[i] = offsets[i - known] + loops[l].strides[operand];
      known *= loops[l].size;
    }
  }
  return range;
}

static bool are_neighbours(const int64_t *offsets, int64_t count) {
  for (int64_t i = 1; i < count; i++)
    if (offsets[i] != offsets[0] + i) return false;
  return true;
}

/* Copies `count` lines of `depth` elements into panels of `width` lines, which zeros fill up. */
static void pack_panels(float *restrict to, const float *from, const int64_t *lines, int64_t count,
                        const int64_t *terms, int64_t depth, int64_t width) {
  for (; count > 0; count -= width, lines += width, to += width * depth) {
    int64_t own = count < width ? count : width;
    if (own < width) memset(to, 0, (size_t)(width * depth) * sizeof *to);
    if (are_neighbours(lines, own)) {
      for (int64_t k = 0; k < depth; k++)
        memcpy(to + k * width, from + lines[0] + terms[k], (size_t)own * sizeof *to);
      continue;
    }
    for (int64_t k = 0; k < depth; k++)
      for (int64_t i = 0; i < own; i++) to[k * width + i] = from[lines[i] + terms[k]];
  }
}

/* Adds the product of two packed blocks to these `rows` and `columns` of the result, or to
 * the row `start` if there is one. */
static void multiply_blocks(Unit unit, int64_t depth, const float *left, const float *right,
                            float *result, const int64_t *rows, int64_t height,
                            const int64_t *columns, int64_t width, const float *start) {
  float spare[TILE_ROWS][MAX_TILE_COLUMNS] = {0}, *tile[TILE_ROWS];
  const float *from[TILE_ROWS];
  for (int64_t j = 0; j < width; j += unit.width) {
    int64_t own = width - j < unit.width ? width - j : unit.width;
    bool is_direct = own == unit.width && are_neighbours(columns + j, own);
    for (int64_t i = 0; i < height; i += TILE_ROWS) {
      int64_t lines = height - i < TILE_ROWS ? height - i : TILE_ROWS;
      for (int64_t r = 0; r < TILE_ROWS; r++) {
        tile[r] = is_direct && r < lines ? result + rows[i + r] + columns[j] : spare[r];
        from[r] = start ? start : tile[r];
        /* The next tile's rows are far apart, so the processor does not foresee them. */
        if (i + TILE_ROWS + r < height)
          __builtin_prefetch(result + rows[i + TILE_ROWS + r] + columns[j], 1);
      }
      for (int64_t r = 0; !is_direct && !start && r < lines; r++)
        for (int64_t c = 0; c < own; c++) spare[r][c] = result[rows[i + r] + columns[j + c]];
      unit.kernel(depth, left + i * depth, right + j * depth, from, tile);
      for (int64_t r = 0; !is_direct && r < lines; r++)
        for (int64_t c = 0; c < own; c++) result[rows[i + r] + columns[j + c]] = spare[r][c];
    }
  }
}

static void multiply(const float *left, const float *right, float *result, const Range *ranges,
                     float start) {
  _Alignas(64) static float lefts[BLOCK_ROWS * BLOCK_TERMS], rights[BLOCK_COLUMNS * BLOCK_TERMS];
  const Range *rows = &ranges[ROWS], *columns = &ranges[COLUMNS], *terms = &ranges[TERMS];
  Unit unit = vector_unit();
  float starts[MAX_TILE_COLUMNS];
  for (int c = 0; c < MAX_TILE_COLUMNS; c++) starts[c] = start;
  for (int64_t j = 0; j < columns->size; j += BLOCK_COLUMNS) {
    int64_t width = (int64_t)least((size_t)(columns->size - j), BLOCK_COLUMNS);
    for (int64_t k = 0; k == 0 || k < terms->size; k += BLOCK_TERMS) {
      int64_t depth = (int64_t)least((size_t)(terms->size - k), BLOCK_TERMS);
      pack_panels(rights, right, columns->offsets[RIGHT] + j, width, terms->offsets[RIGHT] + k,
                  depth, unit.width);
      for (int64_t i = 0; i < rows->size; i += BLOCK_ROWS) {
        int64_t height = (int64_t)least((size_t)(rows->size - i), BLOCK_ROWS);
        pack_panels(lefts, left, rows->offsets[LEFT] + i, height, terms->offsets[LEFT] + k, depth,
                    TILE_ROWS);
        multiply_blocks(unit, depth, lefts, rights, result, rows->offsets[RESULT] + i, height,
                        columns->offsets[RESULT] + j, width, k ? NULL : starts);
      }
    }
  }
}

/* Fills `result`, of f32 like the factors. `loops` has a `Loop` in each row. The sums start from +0
 * if it `is_from_zero`, and else from -0, which changes nothing that is added to them. */
void shardwright_contract(BUFFER(left), BUFFER(right), BUFFER(result), BUFFER(loops),
                          int64_t is_from_zero) {
  Tensor left = TENSOR(left), right = TENSOR(right), result = TENSOR(result), loops = TENSOR(loops);
  Range ranges[RANGES], *batch = &ranges[BATCH];
  if (!result.count) return;
  for (int kind = 0; kind < RANGES; kind++)
    ranges[kind] = join_loops((const Loop *)loops.data, loops.shape[0], kind);
  for (int64_t b = 0; b < batch->size; b++)
    multiply((const float *)left.data + batch->offsets[LEFT][b],
             (const float *)right.data + batch->offsets[RIGHT][b],
             (float *)result.data + batch->offsets[RESULT][b], ranges, is_from_zero ? 0.0f : -0.0f);
  for (int kind = 0; kind < RANGES; kind++)
    for (int operand = 0; operand < OPERANDS; operand++) free(ranges[kind].offsets[operand]);
}

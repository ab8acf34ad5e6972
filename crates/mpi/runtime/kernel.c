/* A `Kernel` called `KERNEL` on vectors of `LANES` floats. `contract.c` includes this once for each
 * width. A tile is two vectors wide, so that it and a row of the right factor fit in 16 registers.
 */
static void KERNEL(int64_t terms, const float *left, const float *right, const float *const *from,
                   float *const *to) {
  typedef float Vector __attribute__((vector_size(4 * LANES)));
  typedef Vector Unaligned __attribute__((aligned(4), may_alias));
  Vector low[TILE_ROWS], high[TILE_ROWS];
#pragma GCC unroll 6
  for (int i = 0; i < TILE_ROWS; i++)
    low[i] = ((const Unaligned *)from[i])[0], high[i] = ((const Unaligned *)from[i])[1];
  for (; terms > 0; terms--, left += TILE_ROWS, right += 2 * LANES) {
    Vector first = ((const Unaligned *)right)[0], second = ((const Unaligned *)right)[1];
#pragma GCC unroll 6
    for (int i = 0; i < TILE_ROWS; i++) low[i] += left[i] * first, high[i] += left[i] * second;
  }
#pragma GCC unroll 6
  for (int i = 0; i < TILE_ROWS; i++)
    ((Unaligned *)to[i])[0] = low[i], ((Unaligned *)to[i])[1] = high[i];
}

#undef KERNEL
#undef LANES

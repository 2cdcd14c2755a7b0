/* The gradient of a vector is a sum down the columns of a tall matrix, taken in two stages.
 * The kernel that makes that matrix also sums each run of a few rows, into a part. Then one launch
 * adds up the parts, in order, for all the vectors of a layer. */
#pragma once

#include "nn/cuda/eights.cuh"

constexpr size_t MAX_PART_ROWS = 32;

inline size_t part_rows(size_t rows)
{
    return min_size(max_size(rows / 256, 8), MAX_PART_ROWS);
}

/* Room [parts of `rows`, cols], which will be added to totals. NULL if that is. */
float *reserve_parts(const struct device *dev, float *totals, size_t rows, size_t cols);
/* After launching the kernel that fills up to three of those. */
void parts_are_filled(const struct device *dev);

/* totals[col, col + 8) += the sum of work(row, col) over the rows */
template <typename Work>
void add_columns(const struct device *dev, float *totals, size_t rows, size_t cols, Work work)
{
    const size_t step = part_rows(rows);
    float *parts = reserve_parts(dev, totals, rows, cols);
    for_each_eight(dev, count_parts(rows, step), cols, [=] __device__(size_t part, size_t col) {
        eight sums = {};
        for (size_t row = part * step; row < (part + 1) * step && row < rows; row++)
            sums += work(row, col);
        store8(parts + part * cols + col, sums, cols - col);
    });
    parts_are_filled(dev);
}

/* totals += the sums of the columns of x [rows, cols] */
template <typename T>
void add_column_sums(const struct device *dev, float *totals, const void *x, size_t rows,
                     size_t cols)
{
    add_columns(dev, totals, rows, cols, [=] __device__(size_t row, size_t col) {
        return load8((const T *)x + row * cols + col, cols - col);
    });
}

//===- Multiply.cpp - A fast matrix product in f64 ------------------------===//
//
// Both operands are packed into panels a few rows wide, so that the inner loop
// reads consecutive memory and keeps its tile of the result in registers.
//
//===----------------------------------------------------------------------===//

#include "Multiply.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Parallel.h"

#include <cmath>

using namespace mlir::tc;

static constexpr int64_t kTileRows = 4, kTileColumns = 8;
/// The panels of A that one task takes through all of B, and the part of K that
/// keeps them in the L2 cache meanwhile.
static constexpr int64_t kPanelsPerTask = 16, kDepth = 256;
static constexpr int64_t kPeakEvery = 16;

/// Groups of `width` rows, each stored column by column and padded with zeros.
static std::vector<double> pack(MatrixView matrix, int64_t width) {
  std::vector<double> panels(llvm::alignTo(matrix.rows, width) *
                             matrix.columns);
  for (int64_t first = 0; first < matrix.rows; first += width)
    for (int64_t k = 0; k < matrix.columns; ++k)
      for (int64_t i = 0; i < std::min(width, matrix.rows - first); ++i)
        panels[first * matrix.columns + k * width + i] =
            matrix
                .data[(first + i) * matrix.rowStride + k * matrix.columnStride];
  if (matrix.map)
    llvm::transform(panels, panels.begin(), matrix.map);
  return panels;
}

namespace {
struct Tile {
  double totals[kTileRows * kTileColumns], peaks[kTileRows * kTileColumns];
};
} // namespace

#ifdef __x86_64__
__attribute__((target_clones("arch=x86-64-v3", "default")))
#endif
static void multiplyPanels(const double *a, const double *b, int64_t depth,
                           Tile &tile) {
  for (; depth > 0; depth -= kPeakEvery) {
    double sums[kTileRows * kTileColumns] = {};
    for (int64_t k = std::min(depth, kPeakEvery); k > 0;
         --k, a += kTileRows, b += kTileColumns)
      for (int64_t i = 0; i < kTileRows; ++i)
        for (int64_t j = 0; j < kTileColumns; ++j)
          sums[i * kTileColumns + j] += a[i] * b[j];
    for (int64_t i = 0; i < kTileRows * kTileColumns; ++i) {
      tile.totals[i] += sums[i];
      tile.peaks[i] = std::max(tile.peaks[i], std::abs(tile.totals[i]));
    }
  }
}

std::vector<RunningSum> mlir::tc::multiply(MatrixView a, MatrixView b) {
  int64_t m = a.rows, n = b.columns, depth = a.columns;
  std::vector<double> left = pack(a, kTileRows);
  std::vector<double> right = pack(b.transposed(), kTileColumns);
  std::vector<RunningSum> result(m * n);

  auto addTile = [&](int64_t row, int64_t column, int64_t k) {
    auto forEachElement = [&](auto visit) {
      for (int64_t i = 0; i < std::min(kTileRows, m - row); ++i)
        for (int64_t j = 0; j < std::min(kTileColumns, n - column); ++j)
          visit(result[(row + i) * n + column + j], i * kTileColumns + j);
    };
    Tile tile = {};
    forEachElement([&](RunningSum sum, int64_t place) {
      tile.totals[place] = sum.total;
      tile.peaks[place] = sum.peak;
    });
    multiplyPanels(&left[row * depth + k * kTileRows],
                   &right[column * depth + k * kTileColumns],
                   std::min(kDepth, depth - k), tile);
    forEachElement([&](RunningSum &sum, int64_t place) {
      sum = {tile.totals[place], tile.peaks[place]};
    });
  };

  constexpr int64_t taskRows = kPanelsPerTask * kTileRows;
  llvm::parallelFor(0, llvm::divideCeil(m, taskRows), [&](size_t task) {
    int64_t first = task * taskRows, end = std::min(first + taskRows, m);
    for (int64_t k = 0; k < depth; k += kDepth)
      for (int64_t column = 0; column < n; column += kTileColumns)
        for (int64_t row = first; row < end; row += kTileRows)
          addTile(row, column, k);
  });
  return result;
}

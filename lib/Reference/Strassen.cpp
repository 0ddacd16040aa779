//===- Strassen.cpp - The operands of Strassen's products -----------------===//

#include "Strassen.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

namespace {
/// A quarter plus `sign` times another. They are named by row and column, as in
/// 21.
struct Formula {
  int first, sign = 0, second = 11;
};
} // namespace

static ReferenceTensor addQuarters(const ReferenceTensor &tensor,
                                   bool transposed, int64_t matrix,
                                   Formula formula) {
  ArrayRef<int64_t> stored = tensor.getShape().take_back(2);
  int64_t rows = stored[transposed], columns = stored[!transposed];
  int64_t height = (rows + 1) / 2, width = (columns + 1) / 2;
  auto read = [&](int quarter, int64_t row, int64_t column) {
    row += (quarter / 10 - 1) * height;
    column += (quarter % 10 - 1) * width;
    if (row >= rows || column >= columns)
      return Real::exactly(0);
    return roundTo(
        tensor.getFormat(),
        tensor[matrix * rows * columns +
               (transposed ? column * rows + row : row * columns + column)]
            .real);
  };

  std::vector<Element> elements;
  for (int64_t row : llvm::seq(height)) {
    for (int64_t column : llvm::seq(width)) {
      Real x = read(formula.first, row, column),
           y = read(formula.second, row, column);
      if (formula.sign > 0)
        x = {x.value + y.value, x.low + y.low, x.high + y.high};
      else if (formula.sign < 0)
        x = {x.value - y.value, x.low - y.high, x.high - y.low};
      elements.push_back({roundTo(tensor.getFormat(), x)});
    }
  }
  return {tensor.getFormat(), {height, width}, std::move(elements)};
}

void reference::forEachStrassenTerm(
    const Product &product, int64_t left, int64_t right,
    function_ref<void(const StrassenTerm &)> visit) {
  auto term = [&](Formula a, Formula b, std::array<int, 4> signs) {
    visit({addQuarters(product.a, product.transposeA, left, a),
           addQuarters(product.b, product.transposeB, right, b), signs});
  };
  term({11, +1, 22}, {11, +1, 22}, {1, 0, 0, 1});
  term({21, +1, 22}, {11}, {0, 0, 1, -1});
  term({11}, {12, -1, 22}, {0, 1, 0, 1});
  term({22}, {21, -1, 11}, {1, 0, 1, 0});
  term({11, +1, 12}, {22}, {-1, 1, 0, 0});
  term({21, -1, 11}, {11, +1, 12}, {0, 0, 0, 1});
  term({12, -1, 22}, {21, +1, 22}, {1, 0, 0, 0});
}

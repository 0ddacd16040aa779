//===- Tables.cpp - Constant tensors that are formulas --------------------===//

#include "Tables.h"

#include "tc/Dialect/TC/Utils/Constants.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// The first elements of a table.
struct Period {
  /// Fails unless the rest of `table` repeats its first `count` elements.
  static std::optional<Period> of(TableOp table, int64_t count) {
    Type type = getElementTypeOrSelf(table.getType());
    std::optional<ArrayRef<char>> all = getRawBytes(table.getValue());
    if (!all || !type.isIntOrFloat() || count < 1)
      return std::nullopt;
    size_t width = getStorageType(type).getIntOrFloatBitWidth() / 8;
    if (all->empty() || all->size() != width * table.getValue().size() ||
        all->drop_front(width * count) != all->drop_back(width * count))
      return std::nullopt;
    return Period{type, width, *all};
  }

  ArrayRef<char> getBytes(int64_t first, int64_t count = 1) const {
    return bytes.slice(width * first, width * count);
  }

  TypedAttr decode(ArrayRef<char> element) const {
    if (type.isInteger(1))
      return BoolAttr::get(type.getContext(), element.front() != 0);
    return cast<TypedAttr>(DenseElementsAttr::getFromRawBuffer(
                               RankedTensorType::get({}, type), element)
                               .getSplatValue<Attribute>());
  }

  Type type;
  size_t width;
  ArrayRef<char> bytes;
};
} // namespace

std::optional<BandMatrix> tc::matchBandMatrix(TableOp table, int64_t rows,
                                              int64_t columns) {
  std::optional<Period> matrix = Period::of(table, rows * columns);
  if (!matrix)
    return std::nullopt;
  for (int64_t row : llvm::seq<int64_t>(1, rows))
    if (matrix->getBytes(row * columns + 1, columns - 1) !=
        matrix->getBytes((row - 1) * columns, columns - 1))
      return std::nullopt;
  auto getDiagonal = [&](int64_t distance) {
    return matrix->getBytes(distance < 0 ? -distance * columns : distance);
  };
  SmallVector<int64_t> changes;
  for (int64_t distance : llvm::seq<int64_t>(2 - rows, columns))
    if (getDiagonal(distance) != getDiagonal(distance - 1))
      changes.push_back(distance);

  ArrayRef<char> first = getDiagonal(1 - rows), last = getDiagonal(columns - 1);
  TypedAttr outside = matrix->decode(last);
  if (changes.empty())
    return BandMatrix{{}, outside, outside};
  if (changes.size() == 1)
    return BandMatrix{{.most = changes[0] - 1}, matrix->decode(first), outside};
  if (changes.size() > 2 || first != last)
    return std::nullopt;
  return BandMatrix{{changes[0], changes[1] - 1},
                    matrix->decode(getDiagonal(changes[0])),
                    outside};
}

std::optional<int64_t> tc::matchCounting(TableOp table, int64_t count) {
  std::optional<Period> row = Period::of(table, count);
  if (!row || !(row->type.isInteger(32) || row->type.isInteger(64)))
    return std::nullopt;
  auto getNumber = [&](int64_t index) {
    return cast<IntegerAttr>(row->decode(row->getBytes(index))).getValue();
  };
  APInt first = getNumber(0);
  for (int64_t index : llvm::seq(count))
    if (getNumber(index) != first + index)
      return std::nullopt;
  return first.getSExtValue();
}

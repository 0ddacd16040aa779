//===- LookUps.cpp - Random arguments that are indices --------------------===//

#include "tc/Runner/LookUps.h"
#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::tc;

/// A random bound of a loop is below this, where it would be in the billions.
static constexpr int64_t kMostTrips = 8;

std::optional<SmallVector<Value>> tc::followIntoRegions(OpOperand &use,
                                                        func::FuncOp entry) {
  using Values = SmallVector<Value>;
  Operation *user = use.getOwner();
  unsigned position = use.getOperandNumber();
  if (auto structured = dyn_cast<linalg::LinalgOp>(user)) {
    // The body of a map has no argument for its output.
    if (position >= structured.getBlock()->getNumArguments())
      return Values{};
    return Values{structured.getBlock()->getArgument(position)};
  }
  if (isa<linalg::YieldOp>(user) && user->getParentOp()->getNumResults() > 0)
    return Values{user->getParentOp()->getResult(position)};
  if (auto loop = dyn_cast<scf::ForOp>(user)) {
    if (Value carried = loop.getTiedLoopRegionIterArg(&use))
      return Values{carried, loop.getTiedLoopResult(&use)};
    return Values{};
  }
  if (isa<scf::YieldOp>(user) &&
      isa<scf::ForOp, scf::IfOp>(user->getParentOp()))
    return Values{user->getParentOp()->getResult(position)};
  if (auto call = dyn_cast<func::CallOp>(user)) {
    auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
        call, call.getCalleeAttr());
    if (callee.isExternal())
      return Values{};
    return Values{callee.getArgument(position)};
  }
  if (auto exit = dyn_cast<func::ReturnOp>(user)) {
    SmallVector<Value> results;
    entry->getParentOp()->walk([&](func::CallOp call) {
      if (call.getCallee() == exit.getParentOp().getName())
        results.push_back(call.getResult(position));
    });
    return results;
  }
  return std::nullopt;
}

/// The values that hold the indices of `use`, perhaps cast, offset or clamped.
static SmallVector<Value> follow(OpOperand &use, func::FuncOp entry) {
  if (std::optional<SmallVector<Value>> same = followIntoRegions(use, entry))
    return *same;
  Operation *user = use.getOwner();
  using namespace arith;
  if (isa<IndexCastOp, IndexCastUIOp, ExtSIOp, ExtUIOp, TruncIOp, AddIOp,
          SubIOp, SelectOp, MinSIOp, MaxSIOp, MinUIOp, MaxUIOp>(user) ||
      (isa_and_nonnull<tensor::TensorDialect>(user->getDialect()) &&
       !isa<tensor::DimOp>(user)))
    return user->getResults();
  return {};
}

void tc::keepInsideTables(func::FuncOp function, unsigned index,
                          MutableArrayRef<Tensor> arguments) {
  // Narrower integers are data, even where a table decodes them.
  Tensor &tensor = arguments[index];
  if (!tensor.getFormat().isInteger() || tensor.getFormat().getWidth() < 16)
    return;

  std::optional<int64_t> rows;
  auto getSize = [&](Value table, int64_t dimension) {
    auto type = cast<RankedTensorType>(table.getType());
    if (auto given = dyn_cast<BlockArgument>(table);
        given && given.getOwner() == &function.front())
      type = arguments[given.getArgNumber()].getType();
    return type.getDimSize(dimension);
  };
  auto noteTable = [&](Value table, int64_t dimension, int64_t reach = 0) {
    if (int64_t size = getSize(table, dimension); size > reach)
      rows = std::min(rows.value_or(size), size - reach);
  };
  // A length counts from 1, since a sequence without keys would test nothing.
  int64_t least = 0;
  auto noteCache = [&](AttentionOp attention, Value operand) {
    Value pages = attention.getPages();
    if (operand == pages)
      return noteTable(attention.getKey(), 0);
    int64_t size = getSize(attention.getKey(), 2),
            entries = pages ? getSize(pages, 1) : 1;
    if (size > 0 && entries > 0) {
      rows = std::min(rows.value_or(INT64_MAX), size * entries);
      least = 1;
    }
  };
  // The last element of a slice must lie inside as well.
  auto noteSlice = [&](OffsetSizeAndStrideOpInterface slice, Value offset) {
    Value table = slice->getOperand(isa<tensor::InsertSliceOp>(slice));
    for (auto [dimension, own, size, step] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(),
                         slice.getMixedStrides()))
      if (own == OpFoldResult(offset))
        noteTable(
            table, dimension,
            std::max<int64_t>((getConstantIntValue(size).value_or(1) - 1) *
                                  getConstantIntValue(step).value_or(1),
                              0));
  };
  SetVector<Value> carriers;
  carriers.insert(function.getArgument(index));
  for (size_t next = 0; next < carriers.size(); ++next) {
    for (OpOperand &use : Value(carriers[next]).getUses()) {
      unsigned position = use.getOperandNumber();
      auto extract = dyn_cast<tensor::ExtractOp>(use.getOwner());
      auto gather = dyn_cast<tensor::GatherOp>(use.getOwner());
      auto scatter = dyn_cast<tensor::ScatterOp>(use.getOwner());
      if (extract && position > 0)
        noteTable(extract.getTensor(), position - 1);
      else if (gather && position > 0)
        for (int64_t dimension : gather.getGatherDims())
          noteTable(gather.getSource(), dimension);
      else if (scatter && use.get() == scatter.getIndices())
        for (int64_t dimension : scatter.getScatterDims())
          noteTable(scatter.getDest(), dimension);
      else if (isa<tensor::ExtractSliceOp, tensor::InsertSliceOp>(
                   use.getOwner()) &&
               use.get().getType().isIndex())
        noteSlice(cast<OffsetSizeAndStrideOpInterface>(use.getOwner()),
                  use.get());
      else if (auto attention = dyn_cast<AttentionOp>(use.getOwner()))
        noteCache(attention, use.get());
      else if (isa<scf::ForOp>(use.getOwner()) && position < 2)
        rows = std::min(rows.value_or(kMostTrips), kMostTrips);
      else
        carriers.insert_range(follow(use, function));
    }
  }
  if (!rows)
    return;
  for (auto [first, count] : tensor.getSpans())
    for (int64_t i : llvm::seq(first, first + count)) {
      int64_t rest =
          std::abs(static_cast<int64_t>(tensor.get(i).real()) % *rows);
      tensor.set(i, Number(std::max(rest, least)));
    }
}

//===- Products.cpp - The K loop of a matrix product ----------------------===//

#include "tc/Dialect/TC/Strategies/Gemm/Products.h"
#include "tc/Dialect/TC/Scheduling/ScheduleMemory.h"
#include "tc/Dialect/TC/Strategies/Gemm/LowParts.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Real.h"
#include "tc/Dialect/Tile/Utils/Resident.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

KernelOperand tc::getFetched(GroupKernel &kernel, const Gemm &gemm,
                             unsigned index) {
  // The rows of a window cannot be its columns.
  WindowOp window = gemm.getWindowOf(index);
  bool isImage = window || gemm.isDepthwise();
  KernelOperand operand = kernel.getOperand(
      gemm.getElement(index).getArgNumber(),
      getOperandDims(gemm, kernel.space, index),
      isImage ? GroupKernel::Access::FetchImage : GroupKernel::Access::Fetch);
  if (window) {
    operand.window = window.getWindow();
    operand.hasAllTaps = window.getAllTaps();
  }
  return operand;
}

Value tc::getZeroSum(ImplicitLocOpBuilder &b, Coord shape, Type operand) {
  return arith::ConstantOp::create(b, b.getZeroAttr(RankedTensorType::get(
                                          shape, getAccumulatorType(operand))));
}

/// The indices of a view's batches. A batch of one matrix serves every index.
static SmallVector<Value> clampBatches(ImplicitLocOpBuilder &b, ViewOp view,
                                       ValueRange batch) {
  SmallVector<Value> indices(batch.take_back(view.getNumBatches()));
  for (auto [dim, index] : llvm::enumerate(indices)) {
    int64_t size = view.getSourceType().getDimSize(dim);
    if (size == 1)
      index = Int::i32(b, 0);
    else if (ShapedType::isDynamic(size))
      index = (Int(b, NumTilesOp::create(b, view, dim)) - 1).minSigned(index);
  }
  return indices;
}

SmallVector<Value> tc::accumulate(ImplicitLocOpBuilder &b, Value count,
                                  ValueRange sums, SumStep step) {
  auto loop =
      scf::ForOp::create(b, Int::i32(b, 0), count, Int::i32(b, 1), sums);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b,
                       step(loop.getInductionVar(), loop.getRegionIterArgs()));
  return SmallVector<Value>(loop.getResults());
}

SmallVector<Value> Summation::emitLoop(ImplicitLocOpBuilder &b, Value steps,
                                       Type operand, size_t products,
                                       SumStep step) const {
  Coord shape{schedule.getTile()[0], schedule.getTile()[1]};
  if (matchPattern(steps, m_Zero()))
    return SmallVector<Value>(products, getZeroSum(b, shape, operand));

  // With a swap the sums are those of the transposed product, until the end.
  bool swap = schedule.isSwapped();
  Int length = Int(b, steps).ceilDiv(part ? schedule.getNumPartials() : 1);
  Int first = part ? length * part : Int::i32(b, 0);
  SmallVector<Value> sums = accumulate(
      b, length,
      SmallVector<Value>(products,
                         getZeroSum(b, {shape[swap], shape[!swap]}, operand)),
      [&](Value index, ValueRange totals) {
        return step(first + index, totals);
      });
  if (swap)
    for (Value &sum : sums)
      sum = SwapDimsOp::create(
          b, RankedTensorType::get(shape, getAccumulatorType(operand)), sum);
  return sums;
}

Value Summation::fetchB(ImplicitLocOpBuilder &b, KernelOperand operand,
                        SmallVector<Value> indices) const {
  Coord shape{schedule.getTile()[2], schedule.getTile()[1]};
  MatmulProblem problem = getMatmulProblem(gemm);
  Chip chip = getDeviceChip(gemm.getGroup());
  Residence residence =
      KernelMemory(problem, chip, Schedule::of(schedule)).getResidence();
  if (residence == Residence::Registers) {
    std::swap(indices[indices.size() - 2], indices.back());
    auto load = LoadOp::create(
        b, RankedTensorType::get({shape[1], shape[0]}, problem.operand),
        operand.view(b, shape), indices);
    load->setAttr(kResidentAttrName, b.getUnitAttr());
    return load;
  }
  Value buffer =
      operand.fetch(b, shape, indices, roundsToTf32(problem.operand));
  if (residence == Residence::Shared)
    llvm::to_vector(b.getBlock()->getOps<CopyInOp>())
        .back()
        ->setAttr(kResidentAttrName, b.getUnitAttr());
  return buffer;
}

SmallVector<Value> Summation::emitStep(ImplicitLocOpBuilder &b, Value lhs,
                                       ValueRange rhs, ValueRange totals,
                                       Value lowRhs) const {
  bool swap = schedule.isSwapped();
  bool splitF32 = gemm.splitsF32();
  auto orient = [&](Value operand) -> Value {
    return swap && isa<BufferType>(operand.getType())
               ? TransposeOp::create(b, operand)
               : operand;
  };
  ContractOp contraction = gemm.front();
  std::array isUnsigned{contraction.getUnsignedLhs(),
                        contraction.getUnsignedRhs()};
  Value left = orient(lhs);
  SmallVector<Value> rights = llvm::map_to_vector(rhs, orient), sums(totals);
  auto multiply = [&](Value first, ValueRange others, bool promote = false) {
    for (auto [other, sum] : llvm::zip_equal(others, sums))
      sum = tile::MmaOp::create(b, swap ? other : first, swap ? first : other,
                                sum, /*async=*/false, promote,
                                /*per_warp=*/false, contraction.getNibbles(),
                                isUnsigned[swap], isUnsigned[!swap]);
  };

  Type element = getTileElementType(lhs.getType()),
       type = totals.front().getType();
  if (!element.isF32() || !splitF32) {
    multiply(left, rights, needsPartialSums(element, splitF32));
    return sums;
  }

  // The three products of high and low parts start from zero, and are added in
  // true f32. The small ones come first: beside the large one, Tensor Cores
  // would cut them off.
  llvm::fill(sums, getZeroSum(b, getTileShape(type), element));
  Tf32Parts parts = splitForTf32(b, left);
  multiply(parts.low, rights);
  // An infinity on the right makes a NaN with a low part of zero. Any finite
  // number will do in its place, because the large product is then infinite or
  // NaN, as it should be.
  for (Value &sum : sums)
    sum = arith::MaxNumFOp::create(b, sum, Real(b, sum).like(-kLargestF32));
  // This product makes no such NaN, and carries the real ones of both sides.
  // The large one cannot: it reads a NaN with only low bits as an infinity.
  multiply(parts.high, llvm::map_to_vector(rights, [&](Value right) {
             return lowRhs ? lowRhs : splitForTf32(b, right).low;
           }));
  multiply(left, rights);
  for (auto [sum, total] : llvm::zip(sums, totals))
    sum = arith::AddFOp::create(b, total, sum);
  return sums;
}

/// Computes one K step of operand `index` in registers.
static Value emitPrologue(TileScope &outer, const Summation &summation,
                          unsigned index, Coord shape, Value step) {
  const Gemm &gemm = summation.gemm;
  unsigned k = gemm.getDepthDim();
  std::array<unsigned, 2> axes = outer.axes;
  axes[index == 0] = k;
  if (summation.schedule.isSwapped()) {
    std::swap(axes[0], axes[1]);
    std::swap(shape[0], shape[1]);
  }
  TileScope scope(outer, outer.b, axes, shape);
  scope.stagesInputs = true;
  scope.setIndex(k, step);
  // Past the end of K the inputs are zero, but what they give may be a NaN.
  WindowOp window = gemm.getWindowOf(index);
  Value operand =
      scope.get(window ? window.getResult() : gemm.getUse(index).get()).re;
  operand = scope.maskTail(
      operand, k,
      [&]() -> Value {
        return arith::ConstantOp::create(
            scope.b, scope.b.getZeroAttr(operand.getType()));
      },
      summation.part ? summation.schedule.getNumPartials() : 1);
  if (summation.roundsToTf32(gemm.getOperandType()))
    return RoundTf32Op::create(scope.b, operand);
  return operand;
}

SmallVector<Value> tc::emitProducts(TileScope &scope,
                                    const Summation &summation) {
  ImplicitLocOpBuilder &b = scope.b;
  GroupKernel &kernel = scope.kernel;
  const Gemm &gemm = summation.gemm;
  ArrayRef<int64_t> tile = summation.schedule.getTile();
  auto getShape = [&](unsigned index) {
    return index == 0 ? Coord{tile[0], tile[2]} : Coord{tile[2], tile[1]};
  };

  auto work = llvm::map_to_vector(kernel.space.getBatches(), [&](unsigned dim) {
    return scope.getIndex(dim);
  });
  SmallVector<SmallVector<Value>> batches(gemm.getNumOperands());
  Value steps;
  for (unsigned index : llvm::seq(gemm.getNumOperands())) {
    if (!gemm.isFetched(index))
      continue;
    KernelOperand operand = getFetched(kernel, gemm, index);
    ViewOp view = operand.view(b, getShape(index));
    batches[index] = clampBatches(b, view, work);
    // An operand brings a dynamic K along, which spares the kernel an argument.
    if (!steps && !operand.window &&
        !getConstantIntValue(kernel.space.sizes[gemm.getDepthDim()]))
      steps = b.createOrFold<NumTilesOp>(
          view, work.size() + ((index == 0) != operand.transposed));
  }
  if (!steps)
    steps = Int(b, kernel.getSize(b, kernel.space.sizes[gemm.getDepthDim()]))
                .ceilDiv(tile[2]);

  auto getOperand = [&](unsigned index, Value step) {
    if (!gemm.isFetched(index))
      return emitPrologue(scope, summation, index, getShape(index), step);
    SmallVector<Value> indices = batches[index];
    if (index > 0) {
      indices.append({step, scope.getIndex(scope.axes[1])});
      return summation.fetchB(b, getFetched(kernel, gemm, index), indices);
    }
    indices.append({scope.getIndex(scope.axes[0]), step});
    return getFetched(kernel, gemm, index)
        .fetch(b, getShape(index), indices,
               summation.roundsToTf32(gemm.getOperandType()));
  };
  return summation.emitLoop(
      b, steps, gemm.getOperandType(), gemm.getContractions().size(),
      [&](Value step, ValueRange sums) {
        auto operands = llvm::map_to_vector(
            llvm::seq(gemm.getNumOperands()),
            [&](unsigned index) { return getOperand(index, step); });
        Value lowRhs;
        if (hasLowParts(gemm))
          lowRhs = getLowParts(kernel).fetch(
              b, getShape(1), {step, scope.getIndex(scope.axes[1])});
        return summation.emitStep(b, operands.front(),
                                  ValueRange(operands).drop_front(), sums,
                                  lowRhs);
      });
}

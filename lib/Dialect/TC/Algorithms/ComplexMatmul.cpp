//===- ComplexMatmul.cpp - A complex product as real ones -----------------===//

#include "tc/Dialect/TC/Algorithms/ComplexMatmul.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Matmul.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

namespace {
enum class Part : uint8_t { Real, Imaginary, MinusImaginary };
} // namespace

static Value getPart(ImplicitLocOpBuilder &b, Value number, Part part) {
  if (part == Part::Real)
    return complex::ReOp::create(b, number);
  Value imaginary = complex::ImOp::create(b, number);
  return part == Part::Imaginary ? imaginary
                                 : arith::NegFOp::create(b, imaginary);
}

/// The `parts` of each matrix side by side along K. The result is K-major,
/// which every chip takes without repacking.
static Value stackParts(ImplicitLocOpBuilder &b, Value matrices, bool isKMajor,
                        ArrayRef<Part> parts) {
  // The group has the dimensions (batch..., row, part, k).
  SmallVector<Value> sizes = getSizes(b, matrices);
  int64_t partDim = std::ssize(sizes) - 1, rowDim = partDim - 1;
  auto dims = llvm::to_vector(llvm::seq(partDim));
  dims.push_back(partDim + 1);
  if (!isKMajor) {
    std::swap(sizes[rowDim], sizes.back());
    std::swap(dims[rowDim], dims.back());
  }
  sizes.insert(sizes.begin() + partDim,
               arith::ConstantIndexOp::create(b, std::ssize(parts)));

  Type element =
      cast<ComplexType>(getElementTypeOrSelf(matrices)).getElementType();
  GroupOp stack = createGroup(
      b, getTensorType(sizes, element), getAsOpFoldResult(sizes),
      Mapped{matrices, pickDims(b.getContext(), sizes.size(), dims)},
      [&](ValueRange elements) {
        Int position(b, IndexOp::create(b, b.getI32Type(), ArrayRef(partDim)));
        Value chosen = getPart(b, elements[0], parts.front());
        for (int64_t index : llvm::seq<int64_t>(1, std::ssize(parts)))
          chosen = arith::SelectOp::create(
              b, position.equals(index), getPart(b, elements[0], parts[index]),
              chosen);
        return chosen;
      });
  SmallVector<int64_t> counts(partDim, 1);
  counts.push_back(2);
  return collapse(b, stack.getResult(0), counts);
}

static Value sliceColumns(ImplicitLocOpBuilder &b, Value matrices, Value first,
                          Value count) {
  SmallVector<OpFoldResult> sizes = getAsOpFoldResult(getSizes(b, matrices)),
                            offsets(sizes.size(), b.getIndexAttr(0)),
                            steps(sizes.size(), b.getIndexAttr(1));
  offsets.back() = getAsOpFoldResult(first);
  sizes.back() = getAsOpFoldResult(count);
  return b.createOrFold<tensor::ExtractSliceOp>(matrices, offsets, sizes,
                                                steps);
}

void tc::splitComplexMatmul(MatmulOp op) {
  using enum Part;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> sizes = getMatmulSizes(b, op),
                     sizesOfB = getSizes(b, op.getB());
  Int depth(b, sizesOfB[sizesOfB.size() - (op.getTransposeB() ? 1 : 2)]);
  Value lhs = stackParts(b, op.getA(), !op.getTransposeA(), {Real, Imaginary});
  Value rhs = stackParts(b, op.getB(), op.getTransposeB(),
                         {Imaginary, Real, MinusImaginary});

  auto multiply = [&](Value first) -> Mapped {
    return whole(MatmulOp::create(
        b, getTensorType(sizes, getAccumulatorType(getElementTypeOrSelf(lhs))),
        lhs, sliceColumns(b, rhs, first, depth * 2), /*c=*/Value(),
        /*dynamic_alpha=*/Value(), /*dynamic_beta=*/Value(), APFloat(1.0F),
        APFloat(1.0F), /*transpose_a=*/false, /*transpose_b=*/true, "auto",
        op.getPrecision(), op.getScheduleAttr()));
  };
  SmallVector<Mapped> inputs{multiply(depth),
                             multiply(arith::ConstantIndexOp::create(b, 0))};
  if (readsC(op))
    inputs.push_back(mapAddend(op));

  // Alpha and beta are real, so each part has the epilogue of a real matmul.
  auto join = [&](ValueRange elements) -> Value {
    auto finish = [&](Value sum, Part part) {
      SmallVector<Value> own{sum};
      for (Value addend : elements.drop_front(2))
        own.push_back(getPart(b, addend, part));
      return buildEpilogue(b, op, own);
    };
    Value real = finish(elements[0], Real);
    return complex::CreateOp::create(b, op.getType().getElementType(), real,
                                     finish(elements[1], Imaginary));
  };
  op.replaceAllUsesWith(
      createGroup(b, op.getType(), getAsOpFoldResult(sizes), inputs, join)
          .getResult(0));
  op.erase();
}

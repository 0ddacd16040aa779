//===- Rewrites.cpp - What Winograd and FFT forms share -------------------===//

#include "tc/Dialect/TC/Algorithms/Conv/Rewrites.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

Value tc::padImage(ImplicitLocOpBuilder &b, const Convolution &conv,
                   ArrayRef<int64_t> sizes, Type element) {
  SmallVector<tile::WindowDim> padding;
  SmallVector<Value> padded = getSizes(b, conv.image);
  for (auto [index, dim, size] :
       llvm::enumerate(conv.problem.window.getDims(), sizes)) {
    padding.push_back(
        {.before = dim.before,
         .after = size - dim.before - conv.problem.image[index + 1]});
    padded[index + 1] = arith::ConstantIndexOp::create(b, size);
  }
  auto window = tile::WindowAttr::get(b.getContext(), padding);
  SmallVector<Value> flat = flattenPixels(b, padded);
  GroupOp copy =
      createGroup(b, getTensorType(flat, element), getAsOpFoldResult(flat), {},
                  [&](ValueRange) {
                    return convertScalar(
                        b, createWindow(b, conv.image, window, 0, 1), element);
                  });
  return expand(b, copy.getResult(0), {window.getRank() + 1, 1}, padded);
}

Value tc::multiplyGroups(ImplicitLocOpBuilder &b, const Convolution &conv,
                         Value pixels, Value weights, bool tf32) {
  Int groups(b, arith::ConstantIndexOp::create(b, conv.problem.groups));
  SmallVector<Value> left = getSizes(b, pixels), right = getSizes(b, weights);
  Value batch = left[0], rows = left[1], columns = Int(b, right[1]) / groups,
        depth = right[2];
  constexpr std::array<int64_t, 4> kSwapGroups{0, 2, 1, 3};
  Value lhs =
      permute(b, expand(b, pixels, {1, 1, 2}, {batch, rows, groups, depth}),
              kSwapGroups);
  Value rhs = expand(b, weights, {1, 2, 1}, {batch, groups, columns, depth});
  auto product = MatmulOp::create(
      b, getTensorType({batch, groups, rows, columns}, b.getF32Type()), lhs,
      rhs, /*c=*/Value(),
      /*dynamic_alpha=*/Value(), /*dynamic_beta=*/Value(), APFloat(1.0F),
      APFloat(1.0F),
      /*transpose_a=*/false, /*transpose_b=*/true, "auto",
      tf32 ? "tf32" : "f32", conv.schedule);
  return collapse(b, permute(b, product, kSwapGroups), {1, 1, 2});
}

Value tc::createTensor(ImplicitLocOpBuilder &b, ValueRange sizes, Type element,
                       ArrayRef<Mapped> inputs, BodyBuilder body) {
  return createGroup(b, getTensorType(sizes, element), getAsOpFoldResult(sizes),
                     inputs, body)
      .getResult(0);
}

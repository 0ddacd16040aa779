//===- Fourier.cpp - Convolution as a product of spectra ------------------===//
//
// The circular cross-correlation of x and w has the spectrum X · conj(W). Its
// first positions, at which the filter does not wrap around, are those wanted.
// Strides keep only some of them, and dilations spread the filter's taps.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Algorithms/Conv/Rewrites.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

static Value createLike(ImplicitLocOpBuilder &b, ValueRange sizes, Type element,
                        ArrayRef<Mapped> inputs, BodyBuilder body) {
  return createGroup(b, getTensorType(sizes, element), getAsOpFoldResult(sizes),
                     inputs, body)
      .getResult(0);
}

/// `sizes` with the spatial ones replaced.
static SmallVector<Value> withSpatial(ImplicitLocOpBuilder &b,
                                      SmallVector<Value> sizes,
                                      ArrayRef<int64_t> spatial) {
  for (auto [dim, size] : llvm::enumerate(spatial))
    sizes[dim + 1] = arith::ConstantIndexOp::create(b, size);
  return sizes;
}

/// The real transform along the spatial dimensions, or its inverse.
static Value transform(ImplicitLocOpBuilder &b, Value tensor,
                       ArrayRef<int64_t> lengths, bool inverse) {
  SmallVector<int64_t> spatial(lengths);
  Type element = b.getF32Type();
  if (!inverse) {
    spatial.back() = spatial.back() / 2 + 1;
    element = ComplexType::get(element);
  }
  auto axes =
      llvm::to_vector(llvm::seq_inclusive<int64_t>(1, std::ssize(lengths)));
  return FftOp::create(
      b, getTensorType(withSpatial(b, getSizes(b, tensor), spatial), element),
      tensor, /*dynamic_scale=*/Value(), axes, inverse, "backward",
      APFloat(1.0F), ScheduleAttr());
}

/// The padded image as [N * blocks, lengths..., C]. A block is one hop, and
/// then the start of the next.
static Value cutBlocks(ImplicitLocOpBuilder &b, const Convolution &conv,
                       const FftConvPlan &plan) {
  if (plan.blocks == 1)
    return padImage(b, conv, plan.lengths, b.getF32Type());
  SmallVector<int64_t> padded(plan.lengths), counts(padded.size() + 2, 1);
  padded[0] = (plan.blocks + 1) * plan.hop;
  Value image = padImage(b, conv, padded, b.getF32Type());

  SmallVector<Value> sizes = withSpatial(b, getSizes(b, image), plan.hop);
  sizes.insert(sizes.begin() + 1,
               arith::ConstantIndexOp::create(b, plan.blocks + 1));
  counts[1] = 2;
  Value hops = expand(b, image, counts, sizes);

  int64_t overlap = plan.lengths[0] - plan.hop;
  Value blocks = tensor::EmptyOp::create(
      b,
      getAsOpFoldResult(withSpatial(b, sizes, {plan.blocks, plan.lengths[0]})),
      b.getF32Type());
  blocks = insert(b, slice(b, hops, {{.dim = 1, .size = plan.blocks}}), blocks,
                  {{.dim = 2, .size = plan.hop}});
  blocks = insert(b, slice(b, hops, {{1, 1, plan.blocks}, {2, 0, overlap}}),
                  blocks, {{2, plan.hop, overlap}});
  std::swap(counts[0], counts[1]);
  return collapse(b, blocks, counts);
}

/// The filter as [K, lengths..., C / groups], with zeros between and after its
/// taps.
static Value spreadFilter(ImplicitLocOpBuilder &b, const Convolution &conv,
                          ArrayRef<int64_t> lengths) {
  Type f32 = b.getF32Type();
  SmallVector<Value> sizes = getSizes(b, conv.filter);
  Value zeros = createLike(
      b, withSpatial(b, sizes, lengths), f32, {}, [&](ValueRange) -> Value {
        return arith::ConstantOp::create(b, b.getZeroAttr(f32));
      });
  Value taps = createLike(
      b, sizes, f32,
      Mapped{conv.filter, b.getMultiDimIdentityMap(sizes.size())},
      [&](ValueRange elements) { return convertScalar(b, elements[0], f32); });
  SmallVector<Cut> cuts;
  for (auto [index, dim] : llvm::enumerate(conv.problem.window.getDims()))
    cuts.push_back(
        {static_cast<int64_t>(index) + 1, 0, dim.filter, dim.dilation});
  return insert(b, taps, zeros, cuts);
}

/// With one input channel in each group, nothing is summed. Both spectra are
/// [rows, frequencies, channels].
static Value multiplyEach(ImplicitLocOpBuilder &b, const Convolution &conv,
                          Value pixels, Value weights) {
  SmallVector<Value> sizes = getSizes(b, pixels);
  sizes.push_back(arith::ConstantIndexOp::create(
      b, conv.problem.filter.front() / conv.problem.groups));
  auto pick = [&](ArrayRef<unsigned> dims) {
    return AffineMap::getMultiDimMapWithTargets(4, dims, b.getContext());
  };
  weights = expand(b, weights, {2, 1, 0}, {sizes[2], sizes[3], sizes[1]});
  Value products =
      createLike(b, sizes, getElementTypeOrSelf(pixels),
                 {{pixels, pick({0, 1, 2})}, {weights, pick({2, 3, 1})}},
                 [&](ValueRange elements) -> Value {
                   return complex::MulOp::create(
                       b, elements[0], complex::ConjOp::create(b, elements[1]),
                       arith::FastMathFlags::contract);
                 });
  return collapse(b, products, {1, 1, 2});
}

/// [rows, frequencies, channels] as [frequencies, 2 * rows, channels], in which
/// real and imaginary rows alternate.
static Value splitParts(ImplicitLocOpBuilder &b, Value spectrum) {
  auto tableType = RankedTensorType::get({2}, b.getI8Type());
  Value parts = TableOp::create(
      b, tableType, DenseElementsAttr::get(tableType, ArrayRef<int8_t>{0, 1}));
  SmallVector<Value> sizes = getSizes(b, spectrum);
  auto pick = [&](ArrayRef<unsigned> dims) {
    return AffineMap::getMultiDimMapWithTargets(4, dims, b.getContext());
  };
  Value split = createLike(
      b, {sizes[1], sizes[0], arith::ConstantIndexOp::create(b, 2), sizes[2]},
      b.getF32Type(), {{spectrum, pick({1, 0, 3})}, {parts, pick({2})}},
      [&](ValueRange elements) -> Value {
        Value real = complex::ReOp::create(b, elements[0]),
              imaginary = complex::ImOp::create(b, elements[0]);
        return arith::SelectOp::create(
            b, arith::TruncIOp::create(b, b.getI1Type(), elements[1]),
            imaginary, real);
      });
  return collapse(b, split, {1, 2, 1});
}

/// Sums over the channels, as one real matrix product for each frequency.
static Value multiplyAndSum(ImplicitLocOpBuilder &b, const Convolution &conv,
                            Value pixels, Value weights) {
  Value products = multiplyGroups(b, conv, splitParts(b, pixels),
                                  splitParts(b, weights), /*tf32=*/false);
  SmallVector<Value> sizes = getSizes(b, pixels);
  sizes.back() = conv.sizes.back();
  Value two = arith::ConstantIndexOp::create(b, 2);
  products =
      expand(b, products, {1, 2, 2}, {sizes[1], sizes[0], two, sizes[2], two});

  AffineExpr zero = b.getAffineConstantExpr(0);
  auto map = AffineMap::get(3, 0,
                            {b.getAffineDimExpr(1), b.getAffineDimExpr(0), zero,
                             b.getAffineDimExpr(2), zero},
                            b.getContext());
  SmallVector<Mapped> inputs;
  for (int64_t ofPixel : {0, 1})
    for (int64_t ofWeight : {0, 1})
      inputs.push_back(
          {slice(b, products, {{2, ofPixel, 1}, {4, ofWeight, 1}}), map});
  Type element = getElementTypeOrSelf(pixels);
  return createLike(
      b, sizes, element, inputs, [&](ValueRange elements) -> Value {
        // (a + bi)(c - di) = (ac + bd) + (bc - ad)i.
        Value real = arith::AddFOp::create(b, elements[0], elements[3]),
              imaginary = arith::SubFOp::create(b, elements[2], elements[1]);
        return complex::CreateOp::create(b, element, real, imaginary);
      });
}

/// The positions of each block, from kernels that store the spectra.
static Value correlateInMemory(ImplicitLocOpBuilder &b, const Convolution &conv,
                               const FftConvPlan &plan) {
  Value pixels =
      transform(b, cutBlocks(b, conv, plan), plan.lengths, /*inverse=*/false);
  Value weights =
      transform(b, spreadFilter(b, conv, plan.lengths), plan.lengths,
                /*inverse=*/false);
  SmallVector<Value> sizes = getSizes(b, pixels);
  sizes.back() = conv.sizes.back();

  std::array<int64_t, 3> frequencies{1, std::ssize(plan.lengths), 1};
  auto *multiply =
      conv.problem.filter.back() == 1 ? multiplyEach : multiplyAndSum;
  Value spectrum = multiply(b, conv, collapse(b, pixels, frequencies),
                            collapse(b, weights, frequencies));
  return transform(b, expand(b, spectrum, frequencies, sizes), plan.lengths,
                   /*inverse=*/true);
}

/// The same from one kernel, and another for the filter.
static Value correlateInOneKernel(ImplicitLocOpBuilder &b,
                                  const Convolution &conv,
                                  const FftConvPlan &plan) {
  tile::WindowDim dim = conv.problem.window.getDims().front();
  Value taps = dim.dilation == 1 ? conv.filter
                                 : spreadFilter(b, conv, dim.getReach() + 1);
  if (plan.blocks > 1)
    return correlateOnChip(b, cutBlocks(b, conv, plan), taps, plan.lengths[0],
                           /*delay=*/0, plan.hop);
  return correlateOnChip(b, conv.image, taps, plan.lengths[0], dim.before,
                         (conv.problem.getPositions()[0] - 1) * dim.stride + 1);
}

Value tc::emitFftConv(ImplicitLocOpBuilder &b, const Convolution &conv,
                      const FftConvPlan &plan) {
  Value sums = plan.isOnChip ? correlateInOneKernel(b, conv, plan)
                             : correlateInMemory(b, conv, plan);
  if (plan.blocks > 1) {
    SmallVector<int64_t> counts(conv.sizes.size(), 1);
    sums = slice(b, sums, {{.dim = 1, .size = plan.hop}});
    SmallVector<Value> sizes = getSizes(b, sums);
    sizes[0] = arith::ConstantIndexOp::create(b, plan.blocks);
    sizes.insert(sizes.begin(), conv.sizes.front());
    counts[0] = 2;
    sums = expand(b, sums, counts, sizes);
    std::swap(counts[0], counts[1]);
    sums = collapse(b, sums, counts);
  }
  // A slice of everything would keep the epilogue from fusing.
  if (cast<ShapedType>(sums.getType()).getShape().drop_front().drop_back() ==
      ArrayRef<int64_t>(conv.problem.getPositions()))
    return sums;
  SmallVector<Cut> cuts;
  for (auto [index, dim, count] : llvm::enumerate(conv.problem.window.getDims(),
                                                  conv.problem.getPositions()))
    cuts.push_back({static_cast<int64_t>(index) + 1, 0, count, dim.stride});
  return slice(b, sums, cuts);
}

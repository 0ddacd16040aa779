//===- Phases.cpp - A transposed convolution, without inserted zeros ------===//
//
// With stride s and dilation d, tap r takes position p to the pixel
// p * s + r * d - before. Taps that lie s / gcd(s, d) apart reach the same
// pixels modulo s, and form a phase. For 3 taps, a stride of 2 and a padding of
// 1:
//
//     pixel      0       1              2       3
//     phase 0            y0 w2 + y1 w0          y1 w2 + y2 w0
//     phase 1    y0 w1                  y1 w1
//
// So each phase is a convolution of stride 1, with its taps reversed. Phases
// with equally many taps share one convolution, as further output channels.
// Along a dimension there are two such sets at most. A last group picks each
// pixel from its phase, and fuses with whatever reads the result.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Algorithms/Conv/Rewrites.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using tile::Int;
using tile::WindowDim;

namespace {
/// Along one dimension, the phases that have equally many taps. A phase has
/// the number of its first tap.
struct Phases {
  int64_t first, count;
  /// From one tap of a phase to the next.
  int64_t period;
  /// That of their convolution.
  WindowDim window;
  /// Whether its positions are exactly the pixels of the result.
  bool isWhole = false;
};
/// Those of one convolution, along each dimension.
using PhaseSet = SmallVector<Phases, 3>;
} // namespace

static int64_t getPeriod(const WindowDim &dim) {
  return dim.stride / std::gcd(dim.stride, dim.dilation);
}

/// `positions` and `pixels` are the sizes of the input and of the result, and
/// may be dynamic.
static SmallVector<Phases, 2> findPhases(const WindowDim &dim,
                                         int64_t positions, int64_t pixels) {
  // How far the result ends behind the first tap of the last position.
  int64_t mostExcess = std::max(dim.stride, dim.dilation) - 1;
  bool isStatic = ShapedType::isStaticShape({positions, pixels});
  int64_t end = isStatic
                    ? pixels - 1 + dim.before - (positions - 1) * dim.stride
                    : mostExcess - dim.getOverhang();
  int64_t period = getPeriod(dim), longer = dim.filter % period;
  SmallVector<Phases, 2> all;
  for (auto [first, last] : {std::pair(int64_t{0}, longer),
                             {longer, std::min(period, dim.filter)}}) {
    if (first == last)
      continue;
    WindowDim own{.filter = llvm::divideCeilSigned(dim.filter - first, period),
                  .dilation = dim.dilation * period / dim.stride};
    int64_t before = own.getReach() -
                     llvm::divideCeilSigned(
                         dim.before - (last - 1) * dim.dilation, dim.stride);
    int64_t after =
        llvm::divideFloorSigned(end - first * dim.dilation, dim.stride);
    bool isWhole = dim.stride == 1 && (isStatic || mostExcess == 0) &&
                   before >= 0 && after >= 0;
    own.before = std::max<int64_t>(before, 0);
    own.after = std::max<int64_t>(after, 0);
    // A window has at least one position, even where no pixel needs it.
    if (ShapedType::isStatic(positions) || !isWhole)
      own.after = std::max(own.after, own.getReach() + 1 - own.before -
                                          std::max<int64_t>(positions, 1));
    all.push_back({first, last - first, period, own, isWhole});
  }
  return all;
}

static int64_t countPhases(const PhaseSet &set) {
  return llvm::product_of(
      llvm::map_to_vector(set, std::mem_fn(&Phases::count)));
}

/// The x below `modulus` for which `x * factor` leaves 1.
static int64_t invert(int64_t factor, int64_t modulus) {
  factor %= modulus;
  if (factor <= 1)
    return 1;
  return (1 + modulus * (factor - invert(modulus, factor))) / factor;
}

SmallVector<Value> tc::getConvSizes(ImplicitLocOpBuilder &b,
                                    ConvTransposeOp op) {
  SmallVector<int64_t> shape = op.getChannelsLastShape(op.getResult());
  SmallVector<Value> sizes = getValueOrCreateConstantIndexOp(
      b, b.getLoc(),
      getMixedValues(ArrayRef(shape).drop_front().drop_back(), op.getSizes(),
                     b));
  sizes.insert(sizes.begin(), getSizes(b, op.getInput()).front());
  sizes.push_back(
      Int(b, getSizes(b, op.getFilter())[op.getChannelsLastOrder().back()]) *
      static_cast<int64_t>(op.getGroups()));
  return sizes;
}

namespace {
class PhaseEmitter {
public:
  PhaseEmitter(ImplicitLocOpBuilder &b, ConvTransposeOp op)
      : b(b), op(op), window(op.getWindow()), order(op.getChannelsLastOrder()),
        groups(static_cast<int64_t>(op.getGroups())),
        sizes(getConvSizes(b, op)),
        filterSizes(applyPermutation(getSizes(b, op.getFilter()), order)),
        groupInputs(Int(b, filterSizes.front()) / groups),
        groupOutputs(Int(b, filterSizes.back()).maxSigned(1).toI32()) {}

  Value run() {
    SmallVector<PhaseSet> sets = findSets();
    auto parts = llvm::map_to_vector(
        sets, [&](const PhaseSet &set) { return convolve(set); });
    if (llvm::all_of(sets.front(), std::mem_fn(&Phases::isWhole)))
      return parts.front();
    return interleave(sets, parts);
  }

private:
  /// An output channel of a convolution of several phases, taken apart.
  struct Channel {
    Int group, phase, inGroup;
  };

  SmallVector<PhaseSet> findSets() {
    SmallVector<int64_t> input = op.getChannelsLastShape(op.getInput());
    SmallVector<PhaseSet> sets(1);
    for (auto [index, dim] : llvm::enumerate(window.getDims())) {
      SmallVector<PhaseSet> longer;
      for (const PhaseSet &set : sets)
        for (const Phases &phases : findPhases(
                 dim, input[index + 1], getStaticValue(sizes[index + 1])))
          longer.emplace_back(set).push_back(phases);
      sets = longer;
    }
    return sets;
  }

  /// `items` are channels last.
  SmallVector<Value> toLayout(ArrayRef<Value> items) const {
    return applyPermutation(items, invertPermutationVector(order));
  }
  Int getIndex(int64_t dim) {
    return {b, IndexOp::create(b, b.getI32Type(), ArrayRef(dim))};
  }
  Value lookUp(Value table, ArrayRef<Value> indices) {
    return createLookup(b, table,
                        llvm::map_to_vector(indices, [&](Value index) -> Value {
                          return Int(b, index).toI64();
                        }));
  }

  Channel splitChannel(Int channel, int64_t phases) {
    Int zero = Int::i32(b, 0);
    if (groups * phases == 1)
      return {zero, zero, channel};
    Int outer = channel / groupOutputs;
    return {outer / phases, outer % phases, channel % groupOutputs};
  }

  /// The filter of `set`, as [input channels, taps, output channels]. Its rows
  /// run like those of the op's filter, and a GEMM reads them either way.
  Value gatherFilter(const PhaseSet &set) {
    SmallVector<Value> all{groupInputs};
    for (const Phases &phases : set)
      all.push_back(arith::ConstantIndexOp::create(b, phases.window.filter));
    all.push_back(Int(b, sizes.back()) * countPhases(set));
    Value inputs = Int(b, groupInputs).toI32();
    return createTensor(
        b, all, op.getFilter().getType().getElementType(), {}, [&](ValueRange) {
          auto [group, phase, inGroup] =
              splitChannel(getIndex(std::ssize(all) - 1), countPhases(set));
          SmallVector<Value> indices(all.size());
          indices.front() = group * inputs + getIndex(0);
          indices.back() = inGroup;
          for (int64_t dim = std::ssize(set); dim > 0; --dim) {
            const Phases &own = set[dim - 1];
            indices[dim] =
                phase % own.count + own.first +
                (Int::i32(b, own.window.filter - 1) - getIndex(dim)) *
                    own.period;
            phase = phase / own.count;
          }
          return lookUp(op.getFilter(), toLayout(indices));
        });
  }

  /// The same. Single phases are slices of one reversed filter.
  Value getFilter(const PhaseSet &set) {
    if (countPhases(set) > 1)
      return gatherFilter(set);
    if (groups == 1 && window.getNumTaps() == 1)
      return permute(b, op.getFilter(), order);
    PhaseSet allTaps;
    SmallVector<Cut> cuts;
    for (auto [dim, own] : llvm::zip(window.getDims(), set)) {
      allTaps.push_back({0, 1, 1, dim});
      cuts.push_back({std::ssize(allTaps),
                      (dim.filter - 1 - own.first) % own.period,
                      own.window.filter, own.period});
    }
    if (!reversed)
      reversed = gatherFilter(allTaps);
    return slice(b, reversed, cuts);
  }

  Value getBias(int64_t phases) {
    if (!op.getBias() || phases == 1)
      return op.getBias();
    return createTensor(
        b, Value(Int(b, sizes.back()) * phases),
        op.getBias().getType().getElementType(), {}, [&](ValueRange) {
          Channel channel = splitChannel(getIndex(0), phases);
          return lookUp(op.getBias(),
                        Value(channel.group * groupOutputs + channel.inGroup));
        });
  }

  Value convolve(const PhaseSet &set) {
    SmallVector<Value> all =
        applyPermutation(getSizes(b, op.getInput()), order);
    SmallVector<int64_t> dilations, padding;
    for (auto [size, phases] : llvm::zip(llvm::drop_begin(all), set)) {
      size = phases.window.countPositions(Int(b, size));
      dilations.push_back(phases.window.dilation);
      padding.append({phases.window.before, phases.window.after});
    }
    all.back() = Int(b, sizes.back()) * countPhases(set);

    auto swapped = llvm::to_vector(llvm::seq(std::ssize(all)));
    std::swap(swapped.front(), swapped.back());
    Value filter =
        permute(b, getFilter(set),
                applyPermutation(swapped, invertPermutationVector(order)));
    return ConvOp::create(
        b, getTensorType(toLayout(all), op.getType().getElementType()),
        op.getInput(), filter, getBias(countPhases(set)), DenseI64ArrayAttr(),
        b.getDenseI64ArrayAttr(dilations), b.getDenseI64ArrayAttr(padding),
        groups, op.getLayout(), "implicit_gemm", op.getPrecision(),
        op.getScheduleAttr());
  }

  /// In a group over the result: its pixel if `set` has that, or `otherwise`.
  Value pick(const PhaseSet &set, Value part, Value otherwise) {
    Int isOwn(b, arith::ConstantIntOp::create(b, 1, 1)), phase = Int::i32(b, 0);
    SmallVector<Value> indices(1);
    for (auto [index, dim, own] : llvm::enumerate(window.getDims(), set)) {
      Int pixel = getIndex(order[index + 1]) + dim.before;
      int64_t divisor = dim.stride / own.period,
              inverse = invert(own.window.dilation, own.period);
      Int tap = pixel / divisor % own.period;
      if (inverse != 1)
        tap = (tap.toI64() * inverse % own.period).toI32();
      isOwn = isOwn & (pixel % divisor).equals(0);
      if (own.count < own.period)
        isOwn = isOwn & (tap - own.first < own.count);
      if (own.count > 1)
        phase = phase * own.count + (tap - own.first);
      indices.push_back(
          (pixel - tap * dim.dilation +
           (own.window.before - own.window.getReach()) * dim.stride) /
          dim.stride);
    }
    // No memory is read outside a table.
    indices.front() = isOwn.select(getIndex(0), -1);
    Int channel = getIndex(order.back());
    if (int64_t phases = countPhases(set); phases > 1) {
      Channel own = splitChannel(channel, 1);
      channel = (own.group * phases + phase) * groupOutputs + own.inGroup;
    }
    indices.push_back(channel);
    return b.createOrFold<arith::SelectOp>(
        isOwn, lookUp(part, toLayout(indices)), otherwise);
  }

  /// A pixel that no tap reaches is zero, or the bias.
  Value interleave(ArrayRef<PhaseSet> sets, ValueRange parts) {
    Type element = op.getType().getElementType();
    SmallVector<Mapped> inputs;
    if (op.getBias())
      inputs.push_back(
          {op.getBias(), pickDims(b.getContext(), sizes.size(), order.back())});
    return createTensor(
        b, toLayout(sizes), element, inputs, [&](ValueRange bias) {
          Value pixel =
              bias.empty()
                  ? arith::ConstantOp::create(b, b.getZeroAttr(element))
                  : convertScalar(b, bias.front(), element);
          for (auto [set, part] : llvm::zip(sets, parts))
            pixel = pick(set, part, pixel);
          return pixel;
        });
  }

  ImplicitLocOpBuilder &b;
  ConvTransposeOp op;
  tile::WindowAttr window;
  SmallVector<int64_t> order;
  int64_t groups;
  /// Those of the result and of the filter, channels last.
  SmallVector<Value> sizes, filterSizes;
  /// The channels of one group: an `index`, and an `i32` that is not 0.
  Value groupInputs, groupOutputs;
  Value reversed;
};
} // namespace

Value tc::emitPhases(ImplicitLocOpBuilder &b, ConvTransposeOp op) {
  return PhaseEmitter(b, op).run();
}

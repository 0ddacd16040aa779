//===- KernelWork.cpp - Counting a kernel's work --------------------------===//
//
// The counts come from the tile IR that is compiled, not from a formula for
// each op, so padding and split formats are in them by construction.
//
//===----------------------------------------------------------------------===//

#include "Costs.h"
#include "tc/Dialect/Tile/Utils/Join.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tc;

double tc::toCount(int64_t size) {
  return ShapedType::isDynamic(size) ? NAN : static_cast<double>(size);
}

double tc::countElements(ShapedType type) {
  double count = 1;
  for (int64_t size : type.getShape())
    count *= toCount(size);
  return count;
}

double tc::countBytes(ShapedType type) {
  auto complex = dyn_cast<ComplexType>(type.getElementType());
  double each = complex ? 2 * complex.getElementType().getIntOrFloatBitWidth()
                        : type.getElementTypeBitWidth();
  return countElements(type) * (each == 1 ? 1 : each / 8);
}

/// The bytes that `type` covers. Broadcasts and overlapping rows count once.
static double countDistinctBytes(MemRefType type) {
  double elements = 1, span = 1;
  for (auto [size, stride] :
       llvm::zip(type.getShape(), type.getStridesAndOffset().first)) {
    if (stride == 0)
      continue;
    elements *= toCount(size);
    span += (toCount(size) - 1) * std::abs(toCount(stride));
  }
  return std::clamp(span, 0.0, elements) *
         static_cast<double>(tile::getElementBytes(type));
}

/// Whether `value` is a scalar from memory, perhaps raised to a least value.
static bool isLoaded(Value value) {
  if (auto raised = value.getDefiningOp<arith::MaxSIOp>())
    value = raised.getLhs();
  return value.getDefiningOp<tile::LoadElementOp>() != nullptr;
}

namespace {
/// Adds up a weight for each op of a kernel, times how often it runs.
class Counter {
public:
  using Weigh = function_ref<double(Operation *)>;

  Counter(tile::LaunchOp launch, tile::KernelOp kernel, Weigh weigh)
      : kernel(kernel), weigh(weigh) {
    for (auto [argument, passed] :
         llvm::zip(kernel.getBody()->getArguments(), launch.getArguments()))
      known[argument] = evaluate(passed);
  }

  double count(Block &block) {
    double total = 0;
    for (Operation &op : block)
      if (op.walk([&](Operation *nested) {
              return weigh(nested) != 0 ? WalkResult::interrupt()
                                        : WalkResult::advance();
            }).wasInterrupted())
        total += count(&op);
    return total;
  }

private:
  struct Loop {
    Value index;
    double first, step, trips;
  };

  /// Null unless `value` folds to a constant.
  Attribute evaluate(Value value) {
    Operation *op = value.getDefiningOp();
    if (!op || op->getNumResults() != 1 || op->getNumRegions() > 0) {
      if (!known.contains(value))
        missed.insert(value);
      return known.lookup(value);
    }
    // A length in memory counts as its limit, so a KV cache counts as full.
    if (isa<arith::MinSIOp>(op) && isLoaded(op->getOperand(0)))
      return evaluate(op->getOperand(1));
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return evaluate(operand); });
    SmallVector<OpFoldResult> results;
    if (failed(op->fold(operands, results)))
      return {};
    // It has reordered its operands.
    if (results.empty())
      return evaluate(value);
    auto other = dyn_cast<Value>(results.front());
    return other ? evaluate(other) : cast<Attribute>(results.front());
  }

  double getNumber(Value value) {
    auto number = dyn_cast_if_present<IntegerAttr>(evaluate(value));
    return number ? number.getValue().signedRoundToDouble() : NAN;
  }

  /// The work inside may depend on some of the indices, as a part of K or a row
  /// of a causal mask does. Only those are gone through.
  double count(ArrayRef<Loop> loops, Block &body) {
    double trips = 1, each = count(body);
    for (const Loop &loop : loops)
      trips *= loop.trips;
    const Loop *needed = llvm::find_if(
        loops, [&](const Loop &loop) { return missed.contains(loop.index); });
    if (!std::isnan(each) || !(trips > 0) || needed == loops.end())
      return trips == 0 ? 0 : trips * each;

    SmallVector<Loop> others(loops);
    others.erase(others.begin() + (needed - loops.begin()));
    double total = 0;
    for (int64_t trip = 0;
         trip < std::llround(needed->trips) && !std::isnan(total); ++trip) {
      known[needed->index] = IntegerAttr::get(
          needed->index.getType(),
          std::llround(needed->first +
                       static_cast<double>(trip) * needed->step));
      total += count(others, body);
    }
    known.erase(needed->index);
    return total;
  }

  double count(tile::ForWorkOp nest) {
    // The parts of a joined kernel need no walk through all its work.
    if (llvm::all_of(*nest.getBody(), [](Operation &op) {
          return tile::getPartSize(&op) ||
                 isa<arith::ArithDialect>(op.getDialect());
        })) {
      double total = 0;
      for (auto part : nest.getOps<scf::IfOp>())
        total += getNumber(tile::getPartSize(part)) * count(*part.thenBlock());
      if (!std::isnan(total))
        return total;
    }
    SmallVector<Loop> loops;
    for (auto [index, extent] :
         llvm::zip(nest.getBody()->getArguments(), nest.getExtents()))
      loops.push_back({index, 0, 1, getNumber(extent)});
    // A block of a cluster that lies beyond the edge still multiplies.
    for (auto [loop, blocks] :
         llvm::zip(MutableArrayRef(loops).take_back(2), kernel.getCluster()))
      loop.trips = std::ceil(loop.trips / toCount(blocks)) * toCount(blocks);
    return count(loops, *nest.getBody());
  }

  double count(Operation *op) {
    if (auto nest = dyn_cast<tile::ForWorkOp>(op))
      return count(nest);
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      double first = getNumber(loop.getLowerBound()),
             step = getNumber(loop.getStep());
      double trips =
          std::ceil((getNumber(loop.getUpperBound()) - first) / step);
      return count(
          Loop{loop.getInductionVar(), first, step, trips < 0 ? 0 : trips},
          *loop.getBody());
    }
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      double condition = getNumber(branch.getCondition());
      Block *taken = condition != 0 ? branch.thenBlock() : branch.elseBlock();
      return std::isnan(condition) ? condition : taken ? count(*taken) : 0;
    }
    if (auto where = dyn_cast<tile::WhereOp>(op))
      return count(*where.getBody());
    return weigh(op);
  }

  tile::KernelOp kernel;
  Weigh weigh;
  DenseMap<Value, Attribute> known;
  /// The values that were needed while they were not known.
  DenseSet<Value> missed;
};
} // namespace

static double countFlops(Operation *op) {
  auto mma = dyn_cast<tile::MmaOp>(op);
  if (!mma)
    return 0;
  return 2 * countElements(mma.getType()) *
         toCount(mma.getK() * (mma.getNibbles() ? 2 : 1));
}

/// The view of which `op` moves one tile, or null.
static tile::ViewOp getAccessedView(Operation *op) {
  return llvm::TypeSwitch<Operation *, tile::ViewOp>(op)
      .Case<tile::LoadOp, tile::LookupOp, tile::CopyInOp, tile::StoreOp,
            tile::CopyOutOp>([](auto access) { return access.getViewOp(); })
      .Case<tile::GatherOp, tile::ScatterOp>([](auto access) {
        return access.getMemory().template getDefiningOp<tile::ViewOp>();
      })
      .Default(tile::ViewOp());
}

/// The elements of `view` that `op` asks for.
static double countAsked(Operation *op, tile::ViewOp view) {
  return llvm::TypeSwitch<Operation *, double>(op)
      .Case<tile::GatherOp, tile::ScatterOp>([](auto access) {
        return countElements(access.getOffsets().getType()) *
               toCount(std::ssize(access.getValues()));
      })
      .Default(toCount(llvm::product_of(view.getType().getShape())));
}

/// The share of `argument` that the accesses of `kernel` may reach.
static double getReach(tile::KernelOp kernel, Value argument) {
  double share = 0;
  kernel.walk([&](Operation *op) {
    tile::ViewOp view = getAccessedView(op);
    if (view && view.getSource() == argument)
      share += llvm::TypeSwitch<Operation *, double>(op)
                   .Case<tile::LoadOp, tile::CopyInOp, tile::StoreOp,
                         tile::CopyOutOp>([&](auto access) {
                     return getCoverage(view, access.getIndices());
                   })
                   .Default(1.0);
  });
  return std::min(share, 1.0);
}

/// The FLOP/s of the card's Tensor Cores on the operands of `mma`.
static double getPeak(const Card &card, tile::MmaOp mma) {
  Type operand = mma.getOperandElementType(0);
  int64_t products =
      operand.isF64()
          ? card.f64ProductsPerClock
          : card.productsPerClock * 16 /
                (mma.getNibbles() ? 4 : operand.getIntOrFloatBitWidth());
  return 2e9 * card.gigahertz * toCount(card.multiprocessors * products);
}

KernelWork KernelWork::of(tile::LaunchOp launch, tile::KernelOp kernel) {
  const Card &card = getChip(kernel).card;
  auto total = [&](Counter::Weigh weigh) {
    return Counter(launch, kernel, weigh).count(*kernel.getBody());
  };
  KernelWork work;
  work.flops = total(countFlops);
  kernel.walk([&](tile::MmaOp mma) {
    work.computeSeconds = work.flops / getPeak(card, mma);
  });

  for (BlockArgument argument : kernel.getBody()->getArguments()) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type)
      continue;
    // A kernel may want only some rows of a table, or some tiles of a result.
    bool writes = false;
    double asked = total([&](Operation *op) -> double {
      auto view = getAccessedView(op);
      if (!view || view.getSource() != argument)
        return 0;
      writes |= isa<tile::StoreOp, tile::CopyOutOp, tile::ScatterOp>(op);
      return countAsked(op, view) * toCount(tile::getElementBytes(type));
    });
    (writes ? work.bytesWritten : work.bytesRead) += std::min(
        std::round(countDistinctBytes(type) * getReach(kernel, argument)),
        asked);
  }
  work.memorySeconds =
      (work.bytesRead + work.bytesWritten) / (1e9 * card.gigabytesPerSecond);
  return work;
}

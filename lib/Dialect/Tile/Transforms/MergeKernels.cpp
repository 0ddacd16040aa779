//===- MergeKernels.cpp - One kernel for equal work -----------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEMERGEKERNELS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// `type` without its offset. A view's promise of alignment covers that.
static Type forgetOffset(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref || !memref.isStrided())
    return type;
  auto layout = StridedLayoutAttr::get(type.getContext(), ShapedType::kDynamic,
                                       memref.getStridesAndOffset().first);
  return MemRefType::Builder(memref).setLayout(layout);
}

/// Whether only views, which take any offset, see the type of `argument`.
static bool isOnlyViewed(Value argument) {
  return llvm::all_of(argument.getUsers(), llvm::IsaPred<ViewOp>);
}

namespace {
/// Compares kernels by all but their names and locations.
struct SameWork : DenseMapInfo<KernelOp> {
  static unsigned getHashValue(KernelOp kernel) {
    llvm::hash_code hash =
        llvm::hash_combine_range(kernel.getBody()->getArgumentTypes());
    kernel.getBody()->walk([&](Operation *op) {
      hash = llvm::hash_combine(hash,
                                OperationEquivalence::computeHash(
                                    op, OperationEquivalence::ignoreHashValue,
                                    OperationEquivalence::ignoreHashValue,
                                    OperationEquivalence::IgnoreLocations));
    });
    return hash;
  }

  static bool isEqual(KernelOp lhs, KernelOp rhs) {
    if (lhs == rhs || !isKernel(lhs) || !isKernel(rhs))
      return lhs == rhs;
    return getSchedule(lhs) == getSchedule(rhs) &&
           OperationEquivalence::isRegionEquivalentTo(
               &lhs.getRegion(), &rhs.getRegion(),
               OperationEquivalence::IgnoreLocations);
  }

private:
  static bool isKernel(KernelOp key) {
    return key != getEmptyKey() && key != getTombstoneKey();
  }
  static NamedAttrList getSchedule(KernelOp kernel) {
    NamedAttrList attributes(kernel->getAttrDictionary());
    attributes.erase(kernel.getSymNameAttrName());
    return attributes;
  }
};
} // namespace

/// Gives each argument of `kernel` back the type that all `launches` pass, or
/// else casts theirs.
static void agreeOnTypes(KernelOp kernel, ArrayRef<LaunchOp> launches) {
  for (BlockArgument argument : kernel.getBody()->getArguments()) {
    auto getPassed = [&](LaunchOp launch) -> OpOperand & {
      return launch.getArgumentsMutable()[argument.getArgNumber()];
    };
    auto types = llvm::map_to_vector(launches, [&](LaunchOp launch) {
      return getPassed(launch).get().getType();
    });
    if (llvm::all_equal(types)) {
      argument.setType(types.front());
      continue;
    }
    for (LaunchOp launch : launches) {
      ImplicitLocOpBuilder b(launch.getLoc(), launch);
      OpOperand &passed = getPassed(launch);
      passed.set(
          b.createOrFold<memref::CastOp>(argument.getType(), passed.get()));
    }
  }
}

namespace {
struct MergeKernels : tile::impl::TileMergeKernelsBase<MergeKernels> {
  void runOnOperation() override {
    DenseSet<KernelOp, SameWork> distinct;
    llvm::MapVector<KernelOp, SmallVector<LaunchOp>> merged;
    for (auto &[kernel, launches] : getLaunches(getOperation())) {
      if (launches.empty())
        continue;
      for (BlockArgument argument : kernel.getBody()->getArguments())
        if (isOnlyViewed(argument))
          argument.setType(forgetOffset(argument.getType()));

      KernelOp first = *distinct.insert(kernel).first;
      for (LaunchOp launch : launches)
        launch.setKernel(first.getSymName());
      merged[first].append(launches);
      if (kernel != first)
        kernel.erase();
    }
    for (auto &[kernel, launches] : merged)
      agreeOnTypes(kernel, launches);
  }
};
} // namespace

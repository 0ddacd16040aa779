//===- TileDialect.cpp - The tile dialect ---------------------------------===//

#include "tc/Dialect/Tile/IR/RegisterHints.h"
#include "tc/Dialect/Tile/IR/TileHintOps.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"
#include "tc/Dialect/Tile/Utils/Resident.h"
#include "tc/Target/Ptx.h"

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tile;

#include "tc/Dialect/Tile/IR/TileDialect.cpp.inc"

#define GET_OP_CLASSES
#include "tc/Dialect/Tile/IR/TileOps.cpp.inc"

namespace {
/// Prints layouts and rings once, at the top, so that kernels stay readable.
struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &os) const override {
    if (!isa<LayoutAttr, SharedAttr>(attribute))
      return AliasResult::NoAlias;
    os << (isa<LayoutAttr>(attribute) ? "layout" : "shared");
    return AliasResult::OverridableAlias;
  }

  AliasResult getAlias(Type type, raw_ostream &os) const override {
    if (!isa<RingType>(type))
      return AliasResult::NoAlias;
    os << "ring";
    return AliasResult::OverridableAlias;
  }
};
} // namespace

void TileDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "tc/Dialect/Tile/IR/TileOps.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tc/Dialect/Tile/IR/TileHintOps.cpp.inc"
      >();
  addInterfaces<Aliases>();
}

LogicalResult TileDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  StringRef name = attribute.getName();
  auto require = [&](bool holds, const Twine &what) -> LogicalResult {
    return holds ? success() : op->emitError() << "'" << name << "' " << what;
  };
  auto requireFlag = [&](bool isInPlace, StringRef place) {
    return require(isInPlace && isa<UnitAttr>(attribute.getValue()),
                   "takes no value, and belongs on " + place);
  };
  auto requireNumber = [&](int64_t least, int64_t most, bool isInPlace,
                           StringRef place) {
    auto number = dyn_cast<IntegerAttr>(attribute.getValue());
    return require(isInPlace && number && number.getValue().sge(least) &&
                       number.getValue().sle(most),
                   "must be an integer from " + Twine(least) + " to " +
                       Twine(most) + ", on " + place);
  };
  bool isInLoop = isa_and_present<LoopLikeOpInterface>(op->getParentOp()) &&
                  !op->hasTrait<OpTrait::IsTerminator>();
  if (name == kIndependentAttrName)
    return require(isa<LoopLikeOpInterface>(op), "belongs on a loop");
  if (name == kPairedAttrName)
    return requireFlag(isa<ForWorkOp>(op), "a tile.for_work");
  if (name == kResidentAttrName)
    return requireFlag(isa<CopyInOp, LoadOp>(op),
                       "a tile.copy_in or a tile.load");
  if (name == kPatchesAttrName)
    return requireFlag(isa<ViewOp, TensorMapOp>(op),
                       "a tile.view or a tile.tensor_map");
  if (name == kFirstColumnAttrName)
    return requireNumber(0, kMaxTileSide, isa<MmaOp>(op), "a tile.mma");
  if (name == kGridMultipleAttrName)
    return requireNumber(
        1, kMaxExtent, isa<KernelOp>(op) && cast<KernelOp>(op).getPersistent(),
        "a persistent tile.kernel");
  if (name == tc::kStraightLineAttrName)
    return requireFlag(isa<KernelOp>(op), "a tile.kernel");
  if (name == kProducerRegistersAttrName)
    return requireNumber(kLeastProducerRegisters, kUsualProducerRegisters,
                         isa<KernelOp>(op), "a tile.kernel");
  if (name == kScheduleBarrierAttrName)
    return requireFlag(isa<MmaOp>(op) && cast<MmaOp>(op).getPerWarp(),
                       "a tile.mma with per_warp");
  if (name == kContinuesAttrName)
    return requireFlag(isa<ProduceOp>(op), "a tile.produce");
  if (name == kStageAttrName)
    return requireNumber(kFirstStage, kLastStage, isInLoop, "an op of a loop");
  if (name == kOrderAttrName)
    return requireNumber(0, INT32_MAX, isInLoop, "an op of a loop");
  if (name == kRoleAttrName)
    return requireNumber(isa<ElectOp>(op) ? 1 : 0, kLastRole,
                         isa<CopyInOp, ProduceOp, ElectOp>(op),
                         "a tile.copy_in");
  return require(false, "is no attribute that the tile dialect gives to an op");
}

Operation *TileDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

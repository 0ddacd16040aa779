//===- TCDialect.cpp - The tc dialect and its attributes ------------------===//

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tc;

static FailureOr<SmallVector<int64_t>> parseSizeList(AsmParser &parser) {
  SmallVector<int64_t> sizes;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parser.parseInteger(sizes.emplace_back());
      }))
    return failure();
  return sizes;
}

static void printSizeList(AsmPrinter &printer, ArrayRef<int64_t> sizes) {
  printer << '[' << sizes << ']';
}

#include "tc/Dialect/TC/IR/TCDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "tc/Dialect/TC/IR/TCAttrs.cpp.inc"

namespace {
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool,
                       IRMapping &) const override {
    return true;
  }
};
} // namespace

void TCDialect::initialize() {
  addInterfaces<Inliner>();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tc/Dialect/TC/IR/TCAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tc/Dialect/TC/IR/TCOps.cpp.inc"
      >();
}

LogicalResult TCDialect::verifyOperationAttribute(Operation *op,
                                                  NamedAttribute attribute) {
  StringRef name = attribute.getName();
  auto require = [&](bool holds, const Twine &what) -> LogicalResult {
    return holds ? success() : op->emitError() << "'" << name << "' " << what;
  };
  if (name == kBatchInvariantAttrName || name == kFewestLaunchesAttrName)
    return require(isa<UnitAttr>(attribute.getValue()) &&
                       isa<ModuleOp, FunctionOpInterface>(op),
                   "takes no value, and belongs on a module or a function");
  if (name == kScheduleAttrName)
    return require(isa<ScheduleAttr>(attribute.getValue()) &&
                       op->getNumResults() > 0 &&
                       isa<TensorType>(op->getResult(0).getType()),
                   "must be a #tc.schedule, on an op that computes a tensor");
  if (name == kInPlaceAttrName)
    return require(op->hasAttr(kSignatureAttrName),
                   "belongs on a lowered function");
  if (name == kMultiprocessorsAttrName) {
    constexpr uint64_t kMost = 4096;
    auto count = dyn_cast<IntegerAttr>(attribute.getValue());
    return require(
        isa<ModuleOp>(op) && count && count.getValue().isStrictlyPositive() &&
            count.getValue().ule(kMost),
        "must be an integer from 1 to " + Twine(kMost) + ", on a module");
  }
  if (name != kChipAttrName)
    return require(name == kSignatureAttrName || name == kAbiVersionAttrName,
                   "is no attribute that the tc dialect gives to an op");

  auto chip = dyn_cast<StringAttr>(attribute.getValue());
  if (!chip || !isa<ModuleOp>(op))
    return require(false, "must be a string, on a module");
  if (llvm::Error error = lookupChip(chip).takeError())
    return op->emitError(llvm::toString(std::move(error)));
  return success();
}

LogicalResult TCDialect::verifyRegionArgAttribute(Operation *op,
                                                  unsigned /*region*/,
                                                  unsigned index,
                                                  NamedAttribute attribute) {
  StringRef name = attribute.getName();
  if ((name == kParameterAttrName || name == kResultAttrName) &&
      isa<UnitAttr>(attribute.getValue()))
    return success();
  return op->emitError() << "argument " << index << " has '" << name
                         << "', but may have only '" << kParameterAttrName
                         << "' or '" << kResultAttrName << "', with no value";
}

static bool isInside(Operation *op, StringRef attribute) {
  return op &&
         (op->hasAttr(attribute) || isInside(op->getParentOp(), attribute));
}

bool tc::isBatchInvariant(Operation *op) {
  return isInside(op, kBatchInvariantAttrName);
}

bool tc::wantsFewestLaunches(Operation *op) {
  return isInside(op, kFewestLaunchesAttrName);
}

/// These bounds only keep later arithmetic small. What a chip can do is checked
/// by the pass that meets the limit.
LogicalResult
ScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                     ArrayRef<int64_t> tile, std::optional<int64_t> stages,
                     ArrayRef<int64_t> warps, ArrayRef<int64_t> cluster,
                     std::optional<int64_t> band, ArrayRef<int64_t> passes,
                     ArrayRef<int64_t> radices, std::optional<int64_t> strip,
                     BoolAttr /*tensorCores*/, BoolAttr /*halo*/,
                     BoolAttr /*swap*/, BoolAttr /*pingpong*/,
                     std::optional<int64_t> split, std::optional<int64_t> tail,
                     BoolAttr /*earlyLaunch*/, ArrayRef<int64_t> evict) {
  auto check = [&](StringRef name, ArrayRef<int64_t> values, size_t count,
                   int64_t limit, int64_t least = 1) -> LogicalResult {
    if (!values.empty() && values.size() != count)
      return emitError() << "'" << name << "' needs " << count
                         << " values, but has " << values.size();
    for (int64_t value : values)
      if (value < least || value > limit)
        return emitError() << "'" << name << "' takes values from " << least
                           << " to " << limit << ", but has " << value;
    return success();
  };
  return success(
      succeeded(tile.size() == 2 ? check("tile", tile, 2, tile::kMaxTileSide)
                                 : check("tile", tile, 3, 1024)) &&
      succeeded(check("stages", stages.value_or(1), 1, 32)) &&
      succeeded(check("warps", warps, 2, kMaxWarpsPerBlock)) &&
      succeeded(check("cluster", cluster, 2, 16)) &&
      succeeded(check("band", band.value_or(1), 1, 1024)) &&
      succeeded(check("split", split.value_or(1), 1, 256)) &&
      succeeded(check("tail", tail.value_or(0), 1, 1 << 20, 0)) &&
      succeeded(check("evict", evict, 3, 1, -1)) &&
      succeeded(check("passes", passes, passes.size(), 4 * kMaxFftLength)) &&
      succeeded(check("radices", radices, radices.size(), kMaxRadix)) &&
      succeeded(check("strip", strip.value_or(1), 1, 4096)));
}

bool ScheduleAttr::isComplete() const {
  return getTile().size() == 3 && getStages() && !getWarps().empty() &&
         !getCluster().empty() && getBand();
}

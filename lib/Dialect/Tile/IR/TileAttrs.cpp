//===- TileAttrs.cpp - Syntax and rules of layouts ------------------------===//

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tile;

#include "tc/Dialect/Tile/IR/TileEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "tc/Dialect/Tile/IR/TileAttrs.cpp.inc"

void TileDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tc/Dialect/Tile/IR/TileAttrs.cpp.inc"
      >();
}

static constexpr std::array<StringRef, 3> kOwnerNames{"reg", "lane", "warp"};

static ParseResult parseDigits(AsmParser &parser, StringRef name,
                               SmallVectorImpl<Digit> &digits) {
  if (parser.parseKeyword(name) || parser.parseEqual())
    return failure();
  while (succeeded(parser.parseOptionalLParen())) {
    Digit &digit = digits.emplace_back();
    StringRef owner;
    if (parser.parseInteger(digit.size) || parser.parseComma() ||
        parser.parseKeyword(&owner) || parser.parseComma() ||
        parser.parseInteger(digit.stride) || parser.parseRParen())
      return failure();
    const auto *found = llvm::find(kOwnerNames, owner);
    if (found == kOwnerNames.end())
      return parser.emitError(parser.getNameLoc(),
                              "expected reg, lane or warp, but found '")
             << owner << "'";
    digit.owner = static_cast<Owner>(found - kOwnerNames.begin());
  }
  return success();
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  SmallVector<Digit> rows, columns;
  if (parser.parseLess() || parseDigits(parser, "rows", rows) ||
      parser.parseComma() || parseDigits(parser, "columns", columns) ||
      parser.parseGreater() ||
      failed(verify([&] { return parser.emitError(parser.getNameLoc()); }, rows,
                    columns)))
    return {};
  return getNormalized(parser.getContext(), rows, columns);
}

void LayoutAttr::print(AsmPrinter &printer) const {
  for (int dim : {0, 1}) {
    printer << (dim == 0 ? "<rows = " : ", columns = ");
    for (Digit digit : getDigits(dim))
      printer << '(' << digit.size << ", "
              << kOwnerNames[llvm::to_underlying(digit.owner)] << ", "
              << digit.stride << ')';
  }
  printer << '>';
}

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<Digit> rows,
                                 ArrayRef<Digit> columns) {
  auto digits =
      llvm::to_vector_of<Digit>(llvm::concat<const Digit>(rows, columns));
  llvm::sort(digits, [](Digit a, Digit b) {
    return std::pair(a.stride, a.size) < std::pair(b.stride, b.size);
  });
  constexpr std::array<int64_t, 3> limits{1 << 20, tc::kLanesPerWarp,
                                          tc::kMaxWarpsPerBlock};
  std::array<int64_t, 3> covered{1, 1, 1};
  for (Digit digit : digits) {
    size_t owner = llvm::to_underlying(digit.owner);
    if (digit.size < 1 || digit.stride < 1 ||
        digit.size > limits[owner] / digit.stride)
      return emitError() << "a digit of size " << digit.size << " and stride "
                         << digit.stride << " does not fit " << limits[owner]
                         << " values of " << kOwnerNames[owner];
    // Lanes and warps may leave gaps, which hold copies. Registers may not.
    if (digit.stride % covered[owner] != 0 ||
        (digit.owner == Owner::Register && digit.stride != covered[owner]))
      return emitError() << "the next digit of " << kOwnerNames[owner]
                         << " has stride " << digit.stride
                         << ", but the ones below it end at " << covered[owner];
    covered[owner] = digit.stride * digit.size;
  }
  return success();
}

LogicalResult
LayoutAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                           function_ref<InFlightDiagnostic()> emitError) const {
  Coord own = getShape();
  if (shape == ArrayRef(own))
    return success();
  return emitError() << "the layout is for a tile of " << own[0] << "x"
                     << own[1];
}

LogicalResult SharedAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 int minor, int64_t swizzle, int64_t chunk) {
  if (minor != 0 && minor != 1)
    return emitError() << "'minor' must be 0 or 1, but is " << minor;
  if (chunk == swizzle && swizzle > 0 && swizzle % tc::kVectorBytes == 0)
    return success();
  if (!llvm::is_contained({16, 32, 64, 128}, swizzle))
    return emitError() << "'swizzle' must be 16, 32, 64 or 128, but is "
                       << swizzle;
  if ((chunk != 16 && chunk != 32) || chunk > swizzle)
    return emitError()
           << "'chunk' must be 16 or 32, and no more than 'swizzle', but is "
           << chunk;
  return success();
}

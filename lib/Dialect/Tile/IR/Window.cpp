//===- Window.cpp - A filter that slides over an image --------------------===//

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/IR/DialectImplementation.h"

using namespace mlir;
using namespace mlir::tile;

namespace {
/// A list of the attribute's syntax, and the members that it gives each
/// dimension.
struct Field {
  StringRef name;
  int64_t least;
  SmallVector<int64_t WindowDim::*, 2> members;
};
} // namespace

static std::array<Field, 4> getFields() {
  return {{{"filter", 1, {&WindowDim::filter}},
           {"strides", 1, {&WindowDim::stride}},
           {"dilations", 1, {&WindowDim::dilation}},
           {"padding", 0, {&WindowDim::before, &WindowDim::after}}}};
}

WindowAttr WindowAttr::fromLists(
    function_ref<InFlightDiagnostic()> emitError, MLIRContext *context,
    const std::array<std::optional<ArrayRef<int64_t>>, 4> &lists) {
  SmallVector<WindowDim> dims(lists[0].value_or(ArrayRef<int64_t>()).size());
  for (auto [field, list] : llvm::zip(getFields(), lists)) {
    if (!list)
      continue;
    if (size_t count = dims.size() * field.members.size();
        list->size() != count) {
      emitError() << "'" << field.name << "' needs " << count
                  << " values, but has " << list->size();
      return {};
    }
    const int64_t *next = list->begin();
    for (WindowDim &dim : dims)
      for (auto member : field.members)
        dim.*member = *next++;
  }
  return getChecked(emitError, context, ArrayRef<WindowDim>(dims));
}

Attribute WindowAttr::parse(AsmParser &parser, Type) {
  std::array<SmallVector<int64_t>, 4> values;
  std::array<std::optional<ArrayRef<int64_t>>, 4> lists;
  auto parseField = [&]() -> ParseResult {
    for (auto [field, own, list] : llvm::zip(getFields(), values, lists)) {
      if (list || failed(parser.parseOptionalKeyword(field.name)))
        continue;
      if (parser.parseEqual() ||
          parser.parseCommaSeparatedList(
              AsmParser::Delimiter::Square, [&, &own = own] {
                return parser.parseInteger(own.emplace_back());
              }))
        return failure();
      list = own;
      return success();
    }
    return parser.emitError(
        parser.getCurrentLocation(),
        "expected filter, strides, dilations or padding, each once");
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                     parseField))
    return {};
  return fromLists([&] { return parser.emitError(parser.getNameLoc()); },
                   parser.getContext(), lists);
}

void WindowAttr::print(AsmPrinter &printer) const {
  StringRef separator = "<";
  for (const Field &field : getFields()) {
    SmallVector<int64_t> values;
    for (const WindowDim &dim : getDims())
      for (auto member : field.members)
        values.push_back(dim.*member);
    if (separator == "<" ||
        llvm::count(values, field.least) != std::ssize(values))
      printer << std::exchange(separator, ", ") << field.name << " = ["
              << ArrayRef(values) << ']';
  }
  printer << '>';
}

LogicalResult WindowAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<WindowDim> dims) {
  if (dims.empty() || std::ssize(dims) > kMaxSpatialRank)
    return emitError() << "a window has from 1 to " << kMaxSpatialRank
                       << " dimensions, not " << dims.size();
  int64_t taps = 1;
  for (const WindowDim &dim : dims) {
    for (const Field &field : getFields())
      for (auto member : field.members)
        if (dim.*member < field.least || dim.*member > kMaxWindowExtent)
          return emitError()
                 << "'" << field.name << "' takes values from " << field.least
                 << " to " << kMaxWindowExtent << ", but has " << dim.*member;
    taps *= dim.filter;
    if (std::max(taps, dim.getReach()) > kMaxWindowExtent)
      return emitError() << "the filter's taps, and the pixels that it spans, "
                            "are limited to "
                         << kMaxWindowExtent;
  }
  return success();
}

int64_t WindowAttr::getNumTaps() const {
  return llvm::product_of(
      llvm::map_to_vector(getDims(), std::mem_fn(&WindowDim::filter)));
}

bool WindowAttr::isPointwise() const {
  return llvm::all_of(getDims(), [](const WindowDim &dim) {
    return dim.filter == 1 && dim.stride == 1 && dim.before + dim.after == 0;
  });
}

LogicalResult
WindowAttr::verifyImage(function_ref<InFlightDiagnostic()> emitError,
                        ArrayRef<int64_t> sizes) const {
  for (auto [index, dim, size] : llvm::enumerate(getDims(), sizes)) {
    if (ShapedType::isDynamic(size))
      continue;
    if (size < 1 || size > kMaxExtent)
      return emitError() << "has " << size << " pixels along spatial dimension "
                         << index << ", but needs from 1 to " << kMaxExtent;
    if (int64_t padded = dim.before + size + dim.after;
        padded <= dim.getReach())
      return emitError() << "has a filter that spans " << dim.getReach() + 1
                         << " pixels along spatial dimension " << index
                         << ", but the padded image has only " << padded;
  }
  return success();
}

int64_t WindowAttr::countPositions(ArrayRef<int64_t> sizes) const {
  if (ShapedType::isDynamicShape(sizes))
    return ShapedType::kDynamic;
  uint64_t count = sizes.front();
  for (auto [dim, size] : llvm::zip_equal(getDims(), sizes.drop_front()))
    count = llvm::SaturatingMultiply<uint64_t>(count, dim.countPositions(size));
  return static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX));
}

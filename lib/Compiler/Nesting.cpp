//===- Nesting.cpp - The limit on how deeply a program nests --------------===//

#include "tc/Compiler/Nesting.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/IntegerSet.h"

using namespace mlir;
using namespace mlir::tc;

static constexpr unsigned kMaxNesting = 1000;
static constexpr uint32_t kMaxAlignment = 65536;

static std::string getRefusal() {
  return llvm::formatv(
      "this is nested more than {0} levels deep, which is the "
      "limit; flatten the regions, attributes or expressions here",
      kMaxNesting);
}

/// The closing quote of the string that opens at `quote`, or the text's end. A
/// string may hold all of a model's weights, so this goes at memchr's speed.
static size_t skipString(StringRef text, size_t quote) {
  while ((quote = text.find('"', quote + 1)) != StringRef::npos) {
    size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote);
    if (backslashes % 2 == 0)
      return quote;
  }
  return text.size();
}

/// The parser allocates a resource's bytes with the alignment that its string
/// starts with, and checks only that it has at most one bit set.
static std::optional<uint32_t> findBadAlignment(StringRef resource) {
  uint32_t alignment = 0;
  if (!resource.consume_front("0x") || resource.size() <= 8 ||
      resource.take_front(8).getAsInteger(16, alignment))
    return std::nullopt;
  alignment = llvm::byteswap(alignment);
  if (llvm::isPowerOf2_32(alignment) && alignment <= kMaxAlignment)
    return std::nullopt;
  return alignment;
}

namespace {
struct Fault {
  size_t offset;
  std::string message;
};
} // namespace

static std::optional<Fault> findFault(StringRef text) {
  std::string open;
  unsigned operators = 0;
  bool inResources = false;
  for (size_t at = 0, end = text.size(); at < end; ++at) {
    switch (char c = text.data()[at]) {
    case '"': {
      size_t quote = std::exchange(at, skipString(text, at));
      if (auto alignment = findBadAlignment(text.slice(quote + 1, at));
          alignment && inResources)
        return Fault{
            quote, llvm::formatv("the first 4 bytes of this resource give its "
                                 "alignment as {0}, but it must be a power of "
                                 "two up to {1}; export the model again",
                                 *alignment, kMaxAlignment)};
      continue;
    }
    case '#':
      // They lie between "{-#" and "#-}".
      inResources = text.take_front(at).ends_with("{-");
      continue;
    case '/':
      if (text.substr(at).starts_with("//"))
        at = std::min(text.find_first_of("\r\n", at), end);
      continue;
    case '<':
      // A set's constraints compare with "<=" and ">=", inside parentheses.
      if (!text.substr(at).starts_with("<="))
        open.push_back(c);
      break;
    case '>':
      if (open.ends_with('<') && text[at - 1] != '-')
        open.pop_back();
      continue;
    case '(':
    case '[':
    case '{':
      open.push_back(c);
      break;
    case ')':
    case ']':
    case '}':
      // The last bracket that is not '<' closes, and all that follow it.
      open.resize(open.find_last_not_of('<') + 1);
      if (!open.empty())
        open.pop_back();
      continue;
    case ',':
    case ':':
    case '=':
      operators = 0;
      continue;
    case '+':
    case '-':
    case '*':
      ++operators;
      break;
    case 'd':
      operators += text.substr(at).starts_with("div") ||
                   text.take_front(at).ends_with("mo");
      break;
    default:
      continue;
    }
    if (open.size() > kMaxNesting || operators > kMaxNesting)
      return Fault{at, getRefusal()};
  }
  return std::nullopt;
}

LogicalResult tc::checkText(llvm::MemoryBufferRef program,
                            raw_ostream &errors) {
  std::optional<Fault> fault =
      isBytecode(program) ? std::nullopt : findFault(program.getBuffer());
  if (!fault)
    return success();
  StringRef before = program.getBuffer().take_front(fault->offset);
  errors << program.getBufferIdentifier() << ":" << before.count('\n') + 1
         << ":" << fault->offset - before.rfind('\n')
         << ": error: " << fault->message << "\n";
  return failure();
}

static void forEachPart(Type type, auto visit) {
  type.walkImmediateSubElements(visit, visit);
}

static void forEachPart(Attribute attribute, auto visit) {
  attribute.walkImmediateSubElements(visit, visit);
  if (auto map = dyn_cast<AffineMapAttr>(attribute))
    llvm::for_each(map.getValue().getResults(), visit);
  if (auto set = dyn_cast<IntegerSetAttr>(attribute))
    llvm::for_each(set.getValue().getConstraints(), visit);
}

static void forEachPart(AffineExpr expression, auto visit) {
  if (auto binary = dyn_cast<AffineBinaryOpExpr>(expression)) {
    visit(binary.getLHS());
    visit(binary.getRHS());
  }
}

namespace {
/// Each search stops at the limit, so its own recursion is bounded.
class NestingSearch {
public:
  Operation *find(Operation *op, unsigned depth) {
    if (depth > kMaxNesting || holdsDeepValue(op))
      return op;
    for (Region &region : op->getRegions())
      for (Operation &nested : region.getOps())
        if (Operation *found = find(&nested, depth + 1))
          return found;
    return nullptr;
  }

private:
  bool holdsDeepValue(Operation *op) {
    unsigned most = 0;
    auto note = [&](auto value) {
      most = std::max(most, countLevels(value, 0));
    };
    note(Attribute(op->getLoc()));
    for (NamedAttribute attribute : op->getAttrDictionary())
      note(attribute.getValue());
    llvm::for_each(op->getResultTypes(), note);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (BlockArgument argument : block.getArguments()) {
          note(argument.getType());
          note(Attribute(argument.getLoc()));
        }
    return most > kMaxNesting;
  }

  /// The levels below `value`, which itself lies `depth` levels down.
  template <typename T>
  unsigned countLevels(T value, unsigned depth) {
    if (!value || depth > kMaxNesting)
      return 0;
    // The entry is made first, since an LLVM struct may contain itself.
    auto [known, isNew] = levels.try_emplace(value.getAsOpaquePointer(), 0);
    if (!isNew)
      return known->second;
    unsigned count = 0;
    forEachPart(value, [&](auto part) -> void {
      count = std::max(count, countLevels(part, depth + 1) + 1);
    });
    return levels[value.getAsOpaquePointer()] = count;
  }

  DenseMap<const void *, unsigned> levels;
};
} // namespace

LogicalResult tc::checkNesting(Operation *root) {
  Operation *deep = NestingSearch().find(root, 0);
  if (!deep)
    return success();
  // The location itself may be what is too deep to print.
  auto place = deep->getLoc()->findInstanceOf<FileLineColLoc>();
  return emitError(place ? Location(place)
                         : UnknownLoc::get(root->getContext()),
                   getRefusal());
}

//===- Parser.cpp - The grammar of a PTX module ---------------------------===//

#include "Ptx/Decoder.h"

#include <algorithm>
#include <cmath>

namespace tc::emulator {
namespace {

constexpr uint64_t maxVariableBytes = uint64_t(1) << 32;
constexpr unsigned maxOperandDepth = 2;

struct Declaration {
  std::string_view name;
  Symbol symbol;
  Type type;
  uint32_t line;
};

class Parser {
public:
  explicit Parser(std::string_view text) : lexer(text) {}
  Module parse();

private:
  void parseHeader();
  bool skipAnnotation();
  void skipBraces();
  void skipFunction();
  Type parseType();
  Declaration parseDeclaration(Space space);
  void parseInitializer(Type type, std::vector<uint8_t> &bytes);
  void parseModuleVariable(Space space);
  void parseKernel();
  void parseParameters(KernelBuilder &builder);
  void parseKernelDirectives(Kernel &kernel);
  Dim3 parseExtent();
  void parseBody(KernelBuilder &builder);
  void parseBodyDirective(KernelBuilder &builder);
  void parseLabel(KernelBuilder &builder, const Token &name);
  void parseStatement(KernelBuilder &builder);
  Operand parseOperand(unsigned depth);

  Lexer lexer;
  Module module;
  SymbolTable symbols;
};

void Parser::parseHeader() {
  lexer.expect(".version");
  uint32_t line = lexer.peek().line;
  Literal version = lexer.expectLiteral();
  double number = std::bit_cast<double>(version.bits);
  if (version.kind != Literal::Double || !(number >= 6 && number < 10))
    failToLoad(line, "the emulator reads PTX versions 6.0 to 9.9");
  module.version = std::lround(number * 10);

  lexer.expect(".target");
  struct Target {
    std::string_view name;
    unsigned number, firstVersion;
  };
  constexpr Target targets[] = {
      {"sm_50", 50, 40}, {"sm_52", 52, 41}, {"sm_60", 60, 50},
      {"sm_61", 61, 50}, {"sm_70", 70, 60}, {"sm_72", 72, 61},
      {"sm_75", 75, 63}, {"sm_80", 80, 70}, {"sm_86", 86, 71},
      {"sm_87", 87, 74}, {"sm_89", 89, 78}, {"sm_90", 90, 78},
      {"sm_90a", 90, 80}};
  Token name = lexer.next();
  const Target *target = std::ranges::find(targets, name.text, &Target::name);
  if (target == std::end(targets))
    failToLoad(name.line, "the emulator has no .target '", name.text,
               "'; its newest is sm_90a");
  if (module.version < target->firstVersion)
    failToLoad(name.line, ".target ", name.text, " needs PTX .version ",
               target->firstVersion / 10, ".", target->firstVersion % 10);
  module.target = target->number;
  module.archSpecific = name.text.ends_with('a');
  while (lexer.accept(","))
    lexer.expect(Token::Name, "a target option");
  lexer.expect(".address_size");
  lexer.expect("64");
}

/// Skips debug information and pragmas, which do not affect results.
bool Parser::skipAnnotation() {
  uint32_t line = lexer.peek().line;
  if (lexer.accept(".loc") || lexer.accept(".file")) {
    lexer.skipLine(line);
  } else if (lexer.accept(".pragma")) {
    do
      lexer.expect(Token::String, "a string");
    while (lexer.accept(","));
    lexer.expect(";");
  } else if (lexer.accept(".section")) {
    lexer.expect(Token::Directive, "a section's name");
    skipBraces();
  } else {
    return false;
  }
  return true;
}

void Parser::skipBraces() {
  lexer.expect("{");
  for (size_t depth = 1; depth;) {
    if (lexer.peek().kind == Token::End)
      lexer.unexpected("'}'");
    std::string_view text = lexer.next().text;
    depth += (text == "{") - (text == "}");
  }
}

/// A function is harmless until it is called, and `call` says what happens
/// then.
void Parser::skipFunction() {
  while (!lexer.accept(";")) {
    if (lexer.peek().text == "{")
      return skipBraces();
    if (lexer.next().kind == Token::End)
      lexer.unexpected("a function's body");
  }
}

Type Parser::parseType() {
  const Type *type = nullptr;
  if (lexer.peek().kind == Token::Directive)
    type = findType(lexer.peek().text.substr(1));
  if (!type)
    lexer.unexpected("a scalar type");
  lexer.next();
  return *type;
}

Declaration Parser::parseDeclaration(Space space) {
  uint32_t line = lexer.peek().line;
  auto parseAlignment = [&]() -> uint32_t {
    if (!lexer.accept(".align"))
      return 1;
    uint64_t alignment = lexer.expectInteger(1 << 16);
    if (!std::has_single_bit(alignment))
      failToLoad(line, "an alignment must be a power of two");
    return alignment;
  };
  uint32_t alignment = parseAlignment();
  unsigned elements = lexer.accept(".v2") ? 2 : lexer.accept(".v4") ? 4 : 1;
  Type type = parseType();
  if (!type.bytes)
    failToLoad(line, "a predicate must be a register");
  if (lexer.accept(".ptr")) {
    for (const char *pointee : {".global", ".shared", ".const", ".local"})
      lexer.accept(pointee);
    parseAlignment();
  }
  Symbol symbol{space, uint64_t(type.bytes) * elements};
  symbol.alignment = std::max<uint32_t>(alignment, symbol.size);
  std::string_view name = lexer.expect(Token::Name, "a name");
  while (lexer.accept("[")) {
    if (lexer.accept("]")) {
      symbol.size = 0;
      symbol.isDynamic = space == Space::Shared;
      continue;
    }
    symbol.size *= lexer.expectInteger(UINT32_MAX);
    if (symbol.size > maxVariableBytes)
      failToLoad(line, "'", name, "' is larger than 4 GiB");
    lexer.expect("]");
  }
  return {name, symbol, type, line};
}

void Parser::parseInitializer(Type type, std::vector<uint8_t> &bytes) {
  bool isList = lexer.accept("{");
  do {
    uint32_t line = lexer.peek().line;
    std::optional<uint64_t> bits = literalBits(lexer.expectLiteral(), type);
    if (!bits)
      failToLoad(line, "this initial value is no .", type.name);
    for (unsigned byte = 0; byte < type.bytes; ++byte)
      bytes.push_back(*bits >> 8 * byte);
  } while (isList && lexer.accept(","));
  if (isList)
    lexer.expect("}");
}

void Parser::parseModuleVariable(Space space) {
  auto [name, symbol, type, line] = parseDeclaration(space);
  if (space == Space::Global) {
    Variable variable{std::string(name), symbol.size};
    if (lexer.accept("="))
      parseInitializer(type, variable.initial);
    if (!variable.size)
      variable.size = variable.initial.size();
    if (variable.initial.size() > variable.size)
      failToLoad(line, "'", name, "' has too many initial values");
    symbol.place = module.variables.size();
    module.variables.push_back(std::move(variable));
  }
  lexer.expect(";");
  if (!symbols.emplace(name, symbol).second)
    failToLoad(line, "'", name, "' is declared twice");
}

void Parser::parseParameters(KernelBuilder &builder) {
  if (!lexer.accept("(") || lexer.accept(")"))
    return;
  Kernel &kernel = builder.kernel;
  uint32_t limit = module.version >= 81 && module.target >= 70 ? 32764 : 4096;
  do {
    lexer.expect(".param");
    auto [name, symbol, type, line] = parseDeclaration(Space::Param);
    symbol.place = alignUp(kernel.parameterBytes, symbol.alignment);
    if (*symbol.place + symbol.size > limit)
      failToLoad(line, "the parameters take more than ", limit, " bytes");
    kernel.parameters.push_back({*symbol.place, uint32_t(symbol.size)});
    kernel.parameterBytes = *symbol.place + symbol.size;
    builder.declareSymbol(name, symbol, line);
  } while (lexer.accept(","));
  lexer.expect(")");
}

Dim3 Parser::parseExtent() {
  Dim3 extent;
  uint32_t line = lexer.peek().line;
  unsigned axis = 0;
  do
    extent[axis++] = lexer.expectInteger(1024);
  while (axis < 3 && lexer.accept(","));
  if (extent.volume() == 0 || extent.volume() > 1024)
    failToLoad(line, "the extent ", extent.str(), " must hold 1 to 1024");
  return extent;
}

void Parser::parseKernelDirectives(Kernel &kernel) {
  uint32_t line = lexer.peek().line;
  while (!lexer.accept("{")) {
    if (lexer.accept(".maxntid"))
      kernel.maxThreads = parseExtent();
    else if (lexer.accept(".reqntid"))
      kernel.requiredThreads = parseExtent();
    else if (lexer.accept(".reqnctapercluster"))
      kernel.requiredCluster = parseExtent();
    else if (lexer.accept(".minnctapersm"))
      kernel.minBlocksPerSm = lexer.expectInteger(1024);
    else if (lexer.accept(".maxnreg"))
      kernel.maxRegisters = lexer.expectInteger(1024);
    else if (lexer.accept(".maxclusterrank"))
      kernel.maxClusterRank = lexer.expectInteger(1024);
    else if (lexer.accept(".explicitcluster"))
      kernel.explicitCluster = true;
    else if (!skipAnnotation())
      lexer.unexpected("a kernel directive or '{'");
  }
  if (kernel.maxThreads && kernel.requiredThreads)
    failToLoad(line, ".maxntid and .reqntid exclude each other");
  if (module.target < 90 && (kernel.requiredCluster || kernel.explicitCluster ||
                             kernel.maxClusterRank))
    failToLoad(line, "cluster directives need .target sm_90 or later");
}

Operand Parser::parseOperand(unsigned depth) {
  Operand operand;
  for (auto [open, close] : {std::pair{"{", "}"}, {"(", ")"}, {"[", "]"}}) {
    if (depth == maxOperandDepth || !lexer.accept(open))
      continue;
    operand.kind = *open == '[' ? Operand::Memory : Operand::List;
    if (lexer.accept(close))
      return operand;
    do
      operand.parts.push_back(parseOperand(depth + 1));
    while (lexer.accept(","));
    lexer.expect(close);
    return operand;
  }
  if (lexer.peek().kind == Token::Number || lexer.peek().text == "-") {
    operand.kind = Operand::Number;
    operand.literal = lexer.expectLiteral();
  } else {
    operand.negated = lexer.accept("!");
    operand.name = lexer.expect(Token::Name, "an operand");
    if (lexer.peek().kind == Token::Directive)
      operand.component = lexer.next().text;
  }
  while (lexer.accept("+") || lexer.peek().text == "-") {
    Literal term = lexer.expectLiteral();
    if (term.kind != Literal::Integer)
      failToLoad(lexer.peek().line, "an offset must be an integer");
    operand.literal.bits += term.bits;
  }
  if (depth == 0 && lexer.accept("|"))
    return {.kind = Operand::Pair,
            .parts = {std::move(operand), parseOperand(maxOperandDepth)}};
  return operand;
}

void Parser::parseLabel(KernelBuilder &builder, const Token &name) {
  if (!lexer.accept(".branchtargets"))
    return builder.declareLabel(name.text, name.line);
  std::vector<uint32_t> targets;
  do
    targets.push_back(
        builder.referToLabel(lexer.expect(Token::Name, "a label"), name.line));
  while (lexer.accept(","));
  lexer.expect(";");
  builder.declareTargetList(name.text, std::move(targets));
}

void Parser::parseStatement(KernelBuilder &builder) {
  Statement statement;
  if (lexer.accept("@")) {
    statement.guard.emplace().negated = lexer.accept("!");
    statement.guard->name = lexer.expect(Token::Name, "a predicate");
  }
  Token first = lexer.peek();
  statement.line = first.line;
  statement.opcode = lexer.expect(Token::Name, "an instruction");
  if (!statement.guard && lexer.accept(":"))
    return parseLabel(builder, first);
  while (lexer.peek().kind == Token::Directive)
    statement.modifiers.push_back(lexer.next().text.substr(1));
  if (!lexer.accept(";")) {
    do
      statement.operands.push_back(parseOperand(0));
    while (lexer.accept(","));
    lexer.expect(";");
  }
  builder.kernel.code.push_back(
      Decoder(std::move(statement), module, builder).decode());
}

void Parser::parseBodyDirective(KernelBuilder &builder) {
  uint32_t line = lexer.peek().line;
  if (lexer.accept(".reg")) {
    Type type = parseType();
    do {
      std::string_view name = lexer.expect(Token::Name, "a register's name");
      std::optional<uint32_t> count;
      if (lexer.accept("<")) {
        count = lexer.expectInteger(INT32_MAX);
        lexer.expect(">");
      }
      builder.declareRegister(name, type.bytes, count, line);
    } while (lexer.accept(","));
  } else {
    // The parameters of a call live in local memory.
    bool isLocal = lexer.accept(".local") || lexer.accept(".param");
    if (!isLocal && !lexer.accept(".shared"))
      lexer.unexpected("a declaration or an instruction");
    Declaration declaration =
        parseDeclaration(isLocal ? Space::Local : Space::Shared);
    builder.declareSymbol(declaration.name, declaration.symbol, line);
  }
  lexer.expect(";");
}

void Parser::parseBody(KernelBuilder &builder) {
  while (true) {
    uint32_t line = lexer.peek().line;
    if (lexer.accept("{")) {
      builder.openScope();
    } else if (lexer.accept("}")) {
      if (builder.closeScope())
        continue;
      // A thread that runs off the end exits.
      return builder.kernel.code.push_back(
          Decoder({.line = line, .opcode = "exit"}, module, builder).decode());
    } else if (lexer.peek().kind == Token::Directive) {
      if (!skipAnnotation())
        parseBodyDirective(builder);
    } else if (!lexer.accept(";")) {
      parseStatement(builder);
    }
  }
}

void Parser::parseKernel() {
  uint32_t line = lexer.peek().line;
  std::string_view name = lexer.expect(Token::Name, "a kernel's name");
  if (std::ranges::count(module.kernels, name, &Kernel::name))
    failToLoad(line, "kernel '", name, "' is defined twice");
  Kernel &kernel = module.kernels.emplace_back();
  kernel.name = name;
  KernelBuilder builder(kernel, symbols);
  parseParameters(builder);
  parseKernelDirectives(kernel);
  parseBody(builder);
  builder.finish();
}

Module Parser::parse() {
  parseHeader();
  while (lexer.peek().kind != Token::End) {
    if (skipAnnotation())
      continue;
    for (const char *linkage : {".visible", ".extern", ".weak", ".common"})
      lexer.accept(linkage);
    if (lexer.accept(".entry"))
      parseKernel();
    else if (lexer.accept(".func"))
      skipFunction();
    else if (lexer.accept(".global") || lexer.accept(".const"))
      parseModuleVariable(Space::Global);
    else if (lexer.accept(".shared"))
      parseModuleVariable(Space::Shared);
    else
      lexer.unexpected("a kernel, a function or a variable");
  }
  return std::move(module);
}

} // namespace

Module parseModule(std::string_view text) { return Parser(text).parse(); }

} // namespace tc::emulator

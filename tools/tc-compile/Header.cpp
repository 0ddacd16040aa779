//===- Header.cpp - The C header of an object -----------------------------===//

#include "Header.h"

#include "tc/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

using namespace mlir;

/// Those of C23 and C++23, and GNU's.
static constexpr llvm::StringLiteral kKeywords =
    "alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|"
    "char|char8_t|char16_t|char32_t|class|co_await|co_return|co_yield|compl|"
    "concept|const|const_cast|consteval|constexpr|constinit|continue|decltype|"
    "default|delete|do|double|dynamic_cast|else|enum|explicit|export|extern|"
    "false|float|for|friend|goto|if|inline|int|long|mutable|namespace|new|"
    "noexcept|not|not_eq|nullptr|operator|or|or_eq|private|protected|public|"
    "register|reinterpret_cast|requires|restrict|return|short|signed|sizeof|"
    "static|static_assert|static_cast|struct|switch|template|this|thread_local|"
    "throw|true|try|typedef|typeid|typename|typeof|typeof_unqual|union|"
    "unsigned|using|virtual|void|volatile|wchar_t|while|xor|xor_eq";

/// What the compiler, <stddef.h> and <stdint.h> define or reserve.
static constexpr llvm::StringLiteral kStandardNames =
    "_[A-Z_].*|main|std|linux|unix|NULL|offsetof|"
    "(size|ptrdiff|max_align|nullptr|u?int((_least|_fast)?[0-9]+|max|ptr))_t|"
    "(U?INT.*|SIZE|PTRDIFF|WCHAR|WINT|SIG_ATOMIC)_(MIN|MAX|WIDTH|C)";

static constexpr llvm::StringLiteral kRuntimeNames =
    "(tc(rt|Device|Function|Has|Last|Set|Stream)|Tc)[A-Z].*|TC_.*";

static bool isOneOf(StringRef symbol, StringRef alternatives) {
  return llvm::Regex(("^(" + alternatives + ")$").str()).match(symbol);
}

/// An object's symbol would take the place of such a one in the whole program.
static bool isInCLibrary(StringRef symbol) {
  // The math library's handle also finds all of libc.
  static void *library = dlopen(LIBM_SO, RTLD_LAZY);
  return dlsym(library, symbol.str().c_str()) != nullptr;
}

std::string tc::toIdentifier(StringRef name) {
  std::string identifier = name.str();
  std::ranges::replace_if(
      identifier, [](char c) { return !llvm::isAlnum(c); }, '_');
  return identifier;
}

llvm::Error tc::checkSymbol(StringRef symbol) {
  if (!isOneOf(symbol, "[A-Za-z_][A-Za-z_0-9]*"))
    return makeError("--symbol must be a C identifier, not '{0}'", symbol);
  StringRef clash =
      isOneOf(symbol, kKeywords)        ? "a keyword of C or C++"
      : isOneOf(symbol, kStandardNames) ? "a reserved name in C or C++"
      : isOneOf(symbol, kRuntimeNames)  ? "reserved for TC's runtime"
      : isInCLibrary(symbol)            ? "a symbol of the C library"
                                        : "";
  if (clash.empty())
    return llvm::Error::success();
  return makeError("'{0}' is {1}; give another --symbol, such as tc_{0}",
                   symbol, clash);
}

std::string tc::getHeader(StringRef symbol, StringRef function,
                          const TcProgram &program) {
  return llvm::formatv(
      R"(// Written by tc-compile. Link the object beside it, and libtc_runtime.so.
#pragma once

#include "tc-c/Function.h"

#ifdef __cplusplus
extern "C" {{
#endif

/// @{1} for {2}: {3}
extern const TcProgram {0};

#ifdef __cplusplus
}
#endif
)",
      symbol, toIdentifier(function), program.chip, program.signature);
}

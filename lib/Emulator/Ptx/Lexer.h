//===- Lexer.h - The tokens of PTX text -----------------------------------===//

#ifndef TC_EMULATOR_PTX_LEXER_H
#define TC_EMULATOR_PTX_LEXER_H

#include "Support/Error.h"

#include <string_view>

namespace tc::emulator {

struct Token {
  /// A Directive is any word after a dot, so a modifier or a type too.
  enum Kind : uint8_t { End, Name, Directive, Number, String, Punctuation };
  Kind kind = End;
  std::string_view text;
  uint32_t line = 1;
};

/// A numeric literal. A decimal fraction is held as a Double.
struct Literal {
  enum Kind : uint8_t { Integer, Single, Double };
  Kind kind = Integer;
  uint64_t bits = 0;
};

class Lexer {
public:
  explicit Lexer(std::string_view text) : rest(text) { next(); }

  const Token &peek() const { return token; }
  /// Returns the current token and moves on.
  Token next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, const char *what);
  /// Reads a literal and the minus sign before it, if any.
  Literal expectLiteral();
  uint64_t expectInteger(uint64_t limit);
  /// Drops the tokens that remain on `line`.
  void skipLine(uint32_t line);

  [[noreturn]] void unexpected(std::string_view wanted) const;

private:
  void skipBlanks();
  size_t wordEnd(size_t from) const;
  size_t numberEnd() const;

  std::string_view rest;
  uint32_t line = 1;
  Token token;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_PTX_LEXER_H

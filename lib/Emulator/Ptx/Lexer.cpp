//===- Lexer.cpp - The tokens of PTX text ---------------------------------===//

#include "Ptx/Lexer.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

namespace tc::emulator {

static bool isDigit(char c) { return c >= '0' && c <= '9'; }

static bool isWordCharacter(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         c == '_' || c == '$';
}

void Lexer::skipBlanks() {
  while (!rest.empty()) {
    size_t length = 1;
    if (rest.starts_with("//")) {
      length = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      size_t end = rest.find("*/", 2);
      if (end == rest.npos)
        failToLoad(line, "this comment never ends");
      length = end + 2;
    } else if (rest[0] != ' ' && (rest[0] < '\t' || rest[0] > '\r')) {
      return;
    }
    line += std::ranges::count(rest.substr(0, length), '\n');
    rest.remove_prefix(length);
  }
}

size_t Lexer::wordEnd(size_t from) const {
  while (from < rest.size() && isWordCharacter(rest[from]))
    ++from;
  return from;
}

size_t Lexer::numberEnd() const {
  size_t end = wordEnd(0);
  if (rest.substr(end).starts_with('.'))
    end = wordEnd(end + 1);
  bool isDecimal = rest.substr(0, end).find_first_of("xXfFdD") == rest.npos;
  if (isDecimal && (rest[end - 1] | 0x20) == 'e' && end < rest.size() &&
      (rest[end] == '-' || rest[end] == '+'))
    end = wordEnd(end + 1);
  return end;
}

Token Lexer::next() {
  Token previous = token;
  skipBlanks();
  Token::Kind kind = Token::Punctuation;
  size_t length = 1;
  if (rest.empty()) {
    kind = Token::End;
    length = 0;
  } else if (isDigit(rest[0])) {
    kind = Token::Number;
    length = numberEnd();
  } else if (isWordCharacter(rest[0]) || rest[0] == '%') {
    kind = Token::Name;
    length = wordEnd(1);
  } else if (rest[0] == '.') {
    kind = Token::Directive;
    length = wordEnd(1);
    while (rest.substr(length).starts_with("::"))
      length = wordEnd(length + 2);
  } else if (rest[0] == '"') {
    kind = Token::String;
    length = rest.find_first_of("\"\n", 1);
    if (length == rest.npos || rest[length] != '"')
      failToLoad(line, "this string never ends");
    ++length;
  } else if (rest[0] < ' ' || rest[0] > '~') {
    failToLoad(line, "unexpected byte ", hex(uint8_t(rest[0])));
  }
  token = {kind, rest.substr(0, length), line};
  rest.remove_prefix(length);
  return previous;
}

bool Lexer::accept(std::string_view text) {
  if (token.text != text)
    return false;
  next();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text))
    unexpected(concat("'", text, "'"));
}

std::string_view Lexer::expect(Token::Kind kind, const char *what) {
  if (token.kind != kind)
    unexpected(what);
  return next().text;
}

void Lexer::unexpected(std::string_view wanted) const {
  if (token.kind == Token::End)
    failToLoad(token.line, "expected ", wanted, ", but the text ends");
  failToLoad(token.line, "expected ", wanted, ", but found '",
             token.text.substr(0, 80), "'");
}

void Lexer::skipLine(uint32_t skipped) {
  while (token.kind != Token::End && token.line == skipped)
    next();
}

static std::optional<Literal> parseLiteral(std::string_view text) {
  auto digits = [&](Literal::Kind kind, size_t prefix,
                    int base) -> std::optional<Literal> {
    Literal literal{kind};
    const char *last = text.data() + text.size();
    auto [end, error] =
        std::from_chars(text.data() + prefix, last, literal.bits, base);
    if (error != std::errc() || end != last)
      return std::nullopt;
    return literal;
  };
  char marker = text.size() > 2 && text[0] == '0' ? text[1] | 0x20 : 0;
  if (marker == 'f' && text.size() == 10)
    return digits(Literal::Single, 2, 16);
  if (marker == 'd' && text.size() == 18)
    return digits(Literal::Double, 2, 16);
  if (marker != 'x' && text.find_first_of(".eE") != text.npos) {
    double value = 0;
    const char *last = text.data() + text.size();
    auto [end, error] = std::from_chars(&text.front(), last, value);
    if (error != std::errc() || end != last)
      return std::nullopt;
    return Literal{Literal::Double, std::bit_cast<uint64_t>(value)};
  }
  if (text.ends_with('U'))
    text.remove_suffix(1);
  if (marker == 'x' || marker == 'b')
    return digits(Literal::Integer, 2, marker == 'x' ? 16 : 2);
  return digits(Literal::Integer, 0, text[0] == '0' ? 8 : 10);
}

Literal Lexer::expectLiteral() {
  bool negative = accept("-");
  std::optional<Literal> literal;
  if (token.kind == Token::Number)
    literal = parseLiteral(token.text);
  if (!literal)
    unexpected("a number");
  next();
  if (negative && literal->kind == Literal::Integer)
    literal->bits = -literal->bits;
  else if (negative)
    literal->bits ^= uint64_t(1)
                     << (literal->kind == Literal::Single ? 31 : 63);
  return *literal;
}

uint64_t Lexer::expectInteger(uint64_t limit) {
  uint32_t at = token.line;
  Literal literal = expectLiteral();
  if (literal.kind != Literal::Integer || literal.bits > limit)
    failToLoad(at, "expected an integer from 0 to ", limit);
  return literal.bits;
}

} // namespace tc::emulator

//===- Error.cpp - Helpers for messages -----------------------------------===//

#include "Support/Error.h"

#include <charconv>

std::string tc::emulator::hex(uint64_t value) {
  char digits[16];
  char *end = std::to_chars(digits, digits + sizeof(digits), value, 16).ptr;
  return "0x" + std::string(digits, end);
}

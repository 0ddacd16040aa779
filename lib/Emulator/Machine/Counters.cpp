//===- Counters.cpp - What the clusters of a launch did -------------------===//

#include "Machine/Counters.h"

#include <algorithm>

namespace tc::emulator {

Counters &Counters::operator+=(const Counters &other) {
#define TC_ADD(member, name) member += other.member;
  TC_EMULATOR_COUNTERS(TC_ADD)
#undef TC_ADD
  return *this;
}

Counters Counters::scaled(uint64_t numerator, uint64_t denominator) const {
  Counters result;
#define TC_SCALE(member, name)                                                 \
  result.member = __uint128_t(member) * numerator / denominator;
  TC_EMULATOR_COUNTERS(TC_SCALE)
#undef TC_SCALE
  return result;
}

void Tally::addBlocks(const Visits &visits, Alike alike) {
  Alike &known = blocks[visits];
  known.count += alike.count;
  known.firstCluster = std::min(known.firstCluster, alike.firstCluster);
}

Tally &Tally::operator+=(const Tally &other) {
  for (std::size_t i = 0; i < instructions.size(); ++i)
    instructions[i] += other.instructions[i];
  for (const auto &[visits, alike] : other.blocks)
    addBlocks(visits, alike);
  return *this;
}

Counters Tally::total() const {
  Counters sum;
  for (const Counters &counters : instructions)
    sum += counters;
  return sum;
}

Visits Tally::totalVisits() const {
  Visits sum(instructions.size());
  for (const auto &[visits, alike] : blocks)
    for (std::size_t i = 0; i < sum.size(); ++i)
      sum[i] += visits[i] * alike.count;
  return sum;
}

} // namespace tc::emulator

//===- Pending.cpp - Work that a GPU might not have finished --------------===//

#include "Driver/Pending.h"

#include <algorithm>

namespace tc::emulator {

void Frontier::join(const Frontier &other) {
  for (auto [lane, number] : other) {
    uint64_t &ours = (*this)[lane];
    ours = std::max(ours, number);
  }
}

void Pending::add(uint64_t lane, const Frontier &frontier, std::string name,
                  Touched touched, const GlobalMemory &memory) {
  auto check = [&](const Entry &earlier, Use ours, Use theirs) {
    constexpr ByUse<const char *> verbs{
        {"reads", "writes", "atomically updates"}};
    if (ours == theirs && ours != Use::Write)
      return;
    if (std::optional<uint64_t> address =
            touched[ours].findCommon(earlier.touched[theirs])) {
      const Allocation *allocation = memory.find(*address, 1);
      fail(Status::LaunchFailed, "missing dependency: ", name, " ", verbs[ours],
           " byte ", *address - allocation->address, " of the allocation at ",
           hex(allocation->address), ", which ", earlier.name, " ",
           verbs[theirs],
           "; order them with an event, or wait on the host between them");
    }
  };
  for (const auto &[other, entries] : lanes)
    for (auto entry = entries.rbegin();
         entry != entries.rend() && !frontier.covers(other, entry->number);
         ++entry)
      for (Use ours : allUses)
        for (Use theirs : allUses)
          check(*entry, ours, theirs);
  lanes[lane].push_back(
      {frontier.at(lane), std::move(name), std::move(touched)});
}

bool Pending::hasAnyOf(const Frontier &frontier) const {
  return std::ranges::any_of(lanes, [&](const auto &lane) {
    return frontier.covers(lane.first, lane.second.front().number);
  });
}

void Pending::retire(const Frontier &frontier) {
  for (auto &[lane, entries] : lanes)
    while (!entries.empty() && frontier.covers(lane, entries.front().number))
      entries.pop_front();
  std::erase_if(lanes, [](const auto &lane) { return lane.second.empty(); });
}

void Pending::prune(Frontier &frontier) const {
  std::erase_if(frontier,
                [&](const auto &lane) { return !lanes.contains(lane.first); });
}

} // namespace tc::emulator

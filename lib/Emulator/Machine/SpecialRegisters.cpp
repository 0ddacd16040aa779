//===- SpecialRegisters.cpp - %tid and its kin ----------------------------===//
//
// %clock and %globaltimer are absent on purpose: the emulator has no time.
//
//===----------------------------------------------------------------------===//

#include "Machine/SpecialRegisters.h"

#include "Machine/Cluster.h"

namespace tc::emulator {
namespace {

struct Thread {
  const Launch &launch;
  const Block &block;
  const Warp &warp;
  unsigned lane;
};

struct Entry {
  std::string_view name;
  bool hasAxes;
  unsigned target;
  Dim3 (*read)(const Thread &);
};

#define TC_SPECIAL(name, hasAxes, target, value)                               \
  {name, hasAxes, target, [](const Thread &t) { return Dim3(value); }}

constexpr Entry entries[] = {
    TC_SPECIAL("%tid", true, 0,
               t.launch.block.position(t.warp.indexInBlock *warpSize + t.lane)),
    TC_SPECIAL("%ntid", true, 0, t.launch.block),
    TC_SPECIAL("%ctaid", true, 0, t.block.position),
    TC_SPECIAL("%nctaid", true, 0, t.launch.grid),
    TC_SPECIAL("%laneid", false, 0, t.lane),
    TC_SPECIAL("%warpid", false, 0, t.warp.indexInBlock),
    TC_SPECIAL("%nwarpid", false, 0,
               t.launch.device->chip.threadsPerSm / warpSize),
    TC_SPECIAL(
        "%smid", false, 0,
        (t.warp.cluster.number * t.launch.cluster.volume() + t.block.rank) %
            t.launch.device->chip.sms),
    TC_SPECIAL("%nsmid", false, 0, t.launch.device->chip.sms),
    TC_SPECIAL("%lanemask_eq", false, 0, laneBit(t.lane)),
    TC_SPECIAL("%lanemask_lt", false, 0, lowBits(t.lane)),
    TC_SPECIAL("%lanemask_le", false, 0, lowBits(t.lane + 1)),
    TC_SPECIAL("%lanemask_gt", false, 0, ~lowBits(t.lane + 1)),
    TC_SPECIAL("%lanemask_ge", false, 0, ~lowBits(t.lane)),
    TC_SPECIAL("%dynamic_smem_size", false, 0, t.launch.dynamicSharedBytes),
    TC_SPECIAL("%total_smem_size", false, 0, t.launch.sharedBytes()),
    TC_SPECIAL("%clusterid", true, 90,
               t.launch.clusters().position(t.warp.cluster.number)),
    TC_SPECIAL("%nclusterid", true, 90, t.launch.clusters()),
    TC_SPECIAL("%cluster_ctaid", true, 90,
               t.launch.cluster.position(t.block.rank)),
    TC_SPECIAL("%cluster_nctaid", true, 90, t.launch.cluster),
    TC_SPECIAL("%cluster_ctarank", false, 90, t.block.rank),
    TC_SPECIAL("%cluster_nctarank", false, 90, t.launch.cluster.volume()),
    TC_SPECIAL("%is_explicit_cluster", false, 90, t.launch.hasExplicitCluster),
};

#undef TC_SPECIAL

} // namespace

std::optional<SpecialRegister> findSpecialRegister(std::string_view name,
                                                   std::string_view component) {
  const Entry *entry = std::ranges::find(entries, name, &Entry::name);
  if (entry == std::end(entries) || entry->hasAxes == component.empty())
    return std::nullopt;
  if (entry->hasAxes && component != ".x" && component != ".y" &&
      component != ".z")
    return std::nullopt;
  return SpecialRegister{unsigned(entry - entries),
                         entry->hasAxes ? unsigned(component[1] - 'x') : 0,
                         entry->target};
}

uint64_t readSpecialRegister(unsigned index, unsigned axis, const Warp &warp,
                             unsigned lane) {
  return entries[index].read(
      {warp.cluster.launch, warp.block, warp, lane})[axis];
}

} // namespace tc::emulator

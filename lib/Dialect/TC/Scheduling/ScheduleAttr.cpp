//===- ScheduleAttr.cpp - Schedules as attributes -------------------------===//

#include "tc/Dialect/TC/Scheduling/Schedule.h"

using namespace mlir;
using namespace mlir::tc;

template <size_t Size>
static std::optional<std::array<int64_t, Size>>
toArray(ArrayRef<int64_t> values) {
  if (values.empty())
    return std::nullopt;
  std::array<int64_t, Size> array{};
  llvm::copy(values, array.begin());
  return array;
}

Schedule Schedule::of(ScheduleAttr attribute) {
  if (!attribute)
    return {};
  auto toFlag = [](BoolAttr flag) {
    return flag ? std::optional(flag.getValue()) : std::nullopt;
  };
  return {.tile = toArray<3>(attribute.getTile()),
          .stages = attribute.getStages(),
          .warps = toArray<2>(attribute.getWarps()),
          .cluster = toArray<2>(attribute.getCluster()),
          .band = attribute.getBand(),
          .halo = toFlag(attribute.getHalo()),
          .swap = toFlag(attribute.getSwap()),
          .pingpong = toFlag(attribute.getPingpong()),
          .split = attribute.getSplit(),
          .tail = attribute.getTail(),
          .evict = toArray<3>(attribute.getEvict()),
          .earlyLaunch = toFlag(attribute.getEarlyLaunch())};
}

ScheduleAttr Schedule::getAttr(MLIRContext *context) const {
  auto toList = [](const auto &list) {
    return list ? ArrayRef<int64_t>(*list) : ArrayRef<int64_t>();
  };
  auto toFlag = [&](std::optional<bool> flag) {
    return flag ? BoolAttr::get(context, *flag) : BoolAttr();
  };
  return ScheduleAttr::get(
      context, toList(tile), stages, toList(warps), toList(cluster), band,
      /*passes=*/{}, /*radices=*/{}, /*strip=*/std::nullopt,
      /*tensor_cores=*/{}, toFlag(halo), toFlag(swap), toFlag(pingpong), split,
      tail, toFlag(earlyLaunch), toList(evict));
}

Chip tc::getDeviceChip(Operation *op) {
  Chip chip = getChip(op);
  if (auto count = op->getParentOfType<ModuleOp>()->getAttrOfType<IntegerAttr>(
          kMultiprocessorsAttrName))
    chip.card.multiprocessors = count.getValue().getSExtValue();
  return chip;
}

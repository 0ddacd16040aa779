//===- Atomic.cpp - atom and red ------------------------------------------===//

#include "Instructions/FloatMode.h"
#include "Instructions/Lanewise.h"
#include "Machine/Addressing.h"

#include <mutex>

namespace tc::emulator {
namespace {

enum class Update { Add, Min, Max, Inc, Dec, And, Or, Xor, Exchange, Swap };

struct Atomic {
  uint64_t apply(uint64_t old, uint64_t b, uint64_t c) const;
  void operator()(Warp &warp, Mask lanes) const;

  Update update;
  Ordering ordering;
  FloatMode mode;
  Space space;
  Type type;
  Address address;
  std::vector<Reg> results, operands;
  Reg replacement;
};

uint64_t Atomic::apply(uint64_t old, uint64_t b, uint64_t c) const {
  if (type.isFloat()) {
    uint64_t bits = 0;
    for (unsigned i = 0; i < type.count; ++i)
      bits |= mode.pack(type,
                        mode.unpack(type, old, i) + mode.unpack(type, b, i), i);
    return bits;
  }
  bool isLess = type.isSigned()
                    ? int64_t(extend(old, type)) < int64_t(extend(b, type))
                    : old < b;
  switch (update) {
  case Update::Add:
    return old + b;
  case Update::Min:
    return isLess ? old : b;
  case Update::Max:
    return isLess ? b : old;
  case Update::Inc:
    return isLess ? old + 1 : 0;
  case Update::Dec:
    return old == 0 || old > b ? b : old - 1;
  case Update::And:
    return old & b;
  case Update::Or:
    return old | b;
  case Update::Xor:
    return old ^ b;
  case Update::Exchange:
    return b;
  case Update::Swap:
    break;
  }
  return old == b ? c : old;
}

/// Clusters on other host threads may update the same global word.
std::mutex atomicMutex;

void Atomic::operator()(Warp &warp, Mask lanes) const {
  if (ordering.acquires)
    warp.acquire(warp.cluster.atomicClock);
  unsigned size = operands.size() * type.bytes;
  Traffic traffic(size, &warp.cluster.touched[Use::Atomic]);
  std::lock_guard lock(atomicMutex);
  for (unsigned lane : LanesOf{lanes}) {
    Place place =
        locate(warp, lane, space, warp.address(address, lane), size, size);
    traffic.add(lane, place);
    if (place.block)
      place.block->races.access(place.address, size,
                                warp.accessor(AccessKind::Atomic, lane));
    else if (place.space != Space::Global)
      warp.fault(Status::IllegalAddress, lane,
                 "an atomic needs global or shared memory");
    if (update != Update::Exchange && !place.bytes.isDefined(size))
      warp.hazard(lane, "an atomic updates uninitialised memory");

    for (size_t i = 0; i < operands.size(); ++i) {
      Bytes bytes = place.bytes + i * type.bytes;
      uint64_t old = 0;
      bytes.read(&old, type.bytes);
      uint64_t updated = apply(old, warp.regs.get(operands[i], lane),
                               warp.regs.get(replacement, lane));
      if (!results.empty()) {
        warp.regs.set(results[i], lane, old);
        warp.regs.setUndefinedBytes(results[i], lane,
                                    bytes.undefinedBytes(type.bytes),
                                    warp.current->line);
      }
      bytes.write(&updated, type.bytes);
    }
  }
  traffic.count(warp.counters(), /*isWrite=*/true);
  warp.releaseThroughMemory(ordering.releases, ordering.spansCluster);
}

} // namespace

static Action decodeAtomic(Decoder &d) {
  auto update = Update(d.expectOneOf(
      {"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"}));
  d.accept("noftz");
  std::optional<unsigned> vector = d.acceptOneOf({"v2", "v4"});
  unsigned count = vector ? 2 << *vector : 1;
  Type type =
      d.type(update == Update::Add ? "u32 s32 u64 f16 f16x2 bf16 bf16x2 f32 f64"
                                   : "b16 b32 b64 u32 s32 u64 s64");
  if (vector && (!type.format || update != Update::Add))
    d.refuseForm();
  if (vector || type.format == &bf16Format)
    d.require(90);
  Atomic op{update, decodeOrdering(d), FloatMode(d), d.space(), type};
  bool hasPolicy = decodeCacheHints(d);
  if (d.opcode() == "atom")
    op.results = d.outputs(type, count);
  op.address = decodeAddress(d, op.space);
  op.operands = d.inputs(type, count);
  declareAccess(d.inst, op.space, op.address, count * type.bytes,
                /*isWrite=*/true);
  if (update == Update::Swap)
    op.replacement = d.input(type);
  if (hasPolicy)
    d.control(b64Type);
  op.mode.flushes = type.is("f32") && op.space == Space::Global;
  return op;
}

constexpr Opcode opcodes[] = {{"atom", decodeAtomic}, {"red", decodeAtomic}};
constexpr OpcodeTable atomicOpcodes = opcodes;

} // namespace tc::emulator

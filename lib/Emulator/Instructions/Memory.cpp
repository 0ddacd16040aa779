//===- Memory.cpp - Loads, stores and address conversions -----------------===//

#include "Instructions/Lanewise.h"
#include "Machine/Addressing.h"

namespace tc::emulator {
namespace {

/// What ld and st share.
struct Transfer {
  explicit Transfer(Decoder &d)
      : ordering(decodeOrdering(d)), space(d.space()) {
    d.accept("weak");
    std::optional<unsigned> vector = d.acceptOneOf({"v2", "v4"});
    count = vector ? 2 << *vector : 1;
    type = d.type("b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64");
    if (count * type.bytes > 16)
      d.refuse("moves more than 16 bytes");
    hasPolicy = decodeCacheHints(d);
    d.inst.flow = Flow::Manual;
  }

  Ordering ordering;
  Space space;
  Type type = b32Type;
  unsigned count;
  bool hasPolicy;
  Address address;
  std::vector<Reg> regs;
};

} // namespace

/// Every warp starts by reading parameters, each of them in all lanes. Returns
/// whether this was such a load.
template <typename T>
static bool loadParameter(const Transfer &op, Warp &warp, Mask lanes) {
  if (sizeof(T) < 4 || op.space != Space::Param || op.count != 1 ||
      op.regs[0].bytes != sizeof(T))
    return false;
  uint64_t address = warp.address(op.address, firstLane(lanes));
  for (unsigned lane : LanesOf{lanes})
    if (warp.address(op.address, lane) != address)
      return false;
  Bytes from =
      locate(warp, firstLane(lanes), op.space, address, sizeof(T), sizeof(T))
          .bytes;
  if (!from.isDefined(sizeof(T)))
    return false;
  Lanes<T> values;
  values.fill(loadAs<T>(from.data));
  warp.regs.write(op.regs[0], lanes, values);
  warp.regs.define(op.regs[0], lanes);
  return true;
}

template <typename T>
static void load(const Transfer &op, Warp &warp, Mask lanes) {
  if (loadParameter<T>(op, warp, lanes))
    return;
  unsigned size = op.count * sizeof(T);
  AccessKind kind =
      op.ordering.isStrong ? AccessKind::StrongLoad : AccessKind::Load;
  if (op.ordering.acquires)
    warp.acquire(warp.cluster.atomicClock);
  Traffic traffic(size, &warp.cluster.touched[Use::Read]);
  for (Reg reg : op.regs)
    warp.regs.define(reg, lanes);
  for (unsigned lane : LanesOf{lanes}) {
    Place place = locate(warp, lane, op.space, warp.address(op.address, lane),
                         size, size);
    traffic.add(lane, place);
    if (place.block)
      place.block->races.access(place.address, size, warp.accessor(kind, lane));
    else
      warp.cluster.bulkStores.checkRead(warp, lane, place.address, size);
    Bytes from = place.bytes;
    for (Reg reg : op.regs) {
      auto value = loadAs<T>(from.data);
      if (loadAs<T>(from.defined) != T(0x0101010101010101)) {
        from.read(&value, sizeof(T));
        warp.regs.setUndefinedBytes(reg, lane, from.undefinedBytes(sizeof(T)),
                                    warp.current->line);
      }
      warp.regs.set(reg, lane,
                    op.type.isSigned() ? signExtend(value, 8 * sizeof(T))
                                       : value);
      from = from + sizeof(T);
    }
  }
  traffic.count(warp.counters(), /*isWrite=*/false);
}

template <typename T>
static void store(const Transfer &op, Warp &warp, Mask lanes) {
  unsigned size = op.count * sizeof(T);
  AccessKind kind =
      op.ordering.isStrong ? AccessKind::Atomic : AccessKind::Store;
  Traffic traffic(
      size,
      &warp.cluster.touched[op.ordering.isStrong ? Use::Atomic : Use::Write]);
  warp.idleTurns = 0;
  for (unsigned lane : LanesOf{lanes}) {
    Place place = locate(warp, lane, op.space, warp.address(op.address, lane),
                         size, size);
    traffic.add(lane, place);
    if (place.space == Space::Param)
      warp.fault(Status::IllegalAddress, lane,
                 "kernel parameters are read-only");

    bool changes = false;
    Bytes to = place.bytes;
    for (Reg reg : op.regs) {
      T value = warp.regs.get(reg, lane);
      changes |= loadAs<T>(to.data) != value ||
                 loadAs<T>(to.defined) != T(0x0101010101010101);
      to.write(&value, sizeof(T));
      for (unsigned byte : LanesOf{Mask(warp.regs.undefinedBytes(reg, lane) &
                                        lowBits(sizeof(T)))}) {
        if (place.space == Space::Global)
          warp.cluster.reportLater([&] {
            warp.reportUndefined(reg, laneBit(lane), "global memory");
          });
        to.defined[byte] = 0;
      }
      to = to + sizeof(T);
    }
    if (place.block) {
      Accessor accessor = warp.accessor(kind, lane);
      accessor.changesNothing = !changes;
      place.block->races.access(place.address, size, accessor);
    }
  }
  traffic.count(warp.counters(), /*isWrite=*/true);
  if (op.ordering.isStrong)
    warp.releaseThroughMemory(op.ordering.releases, op.ordering.spansCluster);
}

using Executor = void (*)(const Transfer &, Warp &, Mask);

static Action finish(Decoder &d, const Transfer &op,
                     const std::array<Executor, 4> &bySize) {
  if (op.hasPolicy)
    d.control(b64Type);
  return [op, execute = bySize[std::countr_zero(op.type.bytes)]](
             Warp &warp, Mask lanes) { execute(op, warp, lanes); };
}

static Action decodeLd(Decoder &d) {
  d.accept("nc");
  d.acceptOneOf({"ca", "cg", "cs", "lu", "cv"});
  Transfer op(d);
  op.regs = d.outputs(op.type, op.count, Fit::OrWider);
  op.address = decodeAddress(d, op.space);
  declareAccess(d.inst, op.space, op.address, op.count * op.type.bytes,
                /*isWrite=*/false);
  return finish(
      d, op, {load<uint8_t>, load<uint16_t>, load<uint32_t>, load<uint64_t>});
}

static Action decodeSt(Decoder &d) {
  if (d.has("const"))
    d.refuse("writes constant memory");
  d.acceptOneOf({"wb", "cg", "cs", "wt"});
  Transfer op(d);
  op.address = decodeAddress(d, op.space);
  op.regs = d.inputs(op.type, op.count, Fit::OrWider);
  declareAccess(d.inst, op.space, op.address, op.count * op.type.bytes,
                /*isWrite=*/true);
  return finish(
      d, op,
      {store<uint8_t>, store<uint16_t>, store<uint32_t>, store<uint64_t>});
}

static Action decodeCvta(Decoder &d) {
  bool fromGeneric = d.accept("to");
  Space space = d.space();
  if (space == Space::Generic)
    d.refuseForm();
  auto [to, from, unused, unused2] =
      takeOperands(d, d.type("u64"), 1, Flow::Spread);
  uint64_t shift = fromGeneric ? -genericWindow(space) : genericWindow(space);
  return lanewise<uint64_t, uint64_t>([=](uint64_t x) { return x + shift; }, to,
                                      from);
}

static Action decodeIsspacep(Decoder &d) {
  Space space = d.space();
  Reg to = d.output(predType), pointer = d.input(b64Type);
  return [=](Warp &warp, Mask lanes) {
    for (unsigned lane : LanesOf{lanes}) {
      uint64_t address = warp.regs.get(pointer, lane);
      bool isOwn = spaceOf(address) == Space::SharedCluster &&
                   uint32_t(address) >> sharedOffsetBits == warp.block.rank;
      warp.regs.set(to, lane,
                    space == Space::Shared ? isOwn : spaceOf(address) == space);
    }
  };
}

static Action decodeMapa(Decoder &d) {
  d.require(90);
  d.accept("shared::cluster");
  takeOperands(d, d.type("u32 u64"), 1, Flow::Spread);
  d.input(b32Type);
  return scalarwise(d, [](const Scalars &in) {
    constexpr uint64_t rankBits = lowBits(32) & ~lowBits(sharedOffsetBits);
    return (in[0] & ~rankBits) | (in[1] << sharedOffsetBits & rankBits);
  });
}

static Action decodeGetctarank(Decoder &d) {
  d.require(90);
  d.accept("shared::cluster");
  d.output(b32Type);
  d.inst.flow = Flow::Spread;
  d.input(d.type("u32 u64"));
  return scalarwise(
      d, [](const Scalars &in) { return uint32_t(in[0]) >> sharedOffsetBits; });
}

/// A prefetch changes no result, and may point anywhere.
static Action decodePrefetch(Decoder &d) {
  if (d.accept("tensormap"))
    d.require(90, 80);
  else
    d.expectOneOf({"L1", "L2", "L2::evict_last", "L2::evict_normal"});
  Space space = d.space();
  decodeAddress(d, space);
  return doNothing();
}

static Action decodeCreatepolicy(Decoder &d) {
  d.require(80);
  d.expect("fractional");
  while (d.acceptOneOf({"L2::evict_last", "L2::evict_normal", "L2::evict_first",
                        "L2::evict_unchanged"})) {
  }
  d.output(d.type("b64"));
  if (d.operandsLeft())
    d.control(f32Type);
  return scalarwise(d, [](const Scalars &) { return 0; });
}

constexpr Opcode opcodes[] = {
    {"ld", decodeLd},
    {"ldu", decodeLd},
    {"st", decodeSt},
    {"cvta", decodeCvta},
    {"isspacep", decodeIsspacep},
    {"mapa", decodeMapa},
    {"getctarank", decodeGetctarank},
    {"prefetch", decodePrefetch},
    {"createpolicy", decodeCreatepolicy},
};
constexpr OpcodeTable memoryOpcodes = opcodes;

} // namespace tc::emulator

//===- Wgmma.cpp - The warpgroup's asynchronous mma -----------------------===//
//
// A wgmma is one operation of all four warps. It is computed when the last of
// them reaches it, and its reads and its registers stay pending until a wait.
// One warp's wait ends it for the whole warpgroup: CUTLASS has a single thread
// release a stage after its own wait, with no barrier across the warpgroup.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Instructions.h"
#include "Instructions/TensorCore.h"
#include "Machine/Addressing.h"
#include "Machine/TensorMap.h"

namespace tc::emulator {
namespace {

/// A matrix in shared memory, made of 16-byte chunks.
class Descriptor {
public:
  Descriptor(uint64_t bits, bool isTransposed)
      : start(field(bits, 0)), leading(field(bits, 16)),
        stride(field(bits, 32)), baseOffset(bits >> 49 & 7),
        span(bits >> 62 ? 256 >> (bits >> 62) : 0), isTransposed(isTransposed) {
  }

  /// Reads rows `first` to `first + Count` along M or N.
  template <unsigned Count>
  void read(unsigned first, RawOperand<Count> &raw,
            const Accessor &accessor) const;

private:
  static uint32_t field(uint64_t bits, unsigned at) {
    return (bits >> at & 0x3fff) << 4;
  }

  /// K-major: a chunk is half of one row.
  uint32_t kMajorChunk(unsigned row, unsigned half) const {
    return row / 8 * stride +
           (span ? row % 8 * span + half * 16 : row % 8 * 16 + half * leading);
  }

  /// MN-major: a chunk is one k of eight rows.
  uint32_t mnMajorChunk(unsigned row, unsigned k) const {
    if (!span)
      return row / 8 * stride + k % 8 * 16 + k / 8 * leading;
    return 2 * row / span * leading + 2 * row % span + k % 8 * span +
           k / 8 * stride;
  }

  Bytes chunk(uint32_t offset, const Accessor &accessor) const;

  uint32_t start, leading, stride, baseOffset, span;
  bool isTransposed;
};

Bytes Descriptor::chunk(uint32_t offset, const Accessor &accessor) const {
  Block &block = accessor.warp.block;
  uint32_t address = swizzle(start + offset, span, baseOffset);
  if (address < block.sharedStart || address + 16 > block.sharedEnd)
    accessor.warp.fault(Status::IllegalAddress, 0,
                        "out of bounds in shared memory: a descriptor reaches ",
                        hex(address), ", where the block has ",
                        block.sharedEnd - block.sharedStart, " bytes from ",
                        hex(block.sharedStart));
  block.races.access(address, 16, accessor);
  return block.shared(address);
}

template <unsigned Count>
void Descriptor::read(unsigned first, RawOperand<Count> &raw,
                      const Accessor &accessor) const {
  raw.origin = accessor.access.line;
  if (!isTransposed) {
    for (unsigned row = 0; row < Count; ++row)
      for (unsigned half = 0; half < 2; ++half) {
        Bytes bytes = chunk(kMajorChunk(first + row, half), accessor);
        std::memcpy(&raw.bytes[row][16 * half], bytes.data, 16);
        raw.undefined |= !bytes.isDefined(16) << row;
      }
    return;
  }
  for (unsigned top = 0; top < Count; top += 8)
    for (unsigned k = 0; k < 16; ++k) {
      Bytes bytes = chunk(mnMajorChunk(first + top, k), accessor);
      for (unsigned row = 0; row < 8; ++row)
        std::memcpy(&raw.bytes[top + row][2 * k], bytes.data + 2 * row, 2);
      if (!bytes.isDefined(16))
        for (unsigned row = 0; row < 8; ++row)
          raw.undefined |= !(bytes + 2 * row).isDefined(2) << (top + row);
    }
}

struct Wgmma {
  void operator()(Warp &last, Mask lanes) const;

  TensorCore core;
  Dim3 shape;
  std::vector<Reg> accumulators, aFragment;
  Reg aDescriptor, bDescriptor, accumulates;
  bool negates = false, transposesA = false, transposesB = false;
};

void Wgmma::operator()(Warp &last, Mask lanes) const {
  if (!last.meetWarpgroup(lanes))
    return;
  std::array<Warp *, warpsPerWarpgroup> group = last.warpgroup();
  Warp &first = *group[0];
  auto uniform = [&](Reg reg, const char *what) {
    uint64_t value = first.regs.get(reg, 0);
    for (Warp *warp : group)
      if (warp->uniform(reg, allLanes, what) != value)
        warp->hazard(0, what, " differs between the warps of a warpgroup");
    return value;
  };

  uint32_t number = 0;
  for (Warp *warp : group) {
    number = warp->wgmmaGroups.issue(allLanes, warp->current->line);
    warp->wgmmaRegisters.issue(*warp, number, shape[1] << 8 | shape[2]);
  }
  Counters &counters = last.counters();
  counters.mmaFlops += 2 * shape.volume();
  counters.sharedAsyncBytes +=
      uint64_t(maxDepthBytes) * (shape[1] + (aFragment.empty() ? shape[0] : 0));
  bool adds = uniform(accumulates, "scale-d");
  if (last.cluster.launch.isSample) {
    for (Warp *warp : group)
      for (Reg reg :
           std::span(accumulators).first(adds ? 0 : accumulators.size())) {
        warp->regs.write(reg, allLanes, Lanes<uint32_t>{});
        warp->regs.define(reg, allLanes);
      }
    return;
  }

  auto accessor = [&](Warp &warp, const Clock &clock) {
    Access access =
        warp.accessor(AccessKind::WgmmaRead, 0, Span::Together).access;
    access.agent = first.agent(Track::Wgmma);
    access.time = number;
    return Accessor{warp, clock, access};
  };

  // Each warp reads its own rows of A. All read B, so all must know it is
  // there.
  TileA left[warpsPerWarpgroup];
  Clock common = first.clock;
  std::optional<Descriptor> a;
  if (aFragment.empty())
    a.emplace(uniform(aDescriptor, "A's descriptor"), transposesA);
  for (unsigned i = 0; i < warpsPerWarpgroup; ++i) {
    Warp &warp = *group[i];
    RawOperand<tileRows> raw;
    if (a)
      a->read(i * tileRows, raw, accessor(warp, warp.clock));
    else
      raw.readFrom(warp.regs, aFragment, tileRows);
    core.unpack(raw, left[i], negates);
    common.meet(warp.clock);
  }

  Descriptor b(uniform(bDescriptor, "B's descriptor"), transposesB);
  size_t perTile = accumulators.size() / (shape[1] / tileColumns);
  for (unsigned tile = 0; tile < shape[1] / tileColumns; ++tile) {
    RawOperand<tileColumns> raw;
    b.read(tile * tileColumns, raw, accessor(first, common));
    TileB right;
    core.unpack(raw, right);
    auto regs = std::span(accumulators).subspan(tile * perTile, perTile);
    for (unsigned i = 0; i < warpsPerWarpgroup; ++i)
      core.multiply(*first.cluster.launch.device, group[i]->regs, left[i],
                    right, regs.first(adds ? perTile : 0), regs);
  }
}

} // namespace

static Action decodeMmaAsync(Decoder &d) {
  Dim3 shape = d.shape();
  Type result = d.type("f16 f32 s32");
  Type a = d.type(result.is("s32")   ? "s8 u8"
                  : result.is("f16") ? "f16 e4m3 e5m2"
                                     : "f16 bf16 tf32 e4m3 e5m2");
  Type b = d.type(!a.isFloat() ? "s8 u8" : a.bytes == 1 ? "e4m3 e5m2" : a.name);
  unsigned columns = shape[1], step = a.isFloat() || columns <= 32 ? 8 : 16;
  if (shape[0] != 64 || shape[2] != maxDepthBytes / a.bytes || columns == 0 ||
      columns > 256 || columns % step)
    d.refuseForm();

  bool saturates = !a.isFloat() && d.accept("satfinite");
  Wgmma op{TensorCore(result, a, b, result, shape[2], saturates), shape};
  op.accumulators = d.outputs(b32Type, columns * result.bytes / 8);
  if (d.peek().kind == Operand::List)
    op.aFragment = d.inputs(b32Type, 4);
  else
    op.aDescriptor = d.control(b64Type);
  op.bDescriptor = d.control(b64Type);
  op.accumulates = d.control(predType);
  for (unsigned operand = 0; operand < 2 && a.isFloat(); ++operand) {
    int64_t scale = d.immediate(-1, 1);
    if (scale == 0)
      d.refuse("scales its inputs by 1 or -1 only");
    op.negates ^= scale < 0;
  }
  if (a.bytes == 2) {
    op.transposesA = op.aFragment.empty() && d.immediate(0, 1);
    op.transposesB = d.immediate(0, 1);
  }
  d.inst.flow = Flow::Manual;
  d.inst.isWgmma = true;
  return op;
}

static Action decodeWgmma(Decoder &d) {
  d.requireSm90a();
  d.expect("sync");
  d.expect("aligned");
  d.inst.convergence = Convergence::Warp;
  if (d.accept("mma_async"))
    return decodeMmaAsync(d);
  if (d.accept("fence"))
    return [](Warp &warp, Mask) { warp.wgmmaRegisters.fence(); };
  if (d.accept("commit_group"))
    return [](Warp &warp, Mask lanes) { warp.wgmmaGroups.commit(lanes); };
  d.expect("wait_group");
  return [allowed = d.immediate(0, INT32_MAX)](Warp &warp, Mask lanes) {
    uint32_t last = warp.wgmmaGroups.wait(lanes, allowed);
    unsigned first = warp.index - warp.indexInBlock % warpsPerWarpgroup;
    warp.clock.raise(agentOf(first, Track::Wgmma), last);
    warp.wgmmaRegisters.retire(last);
  };
}

constexpr Opcode opcodes[] = {{"wgmma", decodeWgmma}};
constexpr OpcodeTable wgmmaOpcodes = opcodes;

} // namespace tc::emulator

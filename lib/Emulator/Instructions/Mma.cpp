//===- Mma.cpp - mma.sync -------------------------------------------------===//

#include "Instructions/Lanewise.h"
#include "Instructions/TensorCore.h"
#include "Machine/Cluster.h"

#include <cmath>

namespace tc::emulator {
namespace {

struct Fragments {
  /// `copies` independent MMAs share the warp.
  Fragments(Decoder &decoder, const TensorCore &core, Dim3 shape,
            unsigned copies)
      : flops(2 * shape.volume() * copies) {
    auto take = [&](bool isOutput, Type type, unsigned elements) {
      Type word = type.bytes == 8 ? b64Type : b32Type;
      size_t count =
          copies * elements / type.count * type.bytes / word.bytes / warpSize;
      return isOutput ? decoder.outputs(word, count)
                      : decoder.inputs(word, count);
    };
    d = take(true, core.d, shape[0] * shape[1]);
    a = take(false, core.a, shape[0] * shape[2]);
    b = take(false, core.b, shape[1] * shape[2]);
    c = take(false, core.c, shape[0] * shape[1]);
  }

  void begin(Warp &warp, Mask lanes) const {
    warp.requireAllLanes(lanes);
    warp.counters().mmaFlops += flops;
  }

  std::vector<Reg> d, a, b, c;
  uint64_t flops;
};

} // namespace

static Action tiledMma(const TensorCore &core, const Fragments &regs,
                       unsigned rows) {
  return [=](Warp &warp, Mask lanes) {
    regs.begin(warp, lanes);
    RawOperand<tileRows> rawA;
    RawOperand<tileColumns> rawB;
    if (regs.a.size() < 4) {
      rawA = {};
      rawB = {};
    }
    rawA.readFrom(warp.regs, regs.a, rows);
    rawB.readFrom(warp.regs, regs.b, tileColumns);
    TileA left;
    TileB right;
    core.unpack(rawA, left);
    core.unpack(rawB, right);
    core.multiply(*warp.cluster.launch.device, warp.regs, left, right, regs.c,
                  regs.d);
  };
}

/// f64 fragments have the usual pattern, with one element in a register.
static Action doubleMma(const Fragments &fragments, Dim3 shape) {
  return [=](Warp &warp, Mask lanes) {
    fragments.begin(warp, lanes);
    Registers &regs = warp.regs;
    Lanes<double> results[4];
    Mask undefined[4] = {};
    uint32_t origin = 0;
    for (unsigned i = 0; i < fragments.d.size(); ++i)
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        auto read = [&](Reg reg, unsigned holder) {
          if (hasLane(regs.undefinedLanes(reg), holder)) {
            undefined[i] |= laneBit(lane);
            origin = regs.origin(reg);
          }
          return std::bit_cast<double>(regs.get(reg, holder));
        };
        unsigned row = lane / 4, column = lane % 4 * 2 + i % 2;
        double sum = read(fragments.c[i], lane);
        for (unsigned k = 0; k < shape[2]; ++k)
          sum = std::fma(read(fragments.a[k / 4 * (shape[0] / 8) + i / 2],
                              4 * row + k % 4),
                         read(fragments.b[k / 4], 4 * column + k % 4), sum);
        results[i][lane] = sum;
      }
    for (unsigned i = 0; i < fragments.d.size(); ++i) {
      regs.write(fragments.d[i], allLanes, results[i]);
      regs.define(fragments.d[i], allLanes);
      regs.undefine(fragments.d[i], undefined[i], origin);
    }
  };
}

/// Volta's m8n8k4. Lanes 4q to 4q+3 and the same 16 higher compute MMA q;
/// the higher ones hold the last four rows of A and D and columns of B.
static Action voltaMma(const TensorCore &core, const Fragments &fragments,
                       bool aByColumn, bool bByColumn) {
  auto placeOf = [](Type type, unsigned lane, unsigned i) {
    unsigned top = lane / 16 * 4;
    if (type.bytes == 2)
      return (top + lane % 4) * tileColumns + i;
    return (top + (lane & 1) + (i & 2)) * tileColumns + (i & 4) + (lane & 2) +
           (i & 1);
  };
  return [=](Warp &warp, Mask lanes) {
    fragments.begin(warp, lanes);
    Registers &regs = warp.regs;
    for (unsigned mma = 0; mma < 4; ++mma) {
      Mask group = 0x000f000f << 4 * mma;
      std::optional<uint32_t> origin;
      auto read = [&](const std::vector<Reg> &list, Type type, unsigned lane,
                      unsigned i) {
        Reg reg = list[i * type.bytes / 4];
        if (hasLane(regs.undefinedLanes(reg), lane))
          origin = regs.origin(reg);
        uint32_t word = regs.get(reg, lane);
        return type.bytes == 4 ? fromStored<float>(word)
                               : f16ToFloat(word >> i % 2 * 16);
      };

      TileA left{};
      TileB right{};
      float accumulators[tileRows * tileColumns] = {};
      for (unsigned lane : LanesOf{group}) {
        unsigned own = lane % 4, top = lane / 16 * 4;
        for (unsigned i = 0; i < 4; ++i) {
          left.values[aByColumn ? (top + i) * 16 + own : (top + own) * 16 + i] =
              read(fragments.a, core.a, lane, i);
          right.values[bByColumn ? i * 8 + top + own : own * 8 + top + i] =
              read(fragments.b, core.b, lane, i);
        }
        for (unsigned i = 0; i < 8; ++i)
          accumulators[placeOf(core.c, lane, i)] =
              read(fragments.c, core.c, lane, i);
      }
      core.multiply(*warp.cluster.launch.device, left, right, accumulators);

      for (unsigned i = 0; i < fragments.d.size(); ++i) {
        for (unsigned lane : LanesOf{group}) {
          auto sum = [&](unsigned at) {
            return accumulators[placeOf(core.d, lane, at)];
          };
          regs.set(fragments.d[i], lane,
                   core.d.bytes == 4
                       ? toStored(canonicalize(sum(i)))
                       : floatToF16(sum(2 * i)) |
                             uint32_t(floatToF16(sum(2 * i + 1))) << 16);
        }
        regs.define(fragments.d[i], group);
        regs.undefine(fragments.d[i], origin ? group : 0, origin.value_or(0));
      }
    }
  };
}

static Action decodeMma(Decoder &d) {
  struct Form {
    std::string_view inputs, accumulators;
    Dim3 shape;
    unsigned target;
  };
  constexpr std::string_view fp8 = "e4m3 e5m2", int8 = "s8 u8", int4 = "s4 u4",
                             floats = "f16 f32";
  constexpr Form forms[] = {
      {"f16", floats, {8, 8, 4}, 70},   {"f16", floats, {16, 8, 8}, 75},
      {"f16", floats, {16, 8, 16}, 80}, {"bf16", "f32", {16, 8, 8}, 80},
      {"bf16", "f32", {16, 8, 16}, 80}, {"tf32", "f32", {16, 8, 4}, 80},
      {"tf32", "f32", {16, 8, 8}, 80},  {fp8, floats, {16, 8, 16}, 89},
      {fp8, floats, {16, 8, 32}, 89},   {int8, "s32", {8, 8, 16}, 75},
      {int8, "s32", {16, 8, 16}, 80},   {int8, "s32", {16, 8, 32}, 80},
      {int4, "s32", {8, 8, 32}, 75},    {int4, "s32", {16, 8, 32}, 80},
      {int4, "s32", {16, 8, 64}, 80},   {"f64", "f64", {8, 8, 4}, 80},
      {"f64", "f64", {16, 8, 4}, 90},   {"f64", "f64", {16, 8, 8}, 90},
      {"f64", "f64", {16, 8, 16}, 90}};

  d.expect("sync");
  d.expect("aligned");
  Dim3 shape = d.shape();
  bool aByColumn = d.expectOneOf({"row", "col"});
  bool bByColumn = d.expectOneOf({"row", "col"});
  Type result = d.type("f16 f32 s32 f64");
  Type a = d.type("f16 bf16 tf32 e4m3 e5m2 s8 u8 s4 u4 f64");
  const Form *form = std::ranges::find_if(forms, [&](const Form &candidate) {
    return candidate.shape == shape && a.isAmong(candidate.inputs) &&
           result.isAmong(candidate.accumulators);
  });
  bool isVolta = form == forms;
  if (form == std::end(forms) || (!isVolta && (aByColumn || !bByColumn)))
    d.refuseForm();
  d.require(form->target);
  Type b = d.type(form->inputs), c = d.type(form->accumulators);
  if (a.is("f64"))
    d.accept("rn");

  TensorCore core(result, a, b, c, shape[2],
                  !a.isFloat() && d.accept("satfinite"));
  Fragments fragments(d, core, shape, isVolta ? 4 : 1);
  d.inst.convergence = Convergence::Warp;
  d.inst.flow = Flow::Manual;
  if (isVolta)
    return voltaMma(core, fragments, aByColumn, bByColumn);
  return a.is("f64") ? doubleMma(fragments, shape)
                     : tiledMma(core, fragments, shape[0]);
}

constexpr Opcode opcodes[] = {{"mma", decodeMma}};
constexpr OpcodeTable mmaOpcodes = opcodes;

} // namespace tc::emulator

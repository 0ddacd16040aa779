//===- MatrixMove.cpp - ldmatrix, stmatrix and movmatrix ------------------===//
//
// Across the warp, one register is an 8x8 matrix of 16-bit elements in
// row-major order: lane l holds two neighbours of row l/4. Lane 8i + r gives
// the address of row r of matrix i.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Instructions.h"
#include "Machine/Addressing.h"

namespace tc::emulator {
namespace {

constexpr unsigned rowBytes = 16, rowsPerMatrix = 8;

struct Matrix {
  Bytes row(unsigned index) {
    return Bytes{reinterpret_cast<uint8_t *>(data.data()),
                 reinterpret_cast<uint8_t *>(defined.data())} +
           index * rowBytes;
  }

  void transpose() {
    for (auto *elements : {&data, &defined}) {
      std::array<uint16_t, 64> old = *elements;
      for (unsigned at = 0; at < 64; ++at)
        (*elements)[at] = old[at % 8 * 8 + at / 8];
    }
  }

  void readFrom(Registers &regs, Reg reg) {
    row(0).write(regs.data(reg), sizeof(data));
    for (unsigned lane : LanesOf{regs.undefinedLanes(reg)})
      for (unsigned byte : LanesOf{regs.undefinedBytes(reg, lane)})
        row(0).defined[4 * lane + byte] = 0;
  }

  void writeTo(Registers &regs, Reg reg, uint32_t origin) {
    std::memcpy(regs.data(reg), data.data(), sizeof(data));
    regs.define(reg, allLanes);
    if (!row(0).isDefined(sizeof(data)))
      for (unsigned lane = 0; lane < warpSize; ++lane)
        regs.setUndefinedBytes(reg, lane, (row(0) + 4 * lane).undefinedBytes(4),
                               origin);
  }

  std::array<uint16_t, 64> data, defined;
};

struct MatrixMove {
  void operator()(Warp &warp, Mask lanes) const;

  bool isStore, transposes;
  Space space;
  Address address;
  std::vector<Reg> regs;
};

void MatrixMove::operator()(Warp &warp, Mask lanes) const {
  warp.requireAllLanes(lanes);
  Mask addressing = lowBits(regs.size() * rowsPerMatrix);
  if (warp.regs.undefinedLanes(address.base) & addressing)
    warp.reportUndefined(address.base, addressing, "an address");
  Traffic traffic(rowBytes);
  Lanes<Place> rows;
  for (unsigned lane : LanesOf{addressing}) {
    rows[lane] = locateShared(warp, lane, space, warp.address(address, lane),
                              rowBytes, rowBytes);
    traffic.add(lane, rows[lane]);
  }
  traffic.count(warp.counters(), isStore);

  Accessor accessor = warp.accessor(
      isStore ? AccessKind::Store : AccessKind::Load, 0, Span::Together);
  for (size_t i = 0; i < regs.size(); ++i) {
    Matrix matrix;
    if (isStore)
      matrix.readFrom(warp.regs, regs[i]);
    if (isStore && transposes)
      matrix.transpose();
    for (unsigned row = 0; row < rowsPerMatrix; ++row) {
      unsigned lane = i * rowsPerMatrix + row;
      const Place &place = rows[lane];
      accessor.access.thread = warp.index * warpSize + lane;
      accessor.changesNothing =
          isStore &&
          !std::memcmp(place.bytes.data, matrix.row(row).data, rowBytes);
      place.block->races.access(place.address, rowBytes, accessor);
      if (isStore)
        place.bytes.copyFrom(matrix.row(row), rowBytes);
      else
        matrix.row(row).copyFrom(place.bytes, rowBytes);
    }
    if (!isStore && transposes)
      matrix.transpose();
    if (!isStore)
      matrix.writeTo(warp.regs, regs[i], warp.current->line);
  }
}

} // namespace

static void decodeCommon(Decoder &d, unsigned target) {
  d.require(target);
  for (const char *word : {"sync", "aligned", "m8n8", "b16"})
    d.expect(word);
  d.inst.convergence = Convergence::Warp;
  d.inst.flow = Flow::Manual;
}

static Action decodeLoadStore(Decoder &d) {
  bool isStore = d.opcode() == "stmatrix";
  decodeCommon(d, isStore ? 90 : 75);
  unsigned count = 1 << d.expectOneOf({"x1", "x2", "x4"});
  MatrixMove op{isStore, d.accept("trans"), d.space()};
  if (!isStore)
    op.regs = d.outputs(b32Type, count);
  op.address = decodeAddress(d, op.space);
  if (isStore)
    op.regs = d.inputs(b32Type, count);
  // Only some lanes give an address, so the closure checks those itself.
  std::ranges::move(d.inst.controls, std::back_inserter(d.inst.inputs));
  d.inst.controls.clear();
  return op;
}

static Action decodeMovmatrix(Decoder &d) {
  decodeCommon(d, 75);
  d.expect("trans");
  Reg to = d.output(b32Type), from = d.input(b32Type);
  return [=](Warp &warp, Mask lanes) {
    warp.requireAllLanes(lanes);
    Matrix matrix;
    matrix.readFrom(warp.regs, from);
    matrix.transpose();
    matrix.writeTo(warp.regs, to, warp.regs.origin(from));
  };
}

constexpr Opcode opcodes[] = {{"ldmatrix", decodeLoadStore},
                              {"stmatrix", decodeLoadStore},
                              {"movmatrix", decodeMovmatrix}};
constexpr OpcodeTable matrixMoveOpcodes = opcodes;

} // namespace tc::emulator

//===- Instructions.h - The instruction set -------------------------------===//
//
// Each file here holds one family of instructions. A decode function reads a
// statement through the Decoder and returns the closure that executes it. To
// add an instruction, write one and list it in its family's table.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_INSTRUCTIONS_INSTRUCTIONS_H
#define TC_EMULATOR_INSTRUCTIONS_INSTRUCTIONS_H

#include "Ptx/Decoder.h"

#include <span>

namespace tc::emulator {

using DecodeFunction = Action (*)(Decoder &);

struct Opcode {
  std::string_view name;
  DecodeFunction decode;
};

using OpcodeTable = std::span<const Opcode>;

extern const OpcodeTable integerOpcodes, bitOpcodes, floatOpcodes, moveOpcodes,
    convertOpcodes, controlOpcodes, warpOpcodes, memoryOpcodes, atomicOpcodes,
    barrierOpcodes, mbarrierOpcodes, copyOpcodes, matrixMoveOpcodes, mmaOpcodes,
    wgmmaOpcodes;

/// Returns null for an unknown opcode.
DecodeFunction findInstruction(std::string_view opcode);

/// The float form of an opcode that has an integer form too, such as add.
Action decodeFloatArithmetic(Decoder &d);
/// cp.async.bulk, with those three words taken.
Action decodeBulkCopy(Decoder &d);
/// cp.async.mbarrier.arrive, with its first three words taken.
Action decodeCpAsyncArrive(Decoder &d);

/// The memory-ordering modifiers of an access.
struct Ordering {
  bool isStrong = false, isRelaxed = false, acquires = false, releases = false;
  /// Whether a scope is given that reaches beyond the block.
  bool spansCluster = false;
};
Ordering decodeOrdering(Decoder &d);

/// Takes an address in `space`. A variable's name settles a generic space.
Address decodeAddress(Decoder &d, Space &space);
/// Takes the cache modifiers, which change no result. Returns whether a cache
/// policy operand follows the others.
bool decodeCacheHints(Decoder &d);

inline Action doNothing() {
  return [](Warp &, Mask) {};
}

} // namespace tc::emulator

#endif // TC_EMULATOR_INSTRUCTIONS_INSTRUCTIONS_H

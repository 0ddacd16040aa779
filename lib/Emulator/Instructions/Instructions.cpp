//===- Instructions.cpp - The instruction set -----------------------------===//

#include "Instructions/Instructions.h"

namespace tc::emulator {

DecodeFunction findInstruction(std::string_view opcode) {
  for (OpcodeTable table :
       {moveOpcodes, integerOpcodes, bitOpcodes, floatOpcodes, convertOpcodes,
        controlOpcodes, warpOpcodes, memoryOpcodes, atomicOpcodes,
        barrierOpcodes, mbarrierOpcodes, copyOpcodes, matrixMoveOpcodes,
        mmaOpcodes, wgmmaOpcodes})
    for (const Opcode &entry : table)
      if (entry.name == opcode)
        return entry.decode;
  return nullptr;
}

Ordering decodeOrdering(Decoder &d) {
  Ordering ordering;
  if (std::optional<unsigned> semantics = d.acceptOneOf(
          {"relaxed", "acquire", "release", "acq_rel", "volatile"})) {
    ordering.isStrong = true;
    ordering.acquires = *semantics == 1 || *semantics == 3;
    ordering.releases = *semantics == 2 || *semantics == 3;
    ordering.isRelaxed = !ordering.acquires && !ordering.releases;
  }
  unsigned scope = d.acceptOneOf({"cta", "cluster", "gpu", "sys"}).value_or(0);
  if (scope == 1)
    d.require(90);
  ordering.spansCluster = scope != 0;
  return ordering;
}

Address decodeAddress(Decoder &d, Space &space) {
  if (std::optional<Space> declared = d.symbolSpace()) {
    bool isCallParameter = space == Space::Param && declared == Space::Local;
    if (space == Space::Generic || isCallParameter)
      space = *declared;
    else if (declared !=
             (space == Space::SharedCluster ? Space::Shared : space))
      d.refuse("names a variable of another state space");
  }
  return d.address();
}

bool decodeCacheHints(Decoder &d) {
  d.acceptOneOf({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
                 "L1::evict_last", "L1::no_allocate"});
  d.acceptOneOf({"L2::64B", "L2::128B", "L2::256B"});
  if (!d.accept("L2::cache_hint"))
    return false;
  d.require(80);
  return true;
}

} // namespace tc::emulator

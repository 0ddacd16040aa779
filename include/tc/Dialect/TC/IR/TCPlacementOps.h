//===- TCPlacementOps.h - Stores at a device's offset -----------*- C++ -*-===//

#ifndef TC_DIALECT_TC_IR_TCPLACEMENTOPS_H
#define TC_DIALECT_TC_IR_TCPLACEMENTOPS_H

#include "tc/Dialect/TC/IR/TCOps.h"

#define GET_OP_CLASSES
#include "tc/Dialect/TC/IR/TCPlacementOps.h.inc"

#endif // TC_DIALECT_TC_IR_TCPLACEMENTOPS_H

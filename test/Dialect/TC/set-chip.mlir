// RUN: tc-opt %s --tc-set-chip | FileCheck %s -DCHIP=sm_90a
// RUN: tc-opt %s --tc-set-chip=chip=sm_90 | FileCheck %s -DCHIP=sm_90a
// RUN: tc-opt %s --tc-set-chip=chip=sm_86 --tc-set-chip | FileCheck %s -DCHIP=sm_86
// CHECK: module attributes {tc.chip = "[[CHIP]]"}

// RUN: not tc-opt %s --tc-set-chip=chip=sm_86 --tc-set-chip=chip=sm_80 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: error: the module is for sm_86, not for sm_80

// RUN: not tc-opt %s --tc-set-chip=chip=gfx90a 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: unknown chip 'gfx90a'

module {}

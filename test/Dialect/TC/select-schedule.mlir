// RUN: tc-opt %s --tc-decompose --tc-bufferize --tc-select-schedule -split-input-file -verify-diagnostics | FileCheck %s

!t = tensor<4096x4096xbf16>

// CHECK-LABEL: @chosen
// CHECK: #tc.schedule<tile = [128, 256, 64], stages = 4, warps = [8, 1], cluster = [2, 1], band = 8>
func.func @chosen(%a: !t) -> !t {
  // expected-remark @+1 {{512 blocks of 230400 shared bytes (persistent) in 4 waves use 97% of 132 multiprocessors, 0% of the work is padding, and by an estimate it is bound by the Tensor Cores}}
  %d = tc.matmul %a, %a : (!t, !t) -> !t
  return %d : !t
}

// CHECK-LABEL: @completed
// CHECK: #tc.schedule<tile = [64, 208, 32], stages = {{[0-9]+}}, warps = [4, 1], cluster = [1, 2], band = 8>
func.func @completed(%a: !t) -> !t {
  %d = tc.matmul %a, %a {schedule = #tc.schedule<tile = [64, 208, 32], cluster = [1, 2]>} : (!t, !t) -> !t
  return %d : !t
}

// -----

!t = tensor<256x256xf16>
module attributes {tc.chip = "sm_80"} {
  func.func @impossible(%a: !t) -> !t {
    // expected-error @+1 {{impossible schedule: the cluster has 2 blocks, but the limit on sm_80 is 1}}
    %d = tc.matmul %a, %a {schedule = #tc.schedule<cluster = [2, 1]>} : (!t, !t) -> !t
    return %d : !t
  }
}

// -----

!t = tensor<256x256xf16>
// expected-error @+1 {{'tc.multiprocessors' must be an integer from 1 to 4096}}
module attributes {tc.multiprocessors = -1} {
  func.func @no_device(%a: !t) -> !t {
    %d = tc.matmul %a, %a : (!t, !t) -> !t
    return %d : !t
  }
}

// -----

// expected-error @+1 {{'tc.batch_invarient' is no attribute that the tc dialect gives to an op}}
module attributes {tc.batch_invarient} {
}

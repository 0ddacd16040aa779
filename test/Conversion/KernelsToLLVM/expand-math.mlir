// The values are tested on the emulator, in test/Integration/math.
// RUN: tc-opt %s --expand-kernel-math --split-input-file --verify-diagnostics | FileCheck %s

gpu.module @kernels {
  // CHECK-LABEL: @narrow_floats_are_rounded_once
  // CHECK: arith.extf %{{.+}} : bf16 to f32
  // CHECK-NOT: {{math.tanh|tanh.approx|bf16}}
  // CHECK: "llvm.nvvm.ex2.approx.ftz"
  // CHECK-NOT: {{arith.divf|bf16}}
  // CHECK: %[[Y:.+]] = arith.truncf %{{.+}} : f32 to bf16
  // CHECK-NEXT: return %[[Y]]
  func.func @narrow_floats_are_rounded_once(%x: bf16) -> bf16 {
    %y = math.tanh %x : bf16
    return %y : bf16
  }

  // CHECK-LABEL: @f64_stays_f64
  // CHECK-NOT: {{f32|math.exp}}
  // CHECK: return
  func.func @f64_stays_f64(%x: f64) -> f64 {
    %y = math.exp %x : f64
    return %y : f64
  }

  // CHECK-LABEL: @constant_power
  // CHECK-NOT: llvm.
  // CHECK: arith.mulf
  // CHECK-NEXT: arith.mulf
  // CHECK-NEXT: return
  func.func @constant_power(%x: f32) -> f32 {
    %three = arith.constant 3.0 : f32
    %y = math.powf %x, %three : f32
    return %y : f32
  }

  // CHECK-LABEL: @integer_division
  // CHECK: arith.divui {{.+}} : i64
  // CHECK: llvm.inline_asm {{.*}}"rem.s32 $0, $1, $2;"
  func.func @integer_division(%x: i64, %y: i16, %z: i16) -> (i64, i16) {
    %seven = arith.constant 7 : i64
    %0 = arith.divui %x, %seven : i64
    %1 = arith.remsi %y, %z : i16
    return %0, %1 : i64, i16
  }

  // CHECK-LABEL: @one_reduction_for_sincos
  // CHECK: scf.if
  // CHECK-NOT: {{scf.if|math.sincos}}
  func.func @one_reduction_for_sincos(%x: f32) -> (f32, f32) {
    %sine, %cosine = math.sincos %x : f32
    return %sine, %cosine : f32, f32
  }

  // CHECK-LABEL: @pairs
  // CHECK-SAME: (%[[X:.+]]: f32, %[[Y:.+]]: f32)
  // CHECK: "llvm.nvvm.ff2f16x2.rn"(%[[Y]], %[[X]])
  // CHECK-NOT: arith.truncf
  func.func @pairs(%x: f32, %y: f32) -> (f16, f16) {
    %0 = arith.truncf %x : f32 to f16
    %1 = arith.truncf %y : f32 to f16
    return %0, %1 : f16, f16
  }

  // CHECK-LABEL: @hardware_fp8
  // CHECK: nvvm.convert.f32x2.to.f8x2 {{.+}}satfinite
  func.func @hardware_fp8(%x: f32) -> f8E4M3FN {
    %y = arith.truncf %x to_nearest_even : f32 to f8E4M3FN
    return %y : f8E4M3FN
  }
}

// -----

module attributes {tc.chip = "sm_86"} {
  gpu.module @kernels {
    // CHECK-LABEL: @software_fp8
    // CHECK-NOT: nvvm.
    // CHECK: arith.bitcast %{{.+}} : i8 to f8E4M3FN
    func.func @software_fp8(%x: f32) -> f8E4M3FN {
      %y = arith.truncf %x : f32 to f8E4M3FN
      return %y : f8E4M3FN
    }
  }
}

// -----

gpu.module @kernels {
  func.func @k(%x: i8) {
    // expected-error @+1 {{uses 'i128', but a kernel has only i1, i4, i8, i16, i32, i64, f8E4M3FN, f8E5M2, f16, bf16, f32 and f64}}
    %y = arith.extsi %x : i8 to i128
    return
  }
}

// -----

gpu.module @kernels {
  func.func @k(%x: f32) {
    // expected-error @+1 {{uses 'f8E4M3FNUZ', but a kernel has only}}
    %y = arith.truncf %x : f32 to f8E4M3FNUZ
    return
  }
}

// -----

gpu.module @kernels {
  func.func @k(%x: f32) {
    // expected-error @+1 {{can only round to_nearest_even in a kernel}}
    %y = arith.truncf %x toward_zero : f32 to f16
    return
  }
}

// -----

gpu.module @kernels {
  func.func @k(%x: f16, %scale: f32) {
    // expected-error @+1 {{is not supported in a kernel; write the cast and the scaling as two ops}}
    %y = arith.scaling_extf %x, %scale : f16, f32 to f32
    return
  }
}

// RUN: tc-opt %s --convert-kernels-to-llvm --split-input-file --verify-diagnostics | FileCheck %s

gpu.module @kernels {
  // CHECK-LABEL: llvm.func @k
  // CHECK-SAME: !llvm.ptr {{.+}}nvvm.grid_constant}
  // CHECK-SAME: nvvm.kernel
  // CHECK: llvm.cond_br
  // CHECK: nvvm.ldmatrix
  // CHECK: llvm.store
  // CHECK: llvm.return
  func.func @k(%map: !llvm.ptr {llvm.byval = !llvm.array<128 x i8>}, %shared: memref<64xf16, 3>,
               %out: memref<2xf16>, %n: index) {
    %c0 = arith.constant 0 : index
    %steps = arith.ceildivui %n, %n : index
    scf.for %i = %c0 to %steps step %n {
      %matrix = nvgpu.ldmatrix %shared[%i] {numTiles = 1 : i32, transpose = false}
          : memref<64xf16, 3> -> vector<1x2xf16>
      %pair = vector.extract %matrix[0] : vector<2xf16> from vector<1x2xf16>
      vector.store %pair, %out[%c0] : memref<2xf16>, vector<2xf16>
    }
    return
  }
}

// -----

// LLVM would turn this into a call of a library that a kernel does not have.
gpu.module @kernels {
  func.func @k(%x: f32) {
    // expected-error @+1 {{failed to legalize operation 'math.exp'}}
    %y = math.exp %x : f32
    return
  }
}

// -----

gpu.module @kernels {
  func.func @k() {
    // expected-error @+1 {{failed to legalize operation 'tile.fence'}}
    tile.fence
    return
  }
}

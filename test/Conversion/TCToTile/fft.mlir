// RUN: tc-opt %s --lower-to-tensorcore="stop-after=tile" --mlir-elide-elementsattrs-if-larger=8 \
// RUN:   | FileCheck %s --implicit-check-not=tile.mma --implicit-check-not=tile.scatter
// RUN: tc-opt %s --lower-to-tensorcore="stop-after=pipeline" \
// RUN:   | FileCheck %s --check-prefix=HOPPER
// RUN: tc-opt %s --lower-to-tensorcore | mlir-opt | FileCheck %s --check-prefix=HOST

// The first stage reads the input, and the last writes the result. Between them is one barrier.
// CHECK-LABEL: tile.kernel @in_registers_fft
// CHECK: tile.for_work
// CHECK: tile.where
// CHECK-COUNT-4: tile.gather {{.+}} !tile.view<1x1xi64>
// CHECK-COUNT-4: tile.scatter {{.+}} !tile.buffer
// CHECK: tile.where
// CHECK-COUNT-5: tile.gather {{.+}} !tile.buffer
// CHECK-COUNT-5: tile.scatter {{.+}} !tile.view<1x1xi64>
// HOPPER-LABEL: tile.kernel @in_registers_fft
// HOPPER-SAME: min_blocks
// HOPPER-NOT: tile.barrier
// HOPPER: tile.where
// HOPPER: tile.barrier
// HOPPER-NEXT: tile.where
// HOPPER-NOT: tile.barrier
!short = tensor<?x20xcomplex<f32>>
func.func @in_registers(%x: !short) -> !short {
  %y = tc.fft %x {schedule = #tc.schedule<stages = 1, warps = [3, 1], radices = [4, 5], strip = 16>}
      : (!short) -> !short
  return %y : !short
}

// The same structure, with a product for each part and each eight points in
// place of a thread's code.
// CHECK-LABEL: tile.kernel @in_half_fft
// CHECK: tile.copy_in %{{.+}} to %[[INPUT:[0-9]+]]
// CHECK: tile.gather %[[INPUT]]
// CHECK-COUNT-4: tile.mma {{.+}} {per_warp} : tensor<64x16xf16>, tensor<16x16xf16>
// CHECK: tile.scatter {{.+}} !tile.buffer<{{[0-9x]+}}f16>
// The last four of 20 points take the short MMA.
// CHECK-COUNT-2: tile.mma {{.+}} {per_warp} : tensor<64x16xf16>, tensor<16x24xf16>
// CHECK: tile.mma {{.+}} {per_warp} : tensor<64x8xf16>, tensor<8x24xf16>
// CHECK-COUNT-2: tile.mma {{.+}} {per_warp} : tensor<64x16xf16>, tensor<16x24xf16>
// CHECK: tile.mma {{.+}} {per_warp} : tensor<64x8xf16>, tensor<8x24xf16>
// CHECK: tile.scatter {{.+}} !tile.view<1x1xi32>

// The next row is on its way while this one is transformed.
// HOPPER-LABEL: tile.kernel @in_half_fft
// HOPPER-SAME: persistent
// HOPPER: tile.ring by tma
// HOPPER: tile.roles
!rows = tensor<?x320xcomplex<f16>>
func.func @in_half(%x: !rows) -> !rows {
  %y = tc.fft %x {schedule = #tc.schedule<stages = 2, warps = [4, 1], radices = [16, 20], strip = 1,
                                          tensor_cores = true>} : (!rows) -> !rows
  return %y : !rows
}

// Three products in tf32 keep the precision of f32.
// CHECK-LABEL: tile.kernel @split_fft
// CHECK-COUNT-6: tile.mma {{.+}} {per_warp} : tensor<64x16xf32>, tensor<16x16xf32>
// CHECK: tile.scatter
!columns = tensor<16x64xcomplex<f32>>
func.func @split(%x: !columns) -> !columns {
  %y = tc.fft %x {axes = array<i64: 0>, schedule = #tc.schedule<warps = [4, 1], radices = [16],
                  strip = 64, tensor_cores = true>} : (!columns) -> !columns
  return %y : !columns
}

// HOST: call @tcrtConstant
// HOST: call @tcrtLaunch

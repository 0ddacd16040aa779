// RUN: tc-opt %s --lower-to-tensorcore="stop-after=tile" --mlir-elide-elementsattrs-if-larger=8 \
// RUN:   | FileCheck %s --implicit-check-not=tile.mma
// RUN: tc-opt %s --lower-to-tensorcore="stop-after=pipeline" | FileCheck %s --check-prefix=HOPPER
// RUN: tc-opt %s --lower-to-tensorcore="chip=sm_80 stop-after=pipeline" | FileCheck %s --check-prefix=AMPERE
// RUN: tc-opt %s --lower-to-tensorcore | mlir-opt | FileCheck %s --check-prefix=HOST

// The tables are copied once, before the work. A sweep brings the points in.
// CHECK: memref.global "private" constant @rows_fft_twiddles
// CHECK-LABEL: tile.kernel @rows_fft
// CHECK: tile.copy_in %{{.+}} to %[[TABLES:[0-9]+]]
// CHECK: tile.for_work
// CHECK: scf.for
// CHECK:   tile.copy_in
// CHECK:   tile.scatter %{{.+}} to %[[WORK:[0-9]+]]
// CHECK: } {tile.independent}

// Each stage is two parts of three products, in place.
// CHECK: tile.gather %[[TABLES]]
// CHECK: scf.for
// CHECK-COUNT-2: tile.gather %[[WORK]]
// CHECK-COUNT-6: tile.mma {{.+}} {per_warp} : tensor<128x16xf32>, tensor<16x16xf32>
// CHECK:   tile.scatter %{{.+}} to %[[WORK]]
// CHECK-COUNT-6: tile.mma {{.+}} {per_warp} : tensor<128x24xf32>, tensor<24x24xf32>
// CHECK: tile.store

// The next rows are on their way while these are transformed.
// HOPPER: tile.kernel @rows_fft{{.+}} persistent
// HOPPER: tile.ring by tma
// HOPPER: tile.roles
// AMPERE: tile.kernel @rows_fft{{.+}} persistent
// AMPERE: tile.produce %{{.+}} if %
// AMPERE: scf.for
// AMPERE: tile.wait %{{.+}} ahead 1

// HOST: call @tcrtConstant
// HOST: call @tcrtLaunch
!rows = tensor<?x320xcomplex<f32>>
func.func @rows(%x: !rows) -> !rows {
  %y = tc.fft %x {schedule = #tc.schedule<stages = 3, warps = [8, 1], radices = [16, 20], strip = 16>}
      : (!rows) -> !rows
  return %y : !rows
}

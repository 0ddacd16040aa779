// RUN: tc-opt %s --convert-tile-to-nvgpu | FileCheck %s

#acc = #tile.layout<rows = (2, reg, 2)(8, lane, 4), columns = (2, reg, 4)(4, lane, 1)(2, reg, 1)>
#rhs = #tile.layout<rows = (2, reg, 2)(4, lane, 1)(2, reg, 1), columns = (2, reg, 4)(8, lane, 4)>
!buffer = !tile.buffer<16x16xf16, #tile.shared<minor = 1, swizzle = 32>>
!ring = !tile.ring<3, [!buffer]>

module attributes {tc.chip = "sm_80"} {
  // CHECK-LABEL: func.func @ring
  // CHECK: nvgpu.device_async_copy {{.+}}, 8, {{.+}} {bypassL1}
  // CHECK: nvvm.cp.async.commit.group
  // CHECK: nvvm.cp.async.wait.group 1
  // CHECK: nvvm.barrier0
  // CHECK: nvvm.cp.async.wait.group 0
  tile.kernel @ring(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 1, 1>} {
    %v = tile.view %m : memref<64x64xf16> -> !tile.view<16x16xf16>
    %ring = tile.ring by async {offset = 0} : !ring
    tile.produce %ring : !ring {
    ^bb0(%slot: !buffer):
      tile.copy_in %v[%i, %i] to %slot by async : !buffer
    }
    %slot = tile.wait %ring ahead 1 : !ring
    tile.barrier
    tile.release %ring : !ring
    tile.drain %ring : !ring
  }

  // B lies with N adjacent, so it is read transposed. This chip has no stmatrix.
  // CHECK-LABEL: func.func @product
  // CHECK: nvgpu.ldmatrix {{.+}} {numTiles = 4 : i32, transpose = false}
  // CHECK: nvgpu.ldmatrix {{.+}} {numTiles = 4 : i32, transpose = true}
  // CHECK-COUNT-2: nvgpu.mma.sync{{.+}} {mmaShape = [16, 8, 16]}
  // CHECK-NOT: {{mma.sync|stmatrix}}
  // CHECK-COUNT-4: vector.store {{.+}} vector<2xf16>
  tile.kernel @product() attributes {warps = array<i64: 1, 1>} {
    %buffer = tile.alloc {offset = 0} : !buffer
    %a = tile.read %buffer [0, 0] : !buffer -> tensor<16x16xf16, #acc>
    %b = tile.read %buffer [0, 0] : !buffer -> tensor<16x16xf16, #rhs>
    %zero = arith.constant dense<0.0> : tensor<16x16xf32, #acc>
    %d = tile.mma %a, %b, %zero : tensor<16x16xf16, #acc>, tensor<16x16xf16, #rhs>, tensor<16x16xf32, #acc>
    %narrow = arith.truncf %d : tensor<16x16xf32, #acc> to tensor<16x16xf16, #acc>
    tile.write %narrow to %buffer : tensor<16x16xf16, #acc> -> !buffer
  }
}

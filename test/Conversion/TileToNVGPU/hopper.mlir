// RUN: tc-opt %s --convert-tile-to-nvgpu --canonicalize | FileCheck %s

#acc = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4), columns = (8, reg, 4)(4, lane, 1)(2, reg, 1)>
!buffer = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
!ring = !tile.ring<2, [!buffer]>
!m = memref<512x512xf16>

// CHECK-LABEL: func.func @roles
// CHECK-SAME: !llvm.ptr {llvm.align = 64 : i64, llvm.byval = !llvm.array<128 x i8>}
// CHECK-SAME: nvvm.cluster_dim = array<i32: 2, 1, 1>, nvvm.maxntid = array<i32: 256>
// CHECK: nvvm.prefetch tensormap
// A slot is full after the producer's arrival, and empty after one from each block.
// CHECK: nvvm.mbarrier.init %{{.+}}, %c1_i32
// CHECK: nvvm.mbarrier.init %{{.+}}, %c2_i32
// CHECK: nvvm.fence.mbarrier.init
// CHECK: nvvm.cluster.wait
// CHECK: scf.if
// CHECK-NEXT: nvvm.setmaxregister decrease 232
// CHECK:   nvvm.mbarrier.try_wait
// CHECK:   nvvm.mapa
// CHECK:   nvvm.mbarrier.arrive
// CHECK:   nvvm.barrier id = %c1_i32 number_of_threads = %c128_i32
// CHECK: else
// CHECK-NEXT: nvvm.setmaxregister decrease 40
// CHECK:   nvvm.mbarrier.try_wait
// CHECK:   nvvm.mbarrier.arrive.expect_tx %{{.+}}, %c8192_i32
// CHECK:   nvvm.cp.async.bulk.tensor.shared.cluster.global {{.+}} multicast_mask
// CHECK:   scf.for
// CHECK:     nvvm.mbarrier.try_wait
tile.kernel @roles(%m: !m, %map: !tile.tensor_map, %i: i32)
    attributes {warps = array<i64: 4, 1>, cluster = array<i64: 2, 1>} {
  %ring = tile.ring by tma multicast {offset = 0, warps_per_arrival = 4} : !ring
  tile.barrier cluster
  tile.roles warps [4, 4] registers [232, 40] {
    %slot = tile.wait %ring : !ring
    tile.release %ring : !ring
    tile.barrier
  }, {
    tile.elect {
      %v = tile.view %m map %map : !m -> !tile.view<64x64xf16>
      tile.produce %ring : !ring {
      ^bb0(%slot: !buffer):
        tile.copy_in %v[%i, %i] to %slot by tma {multicast = array<i64: 0>} : !buffer
      }
      tile.drain %ring : !ring
    }
  }
}

// The first instruction overwrites the zero accumulator.
// CHECK-LABEL: func.func @product
// CHECK: nvvm.wgmma.fence.aligned
// CHECK: nvvm.wgmma.mma_async {{.+}}<m = 64, n = 64, k = 16>, D{{.+}}<zero>
// CHECK-COUNT-3: nvvm.wgmma.mma_async {{.+}} D{{ ?}}[<f32>, {{[^,]*}}<one>]
// CHECK: nvvm.wgmma.commit.group.sync.aligned
// CHECK-NEXT: nvvm.wgmma.wait.group.sync.aligned 1
// CHECK-NEXT: nvvm.wgmma.wait.group.sync.aligned 0
// CHECK-COUNT-4: nvvm.stmatrix
// CHECK: nvvm.fence.proxy
// CHECK: nvvm.cp.async.bulk.tensor.global.shared.cta
// CHECK-NEXT: nvvm.cp.async.bulk.commit.group
// CHECK: nvvm.cp.async.bulk.wait_group 0 {read}
tile.kernel @product(%m: !m, %map: !tile.tensor_map, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %buffer = tile.alloc {offset = 0} : !buffer
  %zero = arith.constant dense<0.0> : tensor<64x64xf32, #acc>
  %started = tile.mma async %buffer, %buffer, %zero : !buffer, !buffer, tensor<64x64xf32, #acc>
  tile.mma_wait pending 1
  "tile.mma_wait"(%started) <{pending = 0}> : (tensor<64x64xf32, #acc>) -> tensor<64x64xf32, #acc>
  %one = arith.constant dense<1.0> : tensor<64x64xf16, #acc>
  tile.write %one to %buffer : tensor<64x64xf16, #acc> -> !buffer
  tile.fence
  %v = tile.view %m map %map : !m -> !tile.view<64x64xf16>
  tile.copy_out %buffer to %v[%i, %i] by tma : !buffer
  tile.copy_wait pending 0
}

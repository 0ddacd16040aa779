// Every op, type and attribute survives printing and parsing, in both forms.
// RUN: tc-opt %s | tc-opt | FileCheck %s
// RUN: tc-opt %s --mlir-print-op-generic | tc-opt | FileCheck %s

// CHECK-DAG: #[[$ACC:.+]] = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4), columns = (26, reg, 4)(4, lane, 1)(2, reg, 1)>
// CHECK-DAG: #[[$HALF:.+]] = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4), columns = (13, reg, 4)(4, lane, 1)(2, reg, 1)>
#acc = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4),
                    columns = (26, reg, 4)(4, lane, 1)(2, reg, 1)>
#half = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4),
                     columns = (13, reg, 4)(4, lane, 1)(2, reg, 1)>

// Digits of size 1 vanish, and neighbours join.
// CHECK-DAG: #[[$ROW:.+]] = #tile.layout<rows = , columns = (32, lane, 1)>
#row = #tile.layout<rows = (1, warp, 1), columns = (8, lane, 4)(4, lane, 1)(1, reg, 1)>

// CHECK-DAG: #[[$ROWS:.+]] = #tile.shared<minor = 1, swizzle = 128>
// CHECK-DAG: #[[$COLUMNS:.+]] = #tile.shared<minor = 0, swizzle = 128>
#rows = #tile.shared<minor = 1, swizzle = 128>
#columns = #tile.shared<minor = 0, swizzle = 128>

// CHECK-DAG: ![[$RING:.+]] = !tile.ring<4, [!tile.buffer<64x64xf16, #[[$ROWS]]>, !tile.buffer<208x64xf16, #[[$ROWS]]>]>
!a = !tile.buffer<64x64xf16, #rows>
!b = !tile.buffer<208x64xf16, #rows>
!ring = !tile.ring<4, [!a, !b]>

// CHECK-LABEL: tile.kernel @sequential
// CHECK-SAME: (%[[IN:.+]]: memref<3x?x64xf16, strided<[?, ?, 1], offset: ?>>, %[[OUT:.+]]: memref<64x64xf16>, %[[N:.+]]: i32)
// CHECK-SAME: attributes {cluster = array<i64: 2, 1>, stages = 3 : i64, warps = array<i64: 4, 1>}
tile.kernel @sequential(%in: memref<3x?x64xf16, strided<[?, ?, 1], offset: ?>>,
                        %out: memref<64x64xf16>, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 3, cluster = array<i64: 2, 1>} {
  // CHECK: %[[FROM:.+]] = tile.view %[[IN]] {alignment = 8 : i64, row_alignment = 4 : i64} : memref<{{.+}}> -> !tile.view<64x32xf16>
  %from = tile.view %in {alignment = 8, row_alignment = 4}
      : memref<3x?x64xf16, strided<[?, ?, 1], offset: ?>> -> !tile.view<64x32xf16>
  // CHECK: %[[TO:.+]] = tile.view %[[OUT]] : memref<64x64xf16> -> !tile.view<64x32xf16>
  %to = tile.view %out : memref<64x64xf16> -> !tile.view<64x32xf16>
  // CHECK: %[[ROWS:.+]] = tile.num_tiles %[[FROM]], 1 : !tile.view<64x32xf16>
  %rows = tile.num_tiles %from, 1 : !tile.view<64x32xf16>
  // CHECK: tile.for_work (%[[I:.+]], %[[J:.+]]) in (%[[ROWS]], %[[N]]) band 8 {
  tile.for_work (%i, %j) in (%rows, %n) band 8 {
    // CHECK: %[[BUFFER:.+]] = tile.alloc : !tile.buffer<64x32xf16>
    %buffer = tile.alloc : !tile.buffer<64x32xf16>
    // CHECK: tile.copy_in %[[FROM]][%[[N]], %[[I]], %[[J]]] to %[[BUFFER]] : !tile.buffer<64x32xf16>
    tile.copy_in %from[%n, %i, %j] to %buffer : !tile.buffer<64x32xf16>
    // CHECK: %[[T:.+]] = tile.transpose %[[BUFFER]] : !tile.buffer<64x32xf16>
    %t = tile.transpose %buffer : !tile.buffer<64x32xf16>
    // CHECK: %[[TILE:.+]] = tile.load %[[FROM]][%[[N]], %[[J]], %[[I]]] : tensor<64x32xf16>
    %tile = tile.load %from[%n, %j, %i] : tensor<64x32xf16>
    %zero = arith.constant dense<0.0> : tensor<64x64xf32>
    // CHECK: tile.mma %[[TILE]], %[[T]], %{{.+}} : tensor<64x32xf16>, !tile.buffer<32x64xf16>, tensor<64x64xf32>
    %sum = tile.mma %tile, %t, %zero : tensor<64x32xf16>, !tile.buffer<32x64xf16>, tensor<64x64xf32>
    // CHECK: tile.read %[[BUFFER]] [32, 16] : !tile.buffer<64x32xf16> -> tensor<32x16xf16>
    %piece = tile.read %buffer [32, 16] : !tile.buffer<64x32xf16> -> tensor<32x16xf16>
    // CHECK: tile.write %[[TILE]] to %[[BUFFER]] : tensor<64x32xf16> -> !tile.buffer<64x32xf16>
    tile.write %tile to %buffer : tensor<64x32xf16> -> !tile.buffer<64x32xf16>
    // CHECK: tile.copy_out %[[BUFFER]] to %[[TO]][%[[I]], %[[J]]] : !tile.buffer<64x32xf16>
    tile.copy_out %buffer to %to[%i, %j] : !tile.buffer<64x32xf16>
    // CHECK: tile.store %[[TILE]] to %[[TO]][%[[J]], %[[I]]] : tensor<64x32xf16>
    tile.store %tile to %to[%j, %i] : tensor<64x32xf16>
  }
}

// CHECK-LABEL: tile.kernel @no_band
tile.kernel @no_band(%n: i32) attributes {warps = array<i64: 1, 1>} {
  // CHECK: tile.for_work (%{{.+}}) in (%{{.+}}) {
  tile.for_work (%i) in (%n) {
  }
}

// CHECK-LABEL: tile.kernel @concurrent
// CHECK-SAME: %[[MAP:[^ ]+]]: !tile.tensor_map, %[[I:.+]]: i32)
// CHECK-SAME: persistent, shared_bytes = 148480 : i64
tile.kernel @concurrent(%in: memref<512x512xf16>, %out: memref<512x512xf16>,
                        %map: !tile.tensor_map, %i: i32)
    attributes {warps = array<i64: 4, 1>, cluster = array<i64: 2, 1>, persistent,
                shared_bytes = 148480} {
  // CHECK: %[[A:.+]] = tile.view %{{.+}} map %[[MAP]] : memref<512x512xf16> -> !tile.view<64x64xf16>
  %a = tile.view %in map %map : memref<512x512xf16> -> !tile.view<64x64xf16>
  %b = tile.view %in : memref<512x512xf16> -> !tile.view<208x64xf16>
  %d = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  // CHECK: %[[Q:.+]] = tile.ring by tma multicast {offset = 0 : i64, warps_per_arrival = 4 : i64} : ![[$RING]]
  %ring = tile.ring by tma multicast {offset = 0, warps_per_arrival = 4} : !ring
  // CHECK: tile.ring by async : ![[$RING]]
  %other = tile.ring by async : !ring
  // CHECK: tile.barrier cluster
  tile.barrier cluster
  // CHECK: tile.roles warps [4, 4] registers [232, 40] {
  tile.roles warps [4, 4] registers [232, 40] {
    // CHECK: %[[SLOT:.+]]:2 = tile.wait %[[Q]] ahead 2 : ![[$RING]]
    %slot:2 = tile.wait %ring ahead 2 : !ring
    %t = tile.transpose %slot#1 : !b
    %zero = arith.constant dense<0.0> : tensor<64x208xf32, #acc>
    // CHECK: %[[SUM:.+]] = tile.mma async %[[SLOT]]#0, {{.+}}, !tile.buffer<64x208xf16, #[[$COLUMNS]]>, tensor<64x208xf32, #[[$ACC]]>
    %sum = tile.mma async %slot#0, %t, %zero
        : !a, !tile.buffer<64x208xf16, #columns>, tensor<64x208xf32, #acc>
    // CHECK: tile.mma_wait pending 1{{$}}
    tile.mma_wait pending 1
    tile.fence
    // CHECK: %[[DONE:.+]] = tile.mma_wait pending 0 for %[[SUM]] : tensor<64x208xf32, #[[$ACC]]>
    %done = tile.mma_wait pending 0 for %sum : tensor<64x208xf32, #acc>
    // CHECK: tile.release %[[Q]] : ![[$RING]]
    tile.release %ring : !ring
    // CHECK: tile.slice %[[DONE]] [0, 104] : tensor<64x208xf32, #[[$ACC]]> -> tensor<64x104xf32, #[[$HALF]]>
    %right = tile.slice %done [0, 104] : tensor<64x208xf32, #acc> -> tensor<64x104xf32, #half>
    // CHECK: arith.constant dense<1> : tensor<1x32xi8, #[[$ROW]]>
    %ones = arith.constant dense<1> : tensor<1x32xi8, #row>
    // CHECK: %[[STAGE:.+]] = tile.alloc {offset = 140288 : i64} : !tile.buffer<64x64xf16, #[[$ROWS]]>
    %stage = tile.alloc {offset = 140288} : !a
    // CHECK-NEXT: tile.fence
    tile.fence
    // CHECK-NEXT: tile.barrier{{$}}
    tile.barrier
    // CHECK-NEXT: tile.copy_out %[[STAGE]] to %{{.+}} by tma
    tile.copy_out %stage to %d[%i, %i] by tma : !a
    // CHECK-NEXT: tile.copy_wait pending 1
    tile.copy_wait pending 1
  // CHECK-NEXT: }, {
  }, {
    // CHECK-NEXT: tile.elect {
    tile.elect {
      // CHECK-NEXT: tile.produce %[[Q]] : ![[$RING]] {
      // CHECK-NEXT: ^bb0(%[[X:.+]]: !tile.buffer<64x64xf16, #[[$ROWS]]>, %[[Y:.+]]: !tile.buffer<208x64xf16, #[[$ROWS]]>):
      tile.produce %ring : !ring {
      ^bb0(%x: !a, %y: !b):
        // CHECK-NEXT: tile.copy_in %[[A]][%[[I]], %[[I]]] to %[[X]] by tma :
        tile.copy_in %a[%i, %i] to %x by tma : !a
        // CHECK-NEXT: to %[[Y]] by tma {multicast = array<i64: 0>} :
        tile.copy_in %b[%i, %i] to %y by tma {multicast = array<i64: 0>} : !b
      }
      // CHECK: tile.drain %[[Q]] : ![[$RING]]
      tile.drain %ring : !ring
    }
  }
}

tile.kernel @nothing() attributes {warps = array<i64: 1, 1>} {
}

// CHECK-LABEL: func.func @host
// CHECK-SAME: (%[[X:.+]]: memref<512x512xf16>, %[[I:.+]]: i32, %[[N:.+]]: i64)
func.func @host(%x: memref<512x512xf16>, %i: i32, %n: i64) {
  // CHECK: %[[MAP:.+]] = tile.tensor_map %[[X]] box [64, 64] swizzle 128 : memref<512x512xf16>
  %map = tile.tensor_map %x box [64, 64] swizzle 128 : memref<512x512xf16>
  // CHECK: tile.launch @concurrent(%[[X]], %[[X]], %[[MAP]], %[[I]]) clusters(%[[N]]) : memref<512x512xf16>, memref<512x512xf16>, !tile.tensor_map, i32
  tile.launch @concurrent(%x, %x, %map, %i) clusters(%n)
      : memref<512x512xf16>, memref<512x512xf16>, !tile.tensor_map, i32
  // CHECK: tile.launch @nothing(){{$}}
  tile.launch @nothing()
  return
}

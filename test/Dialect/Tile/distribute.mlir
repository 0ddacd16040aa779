// RUN: tc-opt %s --tile-distribute --split-input-file --verify-diagnostics | FileCheck %s

// Without TMA there is a block for each piece of work.
// CHECK-LABEL: tile.kernel @plain
// CHECK-NOT: persistent
// CHECK: %[[BLOCK:.+]] = gpu.block_id x
// CHECK: %[[I:.+]] = arith.index_castui %[[BLOCK]]
// CHECK-NOT: scf.
// CHECK: tile.store {{.+}}[%[[I]], %[[I]]]
tile.kernel @plain(%m: memref<100x64xf32>) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<100x64xf32> -> !tile.view<8x64xf32>
  %n = tile.num_tiles %v, 0 : !tile.view<8x64xf32>
  %zero = arith.constant dense<0.0> : tensor<8x64xf32>
  tile.for_work (%i) in (%n) {
    tile.store %zero to %v[%i, %i] : tensor<8x64xf32>
  }
}
// CHECK: tile.launch @plain({{.+}}) clusters(%c13_i64{{.*}})
func.func @f(%m: memref<100x64xf32>) {
  tile.launch @plain(%m) : memref<100x64xf32>
  return
}

// -----

// Blocks of a cluster differ in %i, so they share only what does not depend on it.
// The third cluster along %i has a block too many, which copies but does not store.
// CHECK-LABEL: tile.kernel @clustered
// CHECK-SAME: persistent
// CHECK: gpu.grid_dim x
// CHECK: scf.for
// CHECK:   %[[INSIDE:.+]] = arith.cmpi ult, %[[I:.+]], %c5_i32
// CHECK:   tile.copy_in %{{.+}}[%[[I]], {{.+}} by tma :
// CHECK:   tile.copy_in {{.+}} by tma {multicast = array<i64: 0>}
// CHECK:   scf.for
// CHECK-NEXT: tile.copy_in {{.+}} by tma :
// CHECK:   scf.if %[[INSIDE]]
// CHECK-NEXT: tile.copy_out
!buffer = !tile.buffer<64x64xf16>
tile.kernel @clustered(%in: memref<512x512xf16>, %out: memref<512x512xf16>)
    attributes {warps = array<i64: 4, 1>, cluster = array<i64: 2, 1>} {
  %c1 = arith.constant 1 : i32
  %c5 = arith.constant 5 : i32
  %c7 = arith.constant 7 : i32
  %from = tile.view %in : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  tile.for_work (%i, %j) in (%c5, %c7) band 4 {
    %b = tile.alloc : !buffer
    tile.copy_in %from[%i, %c1] to %b by tma : !buffer
    tile.copy_in %from[%c1, %j] to %b by tma : !buffer
    // The blocks would not make this copy equally often.
    scf.for %k = %c1 to %i step %c1 : i32 {
      tile.copy_in %from[%c1, %j] to %b by tma : !buffer
    }
    tile.copy_out %b to %to[%i, %j] : !buffer
  }
}
// CHECK: %[[N:.+]] = arith.constant 21 : i64
// CHECK: tile.launch @clustered({{.+}}) clusters(%[[N]])
func.func @f(%in: memref<512x512xf16>, %out: memref<512x512xf16>) {
  tile.launch @clustered(%in, %out) : memref<512x512xf16>, memref<512x512xf16>
  return
}

// -----

// The host counts the tiles of a dynamic size itself.
tile.kernel @dynamic(%m: memref<?x64xf32>) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<?x64xf32> -> !tile.view<8x64xf32>
  %n = tile.num_tiles %v, 0 : !tile.view<8x64xf32>
  tile.for_work (%i) in (%n) {
  }
}
// CHECK-LABEL: func.func @dynamic_host
// CHECK: memref.dim
// CHECK-NOT: tile.num_tiles
// CHECK: tile.launch @dynamic({{.+}}) clusters(%{{[0-9]+}})
func.func @dynamic_host(%m: memref<?x64xf32>) {
  tile.launch @dynamic(%m) : memref<?x64xf32>
  return
}

// -----

tile.kernel @single() attributes {warps = array<i64: 1, 1>} {
}
// CHECK-LABEL: func.func @no_nest
// CHECK: %[[ONE:.+]] = arith.constant 1 : i64
// CHECK: tile.launch @single() clusters(%[[ONE]])
func.func @no_nest() {
  tile.launch @single()
  return
}

// -----

// expected-error @+1 {{needs a loop of tile.for_work for each dimension of its cluster}}
tile.kernel @k(%n: i32) attributes {warps = array<i64: 4, 1>, cluster = array<i64: 1, 2>} {
  tile.for_work (%i) in (%n) {
  }
}

// -----

// The product of the extents would wrap around to 0.
tile.kernel @k() attributes {warps = array<i64: 1, 1>} {
  %n = arith.constant 65536 : i32
  tile.for_work (%a, %b, %c, %d) in (%n, %n, %n, %n) {
  }
}
func.func @f() {
  // expected-error @+1 {{the kernel has more than the limit of 1073741824 tiles}}
  tile.launch @k()
  return
}

// -----

// A block stays in one of the 3 columns, and makes the resident copy once.
// CHECK-LABEL: tile.kernel @resident
// CHECK-SAME: persistent
// CHECK-SAME: tile.grid_multiple = 3
// CHECK: tile.copy_in
// CHECK-NOT: tile.resident
// CHECK: scf.for
// CHECK-NOT: tile.copy_in
// CHECK: tile.store
tile.kernel @resident(%b: memref<16x48xf16>, %d: memref<?x48xf16>, %rows: i32)
    attributes {warps = array<i64: 1, 1>} {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %from = tile.view %b : memref<16x48xf16> -> !tile.view<16x16xf16>
  %to = tile.view %d : memref<?x48xf16> -> !tile.view<16x16xf16>
  tile.for_work (%i, %j) in (%rows, %c3) {
    %buffer = tile.alloc : !tile.buffer<16x16xf16>
    tile.copy_in %from[%c0, %j] to %buffer {tile.resident} : !tile.buffer<16x16xf16>
    %x = tile.read %buffer [0, 0] : !tile.buffer<16x16xf16> -> tensor<16x16xf16>
    tile.store %x to %to[%i, %j] : tensor<16x16xf16>
  }
}

// -----

tile.kernel @k(%b: memref<48x48xf16>) attributes {warps = array<i64: 1, 1>} {
  %c3 = arith.constant 3 : i32
  %from = tile.view %b : memref<48x48xf16> -> !tile.view<16x16xf16>
  tile.for_work (%i, %j) in (%c3, %c3) {
    // expected-error @+1 {{is resident, so it must stand directly in the tile.for_work, and depend only on its last index}}
    %x = tile.load %from[%i, %j] {tile.resident} : tensor<16x16xf16>
  }
}

// -----

tile.kernel @k(%b: memref<48x48xf16>, %n: i32) attributes {warps = array<i64: 1, 1>} {
  %from = tile.view %b : memref<48x48xf16> -> !tile.view<16x16xf16>
  tile.for_work (%i, %j) in (%n, %n) {
    // expected-error @+1 {{whose last extent is constant}}
    %x = tile.load %from[%j, %j] {tile.resident} : tensor<16x16xf16>
  }
}

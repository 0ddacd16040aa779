// RUN: tc-opt %s --split-input-file --verify-diagnostics --tile-distribute | FileCheck %s

// An H100 runs 132 of these blocks at once.
// CHECK-LABEL: tile.kernel @next_wave
// CHECK: %[[BLOCK:.+]] = arith.index_castui
// CHECK: %[[NEXT:.+]] = arith.addi %[[BLOCK]], %c132_i32
// CHECK: %[[EXISTS:.+]] = arith.cmpi ult, %[[NEXT]], %c1000_i32
// CHECK: scf.if %[[EXISTS]]
// CHECK: tile.prefetch %{{.+}}[%[[NEXT]], %c1_i32{{.*}}] : !tile.view<1x64xf32>
tile.kernel @next_wave(%m: memref<1000x128xf32>) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<1000x128xf32> -> !tile.view<1x64xf32>
  %c1 = arith.constant 1 : i32
  %c1000 = arith.constant 1000 : i32
  tile.for_work (%i) in (%c1000) {
    tile.prefetch %v[%i, %c1] : !tile.view<1x64xf32>
  }
}

// -----

// A persistent block knows its own next work.
// CHECK-LABEL: tile.kernel @persistent
// CHECK: scf.for %[[WORK:.+]] = %{{.+}} to %{{.+}} step %[[WAVE:[^ ]+]]
// CHECK: %[[NEXT:.+]] = arith.addi %[[WORK]], %[[WAVE]]
// CHECK: tile.prefetch %{{.+}}[%[[NEXT]], %c1_i32{{.*}}]
tile.kernel @persistent(%m: memref<1000x128xf32>) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<1000x128xf32> -> !tile.view<1x64xf32>
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c1000 = arith.constant 1000 : i32
  tile.for_work (%i) in (%c1000) {
    %buffer = tile.alloc : !tile.buffer<1x64xf32>
    tile.copy_in %v[%i, %c0] to %buffer by tma : !tile.buffer<1x64xf32>
    tile.prefetch %v[%i, %c1] : !tile.view<1x64xf32>
  }
}

// -----

tile.kernel @rows(%m: memref<8x128xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<8x128xf32> -> !tile.view<2x64xf32>
  // expected-error @+1 {{needs tiles of one contiguous row}}
  tile.prefetch %v[%i, %i] : !tile.view<2x64xf32>
}

// -----

!M = memref<8x128xf32, strided<[1, 8]>>
tile.kernel @strided(%m: !M, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : !M -> !tile.view<1x64xf32>
  // expected-error @+1 {{needs tiles of one contiguous row}}
  tile.prefetch %v[%i, %i] : !tile.view<1x64xf32>
}

// -----

tile.kernel @computed(%m: memref<8x128xf32>, %n: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<8x128xf32> -> !tile.view<1x64xf32>
  tile.for_work (%i) in (%n) {
    %j = arith.addi %i, %n : i32
    // expected-error @+1 {{takes only constants, the indices of its tile.for_work}}
    tile.prefetch %v[%j, %n] : !tile.view<1x64xf32>
  }
}

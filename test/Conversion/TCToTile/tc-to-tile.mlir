// RUN: tc-opt %s --convert-tc-to-tile --canonicalize --cse | FileCheck %s

#a = affine_map<(m, n, k) -> (m, k)>
#bt = affine_map<(m, n, k) -> (n, k)>
#all = affine_map<(m, n) -> (m, n)>
#schedule = #tc.schedule<tile = [64, 128, 32], stages = 3, warps = [4, 1], cluster = [1, 1], band = 4>

// CHECK-LABEL: tile.kernel @linear_matmul
// CHECK-SAME: memref<1x200xf32, strided<[0, 1]>>, %arg3: f32, %arg4: memref<100x200xf32>)
// CHECK: tile.for_work ({{.*}}) in (%c2_i32, %c2_i32) band 4
// CHECK: %[[SUM:.*]] = scf.for %{{.*}} = %c0_i32 to %c3_i32
// CHECK: tile.copy_in {{.*}} : !tile.buffer<64x32xf16>
// CHECK: tile.copy_in {{.*}} : !tile.buffer<128x32xf16>
// CHECK: tile.transpose
// CHECK: tile.mma
// CHECK: %[[BIAS:.*]] = tile.load
// CHECK: %[[SCALE:.*]] = tensor.splat %arg3
// CHECK: %[[Y:.*]] = math.fma %[[SUM]], %[[SCALE]], %[[BIAS]] : tensor<64x128xf32>
// CHECK: tile.store %[[Y]]
// CHECK: tile.launch @linear_matmul(%arg0, %arg1, %{{.*}}, %arg3, %arg4)
func.func @linear(%x: memref<100x72xf16>, %w: memref<200x72xf16>, %bias: memref<200xf32>, %scale: f32, %y: memref<100x200xf32>) {
  tc.group [100, 200, 72] ins(%x, %w, %bias : memref<100x72xf16>, memref<200x72xf16>, memref<200xf32>)
      into(%y : memref<100x200xf32>) maps [#a, #bt, affine_map<(m, n, k) -> (n)>, affine_map<(m, n, k) -> (m, n)>]
      attributes {schedule = #schedule} {
  ^bb0(%left: f16, %right: f16, %b: f32):
    %sum = tc.contract %left, %right along [2] : f16, f16 -> f32
    %r = math.fma %sum, %scale, %b : f32
    tc.yield %r : f32
  }
  return
}

// CHECK-LABEL: tile.kernel @dynamic_elementwise(
// CHECK: tile.view {{.*}}row_alignment = 16
// CHECK-LABEL: tile.kernel @dynamic_elementwise_general(
// CHECK: tile.view {{.*}}{alignment = 4 : i64, row_alignment = 4
// CHECK: scf.if
// CHECK-NEXT: tile.launch @dynamic_elementwise(
// CHECK: else
// CHECK: tile.launch @dynamic_elementwise_general(
func.func @dynamic(%out: memref<8x?xf32>, %n: index, %x: f32) {
  tc.group [8, %n] into(%out : memref<8x?xf32>) maps [#all] {
    tc.yield %x : f32
  }
  return
}

// Contiguous dimensions merge into one run.
// CHECK-LABEL: tile.kernel @merged_elementwise(%arg0: memref<1x3000xf16
func.func @merged(%in: memref<1000x3xf16>, %out: memref<1000x3xf16>) {
  tc.group [1000, 3] ins(%in : memref<1000x3xf16>) into(%out : memref<1000x3xf16>) maps [#all, #all] {
  ^bb0(%x: f16):
    tc.yield %x : f16
  }
  return
}

// CHECK-LABEL: tile.kernel @transpose_elementwise
// CHECK: tile.copy_in
// CHECK: tile.transpose
// CHECK: tile.read
func.func @transpose(%in: memref<96x80xf16>, %out: memref<80x96xf16>) {
  tc.group [80, 96] ins(%in : memref<96x80xf16>) into(%out : memref<80x96xf16>) maps [affine_map<(m, n) -> (n, m)>, #all] {
  ^bb0(%x: f16):
    tc.yield %x : f16
  }
  return
}

// The bytes go through shared memory, where their copy can be pipelined. Past the end of K, the operand is zero.
// CHECK-LABEL: tile.kernel @prologue_matmul
// CHECK: scf.for
// CHECK: tile.copy_in {{.*}} : !tile.buffer<128x32xi8>
// CHECK: %[[BYTES:.*]] = tile.read
// CHECK: %[[WIDE:.*]] = arith.sitofp %[[BYTES]]
// CHECK: %[[B:.*]] = arith.select %{{.*}}, %[[WIDE]], %{{.*}} : tensor<32x128xi1>
// CHECK: tile.mma %{{.*}}, %[[B]]
func.func @prologue(%x: memref<100x80xf16>, %w: memref<200x80xi8>, %y: memref<100x200xf32>) {
  tc.group [100, 200, 80] ins(%x, %w : memref<100x80xf16>, memref<200x80xi8>) into(%y : memref<100x200xf32>)
      maps [#a, #bt, affine_map<(m, n, k) -> (m, n)>] attributes {schedule = #schedule} {
  ^bb0(%left: f16, %byte: i8):
    %right = arith.sitofp %byte : i8 to f16
    %sum = tc.contract %left, %right along [2] : f16, f16 -> f32
    tc.yield %sum : f32
  }
  return
}

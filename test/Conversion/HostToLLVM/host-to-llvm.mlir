// RUN: tc-opt %s --convert-host-to-llvm -split-input-file -verify-diagnostics | FileCheck %s

// CHECK: module attributes {tc.abi_version = 1 : i32}
// CHECK: tile.kernel @my_kernel
tile.kernel @"my-kernel"(%a: memref<64x64xf16>, %map: !tile.tensor_map)
    attributes {warps = array<i64: 4, 1>, persistent, shared_bytes = 1024} {
  %view = tile.view %a map %map : memref<64x64xf16> -> !tile.view<64x64xf16>
}

// CHECK-LABEL: func.func @host(%arg0: !llvm.ptr, %arg1: !llvm.ptr) -> i32
// CHECK-SAME: tc.signature = (tensor<64x64xf16>, index) -> tensor<?xf32>
// CHECK: call @tcrtWorkspace
// CHECK: call @tcrtEncodeTiledMap
// CHECK: call @tcrtRequire
// CHECK: %[[RESIDENT:.*]] = call @tcrtResidentClusters
// CHECK: %[[GRID:.*]] = arith.minsi {{.*}}%[[RESIDENT]]
// CHECK: call @tcrtLaunch(%arg0, %{{.*}}, %[[GRID]], %{{.*}})
// CHECK: %[[STATUS:.*]] = call @tcrtStatus
// CHECK: return %[[STATUS]]
func.func @host(%a: memref<64x64xf16>, %n: index, %out: memref<?xf32> {tc.result}) {
  tc.declare_result %out[%n] : memref<?xf32>
  %work = arith.constant 500 : i64
  %map = tile.tensor_map %a box [64, 64] swizzle 128 : memref<64x64xf16>
  tile.launch @"my-kernel"(%a, %map) clusters(%work) : memref<64x64xf16>, !tile.tensor_map
  return
}

// -----

func.func @touches_data(%a: memref<f32>) {
  // expected-error @+1 {{the host function cannot touch device memory}}
  %x = memref.load %a[] : memref<f32>
  return
}

// -----

// expected-error @+1 {{must take its results after its inputs}}
func.func @order(%out: memref<f32> {tc.result}, %in: memref<f32>) {
  return
}

// -----

// CHECK-LABEL: func.func @loop
// CHECK: call @tcrtRead
// CHECK: call @tcrtRequire
// CHECK: scf.while {{.*}} : (i32, !llvm.struct
// CHECK: arith.cmpi slt
// CHECK: call @tcrtIsRunning
// CHECK: scf.condition
func.func @loop(%bound: memref<i32>, %step: i32) {
  %n = memref.load %bound[] : memref<i32>
  %last = scf.for %i = %step to %n step %step iter_args(%at = %bound) -> memref<i32> : i32 {
    scf.yield %at : memref<i32>
  }
  return
}

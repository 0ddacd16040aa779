// RUN: tc-opt %s --tile-bind-tensor-maps --cse --split-input-file --verify-diagnostics | FileCheck %s

!wide = !tile.buffer<64x256xf16, #tile.shared<minor = 1, swizzle = 128>>
!tall = !tile.buffer<384x16xf16, #tile.shared<minor = 1, swizzle = 32>>
!square = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
!m = memref<512x512xf16>

// CHECK-LABEL: tile.kernel @k
// CHECK-SAME: i32, %[[PANEL:[^ ]+]]: !tile.tensor_map, %[[TALL:[^ ]+]]: !tile.tensor_map, %[[HALF:[^ ]+]]: !tile.tensor_map, %[[OUT:[^ ]+]]: !tile.tensor_map)
// CHECK-DAG: %[[V0:.+]] = tile.view %{{.+}} map %[[PANEL]] {{.+}} !tile.view<64x256xf16>
// CHECK-DAG: %[[V1:.+]] = tile.view %{{.+}} map %[[PANEL]] {{.+}} !tile.view<64x64xf16>
// CHECK-DAG: %[[V2:.+]] = tile.view %{{.+}} map %[[TALL]]
// CHECK-DAG: %[[V3:.+]] = tile.view %{{.+}} map %[[HALF]]
// CHECK-DAG: %[[V4:.+]] = tile.view %{{.+}} map %[[OUT]]
// CHECK-DAG: %[[PLAIN:.+]] = tile.view %{{[^ ]+}} :
// CHECK: tile.copy_in %[[V0]][
// CHECK: tile.copy_in %[[V1]][
// CHECK: tile.copy_in %[[V2]][
// CHECK: tile.copy_in %[[V3]][
// CHECK: tile.copy_in %[[PLAIN]][
// CHECK: tile.copy_out %{{.+}} to %[[V4]][
tile.kernel @k(%in: !m, %out: !m, %i: i32) attributes {warps = array<i64: 4, 1>, cluster = array<i64: 2, 1>} {
  %v0 = tile.view %in : !m -> !tile.view<64x256xf16>
  %v1 = tile.view %in : !m -> !tile.view<64x64xf16>
  %v2 = tile.view %in : !m -> !tile.view<384x16xf16>
  %to = tile.view %out : !m -> !tile.view<64x64xf16>
  %wide = tile.alloc : !wide
  %square = tile.alloc : !square
  %tall = tile.alloc : !tall
  // A box is one panel wide, so these two share a map.
  tile.copy_in %v0[%i, %i] to %wide by tma : !wide
  tile.copy_in %v1[%i, %i] to %square by tma : !square
  // A box has at most 256 rows.
  tile.copy_in %v2[%i, %i] to %tall by tma : !tall
  // Each of two blocks fetches half.
  tile.copy_in %v1[%i, %i] to %square by tma {multicast = array<i64: 0>} : !square
  tile.copy_in %v1[%i, %i] to %square : !square
  tile.copy_out %square to %to[%i, %i] by tma : !square
}

// CHECK-LABEL: func.func @f
// CHECK-SAME: (%[[X:[^ ]+]]: memref<512x512xf16>, %[[Y:[^ ]+]]: memref<512x512xf16>, %[[I:.+]]: i32)
// CHECK-NEXT: %[[M0:.+]] = tile.tensor_map %[[X]] box [64, 64] swizzle 128
// CHECK-NEXT: %[[M1:.+]] = tile.tensor_map %[[X]] box [192, 16] swizzle 32
// CHECK-NEXT: %[[M2:.+]] = tile.tensor_map %[[X]] box [32, 64] swizzle 128
// CHECK-NEXT: %[[M3:.+]] = tile.tensor_map %[[Y]] box [64, 64] swizzle 128
// CHECK-NEXT: tile.launch @k(%[[X]], %[[Y]], %[[I]], %[[M0]], %[[M1]], %[[M2]], %[[M3]])
// CHECK: tile.tensor_map %[[Y]] box [192, 16]
// CHECK: tile.launch @k(%[[Y]], %[[X]], %[[I]], %[[M3]], %{{.+}}, %[[M0]])
func.func @f(%x: !m, %y: !m, %i: i32) {
  tile.launch @k(%x, %y, %i) : !m, !m, i32
  tile.launch @k(%y, %x, %i) : !m, !m, i32
  return
}

// -----

tile.kernel @k() attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{has no layout yet; run tile-assign-layouts first}}
  %a = tile.alloc : !tile.buffer<16x16xf16>
}

// RUN: tc-opt %s --tile-merge-kernels | FileCheck %s --implicit-check-not=tile.kernel

!m = memref<64x64xf16>
!later = memref<64x64xf16, strided<[64, 1], offset: 4096>>
!v = !tile.view<64x64xf16>
!t = tensor<64x64xf16>

// Only the argument whose offset differs loses it.
// CHECK: tile.kernel @first(%{{.+}}: memref<64x64xf16, strided<[64, 1], offset: ?>>, %{{.+}}: memref<64x64xf16>, %{{.+}}: i32)
tile.kernel @first(%in: !m, %out: !m, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %from = tile.view %in : !m -> !v
  %to = tile.view %out : !m -> !v
  %x = tile.load %from[%i, %i] : !t
  tile.store %x to %to[%i, %i] : !t
}

tile.kernel @offset(%in: !later, %out: !m, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %from = tile.view %in : !later -> !v
  %to = tile.view %out : !m -> !v
  %x = tile.load %from[%i, %i] : !t
  tile.store %x to %to[%i, %i] : !t
}

// CHECK: tile.kernel @warps
tile.kernel @warps(%in: !m, %out: !m, %i: i32) attributes {warps = array<i64: 8, 1>} {
  %from = tile.view %in : !m -> !v
  %to = tile.view %out : !m -> !v
  %x = tile.load %from[%i, %i] : !t
  tile.store %x to %to[%i, %i] : !t
}

// CHECK: tile.kernel @alignment
tile.kernel @alignment(%in: !m, %out: !m, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %from = tile.view %in {alignment = 2} : !m -> !v
  %to = tile.view %out : !m -> !v
  %x = tile.load %from[%i, %i] : !t
  tile.store %x to %to[%i, %i] : !t
}

// The same ops, joined in another way.
// CHECK: tile.kernel @backwards
tile.kernel @backwards(%in: !m, %out: !m, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %from = tile.view %in : !m -> !v
  %to = tile.view %out : !m -> !v
  %x = tile.load %to[%i, %i] : !t
  tile.store %x to %from[%i, %i] : !t
}

// CHECK: func.func @host(%[[A:.+]]: memref<64x64xf16>, %[[B:.+]]: memref<{{.+}}4096>>,
// CHECK: %[[CAST_A:.+]] = memref.cast %[[A]]
// CHECK: tile.launch @first(%[[CAST_A]],
// CHECK: %[[CAST_B:.+]] = memref.cast %[[B]]
// CHECK: tile.launch @first(%[[CAST_B]],
// CHECK: tile.launch @warps(%[[A]],
func.func @host(%a: !m, %b: !later, %out: !m, %i: i32) {
  tile.launch @first(%a, %out, %i) : !m, !m, i32
  tile.launch @offset(%b, %out, %i) : !later, !m, i32
  tile.launch @warps(%a, %out, %i) : !m, !m, i32
  tile.launch @alignment(%a, %out, %i) : !m, !m, i32
  tile.launch @backwards(%a, %out, %i) : !m, !m, i32
  return
}

// tc-opt has upstream's linalg and tensor passes, and compiles what they leave.

// DEFINE: %{passes} =
// DEFINE: %{lower-and-run} = tc-opt %s %{passes} --lower-to-tensorcore=chip=sm_80 \
// DEFINE:   | %tc-run - --input=32x16xf16=2 --input=16x32xf16=3 --input=32x32xf32=4 \
// DEFINE:       --expected-output=16x16xf32=9996 --rtol=0 --atol=0
// REQUIRES: sm_80

func.func @f(%a: tensor<32x16xf16>, %b: tensor<16x32xf16>, %c: tensor<32x32xf32>)
    -> tensor<16x16xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<32x16xf16>, tensor<16x32xf16>)
      outs(%c : tensor<32x32xf32>) -> tensor<32x32xf32>
  %squares = arith.mulf %d, %d : tensor<32x32xf32>
  %e = arith.subf %squares, %c : tensor<32x32xf32>
  %rows = tensor.extract_slice %e[8, 0] [16, 32] [1, 1] : tensor<32x32xf32> to tensor<16x32xf32>
  %y = tensor.extract_slice %rows[0, 4] [16, 16] [1, 1] : tensor<16x32xf32> to tensor<16x16xf32>
  return %y : tensor<16x16xf32>
}

// REDEFINE: %{passes} = --linalg-generalize-named-ops --convert-elementwise-to-linalg \
// REDEFINE:   --linalg-fuse-elementwise-ops
// RUN: tc-opt %s %{passes} | FileCheck %s --check-prefix=FUSED
// RUN: %{lower-and-run}
// FUSED:      linalg.generic {{.*}} "reduction"
// FUSED:      linalg.generic
// FUSED-NEXT: ^bb0
// FUSED-NEXT:   arith.mulf
// FUSED-NEXT:   arith.subf

// This pass asks the matmul for an interface that its dialect does not attach by itself.
// RUN: tc-opt %s --linalg-block-pack-matmul="block-factors=16,16,16 allow-padding=false" \
// RUN:   | FileCheck %s --check-prefix=PACKED
// PACKED: linalg.pack {{.*}} -> tensor<2x1x16x16xf16>

// RUN: tc-opt %s --fold-tensor-subset-ops | FileCheck %s --check-prefix=SUBSET
// SUBSET: tensor.insert_slice %arg0 into %arg2[9, 4] [4, 4]
func.func private @nested(%x: tensor<4x4xf32>, %part: tensor<4x4xf32>, %all: tensor<32x32xf32>)
    -> tensor<32x32xf32> {
  %inner = tensor.insert_slice %x into %part[0, 0] [4, 4] [1, 1] : tensor<4x4xf32> into tensor<4x4xf32>
  %y = tensor.insert_slice %inner into %all[9, 4] [4, 4] [1, 1] : tensor<4x4xf32> into tensor<32x32xf32>
  return %y : tensor<32x32xf32>
}

// RUN: tc-opt %s --tc-check-shapes --convert-linalg-to-tc --tc-decompose --tc-resolve-sizes \
// RUN:   --tc-sink-scalars --tc-canonicalize --cse --tc-fuse | FileCheck %s

!half = tensor<4x8xf32>
!whole = tensor<4x16xf32>

// The index arithmetic has 32 bits.
// CHECK-LABEL: @concat
// CHECK: tc.group [4, 16]
// CHECK: tc.lookup %arg0
// CHECK: math.absf
// CHECK: %[[COLUMN:.*]] = arith.subi %{{.*}} : i32
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, %[[COLUMN]]
// CHECK: %[[RIGHT:.*]] = tc.lookup %arg1
// CHECK: arith.select %[[INSIDE]], %[[RIGHT]]
// CHECK: arith.negf
// CHECK-NOT: tc.group
func.func @concat(%a: !half, %b: !half) -> !whole {
  %left = math.absf %a : !half
  %both = tensor.concat dim(1) %left, %b : (!half, !half) -> !whole
  %y = arith.negf %both : !whole
  return %y : !whole
}

// CHECK-LABEL: @piece_from_a_gemm
// CHECK-NOT: tc.lookup
// CHECK-COUNT-2: tensor.insert_slice
func.func @piece_from_a_gemm(%a: !half, %w: tensor<8x8xf32>) -> !whole {
  %left = tc.matmul %a, %w : (!half, tensor<8x8xf32>) -> !half
  %both = tensor.concat dim(1) %left, %a : (!half, !half) -> !whole
  return %both : !whole
}

// Out of range a look-up gives 0, and not exp(0).
// CHECK-LABEL: @gather_of_a_computed_table
// CHECK: %[[X:.*]] = tc.lookup %arg0
// CHECK: %[[EXP:.*]] = math.exp %[[X]]
// CHECK: arith.select %{{.*}}, %[[EXP]], %cst
// CHECK-NOT: tc.group
func.func @gather_of_a_computed_table(%x: !half, %rows: tensor<2x1xi32>) -> tensor<2x8xf32> {
  %table = math.exp %x : !half
  %y = tensor.gather %table[%rows] gather_dims([0]) : (!half, tensor<2x1xi32>) -> tensor<2x8xf32>
  return %y : tensor<2x8xf32>
}

// A small table that is read very often is computed once.
// CHECK-LABEL: @costly_table
// CHECK: %[[TABLE:.*]] = tc.group
// CHECK: math.sin
// CHECK: tc.lookup %[[TABLE]]
func.func @costly_table(%x: !half, %rows: tensor<1000000x1xi32>) -> tensor<1000000x8xf32> {
  %table = math.sin %x : !half
  %y = tensor.gather %table[%rows] gather_dims([0]) : (!half, tensor<1000000x1xi32>) -> tensor<1000000x8xf32>
  return %y : tensor<1000000x8xf32>
}

// CHECK-LABEL: @update_at_a_device_offset
// CHECK-NOT: tensor.extract
// CHECK: %[[UNKNOWN:.*]] = tc.place_offset
// CHECK: %[[PART:.*]] = tc.group [4, 8]
// CHECK: %[[CHECKED:.*]] = tc.assert
// CHECK: tc.place %[[CHECKED]]
// CHECK: tensor.insert_slice %[[PART]] into %arg0[0, %[[UNKNOWN]]]
func.func @update_at_a_device_offset(%cache: !whole, %new: !half, %at: tensor<i32>) -> !whole {
  %word = tensor.extract %at[] : tensor<i32>
  %column = arith.index_cast %word : i32 to index
  %y = tensor.insert_slice %new into %cache[0, %column] [4, 8] [1, 1] : !half into !whole
  return %y : !whole
}

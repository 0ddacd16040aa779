// Reducing bodies that take more than one arith op, against the CPU reference.
// RUN: %exact %s --function=moments --stats=- | FileCheck %s --check-prefix=ONE
// RUN: %exact %s --function=row_dots --stats=- | FileCheck %s --check-prefix=ONE
// RUN: %exact %s --function=triangle
// RUN: %exact %s --function=weighted_planes
// RUN: %bounded %s --function=log_sum_exp --stats=- | FileCheck %s --check-prefix=ONE
// REQUIRES: emulator

// ONE: "kernel": "{{[a-z_]+}}_reduce"{{.*}} "mma_flops": 0
// ONE-NOT: "kernel"

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!matrix = tensor<5x300xf32>
!column = tensor<5xf32>

func.func @moments(%x: !matrix) -> !column {
  %zeros = arith.constant dense<0.0> : !column
  %sums:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !matrix) outs(%zeros, %zeros : !column, !column) {
  ^bb0(%v: f32, %first: f32, %second: f32):
    %square = arith.mulf %v, %v : f32
    %a = arith.addf %first, %v : f32
    %b = arith.addf %square, %second : f32
    linalg.yield %a, %b : f32, f32
  } -> (!column, !column)
  %y = arith.subf %sums#1, %sums#0 : !column
  return %y : !column
}

func.func @row_dots(%a: tensor<5x300xf16>, %b: tensor<5x300xf16>, %c: !column) -> !column {
  %y = linalg.contract indexing_maps = [#all, #all, #row]
      ins(%a, %b : tensor<5x300xf16>, tensor<5x300xf16>) outs(%c : !column) -> !column
  return %y : !column
}

func.func @triangle(%x: tensor<5x17000xf32>, %start: !column) -> !column {
  %zero = arith.constant 0.0 : f32
  %step = arith.constant 4000 : index
  %y = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<5x17000xf32>) outs(%start : !column) {
  ^bb0(%v: f32, %sum: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %end = arith.muli %i, %step : index
    %counts = arith.cmpi ule, %j, %end : index
    %term = arith.select %counts, %v, %zero : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> !column
  return %y : !column
}

// The weights lack one of the two reduced dimensions.
func.func @weighted_planes(%x: tensor<5x6x7xf32>, %w: tensor<7xf32>, %start: !column) -> !column {
  %y = linalg.generic {iterator_types = ["parallel", "reduction", "reduction"], indexing_maps = [
      affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (k)>, affine_map<(i, j, k) -> (i)>]}
      ins(%x, %w : tensor<5x6x7xf32>, tensor<7xf32>) outs(%start : !column) {
  ^bb0(%v: f32, %weight: f32, %sum: f32):
    %term = arith.mulf %v, %weight : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> !column
  return %y : !column
}

// The maximum is used inside the sum and after it.
func.func @log_sum_exp(%x: !matrix) -> !column {
  %lowest = arith.constant dense<0xFF800000> : !column
  %zeros = arith.constant dense<0.0> : !column
  %top = linalg.reduce { arith.maximumf } ins(%x : !matrix) outs(%lowest : !column) dimensions = [1]
  %sum = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x, %top : !matrix, !column) outs(%zeros : !column) {
  ^bb0(%v: f32, %most: f32, %total: f32):
    %below = arith.subf %v, %most : f32
    %power = math.exp %below : f32
    %next = arith.addf %total, %power : f32
    linalg.yield %next : f32
  } -> !column
  %log = math.log %sum : !column
  %y = arith.addf %log, %top : !column
  return %y : !column
}

// Reducing bodies that take more than one arith op, against the CPU reference.
// RUN: %exact %s --function=moments --stats=- | FileCheck %s --check-prefix=ONE
// RUN: %exact %s --function=row_dots --stats=- | FileCheck %s --check-prefix=ONE
// RUN: %exact %s --function=triangle
// RUN: %exact %s --function=weighted_planes
// RUN: %bounded %s --function=log_sum_exp --stats=- | FileCheck %s --check-prefix=ONE
// RUN: %bounded %s --function=front_end --stats=- | FileCheck %s --check-prefix=ONE
// RUN: %exact %s --function=other_tables
// RUN: %bounded %s --function=in_place --stats=- | FileCheck %s --check-prefix=ONE
// RUN: %exact %s --function=shuffled
// RUN: %exact %s --function=nibbles
// RUN: %exact %s --function=count --input=index=5000
// RUN: not %tc-run %s --function=count --input=index=4294967297 2>&1 | FileCheck %s --check-prefix=LONG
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

// As torch-mlir writes a softmax for a batch of one: sizes of 1 are indexed by 0,
// and the maximum comes with its index.
#batch = affine_map<(b, i, j) -> (b, i, j)>
#first = affine_map<(b, i, j) -> (0, i, j)>
#kept = affine_map<(b, i, j) -> (0, i, 0)>
!scores = tensor<1x5x300xf32>
func.func @front_end(%x: !scores) -> !scores {
  %lowest = arith.constant dense<0xFF800000> : tensor<1x5xf32>
  %places = arith.constant dense<0> : tensor<1x5xi64>
  %top:2 = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
      #batch, affine_map<(b, i, j) -> (b, i)>, affine_map<(b, i, j) -> (b, i)>]}
      ins(%x : !scores) outs(%lowest, %places : tensor<1x5xf32>, tensor<1x5xi64>) {
  ^bb0(%v: f32, %most: f32, %place: i64):
    %j = linalg.index 2 : index
    %here = arith.index_cast %j : index to i64
    %next = arith.maximumf %v, %most : f32
    %is_more = arith.cmpf ogt, %v, %most : f32
    %where = arith.select %is_more, %here, %place : i64
    linalg.yield %next, %where : f32, i64
  } -> (tensor<1x5xf32>, tensor<1x5xi64>)
  %tops = tensor.expand_shape %top#0 [[0], [1, 2]] output_shape [1, 5, 1] : tensor<1x5xf32> into tensor<1x5x1xf32>
  %powers = linalg.generic {indexing_maps = [#first, #kept, #batch], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x, %tops : !scores, tensor<1x5x1xf32>) outs(%x : !scores) {
  ^bb0(%v: f32, %most: f32, %unused: f32):
    %below = arith.subf %v, %most : f32
    %power = math.exp %below : f32
    linalg.yield %power : f32
  } -> !scores
  %zeros = arith.constant dense<0.0> : tensor<1x5x1xf32>
  %sums = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"],
      indexing_maps = [#batch, affine_map<(b, i, j) -> (b, i, 0)>]}
      ins(%powers : !scores) outs(%zeros : tensor<1x5x1xf32>) {
  ^bb0(%v: f32, %sum: f32):
    %next = arith.addf %v, %sum : f32
    linalg.yield %next : f32
  } -> tensor<1x5x1xf32>
  %y = linalg.generic {indexing_maps = [#first, #kept, #batch], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%powers, %sums : !scores, tensor<1x5x1xf32>) outs(%x : !scores) {
  ^bb0(%v: f32, %sum: f32, %unused: f32):
    %share = arith.divf %v, %sum : f32
    linalg.yield %share : f32
  } -> !scores
  return %y : !scores
}

func.func @other_tables(%flags: tensor<3x8xi1>, %points: tensor<3x8xcomplex<f32>>, %ids: tensor<9x1xi8>)
    -> (tensor<9x8xi1>, tensor<9x8xcomplex<f32>>) {
  %a = tensor.gather %flags[%ids] gather_dims([0]) : (tensor<3x8xi1>, tensor<9x1xi8>) -> tensor<9x8xi1>
  %b = tensor.gather %points[%ids] gather_dims([0])
      : (tensor<3x8xcomplex<f32>>, tensor<9x1xi8>) -> tensor<9x8xcomplex<f32>>
  return %a, %b : tensor<9x8xi1>, tensor<9x8xcomplex<f32>>
}

// One row of a cache is replaced by its softmax, where it lies.
func.func @in_place(%cache: tensor<4x2000xf32>) -> tensor<4x2000xf32> {
  %old = tensor.extract_slice %cache[2, 0] [1, 1500] [1, 1] : tensor<4x2000xf32> to tensor<1500xf32>
  %new = linalg.softmax dimension(0) ins(%old : tensor<1500xf32>) outs(%old : tensor<1500xf32>) -> tensor<1500xf32>
  %y = tensor.insert_slice %new into %cache[2, 0] [1, 1500] [1, 1] : tensor<1500xf32> into tensor<4x2000xf32>
  return %y : tensor<4x2000xf32>
}

// A table that is overwritten must be read before that.
func.func @shuffled(%table: tensor<8x64xf32>, %ids: tensor<4x1xi32>) -> tensor<8x64xf32> {
  %rows = tensor.gather %table[%ids] gather_dims([0]) : (tensor<8x64xf32>, tensor<4x1xi32>) -> tensor<4x64xf32>
  %y = tensor.insert_slice %rows into %table[0, 0] [4, 64] [1, 1] : tensor<4x64xf32> into tensor<8x64xf32>
  return %y : tensor<8x64xf32>
}

// LONG: linalg.reduce at {{.*}}: it reduces more than the limit of 1073741824 elements
func.func @count(%n: index) -> tensor<i32> {
  %one = arith.constant 1 : i32
  %ones = tensor.splat %one[%n] : tensor<?xi32>
  %zero = arith.constant dense<0> : tensor<i32>
  %y = linalg.reduce { arith.addi } ins(%ones : tensor<?xi32>) outs(%zero : tensor<i32>) dimensions = [0]
  return %y : tensor<i32>
}

func.func @nibbles(%table: tensor<4x16xi4>, %ids: tensor<9x1xi32>) -> tensor<9x16xi8> {
  %rows = tensor.gather %table[%ids] gather_dims([0]) : (tensor<4x16xi4>, tensor<9x1xi32>) -> tensor<9x16xi4>
  %y = arith.extsi %rows : tensor<9x16xi4> to tensor<9x16xi8>
  return %y : tensor<9x16xi8>
}

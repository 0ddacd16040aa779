// RUN: tc-opt %s --tc-select-schedule -split-input-file -verify-diagnostics

func.func @map(%in: memref<8xf32>, %out: memref<8xf32>) {
  // expected-error @+1 {{needs a map from 1 dimensions onto those of 'memref<8xf32>'}}
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i * 2)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// -----

func.func @maps(%in: memref<8xf32>, %out: memref<8xf32>) {
  // expected-error @+1 {{needs a map for each input and result}}
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// -----

func.func @size(%in: memref<4xf32>, %out: memref<8xf32>) {
  // expected-error @+1 {{has a size of 8 along dimension 0, but 'memref<4xf32>' has 4}}
  tc.group [8] ins(%in : memref<4xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// -----

func.func @negative_size(%in: memref<8xf32>, %out: memref<8xf32>) {
  // expected-error @+1 {{has a negative size}}
  tc.group [-8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// -----

func.func @mixed(%in: tensor<8xf32>, %out: memref<8xf32>) {
  // expected-error @+1 {{cannot mix tensors and memrefs}}
  tc.group [8] ins(%in : tensor<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// -----

func.func @region(%in: memref<8xf32>, %out: memref<8xf16>) {
  // expected-error @+1 {{needs a region from its inputs' elements to its results'}}
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf16>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// -----

func.func @lost_dimension(%in: memref<8x8xf32>, %out: memref<8xf32>) {
  // expected-error @+1 {{gives a value that varies along dimension 1, which the map of result 0 lacks}}
  tc.group [8, 8] ins(%in : memref<8x8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>] {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// -----

func.func @not_elementwise(%in: memref<8xf32>, %i: index, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{it is not elementwise arithmetic}}
    %y = memref.load %in[%i] : memref<8xf32>
    tc.yield %y : f32
  }
  return
}

// -----

func.func @no_such_dimension(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{names dimension 1 twice, or its group lacks it}}
    %i = tc.index onto [1]
    tc.yield %x : f32
  }
  return
}

// -----

func.func @too_few_indices(%in: memref<8xf32>, %table: memref<8x8xf32>, %i: i64, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{and an index for each}}
    %y = tc.lookup %table[%i] : memref<8x8xf32> -> f32
    tc.yield %y : f32
  }
  return
}

// -----

func.func @other_element(%in: memref<8xf32>, %table: memref<4x4xf16>, %i: i64, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{cannot read 'f32' from}}
    %y = tc.lookup %table[%i, %i] : memref<4x4xf16> -> f32
    tc.yield %y : f32
  }
  return
}

// -----

func.func @integer_combiner(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{cannot combine 'f32' by xori}}
    %y = tc.reduce xori %x along [0] : f32
    tc.yield %y : f32
  }
  return
}

// -----

func.func @nothing_to_reduce(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{needs a dimension in 'along', and at most one in 'onto'}}
    %y = tc.reduce addf %x along [] : f32
    tc.yield %y : f32
  }
  return
}

// -----

func.func @scan(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{needs one dimension, both in 'along' and in 'onto'}}
    %y = tc.scan addf %x along [0] onto [] : f32
    tc.yield %y : f32
  }
  return
}

// -----

func.func @contract_types(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{cannot sum products of 'f32' and 'f32' in 'f64'}}
    %y = tc.contract %x, %x along [0] : f32, f32 -> f64
    tc.yield %x : f32
  }
  return
}

// -----

func.func @unsigned_floats(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{takes only i8 as unsigned}}
    %y = tc.contract %x, %x along [0] {unsigned_lhs} : f32, f32 -> f32
    tc.yield %y : f32
  }
  return
}

// -----

func.func @no_depth(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{must sum along one dimension}}
    %y = tc.contract %x, %x along [] : f32, f32 -> f32
    tc.yield %y : f32
  }
  return
}

// -----

func.func @diagonal_blocks(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{needs a window for its diagonal blocks}}
    %y = tc.contract %x, %x along [0] {diagonal_blocks = array<i64: 2, 4>} : f32, f32 -> f32
    tc.yield %y : f32
  }
  return
}

// -----

func.func @another_length(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{must go from a dimension of size 6 onto one of size 4}}
    %y = tc.dft %x along [0] onto [0] {length = 6 : i64} : f32 -> complex<f32>
    tc.yield %x : f32
  }
  return
}

// -----

func.func @positions(%in: memref<1x9x8xf16>, %out: memref<9x8xf16>) {
  tc.group [9, 8, 1, 9, 8, 1] ins(%in : memref<1x9x8xf16>) into(%out : memref<9x8xf16>)
      maps [affine_map<(m, c, n, w, k, t) -> (n, w, k)>, affine_map<(m, c, n, w, k, t) -> (m, c)>] {
  ^bb0(%x: f16):
    // expected-error @+1 {{needs a row for each position of its window}}
    %y = tc.window %x along [2, 3, 4] onto [0, 5, 1] {window = #tile.window<filter = [1], padding = [1, 1]>} : f16
    tc.yield %y : f16
  }
  return
}

// -----

func.func @taps(%in: memref<1x9x8xf16>, %out: memref<7x8xf16>) {
  tc.group [7, 8, 1, 9, 8, 1] ins(%in : memref<1x9x8xf16>) into(%out : memref<7x8xf16>)
      maps [affine_map<(m, c, n, w, k, t) -> (n, w, k)>, affine_map<(m, c, n, w, k, t) -> (m, c)>] {
  ^bb0(%x: f16):
    // expected-error @+1 {{has a filter that is not the size of its window}}
    %y = tc.window %x along [2, 3, 4] onto [0, 5, 1] {window = #tile.window<filter = [3]>} : f16
    tc.yield %y : f16
  }
  return
}

// -----

func.func @all_taps(%in: memref<1x9x8xf16>, %out: memref<7x16xf16>) {
  tc.group [7, 16, 1, 9, 8] ins(%in : memref<1x9x8xf16>) into(%out : memref<7x16xf16>)
      maps [affine_map<(m, c, n, w, k) -> (n, w, k)>, affine_map<(m, c, n, w, k) -> (m, c)>] {
  ^bb0(%x: f16):
    // expected-error @+1 {{a column for each of them at each tap}}
    %y = tc.window %x along [2, 3, 4] onto [0, 1] {window = #tile.window<filter = [3]>, all_taps} : f16
    tc.yield %y : f16
  }
  return
}

// -----

func.func @window_rank(%in: memref<8xf32>, %out: memref<8xf32>) {
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: f32):
    // expected-error @+1 {{needs 3 dimensions in 'along' and 3 in 'onto'}}
    %y = tc.window %x along [0] onto [0] {window = #tile.window<filter = [3]>} : f32
    tc.yield %y : f32
  }
  return
}

// -----

func.func @assertion_on_the_host(%ok: i1, %flag: memref<i32>) {
  // expected-error @+1 {{expects parent op 'tc.group'}}
  %checked = tc.assert %ok else %flag for %ok : i1
  return
}

// -----

// The rest are valid, but no strategy has a kernel for them.
func.func @two_dimensions(%in: memref<8x8xf32>, %out: memref<8x8xf32>) {
  // expected-error @+1 {{cannot be one kernel: a kernel's reductions and scans must all run along the same dimensions}}
  tc.group [8, 8] ins(%in : memref<8x8xf32>) into(%out : memref<8x8xf32>)
      maps [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>] {
  ^bb0(%x: f32):
    %across = tc.reduce addf %x along [1] : f32
    %y = tc.reduce addf %x along [0] : f32
    %z = arith.addf %across, %y : f32
    tc.yield %z : f32
  }
  return
}

// -----

func.func @not_a_chain(%in: memref<8xi64>, %out: memref<8xi64>) {
  // expected-error @+1 {{a transform must be used by the next one, or else by the result, and by nothing later}}
  tc.group [8] ins(%in : memref<8xi64>) into(%out : memref<8xi64>)
      maps [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%x: complex<f32>):
    %once = tc.dft %x along [0] onto [0] {length = 8 : i64} : complex<f32> -> complex<f32>
    %twice = tc.dft %once along [0] onto [0] {length = 8 : i64} : complex<f32> -> complex<f32>
    %both = complex.add %once, %twice : complex<f32>
    tc.yield %both : complex<f32>
  }
  return
}

// -----

func.func @two_strategies(%in: memref<8xf32>, %out: memref<5xi64>) {
  // expected-error @+1 {{tc.dft needs a kernel of its own kind}}
  tc.group [8, 5] ins(%in : memref<8xf32>) into(%out : memref<5xi64>)
      maps [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>] {
  ^bb0(%x: f32):
    %y = tc.contract %x, %x along [0] : f32, f32 -> f32
    %z = tc.dft %x along [0] onto [1] {length = 8 : i64} : f32 -> complex<f32>
    tc.yield %z : complex<f32>
  }
  return
}

// -----

func.func @short_side_of_a_long_transform(%in: memref<8xf32>, %out: memref<524289xi64>) {
  // expected-error @+1 {{whose real side has only 8 of its 1048576 points must fit one block}}
  tc.group [524289, 8] ins(%in : memref<8xf32>) into(%out : memref<524289xi64>)
      maps [affine_map<(k, j) -> (j)>, affine_map<(k, j) -> (k)>] {
  ^bb0(%x: f32):
    %y = tc.dft %x along [1] onto [0] {length = 1048576 : i64} : f32 -> complex<f32>
    tc.yield %y : complex<f32>
  }
  return
}

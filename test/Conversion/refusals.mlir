// RUN: tc-opt %s --lower-to-tensorcore="explain=false" -split-input-file -verify-diagnostics

// Each refusal names the user's op, at its location, and says what to write instead.

func.func @memrefs(%a: memref<8x8xf32>, %d: memref<8x8xf32>) {
  // expected-error @+1 {{'linalg.matmul' op cannot be compiled: it works on memrefs; write the function on tensors}}
  linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%d : memref<8x8xf32>)
  return
}

// -----

func.func @loop(%x: tensor<4xf32>, %more: i1) -> tensor<4xf32> {
  // expected-error @+1 {{'scf.while' op cannot be compiled: TC's only loop is scf.for; give that the most trips}}
  %y = scf.while (%h = %x) : (tensor<4xf32>) -> tensor<4xf32> {
    scf.condition(%more) %h : tensor<4xf32>
  } do {
  ^bb0(%h: tensor<4xf32>):
    %next = arith.mulf %h, %x : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// -----

// expected-error @+1 {{it has more than one block; write its branches as scf.if}}
func.func @blocks(%x: tensor<4xf32>) -> tensor<4xf32> {
  cf.br ^next
^next:
  return %x : tensor<4xf32>
}

// -----

func.func @branch_in_body(%x: tensor<4xi1>) -> tensor<4xi1> {
  %y = linalg.map ins(%x : tensor<4xi1>) outs(%x : tensor<4xi1>) (%v: i1, %unused: i1) {
    // expected-error @+1 {{'scf.if' op cannot be compiled: it is not elementwise arithmetic; write the body with}}
    %picked = scf.if %v -> i1 {
      scf.yield %v : i1
    } else {
      scf.yield %unused : i1
    }
    linalg.yield %picked : i1
  }
  return %y : tensor<4xi1>
}

// -----

func.func @shape_on_device(%x: tensor<8xf32>, %shape: tensor<2xi64>) -> tensor<2x?xf32> {
  // expected-error @+1 {{size 1 of its result lies in device memory, and the host needs it before any launch; make the shape with}}
  %y = tensor.reshape %x(%shape) : (tensor<8xf32>, tensor<2xi64>) -> tensor<2x?xf32>
  return %y : tensor<2x?xf32>
}

// -----

ml_program.global private mutable @state(dense<0.0> : tensor<4xf32>) : tensor<4xf32>
func.func @used_global() -> tensor<4xf32> {
  // expected-error @+1 {{a program keeps no state between calls; pass the value as an argument}}
  %x = ml_program.global_load @state : tensor<4xf32>
  return %x : tensor<4xf32>
}

// -----

// expected-error @+1 {{its results must all be tensors; return a scalar as a tensor.splat}}
func.func @scalar_result(%x: f32) -> f32 {
  return %x : f32
}

// -----

func.func @size_from_math(%x: f32) -> tensor<?xf32> {
  // expected-error @+1 {{'math.sqrt' op cannot be compiled: a size or a check depends on it}}
  %root = math.sqrt %x : f32
  %whole = arith.fptosi %root : f32 to i64
  %size = arith.index_cast %whole : i64 to index
  %y = tensor.splat %x[%size] : tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// expected-error @+1 {{tensors of 'ui8' are not supported; use the signless i1, i4, i8}}
func.func @unsigned(%x: tensor<4xui8>) -> tensor<4xui8> {
  return %x : tensor<4xui8>
}

// -----

func.func @softmax_on_memrefs(%x: memref<4xf32>) {
  // expected-error @+1 {{'linalg.softmax' op cannot be compiled: it works on memrefs}}
  linalg.softmax dimension(0) ins(%x : memref<4xf32>) outs(%x : memref<4xf32>)
  return
}

// -----

// expected-error @+1 {{it has both memrefs and tensors; write the function on tensors}}
func.func @memref_beside_tensors(%unused: memref<4xf32>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.negf %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @reverse(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{a step is less than 1; to reverse a tensor, index it with tensor.extract}}
  %y = tensor.extract_slice %x[3] [4] [-1] : tensor<4xf32> to tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @assertion_in_a_product(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %y = linalg.generic {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %x : tensor<16x16xf32>, tensor<16x16xf32>) outs(%x : tensor<16x16xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %ok = arith.cmpf ord, %a, %b : f32
    // expected-error @+1 {{it is in the body of a product or a convolution; move it to an elementwise op}}
    cf.assert %ok, "a NaN"
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %product, %sum : f32
    linalg.yield %next : f32
  } -> tensor<16x16xf32>
  return %y : tensor<16x16xf32>
}

// -----

func.func @poison(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.map outs(%x : tensor<4xf32>) (%old: f32) {
    // expected-error @+1 {{it has no value; use an arith.constant}}
    %p = ub.poison : f32
    linalg.yield %p : f32
  }
  return %y : tensor<4xf32>
}

// -----

func.func @nibbles_from_branch(%a: tensor<8xi4>, %b: tensor<8xi4>, %c: i1) -> tensor<8xi8> {
  // expected-error @+1 {{it gives a tensor of i4; extend that to i8}}
  %picked = scf.if %c -> tensor<8xi4> {
    scf.yield %a : tensor<8xi4>
  } else {
    scf.yield %b : tensor<8xi4>
  }
  %wide = arith.extsi %picked : tensor<8xi4> to tensor<8xi8>
  return %wide : tensor<8xi8>
}

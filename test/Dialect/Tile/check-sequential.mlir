// A kernel that the passes cannot start from is refused at the op to blame.
// RUN: tc-opt %s --tile-check-sequential --split-input-file --verify-diagnostics

// All of this is sequential.
tile.kernel @k(%m: memref<64x64xf16>, %out: memref<64x64xf16>, %i: i32, %scale: f16, %flag: i1) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %to = tile.view %out : memref<64x64xf16> -> !tile.view<8x8xf16>
  %start = tensor.splat %scale : tensor<8x8xf16>
  %sum = scf.for %k = %i to %i step %i iter_args(%old = %start) -> tensor<8x8xf16> : i32 {
    %x = tile.load %v[%i, %k] : tensor<8x8xf16>
    %new = math.fma %x, %x, %old : tensor<8x8xf16>
    scf.yield %new : tensor<8x8xf16>
  }
  scf.if %flag {
    tile.store %sum to %to[%i, %i] : tensor<8x8xf16>
  }
}

// -----

// expected-error @+1 {{is already scheduled, but the pipeline starts from sequential tile IR}}
tile.kernel @k() attributes {warps = array<i64: 4, 1>, persistent} {
}

// -----

// expected-error @+1 {{is already scheduled}}
tile.kernel @k() attributes {warps = array<i64: 4, 1>, shared_bytes = 0} {
}

// -----

tile.kernel @k(%m: memref<8x8xf16>, %map: !tile.tensor_map) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{is already scheduled}}
  %v = tile.view %m map %map : memref<8x8xf16> -> !tile.view<8x8xf16>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{is already scheduled}}
  %b = tile.alloc {offset = 0} : !tile.buffer<8x8xf16>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{is already scheduled}}
  %b = tile.alloc : !tile.buffer<8x8xf16, #tile.shared<minor = 1, swizzle = 16>>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %b = tile.alloc : !tile.buffer<8x8xf16>
  // expected-error @+1 {{is already scheduled}}
  tile.copy_in %v[%i, %i] to %b by tma : !tile.buffer<8x8xf16>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !tile.buffer<64x64xf16>
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  // expected-error @+1 {{is already scheduled}}
  %d = tile.mma async %a, %a, %zero : !tile.buffer<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{is not part of sequential tile IR}}
  tile.barrier
}

// -----

tile.kernel @k(%m: memref<f32>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{is not part of sequential tile IR}}
  %x = memref.load %m[] : memref<f32>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{gives a 'tensor<8xf32>', which is neither a scalar nor a register tile without a layout}}
  %x = arith.constant dense<0.0> : tensor<8xf32>
}

// -----

#whole = #tile.layout<rows = (32, lane, 1), columns = (16, reg, 1)>
tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{neither a scalar nor a register tile without a layout}}
  %x = arith.constant dense<0.0> : tensor<32x16xf32, #whole>
}

// -----

tile.kernel @k(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %b = tile.alloc : !tile.buffer<8x8xf16>
  // expected-error @+1 {{gives a '!tile.buffer<8x8xf16>'}}
  %c = scf.for %k = %i to %i step %i iter_args(%old = %b) -> !tile.buffer<8x8xf16> : i32 {
    scf.yield %old : !tile.buffer<8x8xf16>
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{must have one value in all of its tile}}
  %x = arith.constant dense<[[0.0, 1.0]]> : tensor<1x2xf32>
}

// -----

tile.kernel @ordered(%m: memref<16x512xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<16x512xf32> -> !tile.view<16x16xf32>
  scf.for %k = %i to %i step %i : i32 {
    // expected-error @+1 {{is already scheduled}}
    %x = tile.load %v[%i, %k] {tile.stage = -1, tile.order = 0} : tensor<16x16xf32>
  }
}

// A stage or a role that cannot be met is an error at its op, in whichever pass finds that out.
// RUN: tc-opt %s --lower-to-tensorcore=stop-after=pipeline --split-input-file --verify-diagnostics

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %x = tile.load %v[%i, %k] : tensor<64x64xf16>
    // expected-error @+1 {{cannot have a tile.stage; only copies in, MMAs, loads}}
    tile.store %x to %to[%i, %k] {tile.stage = 1} : tensor<64x64xf16>
  }
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    // expected-error @+1 {{cannot have a tile.stage}}
    %j = arith.addi %k, %i {tile.stage = -1} : i32
  }
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %left = arith.subi %n, %k : i32
    %j = arith.divsi %n, %left : i32
    // expected-error @+1 {{cannot run early, and so past the loop's end}}
    %x = tile.load %v[%i, %j] {tile.stage = -1} : tensor<64x64xf16>
  }
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %x = tile.load %v[%i, %k] {tile.stage = 1} : tensor<64x64xf16>
    // expected-error @+1 {{one of its operands is not computed yet}}
    tile.store %x to %to[%i, %k] : tensor<64x64xf16>
  }
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    // expected-error @+1 {{needs a tile.stage from -31 to 0}}
    tile.copy_in %v[%i, %k] to %a {tile.stage = 1} : !tile.buffer<64x64xf16>
    %x = tile.read %a [0, 0] : !tile.buffer<64x64xf16> -> tensor<64x64xf16>
    tile.store %x to %to[%i, %k] : tensor<64x64xf16>
  }
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    // expected-error @+1 {{needs a tile.stage from -31 to 0}}
    tile.copy_in %v[%i, %k] to %a {tile.stage = -32} : !tile.buffer<64x64xf16>
    %x = tile.read %a [0, 0] : !tile.buffer<64x64xf16> -> tensor<64x64xf16>
    tile.store %x to %to[%i, %k] : tensor<64x64xf16>
  }
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    // expected-error @+1 {{has 2 slots, but its tile.stage of -2 takes 3}}
    tile.copy_in %v[%i, %k] to %a {tile.stage = -2, slots = 2} : !tile.buffer<64x64xf16>
    %x = tile.read %a [0, 0] : !tile.buffer<64x64xf16> -> tensor<64x64xf16>
    tile.store %x to %to[%i, %k] : tensor<64x64xf16>
  }
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m {padding = 1.0 : f16} : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    // expected-error @+1 {{cannot run early, because its view pads with more than zeros}}
    tile.copy_in %v[%i, %k] to %a {tile.stage = -1} : !tile.buffer<64x64xf16>
    %x = tile.read %a [0, 0] : !tile.buffer<64x64xf16> -> tensor<64x64xf16>
    tile.store %x to %to[%i, %k] : tensor<64x64xf16>
  }
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %j = arith.divsi %n, %k : i32
    %a = tile.alloc : !tile.buffer<64x64xf16>
    // expected-error @+1 {{this copy cannot be software-pipelined}}
    tile.copy_in %v[%i, %j] to %a {tile.stage = -1, tile.role = 0} : !tile.buffer<64x64xf16>
    %x = tile.read %a [0, 0] : !tile.buffer<64x64xf16> -> tensor<64x64xf16>
    tile.store %x to %to[%i, %k] : tensor<64x64xf16>
  }
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m to [%n, %n] {column_multiple = 8} : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    // expected-error @+1 {{which needs TMA, but no tensor map can describe its view and its tile}}
    tile.copy_in %v[%i, %k] to %a {tile.role = 2} : !tile.buffer<64x64xf16>
    %x = tile.read %a [0, 0] : !tile.buffer<64x64xf16> -> tensor<64x64xf16>
    tile.store %x to %to[%i, %k] : tensor<64x64xf16>
  }
}

// -----

module attributes {tc.chip = "sm_80"} {
tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %k = %i to %n step %i : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    // expected-error @+1 {{which needs TMA, but the chip has no TMA}}
    tile.copy_in %v[%i, %k] to %a {tile.role = 1} : !tile.buffer<64x64xf16>
    %x = tile.read %a [0, 0] : !tile.buffer<64x64xf16> -> tensor<64x64xf16>
    tile.store %x to %to[%i, %k] : tensor<64x64xf16>
  }
}
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %end = scf.for %k = %i to %n step %i iter_args(%acc = %zero) -> tensor<64x64xf32> : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    tile.copy_in %v[%i, %k] to %a : !tile.buffer<64x64xf16>
    // expected-error @+1 {{cannot run early; its tile.stage must be 0 or 1}}
    %s = tile.mma %a, %a, %zero {tile.stage = -1} : !tile.buffer<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    %p = arith.truncf %s : tensor<64x64xf32> to tensor<64x64xf16>
    %o = tile.mma %p, %a, %acc : tensor<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    scf.yield %o : tensor<64x64xf32>
  }
  %rounded = arith.truncf %end : tensor<64x64xf32> to tensor<64x64xf16>
  tile.store %rounded to %to[%i, %i] : tensor<64x64xf16>
}

// -----

module attributes {tc.chip = "sm_80"} {
tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %end = scf.for %k = %i to %n step %i iter_args(%acc = %zero) -> tensor<64x64xf32> : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    tile.copy_in %v[%i, %k] to %a : !tile.buffer<64x64xf16>
    %s = tile.mma %a, %a, %zero : !tile.buffer<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    %p = arith.truncf %s : tensor<64x64xf32> to tensor<64x64xf16>
    // expected-error @+1 {{cannot run a trip late: that needs wgmma, but it is an mma.sync on sm_80}}
    %o = tile.mma %p, %a, %acc {tile.stage = 1} : tensor<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    scf.yield %o : tensor<64x64xf32>
  }
  %rounded = arith.truncf %end : tensor<64x64xf32> to tensor<64x64xf16>
  tile.store %rounded to %to[%i, %i] : tensor<64x64xf16>
}
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %end = scf.for %k = %i to %n step %i iter_args(%acc = %zero) -> tensor<64x64xf32> : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    tile.copy_in %v[%i, %k] to %a : !tile.buffer<64x64xf16>
    // expected-error @+1 {{cannot run a trip late: only MMAs with A in registers can}}
    %s = tile.mma %a, %a, %zero {tile.stage = 1} : !tile.buffer<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    %p = arith.truncf %s : tensor<64x64xf32> to tensor<64x64xf16>
    %o = tile.mma %p, %a, %acc : tensor<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    scf.yield %o : tensor<64x64xf32>
  }
  %rounded = arith.truncf %end : tensor<64x64xf32> to tensor<64x64xf16>
  tile.store %rounded to %to[%i, %i] : tensor<64x64xf16>
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %end = scf.for %k = %i to %n step %i iter_args(%acc = %zero) -> tensor<64x64xf32> : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    tile.copy_in %v[%i, %k] to %a {tile.stage = 0} : !tile.buffer<64x64xf16>
    %s = tile.mma %a, %a, %zero : !tile.buffer<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    %p = arith.truncf %s : tensor<64x64xf32> to tensor<64x64xf16>
    // expected-error @+1 {{only TMA copies of two or more slots}}
    %o = tile.mma %p, %a, %acc {tile.stage = 1} : tensor<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    scf.yield %o : tensor<64x64xf32>
  }
  %rounded = arith.truncf %end : tensor<64x64xf32> to tensor<64x64xf16>
  tile.store %rounded to %to[%i, %i] : tensor<64x64xf16>
}

// -----

tile.kernel @k(%m: memref<512x512xf16>, %out: memref<512x512xf16>, %i: i32, %n: i32)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<512x512xf16> -> !tile.view<64x64xf16>
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %end = scf.for %k = %i to %n step %i iter_args(%acc = %zero) -> tensor<64x64xf32> : i32 {
    %a = tile.alloc : !tile.buffer<64x64xf16>
    tile.copy_in %v[%i, %k] to %a : !tile.buffer<64x64xf16>
    %s = tile.mma %a, %a, %zero : !tile.buffer<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    %p = arith.truncf %s : tensor<64x64xf32> to tensor<64x64xf16>
    // expected-error @+1 {{a result that only the loop's scf.yield uses}}
    %o = tile.mma %p, %a, %acc {tile.stage = 1} : tensor<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
    %negated = arith.negf %o : tensor<64x64xf32>
    scf.yield %negated : tensor<64x64xf32>
  }
  %rounded = arith.truncf %end : tensor<64x64xf32> to tensor<64x64xf16>
  tile.store %rounded to %to[%i, %i] : tensor<64x64xf16>
}

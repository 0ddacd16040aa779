// What kernels, launches, loop nests and roles refuse.
// RUN: tc-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{requires attribute 'warps'}}
tile.kernel @k() attributes {stages = 2} {
}

// -----

// expected-error @+1 {{attribute 'warps' failed to satisfy constraint}}
tile.kernel @k() attributes {warps = array<i64: 4, 0>} {
}

// -----

// expected-error @+1 {{attribute 'stages' failed to satisfy constraint}}
tile.kernel @k() attributes {warps = array<i64: 4, 1>, stages = 33} {
}

// -----

// expected-error @+1 {{has more than the 32 warps that a block can have}}
tile.kernel @k() attributes {warps = array<i64: 8, 8>} {
}

// -----

// The product wraps around to 0.
// expected-error @+1 {{has more than the 32 warps}}
tile.kernel @k() attributes {warps = array<i64: 4294967296, 4294967296>} {
}

// -----

// expected-error @+1 {{has a cluster of 4x4 blocks, but the limit on sm_90a is 8}}
tile.kernel @k() attributes {warps = array<i64: 4, 1>, cluster = array<i64: 4, 4>} {
}

// -----

module attributes {tc.chip = "sm_80"} {
  // expected-error @+1 {{the limit on sm_80 is 1}}
  tile.kernel @k() attributes {warps = array<i64: 4, 1>, cluster = array<i64: 2, 1>} {
  }
}

// -----

// expected-error @+1 {{takes memrefs and scalars, not 'tensor<8x8xf32>'}}
tile.kernel @k(%x: tensor<8x8xf32>) attributes {warps = array<i64: 4, 1>} {
}

// -----

// expected-error @+1 {{both reads and writes argument 0}}
tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %x = tile.load %v[%i, %i] : tensor<8x8xf16>
  tile.store %x to %v[%i, %i] : tensor<8x8xf16>
}

// -----

tile.kernel @k(%which: i1) attributes {warps = array<i64: 4, 1>} {
  %b = tile.alloc : !tile.buffer<8x8xf16>
  %c = tile.alloc : !tile.buffer<8x8xf16>
  // expected-error @+1 {{cannot give a buffer}}
  %either = arith.select %which, %b, %c : !tile.buffer<8x8xf16>
}

// -----

tile.kernel @k(%n: i32) attributes {warps = array<i64: 4, 1>} {
  tile.for_work (%i) in (%n) {
  }
  // expected-error @+1 {{has an effect outside the kernel's tile.for_work}}
  tile.barrier
}

// -----

// expected-error @+1 {{has more than one tile.for_work}}
tile.kernel @k(%n: i32) attributes {warps = array<i64: 4, 1>} {
  tile.for_work (%i) in (%n) {
  }
  tile.for_work (%i) in (%n) {
  }
}

// -----

tile.kernel @k(%n: i32) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{needs one i32 index for each extent, and at least one}}
  tile.for_work (%i, %j) in (%n) {
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{and at least one}}
  tile.for_work () in () {
  }
}

// -----

tile.kernel @k(%n: i32) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{attribute 'band' failed to satisfy constraint}}
  tile.for_work (%i) in (%n) band 0 {
  }
}

// -----

func.func @f(%n: i32) {
  // expected-error @+1 {{expects parent op 'tile.kernel'}}
  tile.for_work (%i) in (%n) {
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{@f is not a tile.kernel}}
  tile.launch @f()
  return
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{belongs in a host function}}
  tile.launch @k()
}

// -----

tile.kernel @k(%n: i32) attributes {warps = array<i64: 4, 1>} {
}
func.func @f(%n: i64) {
  // expected-error @+1 {{passes ('i64'), but the kernel takes ('i32')}}
  tile.launch @k(%n) : i64
  return
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{needs two or more regions, and a number of warps for each}}
  tile.roles warps [4] {
  ^bb0:
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{and a number of warps for each}}
  tile.roles warps [4, 1, 1] {
  ^bb0:
  }, {
  ^bb0:
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{must give its first role the kernel's 4 warps, or twice as many for two ping-pong consumers}}
  tile.roles warps [12, 4] {
  ^bb0:
  }, {
  ^bb0:
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{needs a number of registers for each role}}
  tile.roles warps [4, 4] registers [232] {
  ^bb0:
  }, {
  ^bb0:
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{gives registers to whole warpgroups}}
  tile.roles warps [4, 1] registers [232, 40] {
  ^bb0:
  }, {
  ^bb0:
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{in multiples of 8 from 24 to 256}}
  tile.roles warps [4, 4] registers [230, 40] {
  ^bb0:
  }, {
  ^bb0:
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{in multiples of 8 from 24 to 256}}
  tile.roles warps [4, 4] registers [232, 16] {
  ^bb0:
  }, {
  ^bb0:
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 8, 1>} {
  // expected-error @+1 {{hands out 66560 registers, but the block has 64512}}
  tile.roles warps [8, 4] registers [240, 40] {
  ^bb0:
  }, {
  ^bb0:
  }
}

// -----

// expected-error @+1 {{has more than the 32 warps}}
tile.kernel @k() attributes {warps = array<i64: 32, 1>} {
  tile.roles warps [32, 1] {
  ^bb0:
  }, {
  ^bb0:
  }
}

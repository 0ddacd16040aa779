// A kernel that is not ready is refused, with the pass that it still needs.
// RUN: tc-opt %s --convert-tile-to-nvgpu --split-input-file --verify-diagnostics

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{run tile-assign-layouts first}}
  %b = tile.alloc : !tile.buffer<8x8xf16>
}

// -----

!buffer = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{run tile-allocate-shared first}}
  %b = tile.alloc : !buffer
}

// -----

tile.kernel @k(%n: i32) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{run tile-distribute first}}
  tile.for_work (%i) in (%n) {
  }
}

// -----

!buffer = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
#acc = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4), columns = (8, reg, 4)(4, lane, 1)(2, reg, 1)>
module attributes {tc.chip = "sm_80"} {
  tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
    %b = tile.alloc {offset = 0} : !buffer
    %zero = arith.constant dense<0.0> : tensor<64x64xf32, #acc>
    // expected-error @+1 {{run tile-split-mma first}}
    %d = tile.mma %b, %b, %zero : !buffer, !buffer, tensor<64x64xf32, #acc>
  }
}

// -----

!buffer = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  %b = tile.alloc {offset = 0} : !buffer
  // expected-error @+1 {{run tile-pipeline first}}
  tile.copy_in %v[%i, %i] to %b by async : !buffer
}

// -----

!buffer = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  %ring = tile.ring by tma {offset = 0} : !tile.ring<1, [!buffer]>
  tile.produce %ring : !tile.ring<1, [!buffer]> {
  ^bb0(%b: !buffer):
    // expected-error @+1 {{run tile-expand-stages first}}
    tile.copy_in %v[%i, %i] to %b by tma : !buffer
  }
}

// -----

!buffer = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  %b = tile.alloc {offset = 0} : !buffer
  // expected-error @+1 {{run tile-bind-tensor-maps first}}
  tile.copy_out %b to %v[%i, %i] by tma : !buffer
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
}
func.func @f() {
  // expected-error @+1 {{run convert-host-to-llvm first}}
  tile.launch @k()
  return
}

// -----

!buffer = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
module attributes {tc.chip = "sm_80"} {
  tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
    %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
    %b = tile.alloc {offset = 0} : !buffer
    // expected-error @+1 {{has an engine that its chip, view or buffer does not allow}}
    tile.copy_out %b to %v[%i, %i] by tma : !buffer
  }
}

// -----

!buffer = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
#acc = #tile.layout<rows = (2, warp, 1)(32, lane, 1), columns = (2, warp, 2)(32, reg, 1)>
tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %b = tile.alloc {offset = 0} : !buffer
  %zero = arith.constant dense<0.0> : tensor<64x64xf32, #acc>
  // expected-error @+1 {{has layouts or a form that no instruction of sm_90a takes}}
  %d = tile.mma %b, %b, %zero : !buffer, !buffer, tensor<64x64xf32, #acc>
}

// -----

!buffer = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
#acc = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4), columns = (8, reg, 4)(4, lane, 1)(2, reg, 1)>
tile.kernel @k() attributes {warps = array<i64: 2, 2>} {
  %b = tile.alloc {offset = 0} : !buffer
  %zero = arith.constant dense<0.0> : tensor<64x64xf32, #acc>
  // expected-error @+1 {{wgmma needs a multiple of 4 warps along M, but there are 2}}
  %d = tile.mma %b, %b, %zero : !buffer, !buffer, tensor<64x64xf32, #acc>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{must have one value in all of its tile}}
  %x = arith.constant dense<[[0.0, 1.0]]> : tensor<1x2xf32, #tile.layout<rows = , columns = (2, reg, 1)>>
}

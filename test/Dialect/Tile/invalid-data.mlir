// What the ops on views, buffers, registers and rings refuse.
// RUN: tc-opt %s --split-input-file --verify-diagnostics

func.func @f(%m: memref<64x64xf16>) {
  // expected-error @+1 {{must view an argument of a kernel}}
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  return
}

// -----

tile.kernel @k(%m: memref<64xf16>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{needs a memref of rank 2 or more}}
  %v = tile.view %m : memref<64xf16> -> !tile.view<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<8x8xf16, 3>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{in the default memory space}}
  %v = tile.view %m : memref<8x8xf16, 3> -> !tile.view<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<8x8xf32>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{cannot view elements of 'f32' as 'f16'}}
  %v = tile.view %m : memref<8x8xf32> -> !tile.view<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<8x1073741825xf16>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{has a size of 1073741825, but the limit is 1073741824}}
  %v = tile.view %m : memref<8x1073741825xf16> -> !tile.view<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<8x8xf16>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{attribute 'alignment' failed to satisfy constraint}}
  %v = tile.view %m {alignment = 12} : memref<8x8xf16> -> !tile.view<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  // expected-error @+1 {{asks for dimension 2 of 'memref<64x64xf16>'}}
  %n = tile.num_tiles %v, 2 : !tile.view<8x8xf16>
}

// -----

func.func @f(%v: !tile.view<8x8xf16>) {
  // expected-error @+1 {{needs a view that comes straight from tile.view}}
  %n = tile.num_tiles %v, 0 : !tile.view<8x8xf16>
  return
}

// -----

func.func @f(%v: !tile.view<8x8xf16>, %i: i32) {
  // expected-error @+1 {{needs a view that comes straight from tile.view}}
  %x = tile.load %v[%i, %i] : tensor<8x8xf16>
  return
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  // expected-error @+1 {{needs 2 indices, but has 1}}
  %x = tile.load %v[%i] : tensor<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  // expected-error @+1 {{the result is one tile of the view}}
  %x = "tile.load"(%v, %i, %i) <{operandSegmentSizes = array<i32: 1, 2, 0>}> : (!tile.view<8x8xf16>, i32, i32) -> tensor<8x16xf16>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %x = arith.constant dense<0.0> : tensor<8x8xf16>
  // expected-error @+1 {{needs 2 indices, but has 3}}
  tile.store %x to %v[%i, %i, %i] : tensor<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %b = tile.alloc : !tile.buffer<8x8xf16>
  // expected-error @+1 {{needs 2 indices, but has 0}}
  tile.copy_in %v[] to %b : !tile.buffer<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %b = tile.alloc : !tile.buffer<8x8xf16>
  // expected-error @+1 {{can only multicast by tma}}
  tile.copy_in %v[%i, %i] to %b by async {multicast = array<i64: 0>} : !tile.buffer<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %b = tile.alloc : !tile.buffer<8x8xf16>
  // expected-error @+1 {{must multicast along dimension 0, 1 or both}}
  tile.copy_in %v[%i, %i] to %b by tma {multicast = array<i64: 2>} : !tile.buffer<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %b = tile.alloc : !tile.buffer<8x8xf16>
  // expected-error @+1 {{needs 2 indices, but has 1}}
  tile.copy_out %b to %v[%i] : !tile.buffer<8x8xf16>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %b = tile.alloc : !tile.buffer<8x8xf16>
  // expected-error @+1 {{cannot use cp.async, which only copies in}}
  tile.copy_out %b to %v[%i, %i] by async : !tile.buffer<8x8xf16>
}

// -----

func.func @f(%m: memref<64xf16>) {
  // expected-error @+1 {{needs a memref of rank 2 or more}}
  %map = tile.tensor_map %m box [8, 8] swizzle 16 : memref<64xf16>
  return
}

// -----

func.func @f(%m: memref<8x8xf16>) {
  // expected-error @+1 {{'swizzle' must be 16, 32, 64 or 128, but is 8}}
  %map = tile.tensor_map %m box [8, 8] swizzle 8 : memref<8x8xf16>
  return
}

// -----

func.func @f(%b: !tile.buffer<8x16xf16>) {
  // expected-error @+1 {{the result is the transposed source}}
  %t = "tile.transpose"(%b) : (!tile.buffer<8x16xf16>) -> !tile.buffer<8x16xf16>
  return
}

// -----

func.func @f(%b: !tile.buffer<8x8xf16>) {
  // expected-error @+1 {{cannot change the element type}}
  %x = tile.read %b [0, 0] : !tile.buffer<8x8xf16> -> tensor<8x8xf32>
  return
}

// -----

func.func @f(%b: !tile.buffer<8x8xf16>) {
  // expected-error @+1 {{needs offsets inside '!tile.buffer<8x8xf16>' that are multiples of the sizes of 'tensor<8x4xf16>'}}
  %x = tile.read %b [0, 2] : !tile.buffer<8x8xf16> -> tensor<8x4xf16>
  return
}

// -----

func.func @f(%b: !tile.buffer<8x8xf16>) {
  // expected-error @+1 {{needs offsets inside '!tile.buffer<8x8xf16>' that are multiples of the sizes of 'tensor<8x4xf16>'}}
  %x = tile.read %b [0, 8] : !tile.buffer<8x8xf16> -> tensor<8x4xf16>
  return
}

// -----

func.func @f(%b: !tile.buffer<8x8xf16>) {
  // expected-error @+1 {{needs offsets inside '!tile.buffer<8x8xf16>' that are multiples of the sizes of 'tensor<8x4xf16>'}}
  %x = tile.read %b [0, -4] : !tile.buffer<8x8xf16> -> tensor<8x4xf16>
  return
}

// -----

func.func @f(%b: !tile.buffer<8x8xf16>) {
  // expected-error @+1 {{needs offsets inside '!tile.buffer<8x8xf16>' that are multiples of the sizes of 'tensor<8x0xf16>'}}
  %x = tile.read %b [0, 0] : !tile.buffer<8x8xf16> -> tensor<8x0xf16>
  return
}

// -----

func.func @f(%x: tensor<8x4xf16>, %b: !tile.buffer<8x8xf16>) {
  // expected-error @+1 {{cannot fill '!tile.buffer<8x8xf16>' with 'tensor<8x4xf16>'}}
  tile.write %x to %b : tensor<8x4xf16> -> !tile.buffer<8x8xf16>
  return
}

// -----

func.func @f(%x: tensor<8x8xf32>, %b: !tile.buffer<8x8xf16>) {
  // expected-error @+1 {{cannot change the element type}}
  tile.write %x to %b : tensor<8x8xf32> -> !tile.buffer<8x8xf16>
  return
}

// -----

func.func @f(%x: tensor<32x16xf32>) {
  // expected-error @+1 {{needs offsets inside}}
  %y = tile.slice %x [0, 4] : tensor<32x16xf32> -> tensor<32x8xf32>
  return
}

// -----

func.func @f(%x: tensor<32x16xf32>) {
  // expected-error @+1 {{needs layouts in which every thread keeps its elements}}
  %y = tile.slice %x [0, 8] : tensor<32x16xf32> -> tensor<32x8xf32>
  return
}

// -----

// Lanes 16 to 31 would have to hand their rows over.
#whole = #tile.layout<rows = (32, lane, 1), columns = (16, reg, 1)>
#half = #tile.layout<rows = (16, lane, 1), columns = (16, reg, 1)>
func.func @f(%x: tensor<32x16xf32, #whole>) {
  // expected-error @+1 {{needs layouts in which every thread keeps its elements}}
  %y = tile.slice %x [16, 0] : tensor<32x16xf32, #whole> -> tensor<16x16xf32, #half>
  return
}

// -----

func.func @f(%a: tensor<16x16xf16>, %b: tensor<32x8xf16>, %c: tensor<16x8xf32>) {
  // expected-error @+1 {{cannot add the product of 16x16 and 32x8 to 'tensor<16x8xf32>'}}
  %d = tile.mma %a, %b, %c : tensor<16x16xf16>, tensor<32x8xf16>, tensor<16x8xf32>
  return
}

// -----

func.func @f(%a: tensor<16x16xf16>, %b: tensor<16x8xf16>, %c: tensor<8x16xf32>) {
  // expected-error @+1 {{cannot add the product of 16x16 and 16x8 to 'tensor<8x16xf32>'}}
  %d = tile.mma %a, %b, %c : tensor<16x16xf16>, tensor<16x8xf16>, tensor<8x16xf32>
  return
}

// -----

func.func @f(%a: tensor<16x16xf16>, %b: tensor<16x8xbf16>, %c: tensor<16x8xf32>) {
  // expected-error @+1 {{multipl}}
  %d = tile.mma %a, %b, %c : tensor<16x16xf16>, tensor<16x8xbf16>, tensor<16x8xf32>
  return
}

// -----

func.func @f(%a: tensor<16x16xf16>, %b: tensor<16x8xf16>, %c: tensor<16x8xi32>) {
  // expected-error @+1 {{multipl}}
  %d = tile.mma %a, %b, %c : tensor<16x16xf16>, tensor<16x8xf16>, tensor<16x8xi32>
  return
}

// -----

func.func @f(%a: tensor<16x24xf16>, %b: tensor<24x8xf16>, %c: tensor<16x8xf32>) {
  // expected-error @+1 {{needs a K that is a multiple of 16, but has 24}}
  %d = tile.mma %a, %b, %c : tensor<16x24xf16>, tensor<24x8xf16>, tensor<16x8xf32>
  return
}

// -----

func.func @f(%x: tensor<16x8xf32>) {
  // expected-error @+1 {{the results are the operands}}
  %y = "tile.mma_wait"(%x) <{pending = 0}> : (tensor<16x8xf32>) -> tensor<16x8xf16>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{attribute 'pending' failed to satisfy constraint}}
  tile.copy_wait pending -1
  return
}

// -----

!ring = !tile.ring<2, [!tile.buffer<8x8xf16>]>
func.func @f() {
  // expected-error @+1 {{attribute 'warps_per_arrival' failed to satisfy constraint}}
  %ring = tile.ring by tma {warps_per_arrival = 3} : !ring
  return
}

// -----

!ring = !tile.ring<2, [!tile.buffer<8x8xf16>]>
func.func @f(%ring: !ring) {
  // expected-error @+1 {{needs a ring that comes straight from tile.ring}}
  %b = tile.wait %ring : !ring
  return
}

// -----

!ring = !tile.ring<2, [!tile.buffer<8x8xf16>]>
func.func @f(%ring: !ring) {
  // expected-error @+1 {{needs a ring that comes straight from tile.ring}}
  tile.release %ring : !ring
  return
}

// -----

!ring = !tile.ring<2, [!tile.buffer<8x8xf16>]>
func.func @f(%ring: !ring) {
  // expected-error @+1 {{needs a ring that comes straight from tile.ring}}
  tile.drain %ring : !ring
  return
}

// -----

!ring = !tile.ring<2, [!tile.buffer<8x8xf16>]>
func.func @f(%ring: !ring) {
  // expected-error @+1 {{needs a ring that comes straight from tile.ring}}
  tile.produce %ring : !ring {
  ^bb0:
  }
  return
}

// -----

!ring = !tile.ring<2, [!tile.buffer<8x8xf16>]>
func.func @f() {
  %ring = tile.ring by tma : !ring
  // expected-error @+1 {{cannot be 2 slots ahead in a ring of 2}}
  %b = tile.wait %ring ahead 2 : !ring
  return
}

// -----

!ring = !tile.ring<2, [!tile.buffer<8x8xf16>]>
func.func @f() {
  %ring = tile.ring by tma : !ring
  // expected-error @+1 {{needs the slot's buffers as the arguments of its region}}
  tile.produce %ring : !ring {
  ^bb0(%b: !tile.buffer<8x16xf16>):
  }
  return
}

// -----

!ring = !tile.ring<2, [!tile.buffer<8x8xf16>]>
func.func @f() {
  %ring = tile.ring by tma : !ring
  // expected-error @+1 {{must hold one tile.copy_in by the ring's engine for each buffer, in order}}
  tile.produce %ring : !ring {
  ^bb0(%b: !tile.buffer<8x8xf16>):
  }
  return
}

// -----

!ring = !tile.ring<2, [!tile.buffer<8x8xf16>]>
tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<8x8xf16>
  %ring = tile.ring by tma : !ring
  // expected-error @+1 {{by the ring's engine}}
  tile.produce %ring : !ring {
  ^bb0(%b: !tile.buffer<8x8xf16>):
    tile.copy_in %v[%i, %i] to %b by async : !tile.buffer<8x8xf16>
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 1, 1>} {
  %x = arith.constant dense<0> : tensor<32x32xi8>
  %zero = arith.constant dense<0> : tensor<32x32xi32>
  // expected-error @+1 {{can only promote into f32, and not with async}}
  %sum = tile.mma %x, %x, %zero {promote} : tensor<32x32xi8>, tensor<32x32xi8>, tensor<32x32xi32>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  %b = tile.alloc : !tile.buffer<64x64xf16>
  // expected-error @+1 {{can only round f32 to tf32}}
  tile.copy_in %v[%i, %i] to %b {tf32} : !tile.buffer<64x64xf16>
}

// -----

// expected-error @+1 {{'chunk' must be 16 or 32, and no more than 'swizzle', but is 32}}
#shared = #tile.shared<minor = 1, swizzle = 16, chunk = 32>

// -----

func.func @unsigned_floats(%a: tensor<16x16xf16>, %acc: tensor<16x16xf32>) {
  // expected-error @+1 {{can only take integers as unsigned, not 'f16'}}
  %d = tile.mma %a, %a, %acc {unsigned_a} : tensor<16x16xf16>, tensor<16x16xf16>, tensor<16x16xf32>
  return
}

// What the attributes and types refuse.
// RUN: tc-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{expected reg, lane or warp, but found 'thread'}}
#layout = #tile.layout<rows = (8, thread, 1), columns = (4, reg, 1)>

// -----

// expected-error @+1 {{a digit of size 0 and stride 1 does not fit 32 values of lane}}
#layout = #tile.layout<rows = (0, lane, 1), columns = (4, reg, 1)>

// -----

// expected-error @+1 {{a digit of size 8 and stride 0 does not fit}}
#layout = #tile.layout<rows = (8, lane, 0), columns = (4, reg, 1)>

// -----

// expected-error @+1 {{a digit of size 16 and stride 4 does not fit 32 values of lane}}
#layout = #tile.layout<rows = (16, lane, 4), columns = (4, lane, 1)>

// -----

// expected-error @+1 {{does not fit 32 values of warp}}
#layout = #tile.layout<rows = (64, warp, 1), columns = (4, reg, 1)>

// -----

// expected-error @+1 {{does not fit 1048576 values of reg}}
#layout = #tile.layout<rows = (4294967296, reg, 4294967296), columns = (4, lane, 1)>

// -----

// Two digits read the same bit of the lane.
// expected-error @+1 {{the next digit of lane has stride 2, but the ones below it end at 4}}
#layout = #tile.layout<rows = (8, lane, 2), columns = (4, lane, 1)>

// -----

// Registers 2 and 3 hold nothing.
// expected-error @+1 {{the next digit of reg has stride 4, but the ones below it end at 2}}
#layout = #tile.layout<rows = (2, reg, 4), columns = (2, reg, 1)>

// -----

// expected-error @+1 {{the layout is for a tile of 8x4}}
!type = tensor<8x8xf32, #tile.layout<rows = (8, lane, 4), columns = (4, lane, 1)>>

// -----

// expected-error @+1 {{'minor' must be 0 or 1, but is 2}}
#shared = #tile.shared<minor = 2, swizzle = 128>

// -----

// expected-error @+1 {{'swizzle' must be 16, 32, 64 or 128, but is 256}}
#shared = #tile.shared<minor = 1, swizzle = 256>

// -----

// expected-error @+1 {{a tile has 2 dimensions, not 3}}
!type = !tile.view<2x8x8xf16>

// -----

// expected-error @+1 {{expected static shape}}
!type = !tile.view<?x8xf16>

// -----

// expected-error @+1 {{the sides of a tile are from 1 to 65536, not 8x0}}
!type = !tile.view<8x0xf16>

// -----

// expected-error @+1 {{the sides of a tile are from 1 to 65536, not 65537x8}}
!type = !tile.buffer<65537x8xf16>

// -----

// expected-error @+1 {{memory holds floats and signless integers of 8, 16, 32 or 64 bits, and i128, not 'i4'}}
!type = !tile.view<8x8xi4>

// -----

// expected-error @+1 {{not 'ui8'}}
!type = !tile.view<8x8xui8>

// -----

// expected-error @+1 {{not 'index'}}
!type = !tile.buffer<8x8xindex>

// -----

// expected-error @+1 {{each a multiple of 128 bytes, but has 8 rows of 64 bytes}}
!type = !tile.buffer<8x32xf16, #tile.shared<minor = 1, swizzle = 128>>

// -----

// expected-error @+1 {{a multiple of 8 rows, each a multiple of 128 bytes, but has 12 rows}}
!type = !tile.buffer<64x12xf16, #tile.shared<minor = 0, swizzle = 128>>

// -----

// expected-error @+1 {{a ring has from 1 to 32 slots, not 0}}
!type = !tile.ring<0, [!tile.buffer<8x8xf16>]>

// -----

// expected-error @+1 {{a ring has from 1 to 32 slots, not 33}}
!type = !tile.ring<33, [!tile.buffer<8x8xf16>]>

// -----

// expected-error @+1 {{a ring's slots hold only buffers}}
!type = !tile.ring<2, [tensor<8x8xf16>]>

// RUN: tc-opt %s --tile-print-buffer-uses --verify-diagnostics

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>
!acc = tensor<64x64xf32>
!ring = !tile.ring<2, [!a, !a]>

// A use of a transpose is a use of its source.
tile.kernel @transposed() attributes {warps = array<i64: 4, 1>} {
  %one = arith.constant dense<1.0> : !x
  // expected-remark @+1 {{result 0 is in allocation 0, used by []}}
  %unused = tile.alloc : !a
  // expected-remark @+1 {{result 0 is in allocation 1, used by [tile.write, tile.read]}}
  %a = tile.alloc : !a
  tile.write %one to %a : !x -> !a
  // expected-remark @+1 {{result 0 is in allocation 1, used by [tile.read]}}
  %t = tile.transpose %a : !a
  %x = tile.read %t [0, 0] : !a -> !x
}

// A slot belongs to its ring, also where a loop carries it.
tile.kernel @carried(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %zero = arith.constant dense<0.0> : !acc
  // expected-remark @+1 {{result 0 is in allocation 0, used by []}}
  %other = tile.alloc : !a
  %ring = tile.ring by async : !ring
  // expected-remark @+2 {{result 0 is in allocation 1, used by [tile.read]}}
  // expected-remark @+1 {{result 1 is in allocation 1, used by []}}
  %first:2 = tile.wait %ring : !ring
  // expected-remark @+1 {{result 0 is in allocation 1, used by [tile.mma]}}
  %last = scf.for %k = %i to %i step %i iter_args(%slot = %first#0) -> !a : i32 {
    %x = tile.read %slot [0, 0] : !a -> !x
    scf.yield %slot : !a
  }
  %one = arith.constant dense<1.0> : !x
  %d = tile.mma %one, %last, %zero : !x, !a, !acc
}

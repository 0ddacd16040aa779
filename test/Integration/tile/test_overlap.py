"""Hand-written loops with two MMAs, whose second tile-overlap-mma runs a step late."""

import numpy as np
import pytest

from support import tools

KERNEL = """
!x = memref<128x64xf16>
!w = memref<64x256xf16>
!v = memref<256x64xf16>
!y = memref<128x64xf32>
!t = tensor<128x64xf32>
!h = tensor<128x64xf16>
!rows = !tile.buffer<128x64xf16>
!square = !tile.buffer<64x64xf16>
tile.kernel @k(%x: !x, %w: !w, %v: !v, %y: !y)
    attributes {warps = array<i64: 8, 1>, stages = 3, staggered} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  %zero = arith.constant dense<0.0> : !t
  %xs = tile.view %x : !x -> !tile.view<128x64xf16>
  %ws = tile.view %w : !w -> !tile.view<64x64xf16>
  %vs = tile.view %v : !v -> !tile.view<64x64xf16>
  %ys = tile.view %y : !y -> !tile.view<128x64xf32>
  tile.for_work (%i) in (%c1) attributes {tile.paired} {
    %a = tile.alloc : !rows
    tile.copy_in %xs[%i, %c0] to %a {tile.role = 3} : !rows
    %r:2 = scf.for %j = %c0 to %c4 step %c1 iter_args(%s = %zero, %u = %zero) -> (!t, !t) : i32 {
      %b = tile.alloc : !square
      tile.copy_in %ws[%c0, %j] to %b : !square
      %first = tile.mma %a, %b, %zero : !rows, !square, !t
      BETWEEN
      %more = arith.addf %u, %other : !t
      %c = tile.alloc : !square
      tile.copy_in %vs[%j, %c0] to %c : !square
      %second = tile.mma %half, %c, %s : !h, !square, !t
      AFTER
      scf.yield %second, %more : !t, !t
    }
    %both = arith.addf %r#0, %r#1 : !t
    tile.store %both to %ys[%i, %c0] : !t
  }
}
func.func @main(%x: !x, %w: !w, %v: !v, %y: !y {tc.result}) {
  tile.launch @k(%x, %w, %v, %y) : !x, !w, !v, !y
  return
}"""

PLAIN = """%half = arith.truncf %first : !t to !h
      %other = arith.negf %first : !t"""
IN_A_BRANCH = """%isFirst = arith.cmpi eq, %j, %c0 : i32
      %half, %other = scf.if %isFirst -> (!h, !t) {
        %rounded = arith.truncf %first : !t to !h
        %negated = arith.negf %first : !t
        scf.yield %rounded, %negated : !h, !t
      } else {
        %negated = arith.subf %zero, %first : !t
        %rounded = arith.truncf %first : !t to !h
        scf.yield %rounded, %negated : !h, !t
      }"""
UNUSED_COPY = """%unused = tile.alloc : !square
      tile.copy_in %vs[%j, %c0] to %unused : !square"""


@pytest.mark.parametrize(
    ("between", "after"),
    [(PLAIN, ""), (IN_A_BRANCH, ""), (PLAIN, UNUSED_COPY)],
    ids=["plain", "operand-from-a-branch", "unused-copy"],
)
def test_second_mma_runs_late(between, after):
    source = KERNEL.replace("BETWEEN", between).replace("AFTER", after)
    text = tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=pipeline")
    assert "tile.mma_wait pending 1" in text and "tile.take_turn" in text

    random = np.random.default_rng(0)
    x, w, v = (random.integers(-2, 3, shape) for shape in [(128, 64), (64, 256), (256, 64)])
    (y,) = tools.run(source, "sm_90a", [x, w, v]).results
    np.testing.assert_array_equal(y, x @ w @ v - (x @ w).reshape(128, 4, 64).sum(1))

"""Reductions along rows, gathers, and a decoder that has them all."""

from examples.decoder import Decoder
from support.row_sources import softmax
from support.sources import Program

from .case import Case, family


def reduce(op: str, rows: int, length: int) -> str:
    """Each row, starting from an argument."""
    p = Program("reduce")
    x, start = p.argument((rows, length), "f32"), p.argument((rows,), "f32")
    return p.text(p.reduce(op, x, start))


GATHER = """\
func.func @gather(%ids: tensor<77xi32>, %table: tensor<50x200xf16>) -> tensor<77x200xf16> {
  %rows = arith.constant 50 : i32
  %empty = tensor.empty() : tensor<77x200xf16>
  %y = linalg.generic {
      indexing_maps = [affine_map<(t, c) -> (t)>, affine_map<(t, c) -> (t, c)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<77xi32>) outs(%empty : tensor<77x200xf16>) {
  ^bb0(%id: i32, %unused: f16):
    %valid = arith.remui %id, %rows : i32
    %row = arith.index_cast %valid : i32 to index
    %column = linalg.index 1 : index
    %element = tensor.extract %table[%row, %column] : tensor<50x200xf16>
    linalg.yield %element : f16
  } -> tensor<77x200xf16>
  return %y : tensor<77x200xf16>
}
"""

FORBIDDEN = 123456789


def embedded_weights() -> str:
    """A look-up in a constant table of the numbers below 256, with an assertion on the indices."""
    p = Program("embedded_weights")
    ids = p.argument((77,), "i32")
    table = p.add(f"arith.constant dense<{[*map(float, range(256))]}> :", (256,), "f32")
    body = f"""
    %forbidden = arith.constant {FORBIDDEN} : i32
    %is_allowed = arith.cmpi ne, %x0, %forbidden : i32
    cf.assert %is_allowed, "a forbidden index"
    %last = arith.constant 255 : i32
    %valid = arith.andi %x0, %last : i32
    %index = arith.index_cast %valid : i32 to index
    %y = tensor.extract {table.name}[%index] : {table.type}"""
    return p.text(p.map([ids], "f32", body))


def row_cases() -> list[Case]:
    # Many rows in a warp, a row across warps, and one too long for the registers.
    reductions = [
        Case("softmax of short rows", softmax((131, 24), "f16"), whole=False),
        Case("softmax of ragged rows", softmax((37, 2051), "f32"), whole=False, sanitize=True),
        Case("softmax of a vocabulary", softmax((3, 50257), "f32"), whole=False),
        Case("sums of rows", reduce("addf", 67, 1000)),
        Case("maxima of rows", reduce("maximumf", 5, 70001)),
        # A tenth of the results' deviation. Normal weights make the softmax nearly an argmax,
        # so where two scores are close, one rounding can move a row by several percent.
        Case(
            "decoder",
            str(Decoder(vocabulary=0, batch=2, tokens=40)),
            whole=False,
            tolerance=("--rtol=0", "--atol=32"),
        ),
    ]
    gathers = [
        Case("gather", GATHER, sanitize=True),
        Case("embedded weights and an assertion", embedded_weights(), sanitize=True),
    ]
    return [*family("reductions", *reductions), *family("gather", *gathers)]

"""Reductions along rows, gathers, and a decoder that has them all."""

from examples.decoder import Decoder

from ..programs import Program
from .case import Case, family


def softmax(rows: int, length: int, element: str) -> str:
    p = Program("softmax")
    x = p.argument((rows, length), element)
    text = f"linalg.softmax dimension(1) ins({x.name} : {x.type}) outs({x.name} : {x.type}) ->"
    return p.text(p.add(text, x.shape, element))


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


def row_cases() -> list[Case]:
    # Many rows in a warp, a row across warps, and one too long for the registers.
    reductions = [
        Case("softmax of short rows", softmax(131, 24, "f16"), whole=False),
        Case("softmax of ragged rows", softmax(37, 2051, "f32"), whole=False, sanitize=True),
        Case("softmax of a vocabulary", softmax(3, 50257, "f32"), whole=False),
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
    gather = Case("gather", GATHER, sanitize=True)
    return [*family("reductions", *reductions), *family("gather", gather)]

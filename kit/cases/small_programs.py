"""Small programs that each take the compiler down a path of its own."""

from support.sources import Program, Shape, with_schedule

RELU = """
    %zero = arith.constant 0.0 : f32
    %relu = arith.maximumf %x0, %zero : f32
    %y = arith.truncf %relu : f32 to f16"""

DYNAMIC = """\
!h = tensor<?x?x?xf16>
!f = tensor<?x?x?xf32>
func.func @dynamic(%a: !h, %b: !h, %c: !f, %alpha: f32, %beta: f32) -> !f {
  %d = tc.matmul %a, %b, %c alpha(%alpha) beta(%beta) : (!h, !h, !f, f32, f32) -> !f
  return %d : !f
}
"""


def gemm(shapes: list[Shape], result: Shape, attributes: str = "") -> str:
    """A·B, plus C if there are three shapes."""
    p = Program("gemm")
    return p.text(p.matmul([p.argument(s, "f16") for s in shapes], result, "f32", attributes))


def views(offset: int, step: int) -> str:
    """Every operand is a slice, and the result replaces C inside a wider matrix."""
    p = Program("views")
    a, b, whole = (p.argument((272, 512), "bf16") for _ in range(3))
    c = p.extract(whole, (offset, offset), (136, 470))
    a = p.extract(a, (0, offset), (136, 200), (step, step))
    b = p.extract(b, (offset, offset), (200, 470))
    return p.text(p.insert(p.matmul([a, b, c], c.shape, "bf16"), whole, (offset, offset)))


def far_batches() -> str:
    """The last batch starts past 2^32 elements."""
    p = Program("far_batches")
    a = p.extract(p.argument((3, 2**15 + 1, 2**16), "i8"), (0, 0, 0), (3, 72, 80))
    b = p.argument((48, 80), "i8")
    return p.text(p.matmul([a, b], (3, 72, 48), "i32", "transpose_b"))


def scaled_fp8() -> str:
    p = Program("scaled_fp8")
    a, b = p.argument((136, 400), "f8E4M3FN"), p.argument((144, 400), "f8E5M2")
    scales = [p.argument((136, 1), "f32"), p.argument((144,), "f32")]
    body = """
    %row = arith.mulf %x0, %x1 : f32
    %both = arith.mulf %row, %x2 : f32
    %y = arith.truncf %both : f32 to bf16"""
    return p.text(
        p.map([p.matmul([a, b], (136, 144), "f32", "transpose_b"), *scales], "bf16", body)
    )


def requantise() -> str:
    p = Program("requantise")
    a, b = p.argument((136, 208), "i8"), p.argument((144, 208), "i8")
    body = """
    %scale = arith.constant 0.0009765625 : f32
    %real = arith.sitofp %x0 : i32 to f32
    %scaled = arith.mulf %real, %scale : f32
    %whole = math.roundeven %scaled : f32
    %y = arith.fptosi %whole : f32 to i8"""
    return p.text(p.map([p.matmul([a, b], (136, 144), "i32", "transpose_b")], "i8", body))


def two_layers(m: int, k: int, hidden: int, n: int) -> str:
    """relu(X·W)·V, whose hidden layer lives in the workspace."""
    p = Program("two_layers")
    x, w, v = (p.argument(shape, "f16") for shape in [(m, k), (k, hidden), (hidden, n)])
    h = p.map([p.matmul([x, w], (m, hidden), "f32")], "f16", RELU)
    return p.text(p.matmul([h, v], (m, n), "f32"))


def chain(length: int, pdl: bool) -> str:
    """GEMMs that each read the one before, and write where the one before that did."""
    p = Program("chain")
    x, w = p.argument((136, 128), "i8"), p.argument((128, 128), "i8")
    attributes = with_schedule("transpose_b", f"early_launch = {str(pdl).lower()}")
    for _ in range(length):
        accumulators = p.matmul([x, w], x.shape, "i32", attributes)
        x = p.map([accumulators], "i8", "\n    %y = arith.trunci %x0 : i32 to i8")
    return p.text(x)


def front_end() -> str:
    """Named linalg ops, an elementwise kernel and a pad, with two results."""
    p = Program("front_end")
    x, w = p.argument((75, 90), "f32"), p.argument((101, 90), "f16")
    h = p.map([x], "f16", RELU)
    p.lines.append("%nought = arith.constant 0.0 : f32")
    t = p.add("tensor.empty() :", (90, 101), "f16")
    p.lines.append(
        f"%t = linalg.transpose ins({w.name} : {w.type}) outs({t.name} : {t.type})"
        " permutation = [1, 0]"
    )
    d = p.add("tensor.empty() :", (75, 101), "f32")
    d = p.add(f"linalg.fill ins(%nought : f32) outs({d.name} : {d.type}) ->", d.shape, "f32")
    text = f"linalg.matmul ins({h.name}, %t : {h.type}, {t.type}) outs({d.name} : {d.type}) ->"
    d = p.add(text, d.shape, "f32")
    text = f"""tensor.pad {d.name} low[1, 0] high[4, 3] {{
  ^bb0(%i: index, %j: index):
    tensor.yield %nought : f32
  }} : {d.type} to"""
    return p.text(p.add(text, (80, 104), "f32"), h)

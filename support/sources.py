"""The text of the programs that the kit and the benchmarks compile."""

from collections.abc import Sequence
from dataclasses import dataclass

Shape = Sequence[int | str]
"""Sizes, of which "?" is a dynamic one."""


@dataclass(frozen=True)
class Value:
    name: str
    shape: Shape
    element: str

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join([*map(str, self.shape), self.element])}>"


class Program:
    """Builds one function, op by op."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.arguments: list[str] = []
        self.lines: list[str] = []

    def argument(self, shape: Shape, element: str) -> Value:
        value = Value(f"%arg{len(self.arguments)}", shape, element)
        self.arguments.append(f"{value.name}: {value.type}")
        return value

    def add(self, text: str, shape: Shape, element: str) -> Value:
        """`text` is an op up to its result's type."""
        value = Value(f"%{len(self.lines)}", shape, element)
        self.lines.append(f"{value.name} = {text} {value.type}")
        return value

    def matmul(
        self, operands: Sequence[Value], shape: Shape, element: str, attributes: str = ""
    ) -> Value:
        return self.add(
            f"tc.matmul {names(operands)} {{{attributes}}} : ({types(operands)}) ->", shape, element
        )

    def fft(self, x: Value, shape: Shape, element: str, attributes: str = "") -> Value:
        return self.add(f"tc.fft {x.name} {{{attributes}}} : ({x.type}) ->", shape, element)

    def reduce(self, op: str, x: Value, start: Value) -> Value:
        """Combines each row of a matrix with its element of `start`, by an op of arith."""
        value = Value(f"%{len(self.lines)}", start.shape, start.element)
        self.lines.append(
            f"{value.name} = linalg.reduce {{ arith.{op} }} ins({x.name} : {x.type})"
            f" outs({start.name} : {start.type}) dimensions = [1]"
        )
        return value

    def extract(self, source: Value, offsets: Shape, sizes: Shape, steps: Shape = ()) -> Value:
        text = f"tensor.extract_slice {source.name}{window(offsets, sizes, steps)}"
        return self.add(f"{text} : {source.type} to", sizes, source.element)

    def insert(self, source: Value, target: Value, offsets: Shape) -> Value:
        text = f"tensor.insert_slice {source.name} into {target.name}"
        text += f"{window(offsets, source.shape)} : {source.type} into"
        return self.add(text, target.shape, target.element)

    def map(self, inputs: Sequence[Value], element: str, body: str) -> Value:
        """An elementwise op in the first input's shape, to which the others broadcast.

        `body` computes %y from %x0, %x1 and so on.
        """
        shape = inputs[0].shape
        output = self.add("tensor.empty() :", shape, element)
        loops = [f"d{i}" for i in range(len(shape))]
        maps, parameters = [], []
        for index, value in enumerate([*inputs, output]):
            own = loops[len(loops) - len(value.shape) :]
            used = [loop if size != 1 else "0" for loop, size in zip(own, value.shape, strict=True)]
            used = own if value.shape == shape else used
            maps.append(f"affine_map<({', '.join(loops)}) -> ({', '.join(used)})>")
            parameters.append(f"%x{index}: {value.element}")
        kinds = ", ".join(['"parallel"'] * len(loops))
        text = f"""linalg.generic {{indexing_maps = [{", ".join(maps)}],
      iterator_types = [{kinds}]}}
      ins({names(inputs)} : {types(inputs)}) outs({output.name} : {output.type}) {{
  ^bb0({", ".join(parameters)}):{body}
    linalg.yield %y : {element}
  }} ->"""
        return self.add(text, shape, element)

    def text(self, *results: Value) -> str:
        header = f"func.func @{self.name}({', '.join(self.arguments)}) -> ({types(results)}) {{"
        lines = [header, *self.lines, f"return {names(results)} : {types(results)}"]
        return "\n  ".join(lines) + "\n}\n"


def names(values: Sequence[Value]) -> str:
    return ", ".join(value.name for value in values)


def types(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)


def window(offsets: Shape, sizes: Shape, steps: Shape = ()) -> str:
    return " ".join(str(list(part)) for part in (offsets, sizes, steps or [1] * len(sizes)))


def matmul(
    m: int, n: int, k: int, element: str = "bf16", result: str = "bf16", attributes: str = ""
) -> str:
    """One tc.matmul. Its operands' shapes follow the transposes in `attributes`."""
    p = Program("matmul")
    a = p.argument((k, m) if "transpose_a" in attributes else (m, k), element)
    b = p.argument((n, k) if "transpose_b" in attributes else (k, n), element)
    return p.text(p.matmul([a, b], (m, n), result, attributes))


def with_schedule(attributes: str, fields: str) -> str:
    """`attributes` and a schedule of these fields, either of which may be empty."""
    return ", ".join(filter(None, [attributes, fields and f"schedule = #tc.schedule<{fields}>"]))


def fft(shape: Shape, part: str, axes: Sequence[int] = (-1,), attributes: str = "") -> str:
    """One tc.fft of complex numbers whose parts have the type `part`."""
    p = Program("fft")
    x = p.argument(shape, f"complex<{part}>")
    listed = f"axes = array<i64: {', '.join(map(str, axes))}>"
    return p.text(p.fft(x, shape, x.element, f"{listed}, {attributes}" if attributes else listed))


# Each of these is a layer in bf16. Its weights are N x K, as in PyTorch.


def bias_gelu(m: int, n: int, k: int, schedule: str = "") -> str:
    p, attributes = Program("bias_gelu"), with_schedule("transpose_b", schedule)
    x, weight, bias = (p.argument(shape, "bf16") for shape in [(m, k), (n, k), (n,)])
    body = """
    %half = arith.constant 0.5 : f32
    %root = arith.constant 0.70710678 : f32
    %scaled = arith.mulf %x0, %root : f32
    %erf = math.erf %scaled : f32
    %share = math.fma %erf, %half, %half : f32
    %gelu = arith.mulf %x0, %share : f32
    %y = arith.truncf %gelu : f32 to bf16"""
    return p.text(p.map([p.matmul([x, weight, bias], (m, n), "f32", attributes)], "bf16", body))


def swiglu(m: int, n: int, k: int, schedule: str = "") -> str:
    p, attributes = Program("swiglu"), with_schedule("transpose_b", schedule)
    x, *weights = (p.argument(shape, "bf16") for shape in [(m, k), (n, k), (n, k)])
    body = """
    %one = arith.constant 1.0 : f32
    %minus = arith.negf %x0 : f32
    %exp = math.exp %minus : f32
    %divisor = arith.addf %exp, %one : f32
    %silu = arith.divf %x0, %divisor : f32
    %gated = arith.mulf %silu, %x1 : f32
    %y = arith.truncf %gated : f32 to bf16"""
    gemms = [p.matmul([x, weight], (m, n), "f32", attributes) for weight in weights]
    return p.text(p.map(gemms, "bf16", body))


def residual(m: int, n: int, k: int, schedule: str = "") -> str:
    p, attributes = Program("residual"), with_schedule("transpose_b", schedule)
    operands = [p.argument(shape, "bf16") for shape in [(m, k), (n, k), (m, n)]]
    return p.text(p.matmul(operands, (m, n), "bf16", attributes))


@dataclass(frozen=True)
class Attention:
    """One tc.attention. With `has_backward`, the function takes dO and gives dQ, dK and dV."""

    batch: int
    heads: int
    kv_heads: int
    queries: int
    keys: int
    depth: int
    element: str = "bf16"
    causal: str = "none"
    has_backward: bool = False

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the function's arguments."""
        q = (self.batch, self.heads, self.queries, self.depth)
        kv = (self.batch, self.kv_heads, self.keys, self.depth)
        return [q, kv, kv, *[q] * self.has_backward]

    def source(self, more: str = "", mask: str = "", lengths: Shape = (), page: int = 0) -> str:
        """`more` has attributes, and `mask` is an element type. The pages are in reverse order."""
        p, shapes = Program("attention"), self.shapes
        if page:
            shapes[1:3] = [(self.batch * self.keys // page, self.kv_heads, page, self.depth)] * 2
        q, k, v, *gradient = (p.argument(shape, self.element) for shape in shapes)
        masks = [p.argument((self.queries, self.keys), mask)] if mask else []
        tables = {}
        if lengths:
            text = f"arith.constant dense<{list(lengths)}> :"
            tables["lengths"] = p.add(text, (self.batch,), "i32")
        if page:
            last, entries = shapes[1][0] - 1, self.keys // page
            rows = [[last - b * entries - n for n in range(entries)] for b in range(self.batch)]
            tables["pages"] = p.add(f"arith.constant dense<{rows}> :", (self.batch, entries), "i32")
        attributes = ", ".join(filter(None, [f'causal = "{self.causal}"', more]))

        def add(op: str, operands: Sequence[Value], results: Sequence[Value]) -> None:
            clauses = "".join(f" {name}({table.name})" for name, table in tables.items())
            p.lines.append(
                f"{names(results)} = {op} {names(operands)}{clauses} {{{attributes}}}"
                f" : ({types([*operands, *tables.values()])}) -> ({types(results)})"
            )

        out, lse = Value("%o", q.shape, q.element), Value("%lse", q.shape[:3], "f32")
        add("tc.attention", [q, k, v, *masks], [out, *[lse] * self.has_backward])
        if not self.has_backward:
            return p.text(out)
        results = [Value(f"%d_{x.name[1:]}", x.shape, x.element) for x in (q, k, v)]
        add("tc.attention_backward", [q, k, v, out, lse, *gradient, *masks], results)
        return p.text(*results)

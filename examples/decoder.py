#!/usr/bin/env python3
"""Prints a GPT-style decoder as one MLIR program.

    examples/decoder.py --layers=2 --hidden=128 --vocabulary=512 > decoder.mlir
    tc-opt decoder.mlir --tc-report

`@decoder` takes token numbers, the table that the embedding and the head share, the weights of
each layer and those of a last norm, and gives logits. With `--vocabulary=0` it is the layers
alone, from activations to activations. Matrices are stored as PyTorch's `Linear` has them.
"""

import argparse
from dataclasses import dataclass, fields
from string import Template

MAPS = """\
#all = affine_map<(b, t, c) -> (b, t, c)>
#token = affine_map<(b, t, c) -> (b, t)>
#channel = affine_map<(b, t, c) -> (c)>
#scores = affine_map<(b, h, query, key) -> (b, h, query, key)>
"""

NORM = """\
// Layer norm, with its statistics in f32. All of it is one kernel.
func.func private @norm(%x: !tokens, %gain: !vector, %bias: !vector) -> !tokens {
  %zero = arith.constant 0.0 : f32
  %count = arith.constant $hidden.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %zeros = tensor.splat %zero : !statistic
  %wide = arith.extf %x : !tokens to !wide
  %sums = linalg.reduce { arith.addf } ins(%wide : !wide) outs(%zeros : !statistic) dimensions = [2]
  %centred = linalg.generic {indexing_maps = [#token, #all], iterator_types = $parallel3}
      ins(%sums : !statistic) outs(%wide : !wide) {
  ^bb0(%sum: f32, %v: f32):
    %mean = arith.divf %sum, %count : f32
    %c = arith.subf %v, %mean : f32
    linalg.yield %c : f32
  } -> !wide
  %squares = arith.mulf %centred, %centred : !wide
  %spreads = linalg.reduce { arith.addf } ins(%squares : !wide) outs(%zeros : !statistic)
      dimensions = [2]
  %y = linalg.generic {indexing_maps = [#all, #token, #channel, #channel, #all],
                       iterator_types = $parallel3}
      ins(%centred, %spreads, %gain, %bias : !wide, !statistic, !vector, !vector)
      outs(%x : !tokens) {
  ^bb0(%c: f32, %spread: f32, %g: $dtype, %b: $dtype, %unused: $dtype):
    %variance = arith.divf %spread, %count : f32
    %safe = arith.addf %variance, %epsilon : f32
    %scale = math.rsqrt %safe : f32
    %unit = arith.mulf %c, %scale : f32
    %g32 = arith.extf %g : $dtype to f32
    %b32 = arith.extf %b : $dtype to f32
    %out = math.fma %unit, %g32, %b32 : f32
    %narrow = arith.truncf %out : f32 to $dtype
    linalg.yield %narrow : $dtype
  } -> !tokens
  return %y : !tokens
}
"""

ATTENTION = """\
// The queries, keys or values of each head. This is a view, and copies nothing.
func.func private @heads(%qkv: !qkv, %which: index) -> !heads {
  %split = tensor.expand_shape %qkv [[0], [1], [2, 3, 4]]
      output_shape [$batch, $tokens, 3, $heads, $width] : !qkv into !split
  %one = tensor.extract_slice %split[0, 0, %which, 0, 0] [$batch, $tokens, 1, $heads, $width]
      [1, 1, 1, 1, 1] : !split to !joined
  %empty = tensor.empty() : !heads
  %heads = linalg.transpose ins(%one : !joined) outs(%empty : !heads) permutation = [0, 2, 1, 3]
  return %heads : !heads
}

// The compiler makes one fused attention kernel of this, which stores no scores.
func.func private @attention(%qkv: !qkv) -> !tokens {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %q = call @heads(%qkv, %c0) : (!qkv, index) -> !heads
  %k = call @heads(%qkv, %c1) : (!qkv, index) -> !heads
  %v = call @heads(%qkv, %c2) : (!qkv, index) -> !heads
  %scores = tc.matmul %q, %k {transpose_b, alpha = $scale : f32} : (!heads, !heads) -> !scores

  %minus_infinity = arith.constant $minus_infinity : $dtype
  %causal = linalg.generic {indexing_maps = [#scores], iterator_types = $parallel4}
      outs(%scores : !scores) {
  ^bb0(%score: $dtype):
    %query = linalg.index 2 : index
    %key = linalg.index 3 : index
    %is_past = arith.cmpi ule, %key, %query : index
    %masked = arith.select %is_past, %score, %minus_infinity : $dtype
    linalg.yield %masked : $dtype
  } -> !scores
  %shares = linalg.softmax dimension(3) ins(%causal : !scores) outs(%scores : !scores) -> !scores

  %mixed = tc.matmul %shares, %v : (!scores, !heads) -> !heads
  %empty = tensor.empty() : !joined
  %joined = linalg.transpose ins(%mixed : !heads) outs(%empty : !joined) permutation = [0, 2, 1, 3]
  %y = tensor.collapse_shape %joined [[0], [1], [2, 3]] : !joined into !tokens
  return %y : !tokens
}
"""

LAYER = """\
// It becomes the epilogue of the product before it.
func.func private @gelu(%x: !inner32) -> !inner {
  %half = arith.constant dense<0.5> : !inner32
  %inverse_sqrt2 = arith.constant dense<0.70710678> : !inner32
  %scaled = arith.mulf %x, %inverse_sqrt2 : !inner32
  %erf = math.erf %scaled : !inner32
  %halved = arith.mulf %x, %half : !inner32
  %y = math.fma %halved, %erf, %halved : !inner32
  %narrow = arith.truncf %y : !inner32 to !inner
  return %narrow : !inner
}

// At most seven kernels, since a norm runs in the sum of the split-K partials before it. At some
// sizes a GEMM is faster with a further launch: for a sum that no norm follows, a tail or a repack.
func.func private @layer(
    %x: !tokens,
    $weights) -> !tokens {
  %n1 = call @norm(%x, %norm1_gain, %norm1_bias) : (!tokens, !vector, !vector) -> !tokens
  %qkv = tc.matmul %n1, %qkv_weight, %qkv_bias {transpose_b}
      : (!tokens, !qkv_weight, !qkv_bias) -> !qkv
  %mixed = call @attention(%qkv) : (!qkv) -> !tokens
  %attended = tc.matmul %mixed, %out_weight, %out_bias {transpose_b}
      : (!tokens, !out_weight, !vector) -> !tokens
  %h = arith.addf %x, %attended : !tokens

  %n2 = call @norm(%h, %norm2_gain, %norm2_bias) : (!tokens, !vector, !vector) -> !tokens
  %up = tc.matmul %n2, %up_weight, %up_bias {transpose_b}
      : (!tokens, !up_weight, !up_bias) -> !inner32
  %active = call @gelu(%up) : (!inner32) -> !inner
  %down = tc.matmul %active, %down_weight, %down_bias {transpose_b}
      : (!inner, !down_weight, !vector) -> !tokens
  %y = arith.addf %h, %down : !tokens
  return %y : !tokens
}
"""

EMBEDDING = """\
  %empty = tensor.empty() : !tokens
  %x0 = linalg.generic {indexing_maps = [#token, #all], iterator_types = $parallel3}
      ins(%ids : !ids) outs(%empty : !tokens) {
  ^bb0(%id: i32, %unused: $dtype):
    %row = arith.index_cast %id : i32 to index
    %column = linalg.index 2 : index
    %element = tensor.extract %table[%row, %column] : !table
    linalg.yield %element : $dtype
  } -> !tokens
"""

HEAD = """\
  %last = call @norm(%x$layers, %gain, %bias) : (!tokens, !vector, !vector) -> !tokens
  %logits = tc.matmul %last, %table {transpose_b} : (!tokens, !table) -> !logits
  return %logits : !logits
"""

# The weights of one layer in their order, each with the name of its type.
WEIGHTS = {
    "norm1_gain": "vector",
    "norm1_bias": "vector",
    "qkv_weight": "qkv_weight",
    "qkv_bias": "qkv_bias",
    "out_weight": "out_weight",
    "out_bias": "vector",
    "norm2_gain": "vector",
    "norm2_bias": "vector",
    "up_weight": "up_weight",
    "up_bias": "up_bias",
    "down_weight": "down_weight",
    "down_bias": "vector",
}
MINUS_INFINITY = {"f16": "0xFC00", "bf16": "0xFF80"}


@dataclass(frozen=True)
class Decoder:
    """The sizes of a model. `str` gives its program."""

    layers: int = 1
    hidden: int = 128
    vocabulary: int = 512
    heads: int = 0
    """0 gives the fewest heads, but at least two, of at most 128 channels."""
    batch: int = 1
    tokens: int = 64
    dtype: str = "f16"

    def __post_init__(self) -> None:
        if min(self.layers, self.hidden, self.batch, self.tokens) < 1:
            raise ValueError("layers, hidden, batch and tokens must be at least 1")
        if min(self.vocabulary, self.heads) < 0:
            raise ValueError("vocabulary and heads must not be negative")
        if not self.heads:
            most = max(min(128, self.hidden // 2), 1)
            width = next(size for size in range(most, 0, -1) if self.hidden % size == 0)
            object.__setattr__(self, "heads", self.hidden // width)
        if self.hidden % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a hidden size of {self.hidden}")
        if self.dtype not in MINUS_INFINITY:
            raise ValueError(f"dtype must be one of {', '.join(MINUS_INFINITY)}")

    @property
    def types(self) -> dict[str, tuple[tuple[int, ...], str]]:
        """The shape and the element type behind each type alias."""
        b, t, h, heads = self.batch, self.tokens, self.hidden, self.heads
        shapes = {
            "tokens": (b, t, h),
            "qkv": (b, t, 3 * h),
            "split": (b, t, 3, heads, h // heads),
            "joined": (b, t, heads, h // heads),
            "heads": (b, heads, t, h // heads),
            "scores": (b, heads, t, t),
            "inner": (b, t, 4 * h),
            "vector": (h,),
            "qkv_weight": (3 * h, h),
            "qkv_bias": (3 * h,),
            "out_weight": (h, h),
            "up_weight": (4 * h, h),
            "up_bias": (4 * h,),
            "down_weight": (h, 4 * h),
        }
        types = {name: (shape, self.dtype) for name, shape in shapes.items()}
        types["wide"] = (b, t, h), "f32"
        types["statistic"] = (b, t), "f32"
        types["inner32"] = (b, t, 4 * h), "f32"
        if self.vocabulary:
            types["ids"] = (b, t), "i32"
            types["table"] = (self.vocabulary, h), self.dtype
            types["logits"] = (b, t, self.vocabulary), self.dtype
        return types

    @property
    def arguments(self) -> dict[str, str]:
        """Those of `@decoder`, each with the name of its type. All but the first are weights."""
        layers = {
            f"{name}{i}": type_ for i in range(self.layers) for name, type_ in WEIGHTS.items()
        }
        if not self.vocabulary:
            return {"x0": "tokens", **layers}
        return {"ids": "ids", "table": "table", **layers, "gain": "vector", "bias": "vector"}

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each argument."""
        types = self.types
        return {name: types[type_][0] for name, type_ in self.arguments.items()}

    def __str__(self) -> str:
        flags = " ".join(f"--{field.name}={getattr(self, field.name)}" for field in fields(self))
        aliases = "".join(
            f"!{name} = tensor<{'x'.join(map(str, shape))}x{element}>\n"
            for name, (shape, element) in self.types.items()
        )
        parts = [f"// Written by examples/decoder.py\n//   {flags}\n", aliases, MAPS]
        width = self.hidden // self.heads
        return Template("\n".join([*parts, NORM, ATTENTION, LAYER, self._main()])).substitute(
            vars(self),
            width=width,
            scale=f"{width**-0.5:.8e}",
            minus_infinity=MINUS_INFINITY[self.dtype],
            parallel3="[" + ", ".join(['"parallel"'] * 3) + "]",
            parallel4="[" + ", ".join(['"parallel"'] * 4) + "]",
            weights=_wrap([f"%{name}: !{type_}" for name, type_ in WEIGHTS.items()], 2, 4),
        )

    def _main(self) -> str:
        first, *weights = (f"%{name}: !{type_}" for name, type_ in self.arguments.items())
        arguments = _wrap([first, *(f"{weight} {{tc.parameter}}" for weight in weights)], 1, 4)
        types = _wrap(["!tokens", *(f"!{type_}" for type_ in WEIGHTS.values())], 7, 9)
        body = "".join(
            f"  %x{i + 1} = call @layer(\n"
            f"      {_wrap([f'%x{i}', *(f'%{name}{i}' for name in WEIGHTS)], 5, 6)})\n"
            f"      : ({types}) -> !tokens\n"
            for i in range(self.layers)
        )
        if self.vocabulary:
            result, body = "!logits", EMBEDDING + body + HEAD
        else:
            result, body = "!tokens", body + "  return %x$layers : !tokens\n"
        return f"func.func @decoder(\n    {arguments}) -> {result} {{\n{body}}}\n"


def _wrap(items: list[str], each: int, indent: int) -> str:
    """A list with `each` items on a line."""
    lines = (", ".join(items[first : first + each]) for first in range(0, len(items), each))
    return (",\n" + " " * indent).join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for field in fields(Decoder):
        default = "heads of up to 128 channels" if field.name == "heads" else field.default
        parser.add_argument(
            f"--{field.name}",
            type=type(field.default),
            default=field.default,
            help=f"default: {default}",
        )
    try:
        print(Decoder(**vars(parser.parse_args())), end="")
    except ValueError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()

"""Attention problems: their programs, and their results in f64 and in a narrow type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import tools
from .programs import ELEMENTS, Array, rounded, tensor_type


@dataclass(frozen=True)
class ScoreFunction:
    body: str
    """Computes %y from %s, %b, %h, %i and %j."""
    function: Callable[..., Array]
    slope: Callable[..., Array | float] = lambda *_: 1.0


ALIBI = ScoreFunction(
    """%one = arith.constant 1 : index
    %eighth = arith.constant 0.125 : f32
    %number = arith.addi %h, %one : index
    %offset = arith.subi %j, %i : index
    %scaled = arith.muli %offset, %number : index
    %narrow = arith.index_cast %scaled : index to i32
    %bias = arith.sitofp %narrow : i32 to f32
    %far = math.absf %bias : f32
    %less = arith.mulf %far, %eighth : f32
    %y = arith.subf %s, %less : f32""",
    lambda s, b, h, i, j: s - abs((j - i) * (h + 1)) / 8,
)
SWISH = ScoreFunction(
    """%t = math.tanh %s : f32
    %y = math.fma %s, %t, %s : f32""",
    lambda s, *_: s * np.tanh(s) + s,
    lambda s, *_: s * (1 - np.tanh(s) ** 2) + np.tanh(s) + 1,
)


def masking(body: str, keeps: Callable[..., Array]) -> ScoreFunction:
    """A score function that hides a score unless `body` gives a true %keep."""
    return ScoreFunction(
        f"""{body}
    %hidden = arith.constant 0xFF800000 : f32
    %y = arith.select %keep, %s, %hidden : f32""",
        lambda s, *place: np.where(keeps(*place), s, -np.inf),
    )


PREFIX = masking(
    """%prefix = arith.constant 40 : index
    %early = arith.cmpi ult, %j, %prefix : index
    %past = arith.cmpi sge, %i, %j : index
    %keep = arith.ori %early, %past : i1""",
    lambda b, h, i, j: (j < 40) | (i >= j),
)


def rms(x: Array) -> float:
    return float(np.sqrt(np.sum(x * x) / max(x.size, 1)))


def peak(x: Array) -> float:
    return float(np.abs(x).max(initial=0))


@dataclass
class Attention:
    batch: int = 1
    heads: int = 1
    kv_heads: int = 1
    queries: int = 128
    keys: int = 128
    depth: int = 64
    width: int = 64
    element: str = "f16"
    causal: str = "none"
    window: tuple[int, int] | None = None
    scale: float | None = None
    softcap: float | None = None
    score: ScoreFunction | None = None
    mask: Array | None = None
    """Of bools, or of floats."""
    mask_element: str = "f32"
    lengths: Sequence[int] | None = None
    page_size: int = 0
    """With pages, `keys` is a multiple of it."""
    dynamic: str = ""
    """Any of b, q and k: the batch, Lq and Lk."""
    attributes: Sequence[str] = ()
    seed: int = 0
    arrays: dict[str, Array] = field(default_factory=dict, repr=False)
    """q, k, v, do and pages. Those that are missing are drawn when they are needed."""

    def _shapes(self) -> dict[str, list[int | None]]:
        b, q, k = (
            None if letter in self.dynamic else size
            for letter, size in zip("bqk", (self.batch, self.queries, self.keys), strict=True)
        )
        pool: list[int | None] = [b, self.kv_heads, k]
        if self.page_size:
            pool = [k and self.count_pages(), self.kv_heads, self.page_size]
        return {
            "q": [b, self.heads, q, self.depth],
            "k": [*pool, self.depth],
            "v": [*pool, self.width],
            "o": [b, self.heads, q, self.width],
            "lse": [b, self.heads, q],
            "lengths": [b],
            "pages": [b, k and k // max(self.page_size, 1)],
        }

    def count_pages(self) -> int:
        return self.batch * self.keys // self.page_size + 1

    def get(self, name: str) -> Array:
        if name not in self.arrays:
            random = np.random.default_rng([self.seed, *name.encode()])
            dynamic, self.dynamic = self.dynamic, ""
            shape = [size or 0 for size in self._shapes()["o" if name == "do" else name]]
            self.dynamic = dynamic
            if name == "pages":
                order = random.permutation(self.count_pages())
                self.arrays[name] = order[: np.prod(shape)].reshape(shape)
            else:
                self.arrays[name] = rounded(random.standard_normal(shape), self.element)
        return self.arrays[name]

    def _types(self) -> dict[str, str]:
        elements = {"lse": "f32", "lengths": "i32", "pages": "i32"}
        types = {
            name: tensor_type(shape, elements.get(name, self.element))
            for name, shape in self._shapes().items()
        }
        if self.mask is not None:
            element = "i1" if self.mask.dtype == bool else self.mask_element
            shape = [None if self.dynamic else size for size in self.mask.shape]
            types["mask"] = tensor_type(shape, element)
        return types | {"do": types["o"]}

    def _inputs(self, backward: bool) -> dict[str, Array]:
        inputs = {name: self.get(name) for name in ["q", "k", "v"] + ["do"] * backward}
        if self.mask is not None:
            inputs["mask"] = self.mask
        if self.lengths is not None:
            inputs["lengths"] = np.array(self.lengths)
        if self.page_size:
            inputs["pages"] = self.get("pages")
        return inputs

    def _op(self, name: str, operands: list[str], results: list[str]) -> str:
        types = self._types()
        operands = operands + ["mask"] * (self.mask is not None)
        clauses = ["lengths"] * (self.lengths is not None) + ["pages"] * bool(self.page_size)
        attributes = [f'causal = "{self.causal}"', *self.attributes]
        if self.window:
            attributes.append(f"window = array<i64: {self.window[0]}, {self.window[1]}>")
        for key, value in (("scale", self.scale), ("softcap", self.softcap)):
            attributes += [f"{key} = {value:.9e}"] if value is not None else []
        text = f"""{name} {", ".join(f"%{x}" for x in operands)}
      {" ".join(f"{x}(%{x})" for x in clauses)} {{{", ".join(attributes)}}}
      : ({", ".join(types[x] for x in operands + clauses)})
      -> ({", ".join(types[x] for x in results)})"""
        if not self.score:
            return text
        return f"""{text} {{
  ^bb0(%s: f32, %b: index, %h: index, %i: index, %j: index):
    {self.score.body}
    tc.yield %y : f32
  }}"""

    def _function(self, backward: bool, lines: list[str], results: dict[str, str]) -> str:
        types = self._types()
        names = ["q", "k", "v"] + ["do"] * backward + ["mask"] * (self.mask is not None)
        names += ["lengths"] * (self.lengths is not None) + ["pages"] * bool(self.page_size)
        returned = ", ".join(types[like] for like in results.values())
        head = f"@main({', '.join(f'%{x}: {types[x]}' for x in names)}) -> ({returned})"
        end = f"return {', '.join(f'%{x}' for x in results)} : {returned}"
        return "\n  ".join([f"func.func {head} {{", *lines, end]) + "\n}\n"

    def source(self, lse: bool = False) -> str:
        """It returns the output, and with `lse` that too."""
        results = ["o"] + ["lse"] * lse
        op = self._op("tc.attention", ["q", "k", "v"], results)
        line = f"{', '.join(f'%{x}' for x in results)} = {op}"
        return self._function(False, [line], dict(zip(results, results, strict=True)))

    def backward_source(self) -> str:
        """It runs both passes, and returns dQ, dK and dV."""
        forward = self._op("tc.attention", ["q", "k", "v"], ["o", "lse"])
        operands = ["q", "k", "v", "o", "lse", "do"]
        backward = self._op("tc.attention_backward", operands, ["q", "k", "v"])
        lines = [f"%o, %lse = {forward}", f"%dq, %dk, %dv = {backward}"]
        return self._function(True, lines, {"dq": "q", "dk": "k", "dv": "v"})

    def run(self, chip: str, *flags: str, backward: bool = False, **settings: int) -> tools.Run:
        source = self.backward_source() if backward else self.source(lse=True)
        print(source)  # pytest shows it after a failure.
        inputs = list(self._inputs(backward).values())
        return tools.run(source, chip, inputs, *flags, results=2 + backward, **settings)

    def _lengths(self) -> Array:
        given = [self.keys] * self.batch if self.lengths is None else self.lengths
        return np.array(np.clip(given, 0, self.keys), int).reshape(-1, 1, 1, 1)

    def _keys(self, name: str) -> Array:
        """K or V for each query head, with zeros past each length."""
        x = self.get(name)
        if self.page_size:
            pages = self.get("pages")
            exists = ((pages >= 0) & (pages < len(x)))[..., None, None, None]
            x = np.where(exists, x[np.clip(pages, 0, len(x) - 1)], 0).swapaxes(1, 2)
            x = x.reshape(self.batch, self.kv_heads, self.keys, -1)
        x = np.where(np.arange(self.keys)[:, None] < self._lengths(), x, 0)
        return np.repeat(x, self.heads // self.kv_heads, axis=1)

    def compute(self, backward: bool = False, unfused: bool = False) -> list[Array]:
        """The results of `run`: exactly, or with each op rounded as eager PyTorch would."""
        wide: type[np.floating[Any]] = np.float32 if unfused else np.float64

        def cut(x: Array) -> Array:
            return np.asarray(x.astype(ELEMENTS[self.element]) if unfused else x, wide)

        q, k, v = (x.astype(wide) for x in (self.get("q"), self._keys("k"), self._keys("v")))
        place = np.ix_(*map(range, (self.batch, self.heads, self.queries, self.keys)))
        scale = wide(self.depth**-0.5 if self.scale is None else self.scale)
        s = cut(cut(q @ k.mT) * scale)
        slope: Array = np.full(s.shape, scale)
        if self.softcap:
            t = cut(np.tanh(cut(s / self.softcap)))
            s, slope = cut(t * self.softcap), slope * (1 - t * t)
        if self.score:
            s, slope = cut(self.score.function(s, *place)), slope * self.score.slope(s, *place)
        keeps = np.broadcast_to(place[3] < self._lengths(), s.shape)
        if self.mask is not None and self.mask.dtype == bool:
            keeps = keeps & self.mask
        elif self.mask is not None:
            s = cut(s + self.mask.astype(wide))
        distance = place[3] - place[2]
        if self.causal == "lower_right":
            distance = distance - (self._lengths() - self.queries)
        before, after = self.window or (-1, -1)
        after = after if self.causal == "none" else 0
        keeps = keeps & ((before < 0) | (-before <= distance)) & ((after < 0) | (distance <= after))
        s = np.where(keeps, s, -np.inf)

        top = s.max(-1, keepdims=True, initial=-np.inf)
        top = np.where(top == -np.inf, 0, top)
        powers = np.exp(s - top)
        total = powers.sum(-1, keepdims=True)
        p = cut(powers / np.where(total == 0, 1, total))
        if not backward:
            with np.errstate(divide="ignore"):
                return [cut(p @ v), (top + np.log(total))[..., 0]]

        def over_groups(x: Array) -> Array:
            shape = (self.batch, self.kv_heads, self.heads // self.kv_heads, *x.shape[2:])
            return cut(x.reshape(shape).sum(2))

        do = self.get("do").astype(wide)
        dp = cut(do @ v.mT)
        ds = cut(cut(p * (dp - (p * dp).sum(-1, keepdims=True))) * slope)
        return [cut(ds @ k), over_groups(cut(ds.mT @ q)), over_groups(cut(p.mT @ do))]

    def check(self, chip: str, *flags: str, backward: bool = False, **settings: int) -> tools.Run:
        """Each result must be within twice the error of the unfused computation."""
        run = self.run(chip, *flags, backward=backward, **settings)
        exact, unfused = (self.compute(backward, each) for each in (False, True))
        elements = [self.element] * 3 if backward else [self.element, "f32"]
        for got, wanted, theirs, element in zip(run.results, exact, unfused, elements, strict=True):
            assert got.shape == wanted.shape
            finite = np.isfinite(wanted)
            np.testing.assert_array_equal(got[~finite], wanted[~finite])
            ours, theirs = (x[finite].astype(float) - wanted[finite] for x in (got, theirs))
            # With one key in each row, dQ and dK are zero because terms like dV cancel.
            sizes = exact[2] if backward and not wanted.any() else wanted[finite]
            # The unfused result can be luckier than one rounding.
            unit = 2.0 ** -{"f16": 11, "bf16": 8, "f32": 23}[element]
            for size in (rms, peak):
                assert size(ours) <= 2 * max(size(theirs), unit * size(sizes))
        return run

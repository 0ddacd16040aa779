"""Random graphs of every primitive, for fusion to sort into groups.

Every value is a matrix of whole numbers, and each op first wraps its operands into a range in which
its sums are exact. So any order of a sum gives NumPy's result, to the bit.
"""

import random
import re
from collections.abc import Callable, Sequence

import numpy as np

from support import primitives, rows
from support.primitives import Tiling, Window, constant, is_integer, structured
from support.programs import Program, Value, tensor_type

# Equal sizes tempt fusion to take one dimension for another.
SIZES = [1, 5, 16, 16, 24, 32, 32, 40, 64, 72, 136]
LONGEST = 300
FLOATS = ["f16", "f16", "bf16", "f32"]
# Up to this size, a whole number is exact in the type's sums, and does not overflow the type.
RANGES = {"f16": 2**15, "bf16": 2**24, "f32": 2**24, "i8": 127, "i32": 2**24, "i64": 2**24}
# A value that is too large is taken modulo SMALL + 1.
SMALL = 60
MATRIX = ["d0", "d1"]


def conversion(source: str, target: str) -> str:
    widens = int(source.lstrip("bfi")) < int(target.lstrip("bfi"))
    match source.startswith("i"), target.startswith("i"):
        case True, True:
            return "arith.extsi" if widens else "arith.trunci"
        case True, False:
            return "arith.sitofp"
        case False, True:
            return "arith.fptosi"
    return "arith.extf" if widens else "arith.truncf"


class Graph:
    """Each op of `OPS` takes a matrix, finds its other operands, and gives another matrix."""

    def __init__(self, p: Program, r: random.Random) -> None:
        self.p, self.r = p, r
        self.values: list[Value] = []
        self.regions: list[str] = []
        """The loops and branches around the next op."""

    # Operands

    def fit(self, x: Value, limit: int) -> Value:
        """`x`, or smaller values. A loop's ops are the same in each trip, whatever its values."""
        if "loop" not in self.regions and abs(x.array).max() <= limit:
            return x
        modulus = constant(self.p, SMALL + 1, x.element, x.array.shape)
        return self.p.elementwise(
            "arith.remsi" if is_integer(x) else "arith.remf", np.fmod, x, modulus
        )

    def convert(self, x: Value, element: str) -> Value:
        if x.element == element:
            return x
        x = self.fit(x, RANGES[element])
        if {x.element, element} == {"f16", "bf16"}:
            x = self.p.cast("arith.extf", x, "f32")
        return self.p.cast(conversion(x.element, element), x, element)

    def as_float(self, x: Value) -> Value:
        return self.convert(x, self.r.choice(FLOATS)) if is_integer(x) else x

    def as_terms(self, x: Value, count: int) -> Value:
        """Values of which `count` have an exact sum. Bytes wrap."""
        return x if x.element == "i8" else self.fit(x, RANGES[x.element] // (count + 1))

    def argument(self, shape: Sequence[int], element: str, most: int = 3) -> Value:
        return self.p.argument(shape, element, self.p.random.integers(-most, most + 1, shape))

    def find(self, shape: Sequence[int], element: str) -> Value:
        """An earlier value or a corner of one, or a new argument."""
        fitting = [x for x in self.values if min(np.subtract(x.array.shape, shape)) >= 0]
        if not fitting or self.r.random() < 0.4:
            return self.argument(shape, element, 127 if element == "i8" else 3)
        return self.convert(self.resize(self.r.choice(fitting), shape), element)

    def resize(self, x: Value, shape: Sequence[int]) -> Value:
        """Crops and pads `x` at its ends."""
        kept = np.minimum(x.array.shape, shape).tolist()
        if kept != x.shape:
            x = self.p.extract(x, *map(slice, kept))
        if kept != list(shape):
            x = self.p.pad(self.as_float(x), [0, 0], np.subtract(shape, kept).tolist(), 1)
        return x

    def as_image(self, x: Value, layout: str) -> Value:
        """The rows of `x` become pixels, and its columns channels."""
        count, channels = x.array.shape
        height = max(n for n in range(1, count + 1) if count % n == 0 and n * n <= count)
        image = self.p.reshape(x, 1, height, count // height, channels)
        return image if layout == "nhwc" else self.p.transpose(image, 0, 3, 1, 2)

    def as_matrix(self, x: Value) -> Value:
        """The last dimension stays."""
        columns = x.array.shape[-1]
        return self.p.reshape(x, x.array.size // columns, columns)

    def draw_window(self, image: Value, layout: str) -> list[list[int]]:
        """The sides, strides and dilations of a window that fits."""
        sizes = [image.array.shape[layout.index(dim)] for dim in "hw"]
        dilations = [self.r.choice([1, 1, 2]) for _ in sizes]
        sides = [
            min(self.r.choice([2, 3, 3, size]), (size - 1) // step + 1)
            for size, step in zip(sizes, dilations, strict=True)
        ]
        return [sides, [self.r.choice([1, 2]) for _ in sizes], dilations]

    def expose(self, x: Value, chance: float = 1) -> Value:
        """Makes `x` a result too, so that its kernel has several."""
        if self.r.random() < chance and not self.regions:
            self.p.output(x)
        return x

    # Elementwise ops

    def combine(self, x: Value) -> Value:
        ops = [("subf", "subi", np.subtract), ("maximumf", "maxsi", np.maximum)]
        *names, function = self.r.choice([*ops, ("mulf", "muli", np.multiply)])
        shape = [self.r.choice([size, size, 1]) for size in x.array.shape]
        x, other = (self.fit(each, 127) for each in (x, self.find(shape, x.element)))
        body = f"%y = arith.{names[is_integer(x)]} %x0, %x1 : {x.element}"
        return self.p.generic(body, function, x.element, x, other)

    def cast(self, x: Value) -> Value:
        return self.convert(x, self.r.choice([each for each in RANGES if each != x.element]))

    def two_results(self, x: Value) -> Value:
        x = self.as_float(x)
        other = self.find(x.array.shape, x.element)
        init = self.p.empty([str(size) for size in x.shape], x.element)
        body = f"""%y0 = arith.minimumf %x0, %x1 : {x.element}
    %y1 = arith.maximumf %x0, %x1 : {x.element}"""
        arrays = np.minimum(x.array, other.array), np.maximum(x.array, other.array)
        inputs = [(x, MATRIX), (other, MATRIX)]
        low, high = structured(self.p, "pp", inputs, [(init, MATRIX)] * 2, body, *arrays)
        self.values.append(low)
        return high

    # Products

    def activations(self, x: Value) -> Value:
        return self.fit(self.as_float(x), SMALL)

    def weights(self, x: Value, element: str) -> Value:
        return self.find([x.array.shape[1], self.r.choice(SIZES)], element)

    def zero_points(self) -> list[Value]:
        """Each is a constant or an argument."""
        return [
            self.p.scalar(zero, "i32") if self.r.random() < 0.5 else constant(self.p, zero, "i32")
            for zero in self.r.choices([0, -128, 3, 127], k=2)
        ]

    def matmul(self, x: Value) -> Value:
        x = self.activations(self.combine(x) if self.r.random() < 0.5 else x)
        b = self.fit(self.weights(x, x.element), SMALL)
        if self.r.random() < 0.3:
            return self.p.matmul(x, self.p.transpose(b, 1, 0), "f32", transposes=(False, True))
        return self.p.matmul(x, b, "f32")

    def dequantise(self, x: Value) -> Value:
        """Weights of 8 or 4 bits, with a scale for each column or each group of rows."""
        x = self.activations(x)
        codes, type_ = self.weights(x, "i8"), x.element
        (k, n), array = codes.array.shape, codes.array
        group = self.r.choice([size for size in (8, 16, 32, k) if k % size == 0])
        scales = self.p.argument(
            [k // group, n], type_, self.p.random.choice([-1, 1, 2], (k // group, n))
        )
        body = f"%real = arith.sitofp %x0 : i8 to {type_}"
        match self.r.choice(["signed", "unsigned", "nibble"]):
            case "unsigned":
                body, array = body.replace("sitofp", "uitofp"), array % 256
            case "nibble":
                shift = "%four = arith.constant 4 : i8\n    %high = arith.shrsi %x0, %four : i8"
                body, array = f"{shift}\n    {body.replace('%x0', '%high')}", array >> 4
        array = array * scales.array.repeat(group, 0)
        grouped = self.p.reshape(codes, k // group, group, n)
        if self.r.random() < 0.7:
            dims = ["d0", "d1", "d2"]
            init = self.p.empty([str(size) for size in grouped.shape], type_)
            body += f"\n    %y0 = arith.mulf %real, %x1 : {type_}"
            inputs = [(grouped, dims), (scales, ["d0", "d2"])]
            (b,) = structured(
                self.p, "ppp", inputs, [(init, dims)], body, array.reshape(grouped.array.shape)
            )
            return self.p.matmul(x, self.as_matrix(b), "f32")

        # One op, as elementwise fusion leaves it.
        body += f"\n    %b = arith.mulf %real, %x1 : {type_}"
        factors = "%x2, %b"
        if type_ != "f32":
            body += f"""
    %left = arith.extf %x2 : {type_} to f32
    %right = arith.extf %b : {type_} to f32"""
            factors = "%left, %right"
        body += f"""
    %product = arith.mulf {factors} : f32
    %y0 = arith.addf %a0, %product : f32"""
        a = self.p.reshape(x, len(x.array), k // group, group)
        inputs = [(grouped, ["d2", "d3", "d1"]), (scales, ["d2", "d1"]), (a, ["d0", "d2", "d3"])]
        init = constant(self.p, 0, "f32", (len(x.array), n))
        return structured(self.p, "pprr", inputs, [(init, MATRIX)], body, x.array @ array)[0]

    def mixed_matmul(self, x: Value) -> Value:
        x = self.fit(self.convert(x, self.r.choice([*FLOATS, "i8"])), SMALL)
        others = [each for each in [*FLOATS, "i8", "i8"] if each != x.element]
        b = self.weights(x, self.r.choice(others))
        b = b if is_integer(b) else self.fit(b, SMALL)
        return primitives.mixed_matmul(self.p, x, b, "f32", unsigned=self.r.random() < 0.4)

    def unsigned_matmul(self, x: Value) -> Value:
        """Both operands are unsigned, or one is."""
        x = self.convert(x, "i8")
        b = self.weights(x, "i8")
        if self.r.random() < 0.5:
            return primitives.mixed_matmul(self.p, x, b, "i32", unsigned=True)
        left, right = self.r.sample(["extui", "extsi"], 2)
        body = f"""%left = arith.{left} %x0 : i8 to i32
    %right = arith.{right} %x1 : i8 to i32
    %product = arith.muli %left, %right : i32
    %y0 = arith.addi %a0, %product : i32"""
        array = (x.array % 256) @ b.array if left == "extui" else x.array @ (b.array % 256)
        inputs, init = (
            [(x, ["d0", "d2"]), (b, ["d2", "d1"])],
            constant(self.p, 0, "i32", array.shape),
        )
        return structured(self.p, "ppr", inputs, [(init, MATRIX)], body, array)[0]

    def quantized_matmul(self, x: Value) -> Value:
        x = self.convert(x, "i8")
        (m, k), zeros = x.array.shape, self.zero_points()
        if m % 2 or self.r.random() < 0.6:
            return primitives.quantized_matmul(self.p, x, self.weights(x, "i8"), zeros)
        b = self.argument([2, k, self.r.choice(SIZES)], "i8", 127)
        return self.as_matrix(
            primitives.quantized_matmul(self.p, self.p.reshape(x, 2, m // 2, k), b, zeros)
        )

    def quantized_conv(self, x: Value) -> Value:
        layouts = self.r.choice(["nhwc_hwcf", "nhwc_fhwc", "nchw_fchw"])
        image = self.as_image(self.convert(x, "i8"), layouts[:4])
        sides, strides, dilations = self.draw_window(image, layouts[:4])
        sizes = dict(zip("hwcf", [*sides, x.array.shape[1], self.r.choice(SIZES)], strict=True))
        w = self.argument([sizes[dim] for dim in layouts[5:]], "i8", 127)
        y = primitives.quantized_conv(
            self.p, layouts, image, w, self.zero_points(), strides, dilations
        )
        return self.as_matrix(y)

    def activate_product(self, x: Value) -> Value:
        y = self.expose(self.matmul(x))
        return self.p.elementwise(
            "arith.maximumf", np.maximum, y, constant(self.p, 0, "f32", y.array.shape)
        )

    def reduce_product(self, x: Value) -> Value:
        product = self.r.choice([self.matmul, self.matmul, self.dequantise, self.quantized_matmul])
        then = self.r.choice([self.reduce, self.reduce, self.statistics, self.argmax])
        return then(self.expose(product(x), 0.4))

    # Reductions

    def unreduce(self, total: Value, x: Value, axis: int) -> Value:
        """`total`, which is `x` reduced along `axis`, as a matrix, or subtracted from `x`."""
        y = self.p.reshape(total, *np.expand_dims(total.array, axis).shape)
        if self.r.random() < 0.4:
            return y
        self.expose(total, 0.5)
        x, y = (self.as_terms(each, 2) for each in (x, self.convert(y, x.element)))
        body = f"%y = arith.sub{'i' if is_integer(x) else 'f'} %x0, %x1 : {x.element}"
        return self.p.generic(body, np.subtract, x.element, x, y)

    def total(self, x: Value, dims: Sequence[int]) -> Value:
        combiners = ["addi", "maxsi", "minui"] if is_integer(x) else ["addf", "maximumf", "minnumf"]
        shape = np.delete(x.array.shape, dims).tolist()
        init = self.p.fill(shape, self.r.choice([0, -2]), x.element)
        (combiner,) = self.r.choices(combiners, [4, 1, 1])
        total = rows.reduce(self.p, combiner, x, init, dims)
        # Only large reductions would be spread over blocks otherwise. A minui may fold away.
        if self.r.random() < 0.25 and total.array.size < x.array.size and combiner != "minui":
            self.p.lines[-1] += " {tc.schedule = #tc.schedule<split = 3>}"
        return total

    def reduce(self, x: Value) -> Value:
        axis = self.r.randrange(2)
        x = self.as_terms(x, x.array.shape[axis])
        return self.unreduce(self.total(x, [axis]), x, axis)

    def reduce_large(self, x: Value) -> Value:
        """A reduction of more terms than one block should take, added to `x`."""
        terms = self.r.choice([2**14, 2**16, 40_003])
        count = self.r.choice([1, 3, 8]) if terms == 2**14 else 1
        dims = self.r.choice([[0], [1], [0, 1]])
        large = self.argument(
            [terms, count] if dims == [0] else [count, terms], self.r.choice([*FLOATS, "i8"])
        )
        total = self.total(self.convert(large, "i32" if is_integer(large) else "f32"), dims)
        corner = self.p.extract(self.expose(total), slice(1)) if total.array.ndim else total
        x = self.as_terms(self.convert(x, total.element), 2)
        body = f"%y = arith.add{'i' if is_integer(x) else 'f'} %x0, %x1 : {x.element}"
        return self.p.generic(body, np.add, x.element, x, corner)

    def statistics(self, x: Value) -> Value:
        """A sum, a sum of squares and a maximum, from one op."""
        axis = self.r.randrange(2)
        x = self.fit(self.convert(x, "f32"), 200)
        loops, dims, kept = primitives.along(x, axis)
        arrays = x.array.sum(axis), (x.array**2).sum(axis), x.array.max(axis)
        inits = [(constant(self.p, n, "f32", arrays[0].shape), kept) for n in (0, 0, -np.inf)]
        body = """%y0 = arith.addf %a0, %x0 : f32
    %square = arith.mulf %x0, %x0 : f32
    %y1 = arith.addf %square, %a1 : f32
    %y2 = arith.maximumf %a2, %x0 : f32"""
        totals = structured(self.p, loops, [(x, dims)], inits, body, *arrays)
        used, shown = self.r.sample(totals, 2)
        self.expose(shown)
        return self.unreduce(used, x, axis)

    def argmax(self, x: Value) -> Value:
        """Small whole numbers have many ties. Rows may get a NaN, or several."""
        x, axis = self.as_float(x), self.r.randrange(2)
        spoilt = x
        if self.r.random() < 0.5:
            nans = np.where(
                self.p.random.random(x.array.shape) < 1 / x.array.shape[axis], np.nan, 0
            )
            spoilt = self.p.elementwise(
                "arith.addf", np.add, x, self.p.argument(x.array.shape, x.element, nans)
            )
        form, index = self.r.choice(list(primitives.ARGMAX_FORMS)), self.r.choice(["i32", "i64"])
        best, at = primitives.argmax(self.p, spoilt, axis, form, index, least=self.r.random() < 0.4)
        self.expose(best, 0.5)
        return self.unreduce(at, x, axis)

    def pool(self, x: Value) -> Value:
        kinds = ["nhwc_max", "nhwc_min", "nhwc_sum", "nchw_max", "nchw_sum"]
        kind = self.r.choice([*kinds, "nhwc_max_unsigned", "nhwc_min_unsigned"])
        if "unsigned" in kind:
            x = self.convert(x, "i8")
        image = self.as_image(self.as_terms(x, len(x.array)), kind[:4])
        start = 1 if "sum" in kind else -SMALL if "max" in kind else SMALL
        start = -start if "unsigned" in kind else start
        if not is_integer(x) and self.r.random() < 0.5:
            border = [int(dim in "hw") for dim in kind[:4]]
            image = self.p.pad(image, border, border, start)
        y = primitives.pool(self.p, kind, image, start, *self.draw_window(image, kind[:4]))
        return self.as_matrix(y)

    def cumsum(self, x: Value) -> Value:
        if self.r.random() < 0.3 and x.element in ("f32", "i32", "i8"):
            flat = self.p.reshape(self.as_terms(x, x.array.size), 1, x.array.size)
            return self.p.reshape(primitives.cumsum(self.p, flat, 1), *x.array.shape)
        axis = self.r.randrange(2)
        return primitives.cumsum(self.p, self.as_terms(x, x.array.shape[axis]), axis)

    def fft(self, x: Value) -> Value:
        """A circular convolution of each row, which is near enough to round to its exact value."""
        n = self.r.choice([16, 20, 64, 96])
        x = self.fit(self.convert(self.resize(x, [len(x.array), n]), "f32"), SMALL)
        taps = self.argument([1, n], "f32", 1)

        def forward(real: Value) -> Value:
            array = np.fft.rfft(real.array)
            type_ = tensor_type(array.shape, "complex<f32>")
            return self.p.op(f"tc.fft {real.name} : ({real.type}) -> {type_}", type_, array)

        body = "%y = complex.mul %x0, %x1 : complex<f32>"
        both = self.p.generic(body, np.multiply, "complex<f32>", forward(x), forward(taps))
        text = f"tc.fft {both.name} {{inverse}} : ({both.type}) -> {x.type}"
        return self.p.elementwise(
            "math.roundeven", np.rint, self.p.op(text, x.type, np.fft.irfft(both.array, n))
        )

    # Indexing

    def transpose(self, x: Value) -> Value:
        return self.p.transpose(x, 1, 0)

    def pad(self, x: Value) -> Value:
        low, high = ([self.r.choice([0, 0, 1, 8]) for _ in x.shape] for _ in "lh")
        return self.p.pad(self.as_float(x), low, high, self.r.choice([0, -2]))

    def concat(self, x: Value) -> Value:
        axis, parts = self.r.randrange(2), [x]
        for _ in range(self.r.randint(1, 2)):
            shape = list(x.array.shape)
            shape[axis] = self.r.choice([1, 8, 19, shape[axis]])
            parts.insert(self.r.randint(0, len(parts)), self.find(shape, x.element))
        return primitives.concat(self.p, parts, axis)

    def roll(self, x: Value) -> Value:
        x, axis = self.resize(x, np.maximum(x.array.shape, 2).tolist()), self.r.randrange(2)
        size = x.array.shape[axis]
        shift = self.r.choice([1, size // 2, self.r.randrange(1, size)])
        return primitives.roll(self.p, x, axis, shift, inserts=self.r.random() < 0.5)

    def reverse(self, x: Value) -> Value:
        return primitives.reverse(self.p, x, self.r.randrange(2), extracts=self.r.random() < 0.5)

    def draw_tiling(self, shape: Sequence[int]) -> Tiling:
        dims = self.r.sample(range(2), self.r.randint(1, 2))
        return Tiling(
            shape, dims, self.r.choices([2, 3, 8, 16], k=len(dims)), self.r.sample(range(2), 2)
        )

    def pack(self, x: Value) -> Value:
        packed = self.draw_tiling(x.array.shape).pack(self.p, x, 7)
        return self.p.reshape(packed, *self.halve(packed.array.shape))

    def unpack(self, x: Value) -> Value:
        tiling = self.draw_tiling([self.r.choice(SIZES), self.r.choice(SIZES)])
        shape = tiling.offsets.shape
        return tiling.unpack(self.p, self.p.reshape(self.resize(x, self.halve(shape)), *shape))

    @staticmethod
    def halve(packed: Sequence[int]) -> list[int]:
        """The shape of a matrix with a row for each tile."""
        return [packed[0] * packed[1], int(np.prod(packed[2:]))]

    def look_up(self, x: Value) -> Value:
        """Some of the row numbers are outside the table."""
        ids = self.find([self.r.choice(SIZES), 1], self.r.choice(["i32", "i64"]))
        return primitives.gather_rows(self.p, x, ids)

    def draw_window_in(self, x: Value) -> Window:
        """Its offset lies in an argument, or is computed and then clamped, as in JAX."""
        p, axis, sizes = self.p, self.r.randrange(2), list(x.array.shape)
        sizes[axis] = self.r.choice([1, self.r.randint(1, sizes[axis])])
        last = x.array.shape[axis] - sizes[axis]
        is_given = self.r.random() < 0.5
        held = (
            p.argument([], "i32", self.r.randint(0, last)) if is_given else self.find([1, 1], "i32")
        )
        offset = primitives.read_index(p, held)
        if not is_given:
            zero, most = (p.op(f"arith.constant {n} : index", "index", n) for n in (0, last))
            offset = p.elementwise("arith.maxsi", np.maximum, offset, zero)
            offset = p.elementwise("arith.minsi", np.minimum, offset, most)
        return Window(sizes, axis, offset)

    def read_at_offset(self, x: Value) -> Value:
        return self.draw_window_in(x).read(self.p, x)

    def update_at_offset(self, x: Value) -> Value:
        window = self.draw_window_in(x)
        return window.write(self.p, self.combine(window.read(self.p, x)), x)

    # Control flow

    def draw_count(self, most: int) -> Value:
        """An index that is a constant, an argument, or an element that the host must wait for."""
        p, count = self.p, self.r.choice([*range(most + 1), most])
        match self.r.choice(["constant", "scalar", "element"]):
            case "constant":
                return p.op(f"arith.constant {count} : index", "index", count)
            case "scalar":
                return p.scalar(count, "index")
        return primitives.read_index(p, p.argument([], "i32", count))

    def within(self, region: str, x: Value, count: int) -> Value:
        """Adds `count` ops that are seen only in a region, and gives a value of the type of `x`."""
        known = len(self.values)
        self.regions.append(region)
        y = self.grow(x, count)
        y = self.convert(self.resize(y, x.array.shape), x.element)
        self.regions.pop()
        del self.values[known:]
        return y

    def loop(self, x: Value) -> Value:
        """A recurrence. Each trip takes a row of a table, and may branch on its index."""
        p, end = self.p, self.draw_count(3)
        x = self.as_float(x)
        table = self.argument([3, x.array.shape[1]], x.element)
        states = self.r.getstate(), p.random.bit_generator.state

        def body(index: Value, carried: Value) -> Value:
            self.r.setstate(states[0])
            p.random.bit_generator.state = states[1]
            self.regions.append("loop")
            row = Window([1, x.array.shape[1]], 0, index).read(p, table)
            text = f"%y = arith.addf %x0, %x1 : {x.element}"
            y = p.generic(text, np.add, x.element, self.fit(carried, SMALL), row)
            y = (
                self.branch(y, index)
                if self.r.random() < 0.3
                else self.within("loop", y, self.r.randint(1, 2))
            )
            self.regions.pop()
            return y

        return primitives.loop(p, end, x, body)

    def branch(self, x: Value, index: Value | None = None) -> Value:
        index = index or self.draw_count(1)
        one = self.p.op("arith.constant 1 : index", "index")
        text = f"arith.cmpi eq, {index.name}, {one.name} : index"
        condition = self.p.op(text, "i1", index.array == 1)
        return primitives.branch(
            self.p,
            condition,
            lambda: self.within("branch", x, self.r.randint(1, 2)),
            lambda: self.within("branch", x, self.r.randint(0, 1)),
        )

    def apply(self, op: "Op", x: Value) -> Value:
        y = op(self, x)
        self.values.append(self.resize(y, np.minimum(y.array.shape, LONGEST).tolist()))
        return self.values[-1]

    def grow(self, x: Value, count: int) -> Value:
        for _ in range(count):
            nested = (Graph.loop, Graph.branch, Graph.reduce_large) if self.regions else ()
            ops = [op for op in [*OPS, *COMMON_OPS] if op not in nested]
            x = self.apply(self.r.choice(ops), self.r.choice([x, x, x, self.r.choice(self.values)]))
        return x


Op = Callable[[Graph, Value], Value]

OPS: list[Op] = [
    *(Graph.combine, Graph.cast, Graph.two_results),
    *(Graph.matmul, Graph.dequantise, Graph.mixed_matmul, Graph.unsigned_matmul),
    *(Graph.quantized_matmul, Graph.quantized_conv, Graph.activate_product, Graph.reduce_product),
    *(Graph.reduce, Graph.reduce_large, Graph.statistics, Graph.argmax, Graph.pool, Graph.cumsum),
    *(Graph.fft, Graph.transpose, Graph.pad, Graph.concat, Graph.roll, Graph.reverse),
    *(Graph.pack, Graph.unpack, Graph.look_up, Graph.read_at_offset, Graph.update_at_offset),
    *(Graph.loop, Graph.branch),
]
# These are drawn more often, since every other op should fuse with them.
COMMON_OPS: list[Op] = [Graph.combine, Graph.matmul, Graph.reduce] * 3


def draw_groups(p: Program, r: random.Random, op: Op) -> None:
    """A graph in which `op` has up to two ops before it and after it."""
    graph = Graph(p, r)
    x = graph.argument(r.choices(SIZES[1:], k=2), r.choice([*FLOATS, "i8"]), r.choice([3, SMALL]))
    graph.values.append(x)
    graph.grow(graph.apply(op, graph.grow(x, r.randint(0, 2))), r.randint(0, 2))
    # Every value that nothing uses is a result, and so at times is another.
    text = "\n".join(p.lines)
    for value in graph.values[1:]:
        is_used = re.search(rf"{value.name}\b(?! =)", text)
        if not is_used or value is graph.values[-1] or r.random() < 0.2:
            p.output(value)

"""The text of the convolutions that the kit and the benchmarks compile."""

from dataclasses import dataclass

from .sources import Program, names, types

EPILOGUE = """
    %zero = arith.constant 0.0 : f32
    %skip = arith.extf %x1 : f16 to f32
    %sum = arith.addf %x0, %skip : f32
    %relu = arith.maximumf %sum, %zero : f32
    %y = arith.truncf %relu : f32 to f16"""


POISON = """
    %channel = linalg.index {axis} : index
    %first = arith.constant 0 : index
    %is_first = arith.cmpi eq, %channel, %first : index
    %limit = arith.constant 2.0 : {element}
    %is_large = arith.cmpf ogt, %x0, %limit : {element}
    %is_hit = arith.andi %is_first, %is_large : i1
    %zero = arith.constant 0.0 : {element}
    %nan = arith.divf %zero, %zero : {element}
    %y = arith.select %is_hit, %nan, %x0 : {element}"""


@dataclass(frozen=True)
class Layer:
    """Sizes, with one entry for each spatial dimension. Empty tuples stand for the defaults."""

    batch: int
    image: tuple[int, ...]
    channels: int
    filters: int
    taps: tuple[int, ...]
    strides: tuple[int, ...] = ()
    padding: tuple[int, ...] = ()
    """Before and after, for each dimension in turn."""
    dilations: tuple[int, ...] = ()
    groups: int = 1
    layout: str = "channels_last"

    def arrange(self, outer: int, spatial: tuple[int, ...], channels: int) -> tuple[int, ...]:
        is_last = self.layout == "channels_last"
        return (outer, *spatial, channels) if is_last else (outer, channels, *spatial)

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.arrange(self.batch, self.image, self.channels)

    @property
    def filter_shape(self) -> tuple[int, ...]:
        return self.arrange(self.filters, self.taps, self.channels // self.groups)

    @property
    def result_shape(self) -> tuple[int, ...]:
        ones = (1,) * len(self.image)
        sizes = tuple(
            (size + sum(self.padding[2 * i : 2 * i + 2]) - dilation * (taps - 1) - 1) // stride + 1
            for i, (size, taps, stride, dilation) in enumerate(
                zip(
                    self.image, self.taps, self.strides or ones, self.dilations or ones, strict=True
                )
            )
        )
        return self.arrange(self.batch, sizes, self.filters)

    def source(
        self,
        element: str = "f16",
        result: str = "f16",
        more: str = "",
        epilogue: bool = False,
        nans: bool = False,
    ) -> str:
        """The epilogue, which is in f16, adds a bias and a residual and applies ReLU.

        With `nans`, each element above 2 in the image's first channel becomes a NaN.
        """
        p = Program("conv")
        operands = [p.argument(self.input_shape, element), p.argument(self.filter_shape, element)]
        operands += [p.argument((self.filters,), element)] if epilogue else []
        if nans:
            axis = len(self.image) + 1 if self.layout == "channels_last" else 1
            operands[0] = p.map(operands[:1], element, POISON.format(axis=axis, element=element))
        text = f"tc.conv {names(operands)} {self.spell(more)} : ({types(operands)}) ->"
        y = p.add(text, self.result_shape, "f32" if epilogue else result)
        return p.text(p.map([y, p.argument(y.shape, "f16")], "f16", EPILOGUE) if epilogue else y)

    def gradient_source(self, of: str, element: str = "f16", result: str = "f16") -> str:
        """Of the "data", from the result's gradient and the filter, or of the "weights", from the
        input and that gradient."""
        op, shapes = {
            "data": ("conv_transpose", (self.result_shape, self.filter_shape, self.input_shape)),
            "weights": (
                "conv_weight_grad",
                (self.input_shape, self.result_shape, self.filter_shape),
            ),
        }[of]
        p = Program("gradient")
        operands = [p.argument(shape, element) for shape in shapes[:2]]
        text = f"tc.{op} {names(operands)} {self.spell()} : ({types(operands)}) ->"
        return p.text(p.add(text, shapes[2], result))

    def spell(self, more: str = "") -> str:
        """The op's attributes."""
        lists = {"strides": self.strides, "padding": self.padding, "dilations": self.dilations}
        attributes = [
            f"{name} = array<i64: {', '.join(map(str, values))}>"
            for name, values in lists.items()
            if values
        ]
        attributes += [
            f"groups = {self.groups}",
            f'layout = "{self.layout}"',
            *filter(None, [more]),
        ]
        return f"{{{', '.join(attributes)}}}"


def square(
    batch: int, side: int, channels: int, filters: int, taps: int, stride: int = 1, groups: int = 1
) -> Layer:
    """A layer of a network on images, padded so that only its stride shrinks them."""
    pads = (taps // 2,) * 4
    return Layer(
        batch, (side,) * 2, channels, filters, (taps,) * 2, (stride,) * 2, pads, (), groups
    )

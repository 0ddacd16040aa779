"""Fourier transforms, at least one for each kind of kernel."""

from support.sources import Program, fft

from .case import Case, family

C32 = "complex<f32>"
MMA = "schedule = #tc.schedule<tensor_cores = true>"
ONE_BLOCK = "schedule = #tc.schedule<cluster = [1, 1]>"
TMA = "schedule = #tc.schedule<stages = 2>"


def real_round_trip(batch: int, length: int) -> str:
    p = Program("real_round_trip")
    spectrum = p.fft(p.argument((batch, length), "f32"), (batch, length // 2 + 1), C32)
    return p.text(spectrum, p.fft(spectrum, (batch, length), "f32", "inverse"))


def circular_convolution(batch: int, length: int) -> str:
    """A transform, a product and an inverse, which are one kernel."""
    p = Program("circular_convolution")
    x, response = p.argument((batch, length), C32), p.argument((length,), C32)
    body = f"\n    %y = complex.mul %x0, %x1 : {C32}"
    product = p.map([p.fft(x, x.shape, C32), response], C32, body)
    return p.text(p.fft(product, x.shape, C32, "inverse"))


def view_in_place() -> str:
    """The transform of a misaligned window replaces it."""
    p = Program("view_in_place")
    whole = p.argument((50, 75), C32)
    window = p.extract(whole, (1, 3), (48, 70))
    spectrum = p.fft(window, window.shape, C32, "axes = array<i64: 0>")
    return p.text(p.insert(spectrum, whole, (1, 3)))


def fft_cases(tiny: bool) -> list[Case]:
    def case(name: str, source: str, *flags: str, results: int = 1, sanitize: bool = False) -> Case:
        return Case(f"fft {name}", source, flags, results, sanitize=sanitize, whole=False)

    # Too slow for the emulator, and no other kind of kernel than the small cases have.
    large = {
        "many rows a block": fft((4099, 1024), "f32"),
        "2048 x 6000": fft((1, 2048, 6000), "f32", (1, 2)),
        "a million points": fft((2, 2**20), "f32"),
    }
    in_one_block = [
        case("rows of 6000", fft((5, 6000), "f32", (1,), ONE_BLOCK), sanitize=True),
        case("rows by TMA", fft((150, 600), "f32", (1,), TMA), sanitize=True),
        case("on Tensor Cores", fft((5, 1200), "f32", (1,), MMA)),
        case("f16 on Tensor Cores", fft((2, 256, 200), "f16", (1, 2), MMA), sanitize=True),
        case("f64", fft((2, 101, 120), "f64", (1, 2))),
        case("rows of 1001", fft(("?", 1001), "f32", (1,), "inverse"), f"--input=37x1001x{C32}"),
        case("columns of 2048", fft((2048, 22), "f32", (0,)), sanitize=True),
        case("Bluestein", fft((9, 1009), "f32"), sanitize=True),
        case("real", real_round_trip(7, 1000), results=2),
        case("f16 in 2D", fft((2, 96, 250), "f16", (1, 2), 'norm = "ortho"')),
        case("bf16", fft((19, 4096), "bf16")),
        case("fused with a product", circular_convolution(11, 2048)),
        case("of a view, in place", view_in_place()),
    ]
    across_blocks = [
        case("65536 points, in a cluster if any", fft((2, 65536), "f32"), sanitize=True),
        case("several passes", fft((1, 270000), "f16", (1,), 'norm = "ortho"')),
        case("Bluestein in several passes", fft((1, 40009), "f32")),
        *(
            Case(f"fft {name}", source, small=False, whole=False)
            for name, source in large.items()
            if not tiny
        ),
    ]
    return [*family("FFT", *in_one_block), *family("long FFT", *across_blocks)]

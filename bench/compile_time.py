"""Times tc-compile from source to cubin for a bf16 GEMM of 4096 cubed, and for some FFTs.

python3 -m bench.compile_time [BUILD_DIR]
"""

from support import sources

from .measure import report

# Each kind of plan has a usual length here, and those with the most code.
COMPLEX = {
    "f32": (1000, 14000, 29791, 2**20, 1009, 9973, 13949, 13999, 100003, 1000003, 16777213),
    "f16": (14000, 13999, 100003),
    "f64": (6997, 100003, 16777213),
}
REAL = (13999, 27998)


def real_fft(length: int) -> str:
    p = sources.Program("rfft")
    x = p.argument((2048, length), "f32")
    return p.text(p.fft(x, (2048, length // 2 + 1), "complex<f32>", "axes = array<i64: 1>"))


def compile_to_cubin(label: str, source: str, target: float, chip: str = "sm_90a") -> None:
    flags = [f"--chip={chip}", "--emit=cubin", "-o", "/dev/null"]
    report(f"{label:<26}", "tc-compile", flags, source, target)


if __name__ == "__main__":
    for chip in ("sm_90a", "sm_80"):
        compile_to_cubin(f"GEMM for {chip}", sources.matmul(4096, 4096, 4096), 1, chip)
    for part, lengths in COMPLEX.items():
        for length in lengths:
            source = sources.fft((2048 if length < 2**15 else 16, length), part)
            compile_to_cubin(f"FFT of {length} in {part}", source, 0.5)
    for length in REAL:
        compile_to_cubin(f"Real FFT of {length} in f32", real_fft(length), 0.5)

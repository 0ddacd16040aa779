"""Times tc-compile from source to cubin for a bf16 GEMM of 4096 cubed, and for some FFTs.

python3 -m bench.compile_time [BUILD_DIR]
"""

from support import sources

from .measure import report

if __name__ == "__main__":
    for chip in ("sm_90a", "sm_80"):
        flags = [f"--chip={chip}", "--emit=cubin", "-o", "/dev/null"]
        report(chip, "tc-compile", flags, sources.matmul(4096, 4096, 4096), target=1)
    for length in (1000, 1009, 4096, 14000):
        flags = ["--chip=sm_90a", "--emit=cubin", "-o", "/dev/null"]
        source = sources.fft((2048, length), "f32")
        report(f"FFT of {length}", "tc-compile", flags, source, target=0.5)

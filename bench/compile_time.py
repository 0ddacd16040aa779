"""Times tc-compile from source to cubin for a bf16 GEMM of 4096 cubed.

python3 -m bench.compile_time [BUILD_DIR]
"""

from support import sources

from .measure import report

if __name__ == "__main__":
    for chip in ("sm_90a", "sm_80"):
        flags = [f"--chip={chip}", "--emit=cubin", "-o", "/dev/null"]
        report(chip, "tc-compile", flags, sources.matmul(4096, 4096, 4096), target=1)

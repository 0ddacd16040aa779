"""Times the whole of tc-run on the emulator for a bf16 GEMM of 1024 cubed.

python3 -m bench.emulator_speed [BUILD_DIR]
"""

from support import sources

from .measure import report

if __name__ == "__main__":
    for chip in ("sm_90a", "sm_80"):
        flags = [f"--chip={chip}", "--device=emulator"]
        report(chip, "tc-run", flags, sources.matmul(1024, 1024, 1024), target=3)

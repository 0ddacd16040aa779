"""Prints the table of docs/performance.md: the emulator's counts for the special paths.

python3 -m bench.conv_work [BUILD_DIR]
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

# The image's side and channels, the filters, their side, the stride, the groups and a schedule.
LAYERS = {
    "3x3 on 56², 64 to 64, `halo = false`": (
        56,
        64,
        64,
        3,
        1,
        1,
        "tile = [256, 64, 64], halo = false",
    ),
    "The same with `halo = true`": (56, 64, 64, 3, 1, 1, "tile = [256, 64, 64], halo = true"),
    "7x7 on 224², stride 2, 3 to 64, `halo = false`": (224, 3, 64, 7, 2, 1, "halo = false"),
    "The same with `strip = 56`": (224, 3, 64, 7, 2, 1, "tile = [64, 64], strip = 56"),
    "3x3 on 56², 128 channels in 32 groups, `halo = true`": (56, 128, 128, 3, 1, 32, "halo = true"),
    "The same with `strip = 28`": (56, 128, 128, 3, 1, 32, "tile = [64, 32], strip = 28"),
    "Depthwise 3x3 on 512², 16 channels, `halo = true`": (512, 16, 16, 3, 1, 16, "halo = true"),
    "The same with `strip = 32`": (512, 16, 16, 3, 1, 16, "tile = [128, 16], strip = 32"),
}
BATCH = 2


def measure(tool: Path, layer: tuple[int, int, int, int, int, int, str]) -> tuple[float, float]:
    """All bytes read over the image's, and Tensor Core work over the useful work."""
    side, channels, filters, taps, stride, groups, fields = layer
    image, weights = (BATCH, side, side, channels), (filters, taps, taps, channels // groups)
    result = (BATCH, side // stride, side // stride, filters)
    x, w, y = (f"tensor<{'x'.join(map(str, shape))}xf16>" for shape in (image, weights, result))
    attributes = f"strides = array<i64: {stride}, {stride}>, groups = {groups}"
    attributes += f", padding = array<i64: {', '.join([str(taps // 2)] * 4)}>"
    attributes += f", schedule = #tc.schedule<{fields}>" if fields else ""
    source = f"""func.func @layer(%x: {x}, %w: {w}) -> {y} {{
      %y = tc.conv %x, %w {{{attributes}}} : ({x}, {w}) -> {y}
      return %y : {y}
    }}"""
    with tempfile.NamedTemporaryFile() as stats:
        command = [str(tool), "-", "--device=emulator", f"--stats={stats.name}"]
        subprocess.run(command, input=source, text=True, check=True, capture_output=True)
        launches = json.loads(Path(stats.name).read_text())["launches"]
    read, flops = (sum(run[key] for run in launches) for key in ("global_bytes_read", "mma_flops"))
    return read / (2 * math.prod(image)), flops / (2 * math.prod(result) * math.prod(weights[1:]))


if __name__ == "__main__":
    build = Path(sys.argv[1] if len(sys.argv) > 1 else "build")
    for name, layer in LAYERS.items():
        reads, work = measure(build / "bin" / "tc-run", layer)
        print(f"| {name} | {reads:.2f} | {work:.2f} |")

"""The text of the programs that the kit and the benchmarks compile."""


def matmul(
    m: int, n: int, k: int, element: str = "bf16", result: str = "bf16", attributes: str = ""
) -> str:
    """One tc.matmul. Its operands' shapes follow the transposes in `attributes`."""
    a = f"{k}x{m}" if "transpose_a" in attributes else f"{m}x{k}"
    b = f"{n}x{k}" if "transpose_b" in attributes else f"{k}x{n}"
    return f"""\
!a = tensor<{a}x{element}>
!b = tensor<{b}x{element}>
!d = tensor<{m}x{n}x{result}>
func.func @matmul(%a: !a, %b: !b) -> !d {{
  %d = tc.matmul %a, %b {{{attributes}}} : (!a, !b) -> !d
  return %d : !d
}}
"""

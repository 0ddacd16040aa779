"""Fusion stops before a kernel outgrows its parameters or its shared memory."""

import pytest

from support.tools import call

TYPE = "tensor<8x8xf32>"


@pytest.mark.parametrize(("count", "permutation"), [(80, "0, 1"), (15, "1, 0")])
def test_sum_of_many(count, permutation):
    arguments = ", ".join(f"%a{index}: {TYPE}" for index in range(count))
    lines = [f"%s1 = arith.addf %a0, %a1 : {TYPE}"]
    lines += [f"%s{i} = arith.addf %s{i - 1}, %a{i} : {TYPE}" for i in range(2, count)]
    body = "\n".join(lines)
    source = f"""func.func @sum({arguments}) -> {TYPE} {{
      {body}
      %t = linalg.transpose ins(%s{count - 1} : {TYPE}) outs(%a0 : {TYPE})
          permutation = [{permutation}]
      return %t : {TYPE}
    }}"""
    report = call("tc-run", source, "--device=emulator", "--check", "--random=integers")
    assert "all 64 elements are equal" in report

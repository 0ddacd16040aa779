"""Programs at and past the limits on nesting and calls, and with odd names."""

import json
import subprocess

import numpy as np
import pytest

from support import tools
from support.paths import BUILD, ROOT

T = "tensor<4xf32>"
DEEP = "error: this is nested more than 1000 levels deep"


def program(name="f", attribute="0"):
    return (
        f'func.func @"{name}"(%x: {T}) -> {T} attributes {{a.b = {attribute}}} {{\n'
        f"  %y = arith.addf %x, %x : {T}\n  return %y : {T}\n}}\n"
    )


def aliases(first, step, count):
    return f"#a0 = {first}\n" + "".join(
        f"#a{i + 1} = {step.format(f'#a{i}')}\n" for i in range(count)
    )


NESTINGS = {
    "arrays": lambda n: program(attribute="[" * n + "]" * n),
    "dictionaries": lambda n: program(attribute="{a = " * n + "0" + "}" * n),
    "types": lambda n: program(attribute="tuple<" * n + ">" * n),
    "function types": lambda n: program(attribute="() -> (" * n + ")" * n),
    "sums": lambda n: program(attribute="affine_map<(d) -> (d" + " + d" * n + ")>"),
    "negations": lambda n: program(attribute="affine_map<(d) -> (" + "-" * n + "d)>"),
    "quotients": lambda n: program(attribute="affine_map<(d) -> (d" + " floordiv 2" * n + ")>"),
    "aliases": lambda n: aliases("0", "[{}]", n) + program(attribute=f"#a{n}"),
    "locations": lambda n: (
        aliases('loc("<stdin>":1:1)', 'loc("n"({}))', n) + program().rstrip() + f" loc(#a{n})"
    ),
    "regions": lambda n: (
        f"func.func private @unused(%c: i1) {{{'scf.if %c {' * n}{'}' * n} return }}\n" + program()
    ),
}


@pytest.mark.parametrize("kind", NESTINGS)
def test_nesting(kind):
    assert ".entry" in tools.compile_ptx(NESTINGS[kind](990), "sm_80")
    for depth in (1010, 50_000):
        with pytest.raises(tools.ToolError, match=DEEP) as refusal:
            tools.compile_ptx(NESTINGS[kind](depth), "sm_80")
        assert str(refusal.value).startswith("<stdin>:")


def sines(count, in_one_body):
    tensor = "tensor<64x64xf32>"
    type_ = "f32" if in_one_body else tensor
    body = "".join(f"%x{i + 1} = math.sin %x{i} : {type_}\n" for i in range(count))
    if not in_one_body:
        return f"func.func @f(%x0: {tensor}) -> {tensor} {{ {body} return %x{count} : {tensor} }}"
    return f"""func.func @f(%x: {tensor}) -> {tensor} {{
      %y = linalg.map outs(%x : {tensor}) (%x0: f32) {{ {body} linalg.yield %x{count} : f32 }}
      return %y : {tensor}
    }}"""


def test_the_length_of_a_kernel():
    with pytest.raises(tools.ToolError, match=r"<stdin>:\d+:\d+: error: .*the limit is 500000"):
        tools.compile_ptx(sines(250, in_one_body=True), "sm_80")
    # The way out that the error names.
    groups = tools.call("tc-opt", sines(250, False), "--lower-to-tensorcore=stop-after=tc")
    assert 1 < groups.count("tc.group") < 20


def test_nesting_in_tc_opt():
    with pytest.raises(tools.ToolError, match=f"<stdin>:2:1001: {DEEP}"):
        tools.call("tc-opt", "\n" + "[" * 1_000_000)


def test_nesting_in_bytecode(tmp_path):
    path = tmp_path / "deep.mlirbc"
    tools.call("tc-opt", NESTINGS["aliases"](1010), "--emit-bytecode", "-o", str(path))
    done = subprocess.run([BUILD / "bin/tc-compile", path], capture_output=True, text=True)
    assert done.returncode == 1 and DEEP in done.stderr


def test_brackets_in_strings_and_comments_do_not_nest():
    text = f"// {'(' * 2000}\n" + program(attribute=f'["\\\\", "\\"{"[" * 2000}"]')
    assert ".entry" in tools.compile_ptx(text, "sm_80")


def chain(count, calls):
    """`count` functions, each of which calls the one before it `calls` times."""
    text = f"func.func private @f0(%x0: {T}) -> {T} {{ return %x0 : {T} }}\n"
    for i in range(1, count + 1):
        text += f"func.func {'private' * (i < count)} @f{i}(%x0: {T}) -> {T} {{\n"
        for k in range(calls):
            text += f"%x{k + 1} = call @f{i - 1}(%x{k}) : ({T}) -> {T}\n"
        text += f"%y = arith.negf %x{calls} : {T}\nreturn %y : {T} }}\n"
    return text


def test_calls_nest_to_any_depth():
    inlined = tools.call("tc-opt", chain(10_000, calls=1), "--tc-inline")
    assert (inlined.count("arith.negf"), inlined.count("func.func")) == (10_000, 1)


def test_exponential_inlining_is_refused():
    with pytest.raises(tools.ToolError, match="inlined ops, and the limit is 1000000"):
        tools.compile_ptx(chain(60, calls=2), "sm_80")


@pytest.mark.parametrize("name", ["", "llvm", "llvm.foo", r"a\00b", "tcrtLaunch"])
def test_names_that_are_refused(name):
    with pytest.raises(tools.ToolError, match=r"^<stdin>:1:1: error: .* rename the function"):
        tools.run(program(name), "sm_80", [np.ones(4, "f4")])


@pytest.mark.parametrize(
    "name",
    ["malloc", "program", "tc.weights", "kernels", r"\01\FF é", r"*/\0A#error\\", "x" * 5000],
    ids=lambda name: name[:10],
)
def test_odd_names_run_and_stay_text(tmp_path, name):
    weights = np.arange(1024, dtype="f4")
    text = program(name).replace("tensor<4x", "tensor<1024x")
    constant = f"%w = arith.constant dense<{weights.tolist()}> : tensor<1024xf32>"
    text = text.replace("%y = arith.addf %x,", f"{constant}\n%y = arith.addf %w,")
    np.testing.assert_array_equal(tools.run(text, "sm_80", [weights]).results[0], 2 * weights)
    assert json.loads(tools.call("tc-opt", text, "--tc-report=format=json"))

    tools.call("tc-compile", text, "--emit=object", "-o", str(tmp_path / "f.o"))
    command = ["c++", "-fsyntax-only", "-Wall", "-Werror", "-xc++", f"-I{ROOT / 'include'}", "-"]
    subprocess.run(command, input=b'#include "f.h"', cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("symbol", "reason"),
    [
        ("a;b", "must be a C identifier"),
        ("int", "a keyword"),
        ("class", "a keyword"),
        ("main", "a reserved name"),
        ("int32_t", "a reserved name"),
        ("__x", "a reserved name"),
        ("memcpy", "of the C library"),
        ("exp", "of the C library"),
        ("TcProgram", "TC's runtime"),
        ("tcFunctionLoad", "TC's runtime"),
    ],
)
def test_symbols_that_c_cannot_use(tmp_path, symbol, reason):
    flags = "--emit=object", f"--symbol={symbol}", "-o", str(tmp_path / "f.o")
    with pytest.raises(tools.ToolError, match=reason):
        tools.call("tc-compile", program(), *flags)
    assert not list(tmp_path.iterdir())

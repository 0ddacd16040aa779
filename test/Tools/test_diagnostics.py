"""What the tools say about a file that they cannot read."""

import subprocess

import pytest

from support.paths import BUILD

CONSTANT = """func.func @f() -> tensor<2xf32> {
  %w = arith.constant dense_resource<w> : tensor<2xf32>
  return %w : tensor<2xf32>
}
"""


@pytest.fixture(params=["tc-opt", "tc-compile"])
def run(request, tmp_path):
    """Gives the tool's status and its diagnostics for a program."""

    def run(program):
        path = tmp_path / "p.mlir"
        path.write_bytes(program if isinstance(program, bytes) else program.encode())
        command = [BUILD / "bin" / request.param, path, "-o", tmp_path / "out"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        return done.returncode, done.stderr.replace(str(path), "p")

    return run


def with_resource(alignment):
    data = alignment.to_bytes(4, "little").hex() + "0000803F00000040"
    return CONSTANT + f'{{-# dialect_resources: {{ builtin: {{ w: "0x{data}" }} }} #-}}'


def to_bytecode(text):
    command = [BUILD / "bin/tc-opt", "--emit-bytecode", "--allow-unregistered-dialect"]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


@pytest.mark.parametrize("alignment", [0, 3, 2**17, 2**31])
def test_an_impossible_alignment(run, alignment):
    status, message = run(with_resource(alignment))
    assert status == 1 and message.startswith("p:5:40: error: ")
    assert f"alignment as {alignment}, but" in message


def test_only_a_resource_has_an_alignment(run):
    other = 'func.func private @g() attributes {a.b = "0x0000000011"}\n'
    assert run(other + with_resource(65536)) == (0, "")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks(run, encoding):
    assert run(with_resource(4).encode(encoding)) == (0, "")


def test_a_long_line_is_quoted_around_the_column(run):
    head = f'func.func @f() attributes {{a.b = "{"a" * 100_000}"}} {{ '
    status, message = run(head + f"return %missing : f32 }} // {'b' * 100_000}")
    error, quoted, caret = message.splitlines()
    assert status == 1 and error.startswith(f"p:1:{len(head) + 8}: error: ")
    assert len(quoted) < 500 and quoted.startswith("...a") and quoted.endswith("b...")
    assert quoted[caret.index("^") :].startswith("%missing")


@pytest.mark.parametrize(
    ("op", "name", "advice"),
    [
        ("tm_tensor.scan dimension(1)", "tm_tensor.scan", "triangular matrix"),
        ('"iree_linalg_ext.scatter"() : () -> ()', "iree_linalg_ext.scatter", "update of a slice"),
        ("tm_tensor.attention", "tm_tensor.attention", "two products and a softmax"),
        ("tm_tensor.sort", "tm_tensor.sort", "outside the exported model"),
        ("func.call @g() : () -> !torch.vtensor<[2],f32>", "!torch.vtensor", "front end lower"),
        ("func.call @g() {a = #tosa.kind<x>} : () -> ()", "#tosa.kind", "front end lower"),
    ],
)
def test_an_unknown_dialect(run, op, name, advice):
    status, message = run(f"func.func @f() {{\n  {op}\n  return\n}}")
    assert status == 1 and f"error: '{name}' is not supported" in message
    assert advice in message and "egistered" not in message
    assert "docs/python.md#exporting-a-model" in message


def test_an_unknown_dialect_in_bytecode(run):
    status, message = run(to_bytecode('func.func @f() { "tosa.abs"() : () -> () return }'))
    assert status == 1 and "error: 'tosa' is not supported" in message


def test_newer_bytecode(run):
    good = to_bytecode(with_resource(4))
    # An op that this MLIR lacks stands for what a newer one might add.
    unreadable = good.replace(b"constant\0", b"constans\0")
    assert unreadable != good
    status, message = run(unreadable.replace(b"MLIR22", b"MLIR99"))
    assert status == 1 and "save the module as text" in message
    assert "save the module as text" not in run(unreadable)[1]

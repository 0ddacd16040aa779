"""The files that tc-run reads and writes, as NumPy and editors make them."""

import io
import math
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from support import programs
from support.paths import BUILD
from support.programs import part_of, rounded

COPY = (Path(__file__).parent / "Inputs/copy.mlir").read_text()
ELEMENTS = {
    name: type_.type for name, type_ in programs.ELEMENTS.items() if name not in ("i1", "i4", "i64")
}


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


def tc_run(*arguments):
    command = [BUILD / "bin/tc-run", "--device=emulator", *arguments]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


class Copier:
    """Passes a file through a program that copies a tensor."""

    def __init__(self, folder):
        self.program, self.input, self.output = (folder / n for n in ("p.mlir", "x.npy", "y.npy"))

    def run(self, file, shape, element):
        part = part_of(element)
        size = math.prod(shape) * np.dtype(ELEMENTS[part]).itemsize * (1 if part == element else 2)
        text = COPY.replace("2x3xf32", "x".join([*map(str, shape), element]))
        self.program.write_text(text.replace("constant 24", f"constant {size}"))
        self.input.write_bytes(file)
        return tc_run(self.program, f"--input=@{self.input}", f"--output=@{self.output}")

    def copy(self, file, shape, element):
        result = self.run(file, shape, element)
        assert (result.returncode, result.stderr) == (0, "")
        return np.load(self.output)

    def refusal(self, file, shape=(2, 3), element="f32"):
        result = self.run(file, shape, element)
        assert result.returncode == 1
        assert result.stderr.startswith(f"error: argument 0: cannot use '{self.input}': ")
        assert not self.output.exists()
        return result.stderr


@pytest.fixture
def copier(tmp_path):
    return Copier(tmp_path)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", "?bBhHiIlLefdgFDG")
def test_every_numeric_dtype(copier, code, order):
    array = np.array([[0, 1, -2], [100.5, -128, 65000]]).astype(
        np.float64 if code in "efdgFDG" else int
    )
    array = array.astype(np.dtype(code).newbyteorder(order))
    expected = array.real.astype(np.float64)
    np.testing.assert_array_equal(copier.copy(saved(array), (2, 3), "f64"), expected)


def test_bfloat16_from_ml_dtypes(copier):
    array = np.array([1.5, -3e38, 2**-130], ml_dtypes.bfloat16)
    np.testing.assert_array_equal(copier.copy(saved(array), (3,), "bf16"), array.astype("f4"))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("layout", "CF")
def test_versions_and_layouts(copier, version, layout):
    array = np.asarray(np.arange(24, dtype="f4").reshape(2, 3, 4), order=layout)
    np.testing.assert_array_equal(copier.copy(saved(array, version), (2, 3, 4), "f32"), array)


@pytest.mark.parametrize("shape", [(), (1,), (0, 3), (2, 1, 1, 1, 1, 1, 1, 2)])
def test_unusual_shapes(copier, shape):
    array = np.full(shape, 7, "f2")
    np.testing.assert_array_equal(copier.copy(saved(array), shape, "f16"), array, strict=True)


def test_header_from_another_writer(copier):
    header = '{"shape":(2L,1L),"fortran_order":False,"descr":"i2"}'
    assert copier.copy(with_header(header, b"\1\0\xff\xff"), (2, 1), "i32").tolist() == [[1], [-1]]


@pytest.mark.parametrize("element", ELEMENTS)
def test_conversion_rounds_as_numpy_does(copier, element):
    array = np.random.default_rng(0).normal(scale=20, size=64).astype("f4")
    if element.startswith("i"):
        array = array.round()
    expected = array.astype(ELEMENTS[element])
    if expected.dtype.type.__module__ != "numpy":
        expected = expected.astype("f4")
    np.testing.assert_array_equal(copier.copy(saved(array), (64,), element), expected, strict=True)


@pytest.mark.parametrize("dtype", ["<f4", ">c8", "<c16"])
@pytest.mark.parametrize("element", ["complex<f16>", "complex<bf16>", "complex<f32>"])
def test_complex_elements(copier, element, dtype):
    parts = np.random.default_rng(0).normal(size=(2, 3, 5)).astype("f4")
    array = (parts[0] + 1j * parts[1] if "c" in dtype else parts[0]).astype(dtype, order="F")
    expected = rounded(array, element).astype("c8")
    np.testing.assert_array_equal(copier.copy(saved(array), (3, 5), element), expected, strict=True)


def test_complex_elements_are_printed_and_compared(copier):
    assert (
        "1 of 2 values overflow"
        in copier.run(saved(np.array([1, 1e5j])), (2,), "complex<f16>").stderr
    )
    flags = ["--input=2xcomplex<f16>=1-2j,3", "--expected-output=2xcomplex<f16>=1-2j,3+4j"]
    result = tc_run(copier.program, *flags)
    assert "[1-2j, 3+0j]" in result.stdout
    assert "the worst is 3+0j for 3+4j at [1] (error 4," in result.stderr
    assert result.returncode == 1


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_unsigned_values_keep_their_bits(copier, bits):
    array = np.array([1, 2 ** (bits - 1) - 1, 2 ** (bits - 1), 2**bits - 1], f"uint{bits}")
    assert copier.copy(saved(array), (4,), f"i{bits}").tobytes() == array.tobytes()
    copier.output.unlink()
    assert "does not fit" in copier.refusal(saved(array.astype("uint64")), (4,), f"i{bits}")


def test_overflow_gets_a_warning(copier):
    result = copier.run(saved(np.array([1, 1e5, np.inf])), (3,), "f16")
    assert result.returncode == 0
    assert "x.npy: 1 of 3 values overflow f16" in result.stderr
    assert np.load(copier.output).tolist() == [1, np.inf, np.inf]


@pytest.mark.parametrize(
    ("value", "element", "shown"),
    [(128, "i8", "128"), (0.5, "i32", "0.5"), (np.nan, "i16", "nan"), (1 + 2j, "f32", "1+2j")],
)
def test_values_that_do_not_fit(copier, value, element, shown):
    message = copier.refusal(saved(np.array([[0, 0, 0], [0, value, 0]])), element=element)
    assert f"the value {shown} at [1, 1] does not fit {element}" in message


GOOD = saved(np.zeros((2, 3), "f4"))
HEADER = "{'descr': '<f4', 'fortran_order': False, 'shape': %s}"
BAD_FILES = {
    "empty": (b"", "not a .npy file"),
    "text": (b"1,2,3\n4,5,6\n", "not a .npy file"),
    "npz": (b"PK\3\4" + GOOD, "zip archive"),
    "cut in the prefix": (GOOD[:9], "cut off within its header"),
    "cut in the header": (GOOD[:60], "cut off within its header"),
    "cut in the data": (GOOD[:-1], "needs 24 bytes of data, and it has 23"),
    "two arrays": (GOOD + GOOD, "holds several arrays"),
    "version": (GOOD[:6] + b"\4" + GOOD[7:], "format version 4.0"),
    "transposed": (saved(np.zeros((3, 2))), "shape (3, 2), but tensor<2x3xf32> is needed"),
    "flat": (saved(np.zeros(6)), "shape (6), but"),
    "strings": (saved(np.full((2, 3), "a")), "dtype '<U1'"),
    "objects": (saved(np.full((2, 3), None)), "dtype '|O'"),
    "dates": (saved(np.zeros((2, 3), "M8[s]")), "dtype '<M8[s]'"),
    "fp8": (saved(np.zeros((2, 3), ml_dtypes.float8_e4m3fn)), "astype('float32')"),
    "records": (saved(np.zeros((2, 3), "f4,f4")), "holds records"),
    "product overflows": (with_header(HEADER % f"({2**32}, {2**32})"), "overflows 64 bits"),
    "size overflows": (with_header(HEADER % f"({2**64},)"), "a size from 0 to 2^63 - 1"),
    "negative size": (with_header(HEADER % "(-2, -3)"), "a size from 0 to 2^63 - 1"),
    "missing key": (with_header("{'descr': '<f4'}"), "lacks one of"),
    "open string": (with_header("{'descr"), "header is damaged"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_file(copier, name):
    file, message = BAD_FILES[name]
    assert message in copier.refusal(file)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_program_encodings(tmp_path, encoding, newline):
    program = tmp_path / "é x.mlir"
    program.write_text("// Größe\n" + COPY, encoding, newline=newline)
    result = tc_run(program, "--input=2x3xf32=4")
    assert (result.stdout, result.stderr) == (
        "result 0: tensor<2x3xf32>\n[[4, 4, 4],\n [4, 4, 4]]\n",
        "",
    )


@pytest.mark.parametrize(
    "text",
    [COPY[:700].encode(), GOOD, b"\xff\xfe{", b"module {" * 100_000, b""],
    ids=["cut off", "binary", "odd UTF-16", "nested", "empty"],
)
def test_bad_program(tmp_path, monkeypatch, text):
    monkeypatch.setenv("LLVM_DISABLE_SYMBOLIZATION", "1")
    (tmp_path / "p.mlir").write_bytes(text)
    result = tc_run(tmp_path / "p.mlir")
    assert result.returncode == 1
    assert "error: " in result.stderr

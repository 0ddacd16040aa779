"""Integer and warp instructions, against the PTX manual's definitions."""

import operator

import numpy as np
import pytest
from elementwise import COUNT, evaluate, integers
from numpy.testing import assert_array_equal
from program import WORDS, Program

from support.arrays import DTYPES

TYPES = ("s16", "u16", "s32", "u32", "s64", "u64")


def check(device, line, result, reference, *operands):
    """`reference` works on Python's integers; its value wraps to the result's type."""
    rows = zip(*(operand.tolist() for operand in operands), strict=True)
    expected = np.array([reference(*row) % 2**64 for row in rows], np.uint64)
    assert_array_equal(evaluate(device, line, result, *operands), expected.astype(DTYPES[result]))


def operands_of(*elements):
    return [integers(element, position) for position, element in enumerate(elements)]


def amounts(limit, seed=0):
    return np.random.default_rng(seed).integers(0, limit, COUNT, np.uint32)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("element", TYPES)
def test_arithmetic(device, element):
    a, b, c = operands_of(element, element, element)
    bits = int(element[1:])
    binary = {
        "add": operator.add,
        "sub": operator.sub,
        "mul.lo": operator.mul,
        "min": min,
        "max": max,
    }
    for name, reference in binary.items():
        check(device, f"{name}.{element}", element, reference, a, b)
    check(device, f"mul.hi.{element}", element, lambda a, b: a * b >> bits, a, b)
    check(device, f"mad.lo.{element}", element, lambda a, b, c: a * b + c, a, b, c)
    check(device, f"mad.hi.{element}", element, lambda a, b, c: (a * b >> bits) + c, a, b, c)
    if element[0] == "s":
        check(device, f"neg.{element}", element, operator.neg, a)
        check(device, f"abs.{element}", element, abs, a)


@pytest.mark.parametrize("element", TYPES[:4])
def test_widening_multiply(device, element):
    wide = f"{element[0]}{2 * int(element[1:])}"
    a, b, c = operands_of(element, element, wide)
    check(device, f"mul.wide.{element}", wide, operator.mul, a, b)
    check(device, f"mad.wide.{element}", wide, lambda a, b, c: a * b + c, a, b, c)


@pytest.mark.parametrize("element", TYPES)
def test_division(device, element):
    a, b = operands_of(element, element)
    # Division by zero gives an unspecified value, but must not take the host down.
    evaluate(device, f"div.{element}", element, a, b)
    b[b == 0] = 3
    check(device, f"div.{element}", element, quotient, a, b)
    check(device, f"rem.{element}", element, lambda a, b: a - quotient(a, b) * b, a, b)


@pytest.mark.parametrize("element", TYPES)
def test_comparisons(device, element):
    a, b = operands_of(element, element)
    for name in "eq", "ne", "lt", "le", "gt", "ge":
        line = f"setp.{name}.{element} %p0, $1, $2; selp.u32 $0, 1, 0, %p0"
        check(device, line, "u32", getattr(operator, name), a, b)


def test_predicate_logic(device):
    a, b = operands_of("s32", "s32")
    for name, function in ("and", operator.and_), ("or", operator.or_), ("xor", operator.xor):
        start, end = "setp.lt.s32 %p0, $1, 0; ", "; selp.u32 $0, 1, 0, %p2"
        for middle in (
            f"setp.gt.s32 %p1, $2, 1; not.pred %p0, %p0; {name}.pred %p2, %p0, %p1",
            f"setp.gt.{name}.s32 %p2, $2, 1, !%p0",
        ):
            check(
                device, start + middle + end, "u32", lambda a, b, f=function: f(a >= 0, b > 1), a, b
            )


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_logic_and_shifts(device, bits):
    element = f"b{bits}"
    a, b = operands_of(element, element)
    for name, reference in ("and", operator.and_), ("or", operator.or_), ("xor", operator.xor):
        check(device, f"{name}.{element}", element, reference, a, b)
    check(device, f"not.{element}", element, operator.invert, a)
    # Unlike the host's, these shifts do not wrap their amount.
    by = amounts(2 * bits + 3)
    check(device, f"shl.{element}", element, operator.lshift, a, by)
    for signed in f"u{bits}", f"s{bits}":
        check(device, f"shr.{signed}", signed, operator.rshift, integers(signed, 0), by)


@pytest.mark.parametrize(
    ("mode", "limit"), [("wrap", lambda n: n % 32), ("clamp", lambda n: min(n, 32))]
)
def test_funnel_shifts(device, mode, limit):
    operands = *operands_of("b32", "b32"), amounts(70)
    check(
        device,
        f"shf.l.{mode}.b32",
        "b32",
        lambda a, b, n: (b << 32 | a) << limit(n) >> 32,
        *operands,
    )
    check(device, f"shf.r.{mode}.b32", "b32", lambda a, b, n: (b << 32 | a) >> limit(n), *operands)


@pytest.mark.parametrize("bits", [32, 64])
def test_bit_counts(device, bits):
    a = integers(f"b{bits}", 1)
    check(device, f"popc.b{bits}", "u32", int.bit_count, a)
    check(device, f"clz.b{bits}", "u32", lambda a: bits - a.bit_length(), a)
    check(device, f"brev.b{bits}", f"b{bits}", lambda a: int(f"{a:0{bits}b}"[::-1], 2), a)
    check(device, f"bfind.u{bits}", "u32", lambda a: a.bit_length() - 1, a)


@pytest.mark.parametrize("element", TYPES[2:])
def test_bit_fields(device, element):
    bits = int(element[1:])

    def extract(a, start, length):
        field = a >> start & (1 << length) - 1
        is_negative = element[0] == "s" and length and field >> length - 1
        return field - (1 << length) if is_negative else field

    def insert(a, b, start, length):
        mask = (1 << length) - 1 << start
        return b & ~mask | a << start & mask

    a, b = operands_of(element, element)
    field = amounts(bits + 8, 1), amounts(bits + 8, 2)
    check(device, f"bfe.{element}", element, extract, a, *field)
    check(device, f"bfi.b{bits}", element, insert, a, b, *field)


def test_byte_permute(device):
    def permute(a, b, selectors):
        result = 0
        for i in range(4):
            selector = selectors >> 4 * i
            byte = (b << 32 | a) >> 8 * (selector & 7) & 255
            result |= (255 * (byte >> 7) if selector & 8 else byte) << 8 * i
        return result

    check(device, "prmt.b32", "b32", permute, *operands_of("b32", "b32"), amounts(2**32))


def test_three_input_logic(device):
    table = 0xF0 & ~0xCC ^ 0xAA
    check(
        device,
        f"lop3.b32 $0, $1, $2, $3, {table}",
        "b32",
        lambda a, b, c: a & ~b ^ c,
        *operands_of("b32", "b32", "b32"),
    )


def test_packing(device):
    check(
        device, "mov.b32 $0, {$1, $2}", "b32", lambda a, b: b << 16 | a, *operands_of("b16", "b16")
    )
    check(
        device, "mov.b64 $0, {$1, $2}", "b64", lambda a, b: b << 32 | a, *operands_of("b32", "b32")
    )
    check(device, "mov.b64 {_, $0}, $1", "b32", lambda a: a >> 32, *operands_of("b64"))


@pytest.mark.parametrize("source", TYPES)
def test_conversions(device, source):
    a = integers(source, 1)
    for result in TYPES:
        check(device, f"cvt.{result}.{source}", result, int, a)
        low, high = int(np.iinfo(DTYPES[result]).min), int(np.iinfo(DTYPES[result]).max)
        if a.min() < low or a.max() > high:
            check(
                device,
                f"cvt.sat.{result}.{source}",
                result,
                lambda a, r=(low, high): sorted((a, *r))[1],
                a,
            )


def test_narrow_values_extend_by_their_own_sign(device):
    a = integers("b32", 1)
    for line in "cvt.s32.s8 $0, $1", "ld.global.s8 $0, [%inp]", "cvt.s8.s32 $0, $1":
        check(device, line, "s32", lambda a: (a + 128) % 256 - 128, a)
    for line in "cvt.u32.u8 $0, $1", "ld.global.u8 $0, [%inp]":
        check(device, line, "u32", lambda a: a % 256, a)


@pytest.mark.parametrize("width", [32, 8])
@pytest.mark.parametrize("mode", ["up", "down", "bfly", "idx"])
def test_shuffle(device, mode, width):
    thread, by = np.arange(COUNT), amounts(width).astype(int)
    lane = thread % width
    source = {"up": lane - by, "down": lane + by, "bfly": lane ^ by, "idx": by}[mode]
    is_valid = (source >= 0) & (source < width)
    control = (32 - width) << 8 | (0 if mode == "up" else 31)
    line = f"shfl.sync.{mode}.b32 $0|%p0, $1, $2, {control}, -1; @!%p0 not.b32 $0, $0"
    values = amounts(2**32, 1)
    expected = np.where(is_valid, values[(thread - lane + source) % COUNT], ~values)
    assert_array_equal(evaluate(device, line, "b32", values, by.astype(np.uint32)), expected)


def test_votes(device):
    flags = amounts(2)
    flags[:32], flags[32:64] = 0, 1
    warps = flags.reshape(-1, 32)
    votes = {
        "vote.sync.ballot.b32 $0, %p0, -1": warps @ (1 << np.arange(32)),
        "vote.sync.any.pred %p1, %p0, -1; selp.u32 $0, 1, 0, %p1": warps.any(1),
        "vote.sync.all.pred %p1, %p0, -1; selp.u32 $0, 1, 0, %p1": warps.all(1),
    }
    for line, expected in votes.items():
        actual = evaluate(device, "setp.ne.u32 %p0, $1, 0; " + line, "u32", flags)
        assert_array_equal(actual, np.repeat(expected, 32))


def test_elect_picks_one_lane_of_each_warp(device):
    elected = evaluate(device, "elect.sync _|%p0, -1; selp.u32 $0, 1, 0, %p0", "u32")
    assert_array_equal(elected.reshape(-1, 32).sum(1), 1)


def test_divergent_loops_meet_again(device):
    program = Program(
        block=64,
        body="""
        mov.u32 %r0, 0;
        mov.u32 %r1, %t;
    again:
        setp.eq.u32 %p0, %r1, 0;
        @%p0 bra done;
        add.u32 %r0, %r0, %r1;
        sub.u32 %r1, %r1, 1;
        bra again;
    done:
        shfl.sync.bfly.b32 %r0, %r0, 31, 31, -1;
        st.global.u32 [%outp], %r0;
        """,
    )
    assert_array_equal(program.run(device)[:64], np.cumsum(np.arange(64))[np.arange(64) ^ 31])


@pytest.mark.parametrize("threads", [1, 4])
def test_atomics_hand_out_each_ticket_once(emulator, threads):
    program = Program("atom.global.add.u32 %r0, [%in], 1; st.global.u32 [%outp], %r0;", grid=16)
    assert_array_equal(np.sort(program.run(emulator(threads=threads))), WORDS)

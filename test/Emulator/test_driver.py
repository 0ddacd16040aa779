"""The rules of cuda.h for memory, modules, launches and tensor maps, at their limits."""

from ctypes import c_size_t, c_uint64
from dataclasses import replace

import numpy as np
import pytest
from hazards import lines_in
from numpy.testing import assert_array_equal
from program import STATIC_SHARED_BYTES, TMA_LOAD, WORDS, Program, expect, ptxas_errors, wait

from support.driver import (
    ERROR_PREFIX,
    NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
    DriverError,
    MapType,
    Status,
)

KIB = 1024
SHARED_LIMITS = {"sm_70": 96, "sm_75": 64, "sm_80": 163, "sm_86": 99, "sm_89": 99, "sm_90a": 227}

# Uses both static shared arrays, so that neither can be dropped.
COUNT_THREADS = Program(
    target="sm_70",
    body="""
    mov.u32 %r0, %tid.y;
    mov.u32 %r1, %tid.z;
    lop3.b32 %r0, %r0, %r1, %t, 0xfe;
    setp.eq.u32 %p0, %r0, 0;
    @%p0 st.shared.u32 [%s], 0;
    @%p0 st.shared.u32 [%bar], 0;
    atom.global.add.u32 %r0, [%out], 1; // #count
    """,
)
ON_HOPPER = replace(COUNT_THREADS, target="sm_90a")


def refused(function, *arguments, **options):
    with pytest.raises(DriverError) as failure:
        function(*arguments, **options)
    return failure.value


def test_calls_need_init_and_a_context(load_emulator):
    device = load_emulator()
    assert refused(device.empty, 1, np.uint8).status == Status.NOT_INITIALIZED
    device.call("cuInit", 0)
    assert refused(device.empty, 1, np.uint8).status == Status.INVALID_CONTEXT


@pytest.mark.parametrize("settings", [{"chip": "sm_91"}, {"sms": 0}, {"sms": "many"}], ids=str)
def test_bad_settings_fail_init(emulator, settings):
    error = refused(emulator, **settings)
    assert error.call == "cuInit"
    assert f"TC_EMULATOR_{next(iter(settings)).upper()}" in error.report


def test_default_device_is_an_h100(device):
    sm_count, major, minor = 16, 75, 76
    attributes = [device.query("cuDeviceGetAttribute", a, 0) for a in (sm_count, major, minor)]
    assert attributes == [132, 9, 0]
    assert refused(device.query, "cuDeviceGet", 1).status == Status.INVALID_DEVICE


def test_memory_calls_check_their_ranges(device):
    buffer = device.upload(WORDS)
    assert buffer.address % 256 == 0
    assert_array_equal(
        device.download(replace(buffer, address=buffer.address + 8, shape=(510,))), WORDS[2:]
    )
    assert refused(device.download, replace(buffer, shape=(513,))).status == Status.INVALID_VALUE
    copy = ("cuMemcpyHtoD_v2", c_uint64(buffer.address + 2047), b"ab", c_size_t(2))
    assert refused(device.call, *copy).status == Status.INVALID_VALUE
    assert refused(device.empty, 0, np.uint8).status == Status.INVALID_VALUE
    huge = ("cuMemAlloc_v2", (c_uint64 * 1)(), c_size_t(2**60))
    assert refused(device.call, *huge).status == Status.OUT_OF_MEMORY
    assert (
        refused(device.call, "cuMemFree_v2", c_uint64(buffer.address + 256)).status
        == Status.INVALID_VALUE
    )
    device.call("cuMemFree_v2", c_uint64(buffer.address))
    assert (
        refused(device.call, "cuMemFree_v2", c_uint64(buffer.address)).status
        == Status.INVALID_VALUE
    )


def test_unknown_function(device):
    assert refused(device.load, COUNT_THREADS.text, "absent").status == Status.NOT_FOUND


@pytest.mark.parametrize(
    ("line", "name", "is_legal"),
    [
        ("frobnicate.b32 %r0, %r1;", "frobnicate", False),
        ("add.sideways.s32 %r0, %t, %t;", "sideways", False),
        ("add.s32 %r0, %t, %undeclared;", "%undeclared", False),
        ("add.s32 %r0, %t;", "add", False),
        ("bra nowhere;", "nowhere", False),
        ("vabsdiff4.u32.u32.u32 %r0, %t, %t, %t;", "vabsdiff4", True),
        ("suq.width.b32 %r0, [%in];", "suq", True),
    ],
)
def test_instruction_is_refused_by_name(device, line, name, is_legal):
    program = ON_HOPPER.edited(count=line)
    assert is_legal != bool(ptxas_errors(program.text, program.target))
    report = refused(device.load, program.text, program.name).report
    assert report.startswith(ERROR_PREFIX)
    assert name in report
    assert program.line_of("count") in lines_in(report)


@pytest.mark.parametrize(
    ("target", "line"),
    [
        ("sm_75", "cp.async.commit_group;"),
        ("sm_70", "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%s];"),
        ("sm_80", "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%s], {%t};"),
        ("sm_89", "barrier.cluster.arrive;"),
        ("sm_90", "wgmma.fence.sync.aligned;"),
    ],
)
def test_instruction_newer_than_the_target(device, target, line):
    program = replace(COUNT_THREADS, target=target).edited(count=line)
    assert ptxas_errors(program.text, target)
    assert program.line_of("count") in lines_in(
        refused(device.load, program.text, program.name).report
    )


def test_target_newer_than_the_chip(emulator):
    assert "sm_90" in refused(ON_HOPPER.load, emulator(chip="sm_80")).report


def test_cut_off_text_is_refused(device):
    text = ON_HOPPER.text
    for length in range(0, text.rindex("}"), 7):
        refused(device.load, text[:length], ON_HOPPER.name)


# Each row is a launch at a limit, then the change that takes it beyond.
LAUNCH_LIMITS = {
    "threads": ("", {"block": 1024}, {"block": 1025}),
    "threads-in-all": ("", {"block": (32, 8, 4)}, {"block": (32, 11, 3)}),
    "block-z": ("", {"block": (1, 1, 64)}, {"block": (1, 1, 65)}),
    "empty-block": ("", {"block": 1}, {"block": (1, 0)}),
    "empty-grid": ("", {"grid": 1}, {"grid": 0}),
    "grid-x": ("", {"grid": 3}, {"grid": 2**31}),
    "grid-y": ("", {"grid": (1, 65535), "block": 1}, {"grid": (1, 65536)}),
    "grid-z": ("", {"grid": (1, 1, 3)}, {"grid": (1, 1, 65536)}),
    "maxntid": (".maxntid 64", {"block": (8, 8)}, {"block": 65}),
    "reqntid": (".reqntid 64", {"block": 64}, {"block": 32}),
    "cluster-divides-x": ("", {"grid": 4, "cluster": 2}, {"grid": 3}),
    "cluster-divides-y": ("", {"grid": (1, 4), "cluster": (1, 2)}, {"grid": (2, 3)}),
    "portable-cluster": ("", {"grid": 16, "cluster": 8}, {"cluster": 16}),
    "reqnctapercluster": (".reqnctapercluster 2", {"grid": 4, "cluster": 2}, {"cluster": 4}),
    "implied-cluster": (".reqnctapercluster 2", {"grid": 4}, {"grid": 3}),
    "explicitcluster": (".explicitcluster", {"grid": 2, "cluster": 2}, {"cluster": None}),
    "maxclusterrank": (".maxclusterrank 2", {"grid": 4, "cluster": 2}, {"cluster": 4}),
    "shared-without-opt-in": (
        "",
        {"shared_bytes": 48 * KIB - STATIC_SHARED_BYTES - KIB, "opt_in": False},
        {"shared_bytes": 48 * KIB - STATIC_SHARED_BYTES + 1},
    ),
}


@pytest.mark.parametrize("rule", LAUNCH_LIMITS)
def test_launch_limit(device, rule):
    directives, legal, beyond = LAUNCH_LIMITS[rule]
    program = replace(ON_HOPPER, directives=directives)
    error = refused(program.run, device, **legal | beyond)
    assert error.call.startswith("cuLaunchKernel")
    assert error.report.startswith(ERROR_PREFIX)
    # A refused launch leaves the context usable.
    threads = np.prod(legal.get("grid", 1)) * np.prod(legal.get("block", 32))
    assert program.run(device, **legal)[0] == threads


def test_cluster_of_16_needs_opt_in(device):
    function, out = ON_HOPPER.load(device), device.upload(0 * WORDS)
    arguments = [out, out, bytes(128), bytes(128)]
    device.call("cuFuncSetAttribute", function, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)
    refused(device.launch, function, arguments, grid=32, cluster=32)
    device.launch(function, arguments, grid=32, cluster=16)
    assert device.download(out)[0] == 32 * 32


def test_clusters_and_tensor_maps_need_hopper(emulator):
    device = emulator(chip="sm_89")
    assert refused(COUNT_THREADS.run, device, grid=2, cluster=2).call == "cuLaunchKernelEx"
    refused(device.tensor_map, device.upload(WORDS).address, MapType.UINT32, [512], [], [32])


@pytest.mark.parametrize("chip", SHARED_LIMITS)
def test_shared_memory_limit(emulator, chip):
    device, limit = emulator(chip=chip), SHARED_LIMITS[chip] * KIB
    max_shared_with_opt_in = 97
    assert device.query("cuDeviceGetAttribute", max_shared_with_opt_in, 0) == limit
    room = limit - STATIC_SHARED_BYTES
    assert refused(COUNT_THREADS.run, device, shared_bytes=room + 1).status == Status.INVALID_VALUE
    # The static arrays may be padded to their alignment.
    assert COUNT_THREADS.run(device, shared_bytes=room - KIB)[0] == 32


MAP = {"address": 0, "dtype": MapType.FLOAT16, "sizes": (64, 8), "strides": [128], "box": (16, 8)}


def of_rank(rank):
    return {
        "sizes": [16] * rank,
        "strides": [32 * 16**i for i in range(rank - 1)],
        "box": [16] + [1] * (rank - 1),
    }


INTERLEAVED = of_rank(3) | {"interleave": 2, "swizzle": 1}

# Each row is a legal change to MAP, then a further change that breaks the rule.
MAP_RULES = {
    "map-alignment": ({"misalign": 64}, {"misalign": 32}),
    "data-type": ({"dtype": MapType.FLOAT64, "strides": [512]}, {"dtype": 16}),
    "packed-types-need-blackwell": ({"dtype": MapType.UINT8}, {"dtype": 13}),
    "rank-zero": (of_rank(1), {"sizes": []}),
    "rank-six": (of_rank(5), of_rank(6)),
    "base-alignment": ({"address": 16}, {"address": 8}),
    "size-zero": ({"sizes": (64, 1)}, {"sizes": (64, 0)}),
    "size-limit": ({"sizes": (64, 2**32)}, {"sizes": (64, 2**32 + 1)}),
    "stride-multiple": ({"strides": [144]}, {"strides": [136]}),
    "stride-limit": ({"strides": [2**40 - 16]}, {"strides": [2**40]}),
    "box-zero": ({"box": (16, 1)}, {"box": (16, 0)}),
    "box-limit": ({"box": (16, 256)}, {"box": (16, 257)}),
    "inner-box-limit": ({"box": (256, 1)}, {"box": (264, 1)}),
    "inner-box-multiple": ({"box": (8, 8)}, {"box": (12, 8)}),
    "step-zero": ({"steps": (1, 1)}, {"steps": (1, 0)}),
    "step-limit": ({"steps": (1, 8)}, {"steps": (1, 9)}),
    "swizzle-32-width": ({"swizzle": 1, "box": (16, 8)}, {"box": (24, 8)}),
    "swizzle-64-width": ({"swizzle": 2, "box": (32, 8)}, {"box": (40, 8)}),
    "swizzle-128-width": ({"swizzle": 3, "box": (64, 8)}, {"box": (72, 8)}),
    "swizzle-enum": ({"swizzle": 3}, {"swizzle": 7}),
    "promotion-enum": ({"promotion": 3}, {"promotion": 4}),
    "fill-enum": ({"fill": 1}, {"fill": 2}),
    "nan-fill-needs-floats": ({"fill": 1}, {"dtype": MapType.UINT16}),
    "interleave-enum": (of_rank(3), {"interleave": 3}),
    "interleave-rank": ({}, {"interleave": 1}),
    "interleave-swizzle": (of_rank(3), INTERLEAVED | {"swizzle": 0}),
    "interleave-base": (of_rank(3) | {"address": 16}, INTERLEAVED),
    "interleave-stride": (of_rank(3) | {"strides": [48, 768]}, {"interleave": 2, "swizzle": 1}),
}


@pytest.mark.parametrize("rule", MAP_RULES)
def test_tensor_map_rule(device, rule):
    base = device.empty(4096, np.uint8).address

    def encode(fields):
        return device.tensor_map(**fields | {"address": base + fields["address"]})

    legal, broken = MAP_RULES[rule]
    assert any(encode(MAP | legal))
    error = refused(encode, MAP | legal | broken)
    assert error.status in (Status.INVALID_VALUE, Status.NOT_SUPPORTED)
    assert error.report.startswith(ERROR_PREFIX)


LOAD_BOX = Program(
    block=64,
    body=f"""
    @%first mbarrier.init.shared::cta.b64 [%bar], 1;
    bar.sync 0;
    {expect("%bar", 256)}
    @%first {TMA_LOAD} [%s], [%inMap, {{16, 1}}], [%bar];
    {wait("%bar", 0)}
    ld.shared.u32 %r0, [%sp];
    st.global.u32 [%outp], %r0;
    """,
)


def load_box(device, box, **options):
    def encode(address):
        return device.tensor_map(address, MapType.FLOAT32, (32, 16), [128], box, **options)

    return LOAD_BOX.run(device, maps=encode)[:64].reshape(2, 32)


def test_element_strides_skip_rows(device):
    expected = np.pad(WORDS.reshape(16, 32)[[1, 4], 16:], ((0, 0), (0, 16)))
    assert_array_equal(load_box(device, (32, 5), steps=(1, 3)), expected)


def test_nan_fill(device):
    box = load_box(device, (32, 2), fill=1)
    assert_array_equal(box[:, :16], WORDS.reshape(16, 32)[1:3, 16:])
    assert np.isnan(box[:, 16:].view(np.float32)).all()

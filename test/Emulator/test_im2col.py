"""The limits of TMA's im2col mode. CUTLASS's kernels check its loads, in test/Conformance."""

import numpy as np
import pytest
from hazards import report_of
from numpy.testing import assert_array_equal
from program import WORDS, Program, expect, wait

from support.driver import DriverError, MapType, Status

LOAD = "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
# Two images of 3 rows, 5 columns and 4 channels, padded by one column on the left.
MAP = {"sizes": (4, 5, 3, 2), "lower": (-1, 0), "upper": (-1, -1), "channels": 4, "pixels": 16}


def load(start, tap):
    return Program(
        block=64,
        body=f"""
        @%first mbarrier.init.shared::cta.b64 [%bar], 1;
        bar.sync 0;
        {expect("%bar", 256)}
        @%first {LOAD} [%s], [%inMap, {{{start}}}], [%bar], {{{tap}}};
        {wait("%bar", 0)}
        ld.shared.u32 %r0, [%sp];
        st.global.u32 [%outp], %r0;
        """,
    )


def test_a_load_runs_on_through_rows_and_images_into_zeros(device):
    def encode(address):
        return device.im2col_map(address, **MAP, steps=(1, 2, 1, 1))

    loaded = load("0, 1, 0, 0", "0, 1").run(device, maps=encode)[:64]
    padded = np.pad(WORDS[:120].reshape(2, 3, 5, 4), [(0, 1), (0, 0), (1, 0), (0, 0)])
    assert_array_equal(loaded.reshape(16, 4), padded[:, 1:3, 0:5:2].reshape(-1, 4)[1:17])


@pytest.mark.parametrize(
    ("start", "tap", "diagnosis"),
    [
        ("0, -2, 0, 0", "0, 0", "outside the bounding box"),
        ("0, 0, 2, 0", "0, 0", "outside the bounding box"),
        ("0, 0, 0, 0", "256, 0", "does not fit 8 bits"),
        ("1, 0, 0, 0", "0, 0", "misaligned"),
    ],
)
def test_a_bad_load_is_reported(device, start, tap, diagnosis):
    report = report_of(device, load(start, tap), maps=lambda at: device.im2col_map(at, **MAP))
    assert diagnosis in report


def test_a_tiled_map_is_no_im2col_map(device):
    def encode(address):
        return device.tensor_map(address, MapType.UINT32, [4] * 4, [16, 64, 256], [4, 4, 4, 1])

    assert "cuTensorMapEncodeIm2col" in report_of(device, load("0, 0, 0, 0", "0, 0"), maps=encode)


ROW = {"sizes": (4, 5, 2), "lower": (0,), "upper": (0,)}
VOLUME = {"sizes": (4, 5, 3, 3, 2), "lower": (0, 0, 0), "upper": (0, 0, 0)}

# Each row is a legal change to MAP, then a further change that breaks the rule.
RULES = {
    "rank": (ROW, {"sizes": (4, 5)}),
    "corner-1d": (ROW | {"lower": (-32768,)}, {"lower": (-32769,)}),
    "corner-2d": ({"upper": (0, 127)}, {"upper": (0, 128)}),
    "corner-3d": (VOLUME | {"lower": (0, 0, -16)}, {"lower": (0, 0, -17)}),
    "empty-box": ({"upper": (-5, 0)}, {"upper": (-6, 0)}),
    "channels": ({"channels": 256}, {"channels": 260}),
    "channel-bytes": ({}, {"channels": 6}),
    "pixels": ({"pixels": 1024}, {"pixels": 1025}),
    "step": ({"steps": (1, 8, 8, 1)}, {"steps": (1, 9, 8, 1)}),
}


@pytest.mark.parametrize("rule", RULES)
def test_map_rule(device, rule):
    address = device.empty(4096, np.uint8).address
    legal, broken = RULES[rule]
    assert any(device.im2col_map(address, **MAP | legal))
    with pytest.raises(DriverError) as failure:
        device.im2col_map(address, **MAP | legal | broken)
    assert failure.value.status == Status.INVALID_VALUE

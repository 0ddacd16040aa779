"""What torch-mlir, ONNX, TOSA and JAX export, unchanged, against each framework's result.

TC_FRONT_ENDS names a folder of NAME.mlir files. Its values/NAME.npz has the arguments in order,
and the result as "y".
"""

import os
from pathlib import Path

import numpy as np
import pytest

from support import tools

FOLDER = os.environ.get("TC_FRONT_ENDS")
NAMES = sorted(path.stem for path in Path(FOLDER).glob("*.mlir")) if FOLDER else ["none"]
pytestmark = pytest.mark.skipif(not FOLDER, reason="TC_FRONT_ENDS does not name the exports")

ERRORS = {
    # torch-mlir has cast its dynamic length to 1, so the program is invalid for this input.
    "torch_block_dyn": "sizes differ",
}


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("name", NAMES)
def test_an_export_gives_its_framework_s_result(name, chip):
    source = Path(FOLDER, f"{name}.mlir").read_text()
    values = dict(np.load(Path(FOLDER, "values", f"{name}.npz")))
    expected = values.pop("y")
    if name in ERRORS:
        with pytest.raises(tools.ToolError, match=ERRORS[name]):
            tools.run(source, chip, list(values.values()))
        return
    [result] = tools.run(source, chip, list(values.values())).results
    bound = (1e-2 if "f16" in name else 1e-5) * np.abs(expected).max()
    assert result.shape == expected.shape
    assert np.abs(result.astype(complex) - expected).max() <= bound

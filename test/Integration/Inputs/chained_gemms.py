"""Saves inputs for examples/chained_gemms.mlir in a folder, with NumPy's result."""

import sys

import numpy as np

random = np.random.default_rng(0)
x, w, v = (random.integers(-3, 4, shape) for shape in [(328, 264), (264, 200), (200, 64)])
hidden = np.maximum(x @ w, 0)
assert hidden.max() <= 2048, "f16 must hold it exactly"
for name, array in {"x": x, "w": w, "v": v, "y": hidden @ v}.items():
    np.save(f"{sys.argv[1]}/{name}.npy", array)

"""Writes a first corpus for tc-fuzz-npy into the folder named on the command line."""

import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for index, dtype in enumerate(["?", "i1", ">u4", "<i8", "f2", ">f4", "g", "c8", ">G", "V2"]):
    array = np.zeros((2, 1, 3)[: index % 4], dtype, order="CF"[index % 2])
    with open(folder / f"seed{index}.npy", "wb") as file:
        np.lib.format.write_array(file, array, (1 + index % 3, 0))

"""One command that proves and times the compiler on a GPU. See docs/gpu-kit.md."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
"""The checkout, or the folder that the archive was unpacked to."""

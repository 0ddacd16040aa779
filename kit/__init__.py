"""One command that proves and times the compiler on a GPU. See docs/gpu-kit.md."""

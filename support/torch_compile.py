"""What the tests of the `torch.compile` backend share. It needs PyTorch."""

import os
import subprocess
import sys
from typing import Any
from unittest import mock

import torch
from tc_mlir import _kernels
from tc_mlir._program import Generality, Program
from tc_mlir.torch import Report

from .paths import BUILD, ROOT


def build(model: Any, **options: Any) -> tuple[Any, Report]:
    """The compiled model, and the report that its first call fills in."""
    report = Report()
    options = {"fullgraph": True, "options": {"report": report}} | options
    return torch.compile(model, backend="tc", **options), report


def dynamic_at_once() -> Any:
    """A context in which no symbolic size is first tried as a static one."""

    def specialize(write: Any, *_: Any) -> Program:
        program = Program(Generality.ALL)
        write(program)
        return program

    return mock.patch.object(_kernels, "specialize", specialize)


def start_python(*arguments: Any, **variables: str) -> "subprocess.Popen[str]":
    """A process that can import this package and the built one. Its output is captured."""
    paths = os.pathsep.join(map(str, (ROOT, BUILD / "python")))
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": paths} | variables,
        stdout=subprocess.PIPE,
        text=True,
    )

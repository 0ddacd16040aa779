"""Runs PyTorch's own samples of its operators through the backend, and compares with eager mode.

    python -m support.operator_samples [--samples N] [--dtypes float32 ...] [OP ...]

With no arguments it runs every sample of every operator, which takes hours. To import those
samples changes PyTorch's global settings, so tests run this in a process of its own.
"""

import argparse
import random
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from tc_mlir.torch import Report
from torch._dynamo import lookup_backend
from torch.testing._comparison import default_tolerances
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_map, tree_map_only, tree_unflatten

from support.torch_compile import dynamic_at_once

DTYPES = ("float32", "float16", "bfloat16", "float64", "complex64", "int64", "uint8", "bool")

OPERATORS = {
    op.full_name: op
    for op in op_db
    # Their results differ from call to call.
    if "empty" not in op.name and not getattr(op, "has_nondeterministic_output", False)
}


def _widen(x: Any) -> Any:
    if not isinstance(x, torch.Tensor) or not (x.is_floating_point() or x.is_complex()):
        return x
    return x.to(torch.complex128 if x.is_complex() else torch.float64)


def _compare(ours: Any, theirs: Any, run_wide: Any) -> None:
    """By PyTorch's default tolerances, or else within four times eager's own distance from f64."""
    try:
        torch.testing.assert_close(ours, theirs, equal_nan=True)
    except AssertionError:
        for x, y, exact in zip(
            *(tree_flatten(z)[0] for z in (ours, theirs, run_wide())), strict=True
        ):
            tolerance: dict[str, float] = {}
            if isinstance(y, torch.Tensor) and _widen(y) is not y and y.numel():
                error = (_widen(y) - exact).abs().nan_to_num(0, 0, 0).max()
                unit = torch.finfo(y.dtype).eps * exact.abs().nan_to_num(0, 0, 0).max()
                rtol, atol = default_tolerances(y)
                tolerance = {"rtol": rtol, "atol": max(atol, 4 * float(max(error, unit)))}
            torch.testing.assert_close(x, y, equal_nan=True, **tolerance)


def _compile(function: Any, backend: str, is_dynamic: bool, options: dict[str, Any]) -> Any:
    """Dynamo would take most of the time, so only symbolic sizes go through it."""
    if is_dynamic:
        torch.compiler.reset()
        return torch.compile(function, backend=backend, dynamic=True, **options)

    def run(*tensors: Any) -> Any:
        returned: list[Any] = []

        def give_tensors(*given: Any) -> list[Any]:
            returned[:] = tree_flatten(function(*given))
            return [x for x in returned[0] if isinstance(x, torch.Tensor)]

        graph = torch.fx.Graph()
        arguments = (graph.placeholder(f"x{place}") for place in range(len(tensors)))
        graph.output(graph.call_function(give_tensors, tuple(arguments)))
        module = torch.fx.GraphModule({}, graph)
        made = iter(lookup_backend(backend)(module, list(tensors), **options)(*tensors))
        leaves, structure = returned
        leaves = [next(made) if isinstance(x, torch.Tensor) else x for x in leaves]
        return tree_unflatten(leaves, structure)

    return run


def check_sample(op: Any, sample: Any, is_dynamic: bool = False) -> bool:
    """Gives whether TC took all its nodes. It raises if what TC took changed the result."""
    leaves, structure = tree_flatten((sample.input, sample.args, sample.kwargs))
    places = [place for place, x in enumerate(leaves) if isinstance(x, torch.Tensor)]
    if any(leaves[place].layout != torch.strided for place in places):
        return False

    def run(*tensors: Any) -> Any:
        given = dict(zip(places, tensors, strict=True))
        first, rest, keywords = tree_unflatten(
            [*(dict(enumerate(leaves)) | given).values()], structure
        )
        # A view on its own would stay with PyTorch.
        return tree_map_only(torch.Tensor, torch.clone, op.op(first, *rest, **keywords))

    def call(function: Any, convert: Any = lambda x: x) -> Any:
        torch.manual_seed(0)
        return function(*(convert(leaves[place].detach().clone()) for place in places))

    def check(backend: str, **options: Any) -> None:
        with dynamic_at_once() if is_dynamic else nullcontext():
            ours = call(_compile(run, backend, is_dynamic, options))
        _compare(ours, call(run), lambda: tree_map(_widen, call(run, _widen)))

    report = Report()
    try:
        check("tc", options={"report": report})
    except Exception:
        # Some samples fail, or change, before a backend sees them.
        try:
            check("aot_eager")
        except Exception:
            return False
        raise
    return bool(report.taken) and not report.left


def _choose(items: list[Any], count: int | None, seed: int) -> list[Any]:
    return random.Random(seed).sample(items, min(count or len(items), len(items)))


def get_samples(op: Any, dtype: Any, count: int | None, seed: int = 0) -> Sequence[Any]:
    if dtype not in op.supported_dtypes("cpu"):
        return []
    torch.manual_seed(seed)
    return _choose(list(op.sample_inputs("cpu", dtype)), count, seed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("ops", nargs="*", metavar="OP", default=list(OPERATORS))
    add("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    add("--pairs", type=int, metavar="N", help="a random share of the operators with their dtypes")
    add("--samples", type=int, metavar="N", help="for each operator and dtype")
    add("--one-dtype", action="store_true", help="for each operator, the first that it supports")
    add("--seed", type=int, default=0)
    add("--dynamic", action="store_true", help="trace with symbolic sizes")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    pairs = [(name, dtype) for name in options.ops for dtype in options.dtypes]
    if options.one_dtype:
        supported = (
            x for x in pairs if OPERATORS[x[0]].supports_dtype(getattr(torch, x[1]), "cpu")
        )
        pairs = list(dict(reversed(list(supported))).items())
    counts, taken = Counter[str](), set()
    for name, dtype in _choose(pairs, options.pairs, options.seed):
        op = OPERATORS[name]
        for sample in get_samples(op, getattr(torch, dtype), options.samples, options.seed):
            try:
                is_taken = check_sample(op, sample, options.dynamic)
            except Exception as error:
                counts["failed"] += 1
                print(f"{name} in {dtype}: {sample.summary()}\n    {error!r:.600}", flush=True)
                continue
            counts["matched" if is_taken else "left to PyTorch"] += 1
            taken |= {name} if is_taken else set()
    print(f"Taken: {' '.join(sorted(taken))}")
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())))
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())

"""What is particular to NumPy, PyTorch, CuPy and JAX. None of the last three is imported."""

import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from . import _native, _tensors
from ._array import LEGACY_STREAM, Array
from ._dtypes import to_dtype
from ._memory import CPU, CUDA, MANAGED, Memory
from ._plan import Allocator


class FrameworkAdapter(NamedTuple):
    """The direct way to a framework's CUDA arrays. lib/Python/Module.cpp reads the first four."""

    table: object
    """DLPack's exchange table, or None."""
    read: Callable[[Any], Any]
    """Gives an array for the table to read or, without one, a capsule. It does not synchronise."""
    write: Callable[[Any], Any]
    stream: Callable[[int], int]
    """The current stream of a device, for want of a table."""
    allocator: Allocator
    """Its memory is ordered on that stream, so it may be dropped while kernels use it."""


def _framework_of(kind: type) -> str:
    roots = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if roots & {"jax", "jaxlib"}:
        return "jax"
    return min(roots & {"numpy", "torch", "cupy"}, default="")


def find_adapter(kind: type) -> FrameworkAdapter | None:
    maker = {"torch": _torch_adapter, "cupy": _cupy_adapter}.get(_framework_of(kind))
    return maker() if maker else None


@cache
def _torch_adapter() -> FrameworkAdapter:
    torch = sys.modules["torch"]
    read, write = _tensors.get_hooks()

    def allocator(like: Memory) -> Callable[[], Any]:
        dtype, device = getattr(torch, like.dtype.name), torch.device("cuda", like.device[1])
        return partial(torch.empty_strided, like.shape, like.strides, dtype=dtype, device=device)

    def stream(ordinal: int) -> int:
        return int(torch.cuda.current_stream(ordinal).cuda_stream)

    table = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    if _native.is_usable_table(table):
        return FrameworkAdapter(table, read, write, stream, allocator)
    export = torch.utils.dlpack.to_dlpack
    return FrameworkAdapter(
        None, lambda x: export(read(x)), lambda x: export(write(x)), stream, allocator
    )


@cache
def _cupy_adapter() -> FrameworkAdapter:
    cupy = sys.modules["cupy"]

    def export(array: Any) -> Any:
        # -1 asks for no synchronisation.
        return array.__dlpack__(stream=-1)

    def stream(ordinal: int) -> int:
        with cupy.cuda.Device(ordinal):
            return int(cupy.cuda.get_current_stream().ptr)

    def allocator(like: Memory) -> Callable[[], Any]:
        order, dtype = like.order, like.dtype.to_numpy()
        shape, back = like.permute(order).shape, [order.index(dim) for dim in range(like.rank)]

        def allocate() -> Any:
            with cupy.cuda.Device(like.device[1]):
                return cupy.empty(shape, dtype).transpose(back)

        return allocate

    return FrameworkAdapter(None, export, export, stream, allocator)


def borrow(array: Any, is_output: bool) -> Array:
    """Any array's memory. Work on a GPU array is ordered before that of the default stream."""
    framework = _framework_of(type(array))
    if is_output and (framework == "jax" or not hasattr(array, "__dlpack__")):
        raise TypeError(f"out must be a mutable array, not a {type(array).__name__}")
    if framework == "numpy" or not hasattr(array, "__dlpack__"):
        _refuse_richer_subclass(type(array))
        return _borrow_numpy(np.asarray(array), is_output)
    if framework == "torch":
        array = _tensors.get_hooks()[is_output](array).detach()

    is_on_gpu = array.__dlpack_device__()[0] in (CUDA, MANAGED)
    stream = {"stream": LEGACY_STREAM} if is_on_gpu else {}
    try:
        capsule = array.__dlpack__(**stream, max_version=(1, 3))
    except TypeError:
        capsule = array.__dlpack__(**stream)
    return Array(Memory.from_dlpack(_native.describe(capsule)), capsule)


def _refuse_richer_subclass(kind: type) -> None:
    """`np.asarray` keeps only the elements of a subclass, whatever else they came with."""
    if kind is np.ndarray or not issubclass(kind, np.ndarray):
        return
    if issubclass(kind, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; pass x.filled(value), or x.data")
    for protocol in ("__array_ufunc__", "__array_function__"):
        if getattr(kind, protocol) is not getattr(np.ndarray, protocol):
            raise TypeError(
                f"a {kind.__name__} has its own {protocol}, which TC would bypass; "
                "pass np.asarray(x) to compute on its bare elements"
            )


def _borrow_numpy(array: Any, is_output: bool) -> Array:
    """Not by DLPack, which NumPy refuses for the types of ml_dtypes."""
    dtype = to_dtype(array.dtype)
    if not array.dtype.isnative or any(stride % dtype.itemsize for stride in array.strides):
        if is_output:
            raise ValueError("out must have native byte order, and strides of whole elements")
        array = array.astype(dtype.to_numpy(), order="C")
    strides = tuple(stride // dtype.itemsize for stride in array.strides)
    read_only = not array.flags.writeable
    return Array(Memory(array.ctypes.data, (CPU, 0), dtype, array.shape, strides, read_only), array)


def give(result: Array, like: Any) -> Any:
    """`result` as an array of the same kind as `like`, if that kind has a way to take it."""
    if _framework_of(type(like)) == "numpy" or not hasattr(like, "__dlpack__"):
        memory = result.memory
        strides = tuple(stride * memory.dtype.itemsize for stride in memory.strides)
        buffer: Any = result.owner
        array = np.ndarray(memory.shape, memory.dtype.to_numpy(), buffer, strides=strides)
        return like.__array_wrap__(array) if isinstance(like, np.ndarray) else array
    if hasattr(like, "__array_namespace__"):
        return like.__array_namespace__().from_dlpack(result)
    root = _framework_of(type(like)) or type(like).__module__.partition(".")[0]
    take = getattr(sys.modules.get(root), "from_dlpack", None)
    if not take:
        return result
    # PyTorch cannot resize a storage that it has borrowed, as `resize_` and `out=` may ask.
    return take(result).clone() if root == "torch" and not result.memory.is_on_gpu else take(result)


class _AfterTorch(importlib.abc.MetaPathFinder):
    """Lets PyTorch be found as usual, and then registers our ops."""

    is_searching = False

    def find_spec(self, name: str, *_: Any, **__: Any) -> importlib.machinery.ModuleSpec | None:
        if name != "torch" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        loader: Any = spec and spec.loader
        if loader:
            execute = loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                importlib.import_module("tc_mlir.torch")

            loader.exec_module = execute_and_register
        return spec


def register_torch_ops() -> None:
    """Defines torch.ops.tc now, or as soon as the program imports PyTorch."""
    if sys.modules.get("torch"):
        importlib.import_module("tc_mlir.torch")
    else:
        sys.meta_path.insert(0, _AfterTorch())

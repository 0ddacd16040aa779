"""Devices and compiled functions, through the C interface of libtc.so."""

import ctypes
import json
import logging
import os
import threading
import warnings
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NoReturn

from . import _native
from ._errors import CompileError, DeviceError, EmulatorWarning

MAX_RANK = 8

Source = str | bytes
"""A program as text, or the contents of a file of text or bytecode."""


class Tensor(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("sizes", c_int64 * MAX_RANK))


class Parameter(ctypes.Structure):
    _fields_ = (
        ("type", c_char_p),
        ("element", c_char_p),
        ("rank", c_int32),
        ("in_place_argument", c_int32),
        ("sizes", c_int64 * MAX_RANK),
    )


class _Program(ctypes.Structure):
    """The start of TcProgram."""

    _fields_ = (
        ("version", c_int32),
        ("arguments", c_int32),
        ("results", c_int32),
        ("compute_capability", c_int32),
        ("chip", c_char_p),
        ("signature", c_char_p),
        ("parameters", POINTER(Parameter)),
        ("host_function", c_void_p),
        ("notes", c_char_p),
        ("ptx", c_char_p),
    )


_library = ctypes.CDLL(str(Path(__file__).parent / "lib/libtc.so"))
_library.tcLastError.restype = c_char_p
_library.tcGraphSize.restype = c_size_t
_library.tcFunctionQuery.restype = c_int64
_library.tcFunctionProgram.restype = POINTER(_Program)

_EXCEPTIONS = {1: ValueError, 2: CompileError, 3: DeviceError, 4: MemoryError, 5: KeyboardInterrupt}


def _last_message() -> str:
    return str(_library.tcLastError().decode(errors="replace")).removeprefix("error: ")


def raise_last_error() -> NoReturn:
    raise _EXCEPTIONS[_library.tcLastStatus()](_last_message())


def _check(status: int) -> None:
    if status:
        raise_last_error()


def _check_long_call(function: Any, *arguments: Any) -> None:
    _check(_native.call_interruptibly(lambda: function(*arguments)))


def finalize(owner: object, function: Any, *arguments: Any) -> None:
    """Calls `function` when `owner` dies, but not at exit, when the driver may be gone."""
    weakref.finalize(owner, function, *arguments).atexit = False


def _chip() -> bytes:
    """The chip to compile for, or nothing for the device's own."""
    return os.environ.get("TC_CHIP", "").encode()


class Device:
    """A GPU or the emulator. It stays open until the process ends."""

    def __init__(self, name: str) -> None:
        self.handle = c_void_p()
        _check(_library.tcDeviceOpen(name.encode(), byref(self.handle)))
        self.ordinal = int(name.partition(":")[2] or 0)
        self.is_emulator = name == "emulator"
        self._has_tensor_cores: dict[tuple[bytes, bytes], bool] = {}

    def has_tensor_cores(self, work: str) -> bool:
        """For "fft", or for GEMMs of the type that MLIR spells `work`."""
        # Each new question starts a thread and an MLIRContext.
        question = _chip(), work.encode()
        if question not in self._has_tensor_cores:
            answer = c_int()
            _check(_library.tcDeviceHasTensorCores(self.handle, *question, byref(answer)))
            self._has_tensor_cores[question] = bool(answer.value)
        return self._has_tensor_cores[question]

    def allocate(self, size: int) -> int:
        address = c_void_p()
        _check(_library.tcDeviceAllocate(self.handle, c_size_t(size), byref(address)))
        return address.value or 0

    def free(self, address: int) -> None:
        # This fails only after a fault, which has been reported already.
        _library.tcDeviceFree(self.handle, c_void_p(address))

    def upload(self, to: int, host: int, size: int) -> None:
        _check(_library.tcDeviceUpload(self.handle, c_void_p(to), c_void_p(host), c_size_t(size)))

    def download(self, host: int, source: int, size: int) -> None:
        addresses = c_void_p(host), c_void_p(source)
        _check(_library.tcDeviceDownload(self.handle, *addresses, c_size_t(size)))

    def copy(self, to: int, source: int, size: int, stream: int) -> None:
        addresses = c_void_p(to), c_void_p(source)
        _check(_library.tcDeviceCopy(self.handle, *addresses, c_size_t(size), c_void_p(stream)))

    def synchronize(self) -> None:
        with _capturing:
            _check(_library.tcDeviceSynchronize(self.handle))

    def hand_over(self, stream: int) -> None:
        """Makes `stream` wait for what is now on the default stream."""
        _check(_library.tcStreamWait(self.handle, c_void_p(stream), None))

    def is_idle(self) -> bool:
        """Whether the default stream has finished its work."""
        return bool(_library.tcStreamIsIdle(self.handle, None))

    def is_capturing(self, stream: int) -> bool:
        return bool(_library.tcStreamIsCapturing(self.handle, c_void_p(stream)))


_devices: dict[int | None, Device] = {}
_opening = threading.RLock()
_capturing = threading.RLock()
"""To wait for a whole device would spoil a capture on another thread."""


def _renew_locks() -> None:
    """A forked child lacks the threads that may hold them."""
    global _opening, _capturing
    _opening, _capturing = threading.RLock(), threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)


def get_device(ordinal: int | None = None) -> Device:
    """The GPU with this number, or the one for host arrays, which TC_DEVICE may name."""
    with _opening:
        if ordinal not in _devices:
            _devices[ordinal] = _open(ordinal)
        return _devices[ordinal]


def synchronize() -> None:
    """Waits for every GPU that TC has used.

    Raises:
        ValueError: If a `cf.assert` has failed in a kernel that this thread launched.
    """
    with _opening:
        devices = set(_devices.values())
    for device in devices:
        device.synchronize()


def _open(ordinal: int | None) -> Device:
    name = os.environ.get("TC_DEVICE") or "auto"
    is_emulated = name == "emulator" or (name == "auto" and not _library.tcHasGpu())
    if ordinal is None:
        kind, _, number = name.partition(":")
        if name not in ("auto", "emulator", "cuda") and not (kind == "cuda" and number.isdigit()):
            raise DeviceError(f"TC_DEVICE is '{name}'; expected auto, cuda, cuda:N or emulator")
        return get_device(int(number or 0))
    if not is_emulated:
        return Device(f"cuda:{ordinal}")
    if ordinal != 0:
        raise DeviceError(f"an array is on GPU {ordinal}, but the emulator is only GPU 0")
    if name == "auto":
        message = f"there is no GPU ({_last_message()}), so TC runs on its emulator, slowly"
        warnings.warn(message, EmulatorWarning, stacklevel=1)
    return Device("emulator")


_dead: deque[tuple[Device, c_void_p]] = deque()


def destroy_dead_functions() -> None:
    """Waits for their devices, which would spoil a capture. So no finaliser may do this."""
    with suppress(IndexError):
        while True:
            device, function = _dead.popleft()
            with _capturing:
                status = _library.tcDeviceSynchronize(device.handle)
            _library.tcFunctionDestroy(function)
            _check(status)


def _request(
    device: Device, source: Source, name: str
) -> tuple[c_void_p, bytes, c_size_t, bytes, bytes]:
    """The first arguments of the calls that take a program."""
    data = source.encode() if isinstance(source, str) else source
    return device.handle, data, c_size_t(len(data)), name.encode(), _chip()


def is_tuned(device: Device, source: Source) -> bool:
    """Whether `device` has a tuning record for each problem of the only function of `source`."""
    answer = c_int()
    _check_long_call(_library.tcFunctionIsTuned, *_request(device, source, ""), byref(answer))
    return bool(answer.value)


class Function:
    """A function of `source`, compiled or taken from the cache on disk, and loaded."""

    def __init__(self, device: Device, source: Source, name: str) -> None:
        if isinstance(source, str) and "\0" in source:
            raise ValueError("the program's text has a null character")
        self.handle = c_void_p()
        self.origin = device, source, name
        _check_long_call(
            _library.tcFunctionCompileBytes, *_request(*self.origin), byref(self.handle)
        )
        finalize(self, _dead.append, (device, self.handle))

        program = _library.tcFunctionProgram(self.handle).contents
        parameters: list[Parameter] = program.parameters[: program.arguments + program.results]
        self.arguments = parameters[: program.arguments]
        self.results = parameters[program.arguments :]
        self.signature: str = program.signature.decode()
        if program.notes:
            logging.getLogger("tc_mlir").info("%s", program.notes.decode(errors="replace"))

    @property
    def ptx(self) -> str:
        return str(_library.tcFunctionProgram(self.handle).contents.ptx.decode())

    def explain(self, tensors: "ctypes.Array[Tensor]") -> Any:
        """The cost report of a call with `tensors`, which are as a query leaves them."""
        report = c_char_p()
        _check_long_call(
            _library.tcFunctionExplain,
            *_request(*self.origin),
            tensors,
            len(tensors),
            byref(report),
        )
        return json.loads(report.value or b"")

    def tune(self, tensors: "ctypes.Array[Tensor]", stream: int, candidates: int) -> Any:
        """Records the fastest schedules for later compilations, and gives the trials."""
        report = c_char_p()
        options = len(self.arguments), c_void_p(stream), min(candidates, 2**31 - 1)
        _check_long_call(
            _library.tcFunctionTuneBytes, *_request(*self.origin), tensors, *options, byref(report)
        )
        return json.loads(report.value or b"")

    def query(self, tensors: "ctypes.Array[Tensor]") -> int:
        """Writes the results' sizes, and gives the bytes of workspace that a call needs."""
        size: int = _library.tcFunctionQuery(self.handle, tensors, c_int(len(tensors)))
        _check(size < 0)
        return size


class Graph:
    """A CUDA graph of one call of a decoded plan. It keeps the plan's `functions` loaded."""

    def __init__(
        self,
        plan: object,
        functions: Sequence[Function],
        addresses: tuple[int, ...],
        scalars: tuple[float, ...],
    ) -> None:
        with _capturing:
            self._handle = c_void_p(_native.capture(plan, addresses, scalars))
        self._functions = functions
        self._is_emulated = any(function.origin[0].is_emulator for function in functions)
        finalize(self, _library.tcGraphDestroy, self._handle)

    @property
    def launches(self) -> int:
        return int(_library.tcGraphSize(self._handle))

    def replay(self, stream: int) -> None:
        if self._is_emulated:
            _check_long_call(_library.tcGraphLaunch, self._handle, c_void_p(stream))
        else:
            _check(_library.tcGraphLaunch(self._handle, c_void_p(stream)))

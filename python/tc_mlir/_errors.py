"""What TC raises besides TypeError, ValueError and MemoryError."""


class Error(RuntimeError):
    """The base of TC's own exceptions."""


class CompileError(Error):
    """The compiler refused a program. The message is its diagnostic."""


class DeviceError(Error):
    """There is no such device, or its driver reported a failure."""


class EmulatorWarning(UserWarning):
    """There is no GPU, so kernels run on the emulator."""

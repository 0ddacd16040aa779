"""Short spellings of the driver's calls for streams, events and graphs."""

from contextlib import contextmanager
from ctypes import byref, c_size_t, c_uint64, c_ulonglong, c_void_p
from types import SimpleNamespace

import pytest
from program import Program

from support.driver import DriverError, MapType

DEFAULT, PER_THREAD = c_void_p(0), c_void_p(2)
GLOBAL, THREAD_LOCAL, RELAXED = range(3)

INCREMENT = Program(
    name="increment",
    body="""
    ld.global.u32 %r0, [%inp];
    add.u32 %r0, %r0, 1;
    st.global.u32 [%outp], %r0;
    """,
)


def refused(function, *arguments, **options):
    with pytest.raises(DriverError) as failure:
        function(*arguments, **options)
    return failure.value


class Streams:
    def __init__(self, device):
        self.device, self.call = device, device.call
        self.increment = INCREMENT.load(device)

    def make(self, name, *arguments):
        handle = c_void_p()
        self.call(name, byref(handle), *arguments)
        return handle

    def new(self, is_blocking=False):
        return self.make("cuStreamCreate", int(not is_blocking))

    def upload(self, *arrays):
        buffers = [self.device.upload(array) for array in arrays]
        self.call("cuCtxSynchronize")
        return buffers

    def launch(self, stream, source, target, function=None):
        """On 32 words. A tensor map's box is the first 64."""
        maps = [
            self.device.tensor_map(x.address, MapType.UINT32, (32, 16), [128], (32, 2))
            for x in (source, target)
        ]
        self.device.launch(function or self.increment, [source, target, *maps], stream=stream)

    def fill(self, stream, buffer, offset=0, size=128, value=0):
        place = c_uint64(buffer.address + offset)
        self.call("cuMemsetD8Async", place, value, c_size_t(size), stream)

    def copy(self, stream, source, target):
        places = c_uint64(target.address), c_uint64(source.address)
        self.call("cuMemcpyDtoDAsync_v2", *places, c_size_t(128), stream)

    def record(self, stream):
        event = self.make("cuEventCreate", 0)
        self.call("cuEventRecord", event, stream)
        return event

    def wait(self, stream, event):
        self.call("cuStreamWaitEvent", stream, event, 0)

    def order(self, before, after):
        self.wait(after, self.record(before))

    def begin(self, stream, mode=GLOBAL):
        self.call("cuStreamBeginCapture_v2", stream, mode)

    def end(self, stream):
        """Gives the executable graph, which outlives the one that it was made from."""
        graph = c_void_p()
        self.call("cuStreamEndCapture", stream, byref(graph))
        executable = self.make("cuGraphInstantiateWithFlags", graph, c_ulonglong(0))
        self.call("cuGraphDestroy", graph)
        return executable

    @contextmanager
    def capture(self, mode=GLOBAL):
        made = SimpleNamespace(stream=self.new())
        self.begin(made.stream, mode)
        yield made
        made.graph = self.end(made.stream)

    def replay(self, graph, stream=DEFAULT):
        self.call("cuGraphLaunch", graph, stream)

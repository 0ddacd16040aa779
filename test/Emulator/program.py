"""Wraps a few lines of PTX in a kernel, and makes faulty twins of it.

A line that ends in `// #tag` can be replaced, and looked for in a report, by its tag.
Every body starts with these registers set:

    %t, %first        the thread's index in its block, and whether that is 0
    %i                its index in the grid
    %in, %out         the two buffers; %inp and %outp point at their word %i
    %inMap, %outMap   two tensor maps (sm_90a only)
    %s, %sp           16 KiB of shared memory, and its word %t
    %bar              four mbarriers' worth of shared memory
"""

import functools
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from support.driver import MapType
from support.paths import cuda_tool

STATIC_SHARED_BYTES = 16384 + 32

# The default input: 16 rows of 32 distinct words. A tensor map's box is two rows.
WORDS = np.arange(1, 513, dtype=np.uint32)

TEMPLATE = """\
.version 8.4
.target {target}
.address_size 64

.visible .entry {name}(.param .u64 input, .param .u64 output,
    .param .align 64 .b8 inputMap[128], .param .align 64 .b8 outputMap[128])
{directives}
{{
    .shared .align 1024 .b8 tile[16384];
    .shared .align 8 .b64 barriers[4];
    .reg .pred %first, %p<4>;
    .reg .b16 %h<8>;
    .reg .b32 %t, %i, %s, %sp, %bar, %r<32>;
    .reg .b64 %in, %out, %inp, %outp, %inMap, %outMap, %d<8>;
    mov.u32 %t, %tid.x;
    setp.eq.u32 %first, %t, 0;
    mov.u32 %i, %ctaid.x;
    mov.u32 %s, %ntid.x;
    mad.lo.u32 %i, %i, %s, %t;
    ld.param.u64 %in, [input];
    ld.param.u64 %out, [output];
    mad.wide.u32 %inp, %i, 4, %in;
    mad.wide.u32 %outp, %i, 4, %out;
    mov.u32 %s, tile;
    mad.lo.u32 %sp, %t, 4, %s;
    mov.u32 %bar, barriers;
{maps}{body}
    ret; // #exit
}}
"""

MAPS = """\
    mov.u64 %inMap, inputMap;
    cvta.param.u64 %inMap, %inMap;
    mov.u64 %outMap, outputMap;
    cvta.param.u64 %outMap, %outMap;
"""


@functools.cache
def ptxas_errors(text, target):
    """What NVIDIA's assembler has against the text; empty if it is legal PTX."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernel.ptx")
        source.write_text(text)
        # This ptxas reads Volta's PTX but no longer generates code for it.
        arch = max(target, "sm_75")
        command = [cuda_tool("ptxas"), "-O0", f"-arch={arch}", "-o", os.devnull, source]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stderr if result.returncode else ""


@dataclass(frozen=True)
class Program:
    body: str
    name: str = "probe"
    target: str = "sm_90a"
    directives: str = ""
    block: int | tuple = 32
    grid: int | tuple = 1
    cluster: int | tuple | None = None

    @property
    def text(self):
        return TEMPLATE.format(**vars(self), maps=MAPS if self.target == "sm_90a" else "")

    def edited(self, **lines):
        """A twin with each tagged line replaced. Line numbers stay as they are."""
        body = self.body
        for tag, line in lines.items():
            body, count = re.subn(rf"(?m)^.*// #{tag}$", f"    {line} // #{tag}", body)
            assert count == 1, tag
        return replace(self, body=body)

    def line_of(self, tag):
        return self.text.count("\n", 0, self.text.index(f"// #{tag}\n")) + 1

    def load(self, device):
        assert not ptxas_errors(self.text, self.target)
        return device.load(self.text, self.name)

    def run(self, device, data=WORDS, output=None, *, maps=None, **launch):
        """Returns the output buffer, which starts as `output` or as 512 zero words.

        `maps` makes a tensor map from a buffer's address.
        """
        function = self.load(device)
        buffers = [device.upload(x) for x in (data, 0 * WORDS if output is None else output)]
        encoded = [bytes(128)] * 2
        if "Map" in self.body:
            maps = maps or (
                lambda at: device.tensor_map(at, MapType.UINT32, (32, 16), [128], (32, 2))
            )
            encoded = [maps(buffer.address) for buffer in buffers]
        shape = {"grid": self.grid, "block": self.block, "cluster": self.cluster}
        device.launch(function, [*buffers, *encoded], **shape | launch)
        return device.download(buffers[1])


def wait(barrier, parity):
    """One line that spins until the phase with this parity is complete."""
    return (
        f"{{ .reg .pred ok; spin: mbarrier.try_wait.parity.shared::cta.b64 ok, [{barrier}], "
        f"{parity}; @!ok bra spin; }}"
    )


def expect(barrier, size):
    return f"@%first mbarrier.arrive.expect_tx.shared::cta.b64 _, [{barrier}], {size};"


TMA_LOAD = "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
TMA_STORE = "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group"

"""The process outlives whatever happens in a call: Ctrl-C, forks, deep programs and full disks."""

import subprocess

import pytest

from support.paths import BUILD, cuda_tool

EMULATOR = {"TC_DEVICE": "emulator", "TC_CACHE_DIR": ""}
MOCK_GPU = {"LD_LIBRARY_PATH": str(BUILD / "test/mock"), "TC_CACHE_DIR": ""}

# Each of the two slow calls takes many seconds if nothing stops it.
PRELUDE = '''
import os, signal, threading, time
signal.alarm(100)
signal.signal(signal.SIGINT, signal.default_int_handler)
ones = np.ones((16, 16), "f2")

def check():
    assert (tc.matmul(ones, ones) == 16).all()

def prepare_launch():
    gemm = tc.compile("""
    func.func @f(%a: tensor<?x1024xf16>, %b: tensor<1024x?xf16>) -> tensor<?x?xf16> {
      %y = tc.matmul %a, %b : (tensor<?x1024xf16>, tensor<1024x?xf16>) -> tensor<?x?xf16>
      return %y : tensor<?x?xf16>
    }""")
    a = np.ones((8192, 1024), "f2")
    return lambda: gemm(a, a.reshape(1024, -1))

def prepare_compilation():
    T = "tensor<64x64xf32>"
    body = "".join(f"%x{i + 1} = math.sin %x{i} : {T}\\n" for i in range(150))
    return lambda: tc.compile(f"func.func @f(%x0: {T}) -> {T} {{ {body} return %x150 : {T} }}")
'''


def test_ctrl_c_stops_a_launch(python):
    code = """
from support.cuda_arrays import launches
launch = prepare_launch()
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    launch()
except KeyboardInterrupt:
    print(len(launches()), "launches ended")
check()
"""
    done = python(PRELUDE + code, **EMULATOR)
    assert (done.stdout, done.stderr) == ("0 launches ended\n", "")


def test_ctrl_c_stops_a_compilation(python, tmp_path):
    code = """
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    prepare_compilation()()
except KeyboardInterrupt:
    print("stopped")
"""
    assert (
        python(PRELUDE + code, **EMULATOR | {"TC_CACHE_DIR": str(tmp_path)}).stdout == "stopped\n"
    )
    assert not list(tmp_path.iterdir())


def test_ctrl_c_ends_ptxas(python, tmp_path):
    ptxas, pid = tmp_path / "ptxas", tmp_path / "pid"
    ptxas.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && exit\necho $$ > "{pid}"\n'
        "kill -INT $PPID; exec sleep 200\n"
    )
    ptxas.chmod(0o755)
    code = f"""
try:
    check()
except KeyboardInterrupt:
    while os.path.exists("/proc/" + open("{pid}").read().strip()):
        time.sleep(0.01)
    print("stopped")
os.environ["TC_PTXAS"] = ""
check()
"""
    assert python(PRELUDE + code, **MOCK_GPU, TC_PTXAS=str(ptxas)).stdout == "stopped\n"


def test_a_programs_own_handler_lets_the_call_finish(python):
    code = """
signal.signal(signal.SIGINT, lambda *_: None)
def press():
    while True:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.01)
threading.Thread(target=press, daemon=True).start()
check()
os._exit(0)
"""
    python(PRELUDE + code, **EMULATOR)


FORK = """
if os.fork() == 0:
    signal.alarm(60)
    try:
        check()
        print("worked", flush=True)
    except tc.DeviceError as error:
        print(error, flush=True)
    os._exit(0)
os._exit(os.wait()[1] != 0)
"""


@pytest.mark.parametrize("call", ["prepare_launch()", "prepare_compilation()"])
def test_a_fork_during_a_call(python, call):
    code = f"threading.Thread(target={call}).start()\ntime.sleep(0.5)"
    assert "this process was forked" in python(PRELUDE + code + FORK, **EMULATOR).stdout


def test_a_fork_between_calls(python):
    code = PRELUDE + "check()" + FORK
    assert python(code, **EMULATOR).stdout == "worked\n"
    assert "this process was forked" in python(code, **MOCK_GPU, TC_PTXAS="").stdout


def test_deep_programs_on_a_small_stack(python):
    code = """
def compile_nested(depth):
    attribute = "[" * depth + "]" * depth
    head = f"func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> attributes {{a.b = {attribute}}}"
    try:
        print(tc.compile(head + "{ return %x : tensor<4xf32> }").signature)
    except tc.CompileError as error:
        print(error)

import threading
threading.stack_size(256 << 10)
for depth in (990, 100_000):
    thread = threading.Thread(target=compile_nested, args=(depth,))
    thread.start()
    thread.join()
"""
    compiled, refused = python(code, **EMULATOR).stdout.splitlines()
    assert compiled == "(tensor<4xf32>) -> tensor<4xf32>"
    assert "nested more than 1000 levels" in refused


def test_an_allocation_that_fails_in_mlir(python):
    text = b"""func.func private @f() attributes {a.b = dense_resource<w> : tensor<2xf32>}
    {-# dialect_resources: { builtin: { w: "0x400000000000803F00000040" } } #-}"""
    command = [BUILD / "bin/tc-opt", "--emit-bytecode"]
    good = subprocess.run(command, input=text, capture_output=True, check=True).stdout
    # As varints, the alignment of 64 and the size of 8, and then padding. The reader checks only
    # the low 32 bits of the alignment.
    huge = ((2**32 + 64) << 5 | 16).to_bytes(5, "little")
    bad = good.replace(b"\x81\x11" + b"\xcb" * 4, huge + b"\x11")
    assert bad != good
    code = f"""
try:
    tc.compile({bad!r})
except tc.CompileError as error:
    print(error)
check()
"""
    assert python(PRELUDE + code, **EMULATOR).stdout == "out of memory\n"


def test_no_room_for_files(python, tmp_path):
    code = """
import resource
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
try:
    check()
except tc.CompileError as error:
    print(error)
os.environ["TC_PTXAS"] = ""
check()
"""
    settings = MOCK_GPU | {"TC_CACHE_DIR": str(tmp_path), "TC_PTXAS": str(cuda_tool("ptxas"))}
    assert "File too large" in python(PRELUDE + code, **settings).stdout
    assert not list(tmp_path.iterdir())

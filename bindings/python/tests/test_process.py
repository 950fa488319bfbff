"""The calling process changes no result, and loses no memory."""

import ctypes
import ctypes.util
import gc
import os
import pickle
import platform
import subprocess
import sys
import weakref

import ipujit
import numpy as np
import pytest

X = np.full(1000, 1.0625, np.float32)
KEEP = ".globl f\nf: exitz $mzero"
on_glibc_x86 = pytest.mark.skipif(
    (platform.libc_ver()[0], platform.machine()) != ("glibc", "x86_64"), reason="sets MXCSR"
)


def run_alone(script, *arguments, **variables):
    """What a script prints in a new process."""
    start = "import os, signal, sys, threading, time, numpy as np, ipujit\nif True:"
    command = [sys.executable, "-W", "ignore", "-c", start + script, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | variables, check=False
    )
    return done.stdout + done.stderr


@on_glibc_x86
@pytest.mark.parametrize("mxcsr", [0x3F80, 0x5F80, 0x9FC0])
def test_the_floating_point_mode_is_ignored_and_kept(mxcsr):
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    x, denormal = np.float32([1.01, 1.12, -1.01]), np.uint32(1).view(np.float32)
    keep = ipujit.assemble(KEEP, vertex="struct F : Vertex { InOut<float> a, b; };")["f"]
    usual, unusual, after = ((ctypes.c_uint32 * 8)() for _ in range(3))
    libm.fegetenv(usual)
    unusual[:] = [*usual[:7], mxcsr]
    libm.fesetenv(unusual)
    try:
        rounded, (a, b) = ipujit.cast(x, "1-4-3"), keep(denormal, 0.7)
        libm.fegetenv(after)
    finally:
        libm.fesetenv(usual)
    assert rounded.tolist() == [1, 1.125, -1]
    assert (a.view(np.uint32), b.view(np.uint32)) == (1, 0x3F333333)
    assert after[7] & ~0x3F == mxcsr


def test_forked_children_draw_their_own_noise():
    script = """
    x, kernel = np.full(1000, 1.0625, "f4"), ipujit.bundled["CastToGfloat16Sr<float, float>"]
    for child in [False, True, True]:
        if not child or os.fork() == 0:
            for noisy in (ipujit.cast(x, "1-4-3", round="sr"), kernel(x, 4, 3)):
                print(noisy.tobytes().hex(), flush=True)
            if child:
                os._exit(0)
        if child:
            os.wait()
    """
    lines = run_alone(script).split()
    assert len(lines) == len(set(lines)) == 6


@pytest.mark.parametrize("delay", [0, 0.0005, 0.002, 0.01, 0.05])
def test_a_fork_during_a_first_call_does_not_hang(delay):
    script = """
    def calls():
        ipujit.cast([np.float32(1)] * 1000, "1-4-3")
        ipujit.bundled["Doz"](np.uint32([2]), np.uint32([1]))
    threading.Thread(target=calls).start()
    time.sleep(float(sys.argv[1]))
    if os.fork() == 0:
        signal.alarm(30)
        calls()
        os._exit(0)
    print(os.wait()[1])
    """
    assert run_alone(script, delay) == "0\n"


def test_only_a_given_seed_repeats_noise():
    fresh = ipujit.bundled["CastToGfloat16Sr<float, float>"]
    for kernel, repeats in [(fresh, False), (fresh.with_options(seed=0), True)]:
        for copy in (kernel, kernel.with_options(threads=1), pickle.loads(pickle.dumps(kernel))):
            assert np.array_equal(copy(X, 4, 3), copy(X, 4, 3)) == repeats


def test_a_tile_refuses_a_kernel_whose_options_it_would_ignore():
    kernel = ipujit.bundled["CastToGfloat16Sr<float, float>"]
    for options in [{"seed": 1}, {"fp": "nanoo"}]:
        with pytest.raises(ipujit.InputError, match="set them there"):
            ipujit.Tile(ipujit.bundled).bind(kernel.with_options(**options), X, 4, 3)
        tile = ipujit.Tile(ipujit.bundled, **options)
        for suitable in (kernel, kernel.with_options(**options)):
            tile.bind(suitable, X, 4, 3)


def test_a_dropped_program_is_freed_at_once():
    program = ipujit.assemble(KEEP, vertex="struct F : Vertex {};")
    kernel = program["f"]
    assert kernel is program["f"]
    assert kernel.program == program
    assert kernel.program["f"]() == ()
    alive = [weakref.ref(program), weakref.ref(kernel.program)]
    gc.disable()
    try:
        del program, kernel
        assert [reference() for reference in alive] == [None, None]
    finally:
        gc.enable()


def test_a_cycle_through_a_kernel_is_collected():
    program = ipujit.assemble(KEEP, vertex="struct F : Vertex {};")
    program.favourite = ipujit.Kernel(program, "f")
    alive = weakref.ref(program)
    del program
    gc.collect()
    assert alive() is None


def leaks(folder, also="pass"):
    """The measures of memory that grow in each third of some rounds of load, call and drop.

    A leak does, where a cache or a pool that grows once does not. IPUJIT_ROUNDS sets their number.
    """
    script = f"""
    import ctypes, gc, mmap
    class Heap(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]
    libc, kept = ctypes.CDLL(None), []
    libc.mallinfo2.restype = Heap
    def measures_after(rounds):
        for _ in range(rounds):
            program = ipujit.load(sys.argv[1] + "/scale.S", vertex=sys.argv[1] + "/scale.cpp")
            assert program["Scale"](np.float32([1]), 2) == 2
            {also}
        gc.collect()
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        lines = map(str.split, open("/proc/self/status"))
        resident = 1024 * sum(int(line[1]) for line in lines if line[0] in ("RssAnon:", "VmSwap:"))
        _, _, _, _, mapped, _, _, in_use, _, _ = libc.mallinfo2().counts
        return resident, mapped + in_use, sys.getallocatedblocks()
    third = int(os.environ.get("IPUJIT_ROUNDS", 300)) // 3
    growth = np.diff([measures_after(rounds) for rounds in (20, third, third, third)], axis=0)
    assert growth[:, 0].sum() < 5_000_000, growth
    allowed_a_round = dict(pages=1000, heap=50, objects=0.5)
    for (name, allowed), least in zip(allowed_a_round.items(), growth.min(axis=0)):
        if least > allowed * third:
            print(name)
    """
    return run_alone(script, folder).splitlines()


counts_the_heap = pytest.mark.skipif(
    sys.platform != "linux" or not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="needs glibc"
)


@counts_the_heap
def test_rounds_of_load_call_and_drop_leave_memory_flat(folder):
    assert leaks(folder) == []


@counts_the_heap
def test_small_leaks_would_be_noticed(folder, monkeypatch):
    monkeypatch.delenv("IPUJIT_ROUNDS", raising=False)
    leak = "libc.malloc(100); kept.append(mmap.mmap(-1, 1, mmap.MAP_PRIVATE)); kept[-1][0] = 1"
    assert leaks(folder, leak) == ["pages", "heap", "objects"]


def test_a_short_input_is_refused_at_its_load(scale):
    assert scale(X[:3], 2).tolist() == [2.125] * 3
    with pytest.raises(ipujit.RunError, match=r"`out\[3\]` depends on a load") as caught:
        scale(X[:3], 2, out=10)
    assert caught.value.line == 21


def test_a_vertex_refuses_a_tile_of_another_program(scale):
    vertex = ipujit.Tile(scale.program).bind(scale, X, 2)
    with pytest.raises(ipujit.Error, match="another module"):
        ipujit.Tile(ipujit.bundled).launch(vertex)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_path_need_not_be_utf_8(folder):
    moved = folder.rename(folder.with_name(os.fsdecode(b"\xff")))
    program = ipujit.load(moved / "scale.S", vertex=moved / "scale.cpp")
    assert program["Scale"](X[:1], 2) == 2.125


def test_a_bad_cpu_level_is_named():
    assert "IPUJIT_CPU: `sse` is not one of" in run_alone(" pass", IPUJIT_CPU="sse")

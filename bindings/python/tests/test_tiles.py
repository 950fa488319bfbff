import signal
import threading

import ipujit
import numpy as np
import pytest

PROGRAM = ipujit.assemble(
    """
    .globl start, after, stray, __runCodelet_Spin
    start: add $m0, $m0, 10
           call $lr, ask
    after: add $m0, $m0, 1
           trap 3
           exitnz $m0
    stray: ld32 $m0, $mzero, 0
    __runCodelet_Spin:
           bri __runCodelet_Spin
    """,
    vertex="struct Spin : Vertex { int unused; };",
    host_functions="ask",
)
FOR_EVER = 2**60


def started(function="start", engine="jit", **registers):
    tile = ipujit.Tile(PROGRAM, engine=engine)
    tile.call(function, **registers)
    return tile


@pytest.mark.parametrize("engine", ["jit", "interp"])
def test_each_stop_can_be_resumed(engine):
    tile, after = started(engine=engine, context=2, m0=-5), PROGRAM.address("after")
    assert tile.step() == ("budget", None, 2, after - 4)
    assert tile.run() == ("host_call", "ask", 2, after)
    assert tile.register("$M0", 2) == 5
    snapshot = tile.snapshot()
    tile.set_register("m0", 41, context=2)
    tile.add_breakpoint(after + 4)
    assert tile.run().reason == "breakpoint"
    assert tile.run()[:2] == ("trap", 3)
    assert "<source>:6" in tile.explain()
    assert tile.run() == ("exit", True, None, None)
    assert (tile.register("m0", 2), tile.instructions, tile.explain()) == (42, 5, None)
    tile.restore(snapshot)
    assert tile.remove_breakpoint(after + 4)
    assert (tile.run().reason, tile.register("m0", 2)) == ("trap", 6)


def test_a_fault_is_a_stop():
    tile = started("stray")
    assert tile.run() == ("fault", None, 0, PROGRAM.address("stray"))
    assert "ld32" in tile.explain()


def test_memory_and_state_are_read_as_written():
    tile = ipujit.Tile(PROGRAM, fp="nanoo", seed=1)
    address = tile.free_memory.start
    tile.write(address, np.array([[1, 2], [3, 4]], ">u2").T)
    tile.write(address + 8, b"\xff\0")
    assert tile.read(address, 5, ">u2").tolist() == [1, 3, 2, 4, 255]
    assert tile.read(address, 3).tobytes() == b"\1\0\3"
    assert tile.csr("FP_ICTL", ipujit.SUPERVISOR) == 1 << 20
    tile.set_csr("TAS", 7, 1)
    tile.weights = range(64)
    assert (tile.register("tas", 1), tile.register("cwei9", 3), tile.weights[5]) == (7, 9, 5)
    assert tile.register("prng0") != ipujit.Tile(PROGRAM).register("prng0")


def test_a_hook_sees_stores_and_can_stop_or_raise(scale):
    tile, seen = ipujit.Tile(scale.program), []
    vertex = tile.bind(scale, np.float32([1, 2]), factor=2, within=tile.free_memory[999:])
    assert vertex.memory.start >= tile.free_memory[999]
    tile.write_field(vertex, "in_", np.float32([3, 4]))
    [out] = vertex.addresses("out")
    tile.launch(vertex)
    assert tile.run(hook=seen.append, watch=out).reason == "exit"
    assert [access[:3] for access in seen] == [("store", address, 4) for address in out[::4]]
    assert tile.read_field(vertex, "out").tolist() == [6, 8]
    tile.launch(vertex)
    assert tile.run(hook=lambda access: True).reason == "interrupt"
    with pytest.raises(ipujit.RunError, match="the tile is in use"):
        tile.run(hook=lambda access: tile.step())
    assert tile.run().reason == "exit"


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_gives_each_stop_in_order(threads):
    tiles = [started("after" if number % 2 else "start", m0=number) for number in range(8)]
    stops = ipujit.run_tiles(tiles, threads=threads)
    assert [stop.reason for stop in stops] == ["host_call", "trap"] * 4
    assert [tile.register("m0") for tile in tiles] == [10, 2, 12, 4, 14, 6, 16, 8]


def test_another_thread_interrupts():
    tile = started("Spin")
    threading.Timer(0.05, tile.interrupt).start()
    assert tile.run(FOR_EVER).reason == "interrupt"


@pytest.mark.parametrize(
    "endless",
    [
        lambda: started("Spin").run(FOR_EVER),
        lambda: ipujit.run_tiles([started("Spin") for _ in range(5)], FOR_EVER),
        lambda: PROGRAM["Spin"].with_options(budget=FOR_EVER)(0),
        lambda: PROGRAM["Spin"].with_options(budget=FOR_EVER, engine="verify")(0),
    ],
)
def test_ctrl_c_works_and_other_threads_run(endless):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        endless()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda tile: tile.read(0, 4), "not within tile memory"),
        (lambda tile: tile.read(tile.free_memory[0], 2**62, "f"), "not within tile memory"),
        (lambda tile: tile.register("m16"), "`m16` is not a register"),
        (lambda tile: tile.register("m0", 7), "there is no context 7"),
        (lambda tile: tile.set_register("m0", 2**32), "does not fit the 32 bits"),
        (lambda tile: tile.set_register("m0", -(2**31) - 1), "does not fit the 32 bits"),
        (lambda tile: tile.add_breakpoint(1), "no bundle starts at 0x1"),
        (lambda tile: tile.run(watch=range(4)), "no `hook`"),
        (lambda tile: tile.restore(ipujit.Tile(ipujit.bundled).snapshot()), "another program"),
        (lambda tile: ipujit.run_tiles([tile, tile]), "twice"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ipujit.Error, match=words):
        call(started())


def test_the_chip_is_left_to_the_host():
    source = """
    .supervisor
    .globl start
    start: .long 0x78000005
           get $m0, 3
           add $m0, $m0, 1
           put 0xa0, $m0
           br $lr
    """
    tile = ipujit.Tile(ipujit.assemble(source))
    tile.call("start", ipujit.SUPERVISOR)
    assert tile.run()[:2] == ("exchange", 0x78000005)
    with pytest.raises(ipujit.Error, match="has not just read a CSR"):
        tile.answer(41)
    assert tile.run()[:2] == ("csr_read", 3)
    tile.answer(41)
    assert tile.run()[:2] == ("csr_write", (0xA0, 42))
    assert tile.run().reason == "exit"


def test_code_can_be_patched():
    patched, other = started(), started()
    start = patched.register("pc")
    patched.write(start, patched.read(start, 1, np.uint32) + 5)
    assert patched.run().reason == other.run().reason == "host_call"
    assert (patched.register("m0"), other.register("m0")) == (15, 10)

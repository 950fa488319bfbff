import gc
import sys

import heat
import ipujit
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

PROGRAM = ipujit.assemble("double: ld32 $m1, $m0, 0\n shl $m1, $m1, 1\n st32 $m1, $m0, 0\n br $lr")
AT = 0x90000


def view(shape=(4, 6), dtype=np.int32):
    return ipujit.Tile(PROGRAM).view(AT, shape, dtype)


def test_a_view_is_the_memory_itself():
    tile = ipujit.Tile(PROGRAM)
    words, before = tile.view(AT, (2, 2), np.int32), tile.snapshot()
    words[1, 0] = 21
    tile.call("double", m0=AT + 8)
    assert tile.run().reason == "exit"
    assert words.tolist() == [[0, 0], [42, 0]]
    assert tile.view(AT + 8, 2).tolist() == [42, 0]
    assert tile.view(AT + 7, (), np.uint16) == 42 << 8
    tile.restore(before)
    assert not words.any()


def test_a_view_keeps_its_tile_alive_and_no_longer():
    tile = ipujit.Tile(PROGRAM)
    references = sys.getrefcount(tile)
    part = tile.view(AT, 1000)[::2]
    assert sys.getrefcount(tile) == references + 1
    del part
    assert sys.getrefcount(tile) == references
    part = tile.view(AT, 1000)[::2]
    part[:] = 7
    del tile
    gc.collect()
    others = [view(1000, np.uint8) for _ in range(8)]
    assert (part == 7).all() and not np.any(others)


CHANGING = ipujit.assemble(
    """
    one:   setzi $m0, 1
           br $lr
    two:   setzi $m0, 2
           br $lr
    later: st32 $m0, $sp, 0
           bri one
    """
)


def result(tile, function):
    tile.call(function)
    assert tile.run().reason == "exit"
    return tile.register("m0")


@pytest.mark.parametrize("engine", ["jit", "interp"])
@pytest.mark.parametrize("address", [CHANGING.address("one"), 0x70000])
def test_code_that_is_written_through_a_view_runs(engine, address):
    tile, other = ipujit.Tile(CHANGING, engine=engine), ipujit.Tile(CHANGING)
    code = tile.view(address, 2, np.uint32)
    one, two = (other.view(CHANGING.address(name), 2, np.uint32) for name in ["one", "two"])
    for words, expected in [(one, 1), (two, 2), (one, 1)]:
        code[:] = words
        assert [result(tile, address) for _ in range(3)] == [expected] * 3
    before = tile.snapshot()
    ipujit.Exchange([(two, code)]).run()
    assert (result(tile, address), result(other, "one")) == (2, 1)
    tile.restore(before)
    assert result(tile, address) == 1
    code[:] = two
    tile.call(address)
    ipujit.run_tiles([tile])
    assert tile.register("m0") == 2


def test_a_hook_may_write_code_through_a_view():
    tile = ipujit.Tile(CHANGING)
    code = tile.view(CHANGING.address("one"), 4, np.uint32)
    tile.call("later")
    assert tile.run(hook=lambda access: code.put(0, code[2])).reason == "exit"
    assert tile.register("m0") == 2


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.int32, np.int64])
@pytest.mark.parametrize("threads", [1, 3])
def test_copies_do_what_numpy_does_with_the_old_values(random, dtype, threads):
    def part(shape):
        """Any strided part of a cube that has this shape."""
        order, slices = random.permutation(3), []
        for length in shape:
            step = random.integers(1, 3)
            start = random.integers(8 - (length - 1) * step)
            slices.append(slice(start, start + (length - 1) * step + 1, step))
        flips = tuple(np.flatnonzero(random.random(3) < 0.3))
        return lambda cube: np.flip(cube.transpose(order)[tuple(slices)], flips)

    cubes = [view((8, 8, 8), dtype) for _ in range(5)]
    for _ in range(40):
        shapes = random.integers(1, 5, (len(cubes), 3))
        moves = [(random.integers(5), part(it), to, part(it)) for to, it in enumerate(shapes)]
        pairs = [(source(cubes[at]), target(cubes[to])) for at, source, to, target in moves]
        exchange = ipujit.Exchange(pairs, threads=threads)
        for _ in range(2):
            old = random.integers(250, size=(5, 8, 8, 8)).astype(dtype)
            expected = old.copy()
            for at, source, to, target in moves:
                cubes[to][...] = old[to]
                target(expected[to])[...] = source(old[at])
            exchange.run()
            assert_array_equal(cubes, expected)


def test_one_source_reaches_many_tiles():
    source, targets = view(6), [view() for _ in range(4)]
    source[:] = range(6)
    rows = np.broadcast_to(source, (4, 6))
    ipujit.Exchange([(source[:0], source[:0]), *((rows, it) for it in targets)]).run()
    assert_array_equal(targets, np.broadcast_to(range(6), (4, 4, 6)))
    ipujit.Exchange([]).run()


def test_an_exchange_waits_for_no_running_tile():
    tile = ipujit.Tile(PROGRAM)
    exchange = ipujit.Exchange([(view(), tile.view(AT, (4, 6), np.int32))])
    tile.call("double", m0=AT)
    with pytest.raises(ipujit.RunError, match="the tile is in use"):
        tile.run(hook=lambda access: exchange.run())


@pytest.mark.parametrize(
    ("copies", "words"),
    [
        (lambda a, b: [(a, b), a[0]], "copy 1: expected a pair"),
        (lambda a, b: [(a, b.T)], r"the source is int32 of shape \[4, 6\], and the destination"),
        (lambda a, b: [(a, b.view(np.float32))], "the destination is float32"),
        (lambda a, b: [(a + 1, b)], "the source is not a view of a tile"),
        (lambda a, b: [(a[:2], b[[0, 1]])], "the destination is not a view of a tile"),
        (lambda a, b: [(a[::2, ::2], b[::2, ::2]), (a[0], b[2])], "copies 0 and 1 both write"),
        (lambda a, b: [(a, np.broadcast_to(b[0], a.shape))], "two items of copy 0 write"),
        (lambda a, b: [(as_strided(a, (2,), (500_000,)), b[0, :2])], "not within tile memory"),
        (lambda a, b: [(as_strided(a, (2,), (2**40,)), b[0, :2])], "a stride is longer"),
        (lambda a, b: [(np.broadcast_to(a, (2**40, 4, 6)),) * 2], "more than a tile holds"),
    ],
)
def test_bad_copies_are_named(copies, words):
    with pytest.raises(ipujit.InputError, match=words):
        ipujit.Exchange(copies(view(), view()))


@pytest.mark.parametrize(
    ("shape", "dtype", "words"),
    [
        ((2**62, 2**62), "f", "not within tile memory"),
        (400_000, None, "not within tile memory"),
        (-1, None, "-1 is not a shape"),
        (4, ">f4", "little-endian"),
        (4, object, "expected NumPy's own"),
    ],
)
def test_bad_views_are_named(shape, dtype, words):
    with pytest.raises(ipujit.InputError, match=words):
        view(shape, dtype)


@pytest.mark.parametrize(("tiles", "side", "steps"), [((32, 46), 6, 3), ((1, 2), 48, 4)])
def test_heat_on_tiles_equals_numpy(random, tiles, side, steps):
    plate = random.random(np.multiply(tiles, side), np.float32)
    assert_array_equal(heat.on_tiles(plate, side, steps).plate, heat.in_numpy(plate, steps))


def test_a_view_of_a_tile_may_be_bound_on_it():
    tile = ipujit.Tile(ipujit.bundled)
    own = tile.view(tile.free_memory.start, 8, np.float32)
    own[:] = np.arange(8) + 1
    vertex = tile.bind(ipujit.bundled["Max<float>"], own, np.zeros(8, np.float32))
    tile.launch(vertex)
    tile.run()
    assert tile.read_field(vertex, "out").tolist() == [1, 2, 3, 4, 5, 6, 7, 8]

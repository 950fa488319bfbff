import pickle

import ipujit
import numpy as np
import pytest

DOT = "float dot(const float *a, const float *b, unsigned n)"


@pytest.fixture
def program(folder):
    return ipujit.load(folder / "functions.S", folder / "scale.S", vertex=folder)


def test_a_function_is_a_kernel(program, random):
    dot = pickle.loads(pickle.dumps(program[DOT])).with_options(engine="verify")
    assert list(dot.fields.values()) == ["float", "const float *a", "const float *b", "unsigned n"]
    # So many calls of one shape come to run on a tile that is kept.
    for _ in range(20):
        a, b = random.integers(9, size=(2, 5)).astype(np.float32)
        assert dot(a, b, n=5) == a @ b
    weigh = program["int weigh(int a, int b, int c, int d, short e, inout int &total)"]
    for total in range(20):
        assert weigh(1, 2, 3, 4, -5, total) == (-31, total - 31)


def test_no_call_is_spared_that_a_float_argument_could_make_over_read():
    source = "pick: f32toi32 $a0, $a0\n atom $m1, $a0\n ld32 $m0, $m0, $mzero, $m1\n br $lr"
    pick = ipujit.assemble(source)["int pick(const int *x, float at)"]
    for at in [0, 1] * 20:
        assert pick(np.int32([5, 6]), at) == 5 + at
    with pytest.raises(ipujit.RunError, match="`return` depends on a load from outside"):
        pick(np.int32([5, 6]), 2)


def test_no_call_is_spared_whose_result_could_come_from_outside():
    source = "gate: ld32 $m1, $m0, 1\n ld32 $m0, $m0, 0\n and $m0, $m0, $m1\n br $lr"
    gate = ipujit.assemble(source)["int gate(const int *x)"]
    for _ in range(40):
        assert gate(np.int32([0])) == 0
    with pytest.raises(ipujit.RunError, match="`return` depends on a load from outside"):
        gate(np.int32([1]))


def test_functions_run_in_turn_on_one_tile(program, random):
    matrix, x = (random.integers(5, size=size).astype(np.float16) for size in [(8, 16), 16])
    tile = ipujit.Tile(program)
    load = tile.bind(program["void load_weights(const half *matrix)"], matrix)
    rest = range(load.memory.stop, tile.free_memory.stop)
    multiply = tile.bind(program["void multiply(const half *x, float *y)"], x, y=8, within=rest)
    for call in [load, multiply]:
        tile.launch(call)
        assert tile.run().reason == "exit"
    assert tile.read_field(multiply, "y").tolist() == (matrix @ x).tolist()


def test_a_bound_function_takes_new_arguments(program):
    tile, x = ipujit.Tile(program), np.float32([1, 2, 3])
    call = tile.bind(program[DOT], x, x, 3)
    tile.write_field(call, "n", np.uint32(2))
    tile.launch(call)
    tile.run()
    assert tile.read_field(call, "return") == 5
    with pytest.raises(ipujit.InputError, match="is in registers"):
        tile.write_field(call, "return", np.float32(1))


def test_bad_prototypes_are_named(program):
    with pytest.raises(ipujit.EntryError, match="expected `,` or `\\)` at its end"):
        program["void dot(int a"]
    with pytest.raises(ipujit.SourceError, match="by its prototype"):
        ipujit.assemble("dot: br $lr")["dot"]


def test_classes_of_several_files_keep_their_lines(folder):
    (folder / "bad.hpp").write_text("\n\nstruct Scale : Vertex { float *in; };")
    (folder / "bad.cpp").write_text('// A comment.\n#include "bad.hpp"')
    good = ipujit.load(folder / "scale.S", vertex=[folder / "endless.cpp", folder / "scale.cpp"])
    assert pickle.loads(pickle.dumps(good))["Scale"](np.float32([1]), 2) == 2
    with pytest.raises(ipujit.SourceError) as raised:
        ipujit.load(folder / "scale.S", vertex=folder)["Scale"]
    assert (raised.value.file, raised.value.line) == (str(folder / "bad.hpp"), 3)

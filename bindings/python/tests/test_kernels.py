import doctest
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ipujit
import numpy as np
import pytest
from numpy.testing import assert_array_equal

select = ipujit.bundled["Select<int>"]


def choices(random, shape):
    a, b = random.integers(-99, 99, (2, *shape), np.int32)
    return np.asarray(a), np.asarray(b), np.asarray(random.random(shape) < 0.5)


def assert_selects(kernel, a, b, mask):
    assert_array_equal(kernel(in1=a, in2=b, in3=mask), np.where(mask, a, b), strict=True)


def test_the_package_example():
    assert doctest.testmod(ipujit) == (0, 4)


@pytest.mark.parametrize("engine", ["jit", "interp", "verify"])
def test_no_call_depends_on_the_last(random, engine):
    kernel = select.with_options(engine=engine)
    shapes = [(), (0,), (64,), (8, 8), (2, 0, 3), (9_000, 1), (16_384,), (16_385,), (7, 9_999)]
    for index in random.integers(len(shapes), size=30):
        for _ in range(2):
            assert_selects(kernel, *choices(random, shapes[index]))
        if index % 2:
            with pytest.raises(ipujit.InputError):
                kernel(*choices(random, (3,))[:2])


@pytest.mark.parametrize("shape", [(3, 5), (150, 170)])
def test_any_layout_serves(random, layout, shape):
    a, b, mask = choices(random, shape)
    assert_selects(select, layout(a), layout(b), layout(mask))
    assert_selects(select, a, layout(b), mask)


def test_arguments_may_come_in_any_order(random):
    a, b, mask = choices(random, (9,))
    for result in (select(a, b, mask), select(in2=b, in1=a, in3=mask), select(a, in3=mask, in2=b)):
        assert_array_equal(result, np.where(mask, a, b))


def test_rows_may_differ_in_length():
    a = [np.int32([1, 2, 3]), np.int32([]), np.int32([4])]
    rows = select(a, [-row for row in a], [row % 2 == 0 for row in a])
    assert [row.tolist() for row in rows] == [[-1, 2, -3], [], [4]]


@pytest.mark.parametrize("length", [4, 40_000])
def test_new_numbers_take_effect(length):
    kernel, x = ipujit.bundled["CastToGfloat16<float, float, RN>"], np.full(length, 1.3, "f")
    for number in (int, np.uint8, lambda bits: np.array(bits, np.uint32)):
        for bits, expected in [(1, 1.5), (2, 1.25), (4, 1.3125)]:
            assert_array_equal(kernel(in_=x, exponentBits=4, mantissaBits=number(bits)), expected)


@pytest.mark.parametrize("length", [4, 40_000])
def test_preconditions_are_checked_on_every_call(length):
    kernel, n = ipujit.bundled["DivideRoundUp"], np.ones((2, length), np.uint32, "F")
    assert_array_equal(kernel(n, n), 1)
    q = n.copy("F")
    q[0, 3] = 0
    with pytest.raises(ipujit.InputError, match="element 3 of `q` is 0"):
        kernel(n, q)


def test_a_seed_gives_the_noise_that_cast_draws():
    kernel = ipujit.bundled["CastToGfloat16Sr<float, float>"].with_options(seed=5)
    for length in (300, 300, 70_000, 70_000):
        x = np.full((2, length), 1.06, np.float32, "F")
        assert_array_equal(kernel(x, 4, 3), ipujit.cast(x, "1-4-3", round="sr", seed=5))


def test_an_output_takes_a_shape():
    assert ipujit.bundled["BernoulliNoise"](out=(2, 3), probability=1).tolist() == [[0] * 3] * 2


def test_threads_share_a_kernel(random):
    inputs = [choices(random, (length,)) for length in (50, 9_000, 90_000) * 20]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda arrays: assert_selects(select, *arrays), inputs))


def test_a_file_runs_with_its_class(scale):
    assert scale(in_=np.float32([1, 2]), factor=2.5).tolist() == [2.5, 5]
    assert list(scale.fields) == ["in", "out", "factor"]
    assert list(scale.program) == [scale.name] == ["Scale"]
    assert "Scal" in scale.program
    assert "Shift" not in scale.program
    with pytest.raises(ipujit.InputError, match="does not fit the tile"):
        scale(np.ones(100_000, np.float32), 1)
    with pytest.raises(ipujit.RunError, match=r"budget ran out(.|\n)*scale\.S"):
        scale.with_options(budget=5)(np.float32([1]), 1)


def test_own_code_starts_afresh_and_gives_every_output():
    source = """
        .globl __runCodelet_Count
        __runCodelet_Count:
            add $m1, $m1, STEP
            ld32 $m0, $mvertex_base, 0
            st32 $m1, $m0, 0
            exitz $mzero
    """
    vertex = "struct Count : Vertex { Output<int> count; InOut<Vector<half>> data; };"
    kernel = ipujit.assemble(source, vertex=vertex, define={"STEP": 3})["Count"]
    for _ in range(2):
        assert [result.tolist() for result in kernel(np.float16([1, 2]))] == [3, [1, 2]]


def test_a_stray_store_is_an_error():
    source = ".globl f\nf: ld32 $m0, $mvertex_base, 0\n st32 $m0, $m0, 1\n exitz $mzero"
    kernel = ipujit.assemble(source, vertex="struct F : Vertex { Output<int> out; };")["f"]
    with pytest.raises(ipujit.RunError) as caught:
        kernel()
    assert caught.value.line == 3


def test_a_pickle_needs_no_files(folder):
    (folder / "top.S").write_text("#include <scale.S>")
    program = ipujit.load(folder / "top.S", vertex=folder / "scale.cpp", include=folder)
    kernels = pickle.dumps([program["Scale"], program["Scale"].with_options(budget=1), select])
    shutil.rmtree(folder)
    script = """if True:
        import pickle, sys, numpy as np
        scale, hasty, select = pickle.load(sys.stdin.buffer)
        print(scale(np.float32([2]), 3), select(np.int32([1]), np.int32([2]), [False]))
        hasty(np.float32([2]), 3)
    """
    done = subprocess.run(
        [sys.executable, "-c", script], input=kernels, capture_output=True, check=False
    )
    assert done.stdout.strip() == b"[6.] [2]"
    assert b"scale.S:14" in done.stderr
    assert pickle.loads(kernels)[0] is pickle.loads(kernels)[0]


def test_a_pickle_holds_the_files_that_the_assembler_reads(tmp_path):
    (tmp_path / "top.S").write_text('.data\n.globl table\n.include "part.inc"')
    (tmp_path / "part.inc").write_text('table: .incbin "table.bin"')
    (tmp_path / "table.bin").write_bytes(bytes(range(256)))
    pickled = pickle.dumps(ipujit.load(tmp_path / "top.S"))
    shutil.rmtree(tmp_path)
    program = pickle.loads(pickled)
    table = ipujit.Tile(program).read(program.address("table"), 256, np.uint8)
    assert list(table) == list(range(256))


def test_a_source_error_carries_its_place_through_a_pickle():
    with pytest.raises(ipujit.SourceError) as caught:
        ipujit.assemble("nop\nadd $m0, $m1\n")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line) == ("<source>", 2)
    assert "2 | add $m0, $m1" in str(error)


ONE = np.int32([1])


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: ipujit.load("absent.S"), ipujit.SourceError, "cannot read `absent.S`"),
        (lambda: ipujit.load(), ValueError, "no file to load"),
        (lambda: ipujit.assemble(".globl f\nf: exitz $m0")["f"], ipujit.Error, "as `vertex`"),
        (lambda: ipujit.bundled["Selcet<int>"], KeyError, "did you mean"),
        (lambda: select(ONE, ONE), ValueError, "`in3` needs an array"),
        (lambda: select(ONE, ONE, [True], ONE), ValueError, "4 values were given"),
        (lambda: select(ONE, ONE, [True], in1=ONE), ValueError, "`in1` is given twice"),
        (lambda: select(ONE, ONE, in4=[True]), ValueError, "no field `in4`"),
        (lambda: select(ONE, [1], [True]), ValueError, "`in2` holds int64; expected int32"),
        (lambda: select(ONE, ONE, [True, True]), ValueError, r"`in3` has the shape \(2,\)"),
        (lambda: select(ONE, ONE, [True], out=ONE), ValueError, "`out` is an output"),
        (lambda: select([ONE, np.int8([1])], ONE, [True]), ValueError, "row 1 of `in1`"),
        (lambda: select.with_options(engine="fast"), ValueError, "`fast` is not an engine"),
    ],
)
def test_bad_input_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_bank_conflicts_can_be_turned_off_and_stay_off_in_a_pickle() -> None:
    source = """
        .globl Peek
        Peek: setzi $m0, word
              ld32 $m0, $m0, 0
              ld32 $m1, $mvertex_base, 0
              st32 $m0, $m1, 0
              exitz $mzero
        word: .int 7
    """
    vertex = "struct Peek : Vertex { Output<int> out; };"
    with pytest.raises(ipujit.RunError, match="memory bank that the code"):
        ipujit.assemble(source, vertex=vertex)["Peek"]()
    kernel = ipujit.assemble(source, vertex=vertex, bank_conflicts=False)["Peek"]
    assert pickle.loads(pickle.dumps(kernel))() == 7

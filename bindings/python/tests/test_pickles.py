"""Every folder of `pickles` was written by a release, and must open in all later ones."""

import pickle
from pathlib import Path

import ipujit
import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture(params=["format-1"])
def stored(request):
    folder = Path(__file__).parent / "pickles" / request.param
    return lambda name: pickle.loads((folder / f"{name}.pickle").read_bytes())


def test_a_program_keeps_its_includes_macros_classes_and_host_functions(stored):
    program = stored("program")
    assert program["Scale"](np.float32([1, 2]), 2.5).tolist() == [2.5, 5]
    tile = ipujit.Tile(program)
    tile.call("main")
    assert (tile.run()[:2], tile.register("m0")) == (("host_call", "twice"), 21)


def test_a_kernel_keeps_its_budget(stored):
    kernel = stored("kernel")
    assert kernel(np.float32([1, 2]), 3).tolist() == [3, 6]
    with pytest.raises(ipujit.RunError, match="after 1000 instructions"):
        kernel(np.ones(1000, np.float32), 3)


def test_a_bundled_kernel_keeps_its_seed(stored):
    x = np.full(300, 1.06, np.float32)
    expected = ipujit.cast(x, "1-4-3", round="sr", seed=5)
    assert_array_equal(stored("bundled_kernel")(x, 4, 3), expected)


def test_a_caster_keeps_its_format_its_seed_and_its_place():
    path = Path(__file__).parent / "pickles/caster-1/caster.pickle"
    caster = pickle.loads(path.read_bytes())
    assert (caster.seed, caster.calls) == (7, 2)
    assert caster(np.float32([-1e-9, 1e9])).tolist() == [0, 120]
    went_up = caster(np.full(64, 1.0625, np.float32)) > 1
    assert np.packbits(went_up).tobytes().hex() == "5fde0c5bf059ad42"

import os
import shutil
import signal
from pathlib import Path

import ipujit
import numpy as np
import pytest

# Most tests are too short to pay for compiling. The first tile reads this.
os.environ.setdefault("IPUJIT_COMPILE_AT_ONCE", "1")
# A background job starts with Ctrl-C ignored, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(__file__).parents[3] / "cli/tests/data"


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def folder(tmp_path):
    """A copy of scale.S and scale.cpp."""
    return Path(shutil.copytree(DATA, tmp_path / "codelets"))


@pytest.fixture
def scale(folder):
    return ipujit.load(folder / "scale.S", vertex=folder / "scale.cpp")["Scale"]


def unaligned(array):
    moved = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)
    return moved.reshape(array.shape)


LAYOUTS = {
    "c": lambda array: array,
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "backwards": lambda array: array[::-1].copy()[::-1],
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "swapped fortran": lambda array: array.astype(array.dtype.newbyteorder(), order="F"),
    "unaligned": unaligned,
    "buffer": lambda array: array if array.dtype == np.float16 else memoryview(array),
}


@pytest.fixture(params=LAYOUTS)
def layout(request):
    """Gives an array's values another arrangement in memory."""
    return LAYOUTS[request.param]

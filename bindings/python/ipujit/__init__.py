"""Run Graphcore IPU assembly codelets on NumPy arrays, with no IPU.

>>> import ipujit, numpy as np
>>> ipujit.cast(np.float32([1.1, 300]), "1-4-3").tolist()
[1.125, 240.0]
>>> select = ipujit.bundled["Select<int>"]
>>> select(in1=np.int32([1, 2]), in2=np.int32([3, 4]), in3=[True, False]).tolist()
[1, 4]
"""

import warnings
from collections.abc import Sequence

import numpy as np

from ._native import (
    SUPERVISOR,
    VERSION,
    Caster,
    Exchange,
    Kernel,
    Profile,
    Snapshot,
    Tile,
    Vertex,
    cast,
    decode,
    encode,
    run_tiles,
    why_no_jit,
)
from .errors import EntryError, Error, InputError, RunError, SourceError
from .events import Access, Line, Stop
from .program import Program, assemble, bundled, load

__version__ = VERSION
__all__ = [
    "SUPERVISOR",
    "Access",
    "Caster",
    "EntryError",
    "Error",
    "Exchange",
    "InputError",
    "Kernel",
    "Line",
    "Profile",
    "Program",
    "RunError",
    "Snapshot",
    "SourceError",
    "Stop",
    "Tile",
    "Vertex",
    "assemble",
    "block_seed",
    "bundled",
    "cast",
    "decode",
    "encode",
    "load",
    "run_tiles",
    "why_no_jit",
]

if (_why := why_no_jit()) is not None:
    warnings.warn(f"ipujit runs all code in its interpreter: {_why}", RuntimeWarning, stacklevel=2)


def block_seed(seed: int, block: Sequence[int]) -> int:
    """A seed for one block of a larger array, such as Dask's `block_id` names.

    It depends only on the arguments, and the streams of different blocks are independent.
    """
    return int(np.random.SeedSequence(seed, spawn_key=block).generate_state(1, np.uint64)[0])

"""Time whole calls beside the fastest peer of each, on one core.

    pip install . jax ml_dtypes
    python -P bindings/python/benchmark.py [--cpfloat LIBRARY] [--seconds S] [WORD...]

Each call gets other data than the last, and allocates its result. The sides take turns, and each
figure is the least time of its turns. XLA's functions are jitted, and its inputs are its own arrays.
The exit status is 1 if a ratio misses its target.

CPFloat is timed if LIBRARY is given. That is a shared library whose function
`void round_stochastically(float *out, const float *in, size_t n)` rounds to 1-4-3 with `cpfloatf`.
"""

import argparse
import ctypes
import importlib
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import ipujit
import ml_dtypes
import numpy as np
from numpy.typing import NDArray

LENGTHS = [32_768, 1_048_576]
LARGE = 16_000_000
# More random choices than a branch predictor can learn, in few enough bytes to stay in cache.
POOL_ELEMENTS = 2**18

EXAMPLES = Path(__file__).parents[2] / "cli/tests/data"

FIRST_CAST = """
import time, numpy, ipujit
x = numpy.linspace(-9, 9, {}, dtype=numpy.float32)
start = time.perf_counter()
ipujit.cast(x, "1-4-3")
print(time.perf_counter() - start)
"""

Arrays = tuple[Any, ...]
Function = Callable[..., Any]

random = np.random.default_rng(1)


class Row(NamedTuple):
    name: str
    ours: Function
    peer: str
    theirs: Function
    target: float | None
    make: Callable[[int], Arrays] = lambda length: (normals(length),)
    # What the peer makes of each input, before it is timed.
    adopt: Function = lambda array: array
    lengths: list[int] = LENGTHS


def normals(length: int) -> NDArray[np.float32]:
    return random.standard_normal(length, np.float32)


def choices(length: int) -> Arrays:
    return normals(length), normals(length), normals(length) < 0


def halves(length: int) -> Arrays:
    return (normals(length).astype(np.float16),)


def doubles(length: int) -> Arrays:
    return (random.standard_normal(length),)


def caster(format: str, **options: Any) -> Function:
    return lambda x: ipujit.cast(x, format, **options)


def cpfloat(path: str) -> Function:
    function = ctypes.CDLL(path).round_stochastically
    function.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]

    def call(x: NDArray[np.float32]) -> NDArray[np.float32]:
        out = np.empty_like(x)
        function(out.ctypes.data, x.ctypes.data, x.size)
        return out

    return call


def rows(library: str | None) -> Iterator[Row]:
    jax = importlib.import_module("jax")

    def against_xla(name: str, ours: Function, peer: str, function: Function, target: float) -> Row:
        jitted = jax.jit(function)

        def theirs(*arrays: Any) -> Any:
            return jitted(*arrays).block_until_ready()

        return Row(name, ours, f"XLA {peer}", theirs, target, adopt=jax.numpy.array)

    def reduced(*widths: int) -> Function:
        return lambda x: jax.lax.reduce_precision(x, *widths)

    def converted(x: Any) -> Any:
        return x.astype(ml_dtypes.float8_e4m3fn)

    def encode(x: Any) -> Any:
        return ipujit.encode(x, "e4m3fn")

    yield against_xla("cast to 1-4-3", caster("1-4-3"), "reduce_precision", reduced(4, 3), 2)
    yield against_xla("cast to bfloat16", caster("bfloat16"), "reduce_precision", reduced(8, 7), 2)
    yield against_xla("encode to e4m3fn", encode, "astype", converted, 2)
    select = ipujit.bundled["Select<float>"]
    row = against_xla("Select<float>", select, "where", lambda a, b, c: jax.numpy.where(c, a, b), 1)
    yield row._replace(make=choices)
    scale = ipujit.load(EXAMPLES / "scale.S", vertex=EXAMPLES / "scale.cpp")["Scale"]
    row = Row("Scale", lambda x: scale(in_=x, factor=2.5), "NumPy", lambda x: x * 2.5, 1 / 3)
    yield row._replace(lengths=[64, 32_768])
    if library:
        yield Row("cast, stochastic", caster("1-4-3", round="sr"), "CPFloat", cpfloat(library), 6)
    formats = itertools.cycle(["1-4-3", "1-5-2", "e4m3fn"])
    yield Row(
        "three formats", lambda x: ipujit.cast(x, next(formats)), "one", caster("1-4-3"), 1 / 1.2
    )
    yield Row("encode of float16", encode, "ml_dtypes", converted, None, halves)
    yield Row("encode of float64", encode, "ml_dtypes", converted, None, doubles)
    yield Row("cast to 1-4-3", caster("1-4-3"), "a copy", np.copy, None, lengths=[LARGE])


def compare(row: Row, length: int, seconds: float) -> bool:
    inputs = [row.make(length) for _ in range(max(2, POOL_ELEMENTS // length))]
    sides = [(row.ours, inputs), (row.theirs, [tuple(map(row.adopt, it)) for it in inputs])]
    best, turns, end = [float("inf")] * 2, 0, time.perf_counter() + seconds
    while turns < 5 or time.perf_counter() < end:
        turns += 1
        for index, (function, pool) in enumerate(sides):
            # The first passes bring this side's arrays back into the cache.
            for _ in range(1 if length == LARGE else 3):
                start = time.perf_counter()
                for arrays in pool:
                    function(*arrays)
                best[index] = min(best[index], (time.perf_counter() - start) / len(pool))
    ours, theirs = (1e9 * each / length for each in best)
    target = "" if row.target is None else f"{row.target:.2g}"
    figures = f"{ours:>8.3f}{theirs:>8.3f}{theirs / ours:>8.2f}{target:>8}"
    print(f"{row.name:<20}{row.peer:<22}{length:>11,}{figures}", flush=True)
    return theirs / ours >= (row.target or 0)


def first_cast(length: int) -> bool:
    command = [sys.executable, "-c", FIRST_CAST.format(length)]
    best = 1e3 * min(float(subprocess.check_output(command)) for _ in range(5))
    print(f"The first cast in a process, of {length:,} elements: {best:.1f} ms; the target is 5")
    return best <= 5


def main() -> int:
    parser = argparse.ArgumentParser(description="Time whole calls beside their peers.")
    parser.add_argument("words", nargs="*", help="take only the rows whose names have one of these")
    parser.add_argument("--cpfloat", metavar="LIBRARY")
    parser.add_argument("--seconds", type=float, default=2.0, help="for each row and length")
    options = parser.parse_args()

    def is_wanted(name: str) -> bool:
        return any(word in name for word in options.words or [""])

    # Both sides count the cores that they may use.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(
        f"{'ns for each element':<20}{'peer':<22}{'elements':>11}  ipujit    peer   ratio  target"
    )
    wanted = (row for row in rows(options.cpfloat) if is_wanted(row.name))
    met = [compare(row, length, options.seconds) for row in wanted for length in row.lengths]
    met += [first_cast(length) for length in LENGTHS if is_wanted("first")]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

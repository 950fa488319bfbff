"""Heat spreading over a plate, on all 1,472 tiles of an IPU. The answer is checked against NumPy.

python bindings/python/examples/heat.py [SIDE [STEPS]]

Every tile runs heat.S on its own square of SIDE x SIDE cells. When all have stopped at a `sync`, one
exchange gives each the cells that border on it. The plate's opposite edges are joined.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import ipujit
import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.float32]
Squares = dict[tuple[int, int], Cells]


class Result(NamedTuple):
    plate: Cells
    compute_seconds: float
    exchange_seconds: float


def borders(squares: Squares, rows: int, columns: int) -> Iterator[tuple[Cells, Cells]]:
    """Each edge of each square, with the border of the neighbour that needs it."""
    for (row, column), own in squares.items():
        below, right = squares[(row + 1) % rows, column], squares[row, (column + 1) % columns]
        yield own[-2, 1:-1], below[0, 1:-1]
        yield below[1, 1:-1], own[-1, 1:-1]
        yield own[1:-1, -2], right[1:-1, 0]
        yield right[1:-1, 1], own[1:-1, -1]


def on_tiles(plate: Cells, side: int, steps: int) -> Result:
    program = ipujit.load(Path(__file__).with_name("heat.S"), define={"SIDE": side})
    rows, columns = len(plate) // side, len(plate[0]) // side
    blocks = plate.reshape(rows, side, columns, side)
    tiles = []
    buffers: tuple[Squares, Squares] = ({}, {})
    for row, column in np.ndindex(rows, columns):
        tile = ipujit.Tile(program)
        both = tile.view(program.address("buffers"), (2, side + 2, side + 2), np.float32)
        # Filling both has the host commit their pages now, and not on the clock.
        both[:, 1:-1, 1:-1] = blocks[row, :, column]
        buffers[0][row, column], buffers[1][row, column] = both
        tile.call("spread", ipujit.SUPERVISOR, m0=steps)
        tiles.append(tile)
    exchanges = [ipujit.Exchange(borders(squares, rows, columns)) for squares in buffers]

    start, exchange_seconds = time.perf_counter(), 0.0
    for step in range(steps):
        run_until(tiles, "sync")
        before = time.perf_counter()
        exchanges[step % 2].run()
        exchange_seconds += time.perf_counter() - before
    run_until(tiles, "exit")
    compute_seconds = time.perf_counter() - start - exchange_seconds

    blocks = np.empty_like(blocks)
    for (row, column), square in buffers[steps % 2].items():
        blocks[row, :, column] = square[1:-1, 1:-1]
    return Result(blocks.reshape(plate.shape), compute_seconds, exchange_seconds)


def run_until(tiles: list[ipujit.Tile], reason: str) -> None:
    for tile, stop in zip(tiles, ipujit.run_tiles(tiles), strict=True):
        if stop.reason != reason:
            raise RuntimeError(tile.explain() or "a tile ended while others wait for it")


def in_numpy(plate: Cells, steps: int) -> Cells:
    for _ in range(steps):
        total = plate.copy()
        # Sums of floats depend on their order, which is that of heat.S.
        for shift, axis in [(1, 1), (-1, 1), (-1, 0), (1, 0)]:
            total += np.roll(plate, shift, axis)
        plate = total * np.float32(0.2)
    return plate


def main(side: int = 240, steps: int = 20) -> None:
    plate = np.random.default_rng(1).random((32 * side, 46 * side), np.float32)
    result, compute, exchange = on_tiles(plate, side, steps)
    print(f"{steps} steps on 1,472 tiles of {side} x {side} cells")
    print(f"compute  {1e3 * compute / steps:7.2f} ms a step")
    print(
        f"exchange {1e3 * exchange / steps:7.2f} ms a step, {exchange / (compute + exchange):.0%}"
    )
    if not np.array_equal(result, in_numpy(plate, steps)):
        sys.exit("the answer differs from NumPy's")
    print("the answer equals NumPy's")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

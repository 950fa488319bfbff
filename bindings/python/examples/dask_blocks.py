"""Round a large array stochastically on a cluster, with a random stream for each block.

pip install 'dask[array]' distributed
python bindings/python/examples/dask_blocks.py
"""

from typing import Any

import dask.array as da
import ipujit
import numpy as np
from distributed import Client
from numpy.typing import NDArray


def round_block(block: NDArray[Any], seed: int, block_id: tuple[int, ...]) -> NDArray[Any]:
    own_seed = ipujit.block_seed(seed, block_id)
    return np.asarray(ipujit.cast(block, "1-4-3", round="sr", seed=own_seed, threads=1))


def rounded(x: da.Array, seed: int) -> Any:
    return x.map_blocks(round_block, seed, meta=np.empty(0, x.dtype))


def local_cluster() -> Client:
    """Two worker processes on this machine. Pass a scheduler's address to use more machines."""
    return Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


if __name__ == "__main__":
    with local_cluster():
        x = da.full(50_000_000, 1.03, dtype=np.float32, chunks=5_000_000)
        print("the mean is kept:", rounded(x, seed=7).mean(dtype=np.float64).compute())

import os
import shutil

import dask.array as da
import ipujit
import numpy as np
import pytest
from dask_blocks import local_cluster, rounded
from numpy.testing import assert_array_equal


@pytest.fixture(scope="module")
def client():
    with local_cluster() as client:
        assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
        yield client


def test_each_block_has_its_own_repeatable_stream(client):
    x = da.full((8, 80_000), 1.0625, dtype=np.float32, chunks=(1, 40_000))
    first = rounded(x, 7).compute()
    assert_array_equal(rounded(x, 7).compute(), first)
    assert_array_equal(rounded(x, 7).compute(scheduler="synchronous"), first)
    blocks = np.concatenate([first, rounded(x, 8).compute()]).reshape(32, -1)
    assert set(np.unique(blocks)) == {1, 1.125}
    # Five standard deviations, for 40,000 independent pairs.
    assert np.abs(np.corrcoef(blocks) - np.eye(32)).max() < 5 / 200


def test_kernels_travel_to_workers_without_their_files(client, scale, folder, random):
    shutil.rmtree(folder)
    x = random.standard_normal(50_000, np.float32)
    blocks = da.from_array(x, chunks=7_000)
    doubled = blocks.map_blocks(scale, factor=2, dtype=np.float32)
    chosen = da.map_blocks(ipujit.bundled["Select<float>"], doubled, blocks, blocks > 0, dtype="f")
    assert_array_equal(chosen.compute(), np.where(x > 0, 2 * x, x))


def test_a_diagnostic_comes_back_from_a_worker(client, scale):
    with pytest.raises(ipujit.RunError, match=r"scale\.S:14"):
        client.submit(scale.with_options(budget=1), np.float32([1]), 2).result()

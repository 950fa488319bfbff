"""Arrays of PyTorch and of JAX. Each test is skipped if its package is absent."""

import tracemalloc

import ipujit
import numpy as np
import pytest


def peak_of(call):
    call()
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak


@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16", "float64"])
def test_a_tensor_gives_a_tensor(name):
    torch = pytest.importorskip("torch")
    x = torch.linspace(-400, 400, 100_000).to(getattr(torch, name)).reshape(100, 1000).T
    small = x.float().to(torch.float8_e5m2)
    y, peak = peak_of(lambda: ipujit.cast(x, torch.float8_e5m2))
    assert y.dtype == x.dtype and torch.equal(y, small.to(x.dtype))
    assert peak < 1.1 * y.nbytes
    assert torch.equal(ipujit.encode(x, "e5m2"), small.view(torch.uint8))
    assert torch.equal(ipujit.decode(small, "e5m2"), small.float())
    assert ipujit.cast(x, "e5m2", out=x) is x and torch.equal(x, y)


def test_autograd_is_never_misled():
    torch = pytest.importorskip("torch")
    weights = torch.tensor([1.1], requires_grad=True)
    with pytest.raises(ipujit.InputError, match="requires a gradient"):
        ipujit.cast(weights, "e4m3")
    loss = (weights * weights).sum()
    with torch.no_grad():
        ipujit.cast(weights, "e4m3", out=weights)
    assert weights.item() == 1.125
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16"])
def test_a_jax_array_gives_a_jax_array(name):
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.linspace(-400, 400, 100_000).astype(name)
    small = np.asarray(x).astype(jnp.float8_e5m2)
    y, peak = peak_of(lambda: ipujit.cast(x, jnp.float8_e5m2))
    assert type(y) is type(x) and y.dtype == x.dtype and (y == small.astype(x.dtype)).all()
    assert peak < 1.1 * y.nbytes
    assert (ipujit.encode(x, "e5m2") == small.view(np.uint8)).all()
    assert (ipujit.decode(jnp.asarray(small), "e5m2") == y).all()
    with pytest.raises(ipujit.InputError, match="expected a NumPy array or a PyTorch tensor"):
        ipujit.cast(x, "e5m2", out=x)


def test_jax_keeps_the_memory_that_the_cast_wrote():
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.ones(100_000)
    tracemalloc.start()
    y = ipujit.cast(x, "e4m3").block_until_ready()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held >= y.nbytes

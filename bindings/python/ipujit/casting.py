"""Casts of what is not a plain NumPy array, and how a `Caster` travels to other processes.

PyTorch, JAX and ml_dtypes are never imported: there can be no array of theirs until they have been.
"""

import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

if TYPE_CHECKING:
    from ._native import Caster, Job

# JAX copies an array that starts anywhere else.
_ALIGNMENT = 64


def _may_have_lost_bits(array: NDArray[Any]) -> bool:
    """Whether NumPy may have rounded some of Python's integers, or found no type for them."""
    return array.dtype == object or (
        array.dtype == np.float64 and bool((abs(array) >= 2**53).any())
    )


def _to_odd(number: Any) -> Any:
    """For an integer, a double that rounds as it does to any narrower format."""
    if not isinstance(number, int | np.integer):
        return number
    size = min(abs(int(number)), 2**1000)
    excess = max(size.bit_length() - 53, 0)
    kept = size >> excess | (size % 2**excess != 0)
    return math.ldexp(kept if number >= 0 else -kept, excess)


class _NumPy:
    """A NumPy array, or whatever `numpy.asarray` takes. `bits` is it in a type of NumPy's own."""

    def __init__(self, name: str, value: Any) -> None:
        if _is_instance(value, "numpy.ma", "MaskedArray"):
            raise InputError(
                f"`{name}` is a masked array, and its mask would be lost; pass its `filled()` values"
            )
        self.value = value
        array = np.asarray(value)
        if isinstance(value, list | tuple | int) and _may_have_lost_bits(array):
            exact = np.asarray(value, object)
            array = np.array([_to_odd(number) for number in exact.flat]).reshape(exact.shape)
        self.dtype = array.dtype
        self.type = array.dtype.name
        is_foreign = array.dtype.type.__module__.startswith("ml_dtypes")
        self.bits = array.view(f"u{array.itemsize}") if is_foreign else array

    def room(self, type: str) -> NDArray[Any] | None:
        return None

    def like(self, bits: NDArray[Any], type: str) -> Any:
        array = bits.view(self.dtype) if type == "bfloat16" else bits
        return array[()] if np.isscalar(self.value) else array

    def check_writable(self) -> None:
        if not isinstance(self.value, np.ndarray):
            kind = self.value.__class__.__name__
            raise InputError(f"`out` is a {kind}; expected a NumPy array or a PyTorch tensor")

    def note_write(self) -> None:
        pass


class _Jax(_NumPy):
    def room(self, type: str) -> NDArray[Any]:
        dtype = np.dtype("uint16" if type == "bfloat16" else type)
        size = math.prod(self.bits.shape) * dtype.itemsize
        padded = np.empty(size + _ALIGNMENT, np.uint8)
        start = -padded.ctypes.data % _ALIGNMENT
        return padded[start : start + size].view(dtype).reshape(self.bits.shape)

    def like(self, bits: NDArray[Any], type: str) -> Any:
        return sys.modules["jax"].device_put(super().like(bits, type), self.value.sharding)


class _Torch(_NumPy):
    def __init__(self, name: str, value: Any) -> None:
        torch = sys.modules["torch"]
        if value.device.type != "cpu":
            raise InputError(f"`{name}` is on {value.device}; expected a tensor on the CPU")
        if value.requires_grad and torch.is_grad_enabled():
            raise InputError(
                f"`{name}` requires a gradient, which a cast would lose; "
                "pass its `detach()`, or cast under `torch.no_grad()`"
            )
        self.value = value
        self.type = _name_of(value.dtype)
        tensor = value.detach()
        if self.type == "bfloat16" or self.type.startswith("float8"):
            tensor = tensor.view(torch.int16 if self.type == "bfloat16" else torch.uint8)
        array = tensor.numpy()
        self.bits = array.view(np.uint16) if self.type == "bfloat16" else array

    def like(self, bits: NDArray[Any], type: str) -> Any:
        torch = sys.modules["torch"]
        if type == "bfloat16":
            return torch.from_numpy(bits.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(bits)

    def check_writable(self) -> None:
        pass

    def note_write(self) -> None:
        # Autograd then refuses to go back through the values that were there.
        if not self.value.is_inference():
            sys.modules["torch"].autograd.graph.increment_version(self.value)


def _is_instance(value: Any, module: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def _operand(name: str, value: Any) -> _NumPy:
    if _is_instance(value, "torch", "Tensor"):
        return _Torch(name, value)
    return (_Jax if _is_instance(value, "jax", "Array") else _NumPy)(name, value)


def _codes(codes: _NumPy, format: str, type: str) -> NDArray[Any]:
    """Codes as their own type, from an array of the format or from Python's integers."""
    bits = codes.bits
    if isinstance(codes.value, list | tuple | int) and (bits.dtype.kind in "iu" or not bits.size):
        narrow = bits.astype(type)
        if (narrow != bits).any():
            raise InputError(f"`codes` holds {bits[narrow != bits][0]}, which is no {type}")
        return narrow
    if codes.type not in (type, format):
        raise InputError(f"`codes` holds {codes.type}; expected {type}, the codes of {format}")
    return bits


def _convert(job: "Job", x: Any, out: Any) -> Any:
    source = _operand("codes" if job.codes else "x", x)
    bfloat16 = source.type == "bfloat16" and not job.codes
    bits = _codes(source, *job.codes) if job.codes else source.bits
    if not (job.codes or bfloat16 or source.type == bits.dtype.name):
        raise InputError(f"`x` holds {source.type}; `ipujit.decode` gives its values")
    type = job.output_type(bits.dtype, bfloat16)
    if out is None:
        return source.like(job.run(bits, source.room(type), bfloat16), type)
    target = _operand("out", out)
    target.check_writable()
    if target.type != type:
        raise InputError(f"`out` holds {target.type}; this cast gives {type}")
    job.run(bits, target.bits, bfloat16)
    target.note_write()
    return out


def _name_of(dtype: Any) -> str:
    """The name of a type of NumPy, ml_dtypes, JAX or PyTorch."""
    if _is_instance(dtype, "torch", "dtype"):
        return str(dtype).removeprefix("torch.")
    if not isinstance(dtype, type | np.dtype):
        raise TypeError(f"the format is {dtype!r}; expected a string or a dtype")
    return np.dtype(dtype).name


def _draw_seed(seed: Any) -> Any:
    if isinstance(seed, np.random.Generator):
        return seed.integers(2**64, dtype=np.uint64)
    return seed


def _restore_caster(version: int, *state: Any) -> "Caster":
    from ._native import Caster

    if version != 1:
        raise InputError(f"this Caster was pickled in format {version}, by a later ipujit")
    format, options, calls = state
    return Caster(format, calls=calls, **options)

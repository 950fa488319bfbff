from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any, Literal, Self, TypeAlias, TypedDict, Unpack, final, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .events import Access, Line, Stop
from .program import Program

__all__ = [
    "SUPERVISOR",
    "VERSION",
    "Caster",
    "Exchange",
    "Job",
    "Kernel",
    "Module",
    "Profile",
    "Snapshot",
    "Tile",
    "Vertex",
    "cast",
    "decode",
    "encode",
    "gather",
    "run_tiles",
    "why_no_jit",
]

SUPERVISOR: int
VERSION: str

_Named: TypeAlias = tuple[str, str | bytes | None]

# A name, or a dtype of NumPy, ml_dtypes, JAX or PyTorch.
_Format: TypeAlias = object

class _FormatOptions(TypedDict, total=False):
    bias: int | None
    denormals: bool
    infinities: bool | None
    threads: int

class _CastOptions(_FormatOptions, total=False):
    round: Literal["rn", "rz", "ra", "ru", "rd", "sr", "sr-unbiased"]
    overflow: Literal["saturate", "nan", "inf"] | None
    seed: int | np.random.Generator | None
    random_bits: int | None
    noise: str | None
    noise_offset: float | None
    noise_scale: float | None
    noise_min: float | None
    noise_max: float | None
    noise_probability: float | None
    poplibs: str | PathLike[str] | None

def cast(
    x: ArrayLike, format: _Format, *, out: ArrayLike | None = None, **options: Unpack[_CastOptions]
) -> Any: ...
def encode(
    x: ArrayLike, format: _Format, *, out: ArrayLike | None = None, **options: Unpack[_CastOptions]
) -> Any: ...
def decode(
    codes: ArrayLike,
    format: _Format,
    *,
    out: ArrayLike | None = None,
    **options: Unpack[_FormatOptions],
) -> Any: ...
def run_tiles(tiles: Sequence[Tile], budget: int = ..., *, threads: int = 0) -> list[Stop]: ...
def why_no_jit() -> str | None: ...
def gather(
    arch: str,
    include_dirs: Sequence[str],
    defines: Sequence[tuple[str, str]],
    sources: Sequence[_Named],
    vertex: Sequence[_Named],
) -> tuple[Any, ...]: ...

@final
class Caster:
    def __new__(
        cls, format: _Format, *, calls: int = 0, **options: Unpack[_CastOptions]
    ) -> Self: ...
    @property
    def seed(self) -> int | None: ...
    @property
    def calls(self) -> int: ...
    def __call__(self, x: ArrayLike, *, out: ArrayLike | None = None) -> Any: ...
    def encode(self, x: ArrayLike, *, out: ArrayLike | None = None) -> Any: ...

@final
class Job:
    @property
    def codes(self) -> tuple[str, str] | None: ...
    def output_type(self, dtype: np.dtype[Any], bfloat16: bool) -> str: ...
    def run(self, x: NDArray[Any], out: NDArray[Any] | None, bfloat16: bool) -> NDArray[Any]: ...

@final
class Module:
    def __new__(
        cls, sources: tuple[Any, ...] | None, host_functions: Sequence[str], bank_conflicts: bool
    ) -> Self: ...
    def entries(self) -> list[str]: ...
    def address(self, name: str) -> int: ...

@final
class Kernel:
    def __new__(
        cls, program: Program, name: str, settings: tuple[Any, ...] | None = None
    ) -> Self: ...
    @property
    def program(self) -> Program: ...
    @property
    def name(self) -> str: ...
    @property
    def fields(self) -> dict[str, str]: ...
    def with_options(
        self,
        *,
        engine: Literal["jit", "interp", "verify"] | None = None,
        seed: int | None = None,
        fp: str | None = None,
        budget: int | None = None,
        threads: int | None = None,
    ) -> Kernel: ...
    def __call__(self, *args: ArrayLike, **kwargs: ArrayLike) -> Any: ...
    def sanitize(self, *args: ArrayLike, **kwargs: ArrayLike) -> Any: ...
    def trace(
        self,
        *args: ArrayLike,
        show: Callable[[str], object] | None = None,
        contexts: Sequence[int] | None = None,
        skip: int = 0,
        limit: int | None = None,
        **kwargs: ArrayLike,
    ) -> Any: ...
    def profile(self, *args: ArrayLike, **kwargs: ArrayLike) -> Profile: ...

@final
class Profile:
    @property
    def outputs(self) -> Any: ...
    @property
    def cycles(self) -> int: ...
    @property
    def lines(self) -> list[Line]: ...
    def save_html(self, path: str | PathLike[str]) -> None: ...

@final
class Exchange:
    def __new__(
        cls, copies: Iterable[tuple[NDArray[Any], NDArray[Any]]], *, threads: int = 0
    ) -> Self: ...
    def run(self) -> None: ...

@final
class Vertex:
    @property
    def memory(self) -> range: ...
    def addresses(self, field: str) -> list[range]: ...

@final
class Snapshot: ...

@final
class Tile:
    weights: Sequence[int]
    def __new__(
        cls,
        program: Program,
        *,
        engine: Literal["jit", "interp"] = "jit",
        seed: int = 0,
        fp: str = "",
        track_fp_status: bool = False,
    ) -> Self: ...
    @property
    def free_memory(self) -> range: ...
    @property
    def instructions(self) -> int: ...
    @property
    def cycles(self) -> int: ...
    def read(self, address: int, count: int, dtype: DTypeLike | None = None) -> NDArray[Any]: ...
    def write(self, address: int, data: ArrayLike) -> None: ...
    def view(
        self, address: int, shape: int | Sequence[int], dtype: DTypeLike | None = None
    ) -> NDArray[Any]: ...
    @overload
    def register(self, name: str, context: int = 0, *, dtype: None = None) -> int: ...
    @overload
    def register(self, name: str, context: int = 0, *, dtype: DTypeLike) -> Any: ...
    def set_register(self, name: str, value: ArrayLike, context: int = 0) -> None: ...
    def csr(self, name: str, context: int = 0) -> int: ...
    def set_csr(self, name: str, value: int, context: int = 0) -> None: ...
    def answer(self, value: int) -> None: ...
    def bind(
        self, kernel: Kernel, /, *args: ArrayLike, within: range | None = None, **kwargs: ArrayLike
    ) -> Vertex: ...
    def read_field(self, vertex: Vertex, field: str) -> Any: ...
    def write_field(self, vertex: Vertex, field: str, data: ArrayLike) -> None: ...
    def launch(self, vertex: Vertex) -> None: ...
    def call(self, function: str | int, /, context: int = 0, **registers: ArrayLike) -> None: ...
    def run(
        self,
        budget: int = ...,
        *,
        hook: Callable[[Access], object] | None = None,
        watch: range | None = None,
    ) -> Stop: ...
    def step(self) -> Stop: ...
    def explain(self) -> str | None: ...
    def interrupt(self) -> None: ...
    def add_breakpoint(self, place: str | int) -> None: ...
    def remove_breakpoint(self, place: str | int) -> bool: ...
    def snapshot(self) -> Snapshot: ...
    def restore(self, snapshot: Snapshot) -> None: ...

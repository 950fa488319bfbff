from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any, Literal, Self, TypeAlias, final, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .events import Access, Line, Stop
from .program import Program

__all__ = [
    "SUPERVISOR",
    "VERSION",
    "Exchange",
    "Kernel",
    "Module",
    "Profile",
    "Snapshot",
    "Tile",
    "Vertex",
    "cast",
    "gather",
    "run_tiles",
    "why_no_jit",
]

SUPERVISOR: int
VERSION: str

_Named: TypeAlias = tuple[str, str | bytes | None]

def cast(
    x: ArrayLike,
    format: str,
    *,
    round: Literal["rn", "rz", "ra", "ru", "rd", "sr"] = "rn",
    overflow: Literal["saturate", "nan"] = "saturate",
    bias: int | None = None,
    denormals: bool = True,
    infinities: bool | None = None,
    seed: int | None = None,
    random_bits: int | None = None,
    noise: str | None = None,
    noise_offset: float | None = None,
    noise_scale: float | None = None,
    noise_min: float | None = None,
    noise_max: float | None = None,
    noise_probability: float | None = None,
    threads: int = 0,
    poplibs: str | PathLike[str] | None = None,
) -> NDArray[np.floating[Any]]: ...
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

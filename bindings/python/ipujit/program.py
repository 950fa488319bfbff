"""Assembled programs, and how they travel to other processes."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from . import _native
from ._native import Kernel
from .errors import EntryError, InputError

StrPath = str | os.PathLike[str]
Defines = Mapping[str, str | int]


class Program(Mapping[str, Kernel]):
    """Assembled code: a mapping from the names of its entry points to kernels.

    A key is a symbol, its C++ spelling, or an unambiguous part of either. A pickle holds the text
    of every source, so it does not need the files.
    """

    def __init__(
        self,
        sources: tuple[Any, ...] | None,
        host: tuple[str, ...] = (),
        bank_conflicts: bool = True,
    ) -> None:
        self._sources = sources
        self._host = host
        self._bank_conflicts = bank_conflicts
        self._kernels: dict[str, Kernel] = {}
        self._built: _native.Module | None = None

    @property
    def _module(self) -> _native.Module:
        # In Python 3.11 `cached_property` holds a lock, on which a forked child would hang.
        if self._built is None:
            self._built = _native.Module(self._sources, self._host, self._bank_conflicts)
        return self._built

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            # A kernel that held this very program would keep both until the collector ran.
            twin = Program(*self.__reduce__()[1])
            twin._built = self._module
            self._kernels[name] = Kernel(twin, name)
        return self._kernels[name]

    def __contains__(self, name: object) -> bool:
        try:
            return isinstance(name, str) and self.address(name) >= 0
        except EntryError:
            return False

    def __iter__(self) -> Iterator[str]:
        return iter(self._module.entries())

    def __len__(self) -> int:
        return len(self._module.entries())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self._sources)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_program, (self._sources, self._host, self._bank_conflicts)

    def __repr__(self) -> str:
        return f"<ipujit.Program with {len(self)} entry points>"

    def address(self, name: str) -> int:
        """The tile address of a symbol or an entry point."""
        return self._module.address(name)


bundled = Program(None)
"""The codelets that come with ipujit."""


def load(
    *paths: StrPath,
    vertex: StrPath | Iterable[StrPath] | None = None,
    include: StrPath | Iterable[StrPath] = (),
    define: Defines | None = None,
    arch: str = "ipu2",
    host_functions: str | Iterable[str] = (),
    bank_conflicts: bool = True,
) -> Program:
    """Link assembly, ELF, archive or .gp files, or folders. `vertex` is their classes' C++."""
    if not paths:
        raise InputError("there is no file to load; the bundled codelets are `ipujit.bundled`")
    sources = [(os.fspath(path), None) for path in paths]
    classes = [] if vertex is None else [(path, None) for path in _paths(vertex)]
    return _build(sources, classes, include, define, arch, host_functions, bank_conflicts)


def assemble(
    source: str | bytes,
    *,
    vertex: str | None = None,
    include: StrPath | Iterable[StrPath] = (),
    define: Defines | None = None,
    arch: str = "ipu2",
    host_functions: str | Iterable[str] = (),
    bank_conflicts: bool = True,
) -> Program:
    """As `load`, but `source` and `vertex` are what the files would hold."""
    classes = [] if vertex is None else [("<vertex>", vertex)]
    sources = [("<source>", source)]
    return _build(sources, classes, include, define, arch, host_functions, bank_conflicts)


def _build(
    sources: Iterable[tuple[str, str | bytes | None]],
    classes: Iterable[tuple[str, str | None]],
    include: StrPath | Iterable[StrPath],
    define: Defines | None,
    arch: str,
    host: str | Iterable[str],
    bank_conflicts: bool,
) -> Program:
    macros = [
        (name, value if isinstance(value, str) else f"{value:d}")
        for name, value in (define or {}).items()
    ]
    gathered = _native.gather(arch, _paths(include), macros, list(sources), list(classes))
    names = (host,) if isinstance(host, str) else tuple(host)
    program = Program(_hashable(gathered), names, bank_conflicts)
    program._module  # noqa: B018 - errors belong to the call that loads
    return program


def _paths(given: StrPath | Iterable[StrPath]) -> list[str]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(path) for path in paths]


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value


# A worker is sent the same kernel with each task. It assembles and compiles only for the first.
@functools.lru_cache(maxsize=16)
def _restore_program(
    sources: tuple[Any, ...] | None, host: tuple[str, ...], bank_conflicts: bool = True
) -> Program:
    return Program(sources, host, bank_conflicts)


@functools.lru_cache(maxsize=16)
def _restore_kernel(program: Program, name: str, settings: tuple[Any, ...]) -> Kernel:
    return Kernel(program, name, settings)

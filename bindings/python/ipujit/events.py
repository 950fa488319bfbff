"""What a tile reports."""

from typing import Literal, NamedTuple


class Stop(NamedTuple):
    """Why a run stopped. After any reason but "exit", another run goes on from `pc`."""

    reason: Literal[
        "exit",
        "budget",
        "breakpoint",
        "trap",
        "sync",
        "host_call",
        "fault",
        "interrupt",
        "exchange",
        "csr_read",
        "csr_write",
    ]
    value: bool | int | str | tuple[int, int] | None
    """The exit status, the trap's number, the sync zone, the name of the host function, the
    exchange instruction's word, the index of the CSR that is read, or the index and the value
    of the CSR that is written."""
    context: int | None
    """The worker that stopped, or `SUPERVISOR`."""
    pc: int | None


class Access(NamedTuple):
    """One load or store, which has just been made."""

    kind: Literal["load", "store"]
    address: int
    size: int
    value: int
    context: int
    pc: int


class Line(NamedTuple):
    """One source line of a profile."""

    file: str
    line: int
    bundles: int
    """The bundles that all contexts ran there."""
    cycles: int
    """The IPU cycles of the context that spent longest there."""
    is_call: bool
    """Whether those are a macro's that it calls, and so are counted on the macro's lines too."""

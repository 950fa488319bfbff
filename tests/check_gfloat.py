"""Compare `ipujit.cast` and `encode` with the gfloat package, an independent implementation.

    pip install . gfloat
    python tests/check_gfloat.py

Every finite half is cast, and the floats and doubles at and beside each value and each tie, for each
format in each deterministic mode. Of a wide format it takes the ends of every binade, and a sample.
The exit status is 1 if any result differs, in value or in sign.
"""

import itertools
import sys
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import ipujit
import numpy as np
from gfloat import FormatInfo, RoundMode, decode_ndarray, round_ndarray  # type: ignore[import-untyped]
from gfloat.types import Domain  # type: ignore[import-untyped]
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

MODES: dict[Literal["rn", "rz", "ra", "ru", "rd"], Any] = {
    "rn": RoundMode.TiesToEven,
    "rz": RoundMode.TowardZero,
    "ra": RoundMode.TiesToAway,
    "ru": RoundMode.TowardPositive,
    "rd": RoundMode.TowardNegative,
}


class Format(NamedTuple):
    exponent_bits: int
    mantissa_bits: int
    bias: int
    infinities: bool

    def __str__(self) -> str:
        return f"{self.widths()} bias {self.bias}{'' if self.infinities else ' finite'}"

    def widths(self) -> str:
        return f"1-{self.exponent_bits}-{self.mantissa_bits}"

    def info(self) -> FormatInfo:
        return FormatInfo(
            str(self),
            k=1 + self.exponent_bits + self.mantissa_bits,
            precision=self.mantissa_bits + 1,
            bias=self.bias,
            is_signed=True,
            domain=Domain.Extended if self.infinities else Domain.Finite,
            has_nz=True,
            num_high_nans=2**self.mantissa_bits - 1 if self.infinities else 0,
            has_subnormals=True,
            is_twos_complement=False,
        )


# fmt: off
NARROW = [
    Format(*widths, infinities)
    for infinities in (True, False)
    for widths in [
        (4, 3, 7), (4, 3, 8), (4, 3, 11), (5, 2, 15), (5, 2, 16), (5, 10, 15), (3, 4, 3), (3, 2, 3),
        (2, 3, 1), (2, 1, 1), (4, 10, 7), (5, 7, 30), (3, 0, 3), (5, 0, 16), (4, 3, -100),
        (4, 3, 127),
    ]
]
WIDE = [Format(8, bits, 127, True) for bits in (0, 1, 3, 7, 10, 15, 21, 22, 23)] + [
    Format(7, 8, 63, True), Format(7, 16, 63, False), Format(7, 23, 127, True),
    Format(7, 23, 0, False), Format(7, 2, -1, True), Format(6, 9, 31, True),
    Format(6, 9, 31, False), Format(6, 22, 120, True), Format(6, 1, 110, False),
    Format(5, 11, 15, True), Format(5, 23, 15, True), Format(4, 20, 7, False),
    Format(2, 13, 1, True),
]
# fmt: on


def near_ties(format: Format, most_codes: int) -> Iterator[Floats]:
    count = (2**format.exponent_bits - format.infinities) << format.mantissa_bits
    binades = np.arange(0, count + 1, 2**format.mantissa_bits)
    ends = np.concatenate([binades, 2 ** np.arange(format.mantissa_bits)])[:, None]
    sample = np.random.default_rng(1).choice(count, min(count, most_codes), replace=False)
    codes = np.unique(np.append(ends + np.arange(-3, 3), sample).clip(0, count - 1))
    # With one more exponent bit, the format goes on past its largest value.
    wider = format._replace(exponent_bits=format.exponent_bits + 1, infinities=False).info()
    values, nexts = decode_ndarray(wider, codes), decode_ndarray(wider, codes + 1)
    centres = np.concatenate([values, nexts, (values + nexts) / 2, [1e-200, 1e-46, 1e300]])
    for dtype in (np.float32, np.float64):
        with np.errstate(over="ignore"):
            middle = centres.astype(dtype)
            beside = [np.nextafter(middle, dtype(end)) for end in ("-inf", "inf")]
        sizes = np.concatenate([middle, *beside])
        # gfloat scales by the step, which can make zero of a denormal double.
        sizes = sizes[np.isfinite(sizes) & ((sizes == 0) | (sizes >= np.finfo(np.float64).tiny))]
        yield np.concatenate([sizes, -sizes])


def count_differing(found: Floats, wanted: Floats) -> int:
    return int(np.count_nonzero((found != wanted) | (np.signbit(found) != np.signbit(wanted))))


class Outcome(NamedTuple):
    compared: int
    differences: list[str]


def compare(format: Format, most_codes: int) -> Outcome:
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)[:: 1 + 2**16 // most_codes // 2]
    inputs = [halves[np.isfinite(halves)], *near_ties(format, most_codes)]
    overflows = ["saturate", "inf"] if format.infinities else ["saturate"]
    compared, differences = 0, []
    for x, mode, overflow in itertools.product(inputs, MODES, overflows):
        with np.errstate(over="ignore"):
            doubles, saturates = x.astype(np.float64), overflow == "saturate"
            wanted = round_ndarray(format.info(), doubles, MODES[mode], sat=saturates)
        options: Any = {"bias": format.bias, "infinities": format.infinities}
        options |= {"round": mode, "overflow": overflow}
        values = ipujit.cast(x, format.widths(), **options).astype(np.float64)
        codes = ipujit.encode(x, format.widths(), **options).astype(np.int64)
        count = count_differing(values, wanted)
        count += count_differing(decode_ndarray(format.info(), codes), wanted)
        compared += x.size
        if count:
            differences.append(f"{format}, {mode}, {overflow}, {x.dtype}: {count} differ")
    return Outcome(compared, differences)


def count_stochastic_differences(bits: int, unbiased: bool) -> int:
    """Gives both the same noise, for multiples of 2^-20 that reach into the normal values of 1-4-3."""
    x = np.arange(2**16, dtype=np.float32) / 2**20
    noise = np.random.default_rng(1).integers(2**32, size=x.size, dtype=np.uint32)
    kernel = ipujit.bundled["CastToGfloat32WithNoise<float, float>"]
    found = kernel(x, 4, 3, noise=noise, randomBits=bits, unbiased=unbiased)
    mode = RoundMode.Stochastic if unbiased else RoundMode.StochasticFastest
    leading = (noise >> (32 - bits)).astype(np.int64)
    wanted = round_ndarray(NARROW[0].info(), x.astype(np.float64), mode, True, leading, bits)
    return count_differing(found, wanted)


def main() -> int:
    outcomes = [compare(format, most_codes=2**16) for format in NARROW + WIDE]
    differences = [line for outcome in outcomes for line in outcome.differences]
    compared = sum(outcome.compared for outcome in outcomes)
    print(*differences, sep="\n")
    print(f"{len(outcomes)} formats, {compared} results: {len(differences)} cases differ")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())

"""Compare each named format with `astype` in ml_dtypes, on all 2^32 floats.

    pip install . ml_dtypes
    python tests/check_ml_dtypes.py [NAME...]

Values and codes must both be equal, but for the payloads of NaNs. The exit status is 1 if any is not.
"""

import sys
from typing import Any

import ipujit
import ml_dtypes
import numpy as np
from numpy.typing import NDArray

NAMES = """bfloat16 float8_e4m3fn float8_e4m3 float8_e5m2 float8_e3m4 float8_e4m3fnuz float8_e5m2fnuz
float8_e4m3b11fnuz float6_e3m2fn float6_e2m3fn float4_e2m1fn"""
DTYPES = [np.dtype(getattr(ml_dtypes, name)) for name in NAMES.split()] + [np.dtype(np.float16)]
BLOCK = 2**17


class Comparison:
    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        codes = np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(f"u{dtype.itemsize}")
        self.values = codes.view(dtype).astype(np.float32)
        decoded = ipujit.decode(codes, dtype)
        assert not differing(decoded, self.values), f"the codes of {dtype} decode wrongly"

    def count_differences(self, x: NDArray[np.float32]) -> int:
        with np.errstate(all="ignore"):
            wanted = x.astype(self.dtype).view(f"u{self.dtype.itemsize}")
        codes = ipujit.encode(x, self.dtype, threads=1)
        values = ipujit.cast(x, self.dtype, threads=1)
        others = codes != wanted
        count = differing(self.values[codes[others]], self.values[wanted[others]])
        return count + differing(values, self.values.take(wanted))


def differing(found: NDArray[np.float32], wanted: NDArray[np.float32]) -> int:
    others = found.view(np.uint32) != wanted.view(np.uint32)
    return int(np.count_nonzero(~(np.isnan(found[others]) & np.isnan(wanted[others]))))


def main() -> int:
    block = np.arange(BLOCK, dtype=np.uint32)
    total = 0
    for dtype in [np.dtype(name) for name in sys.argv[1:]] or DTYPES:
        comparison = Comparison(dtype)
        blocks = ((block + np.uint32(first)).view(np.float32) for first in range(0, 2**32, BLOCK))
        count = sum(map(comparison.count_differences, blocks))
        print(f"{dtype}: {count} differences on 2^32 floats", flush=True)
        total += count
    return 1 if total else 0


if __name__ == "__main__":
    sys.exit(main())

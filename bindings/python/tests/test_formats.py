"""A sample of what tests/check_ml_dtypes.py and tests/check_gfloat.py do on request."""

import check_gfloat
import check_ml_dtypes
import ipujit
import numpy as np
import pytest


@pytest.mark.parametrize("dtype", check_ml_dtypes.DTYPES, ids=lambda dtype: dtype.name)
def test_a_named_format_equals_ml_dtypes(random, dtype):
    # Every value and tie of a format of 16 bits is a multiple of 2^12.
    centres = np.arange(2**20, dtype=np.uint32) << 12
    centres = np.concatenate([centres[::8], random.choice(centres, 2**16)])
    bits = np.concatenate([centres - 1, centres, centres + 1])
    assert check_ml_dtypes.Comparison(dtype).count_differences(bits.view(np.float32)) == 0


@pytest.mark.parametrize("format", check_gfloat.WIDE + check_gfloat.NARROW[::4], ids=str)
def test_every_mode_equals_gfloat(format):
    assert not check_gfloat.compare(format, most_codes=300).differences


@pytest.mark.parametrize("bits", [1, 3, 8])
@pytest.mark.parametrize("unbiased", [False, True])
def test_few_random_bits_equal_gfloat(bits, unbiased):
    assert check_gfloat.count_stochastic_differences(bits, unbiased) == 0


def test_integers_of_any_size_in_a_list_are_rounded_once():
    just_over_a_tie = [2**60 + 2**52 + 1, -(2**63 + 2**55 + 1), 2**70 + 2**62 + 1]
    above = [2**60 + 2**53, -(2**63 + 2**56), 2**70 + 2**63]
    for number, expected in zip(just_over_a_tie, above, strict=True):
        assert ipujit.cast([[number, 0.5]], "bfloat16").tolist() == [[expected, 0.5]]
        assert ipujit.cast(number, "bfloat16") == expected
    assert ipujit.cast(10**400, "bfloat16") == np.inf

import copy
import pickle
import tracemalloc

import ipujit
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(
    ("format", "peer"), [("1-4-3", ml_dtypes.float8_e4m3), ("1-5-2", ml_dtypes.float8_e5m2)]
)
def test_nearest_even_agrees_with_ml_dtypes(dtype, format, peer):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    x = x[np.abs(x) <= float(ml_dtypes.finfo(peer).max)].astype(dtype)
    assert ipujit.cast(x, format).tobytes() == x.astype(peer).astype(dtype).tobytes()


@pytest.mark.parametrize(
    ("options", "value", "expected"),
    [
        ({"round": "ru"}, 1.01, 1.125),
        ({"round": "RZ"}, 1.12, 1),
        ({}, 1000, 240),
        ({"infinities": False}, 1000, 480),
        ({"overflow": "nan"}, 1000, np.nan),
        ({"overflow": "inf"}, 1000, np.inf),
        ({"round": "sr-unbiased", "random_bits": 1}, 1.12, 1.125),
        ({"bias": 8}, 1000, 120),
        ({"denormals": False}, 2**-9, 0),
        ({"round": "sr", "noise": "bernoulli", "noise_probability": 0}, 1.01, 1.125),
        ({"round": "sr", "noise": "uniform", "noise_min": 0.95}, 1.01, 1.125),
        ({"round": "sr", "noise": "uniform", "noise_max": 0.03}, 1.12, 1),
        (
            {"round": "sr", "noise": "normal", "noise_offset": 0.45, "noise_scale": 1e-3},
            1.01,
            1.125,
        ),
        ({"round": "sr", "random_bits": 1}, 1.05, 1),
    ],
)
def test_each_option_has_its_effect(options, value, expected):
    assert_array_equal(ipujit.cast(np.full(99, value, np.float32), "1-4-3", **options), expected)


@pytest.mark.parametrize("options", [{}, {"round": "sr", "seed": 3}])
def test_layout_changes_nothing(random, layout, options):
    x = random.standard_normal((5, 3, 7), np.float32)
    expected = ipujit.cast(x, "1-4-3", **options)
    assert_array_equal(ipujit.cast(layout(x), "1-4-3", **options), expected, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,)])
def test_the_shape_is_kept(shape):
    result = ipujit.cast(np.full(shape, 1.1, np.float16), "1-4-3")
    assert_array_equal(result, np.full(shape, 1.125, np.float16), strict=True)


def test_a_format_beyond_half_gives_floats():
    assert ipujit.cast(np.float16([1]), "1-5-2", infinities=False).dtype == np.float32


@pytest.mark.parametrize("order", "CF")
def test_only_the_result_is_allocated(order):
    x = np.ones((500, 500), np.float32, order)
    maximum = ipujit.bundled["Max<float>"]
    for call in (lambda: ipujit.cast(x, "1-4-3"), lambda: maximum(x, x)):
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert x.nbytes <= peak < 1.1 * x.nbytes


def test_noise_repeats_only_with_a_seed():
    x = np.full(600_000, 1.03125, np.float32)

    def noisy(**options):
        return ipujit.cast(x, "1-4-3", round="sr", **options)

    assert_array_equal(noisy(seed=1, threads=1), noisy(seed=1, threads=2))
    assert (noisy(seed=1) != noisy(seed=2)).any()
    assert (noisy(threads=1) != noisy(threads=1)).any()
    assert noisy(seed=1).mean(dtype=np.float64) == pytest.approx(1.03125, abs=4e-4)


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        (np.ones(2, complex), {}, "`x` holds complex128"),
        (np.ones(2, ml_dtypes.float8_e5m2), {}, "`x` holds float8_e5m2; `ipujit.decode`"),
        (np.ones(2), {"out": np.ones(2, np.float32)}, "holds float32; this cast gives float64"),
        (np.ones(2), {"out": np.ones(3)}, r"has the shape \(3,\); expected \(2,\)"),
        (np.ones(2), {"out": np.broadcast_to(1.0, 2)}, "is read-only"),
        (np.ones(2), {"out": [1.0, 2.0]}, "`out` is a list"),
        (np.array([None]), {}, "`x` holds object"),
        (np.ma.array(np.float32([1]), mask=[True]), {}, "mask would be lost"),
        (np.float32([1]), {"round": "up"}, "`up` is not a rounding mode"),
        (np.float32([1]), {"noise": "normal"}, "for stochastic rounding"),
        (np.float32([1]), {"round": "sr", "noise_scale": 1}, "no density is named"),
    ],
)
def test_bad_input_is_named(x, options, words):
    with pytest.raises(ipujit.InputError, match=words):
        ipujit.cast(x, "1-4-3", **options)


def test_a_misspelt_or_mistyped_option_is_named():
    with pytest.raises(TypeError, match="'rounding'"):
        ipujit.cast([1.0], "e4m3", rounding="rz")
    with pytest.raises(TypeError, match="'bias'"):
        ipujit.cast([1.0], "e4m3", bias="7")
    with pytest.raises(TypeError, match="'round'"):
        ipujit.decode([1], "e4m3", round="rz")
    with pytest.raises(TypeError, match="expected a string or a dtype"):
        ipujit.cast([1.0], None)


def test_lists_scalars_and_integers_are_rounded_once():
    above_a_tie = 1.0625 + 1e-12
    assert_array_equal(ipujit.cast([above_a_tie], "e4m3"), np.float64([1.125]), strict=True)
    assert repr(ipujit.cast(above_a_tie, "e4m3")) == repr(np.float64(1.125))
    assert repr(ipujit.cast(np.float16(1.1), "e4m3")) == repr(np.float16(1.125))
    assert_array_equal(ipujit.cast([[17, 19]], "e4m3"), np.float32([[16, 20]]), strict=True)
    assert ipujit.cast(2**62 + 2**54 + 1, "bfloat16") == 2**62 + 2**55


@pytest.mark.parametrize(("format", "dtype"), [("e4m3", ml_dtypes.bfloat16), ("tf32", np.float32)])
def test_bfloat16_stays_so_if_it_can(random, format, dtype):
    x = random.standard_normal((3, 11)).astype(ml_dtypes.bfloat16).T
    expected = ipujit.cast(x.astype(np.float32), format).astype(dtype)
    assert_array_equal(ipujit.cast(x, format), expected, strict=True)
    out = np.empty(x.shape, dtype)
    assert ipujit.cast(x, format, out=out) is out
    assert_array_equal(out, expected)


@pytest.mark.parametrize("options", [{}, {"round": "sr", "seed": 3}])
@pytest.mark.parametrize("length", [7, 20_001])
def test_out_may_lie_anywhere(random, layout, options, length):
    x = random.standard_normal((5, length), np.float32)
    expected = ipujit.cast(x, "e4m3", **options)
    out = np.asarray(layout(x))
    if out.flags.writeable:
        assert ipujit.cast(out, "e4m3", out=out, **options) is out
        assert_array_equal(out, expected)


@pytest.mark.parametrize("shift", [-3, 0, 3])
def test_out_may_overlap_the_input(random, shift):
    memory = random.standard_normal(100_006, np.float32)
    x, out = memory[3:-3], memory[3 + shift :][:100_000]
    expected = ipujit.cast(x, "e4m3")
    tracemalloc.start()
    ipujit.cast(x, "e4m3", out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(out, expected)
    assert peak < x.nbytes / 10


def test_codes_may_be_python_integers_or_an_array_of_the_format():
    expected = np.float32([1.125, -448])
    for codes in ([0x39, 0xFE], np.uint8([0x39, 0xFE]), expected.astype(ml_dtypes.float8_e4m3fn)):
        assert_array_equal(ipujit.decode(codes, "e4m3fn"), expected, strict=True)
    for codes, words in [
        ([256], "holds 256, which is no uint8"),
        (expected.astype(ml_dtypes.float8_e5m2), "holds float8_e5m2; expected uint8"),
        (expected, "holds float32; expected uint8"),
    ]:
        with pytest.raises(ipujit.InputError, match=words):
            ipujit.decode(codes, "e4m3fn")
    with pytest.raises(ipujit.InputError, match="element 2 of `in` is 16"):
        ipujit.decode(np.uint8([[0, 0, 16], [0, 0, 0]]).copy("F"), "e2m1fn")


TIES = np.full(300, 1.0625, np.float32)


def series(caster, count=3):
    return [caster(TIES).tobytes() for _ in range(count)]


def test_a_caster_draws_other_noise_on_each_call_and_repeats_the_series():
    first = series(ipujit.Caster("e4m3", round="sr", seed=1))
    assert first == series(ipujit.Caster("e4m3", round="sr", seed=1))
    assert first[1:] == series(ipujit.Caster("e4m3", round="sr", seed=1, calls=1), 2)
    assert len({*first, *series(ipujit.Caster("e4m3", round="sr", seed=2))}) == 6
    codes = ipujit.Caster("e4m3", round="sr", seed=1).encode(TIES)
    assert ipujit.decode(codes, "e4m3").tobytes() == first[0]


@pytest.mark.parametrize(
    "options",
    [
        {"format": ml_dtypes.float8_e4m3fnuz, "bias": 9, "denormals": False},
        {"format": "e4m3", "infinities": False, "noise": "normal", "noise_scale": 0.1},
        {"format": "1-4-3", "overflow": "nan", "random_bits": 3},
    ],
)
def test_a_pickled_caster_goes_on_from_its_place(options):
    x = np.concatenate([TIES, np.float32([-1e-9, 0.001, 300, 1e9])])
    caster = ipujit.Caster(**options, round="sr", seed=np.random.default_rng(1))
    caster(x)
    twins = [pickle.loads(pickle.dumps(caster)), copy.copy(caster)]
    expected = caster(x).tobytes()
    assert [(twin(x).tobytes(), twin.calls) for twin in twins] == [(expected, 2)] * 2


def test_copies_of_a_caster_with_no_seed_draw_their_own_noise():
    caster = ipujit.Caster("e4m3", round="sr")
    assert len({*series(copy.copy(caster)), *series(caster)}) == 6


def test_a_generator_gives_each_cast_a_seed():
    def casts():
        random = np.random.default_rng(1)
        return [ipujit.cast(TIES, "e4m3", round="sr", seed=random).tobytes() for _ in range(3)]

    assert casts() == casts()
    assert len(set(casts())) == 3
